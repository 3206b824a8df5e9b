"""`sensorgym.kernels`, and the two scenes whose rules it compiles."""

import gymnasium as gym
import numpy as np
import pytest

from sensorgym.envs import food_collector, racer
from sensorgym.kernels import helper, kernel, uniform
from sensorgym.wrappers import SensorObservation

STEPS = 120
each_scene = pytest.mark.parametrize("name", ["FoodCollector", "Racer"])


def under_way(name):
    env = SensorObservation(gym.make(f"sensorgym/{name}-v0"))
    env.reset(seed=1)
    play(env, STEPS)
    return env


def play(env, steps):
    return [env.step(env.unwrapped.expert(env.observation())) for _ in range(steps)]


@helper
def pair(first, second):
    return np.array([first, second])


@kernel
def draw_pair(streams, world):
    return pair(uniform(streams, world), uniform(streams, world))


def test_a_kernel_and_the_task_draw_from_the_same_streams():
    mixed, plain = (gym.make_vec("sensorgym/GridWorld-v0", 3) for _ in range(2))
    mixed.reset(seed=0)
    plain.reset(seed=0)
    expected = plain.uniform(np.arange(3), shape=(3,))
    assert (draw_pair(mixed.random_streams, 1) == expected[1, :2]).all()
    assert (mixed.uniform(np.arange(3)) == expected[[0, 1, 2], [0, 2, 0]]).all()


def test_python_can_call_a_helper():
    assert pair(1.0, 2.0).tolist() == [1, 2]
    assert 0 <= uniform(gym.make_vec("sensorgym/GridWorld-v0", 1).random_streams, 0) < 1


@pytest.mark.parametrize("agents", [1, 4])
def test_food_collectors_scene_follows_its_arena(agents):
    env = gym.make_vec("sensorgym/FoodCollector-v0", 20 * agents, agents=agents)
    env.reset(seed=0)
    env.action_space.seed(0)
    for step in range(80):
        info = env.step(env.action_space.sample())[-1]
        if step == 20:
            env.reset(options={"reset_mask": np.arange(env.num_envs) < 2 * agents})
        items, bodies = np.split(np.dstack([env.arena.x, env.arena.y]), [food_collector.ITEMS], 1)
        assert (env._items.position == items).all() and (env._bodies.position == bodies).all()
        assert (env._bodies.angle.ravel() == env.arena.angle).all()
    assert info["food"].any() and info["poison"].any()


@pytest.mark.parametrize(
    ("agents", "error", "text"),
    [(0, ValueError, "at least 1"), (33, ValueError, "at most 32"), (2.0, TypeError, "a whole")],
)
def test_a_bad_number_of_agents_is_refused(agents, error, text):
    with pytest.raises(error, match=f"agents must be {text}"):
        gym.make_vec("sensorgym/FoodCollector-v0", 66, agents=agents)


@each_scene
def test_a_copy_goes_on_alike_and_leaves_the_original_alone(name, clone):
    env = under_way(name)
    ahead = play(clone(env), STEPS)
    np.testing.assert_equal(play(env, STEPS), ahead)
    np.testing.assert_equal(play(under_way(name), STEPS), ahead)


@each_scene
def test_the_rules_follow_a_scene_that_grows_and_shrinks(name):
    env, plain = under_way(name), under_way(name)
    far = [env.unwrapped.scene.add_circle((100 + i, 100), 0.5) for i in range(200)]
    np.testing.assert_equal(play(env, 20), play(plain, 20))
    env.unwrapped.scene.group(far).remove()
    np.testing.assert_equal(play(env, STEPS), play(plain, STEPS))


def test_the_rules_refuse_to_move_a_shape_that_was_removed():
    env = under_way("Racer").unwrapped
    env._car.remove()
    with pytest.raises(ValueError, match="was removed"):
        env.step(np.zeros(2))


def test_racer_crashes_exactly_where_the_track_is_nearer_than_the_cars_radius():
    env = gym.make_vec("sensorgym/Racer-v0", 4000)
    env.reset(seed=0)
    track = env.scene.raycast((0, 0), (1, 0)).shape[0]
    for angle in 0, 0.7:
        track.angle = angle
        env._cars.position[:] = np.random.default_rng(0).uniform(-16, 16, (4000, 2))
        crashed = env.advance(np.zeros((4000, 2)))[1]
        assert 100 < crashed.sum() < 2000
        assert (crashed == (track.distance(env._car.position) < racer.RADIUS)).all()
    track.active = False
    assert not env.advance(np.zeros((4000, 2)))[1].any()


def test_racer_refuses_nan_before_it_moves_any_car():
    env = gym.make_vec("sensorgym/Racer-v0", 2)
    before = env.reset(seed=0)[0]
    with pytest.raises(ValueError, match="expected an action"):
        env.step(np.array([[1, 1], [np.nan, 1]]))
    assert (env.observe() == before).all()


@pytest.mark.parametrize("worlds", [2, 20])
@pytest.mark.parametrize(
    ("name", "bad"), [("FoodCollector", 4), ("FoodCollector", -1), ("Racer", np.inf)]
)
def test_one_bad_action_is_refused_in_a_batch_of_any_size(name, bad, worlds):
    env = gym.make_vec(f"sensorgym/{name}-v0", worlds)
    env.reset(seed=0)
    actions = env.action_space.sample()
    actions.flat[-1] = bad
    with pytest.raises(ValueError, match="expected an action"):
        env.step(actions)

"""FoodCollector and Racer, whose kernels stay bound to their scene between steps."""

import gymnasium as gym
import numpy as np
import pytest

from sensorgym.envs import racer
from sensorgym.wrappers import SensorObservation

BOUND = 120  # After so many steps, the kernels are bound.
each_scene = pytest.mark.parametrize("name", ["FoodCollector", "Racer"])


def under_way(name):
    env = SensorObservation(gym.make(f"sensorgym/{name}-v0"))
    env.reset(seed=1)
    play(env, BOUND)
    return env


def play(env, steps):
    return [env.step(env.unwrapped.expert(env.observation())) for _ in range(steps)]


@each_scene
def test_a_copy_goes_on_alike_and_leaves_the_original_alone(name, clone):
    env = under_way(name)
    ahead = play(clone(env), BOUND)
    np.testing.assert_equal(play(env, BOUND), ahead)
    np.testing.assert_equal(play(under_way(name), BOUND), ahead)


@each_scene
def test_the_rules_follow_a_scene_that_grows_and_shrinks(name):
    env, plain = under_way(name), under_way(name)
    far = [env.unwrapped.scene.add_circle((100 + i, 100), 0.5) for i in range(200)]
    np.testing.assert_equal(play(env, 20), play(plain, 20))
    env.unwrapped.scene.group(far).remove()
    np.testing.assert_equal(play(env, BOUND), play(plain, BOUND))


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
        env._car.position = np.random.default_rng(0).uniform(-16, 16, (4000, 2))
        crashed = env.advance(np.zeros((4000, 2)))[1]
        assert 100 < crashed.sum() < 2000
        assert (crashed == (track.distance(env._car.position) < racer.RADIUS)).all()
    track.active = False
    assert not env.advance(np.zeros((4000, 2)))[1].any()


def test_racer_refuses_nan_before_it_moves_any_car():
    env = gym.make_vec("sensorgym/Racer-v0", 2)
    before = env.reset(seed=0)[0]
    with pytest.raises(ValueError, match="found NaN"):
        env.advance(np.array([[1, 1], [np.nan, 1]]))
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

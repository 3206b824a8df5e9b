"""What holds for every scene."""

import copy

import gymnasium as gym
import numpy as np
import pytest
from gymnasium.utils.env_checker import check_env, data_equivalence

from sensorgym.wrappers import SensorObservation, vector

NAMES = ["FoodCollector", "Hallway", "PushBlock", "GridWorld", "Sorter", "Racer", "Asteroids"]
NAMES += ["Maze", "Platformer"]
# Soccer's batch has teams, and its own tests.
EVERY_SCENE = pytest.mark.parametrize("name", [*NAMES, "Soccer"])
LONE_BATCHES = pytest.mark.parametrize("name", NAMES)


def make(name, **options):
    return SensorObservation(gym.make(f"sensorgym/{name}-v0", **options))


def row(obs, i):
    return {key: values[i] for key, values in obs.items()}


@pytest.mark.filterwarnings("error", "ignore:.*different from the unwrapped", "ignore:.*infinity")
@pytest.mark.parametrize("wrapped", [False, True])
@EVERY_SCENE
def test_check_env(name, wrapped):
    env = make(name, render_mode="rgb_array")
    check_env(env if wrapped else env.unwrapped)


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("mode", ["NextStep", "SameStep"])
@LONE_BATCHES
def test_a_row_of_a_batch_equals_the_single_env_with_its_seed(name, mode):
    limit = 60 if name == "PushBlock" else 28
    inner = "Disabled" if mode == "SameStep" else mode
    batch = gym.make_vec(f"sensorgym/{name}-v0", 3, max_episode_steps=limit, autoreset_mode=inner)
    ours = vector.SensorObservation(batch, autoreset_mode=mode)
    singles = [lambda: make(name, max_episode_steps=limit)] * 3
    theirs = gym.vector.SyncVectorEnv(singles, autoreset_mode=mode)
    obs, _ = ours.reset(seed=11)
    assert data_equivalence(obs, theirs.reset(seed=11)[0], exact=True)
    ours.action_space.seed(0)
    episodes = np.zeros(3, int)
    for _ in range(2 * limit + 5):
        actions = ours.action_space.sample()
        actions[0] = batch.expert(row(obs, 0))
        obs, *outcome, info = ours.step(actions)
        expected_obs, *expected_outcome, expected_info = theirs.step(actions)
        assert obs in ours.observation_space
        np.testing.assert_equal([obs, outcome], [expected_obs, expected_outcome])
        for key in batch.report():
            np.testing.assert_array_equal(info[key], expected_info[key])
        episodes += outcome[1] | outcome[2]
    assert episodes.min() >= 2


def returns(name, worlds, choose):
    env = vector.SensorObservation(gym.make_vec(f"sensorgym/{name}-v0", worlds))
    obs, _ = env.reset(seed=0)
    env.action_space.seed(0)
    totals, playing = np.zeros(worlds), np.ones(worlds, bool)
    while playing.any():
        obs, rewards, terminated, truncated, _ = env.step(choose(env, obs))
        assert env.unwrapped.observe() in env.unwrapped.observation_space
        totals += playing * rewards
        playing &= ~(terminated | truncated)
    return totals


@LONE_BATCHES
def test_the_expert_clearly_beats_a_random_policy(name):
    expert = returns(name, 16, lambda env, o: [env.unwrapped.expert(row(o, i)) for i in range(16)])
    random = returns(name, 64, lambda env, obs: env.action_space.sample())
    least = {"FoodCollector": 10, "Sorter": 3, "Racer": 35, "Asteroids": 4, "Platformer": 7}
    least = least.get(name, 0.7)
    assert expert.mean() > least > random.mean()
    assert expert.mean() - random.mean() > 3 * np.sqrt(expert.var() / 16 + random.var() / 64)


@EVERY_SCENE
def test_the_expert_answers_any_observation_with_an_action(name):
    env = make(name)
    blank = {
        key: np.zeros(space.shape, space.dtype) for key, space in env.observation_space.items()
    }
    env.observation_space.seed(0)
    for obs in [blank] + [env.observation_space.sample() for _ in range(20)]:
        assert env.unwrapped.expert(obs) in env.action_space


@EVERY_SCENE
def test_episodes_differ_and_follow_from_the_seed(name):
    env = gym.make(f"sensorgym/{name}-v0")
    first, again = ([env.reset(seed=seed)[0].tolist() for seed in (4, *[None] * 7)] for _ in "ab")
    assert first == again
    assert len(set(map(tuple, first))) >= 5


@EVERY_SCENE
def test_a_copy_goes_on_alone(name):
    env = make(name)
    obs, _ = env.reset(seed=1)
    twin = copy.deepcopy(env)
    action = env.unwrapped.expert(obs)
    assert data_equivalence(env.step(action), twin.step(action), exact=True)


@EVERY_SCENE
def test_the_keys_give_actions(name):
    env = make(name)
    keys = env.unwrapped.keys
    assert () in keys
    for held, action in keys.items():
        assert held == tuple(sorted(held))
        assert action in env.action_space
    if isinstance(env.action_space, gym.spaces.Discrete):
        assert set(keys.values()) == set(range(env.action_space.n))


@EVERY_SCENE
def test_the_picture_shows_the_sensors(name):
    env = make(name, render_mode="rgb_array")
    env.reset(seed=0)
    bare = gym.make(f"sensorgym/{name}-v0", render_mode="rgb_array")
    bare.reset(seed=0)
    assert env.render().shape == bare.render().shape
    assert (env.render() != bare.render()).any(axis=2).sum() > 100
    assert env.metadata["render_fps"] == env.unwrapped.fps


@EVERY_SCENE
def test_a_bad_action_is_refused(name):
    env = make(name)
    env.reset(seed=0)
    for action in (-1, 6, 0.5, [0, 0, 0], [np.nan, 0], "left"):
        with pytest.raises(ValueError, match=f"{name}Env: expected an action"):
            env.unwrapped.step(action)


@pytest.mark.parametrize(
    ("make", "advice"),
    [
        (lambda: gym.make("sensorgym/FoodCollector-v0", agents=2), r"make_vec.*parallel_env\("),
        (lambda: gym.make_vec("sensorgym/FoodCollector-v0", 2, "sync", agents=2), "default vec"),
        (lambda: gym.make("sensorgym/Soccer-v0", n_agents=4), "soccer_parallel"),
        (lambda: gym.make_vec("sensorgym/Hallway-v0", 2, agents=2), "scenes have one"),
        (lambda: gym.make("sensorgym/Racer-v0", num_envs=2), "use gym.make_vec"),
        (lambda: gym.make_vec("sensorgym/FoodCollector-v0", 2, agents=2, seed=1), r"reset\(\)"),
        (lambda: gym.make("sensorgym/Maze-v0", size=2), "'size'; it takes render_mode"),
    ],
)
def test_an_option_that_a_scene_lacks_is_refused_with_what_to_use_instead(make, advice):
    with pytest.raises(TypeError, match=f"has no option .*{advice}"):
        make()

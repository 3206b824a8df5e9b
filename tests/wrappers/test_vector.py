import copy
import multiprocessing

import gymnasium as gym
import numpy as np
import pytest
from gymnasium import spaces
from gymnasium.utils.env_checker import data_equivalence
from gymnasium.vector import AsyncVectorEnv, AutoresetMode, SyncVectorEnv

from sensorgym import wrappers
from sensorgym.scene import Scene
from sensorgym.sensors import BufferSensor, ImageSensor, LidarSensor, RawSensor, VectorSensor
from sensorgym.wrappers.vector import SensorObservation
from tests.catalog import PORTABLE, SENSORS, allow_idle_noise, combinations
from tests.sensors.test_vector import NESTED
from tests.support import DISABLED, NEXT, SAME, Counter, Playback

FOOD, ROWS = "sensorgym/FoodCollector-v0", 3
pytestmark = allow_idle_noise


def frozen(env):
    """The env with statistics of mean 0 and variance 1, so that no row depends on another."""
    document = env.statistics.state_dict()
    for entry in document["sensors"].values():
        entry["count"] = entry["squares"] = [1] * len(entry["count"])
    env.load_statistics(document)
    return env


def rollout(env, mode, steps=24):
    """Everything that an env returns, with partial resets that put the rows out of step."""
    env.action_space.seed(0)
    seen = [env.reset(seed=5)]
    for i in range(steps):
        seen.append(copy.deepcopy(env.step(env.action_space.sample())))
        mask = (seen[-1][2] | seen[-1][3]) & (mode == DISABLED)
        assert seen[-1][0] in env.observation_space
        if i in (1, 3, 10):
            mask[i % 3] = True
        if mask.any():
            seen.append(env.reset(seed=70 if i == 10 else None, options={"reset_mask": mask})[:1])
    env.close()
    return seen


def assert_same(found, expected):
    assert len(found) == len(expected)
    for time, (ours, theirs) in enumerate(zip(found, expected, strict=True)):
        for key in theirs[0]:
            np.testing.assert_array_equal(ours[0][key], theirs[0][key], f"{key} at {time}")
        assert data_equivalence(ours, theirs, exact=True), time


def vector_of_wrapped(make, sensors, mode):
    return SyncVectorEnv(
        [lambda: frozen(wrappers.SensorObservation(make(), sensors))] * ROWS, autoreset_mode=mode
    )


def short_food():
    return gym.make(FOOD, max_episode_steps=6)


@pytest.mark.parametrize("mode", AutoresetMode)
@pytest.mark.parametrize("kind", ["native", "threads", "sync", "async"])
def test_a_wrapped_vector_env_equals_a_vector_of_wrapped_envs(kind, mode):
    if kind in ("sync", "async"):
        sensors = combinations(PORTABLE)
        inner = (SyncVectorEnv if kind == "sync" else AsyncVectorEnv)(
            [short_food] * ROWS, autoreset_mode=mode
        )
    else:
        sensors = combinations(SENSORS)
        inner = gym.make_vec(
            FOOD, ROWS, max_episode_steps=6, autoreset_mode=NEXT if mode == NEXT else DISABLED
        )
    ours = frozen(
        SensorObservation(inner, sensors, autoreset_mode=mode, threads=1 + (kind == "threads"))
    )
    theirs = vector_of_wrapped(short_food, sensors, mode)
    assert ours.autoreset_mode == ours.metadata["autoreset_mode"] == mode
    assert ours.observation_space == theirs.observation_space
    assert_same(rollout(ours, mode), rollout(theirs, mode))


def nested():
    space = copy.deepcopy(NESTED)
    space.seed(0)
    return gym.wrappers.TimeLimit(Playback(space, [space.sample() for _ in range(9)]), 5)


@pytest.mark.parametrize(
    ("inner_mode", "mode"), [(NEXT, NEXT), (SAME, SAME), (DISABLED, SAME), (DISABLED, DISABLED)]
)
@pytest.mark.parametrize(
    "make", [nested, lambda: gym.make("Blackjack-v1"), lambda: gym.make("CartPole-v1")]
)
def test_the_same_holds_on_other_envs(make, inner_mode, mode):
    sensors = [VectorSensor().stack(3), VectorSensor("action").delay(1), VectorSensor("reward")]
    inner = SyncVectorEnv([make] * ROWS, autoreset_mode=inner_mode)
    ours = SensorObservation(inner, sensors, autoreset_mode=mode)
    assert_same(rollout(ours, mode, 40), rollout(vector_of_wrapped(make, sensors, mode), mode, 40))


@pytest.mark.parametrize("inner_mode", [SAME, DISABLED])
def test_the_final_observation_is_stacked(inner_mode):
    inner = SyncVectorEnv([lambda: Counter(3), lambda: Counter(9)], autoreset_mode=inner_mode)
    env = SensorObservation(inner, VectorSensor().stack(3), autoreset_mode=SAME)
    env.reset(), env.step([0, 0])
    obs, *_, info = env.step([0, 0])
    assert obs.tolist() == [[0, 0, 1], [1, 2, 3]]
    assert (info["final_obs"][0].tolist(), info["final_obs"][1]) == ([1, 2, 3], None)
    assert (info["count"].tolist(), info["final_info"]["count"][0]) == ([1, 3], 3)


def test_gymnasiums_native_cartpole():
    sensors = [VectorSensor().stack(2), VectorSensor("env.steps", size=1)]
    env, bare = (
        SensorObservation(gym.make_vec("CartPole-v1", 4), sensors),
        gym.make_vec("CartPole-v1", 4),
    )
    env.reset(seed=0)
    previous, done, ends = bare.reset(seed=0)[0], np.zeros(4, bool), 0
    for _ in range(30):
        obs, _, terminated, *_ = bare.step(np.ones(4, int))
        found = env.step(np.ones(4, int))[0]
        np.testing.assert_array_equal(found["state"], np.hstack([previous * ~done[:, None], obs]))
        np.testing.assert_array_equal(found["steps"][:, 0], bare.steps)
        previous, done, ends = obs, terminated, ends + terminated.sum()
    assert ends >= 4
    with pytest.warns(UserWarning, match="ignores reset_mask"):
        assert not env.reset(options={"reset_mask": np.arange(4) < 1})[0]["state"][:, :4].any()


def test_render_as_a_source_and_batched_images():
    def make():
        return Counter(4, render_mode="rgb_array")

    sensors = [ImageSensor(width=3, height=2, grayscale=True).stack(4)]
    ours = SensorObservation(SyncVectorEnv([make] * ROWS), sensors)
    assert_same(rollout(ours, NEXT), rollout(vector_of_wrapped(make, sensors, NEXT), NEXT))

    def frames():
        space = spaces.Box(0, 255, (6, 8, 3), np.uint8, seed=0)
        return gym.wrappers.TimeLimit(Playback(space, [space.sample() for _ in range(7)]), 5)

    sensors = [ImageSensor("obs", width=3, height=2), ImageSensor("obs", name="same")]
    ours = SensorObservation(SyncVectorEnv([frames] * ROWS), sensors, threads=3)
    assert_same(rollout(ours, NEXT), rollout(vector_of_wrapped(frames, sensors, NEXT), NEXT))


def test_statistics_take_each_reading_once_in_partial_resets():
    inner = SyncVectorEnv([Counter] * 2, autoreset_mode=DISABLED)
    env = SensorObservation(inner, VectorSensor().normalize(), learn_statistics=True)
    env.reset()
    held = env.step([0, 0])[0][1]
    assert env.reset(options={"reset_mask": np.array([True, False])})[0][1] == held
    history = np.array([1, 1, 2, 2, 1, 2, 3])
    np.testing.assert_allclose(
        env.step([0, 0])[0][:, 0], (history[-2:] - history.mean()) / history.std(), 1e-6
    )


def test_a_native_env_gives_its_entities_in_one_masked_array():
    inner = gym.make_vec(FOOD, 2)
    inner.things = np.ma.masked_less([[[1], [-1], [2]], [[-1], [-1], [3]]], 0)
    obs = SensorObservation(inner, BufferSensor("env.things", 2, 1)).reset()[0]
    assert obs.tolist() == [[[1, 1], [1, 2]], [[1, 3], [0, 0]]]


def _threaded_reading():
    return SensorObservation(gym.make_vec(FOOD, 8), LidarSensor(5, 9), threads=2).reset(seed=0)[0]


@pytest.mark.skipif("fork" not in multiprocessing.get_all_start_methods(), reason="needs fork")
def test_a_forked_worker_lives_after_threads_have_run():
    expected = _threaded_reading()
    with multiprocessing.get_context("fork").Pool(1) as pool:
        np.testing.assert_array_equal(pool.apply_async(_threaded_reading).get(60), expected)
        pool.close()  # Where pygame has caught SIGTERM, a worker would never end by that.
        pool.join()


@pytest.mark.parametrize("sensors", [None, LidarSensor(3, 5), VectorSensor("env.speed", size=1)])
def test_sources_that_need_a_native_env_say_so(sensors):
    with pytest.raises(ValueError, match="Wrap each sub-env"):
        SensorObservation(gym.make_vec(FOOD, 2, "sync"), sensors)


def test_a_same_step_env_cannot_be_rendered_for_a_sensor():
    inner = SyncVectorEnv([lambda: Counter(render_mode="rgb_array")], autoreset_mode=SAME)
    with pytest.raises(ValueError, match="already reset.*DISABLED"):
        SensorObservation(inner, ImageSensor())


def test_bad_batches():
    inner = gym.make_vec(FOOD, 3)
    for value, message in (
        (np.array([[0], [0], [np.nan]]), "'x' in row 2.*finite"),
        ([[0], [0, 1], [0]], "'x' in row 1.*expected 1 values, found 2"),
        (7, "one row for each of the 3 envs"),
    ):
        inner.x = value
        with pytest.raises(ValueError, match=message):
            SensorObservation(inner, VectorSensor("env.x", size=1)).reset()
    with pytest.raises(ValueError, match="make the env with DISABLED"):
        SensorObservation(inner, autoreset_mode=SAME)
    with pytest.raises(TypeError, match="For a single env"):
        SensorObservation(gym.make(FOOD))
    inner.scene = Scene(worlds=2)
    with pytest.raises(ValueError, match=r"2 worlds.*Scene\(worlds=3\)"):
        SensorObservation(inner)


def test_an_info_entry_that_a_row_lacks_is_an_error_and_no_zero():
    class Silent(Counter):
        def reset(self, **kwargs):
            return super().reset(**kwargs)[0], {}

    env = SensorObservation(SyncVectorEnv([Counter, Silent]), VectorSensor("info.count", size=1))
    with pytest.raises(ValueError, match="row 1 has no key 'count'"):
        env.reset()


@pytest.mark.parametrize("form", [list, tuple, np.array])
def test_rows_are_never_transposed(form):
    def make():
        env = Counter()
        env.action_space = spaces.MultiDiscrete([3, 3])
        return env

    sensors = [RawSensor("action"), VectorSensor(lambda step: step.action, size=2)]
    env = SensorObservation(SyncVectorEnv([make] * 2), sensors, flatten=True)
    env.reset()
    assert env.step(form([[0, 1], [2, 2]]))[0].tolist() == [[0, 1, 0, 1], [2, 2, 2, 2]]
    native = gym.make_vec(FOOD, 2)
    native.places = [(1, 2), (3, 4)]
    assert SensorObservation(native, VectorSensor("env.places.0", size=1)).reset()[0].tolist() == [
        [1],
        [3],
    ]


def test_sequence_spaces_stay_in_their_rows():
    def make(first):
        env = Playback(spaces.Sequence(spaces.Discrete(99)), [(first, first + 1)])
        env.action_space = spaces.Sequence(spaces.Discrete(2))
        return env

    inner = SyncVectorEnv([lambda: make(1), lambda: make(11)])
    obs = SensorObservation(inner, BufferSensor(lambda step: step.obs, 2, 1)).reset()[0]
    assert obs[..., 1].tolist() == [[1, 2], [11, 12]]

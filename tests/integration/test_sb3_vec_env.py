"""`SB3VecEnv` against SB3's own DummyVecEnv of wrapped single envs."""

import contextlib

import gymnasium as gym
import numpy as np
import pytest
from gymnasium.vector import AsyncVectorEnv, AutoresetMode, SyncVectorEnv

from sensorgym.sensors import RayPerceptionSensor, VectorSensor
from sensorgym.wrappers import SensorObservation, vector
from tests.integration.kinds import ENV_ID, TAGS
from tests.support import Counter

pytest.importorskip("stable_baselines3")

from stable_baselines3.common.vec_env import DummyVecEnv

from sensorgym.wrappers.sb3 import SB3VecEnv

SAME_STEP, DISABLED = AutoresetMode.SAME_STEP, AutoresetMode.DISABLED
NOISY = [VectorSensor().noise(0.1).stack(3), VectorSensor("action"), VectorSensor("reward")]


def adapt(env, sensors=NOISY):
    return SB3VecEnv(vector.SensorObservation(env, sensors, autoreset_mode=SAME_STEP))


def dummy(makers, sensors=NOISY):
    return DummyVecEnv([lambda make=make: SensorObservation(make(), sensors) for make in makers])


def native(**options):
    return gym.make_vec(ENV_ID, 3, autoreset_mode=DISABLED, **options)


def compare(ours, theirs, steps):
    """Play both alike. Return each ended episode's TimeLimit.truncated."""
    assert ours.observation_space == theirs.observation_space
    assert ours.action_space == theirs.action_space
    random, ends = np.random.default_rng(0), []
    for seed in 7, None, 7:
        if seed is not None:
            assert ours.seed(seed) == theirs.seed(seed)
        np.testing.assert_equal(ours.reset(), dict(theirs.reset()))
        for _ in range(steps):
            np.testing.assert_equal(list(ours.reset_infos), theirs.reset_infos)
            actions = random.integers(ours.action_space.n, size=ours.num_envs)
            found, expected = ours.step(actions), theirs.step(actions)
            np.testing.assert_equal(found, expected)
            assert [x.dtype for x in found[1:3]] == [np.float32, bool]
            ends += [found[3][row]["TimeLimit.truncated"] for row in np.flatnonzero(found[2])]
    return ends


@pytest.mark.parametrize("mode", [SAME_STEP, DISABLED])
@pytest.mark.parametrize("kind", [SyncVectorEnv, AsyncVectorEnv])
@pytest.mark.parametrize(
    "makers",
    [
        [lambda: gym.make("CartPole-v1", max_episode_steps=16)] * 3,
        # The second env terminates in the step that truncates it.
        [lambda n=n: gym.wrappers.TimeLimit(Counter(n), 4) for n in (3, 5, 9)],
    ],
)
def test_it_steps_like_dummy_vec_env(kind, mode, makers):
    with contextlib.closing(adapt(kind(makers, autoreset_mode=mode))) as ours:
        assert set(compare(ours, dummy(makers), 40)) == {False, True}


def test_a_native_batch_steps_like_dummy_vec_env():
    sensors = [*NOISY, RayPerceptionSensor(TAGS, 20).stack(2)]
    theirs = dummy([lambda: gym.make(ENV_ID, max_episode_steps=9)] * 3, sensors)
    assert compare(adapt(native(max_episode_steps=9), sensors), theirs, 20) == [True] * 18


def test_the_terminal_observation_is_stacked_and_kept_observations_stay():
    env = adapt(
        SyncVectorEnv([lambda: Counter(3)], autoreset_mode=DISABLED), VectorSensor().stack(3)
    )
    first, second = env.reset(), env.step(np.zeros(1, int))[0]
    fresh, _, _, (info,) = env.step(np.zeros(1, int))
    env.step(np.zeros(1, int))
    assert np.concatenate([first, second, fresh]).tolist() == [[0, 0, 1], [0, 1, 2], [0, 0, 1]]
    assert info["terminal_observation"].tolist() == [1, 2, 3]


class Tunable(Counter):
    def grow(self, by, *, name=0):
        self.length += by + name
        return self.length


@pytest.fixture(params=[SyncVectorEnv, AsyncVectorEnv])
def tunable(request):
    makers = [lambda n=n: gym.wrappers.TimeLimit(Tunable(n), 9) for n in (10, 20, 30)]
    with contextlib.closing(adapt(request.param(makers, autoreset_mode=DISABLED))) as env:
        yield env


def test_calls_reach_only_the_sub_envs_named(tunable):
    assert tunable.env_method("grow", 1, indices=[2, 0]) == [31, 11]
    assert tunable.env_method("grow", 1, name=1, indices=1) == [22]
    assert tunable.env_method("grow", by=100) == [111, 122, 131]
    tunable.set_attr("length", 5, indices=range(1))
    assert tunable.get_attr("length") == [5, 122, 131]
    tunable.set_attr("level", [1, 2, 3], indices=[-1])
    assert tunable.get_attr("level", 2) == [[1, 2, 3]]
    assert not tunable.has_attr("level")
    assert tunable.get_attr("grow", 0)[0].__name__ == "grow"


def test_a_missing_name_leaves_the_workers_running(tunable):
    for call in tunable.get_attr, tunable.env_method:
        with pytest.raises(AttributeError, match="'nothing'"):
            call("nothing")
    with pytest.raises(IndexError):
        tunable.set_attr("length", 0, indices=[0, 3])
    assert tunable.get_attr("length") == [10, 20, 30]


@pytest.mark.filterwarnings("ignore:.*ERROR")
def test_an_error_in_a_sub_env_is_raised():
    inner = AsyncVectorEnv([Tunable] * 2, autoreset_mode=DISABLED)
    with pytest.raises(TypeError, match="concatenate"):
        adapt(inner).env_method("grow", "text", indices=1)
    inner.close(terminate=True)


def test_the_wrapper_answers_for_its_own_attributes(tunable):
    theirs = dummy([Tunable] * 3)
    for name in "observation_space", "action_space", "specs", "sensors", "render_mode":
        assert tunable.get_attr(name) == theirs.get_attr(name)
    assert tunable.env_method("describe") == theirs.env_method("describe")


def test_env_is_wrapped():
    makers = [Counter, lambda: gym.wrappers.TimeLimit(Counter(), 5)]
    env = adapt(SyncVectorEnv(makers, autoreset_mode=DISABLED))
    assert env.env_is_wrapped(gym.wrappers.TimeLimit) == [False, True]
    assert adapt(native()).env_is_wrapped(gym.wrappers.TimeLimit, [0]) == [False]


def test_calls_on_a_native_batch():
    class Levels(gym.vector.VectorWrapper):
        _levels = np.array([1, 2, 3])
        level = property(lambda s: s._levels.copy(), lambda s, new: setattr(s, "_levels", new))

        def doubled(self, values=None):
            return 2 * (self._levels if values is None else values)

    inner = native()
    inner.gravity, inner.wind = 10, np.zeros(3)
    env = adapt(Levels(inner))
    env.set_attr("level", 7, [1])
    env.set_attr("wind", 4, 2)
    env.set_attr("gravity", 2)
    assert (env.get_attr("level"), inner.wind.tolist(), inner.gravity) == ([1, 7, 3], [0, 0, 4], 2)
    assert env.get_attr("gravity", [0, 1]) == [2, 2]
    assert env.get_attr("observation_space", 0) == [env.observation_space]
    assert env.env_method("doubled", indices=[1, 2]) == [14, 6]
    assert env.env_method("doubled", np.arange(3), indices=[0])[0].tolist() == [0, 2, 4]
    assert env.has_attr("wind")
    assert not env.has_attr("nothing")
    with pytest.raises(ValueError, match="all rows share 'gravity'"):
        env.set_attr("gravity", 1, [0])


def test_it_renders_like_dummy_vec_env():
    sensors = RayPerceptionSensor(TAGS, 20)
    ours = adapt(native(render_mode="rgb_array"), sensors)
    theirs = dummy([lambda: gym.make(ENV_ID, render_mode="rgb_array")] * 3, sensors)
    for env in ours, theirs:
        env.seed(0)
        env.reset()
    assert np.array_equal(ours.render(), theirs.render())
    assert np.array_equal(*(env.env_method("render", indices=1) for env in (ours, theirs)))
    assert ours.metadata["render_fps"] == 25


def test_options_serve_one_reset():
    env = adapt(
        SyncVectorEnv([lambda: gym.make("CartPole-v1")] * 2, autoreset_mode=DISABLED),
        VectorSensor(),
    )
    env.set_options({"low": 0.1, "high": 0.11})
    assert env.reset().min() >= 0.1
    assert env.reset().max() <= 0.05


@pytest.mark.parametrize(
    "make",
    [
        lambda: vector.SensorObservation(gym.make_vec(ENV_ID, 2)),
        lambda: SensorObservation(gym.make(ENV_ID)),
    ],
)
def test_another_mode_is_refused_with_the_remedy(make):
    with pytest.raises(ValueError, match="autoreset_mode=DISABLED, and give the wrapper SAME_STEP"):
        SB3VecEnv(make())


@pytest.mark.parametrize("indices", [None, 1, [2, 0]])
def test_rows_are_reset_by_env_method(tunable, indices):
    theirs = dummy([lambda n=n: Tunable(n) for n in (10, 20, 30)])
    seen = []
    for env in tunable, theirs:
        env.seed(3), env.reset(), env.step(np.ones(3, int))
        seen.append((env.env_method("reset", seed=4, indices=indices), env.step(np.ones(3, int))))
    np.testing.assert_equal(*seen)
    with pytest.raises(ValueError, match=r"use step\(\)"):
        tunable.env_method("step", 0)
    assert tunable.get_attr("length") == [10, 20, 30]


def test_options_may_hold_arrays(tunable):
    tunable.set_options([{"goal": np.arange(2)} for _ in range(3)])
    assert tunable.reset()["state"].shape == (3, 3)
    tunable.set_options([{"goal": np.arange(2) * row} for row in range(3)])
    assert tunable.reset()["state"].shape == (3, 3)


@pytest.mark.parametrize("final", [{}, {"final_obs": np.float32([[2], [2]])}])
def test_an_env_without_final_info_has_only_that_of_its_reset(final):
    class LikeAle(gym.vector.VectorWrapper):
        def step(self, actions):
            return *self.env.step(actions)[:4], {"lives": np.array([4, 5]), **final}

    inner = SyncVectorEnv([lambda: Counter(2), Counter], autoreset_mode=SAME_STEP)
    env = adapt(LikeAle(inner), VectorSensor().stack(2))
    env.reset()
    last = {"terminal_observation": [1, 2]} if final else {}
    timed = {"TimeLimit.truncated": False}
    np.testing.assert_equal(
        env.step(np.zeros(2, int))[3], [{**last, **timed}, {"lives": 5, **timed}]
    )
    assert env.reset_infos[0] == {"lives": 4}


@pytest.mark.parametrize("mode", [SAME_STEP, DISABLED])
def test_episode_statistics_reach_the_last_step(mode):
    inner = SyncVectorEnv([lambda: Counter(3), lambda: Counter(4)], autoreset_mode=mode)
    env = adapt(gym.wrappers.vector.RecordEpisodeStatistics(inner))
    env.reset()
    assert [env.step(np.zeros(2, int))[3] for _ in range(3)][-1][1]["episode"]["l"] == 3

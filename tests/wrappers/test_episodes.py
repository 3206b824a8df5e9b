"""Envs that end their episodes, or give their values, in less usual ways."""

import copy
import warnings

import gymnasium as gym
import numpy as np
import pygame
import pytest
from gymnasium import spaces
from gymnasium.vector import SyncVectorEnv, VectorWrapper

from sensorgym.envs.food_collector_parallel import parallel_env
from sensorgym.scene import PygameScene
from sensorgym.sensors import LidarSensor, ObservationSpec, RawSensor, Sensor, VectorSensor
from sensorgym.wrappers import SensorObservation, parallel, vector
from tests.support import DISABLED, NEXT, SAME, Counter, Playback, numbers, play
from tests.wrappers.test_parallel import Shifts, episode

FOOD = "sensorgym/FoodCollector-v0"


class Pole(Sensor):
    def spec(self):
        return ObservationSpec.vector(1)

    def write(self, step, writer):
        writer.add(step.obs[1])

    def draw_overlay(self, overlay, values):
        overlay.circle((values[0], 1), color=(255, 0, 255))


def counters(mode, *lengths, **options):
    makers = [lambda n=n: Counter(n, **options) for n in lengths]
    return SyncVectorEnv(makers, autoreset_mode=mode)


class Altered(VectorWrapper):
    """Passes the results of each step through a function."""

    def __init__(self, env, alter):
        super().__init__(env)
        self.alter = alter

    def step(self, actions):
        return self.alter(*self.env.step(np.asarray(actions)))


def test_autoreset_inside_begins_a_new_history():
    inner = gym.Wrapper(gym.wrappers.Autoreset(Counter(3)))
    env = SensorObservation(inner, [VectorSensor().stack(3), VectorSensor("action")], flatten=True)
    assert play(env, 4)[2:] == [[1, 2, 3, 1, 0], [0, 0, 1, 0, 0], [0, 1, 2, 1, 0]]


def test_episode_statistics_inside_the_wrapper_that_resets_rows():
    inner = gym.wrappers.vector.RecordEpisodeStatistics(counters(DISABLED, 3, 6))
    env = vector.SensorObservation(inner, VectorSensor(), autoreset_mode=SAME)
    env.reset()
    last = [env.step([0, 0])[4] for _ in range(5)][-1]["final_info"]["episode"]
    assert (last["l"][1], last["r"][1], list(inner.length_queue)) == (5, 2.5, [2, 2, 5])


def test_reward_normalisation_inside_keeps_the_returns_of_other_rows():
    inner = gym.wrappers.vector.NormalizeReward(counters(DISABLED, 3, 9), gamma=0.5)
    env = vector.SensorObservation(inner, VectorSensor(), autoreset_mode=SAME)
    env.reset(), env.step([0, 0]), env.step([0, 0]), env.step([0, 0])
    assert inner.accumulated_reward[1] == 0.5 + 0.25 + 0.125


def test_a_same_step_env_that_gives_no_final_observation():
    inner = Altered(counters(SAME, 3, 9), lambda *results: (*results[:4], {}))
    env = vector.SensorObservation(inner, VectorSensor().stack(3))
    env.reset(), env.step([0, 0])
    obs, *_, info = env.step([0, 0])
    assert (obs.tolist(), info) == ([[0, 0, 1], [1, 2, 3]], {})


@pytest.mark.parametrize("final", [np.float32([[3], [np.nan]]), [np.float32([3]), None]])
def test_final_observations_that_come_without_a_mask(final):
    inner = Altered(counters(SAME, 3, 9), lambda *results: (*results[:4], {"final_obs": final}))
    env = vector.SensorObservation(inner, VectorSensor().stack(3))
    env.reset(), env.step([0, 0])
    info = env.step([0, 0])[4]
    assert (info["final_obs"][0].tolist(), info["_final_obs"].tolist()) == ([1, 2, 3], [1, 0])


def test_a_list_in_the_info_gets_the_entries_of_the_reset():
    class Named(VectorWrapper):
        def reset(self, **options):
            return self.env.reset(**options)[0], {"name": ["new", "new"]}

    inner = Altered(Named(counters(DISABLED, 2, 9)), lambda *r: (*r[:4], {"name": ["a", "b"]}))
    env = vector.SensorObservation(inner, VectorSensor(), autoreset_mode=SAME)
    env.reset()
    info = env.step([0, 0])[4]
    assert (info["name"], info["final_info"]["name"][0]) == (["new", "b"], "a")


class Foreign:
    """An array of another library, which has nothing but its shape and its conversion."""

    def __init__(self, values):
        self.values, self.shape = values, np.shape(values)

    def __array__(self, dtype=None, copy=None):
        return np.array(self.values, dtype)


@pytest.mark.parametrize("library", ["stand-in", "torch"])
@pytest.mark.parametrize(("inner_mode", "mode"), [(NEXT, NEXT), (SAME, SAME), (DISABLED, SAME)])
def test_a_vector_env_of_tensors(library, inner_mode, mode):
    foreign = Foreign if library == "stand-in" else pytest.importorskip(library).asarray

    def convert(*results):
        info = results[4]
        if "final_obs" in info:
            info["final_obs"] = [None if it is None else foreign(it) for it in info["final_obs"]]
        arrays = {key: foreign(it) for key, it in info.items() if "final" not in key}
        return *map(foreign, results[:4]), info | arrays

    sensors = [VectorSensor().stack(3), VectorSensor("reward"), VectorSensor("action")]
    inner = Altered(counters(inner_mode, 3, 4, 9), convert)
    ours = vector.SensorObservation(inner, sensors, autoreset_mode=mode)
    makers = [lambda n=n: SensorObservation(Counter(n), sensors) for n in (3, 4, 9)]
    theirs = SyncVectorEnv(makers, autoreset_mode=mode)
    ours.reset(), theirs.reset()
    actions, mask = np.array([0, 1, 1]), np.array([False, True, False])
    for _ in range(6):
        found, expected = ours.step(foreign(actions)), theirs.step(actions)
        np.testing.assert_equal(found[0], expected[0])
        np.testing.assert_equal([np.asarray(it) for it in found[1:4]], expected[1:4])
        np.testing.assert_equal(np.asarray(found[4]["count"]), expected[4]["count"])
        np.testing.assert_equal(
            list(found[4].get("final_obs", ())), list(expected[4].get("final_obs", ()))
        )
    np.testing.assert_equal(
        ours.reset(options={"reset_mask": foreign(mask)})[0],
        theirs.reset(options={"reset_mask": mask})[0],
    )


@pytest.mark.parametrize(
    ("make", "values", "expected"),
    [
        (lambda n: spaces.Box(0, n, (1,)), ([0.5], [50]), [[0.5], [50]]),
        (lambda n: spaces.Discrete(2, start=int(n > 1)), (0, 2), [[1, 0, 0], [0, 0, 1]]),
        (lambda n: spaces.MultiDiscrete([2 + (n > 1)]), ([1], [2]), [[0, 1, 0], [0, 0, 1]]),
        (
            lambda n: spaces.Dict(a=spaces.Tuple([spaces.Box(-n, 0, (1,))])),
            ({"a": ([-0.5],)}, {"a": ([-50],)}),
            [[-0.5], [-50]],
        ),
    ],
)
def test_sub_envs_with_different_bounds(make, values, expected):
    makers = [
        lambda n=n, v=v: Playback(make(n), [v]) for n, v in zip((1, 100), values, strict=True)
    ]
    inner = SyncVectorEnv(makers, observation_mode="different")
    env = vector.SensorObservation(inner, VectorSensor())
    obs = env.reset()[0]
    assert obs.tolist() == expected
    assert obs in env.observation_space


def test_observation_refuses_an_argument_that_it_cannot_transform():
    env = SensorObservation(numbers((1, 2)), RawSensor())
    env.reset()
    with warnings.catch_warnings(action="error"):
        assert env.observation(np.float32([1, 2])).tolist() == [1, 2]
    with pytest.raises(ValueError, match="cannot transform.*SensorSuite"):
        env.observation(np.float32([1, 3]))


class Common(Shifts):
    def step(self, actions):
        obs, *rest = super().step(actions)
        return obs | {"common": np.float32([7, 7])}, *rest


def test_an_entry_that_is_no_agents_is_passed_through():
    env = parallel.SensorObservation(Common(), VectorSensor().stack(2))
    assert episode(env, 1)[1] == {"early": [1, 2], "common": [7, 7]}
    assert list(env.explain(env.reset()[0])) == ["early"]
    inner = Shifts()
    inner.possible_agents = ["early"]
    with pytest.raises(ValueError, match="no agent 'late'"):
        episode(parallel.SensorObservation(inner, VectorSensor()), 2)


class Crowd(Shifts):
    """All agents finish at time 3, and every third one's body is gone by then."""

    possible_agents = [f"a{i}" for i in range(30)]
    shifts = dict.fromkeys(possible_agents, ((1, 3),))

    def step(self, actions):
        results = super().step(actions)
        self.bodies |= {agent: self.time for i, agent in enumerate(self.shifts) if i % 3}
        return results


def test_agents_that_finish_together_are_updated_together(monkeypatch):
    body, own = VectorSensor("env.bodies.{agent}", size=1), VectorSensor().stack(2)
    env = parallel.SensorObservation(Crowd(), [body.stack(2), own], flatten=True)
    episode(env, 1)
    kind, calls = type(env._suites[0].outputs["state"]), []
    update = kind.update
    monkeypatch.setattr(kind, "update", lambda self: (calls.append(1), update(self)))
    last = [obs.tolist() for obs in env.step({})[0].values()]
    assert last == [[1, 2, 2, 3], [2, 3, 2, 3], [2, 3, 2, 3]] * 10
    assert len(calls) == 5  # the two sensors, the two stacks, and the attempt that failed


@pytest.mark.parametrize("keeps", [False, True])
@pytest.mark.parametrize("name", [FOOD, "CartPole-v1"])
def test_a_list_of_frames_has_the_overlays(name, keeps):
    sensor = LidarSensor(8, 10) if name == FOOD else Pole()
    listed = gym.make(name, render_mode="rgb_array_list")
    listed.reset_clean = listed.pop_frames = not keeps
    one, bare = (gym.make(name, render_mode="rgb_array") for _ in range(2))
    listed, one = SensorObservation(listed, sensor), SensorObservation(one, sensor)
    expected = []
    for seed in 0, 1:
        expected = expected if keeps else []
        for call in (lambda env, seed=seed: env.reset(seed=seed), lambda env: env.step(1)):
            call(listed), call(one), call(bare)
            expected.append(one.render())
        np.testing.assert_array_equal(listed.render(), expected)
    assert not np.array_equal(bare.render(), expected[-1])


def test_the_lists_of_a_sync_env_have_their_panels():
    def make(mode):
        inner = gym.make_vec("CartPole-v1", 2, "sync", render_mode=mode)
        return vector.SensorObservation(inner, Pole())

    listed, one, expected = make("rgb_array_list"), make("rgb_array"), []
    for call in (lambda env: env.reset(seed=0), lambda env: env.step([0, 1])):
        call(listed), call(one)
        expected.append(copy.deepcopy(one.render()))
    np.testing.assert_array_equal(listed.render(), np.swapaxes(expected, 0, 1))


def test_a_team_takes_tensors_as_actions_and_explains_them():
    seen = []
    for kind in Foreign, np.asarray:
        env = parallel.SensorObservation(parallel_env(agents=1), VectorSensor())
        env.reset(seed=0)
        seen.append(env.explain({"agent_0": kind(env.step({"agent_0": kind(1)})[0]["agent_0"])}))
    assert seen[0] == seen[1]


def test_agents_that_finish_together_see_the_scene_unless_their_bodies_are_gone():
    class Walking(Crowd):
        wall = pygame.Rect(100, -50, 10, 100)

        def step(self, actions):
            results = super().step(actions)
            self.rects = {
                agent: pygame.Rect(10 * x - 1, -1, 2, 2) for agent, x in self.bodies.items()
            }
            return results

    scene = PygameScene("env.rects.{agent}", {"wall": "env.wall"})
    env = parallel.SensorObservation(Walking(), LidarSensor(1, 100).stack(2), scene=scene)
    expected = [[0.9, 0.8], [0.8, 0.7], [0.8, 0.7]] * 10
    np.testing.assert_allclose(list(episode(env, 2)[2].values()), expected, 1e-6)

"""Lists of paths, slices, and lists of values in place of an Enum."""

import enum
from collections import deque
from types import SimpleNamespace as Thing

import gymnasium as gym
import numpy as np
import pygame
import pytest
from gymnasium import spaces

from sensorgym.files import load_sensors, save_sensors
from sensorgym.sensors import EnumSensor, RawSensor, SensorSuite, VectorSensor
from sensorgym.wrappers import SensorObservation, vector

pytestmark = pytest.mark.filterwarnings("error::sensorgym.SensorWarning")
GAME = Thing(
    x=1,
    fuel=2.5,
    me=Thing(x=3, alive=True, pos=pygame.Vector2(4, 5)),
    ball=Thing(x=6, pos=(7, 8)),
    qpos=np.arange(10.0, 16),
    trail=deque([20, 21, 22]),
    times={"12:30": 9},
)


def speed(step):
    return 99


def explained(sensor):
    suite = SensorSuite(sensor, env=GAME)
    return suite.explain(suite.reset())


@pytest.mark.parametrize(
    ("paths", "expected"),
    [
        (["env.x", "env.fuel"], {"x": 1, "fuel": 2.5}),
        (["env.me.alive"], {"alive": 1}),
        (["env.x", "env.me.x", "env.me.pos.x"], {"env.x": 1, "me.x": 3, "pos.x": 4}),
        (["env.me.pos.1", "env.ball.pos.1"], {"me.pos.1": 5, "ball.pos.1": 8}),
        (["env.qpos.4:", "env.x"], {"qpos[4]": 14, "qpos[5]": 15, "x": 1}),
        (["env.me.pos.:1", "env.ball.pos.:1"], {"me.pos[0]": 4, "ball.pos[0]": 7}),
        (["env.me.pos.:1", "env.ball.pos.1:"], {"me.pos[0]": 4, "ball.pos[1]": 8}),
        (["env.qpos.:1", "env.qpos.-1:"], {"qpos[0]": 10, "qpos[-1]": 15}),
        (["env.trail.::-2"], {"trail[-1]": 22, "trail[-3]": 20}),
        ([speed, lambda step: 7, "reward"], {"speed": 99, "1": 7, "reward": 0}),
    ],
)
def test_a_list_of_paths(paths, expected):
    found = explained(VectorSensor(paths))
    assert list(found.items()) == [(f"vector.{label}", it) for label, it in expected.items()]


@pytest.mark.parametrize("text", ["2:", ":2", "1:4", "-2:", ":-4", "1::2", "::-1", "4:1:-1", ":"])
def test_a_slice_is_pythons(text):
    expected = eval(f"GAME.qpos[{text}]").tolist()
    assert SensorSuite(VectorSensor(f"env.qpos.{text}"), env=GAME).reset().tolist() == expected
    space = spaces.Box(np.float32(GAME.qpos - 1), np.float32(GAME.qpos + 1))
    for kind in VectorSensor, RawSensor:
        suite = SensorSuite(kind(f"obs.{text}"), space)
        assert suite.reset(GAME.qpos).tolist() == expected
        assert (suite.observation_space.high - 1).tolist() == expected


def test_a_slice_keeps_the_name_and_the_indices_of_the_whole():
    assert explained(VectorSensor("env.qpos.4:")) == {"qpos.4": 14, "qpos.5": 15}


def test_a_key_that_looks_like_a_slice_is_still_a_key():
    assert list(explained(VectorSensor("env.times.12:30", size=1)).values()) == [9]


def test_a_slice_of_a_batch_is_taken_in_each_row():
    sensors = [VectorSensor(["obs.2:", "action", "obs.0"]), RawSensor()]
    for mode in "sync", "vector_entry_point":
        env = vector.SensorObservation(gym.make_vec("CartPole-v1", 4, mode), sensors)
        env.reset(seed=0)
        obs = env.step(np.array([0, 1, 1, 0]))[0]
        state, actions = obs["state"], np.eye(2)[[0, 1, 1, 0]]
        np.testing.assert_array_equal(obs["vector"], np.c_[state[:, 2:], actions, state[:, 0]])


def test_only_the_part_that_is_blank_at_reset_widens_its_bounds():
    sensor = VectorSensor(["env.fuel", "reward"], low=1, high=3)
    assert SensorSuite(sensor, env=GAME).observation_space.low.tolist() == [1, 0]


def test_size_stands_in_for_a_slice_that_cannot_be_counted_before_reset():
    with pytest.raises(ValueError, match=r"needs size=.*'info.q.1:' before the first reset"):
        SensorSuite(VectorSensor(["info.a", "info.q.1:"]))
    suite = SensorSuite(VectorSensor(["info.a", "info.q.1:"], size=3))
    assert suite.reset(info={"a": 1, "q": [2, 3, 4]}).tolist() == [1, 3, 4]


@pytest.mark.parametrize(
    ("paths", "options", "problem"),
    [
        (["env.x", "env.ball.pos"], {}, "'env.ball.pos': expected 1 values, found 2.*a slice"),
        (["env.x", "env.ball.pos.:3"], {}, "'env.ball.pos.:3': expected 3 values, found 2"),
        (["env.x", "env.fuel.:2"], {}, "slice of the float failed"),
        (["env.x", "env.board.:.0"], {}, "only the last part of each of read may be a slice"),
        (["env.x", "env.feul"], {}, "closest is 'fuel'"),
        (["env.x", "env.x"], {}, "'env.x'"),
        (["env.x", 3], {}, "each of read must be a path"),
        (["env.x", "env.fuel"], {"size": 3}, "expected 3 values, found sources of 2"),
        (["env.qpos.:9999999999"], {}, "9,999,999,999"),
        ([], {}, "number of sources"),
    ],
)
def test_a_list_that_does_not_fit_is_named(paths, options, problem):
    with pytest.raises((TypeError, ValueError), match=f"VectorSensor 'vector'.*{problem}"):
        explained(VectorSensor(paths, **options))


def test_a_slice_of_mujocos_state_is_the_envs_own_observation():
    pytest.importorskip("mujoco")
    sensor = VectorSensor(["env.data.qpos.1:", "env.data.qvel.:"])
    env = SensorObservation(gym.make("HalfCheetah-v5"), sensor)
    env.reset(seed=0)
    for _ in range(5):
        obs = env.step(env.action_space.sample())[0]
        np.testing.assert_allclose(obs, env.unwrapped._get_obs(), rtol=1e-6)


Mode = enum.Enum("Mode", {"idle": 7, "RUNNING": "run", "fly": 9})


@pytest.mark.parametrize(
    ("values", "given", "expected"),
    [
        (["idle", "run"], "run", [0, 1]),
        (["idle", "run"], np.str_("idle"), [1, 0]),
        (["idle", "run"], None, [0, 0]),
        (["idle", "run"], Mode.idle, [1, 0]),
        (["idle", "run"], Mode.RUNNING, [0, 1]),
        ([Mode.fly, Mode.idle], Mode.idle, [0, 1]),
        ([0, 90, 180], np.float32(90), [0, 1, 0]),
        ([0, 90, 180], 45, [0, 0, 0]),
        ([False, True], np.True_, [0, 1]),
        ([(1, 0), (0, -1)], pygame.Vector2(0, -1), [0, 1]),
        ([(1, 0), (0, -1)], np.array([1, 0]), [1, 0]),
        ([(1, 0), (0, -1)], (0, 0), [0, 0]),
    ],
)
def test_a_list_of_values_is_like_an_enum(values, given, expected, tmp_path):
    sensor = EnumSensor("info.mode", values)
    assert SensorSuite(sensor).reset(info={"mode": given}).tolist() == expected
    save_sensors(tmp_path / "sensors.toml", [sensor])
    assert load_sensors(tmp_path / "sensors.toml")[0] == [sensor]


@pytest.mark.parametrize(
    ("values", "given"),
    [(["idle", "run"], it) for it in ("Run", 1, Mode.fly, Thing())]
    + [([1, 2], "1"), ([(1, 0)], 1)],
)
def test_a_value_of_a_kind_that_the_list_can_never_match_raises(values, given):
    with pytest.raises(ValueError, match="EnumSensor 'mode': expected one of"):
        SensorSuite(EnumSensor("info.mode", values)).reset(info={"mode": given})


@pytest.mark.parametrize("values", [[], {"a", "b"}, ["a", "a"], [1, "1"], [np.nan], [speed], 3])
def test_a_bad_list_of_values_is_refused(values):
    with pytest.raises((TypeError, ValueError), match="EnumSensor 'mode'"):
        SensorSuite(EnumSensor("info.mode", values))


def test_the_values_are_the_labels():
    assert SensorSuite(EnumSensor("obs", ["idle", 2])).specs["state"].labels == ("idle", "2")

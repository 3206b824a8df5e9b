"""What the agents of a PettingZoo env share is read once a step."""

import enum
import pickle
from collections import Counter
from typing import Annotated

import numpy as np
import pytest
from gymnasium import spaces
from pettingzoo import ParallelEnv

from sensorgym import sensors, wrappers
from sensorgym.wrappers.parallel import SensorObservation
from tests import support

Parity = enum.IntEnum("Parity", ["EVEN", "ODD"], start=0)


class Watched:
    """Counts the reads of each of its values."""

    def __init__(self, reads, **values):
        self.reads, self.values = reads, values

    def __getattr__(self, name):
        if name not in vars(self).get("values", ()):
            raise AttributeError(name)
        self.reads[name] += 1
        return self.values[name]


class Board(Watched):
    score: Annotated[float, sensors.Observable()]


class Trio(ParallelEnv):
    """Three agents, for three steps after the reset. ``now`` holds what they can read."""

    metadata = {"name": "trio"}
    possible_agents = ["a", "b", "c"]

    def __init__(self, **constants):
        self.reads, self.constants = Counter(), constants

    def observation_space(self, agent):
        return spaces.Discrete(1)

    def action_space(self, agent):
        return spaces.Discrete(1)

    def reset(self, seed=None, options=None):
        self.time = -1
        return self.step({})[::4]

    def step(self, actions):
        self.time = time = self.time + 1
        self.reads.clear()
        self.now = Watched(
            self.reads,
            time=time,
            parity=time % 2,
            picture=np.full((2, 2, 3), time, np.uint8),
            board=Board(self.reads, score=time),
            things=[Watched(self.reads, hp=time)],
            speeds=[time, time + 10, time + 20],
            by_name={"a": time, "b": time + 10, "c": time + 20},
            **self.constants,
        )
        self.agents = self.possible_agents if time < 3 else []
        values = (0, 0.0, time == 3, False, {})
        return tuple(dict.fromkeys(self.possible_agents, value) for value in values)

    @property
    def stream(self):
        return ((self.time,) for _ in range(2))

    @property
    def view(self):
        return memoryview(bytes([self.time]))  # It cannot be pickled.


def readings(env):
    yield env.reset(seed=0)[0]
    while env.agents:
        yield env.step(dict.fromkeys(env.agents, 0))[0]


@pytest.mark.parametrize(
    ("sensor", "expected"),
    [
        (sensors.VectorSensor("env.now.time", size=1), lambda t, i: [t]),
        (sensors.RawSensor("env.now.time", space=spaces.Box(0, 9, (1,))), lambda t, i: [t]),
        (sensors.EnumSensor("env.now.parity", Parity), lambda t, i: [1 - t % 2, t % 2]),
        (sensors.ImageSensor("env.now.picture", width=1, height=1), lambda t, i: [[[t] * 3]]),
        (sensors.ObservableSensor("env.now.board", cls=Board), lambda t, i: [t]),
        (sensors.BufferSensor("env.now.things", 1, fields=[".hp"]), lambda t, i: [[1, t]]),
        (sensors.VectorSensor("env.now.speeds.{index}", size=1), lambda t, i: [t + 10 * i]),
        (sensors.VectorSensor("env.now.by_name.{agent}", size=1), lambda t, i: [t + 10 * i]),
    ],
    ids=lambda value: getattr(value, "read", ""),
)
def test_a_shared_source_is_read_once_a_step(sensor, expected):
    game = Trio()
    for time, obs in enumerate(readings(SensorObservation(game, sensor))):
        assert [obs[agent].tolist() for agent in "abc"] == [expected(time, i) for i in range(3)]
        assert set(game.reads.values()) == {1}
    assert time == 3


def test_teams_and_sensors_share_the_read_and_keep_their_index():
    own = sensors.VectorSensor("env.now.speeds.{index}", size=1, name="own")
    everyone = sensors.VectorSensor("env.now.speeds", size=3)
    game = Trio()
    env = SensorObservation(game, {"a": [own], "b": [own, everyone], "c": [own]})
    for time, obs in enumerate(readings(env)):
        assert [obs[agent]["own"].item() for agent in "abc"] == [time, time + 10, time + 20]
        assert game.reads == {"speeds": 1}


def test_a_function_is_called_for_each_agent():
    env = SensorObservation(Trio(), sensors.VectorSensor(lambda step: step.row, size=1))
    for obs in readings(env):
        assert [obs[agent].item() for agent in "abc"] == [0, 1, 2]


def test_an_iterator_is_not_used_up_by_the_first_to_read_it():
    first, second = (sensors.BufferSensor("env.stream", 2, 1, name=name) for name in "xy")
    for time, obs in enumerate(readings(SensorObservation(Trio(), [first, second]))):
        assert [obs[a][name].tolist() for a in "abc" for name in "xy"] == [[[1, time]] * 2] * 6


def test_a_pickle_holds_nothing_that_was_read():
    env = SensorObservation(Trio(), sensors.VectorSensor("env.view", size=1))
    env.reset()
    assert pickle.loads(pickle.dumps(env)).step(dict.fromkeys("abc", 0))[0]["c"] == [1]


def test_index_needs_agents():
    with pytest.raises(ValueError, match="only a PettingZoo env has agents"):
        wrappers.SensorObservation(support.Counter(), sensors.VectorSensor("env.a.{index}", size=1))


def test_a_name_in_a_list_points_to_index():
    env = SensorObservation(Trio(), sensors.VectorSensor("env.now.speeds.{agent}", size=1))
    with pytest.raises(ValueError, match=r"for agent 'a': list has no attribute 'a'.*\{index\}"):
        env.reset()

"""Sensor subclasses, the writer and check_sensor."""

import enum
import json
import random
from dataclasses import dataclass

import numpy as np
import pytest

from sensorgym._base.descriptions import to_record
from sensorgym.sensors import ObservationSpec, Sensor, SensorSuite, check_sensor
from sensorgym.wrappers import SensorObservation
from tests.support import Counter, Total, play


def written(spec, write):
    class Probe(Sensor):
        def spec(self):
            return spec

        def write(self, step, writer):
            write(writer)

    return SensorSuite(Probe()).reset()


def test_add_and_one_hot():
    def write(writer):
        writer.add(0.1), writer.add([3, True]), writer.add_one_hot(2, 4), writer.add_one_hot(7, 2)

    obs = written(ObservationSpec.vector(9), write)
    assert obs.dtype == np.float32
    assert obs.tolist() == [np.float32(0.1), 3, 1, 0, 0, 1, 0, 0, 0]


def test_an_image_is_written_by_height_width_channel():
    spec = ObservationSpec.visual(2, 3, 2, dtype=np.uint8)
    with pytest.warns(UserWarning, match="'probe': '1' must be from 0 to 255, found 300"):
        obs = written(spec, lambda writer: writer.__setitem__((1, 2, 1), 300))
    assert (np.argwhere(obs).tolist(), obs.max()) == ([[1, 2, 1]], 255)


def test_an_entity_list_may_stop_after_a_row():
    spec = ObservationSpec.variable_length(2, 2)
    assert written(spec, lambda writer: writer.add([1, 2])).tolist() == [[1, 2], [0, 0]]
    with pytest.raises(ValueError, match="rows of 2 values, found 3"):
        written(spec, lambda writer: writer.add([1, 2, 3]))


@pytest.mark.parametrize(
    ("write", "error", "message"),
    [
        (lambda w: w.add([1, 2]), ValueError, "expected 3 values, found 2"),
        (lambda w: w.add([1] * 4), ValueError, "expected 3 values, found 4"),
        (lambda w: w.__setitem__(3, 1), IndexError, "index 3 is outside"),
        (lambda w: w.__setitem__(-1, 1), IndexError, "index -1 is outside"),
        (lambda w: w.__setitem__((0, 0), 1), IndexError, "outside"),
        (lambda w: w.__setitem__(0, np.nan), ValueError, "'0' must be finite"),
        (lambda w: w.__setitem__(slice(2, 10), 1), IndexError, "outside"),
        (lambda w: w.add_one_hot(1.7, 3), ValueError, "whole number"),
        (lambda w: w.add("1.5"), ValueError, "expected numbers"),
    ],
)
def test_bad_writes_name_the_sensor(write, error, message):
    with pytest.raises(error, match=f"'probe'.*{message}"):
        written(ObservationSpec.vector(3), write)


def test_memory_lasts_one_episode():
    env = SensorObservation(Counter(), Total(scale=2))
    assert play(env, 2) == play(env, 2) == [[2], [7], [14]]


class Dice(Total):
    def write(self, step, writer):
        writer.add(random.random())


class Tight(Total):
    def spec(self):
        return ObservationSpec.vector(1, high=3, labels=["total"])


class Hoarder(Total):
    def write(self, step, writer):
        self.last = step.reward


class OwnInit(Total):
    def __init__(self, gain):
        self.gain = gain


@dataclass(frozen=True)
class Holder(Total):
    function: object = None


def test_check_sensor_passes_a_good_one():
    assert check_sensor(Total().noise(0.1).stack(2), Counter(length=5)) is None


@pytest.mark.parametrize(
    ("sensor", "message"),
    [
        (Dice(), "same readings"),
        (Tight(), "'total' outside"),
        (Hoarder(), "must not change"),
        (Holder(function=np.random.RandomState()), "equal by value"),
        (Holder(function=lambda: 0), "picklable"),
    ],
)
def test_check_sensor_finds_each_breach(sensor, message):
    with pytest.raises(AssertionError, match=message):
        check_sensor(sensor, Counter(length=5))


class Returner(Total):
    def write(self, step, writer):
        return np.ones(1)


@dataclass(frozen=True)
class OwnPostInit(Total):
    def __post_init__(self):
        pass


@pytest.mark.parametrize(
    ("sensor", "message"),
    [
        (Returner(), "must fill the writer"),
        (OwnInit(2), "no __init__"),
        (OwnPostInit(name="a.b"), "name must"),
    ],
)
def test_sensors_that_would_be_silently_wrong_are_refused(sensor, message):
    with pytest.raises((TypeError, ValueError), match=message):
        SensorObservation(Counter(), sensor).reset()


class Crowd(Sensor):
    def spec(self):
        return ObservationSpec.variable_length(3, 2, low=1, high=9)

    def write(self, step, writer):
        writer[0] = 2
        writer[0, 1] += step.obs[0]


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("sensor", [Crowd(), Crowd().noise(0.5), Crowd().normalize()])
def test_the_zero_rows_of_any_entity_list_are_absent(sensor):
    rows = np.array(play(SensorObservation(Counter(), sensor, learn_statistics=True), 2)[-1])
    assert rows.any(axis=1).tolist() == [True, False, False]


Side = enum.IntEnum("Side", "LEFT RIGHT")


def test_enum_members_in_settings_survive_json():
    sensor = Holder(function=[Side.RIGHT])
    assert (
        SensorSuite(json.loads(json.dumps(to_record(sensor)))).sensors[0].function[0] is Side.RIGHT
    )

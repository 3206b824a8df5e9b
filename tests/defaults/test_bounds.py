"""The user's bounds saturate, the env's change nothing, and those that we assume raise."""

import enum
import warnings
from typing import Annotated, Literal

import gymnasium as gym
import numpy as np
import pytest
from gymnasium import spaces

from sensorgym import ClippingWarning, SensorWarning
from sensorgym.inspector import audit
from sensorgym.sensors import (
    BatchSensor,
    EnumSensor,
    ImageSensor,
    Modifier,
    Observable,
    ObservableSensor,
    ObservationSpec,
    RawSensor,
    Sensor,
    SensorSuite,
    VectorSensor,
)
from sensorgym.wrappers import SensorObservation, vector
from tests.support import Playback

UNIT = spaces.Box(-1, 1, (1,))
RANGE = ObservationSpec.vector(1, low=0, high=10)
STACKED = spaces.Box(0, 255, (9, 84, 84), np.uint8)
Gear = enum.Enum("Gear", {"PARK": 1, "DRIVE": 2, "GO": 2})
Keys = enum.Flag("Keys", ["UP", "FIRE"])


class Doubled(Modifier):
    def transform(self, batch, values, out):
        out[:] = 2 * values


class DoubledInRange(Doubled):
    def transform_spec(self, inner):
        return inner


class Own(Sensor):
    def spec(self):
        return RANGE

    def write(self, step, writer):
        writer.add(step.obs)


class OwnBatch(BatchSensor):
    def spec(self):
        return RANGE

    def write_batch(self, batch, out):
        out[:] = batch.read("obs")


class Tank:
    fuel: Annotated[float, Observable(low=0, high=10)] = np.inf


def read(sensor, value, space=None):
    return SensorSuite(sensor, space).reset(value).tolist()


@pytest.mark.parametrize(
    ("sensor", "expected"),
    [
        (RawSensor(), [3]),
        (VectorSensor(), [3]),
        (VectorSensor(indices=[0]), [3]),
        (VectorSensor(low=0), [3]),
        (VectorSensor().noise(1e-9).bias(1e-9), [3]),
        (VectorSensor().scale(2).stack(2), [0, 6]),
        (Doubled(VectorSensor()), [6]),
    ],
    ids=repr,
)
@pytest.mark.parametrize("batched", [False, True])
def test_a_reading_leaves_the_space_with_the_env(sensor, expected, batched):
    def make():
        return Playback(UNIT, [np.float32([3])])

    if batched:
        env = vector.SensorObservation(gym.vector.SyncVectorEnv([make]), sensor)
    else:
        env = SensorObservation(make(), sensor)
    with pytest.warns(SensorWarning, match="from .* to 1, found 3.*left its own space") as caught:
        seen = [env.reset()[0].ravel().tolist() for _ in range(2)]
    assert (seen, len(caught)) == ([expected] * 2, 1)


@pytest.mark.filterwarnings("ignore:.*left its own space")
def test_other_sources_with_the_envs_bounds():
    for sensor in RawSensor("action", name="a"), VectorSensor("action"):
        suite = SensorSuite(sensor, action_space=UNIT)
        suite.reset()
        assert suite.step(action=np.float32([1.7])) == np.float32(1.7)
    assert read(RawSensor(), 7, spaces.Discrete(3)) == [7]
    assert read(VectorSensor(), {"a": [-4]}, spaces.Dict(a=UNIT)) == [-4]
    suite = SensorSuite(VectorSensor(), UNIT, supplied=["state"])
    assert suite.reset(readings={"state": [3]}) == 3
    with pytest.raises(ValueError, match=r"whole numbers \(int8\), found 300"):
        read(RawSensor(), [300], spaces.Box(0, 9, (1,), np.int8))
    with pytest.raises(ValueError, match="must be finite"):
        read(VectorSensor(), [np.inf], UNIT)


@pytest.mark.parametrize(
    "sensor",
    [
        VectorSensor(size=1, low=0, high=10),
        RawSensor(space=spaces.Box(0, 10, (1,))),
        RawSensor(space=spaces.Discrete(11)),
        Own(),
        OwnBatch(),
    ],
    ids=repr,
)
def test_the_users_bounds_are_the_range(sensor):
    with warnings.catch_warnings(action="error"):
        assert [read(sensor, [value]) for value in (np.inf, -np.inf)] == [[10], [0]]
    with pytest.warns(ClippingWarning):
        assert read(sensor, [12]) == [10]
    with pytest.raises(ValueError, match="must be finite, found nan"):
        read(sensor, [np.nan])


def test_infinity_needs_a_bound_on_its_side():
    assert SensorSuite(ObservableSensor(), env=Tank()).reset() == 10
    with pytest.raises(ValueError, match="must be finite, found inf"):
        read(VectorSensor(size=1, low=0), [np.inf])


def test_a_modifier_that_leaves_the_bounds_that_it_inherited_is_refused():
    inner = VectorSensor(size=1, low=0, high=10)
    assert read(Doubled(inner), [5.000001]) == [10]
    with pytest.raises(ValueError, match="Doubled of 'state'.*found 16.*transform_spec"):
        read(Doubled(inner), [8])
    with pytest.warns(ClippingWarning):
        assert read(DoubledInRange(inner), [8]) == [10]


@pytest.mark.parametrize(
    ("picture", "space"),
    [
        (np.array([[10.0, 200.0]]), None),
        (np.array([[10, 2000]]), None),
        (np.array([[-0.5, 0.5]]), spaces.Box(-1, 1, (1, 2))),
        (np.uint8([[0, 200]]), spaces.Box(0, 1, (1, 2), np.uint8)),
    ],
)
def test_a_picture_outside_the_range_that_we_assumed_is_refused(picture, space):
    options = {"width": 2, "height": 1, "grayscale": True}
    with pytest.raises(ValueError, match="'image'.*source_range"):
        read(ImageSensor("obs", **options), picture, space)
    told = ImageSensor("obs", source_range=(picture.min(), picture.max()), **options)
    assert read(told, picture, space) == [[[0], [255]]]


def test_a_picture_saturates_at_the_range_that_was_given():
    depth = ImageSensor("obs", width=2, height=1, grayscale=True, source_range=(0, 255))
    assert read(depth, np.array([[10, np.inf]])) == [[[10], [255]]]


@pytest.mark.parametrize("kind", [ImageSensor, RawSensor])
def test_a_space_whose_channels_may_come_first_needs_source_axes(kind):
    with pytest.raises(ValueError, match=r"\(9, 84, 84\).*source_axes"):
        SensorSuite(kind("obs"), STACKED)
    first, last = (SensorSuite(kind("obs", source_axes=it), STACKED) for it in ("chw", "hwc"))
    assert [len(spec.labels) for it in (first, last) for spec in it.specs.values()] == [9, 84]
    assert last.observation_space == STACKED


def test_an_env_without_sensors_can_be_audited_whatever_its_axes():
    space = spaces.Box(0, 255, (5, 9, 9), np.uint8)
    assert audit(Playback(space, [space.low]), episodes=1, max_steps=2).steps == 2


def test_a_function_gets_floats_in_place_of_bytes():
    byte = RawSensor(space=spaces.Box(0, 255, (1,), np.uint8))
    assert read(byte.map(lambda rows: rows - 128), [10]) == [-118]
    with pytest.raises(TypeError, match="pass spec="):
        read(byte.map(lambda rows: rows & 3), [10])
    assert read(byte.map(lambda rows: rows & 3, RANGE), [10]) == [2]
    with pytest.raises(ValueError, match="cannot hold 1700000007.*pass spec="):
        read(RawSensor().map(lambda rows: rows % 10), 1700000007, spaces.Discrete(2**31))


def test_text_names_a_member():
    gear = EnumSensor("obs", Gear)
    assert [read(gear, it) for it in ("DRIVE", "GO", np.array(["DRIVE"]))] == [[0, 1]] * 3
    assert read(EnumSensor("obs", Keys), "FIRE") == [0, 1]
    assert read(gear, None) == read(gear, 7) == [0, 0]
    for sensor, value in (gear, "drive"), (gear, b"DRIVE"), (EnumSensor("obs", Keys), "DOWN"):
        with pytest.raises(ValueError, match="'state'.*expected one of"):
            read(sensor, value)
    with pytest.raises(ValueError, match="another Enum"):
        read(gear, enum.Enum("Gear", ["PARK", "DRIVE"]).DRIVE)


def test_unknown_text_is_refused_in_a_literal():
    class Door:
        state: Annotated[Literal["open", "shut"], Observable()] = "closed"

    with pytest.raises(ValueError, match=r"expected one of \['open', 'shut'\], found 'closed'"):
        SensorSuite(ObservableSensor(), env=Door()).reset()

"""What holds for every sensor: names, limits, records and spaces."""

import dataclasses
import json
import pickle

import gymnasium as gym
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from sensorgym import sensors as s
from sensorgym._base.descriptions import to_record
from sensorgym.wrappers import SensorObservation
from tests.catalog import (
    CHAINS,
    MODIFIERS,
    OF_THE_MODEL,
    SENSORS,
    SOLID,
    allow_idle_noise,
    combinations,
)
from tests.support import Counter, numbers, traced_memory

FOOD = "sensorgym/FoodCollector-v0"
pytestmark = allow_idle_noise


def test_the_catalog_has_every_built_in_sensor_and_modifier():
    built_in = {cls for cls in s.Sensor._built_in.values() if issubclass(cls, s.Sensor)}
    layers = combinations([*SENSORS, *SOLID, OF_THE_MODEL])
    for layer in layers:
        layers += [layer.sensor] if isinstance(layer, s.Modifier) else []
    assert built_in <= set(map(type, layers))


@pytest.mark.parametrize("sensor", SENSORS, ids=lambda sensor: sensor.name)
def test_a_sensor_is_a_value(sensor):
    for modified in combinations([dataclasses.replace(sensor, goal=True)]):
        assert {pickle.loads(pickle.dumps(modified))} == {modified} != {sensor}
        record = to_record(modified)
        if not callable(getattr(sensor, "read", "")):
            record = json.loads(json.dumps(record))
        assert s.Sensor._from_record(record) == modified
        spec = SensorObservation(gym.make(FOOD), modified).specs[modified.name]
        assert spec.observation_type == s.ObservationType.GOAL_SIGNAL
    with pytest.raises(dataclasses.FrozenInstanceError):
        sensor.name = "other"
    s.check_sensor(sensor, gym.make(FOOD, max_episode_steps=8), steps=20)


@st.composite
def compositions(draw, depth=0):
    if depth < 2 and draw(st.integers(0, 4)) == 0:
        parts = draw(st.lists(compositions(depth + 1), min_size=1, max_size=2))
        sensor = s.ConcatSensor([dataclasses.replace(p, name=f"p{i}") for i, p in enumerate(parts)])
    else:
        sensor = draw(st.sampled_from(SENSORS))
    for modify in draw(st.lists(st.sampled_from(MODIFIERS + CHAINS), max_size=3)):
        sensor = modify(sensor)
    return sensor


@given(compositions(), st.booleans(), st.integers(0, 1000))
def test_any_composition_stays_inside_its_space(sensor, flatten, seed):
    env = SensorObservation(gym.make(FOOD), sensor, flatten=flatten, learn_statistics=True)
    env.action_space.seed(seed)
    seen = [env.reset(seed=seed)[0], *(env.step(env.action_space.sample())[0] for _ in range(6))]
    for obs in seen:
        assert obs in env.observation_space
        assert obs.dtype == env.observation_space.dtype
        assert obs.flags.c_contiguous and np.isfinite(obs).all()
    assert len(env.explain(seen[-1])) == len(env.specs[sensor.name].labels)


@pytest.mark.parametrize(
    "make",
    [
        lambda: s.VectorSensor().stack(10**10),
        lambda: s.VectorSensor().stack(10**9),
        lambda: s.VectorSensor().stack(2, stride=10**9),
        lambda: s.VectorSensor().delay(10**9),
        lambda: s.VectorSensor("info.x", size=10**10),
        lambda: s.LidarSensor(10**10, 1),
        lambda: s.LidarSensor(10**9, 1).noise(1).stack(3),
        lambda: s.ConcatSensor([s.LidarSensor(2**31, 1), s.VectorSensor()]),
        lambda: s.RayPerceptionSensor(["a"], 1, rays_per_direction=10**9),
        lambda: s.ImageSensor(lambda step: None, width=40000, height=40000),
        lambda: s.CameraSensor(1, width=10**5, height=10**5),
        lambda: s.GridSensor(["a"], 10**5, 10**5, 1),
        lambda: s.NearestSensor(["a"], 10**9, 1),
        lambda: s.BufferSensor("info.x", 10**9, 9),
    ],
)
def test_too_large_an_observation_is_refused_before_allocating(make):
    with traced_memory() as memory:
        with pytest.raises(ValueError, match="at most 268,435,456 elements"):
            SensorObservation(numbers([1, 2, 3, 4]), make())
        assert memory()[1] < 10**6


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (lambda: s.VectorSensor(size=0), "'state': size must be at least 1, found 0"),
        (lambda: s.VectorSensor().stack(0), "'state': n must be at least 1"),
        (lambda: s.VectorSensor().stack(2.5), "whole number"),
        (lambda: s.VectorSensor().stack(2, "zeros"), "one of 'zero', 'repeat', found 'zeros'"),
        (lambda: s.VectorSensor().delay(-1), "steps must be at least"),
        (lambda: s.VectorSensor().every(0), "steps must be at least 1"),
        (lambda: s.VectorSensor().noise(-1), "std must be at least 0"),
        (lambda: s.LidarSensor(0, 1), "rays must be at least 1"),
        (lambda: s.LidarSensor(1, 0), "length must be above 0"),
        (lambda: s.LidarSensor(1, np.nan), "length must be finite"),
        (lambda: s.LidarSensor(1, 1, offset=(1,)), "offset"),
        (lambda: s.RayPerceptionSensor("food", 1), "list of tags"),
        (lambda: s.RayPerceptionSensor({"food"}, 1), "list of tags"),
        (lambda: s.RayPerceptionSensor(["a", "a"], 1), "must differ"),
        (lambda: s.RayPerceptionSensor(["a"], 1, ignore=["a"]), "both tags and ignore"),
        (lambda: s.ImageSensor(width=-3), "width must be at least 1"),
        (lambda: s.VectorSensor(name=""), "name must be"),
        (lambda: s.VectorSensor(name="a.b"), "name must be"),
        (lambda: s.VectorSensor(name="a/b"), "name must be"),
        (lambda: s.SensorSuite([]), "number of sensors"),
        (lambda: s.SensorSuite([s.VectorSensor]), "found the class VectorSensor"),
        (lambda: s.SensorSuite([s.VectorSensor(), s.RawSensor()]), "2 sensors named 'state'"),
        (lambda: s.SensorSuite({"type": "Lidar"}), "closest is 'LidarSensor'"),
        (lambda: s.SensorSuite({"type": "LidarSensor", "ray": 3}), "closest is 'rays'"),
        (lambda: s.SensorSuite({"type": "LidarSensor", "rays": 3}), "needs the option 'length'"),
        (lambda: s.SensorSuite({"type": "RawSensor", "modifiers": [{"type": "stak"}]}), "'stack'"),
        (lambda: SensorObservation(Counter()), "no default_sensors"),
    ],
)
def test_bad_settings(make, message):
    with pytest.raises((ValueError, TypeError), match=message):
        make()


CALLS = []


class Trap:
    def __init__(self, *args, **kwargs):
        CALLS.append(args)


@pytest.mark.parametrize(
    ("path", "error", "message"),
    [
        (f"{__name__}:Trap", TypeError, "must be a subclass of"),
        (f"{__name__}:CALLS.append", ValueError, "a module or a class"),
    ],
)
def test_a_record_calls_nothing_but_sensors(path, error, message):
    for record in ({"type": path}, {"type": "EnumSensor", "read": "obs", "enum": path}):
        with pytest.raises(error, match=message):
            s.SensorSuite(record)
    assert not CALLS


@pytest.mark.parametrize(
    ("name", "trainer"), [("type", "Stable"), ("done", "TorchRL"), ("obs", "Tianshou")]
)
def test_a_name_that_a_trainer_misreads_warns(name, trainer):
    with pytest.warns(UserWarning, match=f"{trainer}.*'{name}'"):
        SensorObservation(Counter(), [s.VectorSensor(name=name)])


def test_a_suite_without_an_env_gives_what_the_wrapper_gives():
    sensors = [s.VectorSensor().noise(0.1).stack(2), s.VectorSensor("action")]
    env, bare = (
        SensorObservation(gym.make("CartPole-v1"), sensors, flatten=True),
        gym.make("CartPole-v1"),
    )
    suite = s.SensorSuite(sensors, bare.observation_space, bare.action_space, flatten=True)
    with pytest.raises(RuntimeError, match="reset"):
        suite.step()
    np.testing.assert_array_equal(suite.reset(*bare.reset(seed=1), seed=1), env.reset(seed=1)[0])
    np.testing.assert_array_equal(suite.step(bare.step(1)[0], 1), env.step(1)[0])

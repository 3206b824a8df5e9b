"""`BufferSensor(fields=...)`."""

import pickle
from collections import deque
from types import SimpleNamespace

import gymnasium as gym
import numpy as np
import pytest

from sensorgym import ClippingWarning
from sensorgym.files import load_sensors, save_sensors
from sensorgym.sensors import BufferSensor
from sensorgym.wrappers import SensorObservation, vector
from tests.support import Counter

SENSOR = BufferSensor("env.enemies", 3, fields=[".pos.0", ".pos.1", ".hp"])
TWO = [SimpleNamespace(pos=(1, 2), hp=3), {"pos": np.array([4, 5]), "hp": True}]
ROWS = [[1, 1, 2, 3], [1, 4, 5, 1], [0, 0, 0, 0]]


def game(enemies):
    env = Counter()
    env.enemies = enemies
    return env


def read(enemies, sensor=SENSOR):
    return SensorObservation(game(enemies), sensor).reset()[0].tolist()


@pytest.mark.parametrize(
    "hold", [list, tuple, deque, iter, lambda two: dict(enumerate(two)), lambda two: [None, *two]]
)
def test_each_thing_gives_a_row(hold):
    assert read(hold(TWO)) == ROWS


def test_the_rows_of_an_array_are_things():
    sensor = BufferSensor("env.enemies", 2, fields=[".2", ".0"])
    table = np.arange(6).reshape(2, 3)
    assert read(table, sensor) == [[1, 2, 0], [1, 5, 3]]
    assert read(np.ma.masked_less(table, 1), sensor) == [[1, 5, 3], [0, 0, 0]]
    assert read([], sensor) == [[0, 0, 0]] * 2


def test_size_and_labels_follow_from_the_fields():
    sensor = BufferSensor("env.enemies", 5, fields=[".pos.0", ".present"])
    spec = SensorObservation(game([]), sensor).specs["entities"]
    assert (spec.shape, tuple(spec.labels)) == ((5, 3), ("present", "pos.0", ".present"))


def test_each_env_of_a_vector_env_has_its_own_things():
    native = gym.make_vec("CartPole-v1", 2)
    native.enemies = [TWO, TWO[:1]]
    obs = vector.SensorObservation(native, SENSOR).reset()[0]
    assert obs.tolist() == [ROWS, [ROWS[0], ROWS[2], ROWS[2]]]


def test_too_many_things_warn():
    with pytest.warns(ClippingWarning, match="more than max_entities=3"):
        assert read(TWO * 3) == [*ROWS[:2], ROWS[0]]


def test_it_goes_through_a_sensor_file_and_pickle(tmp_path):
    save_sensors(tmp_path / "sensors.toml", [SENSOR])
    assert load_sensors(tmp_path / "sensors.toml") == ([SENSOR], None)
    env = SensorObservation(game(TWO), SENSOR)
    env.reset()
    assert pickle.loads(pickle.dumps(env)).step(0)[0].tolist() == ROWS


@pytest.mark.parametrize(
    ("sensor", "enemies", "message"),
    [
        (
            SENSOR,
            [{"pos": (0, 0), "hps": 1}],
            r"'env.enemies' cannot read '.hp' of thing 0 .*'hps'",
        ),
        (SENSOR, [*TWO, {"pos": (0, 0), "hp": np.nan}], "thing 2 .* a finite number"),
        (SENSOR, [{"pos": (0, 0), "hp": 1e300}], "'hp' must be finite"),
        (SENSOR, TWO[0], "expected a list of entities"),
        (BufferSensor("env.enemies", 3, 2), TWO, "give fields="),
        (BufferSensor("env.enemies.hp", 3, 1), TWO, "give '.hp' as a field"),
        (BufferSensor("env.enem*", 3, 1), TWO, "no wildcard"),
    ],
)
@pytest.mark.filterwarnings("ignore:overflow")
def test_what_cannot_be_read_is_named(sensor, enemies, message):
    with pytest.raises(ValueError, match=message):
        read(enemies, sensor)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({}, "needs size=, or fields="),
        ({"fields": ".x"}, "must be a list of fields"),
        ({"fields": []}, "at least 1"),
        ({"fields": ["x"]}, "Write '.x'"),
        ({"fields": [".x", ".x"]}, "must differ, found '.x' 2 times"),
        ({"fields": [".x"], "size": 2}, "size must be the number of fields, 1"),
    ],
)
def test_wrong_settings_are_refused(options, message):
    with pytest.raises((TypeError, ValueError), match=message):
        BufferSensor("env.enemies", 3, **options)

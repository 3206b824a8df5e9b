"""Overlays, the audit and the sliders, after the modifiers that shape and corrupt."""

import gymnasium as gym
import numpy as np
import pytest

from sensorgym import sensors as s
from sensorgym.inspector import audit
from sensorgym.inspector.session import Session
from sensorgym.inspector.window.settings import replace_at_path, settings
from sensorgym.wrappers import SensorObservation
from tests.support import numbers
from tests.viewer.test_rendering import Room

LIDAR, STATE = s.LidarSensor(4, 5), s.VectorSensor()
SPATIAL = [
    LIDAR,
    s.RayPerceptionSensor(["wall"], 5),
    s.NearestSensor(["wall"], 2, 6),
    s.CameraSensor(12, width=9, height=9),
    s.GridSensor(["wall"], 3, 11, 1.0, rotate=False, encoding="count"),
    s.ConcatSensor([s.NearestSensor(["wall"], 2, 6), LIDAR]),
]


def picture(sensor):
    env = SensorObservation(Room(), sensor)
    env.reset(seed=0), env.step(0)
    return env.render()


@pytest.mark.parametrize("sensor", SPATIAL, ids=lambda sensor: sensor.name)
def test_shaping_moves_nothing_in_the_overlay(sensor):
    last = SensorObservation(Room(), sensor).specs[sensor.name].labels[-1]
    for shaped in (
        sensor.scale(-3, 7).stack(2),
        sensor.scale(0),
        sensor.scale(2, 1).clip(1.5, 2),
        sensor.clip(0.1, 0.5).delay(1) if sensor.name != "camera" else sensor.clip(9, 99),
        sensor.select(last, "*"),
        sensor.stack(2).select("*"),
        sensor.map(np.cos),
    ):
        np.testing.assert_array_equal(picture(shaped), picture(sensor), repr(shaped))


def test_what_select_drops_is_not_drawn():
    left = picture(s.LidarSensor(1, 5, direction_degrees=90))
    np.testing.assert_array_equal(picture(LIDAR.select("left90")), left)
    np.testing.assert_array_equal(picture(LIDAR.stack(2).select("left90*")), left)
    joined = s.ConcatSensor([s.CameraSensor(9, width=4, height=4), LIDAR])
    np.testing.assert_array_equal(picture(joined.select("lidar.left90")), left)
    grid = s.GridSensor(["wall", "agent"], 3, 11, 1.0, rotate=False)
    assert (picture(grid.select("agent")) != picture(grid)).any()


def test_an_error_after_scale_is_drawn_in_the_units_of_the_sensor():
    half = picture(LIDAR.dropout(1, fill=0.5))
    assert (half != picture(LIDAR)).any()
    np.testing.assert_array_equal(picture(LIDAR.scale(4, -1).dropout(1, fill=1)), half)
    np.testing.assert_array_equal(picture(LIDAR.dropout(1, -1)), picture(LIDAR.dropout(1, 0)))


@pytest.mark.parametrize(
    ("sensor", "expected"),
    [
        (STATE, {("1", "scale"), ("2", "constant"), ("3", "repeat")}),
        (STATE.select("1", "3").stack(2), {("1", "scale")}),
        (STATE.select("0", "1").scale({"1": 0.01}), set()),
        (STATE.select("0", "1").scale({"0": 1000}), {("0", "scale"), ("1", "scale")}),
        (STATE.select("0", "1").scale(1000).normalize(), set()),
        (STATE.select("1", "2").scale(2).clip(-1, 1), {("1", "constant"), ("2", "constant")}),
    ],
)
def test_the_audit_judges_what_the_agent_gets(sensor, expected):
    env = SensorObservation(numbers([0, 50, 1, 0], [1, 90, 1, 1], [0.5, 60, 1, 0.5]), sensor)
    findings = audit(env, episodes=1, max_steps=20).findings
    assert sorted((it.label, it.kind) for it in findings) == sorted(expected)


def test_each_corruption_has_its_sliders():
    def make(ahead=0.1, bias=0.2, p=0.3, steps=1, at_most=3):
        noisy = LIDAR.noise({"ahead": ahead, "*": 0.5}).scale(2)
        return noisy.bias(bias).dropout(p).delay(steps, at_most=at_most)

    sliders = {setting.title: setting for setting in settings(make())}
    for title, value, expected in [
        ("Noise ahead", 0.7, make(ahead=0.7)),
        ("Bias", 0, make(bias=0)),
        ("Dropout", 1, make(p=1)),
        ("Delay", 5, make(steps=5, at_most=5)),
        ("Delay At Most", 0, make(steps=0, at_most=0)),
    ]:
        assert sliders[title].write(make(), value) == expected
        assert sliders[title].read(expected) == value


def test_an_edit_that_loses_a_label_is_refused():
    sensor = LIDAR.select("left90")
    session = Session(SensorObservation(gym.make("sensorgym/FoodCollector-v0"), sensor), None, 0)
    session.reset()
    rays = next(setting for setting in settings(sensor) if setting.title == "Rays")
    with pytest.raises(ValueError, match="'left90' matches no label"):
        session.edit(replace_at_path([sensor], ("lidar",), rays.write(sensor, 3)))
    session.advance()
    assert session.suite.sensors == (sensor,)

"""Real readings: a suite that is fed a wrapped env's measurements gives what that env gives."""

import copy
import pickle
import subprocess
import sys

import gymnasium as gym
import numpy as np
import pytest
from gymnasium import spaces

from sensorgym import ClippingWarning, SensorWarning
from sensorgym.files import check_layout, save_layout
from sensorgym.sensors import (
    BufferSensor,
    CameraSensor,
    ConcatSensor,
    GridSensor,
    ImageSensor,
    LidarSensor,
    NearestSensor,
    RayPerceptionSensor,
    SensorSuite,
    StackingSensor,
    TextSensor,
    VectorSensor,
)
from sensorgym.wrappers import SensorObservation

pytestmark = pytest.mark.filterwarnings("error::sensorgym.SensorWarning")
LIDAR, NAN, INF = LidarSensor(3, 20), np.nan, np.inf
SPEED = VectorSensor("env.speed", size=1)


@pytest.mark.parametrize(
    "sensor",
    [
        LIDAR,
        RayPerceptionSensor(["food", "wall"], 20),
        GridSensor(["food"], 3, 3, 4, encoding="count"),
        NearestSensor(["food"], 6, 9),
        CameraSensor(20, width=6, height=6),
    ],
    ids=lambda sensor: sensor.name,
)
def test_it_equals_the_training_env(sensor, tmp_path):
    listed = [
        sensor.noise(0.1).dropout(0.2).scale(2).delay(0, at_most=2).stack(2),
        ConcatSensor([VectorSensor("action"), sensor.every(2)], name="critic").normalize(),
    ]
    env = SensorObservation(gym.make("sensorgym/FoodCollector-v0"), listed, learn_statistics=True)
    real = SensorSuite(sensor, env=env.unwrapped)
    options = {"supplied": [sensor.name], "corruption": True, "learn_statistics": True}
    suite = SensorSuite(listed, action_space=env.action_space, **options)
    for name, holder in (("trained", env), ("deployed", suite)):
        save_layout(tmp_path / name, holder)
    assert (tmp_path / "trained").read_text() == (tmp_path / "deployed").read_text()
    check_layout(tmp_path / "trained", suite)
    expected = env.reset(seed=3)[0]
    np.testing.assert_equal(suite.reset(seed=3, readings={sensor.name: real.reset()}), expected)
    for action in (1, 2, 1, 1, 3):
        suite = pickle.loads(pickle.dumps(copy.deepcopy(suite)))
        expected = env.step(action)[0]
        found = suite.step(action=action, readings={sensor.name: real.step()})
        np.testing.assert_equal(found, expected)


def test_sources_and_rays_in_3d_need_no_env():
    rays = LidarSensor(1, 5, pitch_degrees=[0, -30])
    listed = [SPEED, StackingSensor(rays, 1, name="scan"), ImageSensor(width=1, height=1)]
    suite = SensorSuite(listed, supplied=["speed", "scan", "image"], flatten=True)
    obs = suite.reset(readings={"speed": 7, "scan": (0.5, 1), "image": [[[0, 255, INF]]]})
    assert obs.tolist() == [7, 0.5, 1, 0, 1, 1]
    with pytest.raises(ValueError, match=r"'image'.*a whole number \(uint8\), found 0.5"):
        suite.step(readings={"speed": 7, "scan": (0.5, 1), "image": [[[0, 0.5, 1]]]})
    with pytest.warns(ClippingWarning, match="found 300"):
        obs = suite.step(readings={"speed": 7, "scan": (0.5, 1), "image": [[[9, 0, 300]]]})
    assert obs[-1] == 1


def test_infinity_nan_and_values_out_of_bounds():
    suite = SensorSuite(LIDAR, supplied=["lidar"])
    assert suite.reset(readings={"lidar": [INF, -INF, 0.25]}).tolist() == [1, 0, 0.25]
    with pytest.warns(SensorWarning, match="'lidar': 'right120' is NaN") as caught:
        assert suite.step(readings={"lidar": [0.5, 0.5, NAN]}).tolist() == [0.5, 0.5, 0.25]
    assert len(caught) == 1
    masked = np.ma.array([0, 0, NAN], mask=[True, False, False])
    assert suite.step(readings={"lidar": masked}).tolist() == [0.5, 0, 0.25]
    with pytest.warns(ClippingWarning, match="'left120' must be from 0 to 1, found 12"):
        assert suite.step(readings={"lidar": [0, 12, 0]}).tolist() == [0, 1, 0]


@pytest.mark.parametrize(
    ("readings", "message"),
    [
        (None, r"must have 'lidar' at each reset and step, found \[\]"),
        ({"lidar": [0, 0, 0]}, r"must have 'speed' .* found \['lidar'\]"),
        ({"lidr": [0, 0, 0], "speed": 0}, "found 'lidr'. The closest is 'lidar'"),
        ([0, 0, 0], "readings must be a dict"),
        ({"lidar": [0, 0], "speed": 0}, r"'lidar': expected a reading of shape \(3,\), found \(2,"),
        ({"lidar": 0, "speed": 0}, r"shape \(3,\), found \(\)"),
        ({"lidar": [0, 0, 0], "speed": "1"}, "'speed': in its reading, expected numbers"),
        ({"lidar": [0, None, 0], "speed": 0}, "'lidar': in its reading, expected numbers"),
        ({"lidar": [0, 0, 0], "speed": INF}, "'speed'.* no bound .* found inf"),
        ({"lidar": [0, 0, 0], "speed": 1e300}, "'speed'.* must be a float32, found 1e"),
    ],
)
def test_refused_readings_lose_nothing(readings, message):
    suite = SensorSuite([LIDAR.stack(2), SPEED], supplied=["lidar", "speed"], flatten=True)
    suite.reset(readings={"lidar": [1, 0.5, 1], "speed": 2})
    for call in (suite.step, suite.reset):
        with pytest.raises((TypeError, ValueError), match=message):
            call(readings=readings)
    obs = suite.step(readings={"lidar": [0.25, 0, 0], "speed": 3})
    assert obs.tolist() == [1, 0.5, 1, 0.25, 0, 0, 3]


def test_readings_need_supplied():
    suite = SensorSuite(VectorSensor(), spaces.Box(0, 1, (1,)))
    with pytest.raises(ValueError, match=r"supplied=\[\], found 'state'"):
        suite.reset([0], readings={"state": [1]})


VIEWS = [ConcatSensor([LIDAR], name="actor"), ConcatSensor([LidarSensor(3, 9)], name="critic")]


@pytest.mark.parametrize(
    ("listed", "supplied", "message"),
    [
        (LIDAR, "lidar", "must be a list of sensor names, found 'lidar'"),
        (LIDAR, [LIDAR], "must be a list of sensor names"),
        (LIDAR, ["Lidar"], "found 'Lidar'. The closest is 'lidar'"),
        ([LIDAR, SPEED], ["lidar"], "'speed' cannot read 'env.speed'"),
        (VIEWS, ["actor"], r"Name its parts: \['actor.lidar'\]"),
        (VIEWS, ["lidar"], r"Say which: \['actor.lidar', 'critic.lidar'\]"),
        (VIEWS[:1], ["lidar", "actor.lidar"], "name a sensor once"),
    ],
)
def test_wrong_names(listed, supplied, message):
    with pytest.raises((TypeError, ValueError), match=message):
        SensorSuite(listed, supplied=supplied)


def test_dotted_names_tell_sensors_apart():
    suite = SensorSuite(VIEWS, supplied=["actor.lidar", "critic.lidar"], flatten=True)
    obs = suite.reset(readings={"critic.lidar": [1, 1, 1], "actor.lidar": [0, 0, 0]})
    assert obs.tolist() == [0, 0, 0, 1, 1, 1]


def test_no_trainer_is_imported():
    script = """
import sys
from sensorgym.files import check_layout
from sensorgym.sensors import LidarSensor, SensorSuite
suite = SensorSuite(LidarSensor(1, 5).normalize(), supplied=["lidar"], learn_statistics=True)
suite.reset(readings={"lidar": [1]})
assert not {"torch", "stable_baselines3", "pygame"} & set(sys.modules)
"""
    assert subprocess.run([sys.executable, "-c", script], check=False).returncode == 0


def test_an_entity_that_is_flagged_absent_is_zero():
    suite = SensorSuite(BufferSensor("obs", 2, 2).scale(1, 1), supplied=["entities"])
    for absent in ([0, NAN, INF], [0, 7, 7]):
        reading = np.array([[1, 2, 3], absent])
        assert suite.reset(readings={"entities": reading}).tolist() == [[1, 3, 4], [0, 0, 0]]
        np.testing.assert_equal(reading[1], absent)


def test_lists_of_paths_and_text_may_be_supplied():
    state, order = VectorSensor(["env.x", "env.v.:2"]), TextSensor("env.order", ["go"], 2)
    suite = SensorSuite([state.drop("x"), order.one_hot(2)], supplied=["vector", "text"])
    obs = suite.reset(readings={"vector": [1, 2, 3], "text": [1, 0]})
    assert (obs["vector"].tolist(), obs["text"].tolist()) == ([2, 3], [[0, 1], [1, 0]])

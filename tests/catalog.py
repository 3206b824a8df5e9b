"""One of every sensor and modifier, for FoodCollector. The shared tests run on each entry."""

from dataclasses import replace

import numpy as np
import pytest
from gymnasium import spaces

from sensorgym.envs.food_collector import Meal
from sensorgym.sensors import (
    BufferSensor,
    CameraSensor,
    ConcatSensor,
    EnumSensor,
    GridSensor,
    ImageSensor,
    LidarSensor,
    NearestSensor,
    ObservableSensor,
    RawSensor,
    RayPerceptionSensor,
    VectorSensor,
)
from tests.support import Total

TAGS = ["food", "poison", "wall"]


def halves(step):
    """None, one or two entities, depending on where the agent is."""
    return [part for part in step.obs[:4].reshape(2, 2) if part[0] > 0]


def picture(step):
    return np.outer(step.obs, step.obs) ** 2


# These read only what a step returns, so they also work over Sync and Async.
PORTABLE = [
    VectorSensor(),
    VectorSensor("obs.2"),
    VectorSensor(indices=[4, 0]),
    VectorSensor("action"),
    VectorSensor("reward"),
    VectorSensor("info.food", size=1),
    RawSensor(),
    RawSensor("action"),
    RawSensor("info.food", space=spaces.Discrete(99)),
    EnumSensor("action", Meal),
    ImageSensor(picture, width=3, height=4, grayscale=True),
    BufferSensor(halves, 2, 2),
    Total(),
]
SENSORS = [
    *PORTABLE,
    ObservableSensor(),
    EnumSensor("env.last_meal", Meal),
    RayPerceptionSensor(TAGS, 12, radius=0.2),
    LidarSensor(9, 12),
    CameraSensor(10, width=12, height=9),
    GridSensor(TAGS, 4, 5, 2.0, occlusion=True),
    NearestSensor(TAGS, 3, 5),
    ConcatSensor([NearestSensor(TAGS, 2, 4), CameraSensor(9, width=4, height=4), VectorSensor()]),
]
MODIFIERS = [
    lambda sensor: sensor,
    lambda sensor: sensor.stack(3),
    lambda sensor: sensor.stack(2, padding="repeat", stride=2),
    lambda sensor: sensor.delay(2),
    lambda sensor: sensor.every(3),
    lambda sensor: sensor.noise(0.1),
    lambda sensor: sensor.normalize(),
]

# Noise on a one-hot rightly warns.
allow_idle_noise = pytest.mark.filterwarnings("ignore:.*no element is continuous")


def combinations(sensors):
    """Each sensor with each modifier, under names that differ."""
    pairs = [modify(sensor) for sensor in sensors for modify in MODIFIERS]
    return [replace(sensor, name=f"{sensor.name}_{i}") for i, sensor in enumerate(pairs)]

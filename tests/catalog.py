"""One of every sensor and modifier, for FoodCollector. The shared tests run on each entry."""

from dataclasses import replace

import numpy as np
import pytest
from gymnasium import spaces

from examples.sector_lidar import SectorLidar
from sensorgym.envs.food_collector import Meal
from sensorgym.sensors import (
    BodySensor,
    BufferSensor,
    CameraSensor,
    ConcatSensor,
    ContactSensor,
    EnumSensor,
    FirstPersonSensor,
    GridSensor,
    HeightScanSensor,
    ImageSensor,
    JointSensor,
    LidarSensor,
    MujocoSensor,
    NearestSensor,
    ObservableSensor,
    RawSensor,
    RayPerceptionSensor,
    TextSensor,
    VectorSensor,
)
from tests.support import Change, Total, Wander

TAGS = ["food", "poison", "wall"]


def halves(step):
    """None, one or two entities, depending on where the agent is."""
    return [part for part in step.obs[:4].reshape(2, 2) if part[0] > 0]


def side(step):
    return "Far, far left!" if step.obs[0] < 0 else "right"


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
    VectorSensor(["obs.3:", "info.food", "reward", "action"]).drop("obs[4]", "action=0"),
    EnumSensor("info.poison", [1, 0]),
    TextSensor(side, ["left", "right", "far"], 3),
    RawSensor("action", name="planes").one_hot(4),
    ImageSensor(picture, width=3, height=4, grayscale=True),
    BufferSensor(halves, 2, 2),
    Total(),
    Wander(),
]
SPATIAL = [
    RayPerceptionSensor(TAGS, 12, radius=0.2),
    LidarSensor(9, 12),
    SectorLidar(TAGS, 6),
    CameraSensor(10, width=12, height=9),
    FirstPersonSensor(12, width=6, height=4),
    FirstPersonSensor(12, width=5, height=3, output="tags", tags=TAGS, name="seen"),
    GridSensor(TAGS, 4, 5, 2.0, occlusion=True),
    NearestSensor(TAGS, 3, 5),
    ConcatSensor([NearestSensor(TAGS, 2, 4), CameraSensor(9, width=4, height=4), VectorSensor()]),
]
SENSORS = [
    *PORTABLE,
    ObservableSensor(),
    EnumSensor("env.last_meal", Meal),
    BodySensor(["position", "orientation"]),
    RayPerceptionSensor(TAGS, 12, angles_degrees=[0, 40], features=["heading"]),
    LidarSensor(length=12, angles_degrees=[-20, 5, 90], features=["heading", "relative_velocity"]),
    GridSensor(
        TAGS, 3, 4, (2, 3), offset=(2, 0), occlusion=True, unseen=True, features=["heading"]
    ),
    NearestSensor(TAGS[:2], 40, 9, order="scene", fov_degrees=200, features=["heading"]),
    GridSensor(
        [*TAGS, "agent"],
        3,
        3,
        4,
        encoding="multi_hot",
        channels_first=True,
        see_self=True,
        features=["heading"],
    ),
    *SPATIAL,
]
# These need a 3-D scene. tests/sensors/test_robots.py takes them through the same checks.
SOLID = [
    HeightScanSensor(3, 4, (0.5, 0.4), 2, offset=(0.3, 0)),
    BodySensor(["gravity", "position", "angular_velocity"], parts=True, rotate="yaw"),
    JointSensor(),
    FirstPersonSensor(9, width=5, height=4, output="depth", offset=(0, 0, 0.5)),
    BodySensor(["position", "euler", "velocity"], on="aux_1", relative_to="aux_3", name="leg"),
    JointSensor(["effort", "position"], names={"knee": "ankle_2"}, name="knee"),
    ContactSensor(["*_ankle_geom"], ["air_time", "touching", "force"], ["floor"]),
    NearestSensor(["floor"], 2, 5, on="aux_2", features=["relative_velocity"], occlusion=True),
]
# This needs a model that has sensors. tests/scene/adapters/test_mujoco_sensors.py has one.
OF_THE_MODEL = MujocoSensor(["gyro", "*_touch"])
MODIFIERS = [
    lambda sensor: sensor,
    lambda sensor: sensor.stack(3),
    lambda sensor: sensor.stack(2, padding="repeat", stride=2),
    lambda sensor: sensor.delay(2),
    lambda sensor: sensor.every(3),
    lambda sensor: sensor.noise(0.1),
    lambda sensor: Change(sensor, gain=2),
    lambda sensor: sensor.normalize(),
]
# These come in chains, to keep the shared tests short.
CHAINS = [
    lambda sensor: sensor.select("*").scale(-2, shift=0.5).clip(-1, 0.25).every(2),
    lambda sensor: sensor.bias(0.1).dropout(0.3, fill=1).delay(0, at_most=2),
    lambda sensor: (
        sensor.bias(mean=0.1)
        .noise(uniform=0.1, relative=0.1)
        .dropout(0.3, fill="last")
        .delay(0, at_most=2, jitter=True)
    ),
]

# Noise on a one-hot rightly warns.
allow_idle_noise = pytest.mark.filterwarnings("ignore:.*no element is continuous")


def combinations(sensors):
    """Each sensor with each modifier, under names that differ."""
    pairs = [modify(sensor) for sensor in sensors for modify in MODIFIERS + CHAINS]
    pairs += [sensor.map(np.tanh) for sensor in sensors if callable(getattr(sensor, "read", ""))]
    return [replace(sensor, name=f"{sensor.name}_{i}") for i, sensor in enumerate(pairs)]

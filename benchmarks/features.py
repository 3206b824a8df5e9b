"""What two features add to a sensor, in one env and in a batch."""

import dataclasses

import numpy as np

from benchmarks.fixtures import RAY_LENGTH, Field, Fields, stepper
from benchmarks.harness import beside, race
from sensorgym.sensors import GridSensor, NearestSensor, RayPerceptionSensor
from sensorgym.wrappers import SensorObservation, vector

TAGS, FEATURES = ["round", "flat"], ["relative_velocity", "hp"]
SENSORS = {
    "7 rays": RayPerceptionSensor(TAGS, RAY_LENGTH),
    "33 rays": RayPerceptionSensor(TAGS, RAY_LENGTH, rays_per_direction=16),
    "a 15 × 15 grid": GridSensor(TAGS, 15, 15, 1),
    "the 8 nearest": NearestSensor(TAGS, 8, RAY_LENGTH),
}


def field(worlds):
    """The shared scene, in which every shape has a velocity and a feature."""
    env = Fields(worlds) if worlds else Field()
    store = env.scene._store
    store.column("hp")
    store.grown_features()[:] = np.random.default_rng(2).normal(size=store.grown_features().shape)
    return env


def rows():
    for worlds in (None, 1024):
        wrap = vector.SensorObservation if worlds else SensorObservation
        for name, plain in SENSORS.items():
            sensors = (plain, dataclasses.replace(plain, features=FEATURES))
            envs = [field(worlds), *(wrap(field(worlds), sensor) for sensor in sensors)]
            bare, without, ours = race(*map(stepper, envs))
            work = f"Relative velocity and one feature, on {name}" + " × 1,024" * bool(worlds)
            yield beside(work, ours - bare, "without them", without - bare)

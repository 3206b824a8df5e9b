"""What bounds add to a sensor. The peer is the same sensor in the same scene without them."""

import itertools

import numpy as np
from gymnasium import spaces

from benchmarks.fixtures import RAY_LENGTH, SIDE, StillBatch, clutter
from benchmarks.harness import beside, race
from sensorgym.scene import Scene
from sensorgym.sensors import CameraSensor, GridSensor, LidarSensor, NearestSensor, SensorSuite
from sensorgym.wrappers.vector import SensorObservation

TAGS = ["round", "flat"]
SENSORS = {
    "32 rays": LidarSensor(32, RAY_LENGTH),
    "15 × 15 grid": GridSensor(TAGS, 15, 15, 1.0),
    "8 nearest": NearestSensor(TAGS, 8, RAY_LENGTH),
    "84 × 84 camera": CameraSensor(20),
}


def reader(sensor, worlds, count, **edges):
    """A function that moves the observers and reads the sensor. They stay in the middle half."""
    side = SIDE * (count / 64) ** 0.5
    bounds = ((-side / 2,) * 2, (side / 2,) * 2) if edges else None
    scene, (circles, segments) = Scene(worlds=worlds, bounds=bounds, **edges), clutter(count, side)
    for x, y, radius in circles:
        scene.add_circle((x, y), radius, tag="round")
    for ends in segments:
        scene.add_segment(ends[:2], ends[2:], tag="flat")
    scene.add_observer(me := scene.add_circle((0, 0), 0.3))
    rng, axes = np.random.default_rng(1), (16, worlds) if worlds else (512,)
    places, angles = rng.uniform(-side / 4, side / 4, (*axes, 2)), rng.uniform(-4, 4, axes)
    poses = itertools.cycle(zip(places, angles, strict=True))
    if worlds:
        env = SensorObservation(StillBatch(spaces.Box(0, 1, (1,)), worlds), sensor, scene=scene)
        actions = np.ones(worlds, int)
    else:
        env, actions = SensorSuite(sensor, scene=scene), None
    env.reset()

    def read():
        me.position, me.angle = next(poses)
        return env.step(actions)

    return read


def slower(work, sensor, worlds, count, **edges):
    ours, plain = race(reader(sensor, worlds, count, **edges), reader(sensor, worlds, count))
    return beside(work, ours, "no bounds", plain)


def rows():
    for name, sensor in SENSORS.items():
        yield slower(f"Wrapping: {name}, 64 shapes", sensor, None, 64, wrap=True)
        yield slower(f"Wrapping: {name}, 256 worlds", sensor, 256, 64, wrap=True)
    far = LidarSensor(32, 0.75 * SIDE)
    yield slower("Wrapping: rays of ¾ of the world, 256 worlds", far, 256, 64, wrap=True)
    rays = SENSORS["32 rays"]
    yield slower("Wrapping: 32 rays, 10,000 shapes", rays, None, 10_000, wrap=True)
    yield slower("A solid outside: 32 rays, 256 worlds", rays, 256, 64, edge="wall")

"""A scene through which many shapes have passed, beside one that never had them."""

import numpy as np

from benchmarks.harness import beside, race
from sensorgym.scene import Scene
from sensorgym.sensors import LidarSensor, SensorSuite

PASSED = 10_000


def stepper(passed, at_once):
    """Turns the observer and reads 32 rays among 50 circles, after ``passed`` came and went."""
    scene, rng = Scene(), np.random.default_rng(0)
    for center in rng.uniform(-20, 20, (50, 2)):
        scene.add_circle(center, 0.5)
    me = scene.add_circle((0, 0), 0.5)
    scene.add_observer(me)
    suite = SensorSuite(LidarSensor(32, 20), scene=scene)
    suite.reset()

    def step():
        me.angle += 0.1
        suite.step()

    for _ in range(passed // at_once):
        bullets = [scene.add_circle(at, 0.1) for at in rng.uniform(-20, 20, (at_once, 2))]
        step()
        for bullet in bullets:
            bullet.remove()
    return step


def rows():
    for at_once, how in (1, "one by one"), (PASSED, "all at once"):
        after, before = race(stepper(PASSED, at_once), stepper(0, 1))
        work = f"32 rays, 50 shapes, after {PASSED:,} were added and removed {how}"
        yield beside(work, after, "before", before)

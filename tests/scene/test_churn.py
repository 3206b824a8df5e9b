"""A batch whose shapes come, go, grow and spawn, against each world built anew by itself."""

import copy
import itertools
from types import SimpleNamespace as Thing

import numpy as np
import pytest

from sensorgym.scene import Scene
from sensorgym.sensors import GridSensor, NearestSensor, RayPerceptionSensor, SensorSuite
from sensorgym.wrappers import vector
from tests.scene.adapters.stages import Batch

pytestmark = pytest.mark.filterwarnings("error::sensorgym.SensorWarning")

WORLDS, SIDE, TAGS = 2, 20, ["a", "b"]
FEATURES = ["relative_velocity", "heading", "hp"]
SENSORS = [
    RayPerceptionSensor(TAGS, 14, rays_per_direction=6, max_degrees=170, features=FEATURES),
    GridSensor(TAGS, 4, 5, 2.3, offset=(1, 0), features=FEATURES),
    NearestSensor(TAGS, 9, 9.5, features=FEATURES),
]


def add(scene, rng):
    """A new circle, and a record of it that has a value for each world."""
    tag = TAGS[rng.integers(2)]
    thing = Thing(shape=scene.add_circle((0, 0), 0.5, tag=tag), tag=tag, active=[True] * WORLDS)
    thing.radius, thing.hp = np.full(WORLDS, 0.5), np.zeros(WORLDS)
    thing.velocity = np.zeros((WORLDS, 2))
    thing.shape.position = thing.position = rng.uniform(0, SIDE, (WORLDS, 2))
    thing.shape.angle = thing.angle = rng.uniform(-3, 3, WORLDS)
    return thing


def change(thing, rng):
    thing.shape.radius = thing.radius = rng.uniform(0.1, 1, WORLDS)
    thing.shape.velocity = thing.velocity = rng.normal(size=(WORLDS, 2))
    thing.shape["hp"] = thing.hp = rng.uniform(1, 9, WORLDS)
    thing.shape.active = thing.active = rng.random(WORLDS) < 0.7


def nine_copies(things, me, world):
    scene = Scene(tags=TAGS)
    for thing, shift in itertools.product(things, itertools.product((-1, 0, 1), repeat=2)):
        if shift == (0, 0) if thing is me else thing.active[world]:
            at = thing.position[world] + np.multiply(shift, SIDE)
            shape = scene.add_circle(at, thing.radius[world], tag=thing.tag)
            shape.angle, shape.velocity = thing.angle[world], thing.velocity[world]
            shape["hp"] = thing.hp[world]
            if thing is me:
                scene.add_observer(shape)
    return SensorSuite(SENSORS, scene=scene).reset()


@pytest.mark.parametrize(("population", "steps"), [(14, 8), (150, 3)])
def test_a_wrapped_batch_that_was_changed_reads_like_worlds_built_so(population, steps):
    rng = np.random.default_rng(population)
    scene = Scene(worlds=WORLDS, tags=TAGS, bounds=((0, 0), (SIDE, SIDE)), wrap=True)
    things = [add(scene, rng) for _ in range(population)]
    me, pool = things[-1], things[-5:-1]
    change(me, rng)
    scene.add_observer(me.shape)
    group = scene.group(it.shape for it in pool)
    env = vector.SensorObservation(Batch(WORLDS, scene=scene), SENSORS)
    env.reset(seed=0)
    for step in range(steps):
        for thing in [it for it in things if it not in (me, *pool) and rng.random() < 0.4]:
            things = [it for it in things if it is not thing]
            thing.shape.remove()
            things.append(add(scene, rng))
        for thing in things[step % 3 :: 3]:
            change(thing, rng)
        world = step % WORLDS
        spawned = group.spawn([world])
        thing = next(it for it in pool if it.shape == spawned)
        thing.active[world], thing.hp[world], thing.velocity[world] = True, 0, 0
        env, things, me, pool, group = copy.deepcopy((env, things, me, pool, group))
        scene = env.unwrapped.scene
        found = env.step(env.action_space.sample())[0]
        for world in range(WORLDS):
            for name, expected in nine_copies(things, me, world).items():
                np.testing.assert_allclose(found[name][world], expected, atol=1e-5, err_msg=name)

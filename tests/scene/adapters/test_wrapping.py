"""A wrapping `PygameScene` against nine copies of it, and a solid outside against walls."""

import copy
import itertools
from types import SimpleNamespace as Thing

import numpy as np
import pygame
import pytest

from sensorgym.scene import Boxes, PygameScene, Sprites, Tiles
from sensorgym.sensors import CameraSensor, GridSensor, NearestSensor, RayPerceptionSensor
from sensorgym.wrappers import parallel
from tests.scene.adapters.stages import Troupe
from tests.scene.adapters.test_pygame import sprite, suite
from tests.scene.adapters.test_things import FEATURES, KINDS, TAGS, assert_same, scatter, shake

pytestmark = pytest.mark.filterwarnings("error::sensorgym.SensorWarning")

SIDE, CELL = 60, 5
BOUNDS = ((-30, -30), (30, 30))
SHIFTS = SIDE * np.array(list(itertools.product((-1, 0, 1), repeat=2)))
SEEN = [*KINDS, "wall", "blob"]
MOUNT = {"offset": (2.5, -1), "direction_degrees": 25}
SENSORS = [
    RayPerceptionSensor(SEEN, 50, rays_per_direction=15, max_degrees=170, features=FEATURES),
    RayPerceptionSensor(SEEN, 25, radius=0.7, name="thick", **MOUNT),
    GridSensor(SEEN, 7, 9, (5.3, 4.1), features=FEATURES, **MOUNT),
    GridSensor(SEEN, 7, 7, 4.7, occlusion=True, unseen=True, name="hidden", **MOUNT),
    NearestSensor(SEEN, 30, 27, features=FEATURES, **MOUNT),
    NearestSensor(KINDS, 9, 27, occlusion=True, fov_degrees=250, name="in_sight", **MOUNT),
    CameraSensor(40, width=20, height=20, **MOUNT),
]
BLOBS = Sprites("env.blobs", mask=True, velocity=".vel")
PLACES = [(-30, -30), (30, 11.3), (-3.7, 30), (29.2, -29.1), (4.4, -7.9)]


def blob(x, y):
    """A sprite whose mask is a frame."""
    mask = pygame.Mask((7, 5), fill=True)
    mask.erase(pygame.Mask((5, 3), fill=True), (1, 1))
    return sprite((x, y, 7, 5), mask=mask, vel=(1, -2))


def moved(thing, shift):
    twin = copy.copy(thing)
    twin.state = Thing(pos=thing.state.pos + shift, vel=thing.state.vel)
    return twin


def tagged(*walls, shifts=((0, 0),)):
    maps = [Tiles("env.tiles", 1, CELL, origin=np.subtract(shift, 30)) for shift in shifts]
    return TAGS | {"wall": [*maps, *walls], "blob": BLOBS}


def nine_copies(things, me, tiles, blobs, y_down):
    copies = [moved(it, shift) for it in things if it is not me for shift in SHIFTS]
    others = [blob(*(it.rect.topleft + shift)) for it in blobs for shift in SHIFTS]
    scene = PygameScene("env.me", tagged(shifts=SHIFTS), y_down=y_down)
    world = {"things": [me, *copies], "tiles": tiles, "blobs": others}
    return suite(scene, SENSORS, me=me, **world).reset()


def world(seed):
    rng = np.random.default_rng(seed)
    tiles = (rng.random((SIDE // CELL,) * 2) < 0.06).astype(int)
    tiles[0, 3] = tiles[-1, 3] = tiles[8, -1] = 1
    return rng, scatter(rng, 15), tiles, [blob(27, 3), blob(-12, -32)]


@pytest.mark.parametrize("y_down", [True, False])
@pytest.mark.usefixtures("may_start_inside")
def test_wrapping_reads_like_nine_copies(y_down):
    rng, things, tiles, blobs = world(y_down)
    scene = PygameScene("env.me", tagged(), y_down=y_down, bounds=BOUNDS, wrap=True)
    me = things[0]
    ours = suite(scene, SENSORS, me=me, things=things, tiles=tiles, blobs=blobs)
    ours.reset()
    for place in PLACES:
        things[:] = [it for it in things if it is me or rng.random() < 0.8] + scatter(rng, 3)
        shake(rng, things)
        me.state.pos, things[1].state.pos[0], things[2].state.pos[1] = np.array(place), 30, -30
        assert_same(ours.step(), nine_copies(things, me, tiles, blobs, y_down))


@pytest.mark.usefixtures("may_start_inside")
def test_each_agent_sees_the_others_across_the_seam():
    _, things, tiles, blobs = world(2)
    for thing, place in zip(things, PLACES, strict=False):
        thing.state.pos = np.array(place)
    env = Troupe("abc", things=things, tiles=tiles, blobs=blobs)
    scene = PygameScene("env.things.{index}", tagged(), bounds=BOUNDS, wrap=True)
    found, _ = parallel.SensorObservation(env, SENSORS, scene=scene).reset()
    for me, reading in zip(things, found.values(), strict=False):
        assert_same(dict(sorted(reading.items())), nine_copies(things, me, tiles, blobs, True))


@pytest.mark.parametrize("y_down", [True, False])
def test_the_outside_reads_like_walls(y_down):
    rng, things, tiles, blobs = world(3)
    sensors = [SENSORS[i] for i in (0, 1, 5)] + [GridSensor(["wall"], 7, 9, (5.3, 4.1), **MOUNT)]
    held = {"me": things[0], "things": things, "tiles": tiles, "blobs": blobs}
    walls = Boxes("env.outside", 200)
    solid = PygameScene("env.me", tagged(), y_down=y_down, bounds=BOUNDS, edge="wall")
    padded = PygameScene("env.me", tagged(walls), y_down=y_down)
    ours = suite(solid, sensors, **held)
    theirs = suite(padded, sensors, outside=[(130, 0), (-130, 0), (0, 130), (0, -130)], **held)
    for place in PLACES:
        shake(rng, things)
        things[0].state.pos = 0.87 * np.array(place)
        assert_same(ours.reset(), theirs.reset())

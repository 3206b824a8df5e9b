"""Things that are declared by their fields, beside the loop that a game would otherwise have."""

import heapq
import itertools
import math
from types import SimpleNamespace

import numpy as np
import pygame

from benchmarks.harness import beside, faster, race
from sensorgym.scene import Circles, PygameScene, Sprites, Tiles
from sensorgym.sensors import LidarSensor, NearestSensor, SensorSuite

THINGS, LISTED, REACH = 200, 8, 400
WALLS, SIDE, TILE = 1200, 64, 32


class Thing:
    def __init__(self, rng):
        self.x, self.y = rng.uniform(0, 1000, 2).tolist()
        self.vx, self.vy, self.hp, self.angle = rng.normal(size=4).tolist()


def by_hand(game):
    """The nearest things in the player's axes, with their relative velocities and their hp."""
    me, out = game.player, np.zeros((LISTED, 7), np.float32)
    cos, sin = math.cos(me.angle), math.sin(me.angle)
    near = heapq.nsmallest(LISTED, game.things, lambda it: math.hypot(it.x - me.x, it.y - me.y))
    for row, it in zip(out, near, strict=True):
        x, y, vx, vy = (it.x - me.x) / REACH, (it.y - me.y) / REACH, it.vx - me.vx, it.vy - me.vy
        if math.hypot(x, y) <= 1:
            row[:4] = 1, x * cos + y * sin, y * cos - x * sin, 1
            row[4:] = vx * cos + vy * sin, vy * cos - vx * sin, it.hp
    return out


def nearest():
    rng = np.random.default_rng(0)
    game = SimpleNamespace(player=Thing(rng), things=[Thing(rng) for _ in range(THINGS)])
    fields = {"position": (".x", ".y"), "velocity": (".vx", ".vy")}
    scene = PygameScene(
        Circles("env.player", 5, angle=".angle", **fields),
        {"thing": Circles("env.things", 5, features={"hp": ".hp"}, **fields)},
        radians=True,
        y_down=False,
    )
    sensor = NearestSensor(["thing"], LISTED, REACH, features=["relative_velocity", "hp"])
    suite = SensorSuite(sensor, env=game, scene=scene)
    np.testing.assert_allclose(suite.reset(), by_hand(game), atol=1e-5)
    ours, peer = race(suite.step, lambda: by_hand(game))
    work = f"`PygameScene`, the nearest {LISTED} of {THINGS} objects, with five fields each"
    yield faster(work, ours, "a Python loop with `heapq`", peer)


def walls():
    """A level of square walls, as sprites and as the map that they were made from."""
    rng = np.random.default_rng(0)
    level = (rng.permutation(SIDE**2) < WALLS).reshape(SIDE, SIDE).astype(int)
    game = SimpleNamespace(level=level.tolist(), walls=pygame.sprite.Group(), angle=0.0)
    for y, x in np.argwhere(level).tolist():
        pygame.sprite.Sprite(game.walls).rect = pygame.Rect(x * TILE, y * TILE, TILE, TILE)
    free = rng.permutation(np.argwhere(level == 0))[:256, ::-1] * TILE + 11
    poses = itertools.cycle(zip(free.tolist(), rng.uniform(0, 360, 256).tolist(), strict=True))
    game.player = pygame.Rect(free[0].tolist(), (10, 10))

    def stepping(declared):
        scene = PygameScene("env.player", {"wall": declared}, "env.angle")
        suite = SensorSuite(LidarSensor(32, REACH), env=game, scene=scene)

        def step():
            game.player.topleft, game.angle = next(poses)
            suite.step()

        return suite.reset(), step

    for words, static in (("static wall sprites", True), ("wall sprites that may move", False)):
        ours, tiles = (
            Sprites("env.walls", static=static),
            Tiles("env.level", 1, TILE, static=static),
        )
        readings, steps = zip(stepping(ours), stepping(tiles), strict=True)
        np.testing.assert_allclose(*readings, atol=1e-5)
        times = race(*steps)
        yield beside(f"32 rays among {WALLS:,} {words}", times[0], "as `Tiles`", times[1])


def rows():
    yield from nearest()
    yield from walls()

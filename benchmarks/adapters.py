"""Rays through the adapters: the time added to a bare step, against each engine's own way."""

import math

import Box2D
import gymnasium as gym
import numpy as np
import pygame
import pymunk
from gymnasium import spaces

from benchmarks.fixtures import RAY_LENGTH, SIDE, Still, clutter, stepper
from benchmarks.harness import added
from sensorgym.scene import Box2DScene, PygameScene, PymunkScene
from sensorgym.sensors import LidarSensor
from sensorgym.wrappers import SensorObservation

POSES, MOVING, REACH = 256, 8, 500


class Game(Still):
    """Puts the observer, and what else moves, at other poses at every step."""

    def __init__(self):
        super().__init__(spaces.Box(0, 1, (1,)))
        self.rng, self.time = np.random.default_rng(0), 0
        self.angles = self.rng.uniform(-np.pi, np.pi, POSES).tolist()

    def step(self, action):
        self.time = (self.time + 1) % POSES
        self.move(self.angles[self.time], *self.places[self.time])
        return self.obs, 0.0, False, False, {}


class Rects(Game):
    def __init__(self):
        super().__init__()
        corners, sizes = self.rng.integers(0, 960, (64, 2)), self.rng.integers(15, 50, (64, 2))
        self.rects = [pygame.Rect(sides) for sides in np.hstack([corners, sizes]).tolist()]
        self.player, self.angle = pygame.Rect(0, 0, 20, 20), 0.0
        self.places = self.rng.integers(100, 900, (POSES, 1 + MOVING, 2)).tolist()

    def move(self, angle, *places):
        self.angle = angle
        for rect, place in zip([self.player, *self.rects[:MOVING]], places, strict=True):
            rect.center = place


class Track(Game):
    """An oval road, 200 pixels wide, on a Mask of 1,000 × 1,000."""

    def __init__(self):
        super().__init__()
        image = pygame.Surface((1000, 1000))
        image.fill("white")
        pygame.draw.ellipse(image, "black", (20, 60, 960, 880), width=200)
        self.walls = pygame.mask.from_threshold(image, (255, 255, 255), (1, 1, 1))
        turns, aside = self.rng.uniform(0, 2 * np.pi, POSES), self.rng.uniform(-70, 70, POSES)
        x, y = 500 + (380 + aside) * np.cos(turns), 500 + (340 + aside) * np.sin(turns)
        self.places = np.column_stack([x, y]).astype(int)[:, None].tolist()
        self.player, self.angle = pygame.Rect(0, 0, 20, 20), 0.0
        self.player.center = self.places[0][0]

    def move(self, angle, place):
        self.player.center, self.angle = place, angle


class Physics(Game):
    """32 circles, each on a body of its own, of which 8 move; and 32 segments on one body."""

    def __init__(self):
        super().__init__()
        self.places = self.rng.uniform(-SIDE / 4, SIDE / 4, (POSES, 1 + MOVING, 2)).tolist()
        self.build(*(shapes.tolist() for shapes in clutter()))


class Munk(Physics):
    def build(self, circles, segments):
        self.space, self.me, self.balls = pymunk.Space(), pymunk.Body(1, 1), []
        self.space.add(self.me)
        for x, y, radius in circles:
            self.balls.append(body := pymunk.Body(1, 1))
            body.position = x, y
            self.space.add(body, pymunk.Circle(body, radius))
        self.space.add(*(pymunk.Segment(self.space.static_body, s[:2], s[2:], 0) for s in segments))

    def move(self, angle, *places):
        self.me.angle = angle
        for body, place in zip([self.me, *self.balls[:MOVING]], places, strict=True):
            body.position = place
            self.space.reindex_shapes_for_body(body)


class Box(Physics):
    def build(self, circles, segments):
        self.world, self.balls = Box2D.b2World(), []
        self.me, ground = self.world.CreateDynamicBody(), self.world.CreateStaticBody()
        for x, y, radius in circles:
            self.balls.append(body := self.world.CreateDynamicBody(position=(x, y)))
            body.CreateCircleFixture(radius=radius)
        for ends in segments:
            ground.CreateEdgeFixture(vertices=[ends[:2], ends[2:]])

    def move(self, angle, *places):
        for body, place in zip([self.me, *self.balls[:MOVING]], places, strict=True):
            body.transform = place, angle


class Peer(gym.ObservationWrapper):
    def __init__(self, env, rays):
        super().__init__(env)
        self.turns = np.linspace(0, 2 * np.pi, rays, endpoint=False)

    def ends(self, x, y, angle, length):
        angles = self.turns + angle
        ends = (x + length * np.cos(angles)).tolist(), (y + length * np.sin(angles)).tolist()
        return zip(*ends, strict=True)


class Clipline(Peer):
    def observation(self, obs):
        start, rects, fractions = self.env.player.center, self.env.rects, []
        for end in self.ends(*start, -self.env.angle, REACH):
            nearest, line = REACH, (*start, *end)
            for rect in rects:
                if clipped := rect.clipline(line):
                    nearest = min(nearest, math.dist(start, clipped[0]))
            fractions.append(nearest / REACH)
        return np.array(fractions, np.float32)


class March(Peer):
    def observation(self, obs):
        (x, y), solid, fractions = self.env.player.center, self.env.walls.get_at, []
        for dx, dy in self.ends(0, 0, -self.env.angle, 1):
            for step in range(REACH + 1):
                if solid((int(x + step * dx), int(y + step * dy))):
                    break
            fractions.append(step / REACH)
        return np.array(fractions, np.float32)


class PymunkRays(Peer):
    def observation(self, obs):
        me, cast, everything = self.env.me, self.env.space.segment_query_first, pymunk.ShapeFilter()
        start = tuple(me.position)
        hits = (cast(start, end, 0, everything) for end in self.ends(*start, me.angle, RAY_LENGTH))
        return np.array([hit.alpha if hit else 1.0 for hit in hits], np.float32)


class Box2DRays(Peer):
    class Nearest(Box2D.b2RayCastCallback):
        def ReportFixture(self, fixture, point, normal, fraction):
            self.fraction = fraction
            return fraction

    def observation(self, obs):
        me, cast, callback, fractions = self.env.me, self.env.world.RayCast, self.Nearest(), []
        start = me.position
        for end in self.ends(*start, me.angle, RAY_LENGTH):
            callback.fraction = 1.0
            cast(callback, start, end)
            fractions.append(callback.fraction)
        return np.array(fractions, np.float32)


def compare(work, make, scene, rays, length, peer_name, peer):
    ours = stepper(SensorObservation(make(), LidarSensor(rays, length), scene=scene))
    theirs = stepper(peer(make(), rays))
    return added(f"{rays:,} rays, {work}", stepper(make()), ours, peer_name, theirs)


def rows():
    scene = PygameScene("env.player", {"wall": "env.rects"}, "env.angle", radians=True)
    work = "`PygameScene`, 64 Rects, 8 moving"
    yield compare(work, Rects, scene, 32, REACH, "a `Rect.clipline` loop", Clipline)
    scene = PygameScene("env.player", {"wall": "env.walls"}, "env.angle", radians=True)
    work = "`PygameScene`, 1,000×1,000 track Mask"
    for rays in (32, 1080):
        yield compare(work, Track, scene, rays, REACH, "marching with `get_at`", March)
    tags = {"ball": "env.balls"}
    for make, scene, peer_name, peer in (
        (Munk, PymunkScene("env.space", "env.me", tags), "`segment_query_first`", PymunkRays),
        (Box, Box2DScene("env.world", "env.me", tags), "`RayCast`", Box2DRays),
    ):
        work = f"`{type(scene).__name__}`, 64 shapes, 8 moving"
        for rays in (8, 32, 360):
            yield compare(work, make, scene, rays, RAY_LENGTH, peer_name, peer)

"""One env: the time that sensors add to a bare step, with all checks on."""

import itertools
import math
from functools import partial
from typing import Annotated

import Box2D
import gymnasium as gym
import numpy as np
import pygame
import pymunk
import supersuit
from gymnasium import spaces, wrappers

from benchmarks.fixtures import SIDE, Field, Still, stepper
from benchmarks.harness import added
from sensorgym.sensors import (
    CameraSensor,
    GridSensor,
    ImageSensor,
    LidarSensor,
    Observable,
    ObservableSensor,
    VectorSensor,
)
from sensorgym.wrappers import SensorObservation


class Box2DLidar(gym.ObservationWrapper):
    class Nearest(Box2D.b2RayCastCallback):
        def ReportFixture(self, fixture, point, normal, fraction):
            self.fraction = fraction
            return fraction

    def __init__(self, env, rays, length):
        super().__init__(env)
        self.world, self.callback = Box2D.b2World(), self.Nearest()
        body = self.world.CreateStaticBody()
        for x, y, radius in env.circles.tolist():
            body.CreateCircleFixture(pos=(x, y), radius=radius)
        for ends in env.segments.tolist():
            body.CreateEdgeFixture(vertices=[ends[:2], ends[2:]])
        self.turns = np.linspace(0, 2 * np.pi, rays, endpoint=False)
        self.length = length

    def observation(self, obs):
        x, y = self.env.position.tolist()
        angles, callback, fractions = self.turns + self.env.angle, self.callback, []
        ends = (
            (x + self.length * np.cos(angles)).tolist(),
            (y + self.length * np.sin(angles)).tolist(),
        )
        start, cast = Box2D.b2Vec2(x, y), self.world.RayCast
        for end in zip(*ends, strict=True):
            callback.fraction = 1.0
            cast(callback, start, end)
            fractions.append(callback.fraction)
        return np.array(fractions, np.float32)


class PygameCamera(gym.ObservationWrapper):
    def __init__(self, env):
        super().__init__(env)
        self.surface = pygame.Surface((84, 84))
        self.points = np.vstack([env.circles[:, :2], env.segments.reshape(-1, 2)])
        self.radii = (env.circles[:, 2] * 84 / SIDE).tolist()

    def observation(self, obs):
        me, surface = self.env, self.surface
        cos, sin = math.cos(me.angle) * 84 / SIDE, math.sin(me.angle) * 84 / SIDE
        points = ((self.points - me.position) @ np.array([[sin, -cos], [-cos, -sin]]) + 42).tolist()
        surface.fill(0)
        for center, radius in zip(points, self.radii, strict=False):
            pygame.draw.circle(surface, 0xFF0000, center, radius)
        for start, end in zip(points[32::2], points[33::2], strict=True):
            pygame.draw.line(surface, 0x00FF00, start, end)
        return np.frombuffer(pygame.image.tobytes(surface, "RGB"), np.uint8).reshape(84, 84, 3)


class PymunkGrid(gym.ObservationWrapper):
    """Compares bounding boxes only, on a grid that does not turn: less work than ours."""

    def __init__(self, env):
        super().__init__(env)
        self.space = pymunk.Space()
        body = self.space.static_body
        self.space.add(*(pymunk.Circle(body, r, (x, y)) for x, y, r in env.circles.tolist()))
        self.space.add(*(pymunk.Segment(body, s[:2], s[2:], 0) for s in env.segments.tolist()))

    def observation(self, obs):
        x, y = (self.env.position - 20).tolist()
        grid, everything = np.zeros((20, 20, 2), np.float32), pymunk.ShapeFilter()
        for row in range(20):
            for column in range(20):
                left, bottom = x + 2 * column, y + 2 * row
                box = pymunk.BB(left, bottom, left + 2, bottom + 2)
                for shape in self.space.bb_query(box, everything):
                    grid[row, column, int(isinstance(shape, pymunk.Segment))] = 1
        return grid


class Marked(Still):
    x: Annotated[float, Observable()]
    y: Annotated[float, Observable()]
    vx: Annotated[float, Observable()]
    vy: Annotated[float, Observable()]
    angle: Annotated[float, Observable()]
    fuel: Annotated[float, Observable()]

    def __init__(self):
        super().__init__(spaces.Box(0, 1, (1,)))
        self.x, self.y, self.vx, self.vy, self.angle, self.fuel = 0.1, 0.2, 0.3, 0.4, 0.5, 0.6


class ByHand(gym.ObservationWrapper):
    """Checks nothing."""

    def observation(self, obs):
        env = self.env
        return np.array([env.angle, env.fuel, env.vx, env.vy, env.x, env.y], np.float32)


def stacked(env):
    return wrappers.FrameStackObservation(env, 4, padding_type="zero")


def compare(work, make, sensor, peer_name, peer):
    ours = SensorObservation(make(), sensor, learn_statistics=True)
    return added(work, stepper(make()), stepper(ours), peer_name, stepper(peer(make())))


def rows():
    def floats():
        return Still(spaces.Box(-1, 1, (32,)))

    def keys():
        parts = {"a": spaces.Box(-1, 1, (16,)), "b": spaces.Box(-1, 1, (8,))}
        return Still(spaces.Dict(parts | {"c": spaces.Box(-1, 1, (4,)), "d": spaces.Discrete(4)}))

    def atari():
        return Still(spaces.Box(0, 255, (210, 160, 3), np.uint8))

    def flat(env):
        return stacked(wrappers.FlattenObservation(env))

    def grey(env):
        return stacked(wrappers.GrayscaleObservation(wrappers.ResizeObservation(env, (84, 84))))

    def both(env):
        return stacked(wrappers.NormalizeObservation(env))

    stack = VectorSensor().stack(4)
    image = ImageSensor("obs", width=84, height=84, grayscale="luma").stack(4)
    yield compare("32 floats, stack 4", floats, stack, "`FrameStackObservation`", stacked)
    peer = supersuit.frame_stack_v1  # It checks nothing, and returns the same array each time.
    yield compare("32 floats, stack 4", floats, stack, "SuperSuit", peer)
    work, marked = "Six `Observable` floats", ObservableSensor()
    yield compare(work, Marked, marked, "an array made by hand", ByHand)
    yield compare("4-key Dict, flattened, stack 4", keys, stack, "Gymnasium's 2 wrappers", flat)
    work = "210×160 RGB to 84×84 grey, stack 4"
    yield compare(work, atari, image, "Gymnasium's 3 wrappers", grey)
    normal, peer = VectorSensor().normalize(), wrappers.NormalizeObservation
    yield compare("Normalise 32 floats", floats, normal, "`NormalizeObservation`", peer)
    yield compare("The same, and stack 4", floats, normal.stack(4), "Gymnasium's 2 wrappers", both)
    for side, rays in itertools.product((SIDE, 100), (32, 360)):
        work = f"{rays} lidar rays, 32 circles and 32 segments in a square of {side:g}"
        make, lidar = partial(Field, side=side), LidarSensor(rays, side / 2)
        peer = partial(Box2DLidar, rays=rays, length=side / 2)
        yield compare(work, make, lidar, "Box2D", peer)
    yield compare("Camera 84×84, 64 shapes", Field, CameraSensor(SIDE), "pygame", PygameCamera)
    grid = GridSensor(["round", "flat"], 20, 20, 2)
    yield compare("Grid 20×20, 64 shapes", Field, grid, "pymunk", PymunkGrid)

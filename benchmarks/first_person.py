"""The first-person view: the time that it adds to a bare step, against raycasters in pygame."""

import contextlib
import math

import gymnasium as gym
import numpy as np
import pygame

from benchmarks.fixtures import RAY_LENGTH, Field, Fields, stepper
from benchmarks.harness import Row, added, faster, race
from sensorgym.sensors import FirstPersonSensor
from sensorgym.wrappers import SensorObservation, vector

SIZE, WORLDS = 64, 256  # The field of view is 90°, so the focal length is half the size.


class ColumnRaycaster(gym.ObservationWrapper):
    """Casts all columns at all shapes in NumPy, then fills a strip for each column.

    It shades by distance alone, on a floor of one colour: less work than ours.
    """

    def __init__(self, env):
        super().__init__(env)
        self.surface, self.ground = pygame.Surface((SIZE, SIZE)), pygame.Surface((SIZE, SIZE))
        self.ground.fill((150, 190, 230))
        self.ground.fill((112, 106, 98), (0, SIZE // 2, SIZE, SIZE // 2))
        self.slopes = (1 - (2 * np.arange(SIZE) + 1) / SIZE)[:, None]
        self.squares = 1 + self.slopes**2
        self.points = np.vstack([env.circles[:, :2], env.segments[:, :2], env.segments[:, 2:]])
        self.colors = np.repeat([(255, 0, 0), (0, 255, 0)], len(env.circles), axis=0)

    def depths(self):
        """The depth at which each column meets each shape."""
        me, slopes = self.env, self.slopes
        cos, sin = math.cos(me.angle), math.sin(me.angle)
        local = (self.points - me.position) @ np.array([[cos, -sin], [sin, cos]])
        (cx, ax, bx), (cy, ay, by) = local.T.reshape(2, 3, -1)
        along = cx + slopes * cy
        gap = along**2 - self.squares * (cx * cx + cy * cy - me.circles[:, 2] ** 2)
        circles = np.where(gap >= 0, (along - np.sqrt(abs(gap))) / self.squares, -1)
        side_a, side_b = ay - slopes * ax, by - slopes * bx
        segments = np.where(side_a * side_b <= 0, (ay * bx - ax * by) / (side_a - side_b), -1)
        depths = np.hstack([circles, segments])
        return np.where(depths > 0, depths, RAY_LENGTH)

    def observation(self, obs):
        depths, surface = self.depths(), self.surface
        depth = depths.min(axis=1)
        colors = self.colors[depths.argmin(axis=1)] * (1 - 0.6 / RAY_LENGTH * depth[:, None])
        halves = np.minimum(SIZE / 4 / depth + 0.5, SIZE / 2).astype(int) * (depth < RAY_LENGTH)
        surface.blit(self.ground, (0, 0))
        for x, (half, color) in enumerate(zip(halves.tolist(), colors.tolist(), strict=True)):
            if half:
                surface.fill(color, (x, SIZE // 2 - half, 1, 2 * half))
        pixels = np.frombuffer(pygame.image.tobytes(surface, "RGB"), np.uint8)
        return pixels.reshape(SIZE, SIZE, 3)


class LoopRaycaster(ColumnRaycaster):
    """The same, with a loop in Python over the columns and the shapes that are ahead."""

    def depths(self):
        me = self.env
        cos, sin = math.cos(me.angle), math.sin(me.angle)
        local = (self.points - me.position) @ np.array([[cos, -sin], [sin, cos]])
        centers, starts, ends = local.reshape(3, -1, 2).tolist()
        radii, count = me.circles[:, 2].tolist(), len(centers)
        circles = [
            (i, x, y, x * x + y * y - r * r)
            for i, ((x, y), r) in enumerate(zip(centers, radii, strict=True))
            if x > 0
        ]
        pairs = enumerate(zip(starts, ends, strict=True), count)
        segments = [(i, *a, *b) for i, (a, b) in pairs if max(a[0], b[0]) > 0]
        depths = np.full((SIZE, 2 * count), RAY_LENGTH)
        for column, slope in enumerate(self.slopes.ravel().tolist()):
            square = 1 + slope * slope
            for i, x, y, outside in circles:
                along = x + slope * y
                if (gap := along * along - square * outside) >= 0 and along > math.sqrt(gap):
                    depths[column, i] = (along - math.sqrt(gap)) / square
            for i, ax, ay, bx, by in segments:
                side_a, side_b = ay - slope * ax, by - slope * bx
                if side_a * side_b < 0 and (depth := (ay * bx - ax * by) / (side_a - side_b)) > 0:
                    depths[column, i] = depth
        return depths


def with_heights():
    env = Field()
    for i, (x, y, _) in enumerate(env.circles[:8]):
        env.scene.add_circle((y, x), 0.8)["height"] = (0.3, 2)[i % 2]
    return env


def miniworld_view():
    """Draws Miniworld's simplest room, which has textures and one box. It needs EGL."""
    import pyglet

    pyglet.options["headless"] = True
    with contextlib.redirect_stdout(None):
        from miniworld.envs import OneRoom

        env = OneRoom(obs_width=SIZE, obs_height=SIZE)
    env.reset(seed=0)
    return env.render_obs


def rows():
    sensor, work = FirstPersonSensor(RAY_LENGTH), "First person 64×64, 64 shapes"
    bare, ours = stepper(Field()), stepper(SensorObservation(Field(), sensor))
    looped, peer = stepper(LoopRaycaster(Field())), stepper(ColumnRaycaster(Field()))
    yield added(work, bare, ours, "pygame, cast in Python", looped)
    yield added(work, bare, ours, "pygame, cast in NumPy", peer)
    try:
        still, with_ours, theirs = race(bare, ours, miniworld_view())
        yield faster(work, with_ours - still, "Miniworld, 1 box", theirs)
    except ImportError as error:
        yield Row(work, "", "Miniworld", f"not run: {error}")
    ours = stepper(SensorObservation(with_heights(), sensor))
    yield added("The same, and 8 of other heights", bare, ours, "NumPy, one height", peer)
    batch = stepper(vector.SensorObservation(Fields(WORLDS), sensor))
    many, ours, one, peer = race(stepper(Fields(WORLDS)), batch, bare, peer)
    work = f"{work}, for each of {WORLDS} worlds"
    yield faster(work, (ours - many) / WORLDS, "pygame, cast in NumPy", peer - one)

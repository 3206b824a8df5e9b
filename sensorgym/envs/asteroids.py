"""Asteroids: shoot drifting rocks. It shows velocities, wrapping, and shapes that are spawned."""

from collections.abc import Mapping
from typing import Any, ClassVar

import numpy as np
from gymnasium import spaces

from sensorgym.envs import palette
from sensorgym.envs.task import Task, TaskEnv, TaskVectorEnv
from sensorgym.scene import Scene, Shape
from sensorgym.sensors import NearestSensor
from sensorgym.viewer import Viewer

WAIT, THRUST, LEFT, RIGHT, FIRE = range(5)
HALF = 10.0  # half the world's side
SIGHT = 10.0  # the range of the default sensor
ROCKS, LARGE = 2, 3  # how many rocks there are at first, and their size
DRIFT = 0.3  # a rock's speed
TURN, PUSH = np.pi / 12, 0.06  # the ship's turn and acceleration in one step
DRAG = 0.9  # the fraction of its speed that the ship keeps at each step
SHOT, RANGE = 0.8, 11  # a bullet's speed, and the number of steps that it flies
RELOAD = 4  # the steps from one shot to the next
SHOT_COST = 0.1
HULL = [(0.8, 0), (-0.4, 0.45), (-0.4, -0.45)]  # the ship's outline


def towards(angle: np.ndarray) -> np.ndarray:
    """The unit vector of each angle."""
    return np.stack([np.cos(angle), np.sin(angle)], axis=-1)


class Asteroids(Task):
    """A ship among rocks, in a world that wraps around. A hit gives +1, and a shot costs 0.1.

    A rock that is hit splits into two smaller ones, and the smallest vanish. A crash gives −1 and
    ends the episode, as does the last rock. The actions are wait, thrust, turn left, turn right
    and fire. The env's own observation is the ship's position and heading. ``info`` counts the
    ``hits`` and the ``shots``.
    """

    default_sensors = (NearestSensor(["rock"], 3, SIGHT, features=["relative_velocity", "size"]),)
    keys: ClassVar[Mapping[tuple[str, ...], Any]] = {
        (): WAIT,
        ("space",): FIRE,
        ("left",): LEFT,
        ("right",): RIGHT,
        ("up",): THRUST,
    }
    fps = 15

    def build(self, worlds: int) -> None:
        corners = (-HALF, -HALF), (HALF, HALF)
        self.scene = scene = Scene(worlds=worlds, bounds=corners, wrap=True)
        self.rocks = scene.group(
            scene.add_circle((0, 0), 1, tag="rock", color=palette.WALL)
            for _ in range(ROCKS * 2 ** (LARGE - 1))
        )
        self.bullets = scene.group(
            scene.add_circle((0, 0), 0.15, tag="bullet", color=palette.GOLD)
            for _ in range(RANGE // RELOAD + 1)
        )
        self.ship = scene.add_polygon(HULL, tag="ship", color=palette.AGENT)
        scene.add_observer(self.ship)
        self._reloading, self._hits, self._shots = (np.zeros(worlds, np.int64) for _ in range(3))
        self.viewer = Viewer(*corners, 24, self.fps)
        self.single_observation_space = spaces.Box(-1, 1, (4,))
        self.single_action_space = spaces.Discrete(5)

    def restart(self, rows: np.ndarray) -> None:
        ship = self.ship[rows]
        ship.position = ship.velocity = (0, 0)
        ship.angle = self.uniform(rows, -np.pi, np.pi)
        self.rocks[rows].active = self.bullets[rows].active = False
        self._reloading[rows] = self._hits[rows] = self._shots[rows] = 0
        worlds = rows.repeat(ROCKS)
        places = 0.8 * HALF * towards(self.uniform(worlds, -np.pi, np.pi))
        self._launch_rocks(self.rocks.spawn(worlds), worlds, places, LARGE)

    def advance(self, actions: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        ship, rocks, bullets = self.ship, self.rocks, self.bullets
        ship.angle += TURN * (actions == LEFT) - TURN * (actions == RIGHT)
        ahead = towards(ship.angle)
        ship.velocity = DRAG * ship.velocity + PUSH * ahead * (actions == THRUST)[:, None]
        fires = (actions == FIRE) & (self._reloading <= 0)
        self._reloading = np.where(fires, RELOAD, self._reloading) - 1
        if fires.any():
            fired = bullets.spawn(fires)
            fired.position = ship.position[fires]
            fired.velocity = (ship.velocity + SHOT * ahead)[fires]
        for shapes in ship, rocks, bullets:
            shapes.position = (shapes.position + shapes.velocity + HALF) % (2 * HALF) - HALF
        touching = bullets[:, :, None].overlaps(rocks[:, None])  # (world, bullet, rock)
        bullets["age"] += 1
        bullets.active &= (bullets["age"] < RANGE) & ~touching.any(axis=2)
        struck = touching.any(axis=1)
        if struck.any():
            self._split(struck)
        hits, crashed = struck.sum(axis=1), ship.overlaps(rocks).any(axis=1)
        self._hits += hits
        self._shots += fires
        return hits - SHOT_COST * fires - crashed, crashed | ~rocks.active.any(axis=1)

    def observe(self) -> np.ndarray:
        return np.hstack([self.ship.position / HALF, towards(self.ship.angle)]).astype(np.float32)

    def report(self) -> dict[str, np.ndarray]:
        return {"hits": self._hits, "shots": self._shots}

    @staticmethod
    def expert(obs: Mapping[str, np.ndarray]) -> int:
        """A scripted gunner that aims at where a rock will be when the bullet gets there."""
        rocks = obs["nearest"]
        rocks = rocks[rocks[:, 0] > 0]
        if not len(rocks):
            return WAIT
        place, velocity = SIGHT * (rocks[:, 1] + 1j * rocks[:, 2]), rocks[:, 4] + 1j * rocks[:, 5]
        aim = place
        for _ in range(3):
            aim = place + velocity * np.minimum(abs(aim) / SHOT, RANGE)
        bearing = np.angle(aim)
        is_lined_up = (aim.real > 0) & (abs(aim.imag) < 0.4 + 0.3 * rocks[:, 6])
        if (is_lined_up & (abs(aim) < SHOT * RANGE)).any():
            return FIRE
        return LEFT if bearing[(abs(bearing) / TURN + 2 * abs(aim)).argmin()] > 0 else RIGHT

    def _split(self, struck: np.ndarray) -> None:
        """Split each of these rocks in two, or remove it if it has the smallest size."""
        sizes = self.rocks["size"] - 1
        self.rocks[struck & (sizes == 0)].active = False
        halved = struck & (sizes > 0)
        worlds, places = halved.nonzero()[0], self.rocks.position[halved]
        for half in self.rocks[halved], self.rocks.spawn(worlds):
            self._launch_rocks(half, worlds, places, sizes[halved])

    def _launch_rocks(
        self, rocks: Shape, worlds: np.ndarray, places: np.ndarray, sizes: Any
    ) -> None:
        """Give rocks their place and size, and a velocity in a random direction."""
        rocks.position, rocks["size"], rocks.radius = places, sizes, 0.4 + 0.3 * sizes
        rocks.velocity = DRIFT * towards(self.uniform(worlds, -np.pi, np.pi))


class AsteroidsEnv(Asteroids, TaskEnv):
    """Asteroids as one env."""


class AsteroidsVectorEnv(Asteroids, TaskVectorEnv):
    """Asteroids as a native vector env."""

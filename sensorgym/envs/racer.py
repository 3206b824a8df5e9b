"""Racer: drive around a bitmap track. It shows lidar with noise and delay."""

import functools
import math
from collections.abc import Mapping
from typing import Any, ClassVar, NamedTuple

import numpy as np
from gymnasium import spaces

from sensorgym.envs import palette
from sensorgym.envs.task import Task, TaskEnv, TaskVectorEnv
from sensorgym.kernels import helper, kernel
from sensorgym.sensors import LidarSensor, ObservableSensor, observable
from sensorgym.viewer import Viewer

HALF_WIDTH, HALF_HEIGHT = 14.5, 11.5  # the bitmap's, whose centre is the origin
CORNER = np.array([HALF_WIDTH, HALF_HEIGHT])
CELL = 0.125  # the side of one of the bitmap's cells
ROAD, BARRIER = 1.8, 0.4  # half the road's width, and the barrier's width
RADIUS = 0.45  # the car's
STRIDE, TURN = 0.45, 0.2  # the longest step, and the largest turn in one step


def middle(bearing: np.ndarray) -> np.ndarray:
    """The point of the road's centre line at each angle around the origin, as x + iy."""
    radius = 8.6 + 1.7 * np.cos(2 * bearing - 0.3) + 1.1 * np.sin(3 * bearing + 0.9)
    return np.asarray(radius * np.exp(1j * bearing))


@functools.cache
def barriers() -> np.ndarray:
    """The track as a bitmap. Any array of booleans would do, such as one read from a picture."""
    x, y = np.meshgrid(*(np.arange(-half, half, CELL) + CELL / 2 for half in CORNER))
    cells, line = x + 1j * y, middle(np.linspace(0, 2 * np.pi, 120))
    distance = functools.reduce(np.minimum, (abs(cells - point) for point in line))
    return np.asarray((distance > ROAD) & (distance < ROAD + BARRIER))


class Cars(NamedTuple):
    """The state of each world's car."""

    position: np.ndarray
    angle: np.ndarray
    heading: np.ndarray  # the angle's cosine and sine
    speed: np.ndarray


@helper
def _clip(value: float) -> float:
    return min(max(value, -1.0), 1.0)


@kernel
def _drive(cars: Cars, actions: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Move each car. Return the cross and dot products of its old and its new position."""
    cross, dot = np.empty(len(actions)), np.empty(len(actions))
    for world in range(len(actions)):
        steering, throttle = _clip(actions[world, 0]), _clip(actions[world, 1])
        cars.speed[world] = speed = max(0.92 * cars.speed[world] + 0.08 * throttle, 0.0)
        cars.angle[world] += TURN * steering * math.sqrt(speed)
        cos, sin = math.cos(cars.angle[world]), math.sin(cars.angle[world])
        x, y = cars.position[world, 0], cars.position[world, 1]
        dx, dy = STRIDE * speed * cos, STRIDE * speed * sin
        cars.heading[world, 0], cars.heading[world, 1] = cos, sin
        cars.position[world, 0], cars.position[world, 1] = x + dx, y + dy
        cross[world], dot[world] = x * dy - y * dx, x * (x + dx) + y * (y + dy)
    return cross, dot


class Racer(Task):
    """A car on a closed track. A lap anticlockwise earns 10 as it goes, and a crash gives −1.

    A crash ends the episode. The action is steering (left is positive) and throttle (negative
    brakes), each from −1 to 1. The env's own observation is the car's position, heading and speed.
    ``info`` has the ``laps`` driven.
    """

    default_sensors = (
        LidarSensor(13, length=10, fov_degrees=180).noise(0.01).delay(1),
        ObservableSensor(),
    )
    keys: ClassVar[Mapping[tuple[str, ...], Any]] = {
        tuple(sorted(turn + pedal)): np.array([steering, throttle], np.float32)
        for turn, steering in (((), 0), (("left",), 1), (("right",), -1))
        for pedal, throttle in (((), 0), (("up",), 1), (("down",), -1))
    }

    @observable(low=0, high=1)
    def speed(self) -> float | np.ndarray:
        """The car's speed, as a fraction of its top speed."""
        speed: float | np.ndarray = self.per_env(self._cars.speed)
        return speed.copy() if isinstance(speed, np.ndarray) else speed

    def build(self, worlds: int) -> None:
        scene = self.scene
        self._track = scene.add_bitmap(barriers(), CELL, -CORNER, tag="wall", color=palette.WALL)
        self._car = scene.add_circle((0, 0), RADIUS, tag="car", color=palette.AGENT)
        scene.add_observer(self._car)
        self._cars = Cars(
            position=np.zeros((worlds, 2)),
            angle=np.zeros(worlds),
            heading=np.zeros((worlds, 2)),
            speed=np.zeros(worlds),
        )
        self._laps = np.zeros(worlds)
        self.viewer = Viewer(tuple(-CORNER), tuple(CORNER), 22, self.fps)
        self.single_observation_space = spaces.Box(-1, 1, (5,))
        self.single_action_space = spaces.Box(-1, 1, (2,))

    def restart(self, rows: np.ndarray) -> None:
        bearings = self.uniform(rows, -np.pi, np.pi, (1,)) + np.array([0, 0.1])
        here, ahead = middle(bearings).T
        cars, angle = self._cars, np.angle(ahead - here)
        cars.position[rows], cars.angle[rows] = np.column_stack([here.real, here.imag]), angle
        cars.heading[rows] = np.column_stack([np.cos(angle), np.sin(angle)])
        cars.speed[rows] = self._laps[rows] = 0
        car = self._car[rows]
        car.position, car.angle = cars.position[rows], angle

    def advance(self, actions: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        cross, dot = _drive(self._cars, actions.astype(np.float64))
        self._car.position, self._car.angle = self._cars.position, self._cars.angle
        crashed = self._car.overlaps(self._track)
        laps = np.arctan2(cross, dot) / (2 * np.pi)  # the angle driven around the origin
        self._laps += laps
        return 10 * laps - crashed, crashed

    def observe(self) -> np.ndarray:
        cars = self._cars
        position = np.clip(cars.position / CORNER, -1, 1)
        return np.concatenate([position, cars.heading, cars.speed[:, None]], 1, dtype=np.float32)

    def report(self) -> dict[str, np.ndarray]:
        return {"laps": self._laps}

    def caption(self, world: int) -> str:
        return f"laps {self._laps[world]:.2f}"

    @staticmethod
    def expert(obs: Mapping[str, np.ndarray]) -> np.ndarray:
        """A scripted driver that steers towards the open road, and slows when a barrier is near."""
        lidar = obs["lidar"]
        weights = lidar**2
        steering = 3 * weights @ np.linspace(-1, 1, 13) / (weights.sum() + 1e-6)
        steering += 0.05 / (lidar[:6].min() + 0.01) - 0.05 / (lidar[7:].min() + 0.01)
        return np.clip(np.array([steering, 3 * lidar[6]], np.float32), -1, 1)


class RacerEnv(Racer, TaskEnv):
    """Racer as one env."""


class RacerVectorEnv(Racer, TaskVectorEnv):
    """Racer as a native vector env."""

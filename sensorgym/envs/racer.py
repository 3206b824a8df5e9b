"""Racer: drive round a bitmap track. It shows lidar with noise and delay."""

import functools
from collections.abc import Mapping
from typing import Any, ClassVar

import numpy as np
from gymnasium import spaces

from sensorgym.envs import palette
from sensorgym.envs._racer_rules import HALF_HEIGHT, HALF_WIDTH, RADIUS, Race, drive, look, pay
from sensorgym.envs.task import Task, TaskEnv, TaskVectorEnv
from sensorgym.scene.rules import Rules
from sensorgym.sensors import LidarSensor, ObservableSensor, observable
from sensorgym.viewer import Viewer

CORNER = np.array([HALF_WIDTH, HALF_HEIGHT])
CELL = 0.125
ROAD, BARRIER = 1.8, 0.4  # half the road's width, and the barrier's width


def middle(bearing: np.ndarray) -> np.ndarray:
    """The point of the road's middle line in each direction from the origin, as x + iy."""
    reach = 8.6 + 1.7 * np.cos(2 * bearing - 0.3) + 1.1 * np.sin(3 * bearing + 0.9)
    return np.asarray(reach * np.exp(1j * bearing))


@functools.cache
def barriers() -> np.ndarray:
    """The track as a bitmap. Any array of booleans would do, such as one read from a picture."""
    x, y = np.meshgrid(*(np.arange(-half, half, CELL) + CELL / 2 for half in CORNER))
    cells, line = x + 1j * y, middle(np.linspace(0, 2 * np.pi, 120))
    aside = functools.reduce(np.minimum, (abs(cells - point) for point in line))
    return np.asarray((aside > ROAD) & (aside < ROAD + BARRIER))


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
        """The car's speed, as a share of its top speed."""
        speed: float | np.ndarray = self.per_env(self._race.speed)
        return speed.copy() if isinstance(speed, np.ndarray) else speed

    def build(self, worlds: int) -> None:
        scene = self.scene
        track = scene.add_bitmap(barriers(), CELL, -CORNER, tag="wall", color=palette.WALL)
        self._car = scene.add_circle((0, 0), RADIUS, tag="car", color=palette.AGENT)
        scene.add_observer(self._car)
        self._race = Race(
            actions=np.zeros((worlds, 2)),
            speed=np.zeros(worlds),
            laps=np.zeros(worlds),
            crashed=np.zeros(worlds, bool),
            cross=np.zeros(worlds),
            dot=np.zeros(worlds),
            swept=np.zeros(worlds),
            rewards=np.zeros(worlds),
            obs=np.zeros((worlds, 5), np.float32),
        )
        self._rules = Rules(scene.group([track, self._car]), self._race)
        self.viewer = Viewer(tuple(-CORNER), tuple(CORNER), 22, self.fps)
        self.single_observation_space = spaces.Box(-1, 1, (5,))
        self.single_action_space = spaces.Box(-1, 1, (2,))

    def restart(self, rows: np.ndarray) -> None:
        bearings = self.uniform(rows, -np.pi, np.pi, (1,)) + np.array([0, 0.1])
        here, ahead = middle(bearings).T
        self._car[rows].position = np.column_stack([here.real, here.imag])
        self._car[rows].angle = np.angle(ahead - here)
        self._race.speed[rows] = self._race.laps[rows] = 0

    def advance(self, actions: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        race = self._race
        race.actions[...] = actions
        if not self._rules.run(drive):
            raise ValueError(f"Racer: actions must be numbers, found NaN in {actions}")
        np.arctan2(race.cross, race.dot, race.swept)  # A kernel's may differ in the last bit.
        self._rules.run(pay)
        return race.rewards.copy(), race.crashed.copy()

    def observe(self) -> np.ndarray:
        self._rules.run(look)
        return self._race.obs.copy()

    def report(self) -> dict[str, np.ndarray]:
        return {"laps": self._race.laps}

    def caption(self, world: int) -> str:
        return f"laps {self._race.laps[world]:.2f}"

    @staticmethod
    def expert(obs: Mapping[str, np.ndarray]) -> np.ndarray:
        """A scripted driver that steers towards the open road, and slows where it is short."""
        lidar = obs["lidar"]
        weights = lidar**2
        steering = 3 * weights @ np.linspace(-1, 1, 13) / (weights.sum() + 1e-6)
        steering += 0.05 / (lidar[:6].min() + 0.01) - 0.05 / (lidar[7:].min() + 0.01)
        return np.clip(np.array([steering, 3 * lidar[6]], np.float32), -1, 1)


class RacerEnv(Racer, TaskEnv):
    """Racer as one env."""


class RacerVectorEnv(Racer, TaskVectorEnv):
    """Racer as a native vector env."""

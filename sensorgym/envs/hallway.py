"""Hallway: see a sign, then pick the matching door. It shows stacked rays."""

from collections.abc import Mapping
from typing import Any, ClassVar

import numpy as np
from gymnasium import spaces

from sensorgym.envs import palette
from sensorgym.envs.task import Task, TaskEnv, TaskVectorEnv
from sensorgym.sensors import RayPerceptionSensor
from sensorgym.viewer import Viewer

STRAIGHT, LEFT, RIGHT = range(3)
# The corners of the left wall, which the right one mirrors. Between the two are a room, a corridor
# as wide as the agent, and another room.
WALL = np.array([(0, 3), (3, 3), (6, 0.5), (9, 0.5), (9.5, 3), (14, 3)])
END, RADIUS = 14.0, 0.5  # the x of the doors, and the agent's radius
POST = 0.3  # half the width of the wall between the doors
STRIDE, SIDESTEP = 0.5, 0.4  # the length of a step forward, and of one sideways
COLORS = {"gold": palette.GOLD, "violet": palette.VIOLET}
TAGS = ["gold_sign", "violet_sign", "gold_door", "violet_door", "wall"]


class Hallway(Task):
    """The agent is carried past a gold or violet sign to two doors, which swap at random.

    The door of the sign's colour gives +1; the other, and the wall between them, give −1. The
    corridor leaves the agent no room to move, so its position cannot store the colour.

    The actions are straight on, step left and step right. The env's own observation is the
    agent's position. ``info`` has ``success``.
    """

    default_sensors = (
        RayPerceptionSensor(TAGS, 12, rays_per_direction=2, max_degrees=50).stack(4, stride=6),
    )
    keys: ClassVar[Mapping[tuple[str, ...], Any]] = {
        (): STRAIGHT,
        ("up",): LEFT,
        ("down",): RIGHT,
    }
    fps = 8

    def build(self, worlds: int) -> None:
        scene = self.scene
        outline = np.vstack([WALL, WALL[::-1] * (1, -1)])
        for i in range(len(outline)):
            scene.add_segment(outline[i - 1], outline[i], tag="wall", color=palette.WALL)
        self._signs = scene.group(  # on the two slopes that lead into the corridor
            scene.add_segment(start, end, 0.1, tag=f"{name}_sign", color=color)
            for name, color in COLORS.items()
            for start, end in (WALL[1:3], WALL[1:3] * (1, -1))
        )
        self._doors = scene.group(
            scene.add_box((END, 0), (0.4, 3 - POST), tag=f"{name}_door", color=color)
            for name, color in COLORS.items()
        )
        self._agent = scene.add_circle((1, 0), RADIUS, tag="agent", color=palette.AGENT)
        scene.add_observer(self._agent)
        self._side = np.zeros(worlds)  # where the matching door is: 1 for left, -1 for right
        self._success = np.zeros(worlds, bool)
        self.viewer = Viewer((-0.5, -3.5), (END + 0.5, 3.5), 44, self.fps)
        self.single_observation_space = spaces.Box(-1, 1, (2,))
        self.single_action_space = spaces.Discrete(3)

    def restart(self, rows: np.ndarray) -> None:
        gold, gold_is_left = (self.uniform(rows, shape=(2,)) < 0.5).T
        self._signs[rows].active = gold[:, None] == [True, True, False, False]
        sides = np.where(gold_is_left[:, None], (1, -1), (-1, 1))
        self._doors[rows].position = sides[..., None] * (0, (3 + POST) / 2) + (END, 0)
        self._agent[rows].position = self.uniform(rows, (0.6, -2), (1.2, 2), (2,))
        self._side[rows] = np.where(gold == gold_is_left, 1, -1)
        self._success[rows] = False

    def advance(self, actions: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        x, y = self._agent.position.T
        x = np.minimum(x + STRIDE, END - RADIUS)
        max_y = np.interp(x, WALL[:, 0], WALL[:, 1]) - RADIUS
        y = np.clip(y + np.array([0, SIDESTEP, -SIDESTEP])[actions], -max_y, max_y)
        self._agent.position = np.column_stack([x, y])
        arrived = x == END - RADIUS
        self._success = arrived & (y * self._side > POST)
        return 2.0 * self._success - arrived, arrived

    def observe(self) -> np.ndarray:
        return np.asarray(self._agent.position / (END, 3), np.float32)

    def report(self) -> dict[str, np.ndarray]:
        return {"success": self._success}

    @staticmethod
    def expert(obs: Mapping[str, np.ndarray]) -> int:
        """A scripted player: the sign is in the old frames, and the doors are in the newest."""
        frames = obs["rays"].reshape(4, 5, 7)  # frame, ray, tag
        sign = frames[:, :, :2].sum(axis=(0, 1)).argmax()
        matching, other = frames[-1, :, 2 + sign], frames[-1, :, 3 - sign]
        if matching[0]:
            return STRAIGHT
        # The odd rays are on the right. Go towards the matching door, and away from the other.
        right, left = matching[1::2].any(), matching[2::2].any()
        if left or right:
            return LEFT if left else RIGHT
        return LEFT if other[1::2].sum() > other[2::2].sum() else RIGHT


class HallwayEnv(Hallway, TaskEnv):
    """Hallway as one env."""


class HallwayVectorEnv(Hallway, TaskVectorEnv):
    """Hallway as a native vector env."""

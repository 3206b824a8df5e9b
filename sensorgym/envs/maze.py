"""Maze: find the green door of a new maze. It shows the first-person view."""

from collections.abc import Mapping
from typing import Any, ClassVar

import numpy as np
from gymnasium import spaces

from sensorgym.envs import palette
from sensorgym.envs.task import Task, TaskEnv, TaskVectorEnv
from sensorgym.sensors import FirstPersonSensor
from sensorgym.viewer import Viewer

AHEAD, LEFT, BACK, RIGHT, WAIT = range(5)  # The first four count quarter turns to the left.
OPEN, WALL, GREEN, RED = range(4)  # what can be on a side of a cell
SIZE = 4  # cells along a side
STEPS = np.array([(1, 0), (0, 1), (-1, 0), (0, -1)])  # the move for each heading
CELLS = np.argwhere(np.ones((SIZE, SIZE))) + 0.5  # their centres
# MIDDLES has the midpoint of every side in the grid. SIDES[cell, heading] is an index into it.
MIDDLES, _sides = np.unique(
    (CELLS[:, None] + STEPS / 2).reshape(-1, 2), axis=0, return_inverse=True
)
SIDES = _sides.reshape(len(CELLS), 4)
ANGLES = np.where(MIDDLES[:, 0] % 1, 0, np.pi / 2)
# The sides between two cells, and those in the outer wall.
INNER, OUTER = (np.flatnonzero(np.bincount(SIDES.ravel()) == cells) for cells in (2, 1))
# The two cells that each inner side separates.
JOINED = np.array([np.nonzero(side == SIDES)[0] for side in INNER])
# The pixels of the default view that show the floor past each side of the cell, if it is open.
PIXELS = {LEFT: (25, 10), AHEAD: (21, 24), RIGHT: (25, 37)}


class Maze(Task):
    """A maze of 4 × 4 cells with two tall doors. The green one gives +1, and the red one −1.

    Either ends the episode, and each step costs 0.01. The doors differ only in colour. An action
    turns the agent and then moves it one cell, unless a wall is there: ahead, left, back or right.
    The fifth waits. The env's own observation is the agent's position and heading. ``info`` has
    ``success``.
    """

    # From the back of its cell, the agent sees the openings to both sides.
    default_sensors = (
        FirstPersonSensor(SIZE + 1, width=48, height=32, fov_degrees=120, offset=(-0.4, 0)),
    )
    keys: ClassVar[Mapping[tuple[str, ...], Any]] = {
        (): WAIT,
        ("up",): AHEAD,
        ("left",): LEFT,
        ("down",): BACK,
        ("right",): RIGHT,
    }
    fps = 4

    def build(self, worlds: int) -> None:
        scene = self.scene
        style: dict[str, Any] = {"tag": "wall", "color": palette.WALL}
        self._walls = scene.group(scene.add_box(at, (1.08, 0.08), **style) for at in MIDDLES[INNER])
        self._walls.angle = ANGLES[INNER]
        for step in STEPS:
            scene.add_box(SIZE / 2 * (1 + step), SIZE * (1 - abs(step)) + 0.08, **style)
        self._doors = scene.group(
            scene.add_box((0, 0), (0.8, 0.16), tag=tag, color=color)
            for tag, color in (("green_door", palette.GOOD), ("red_door", palette.BAD))
        )
        self._doors["height"] = 2.5
        self._agent = scene.add_circle((0.5, 0.5), 0.2, tag="agent", color=palette.AGENT)
        scene.add_observer(self._agent)
        self._sides = np.full((worlds, len(MIDDLES)), WALL)
        self._cells, self._headings = np.zeros((2, worlds), int)
        self._success = np.zeros(worlds, bool)
        self.viewer = Viewer((-0.4, -0.4), (SIZE + 1.8, SIZE + 0.4), 90, self.fps)
        self.single_observation_space = spaces.Box(-1, 1, (4,))
        self.single_action_space = spaces.Discrete(5)

    def restart(self, rows: np.ndarray) -> None:
        index, weights = np.arange(len(rows)), self.uniform(rows, shape=(len(INNER),))
        sides = np.full((len(rows), len(MIDDLES)), WALL)
        reached = np.tile(np.arange(len(CELLS)) == 0, (len(rows), 1))
        for _ in CELLS[1:]:  # Prim's algorithm leaves exactly one path between any two cells.
            is_frontier = reached[:, JOINED[:, 0]] != reached[:, JOINED[:, 1]]
            opened = (weights + is_frontier).argmax(axis=1)
            sides[index, INNER[opened]], reached[index[:, None], JOINED[opened]] = OPEN, True
        doors = OUTER[self.uniform(rows, shape=(len(OUTER),)).argsort()[:, :2]]
        sides[index[:, None], doors] = GREEN, RED
        self._sides[rows], self._walls[rows].active = sides, sides[:, INNER] == WALL
        self._doors[rows].position, self._doors[rows].angle = MIDDLES[doors], ANGLES[doors]
        self._cells[rows], self._headings[rows] = self.uniform(rows, 0, (len(CELLS), 4), (2,)).T
        self._success[rows] = False
        self._move_agent()

    def advance(self, actions: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        self._headings = (self._headings + actions.astype(int)) % 4
        side = self._sides[np.arange(len(actions)), SIDES[self._cells, self._headings]]
        ahead = np.where(actions == WAIT, WALL, side)
        self._cells += (ahead == OPEN) * (STEPS[self._headings] @ (SIZE, 1))
        self._move_agent()
        self._success = ahead == GREEN
        return 1.0 * self._success - (ahead == RED) - 0.01, ahead >= GREEN

    def _move_agent(self) -> None:
        self._agent.position, self._agent.angle = CELLS[self._cells], self._headings * np.pi / 2

    def observe(self) -> np.ndarray:
        return np.hstack([CELLS[self._cells] / SIZE, STEPS[self._headings]], dtype=np.float32)

    def report(self) -> dict[str, np.ndarray]:
        return {"success": self._success}

    @staticmethod
    def expert(obs: Mapping[str, np.ndarray]) -> int:
        """A scripted player: it follows the wall on its left until it is next to the green door."""
        pixels = {action: obs["view"][at].tolist() for action, at in PIXELS.items()}
        doors = [action for action, (red, green, _) in pixels.items() if green > 1.5 * red]
        floors = [action for action, (red, _, blue) in pixels.items() if blue < red < 1.5 * blue]
        return [*doors, *floors, BACK][0]


class MazeEnv(Maze, TaskEnv):
    """Maze as one env."""


class MazeVectorEnv(Maze, TaskVectorEnv):
    """Maze as a native vector env."""

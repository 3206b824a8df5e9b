"""GridWorld: reach the goal of the kind asked for. It shows a grid, and an enum goal signal."""

import enum
from collections.abc import Mapping
from typing import Any, ClassVar

import numpy as np
from gymnasium import spaces

from sensorgym.envs import palette
from sensorgym.envs.task import Task, TaskEnv, TaskVectorEnv
from sensorgym.sensors import EnumSensor, GridSensor
from sensorgym.viewer import Viewer

WAIT, RIGHT, UP, LEFT, DOWN = range(5)
MOVES = np.array([(0, 0), (1, 0), (0, 1), (-1, 0), (0, -1)])
SIZE = 5  # cells along a side
CELLS = np.argwhere(np.ones((SIZE, SIZE))) + 0.5  # their centres
VIEW = 2 * SIZE - 1  # so that the default grid holds the whole board from any cell


class Goal(enum.IntEnum):
    GOLD = 0
    VIOLET = 1


class GridWorld(Task):
    """A board with a gold and a violet tile. The one asked for gives +1 and the other −1.

    Either ends the episode, and each step costs 0.01. The actions are wait, right, up, left and
    down. The env's own observation is the position of the agent and of both tiles, without the
    goal. ``info`` has ``success``.
    """

    default_sensors = (
        GridSensor(["gold", "violet", "wall"], VIEW, VIEW, cell_size=1, rotate=False),
        EnumSensor("env.goal", Goal, goal=True),
    )
    keys: ClassVar[Mapping[tuple[str, ...], Any]] = {
        (): WAIT,
        ("right",): RIGHT,
        ("up",): UP,
        ("left",): LEFT,
        ("down",): DOWN,
    }
    fps = 5

    @property
    def goal(self) -> Any:
        """The value of the `Goal` that is asked for."""
        return self.per_env(self._goals)

    def build(self, worlds: int) -> None:
        scene = self.scene
        self._tiles = scene.group(
            scene.add_box((0, 0), (0.7, 0.7), tag=tag, color=color)
            for tag, color in (("gold", palette.GOLD), ("violet", palette.VIOLET))
        )
        corners = SIZE / 2 + (SIZE / 2 + 0.05) * np.array([(-1, -1), (1, -1), (1, 1), (-1, 1)])
        for i in range(4):
            scene.add_segment(corners[i - 1], corners[i], tag="wall", color=palette.WALL)
        self._agent = scene.add_circle((0.5, 0.5), 0.3, tag="agent", color=palette.AGENT)
        scene.add_observer(self._agent)
        self._goals = np.zeros(worlds, int)
        self._success = np.zeros(worlds, bool)
        self.viewer = Viewer((-1.5, -1.5), (SIZE + 1.5, SIZE + 1.5), 62, self.fps)
        self.single_observation_space = spaces.Box(0, 1, (6,))
        self.single_action_space = spaces.Discrete(5)

    def restart(self, rows: np.ndarray) -> None:
        cells = CELLS[self.uniform(rows, shape=(len(CELLS),)).argsort()[:, :3]]
        self._agent[rows].position, self._tiles[rows].position = cells[:, 0], cells[:, 1:]
        self._agent[rows].angle = 0
        self._goals[rows] = self.uniform(rows, 0, len(Goal))
        self._success[rows] = False

    def advance(self, actions: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        self._agent.position = cell = np.clip(
            self._agent.position + MOVES[actions], 0.5, SIZE - 0.5
        )
        self._agent.angle = np.where(actions == WAIT, self._agent.angle, (actions - 1) * np.pi / 2)
        gold, violet = (self._tiles.distance(cell[:, None]) == 0).T
        self._success = np.where(self._goals == Goal.GOLD, gold, violet)
        return 2.0 * self._success - (gold | violet) - 0.01, gold | violet

    def observe(self) -> np.ndarray:
        points = [self._agent.position, self._tiles.position.reshape(-1, 4)]
        return np.asarray(np.hstack(points) / SIZE, np.float32)

    def report(self) -> dict[str, np.ndarray]:
        return {"success": self._success}

    def caption(self, world: int) -> str:
        return f"go to {Goal(self._goals[world]).name.lower()}"

    @staticmethod
    def expert(obs: Mapping[str, np.ndarray]) -> int:
        """A scripted player: of the moves that are safe, the one that ends nearest the goal."""
        goal = obs["goal"].argmax()
        grid = obs["grid"][::-1].swapaxes(0, 1)  # as x, y, tag
        target = np.unravel_index(grid[..., goal].argmax(), (VIEW, VIEW))
        cells = MOVES[1:] + VIEW // 2
        _, _, wall = tags = grid[cells[:, 0], cells[:, 1]].T
        return 1 + int((np.hypot(*(cells - target).T) + VIEW * (tags[1 - goal] + wall)).argmin())


class GridWorldEnv(GridWorld, TaskEnv):
    """GridWorld as one env."""


class GridWorldVectorEnv(GridWorld, TaskVectorEnv):
    """GridWorld as a native vector env."""

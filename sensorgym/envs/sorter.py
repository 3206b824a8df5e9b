"""Sorter: visit a varying number of tiles in order. It shows an entity buffer."""

from collections.abc import Mapping
from typing import Any, ClassVar

import numpy as np
from gymnasium import spaces

from sensorgym.envs import palette
from sensorgym.envs.task import Task, TaskEnv, TaskVectorEnv
from sensorgym.sensors import BufferSensor
from sensorgym.viewer import Viewer

WAIT, RIGHT, UP, LEFT, DOWN = range(5)
MOVES = np.array([(0, 0), (1, 0), (0, 1), (-1, 0), (0, -1)])
SIZE = 5  # cells along a side
CELLS = np.argwhere(np.ones((SIZE, SIZE))) + 0.5  # their centres
# Each tile shows its number as a die does. These are the places of its pips, in a 3 × 3 square.
FACES = [[4], [0, 8], [0, 4, 8], [0, 2, 6, 8], [0, 2, 4, 6, 8], [0, 2, 3, 5, 6, 8]]
TILES = len(FACES)
PIP_TILES = np.array([tile for tile, face in enumerate(FACES) for _ in face])
PIP_OFFSETS = 0.2 * np.array([(at % 3 - 1, at // 3 - 1) for face in FACES for at in face])


class Sorter(Task):
    """A board with two to six of the tiles 1 to 6, to be collected from the lowest up.

    Stepping on the lowest takes it and gives +1; stepping on another costs 0.25. Each step costs
    0.01, and the last tile ends the episode. The actions are wait, right, up, left and down. The
    env's own observation is the agent's position. ``info`` has the tiles ``left``, the
    ``mistakes`` and ``success``.
    """

    default_sensors = (BufferSensor("env.tiles", max_entities=TILES, size=3),)
    keys: ClassVar[Mapping[tuple[str, ...], Any]] = {
        (): WAIT,
        ("right",): RIGHT,
        ("up",): UP,
        ("left",): LEFT,
        ("down",): DOWN,
    }
    fps = 5

    @property
    def tiles(self) -> Any:
        """The tiles in a random order, each as its x and y from the agent and its number.

        The values are scaled to lie from −1 to 1. A tile that is not on the board is masked.
        """
        worlds = np.arange(len(self._order))[:, None]
        values = np.empty((*self._order.shape, 3))
        values[..., :2] = (self._ordered_positions - self._agent.position[:, None]) / (SIZE - 1)
        values[..., 2] = 2 * self._order / (TILES - 1) - 1
        absent = ~self._left[worlds, self._order]
        return self.per_env(np.ma.array(values, mask=np.repeat(absent, 3)))

    def build(self, worlds: int) -> None:
        scene = self.scene
        self._tiles = scene.group(
            scene.add_box((0, 0), (0.76, 0.76), tag="tile", color=palette.GOLD) for _ in FACES
        )
        self._pips = scene.group(
            scene.add_circle((0, 0), 0.07, color=palette.INK) for _ in PIP_TILES
        )
        corners = SIZE * np.array([(0, 0), (1, 0), (1, 1), (0, 1)])
        for i in range(4):
            scene.add_segment(corners[i - 1], corners[i], tag="wall", color=palette.WALL)
        self._agent = scene.add_circle((0.5, 0.5), 0.3, tag="agent", color=palette.AGENT)
        scene.add_observer(self._agent)
        self._left = np.zeros((worlds, TILES), bool)  # which tiles are on the board
        self._order = np.zeros((worlds, TILES), int)  # the order in which `tiles` lists them
        self._ordered_positions = np.zeros((worlds, TILES, 2))
        self._mistakes = np.zeros(worlds, int)
        self.viewer = Viewer((-0.5, -0.5), (SIZE + 3, SIZE + 0.5), 62, self.fps)
        self.single_observation_space = spaces.Box(0, 1, (2,))
        self.single_action_space = spaces.Discrete(5)

    def restart(self, rows: np.ndarray) -> None:
        cells = CELLS[self.uniform(rows, shape=(len(CELLS),)).argsort()[:, : TILES + 1]]
        self._agent[rows].position, self._agent[rows].angle = cells[:, TILES], 0
        self._tiles[rows].position = cells[:, :TILES]
        self._pips[rows].position = cells[:, PIP_TILES] + PIP_OFFSETS
        ranks, order = self.uniform(rows, shape=(2, TILES)).argsort().swapaxes(0, 1)
        self._left[rows] = ranks < self.uniform(rows, 2, TILES + 1, (1,)).astype(int)
        self._order[rows] = order
        self._ordered_positions[rows] = np.take_along_axis(cells, order[..., None], 1)
        self._mistakes[rows] = 0
        self._update_visibility(rows)

    def advance(self, actions: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        before = self._agent.position
        self._agent.position = cell = np.clip(before + MOVES[actions], 0.5, SIZE - 0.5)
        self._agent.angle = np.where(actions == WAIT, self._agent.angle, (actions - 1) * np.pi / 2)
        entered = (self._tiles.distance(cell[:, None]) == 0) & (cell != before).any(1)[:, None]
        lowest = self._left.argmax(axis=1)
        correct = entered[np.arange(len(cell)), lowest]
        wrong = entered.any(axis=1) & ~correct
        self._mistakes += wrong
        if correct.any():
            self._left[correct, lowest[correct]] = False
            self._update_visibility(np.flatnonzero(correct))
        return correct - 0.25 * wrong - 0.01, self._left.sum(axis=1) == 0

    def observe(self) -> np.ndarray:
        return np.asarray(self._agent.position / SIZE, np.float32)

    def report(self) -> dict[str, np.ndarray]:
        left = self._left.sum(axis=1)
        return {"left": left, "mistakes": self._mistakes, "success": left == 0}

    def caption(self, world: int) -> str:
        return f"left {self._left[world].sum()}   mistakes {self._mistakes[world]}"

    @staticmethod
    def expert(obs: Mapping[str, np.ndarray]) -> int:
        """A scripted player that heads for the lowest tile, through free cells where it can."""
        tiles = obs["entities"][obs["entities"][:, 0] > 0]
        if not len(tiles):
            return WAIT
        lowest, *others = np.rint(tiles[tiles[:, 3].argsort(), 1:3] * (SIZE - 1)).tolist()
        costs = [
            (abs(move - lowest).sum(), move.tolist() in others, np.hypot(*(move - lowest)))
            for move in MOVES[1:]
        ]
        return 1 + costs.index(min(costs))

    def _update_visibility(self, rows: np.ndarray) -> None:
        self._tiles[rows].active = self._left[rows]
        self._pips[rows].active = self._left[rows][:, PIP_TILES]


class SorterEnv(Sorter, TaskEnv):
    """Sorter as one env."""


class SorterVectorEnv(Sorter, TaskVectorEnv):
    """Sorter as a native vector env."""

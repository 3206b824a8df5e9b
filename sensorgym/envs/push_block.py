"""PushBlock: push a block into the goal. It shows tagged rays and contact."""

from collections.abc import Mapping
from typing import Any, ClassVar

import numpy as np
from gymnasium import spaces

from sensorgym.envs import palette
from sensorgym.envs.task import Task, TaskEnv, TaskVectorEnv
from sensorgym.sensors import ObservableSensor, RayPerceptionSensor, observable
from sensorgym.viewer import Viewer

WAIT, RIGHT, UP, LEFT, DOWN = range(5)
MOVES = np.array([(0, 0), (1, 0), (0, 1), (-1, 0), (0, -1)])
HALF, BLOCK, GOAL = 6.0, 1.0, 0.3  # halves of the arena's side, block's side and goal's depth
RADIUS, STRIDE = 0.5, 0.25  # the agent's radius, and the length of its step
LENGTH = 16  # the length of the default rays


class PushBlock(Task):
    """One wall is the goal. Pushing the block against it gives +1, and each step costs 0.005.

    The actions are wait, right, up, left and down. The env's own observation is the position of
    the agent, the block and the goal. ``info`` has ``success``.
    """

    default_sensors = (
        RayPerceptionSensor(  # 25 rays, evenly around the circle
            ["block", "goal", "wall"],
            LENGTH,
            rays_per_direction=12,
            max_degrees=172.8,
            order="right_to_left",
            rotate=False,
        ),
        ObservableSensor(),
    )
    keys: ClassVar[Mapping[tuple[str, ...], Any]] = {
        (): WAIT,
        ("right",): RIGHT,
        ("up",): UP,
        ("left",): LEFT,
        ("down",): DOWN,
    }

    @observable
    def touching(self) -> bool | np.ndarray:
        """Whether the agent is against the block."""
        gaps = self._block.distance(self._agent.position)
        touching: bool | np.ndarray = self.per_env(gaps < RADIUS + 1e-6)
        return touching

    def build(self, worlds: int) -> None:
        scene = self.scene
        self._block = scene.add_box((0, 0), (2 * BLOCK, 2 * BLOCK), tag="block", color=palette.GOLD)
        self._goal = scene.add_box((HALF, 0), (2 * GOAL, 2 * HALF), tag="goal", color=palette.GOOD)
        corners = HALF * np.array([(-1, -1), (1, -1), (1, 1), (-1, 1)])
        for i in range(4):
            scene.add_segment(corners[i - 1], corners[i], tag="wall", color=palette.WALL)
        self._agent = scene.add_circle((-3, 0), RADIUS, tag="agent", color=palette.AGENT)
        scene.add_observer(self._agent)
        self._success = np.zeros(worlds, bool)
        self.viewer = Viewer((-HALF - 0.5, -HALF - 0.5), (HALF + 0.5, HALF + 0.5), 38, self.fps)
        self.single_observation_space = spaces.Box(-1, 1, (6,))
        self.single_action_space = spaces.Discrete(5)

    def restart(self, rows: np.ndarray) -> None:
        side = self.uniform(rows, 0, 4).astype(int)
        self._goal[rows].position = (HALF - GOAL) * MOVES[1 + side]
        self._goal[rows].angle = side * np.pi / 2
        self._block[rows].position = self.uniform(rows, -2, 2, (2,))
        # The agent starts on a circle that is clear of the block and the goal.
        bearing = self.uniform(rows, -np.pi, np.pi)
        self._agent[rows].position = 4.8 * np.column_stack([np.cos(bearing), np.sin(bearing)])
        self._agent[rows].angle = 0
        self._success[rows] = False

    def advance(self, actions: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        block, wall = self._block.position, HALF - RADIUS
        agent = np.clip(self._agent.position + STRIDE * MOVES[actions], -wall, wall)
        # Push the block clear of the agent. If a wall stops the block, the agent stops too.
        contact = np.clip(agent, block - BLOCK, block + BLOCK) - agent
        gap = np.hypot(*contact.T)[:, None]
        pushed = block + contact * np.maximum(RADIUS / gap - 1, 0)
        block = np.clip(pushed, BLOCK - HALF, HALF - BLOCK)
        self._block.position, self._agent.position = block, agent + block - pushed
        self._agent.angle = np.where(actions == WAIT, self._agent.angle, (actions - 1) * np.pi / 2)
        self._success = self._goal.distance(block) <= BLOCK
        return self._success - 0.005, self._success

    def observe(self) -> np.ndarray:
        points = [shape.position for shape in (self._agent, self._block, self._goal)]
        return np.asarray(np.hstack(points) / HALF, np.float32)

    def report(self) -> dict[str, np.ndarray]:
        return {"success": self._success}

    @staticmethod
    def expert(obs: Mapping[str, np.ndarray]) -> int:
        """A scripted player that finds the block and the goal from where the rays end."""
        rays, angles = obs["rays"].reshape(25, 5), np.radians(np.linspace(-172.8, 172.8, 25))
        ends = LENGTH * rays[:, 4:] * np.column_stack([np.cos(angles), np.sin(angles)])
        on_block, on_goal = ends[rays[:, 0] > 0], ends[rays[:, 1] > 0]
        middle = (ends.min(axis=0) + ends.max(axis=0)) / 2  # the arena's centre

        def towards(point: np.ndarray) -> int:
            return 1 + int((MOVES[1:] @ point).argmax())

        if not len(on_block):
            return towards(middle)
        low, high = on_block.min(axis=0), on_block.max(axis=0)  # The near faces are in sight.
        block = np.where(low > 0, low + BLOCK, np.where(high < 0, high - BLOCK, (low + high) / 2))
        if len(on_goal) < 2:  # The block hides the goal.
            return towards(block)
        across = np.arange(2) == np.ptp(on_goal, axis=0).argmin()  # the axis across the goal
        push = MOVES[towards((on_goal.mean(axis=0) - middle) * across)]
        side = push[::-1] * (1 if push[::-1] @ block > 0 else -1)
        ahead, aside = push @ block, side @ block
        if ahead > BLOCK + RADIUS - 0.1:  # Behind the block: line up, and push.
            return towards(side if aside > 0.7 else push)
        return towards(-push if aside > BLOCK + RADIUS else -side)


class PushBlockEnv(PushBlock, TaskEnv):
    """PushBlock as one env."""


class PushBlockVectorEnv(PushBlock, TaskVectorEnv):
    """PushBlock as a native vector env."""

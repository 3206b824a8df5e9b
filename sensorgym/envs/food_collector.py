"""FoodCollector: eat the food and avoid the poison. It shows tagged rays."""

import enum
from collections.abc import Mapping
from typing import Any, ClassVar

import numpy as np
from gymnasium import spaces

from sensorgym.envs import palette
from sensorgym.envs._food_rules import (
    AGENT_RADIUS,
    FOOD,
    FORWARD,
    HALF,
    ITEM_RADIUS,
    LEFT,
    POISON,
    RIGHT,
    WAIT,
    Arena,
    deal,
    play,
)
from sensorgym.envs.task import Task, TaskEnv, TaskVectorEnv
from sensorgym.scene.rules import Rules
from sensorgym.sensors import ObservableSensor, RayPerceptionSensor, observable
from sensorgym.viewer import Viewer


class Meal(enum.IntEnum):
    NOTHING = 0
    FOOD = 1
    POISON = 2


class FoodCollector(Task):
    """An agent in a walled arena. Food gives +1 and poison −1; both grow again elsewhere.

    The actions are wait, forward, turn left and turn right. The env's own observation is the
    agent's position, heading and speed. ``info`` counts the ``food`` and ``poison`` eaten.
    """

    default_sensors = (
        RayPerceptionSensor(tags=["food", "poison", "wall"], length=20).stack(3),
        ObservableSensor(),
    )
    keys: ClassVar[Mapping[tuple[str, ...], Any]] = {
        (): WAIT,
        ("up",): FORWARD,
        ("left",): LEFT,
        ("right",): RIGHT,
        ("left", "up"): LEFT,
        ("right", "up"): RIGHT,
    }
    _names: list[Any] = [None]  # of the agents  # noqa: RUF012

    @observable
    def last_meal(self) -> Meal | np.ndarray:
        """What the agent ate last."""
        meal: Meal | np.ndarray = self.per_env(self._arena.meals)
        return meal

    @observable(low=0, high=1)
    def speed(self) -> float | np.ndarray:
        """The agent's speed, as a share of its top speed."""
        speed: float | np.ndarray = self.per_env(self._arena.speed)
        return speed

    def build(self, worlds: int) -> None:
        scene, agents = self.scene, len(self._names)
        kinds = [("food", palette.GOOD)] * FOOD + [("poison", palette.BAD)] * POISON
        shapes = [scene.add_circle((0, 0), ITEM_RADIUS, tag=tag, color=it) for tag, it in kinds]
        corners = HALF * np.array([(-1, -1), (1, -1), (1, 1), (-1, 1)])
        for i in range(4):
            scene.add_segment(corners[i - 1], corners[i], tag="wall", color=palette.WALL)
        for name in self._names:
            shapes.append(scene.add_circle((0, 0), AGENT_RADIUS, tag="agent", color=palette.AGENT))
            scene.add_observer(shapes[-1], agent=name)
        rows = worlds * agents
        self._arena = Arena(
            spots=np.zeros((worlds, 2, len(shapes))),
            random=self._random.state,
            due=np.zeros(worlds, bool),
            actions=np.zeros(rows, np.int64),
            heading=np.zeros((rows, 3)),
            speed=np.zeros(rows),
            meals=np.zeros(rows, np.int64),
            food=np.zeros(rows, np.int64),
            poison=np.zeros(rows, np.int64),
            rewards=np.zeros(rows, np.int64),
            obs=np.zeros((rows, 5), np.float32),
        )
        self._rules = Rules(scene.group(shapes), self._arena)
        self.viewer = Viewer((-HALF - 0.5, -HALF - 0.5), (HALF + 0.5, HALF + 0.5), 24, fps=25)
        self.single_observation_space = spaces.Box(-1, 1, (5,))
        self.single_action_space = spaces.Discrete(4)

    def restart(self, rows: np.ndarray) -> None:
        self._arena.due[rows] = True
        self._rules.run(deal)

    def advance(self, actions: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        arena = self._arena
        arena.actions[...] = actions
        self._rules.run(play)
        return arena.rewards.copy(), np.zeros(len(arena.due), bool)

    def observe(self) -> np.ndarray:
        return self._arena.obs.copy()

    def report(self) -> dict[str, np.ndarray]:
        return {"food": self._arena.food, "poison": self._arena.poison}

    @staticmethod
    def expert(obs: Mapping[str, np.ndarray]) -> int:
        """A scripted player that sees only the default sensors' rays."""
        food, poison, *solid, _, fraction = obs["rays"].reshape(3, 7, -1).transpose(2, 0, 1)
        wall = np.sum(solid, axis=0)  # In a team, the other agents are in the way too.
        near = 20 * fraction[:, :3] < (1.5, 1.2, 1.2)
        blocked = (poison[:, :3] * near).any(axis=1) | (wall[:, 0] * near[:, 0] > 0)  # per frame
        if blocked.any():  # Once the way is clear, move on before turning back.
            return LEFT if blocked[-1] else FORWARD
        food, distance = food[-1], 20 * fraction[-1]
        if food.any():
            ray = int(np.where(food, distance + np.array([-3, 0, 0, 1, 1, 2, 2]), np.inf).argmin())
            return FORWARD if ray == 0 else RIGHT if ray % 2 else LEFT
        return LEFT if distance[0] < 4 else FORWARD


class FoodCollectorEnv(FoodCollector, TaskEnv):
    """FoodCollector as one env."""


class FoodCollectorVectorEnv(FoodCollector, TaskVectorEnv):
    """FoodCollector as a native vector env."""

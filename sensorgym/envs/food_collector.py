"""FoodCollector: eat the food and avoid the poison. It shows tagged rays."""

import enum
import math
from collections.abc import Mapping
from typing import Any, ClassVar

import numpy as np
from gymnasium import spaces

from sensorgym._kernels import Array, helper, kernel
from sensorgym._random import next_uniform
from sensorgym.envs import palette
from sensorgym.envs.task import Task, TaskEnv, TaskVectorEnv
from sensorgym.sensors import ObservableSensor, RayPerceptionSensor, observable
from sensorgym.viewer import Viewer

WAIT, FORWARD, LEFT, RIGHT = range(4)
HALF = 10.0  # of the arena's side
FOOD = POISON = 10
AGENT_RADIUS, ITEM_RADIUS = 0.5, 0.6
STRIDE = 0.5  # a step at full speed
TURN = math.radians(70 / 3)  # the angle between two of the default rays


class Meal(enum.IntEnum):
    NOTHING = 0
    FOOD = 1
    POISON = 2


@helper
def _scatter(spots: Array, i: int, random: Array, world: int) -> None:
    """Put one thing where it is clear of the others."""
    for _ in range(50):
        x = (HALF - 1) * (2 * next_uniform(random, world) - 1)
        y = (HALF - 1) * (2 * next_uniform(random, world) - 1)
        crowded = False
        for j in range(spots.shape[2]):
            crowded |= (spots[world, 0, j] - x) ** 2 + (spots[world, 1, j] - y) ** 2 < 4
        if not crowded:
            break
    spots[world, 0, i], spots[world, 1, i] = x, y


@kernel
def _deal(spots: Array, random: Array, rows: Array) -> None:
    for world in rows:
        for i in range(spots.shape[2]):
            spots[world, 0, i] = math.inf
        for i in range(spots.shape[2]):
            _scatter(spots, i, random, world)


@kernel
def _play(
    actions: Array,
    spots: Array,
    motion: Array,
    meals: Array,
    eaten: Array,
    random: Array,
    moved: Array,
) -> int:
    """Move each agent and let it eat. List in ``moved`` the items that grew again elsewhere."""
    items, count = FOOD + POISON, 0
    turn_cos, turn_sin, limit = math.cos(TURN), math.sin(TURN), HALF - AGENT_RADIUS
    for world in range(len(spots)):
        for agent in range(actions.shape[1]):
            action, me = actions[world, agent], items + agent
            cos, sin = motion[world, agent, 0], motion[world, agent, 1]
            side = np.float64(action == LEFT) - np.float64(action == RIGHT)
            by_cos, by_sin = 1 + abs(side) * (turn_cos - 1), side * turn_sin
            cos, sin = cos * by_cos - sin * by_sin, sin * by_cos + cos * by_sin
            speed = 0.5 * (motion[world, agent, 2] + (action == FORWARD))
            x = min(max(spots[world, 0, me] + STRIDE * speed * cos, -limit), limit)
            y = min(max(spots[world, 1, me] + STRIDE * speed * sin, -limit), limit)
            for other in range(items, spots.shape[2]):
                gap = (spots[world, 0, other] - x) ** 2 + (spots[world, 1, other] - y) ** 2
                if other != me and gap < (2 * AGENT_RADIUS) ** 2:
                    x, y, speed = spots[world, 0, me], spots[world, 1, me], 0.0
            spots[world, 0, me], spots[world, 1, me] = x, y
            motion[world, agent, 0], motion[world, agent, 1] = cos, sin
            motion[world, agent, 2] = speed
            motion[world, agent, 3] += side * TURN
            for item in range(items):
                gap = (spots[world, 0, item] - x) ** 2 + (spots[world, 1, item] - y) ** 2
                if gap < (AGENT_RADIUS + ITEM_RADIUS) ** 2:
                    meals[world, agent] = 1 + (item >= FOOD)
                    eaten[world, agent, np.int64(item >= FOOD)] += 1
                    _scatter(spots, item, random, world)
                    moved[0, count], moved[1, count] = world, item
                    count += 1
    return count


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
    def last_meal(self) -> Meal | Array:
        """What the agent ate last."""
        meal: Meal | Array = self.per_env(self._meals[:, 0])
        return meal

    @observable(low=0, high=1)
    def speed(self) -> float | Array:
        """The agent's speed, as a share of its top speed."""
        speed: float | Array = self.per_env(self._motion[:, 0, 2])
        return speed

    def build(self, worlds: int) -> None:
        scene, agents = self.scene, len(self._names)
        kinds = [("food", palette.GOOD)] * FOOD + [("poison", palette.BAD)] * POISON
        self._items = scene.group(
            scene.add_circle((0, 0), ITEM_RADIUS, tag=tag, color=color) for tag, color in kinds
        )
        corners = HALF * np.array([(-1, -1), (1, -1), (1, 1), (-1, 1)])
        for i in range(4):
            scene.add_segment(corners[i - 1], corners[i], tag="wall", color=palette.WALL)
        bodies = []
        for name in self._names:
            bodies.append(scene.add_circle((0, 0), AGENT_RADIUS, tag="agent", color=palette.AGENT))
            scene.add_observer(bodies[-1], agent=name)
        self._bodies = scene.group(bodies)
        self._spots = np.zeros((worlds, 2, len(kinds) + agents))  # x and y of items, then agents
        self._motion = np.zeros((worlds, agents, 4))  # cos, sin, speed, angle
        self._meals = np.zeros((worlds, agents), np.int64)
        self._eaten = np.zeros((worlds, agents, 2), np.int64)
        self._moved = np.empty((2, worlds * agents * len(kinds)), np.int64)
        self.viewer = Viewer((-HALF - 0.5, -HALF - 0.5), (HALF + 0.5, HALF + 0.5), 24, fps=25)
        self.single_observation_space = spaces.Box(-1, 1, (5,))
        self.single_action_space = spaces.Discrete(4)

    def restart(self, rows: Array) -> None:
        _deal(self._spots, self._random.state, rows)
        angles = self.uniform(rows, -math.pi, math.pi, (len(self._names),))
        self._motion[rows] = np.stack([np.cos(angles), np.sin(angles), 0 * angles, angles], axis=2)
        self._meals[rows] = self._eaten[rows] = 0
        self._items[rows].position = self._spots[rows, :, : FOOD + POISON].swapaxes(1, 2)
        self._place_bodies()

    def advance(self, actions: Array) -> tuple[Array, Array]:
        return self._advance_agents(actions[:, None])[:, 0], np.zeros(len(actions), bool)

    def observe(self) -> Array:
        return self._observe_agents()[:, 0]

    def report(self) -> dict[str, Array]:
        return {"food": self._eaten[:, 0, 0], "poison": self._eaten[:, 0, 1]}

    @staticmethod
    def expert(obs: Mapping[str, Array]) -> int:
        """A scripted player that sees only the default sensors' rays."""
        food, poison, wall, _, fraction = obs["rays"].reshape(3, 7, 5).transpose(2, 0, 1)
        near = 20 * fraction[:, :3] < (1.5, 1.2, 1.2)
        blocked = (poison[:, :3] * near).any(axis=1) | (wall[:, 0] * near[:, 0] > 0)  # per frame
        if blocked.any():  # Once the way is clear, move on before turning back.
            return LEFT if blocked[-1] else FORWARD
        food, distance = food[-1], 20 * fraction[-1]
        if food.any():
            ray = int(np.where(food, distance + np.array([-3, 0, 0, 1, 1, 2, 2]), np.inf).argmin())
            return FORWARD if ray == 0 else RIGHT if ray % 2 else LEFT
        return LEFT if distance[0] < 4 else FORWARD

    def _advance_agents(self, actions: Array) -> Array:
        """Take an action for each world and agent, and return the rewards."""
        before = self._eaten[..., 0] - self._eaten[..., 1]
        state = (self._spots, self._motion, self._meals, self._eaten, self._random.state)
        count = _play(np.array(actions, np.int64), *state, self._moved)
        if count:
            worlds, items = self._moved[:, :count]
            self._items[worlds, items].position = self._spots[worlds, :, items]
        self._place_bodies()
        rewards: Array = self._eaten[..., 0] - self._eaten[..., 1] - before
        return rewards

    def _observe_agents(self) -> Array:
        obs = np.empty((*self._meals.shape, 5), np.float32)
        obs[..., 0], obs[..., 1] = self._spots[:, :, FOOD + POISON :].swapaxes(0, 1) / HALF
        obs[..., 2:] = self._motion[..., :3]
        return obs

    def _place_bodies(self) -> None:
        self._bodies.position = self._spots[:, :, FOOD + POISON :].swapaxes(1, 2)
        self._bodies.angle = self._motion[..., 3]


class FoodCollectorEnv(FoodCollector, TaskEnv):
    """FoodCollector as one env."""


class FoodCollectorVectorEnv(FoodCollector, TaskVectorEnv):
    """FoodCollector as a native vector env."""

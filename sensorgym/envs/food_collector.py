"""FoodCollector: eat the food and avoid the poison. It shows tagged rays, and compiled rules."""

import enum
import math
from collections.abc import Mapping, Sequence
from typing import Any, ClassVar, NamedTuple

import numpy as np
from gymnasium import spaces

from sensorgym.envs import palette
from sensorgym.envs.task import Task, TaskEnv, TaskVectorEnv
from sensorgym.kernels import helper, kernel, uniform
from sensorgym.sensors import ObservableSensor, RayPerceptionSensor, observable
from sensorgym.viewer import Viewer

WAIT, FORWARD, LEFT, RIGHT = range(4)
HALF = 10.0  # half the arena's side
FOOD = POISON = 10  # how many items there are of each kind
ITEMS = FOOD + POISON
AGENT_RADIUS, ITEM_RADIUS = 0.5, 0.6
SPACING = 2.0  # the least distance from a shape that is placed to any other
STRIDE = 0.5  # the length of a step at full speed
TURN = math.radians(70 / 3)  # the angle between two of the default rays


class Meal(enum.IntEnum):
    NOTHING = 0
    FOOD = 1
    POISON = 2


class Arena(NamedTuple):
    """The state of every world. The shapes are the food, then the poison, then the agents."""

    x: np.ndarray  # (world, shape)
    y: np.ndarray
    # The others have a row for each agent: world * agents + agent.
    angle: np.ndarray
    heading: np.ndarray  # the angle's cosine and sine
    speed: np.ndarray
    last_meal: np.ndarray
    food: np.ndarray  # how many items of this kind the agent has eaten
    poison: np.ndarray


@helper
def _place(xs: np.ndarray, ys: np.ndarray, streams: np.ndarray, world: int, shape: int) -> None:
    """Move a shape to a random place that is clear of the others."""
    for _ in range(50):
        x = (HALF - 1) * (2 * uniform(streams, world) - 1)
        y = (HALF - 1) * (2 * uniform(streams, world) - 1)
        is_crowded = False
        for other in range(xs.shape[1]):  # Without an early exit, the compiler vectorises this.
            is_crowded |= (xs[world, other] - x) ** 2 + (ys[world, other] - y) ** 2 < SPACING**2
        if not is_crowded:
            break
    xs[world, shape], ys[world, shape] = x, y


@kernel
def _restart(arena: Arena, streams: np.ndarray, worlds: np.ndarray) -> None:
    """Begin an episode in these worlds."""
    xs, ys, agents = arena.x, arena.y, arena.x.shape[1] - ITEMS
    for world in worlds:
        for shape in range(ITEMS + agents):
            xs[world, shape] = math.inf  # It is in nothing's way until it is placed.
        for shape in range(ITEMS + agents):
            _place(xs, ys, streams, world, shape)
        for row in range(world * agents, (world + 1) * agents):
            arena.angle[row] = angle = -math.pi + uniform(streams, world) * (2 * math.pi)
            arena.heading[row, 0], arena.heading[row, 1] = math.cos(angle), math.sin(angle)
            arena.speed[row] = arena.food[row] = arena.poison[row] = 0
            arena.last_meal[row] = Meal.NOTHING


@kernel
def _advance(
    arena: Arena, streams: np.ndarray, actions: np.ndarray, rewards: np.ndarray, eaten: np.ndarray
) -> None:
    """Move each agent and let it eat. Add to its reward, and mark the items that it ate."""
    xs, ys, heading, agents = arena.x, arena.y, arena.heading, arena.x.shape[1] - ITEMS
    limit, reach = HALF - AGENT_RADIUS, AGENT_RADIUS + ITEM_RADIUS
    for world in range(len(xs)):
        for agent in range(agents):
            row, me = world * agents + agent, ITEMS + agent

            # Turn. Rotating the heading is faster than taking the new angle's cosine and sine.
            side = np.float64(actions[row] == LEFT) - np.float64(actions[row] == RIGHT)
            by_cos, by_sin = 1 + abs(side) * (math.cos(TURN) - 1), side * math.sin(TURN)
            cos, sin = heading[row, 0], heading[row, 1]
            cos, sin = cos * by_cos - sin * by_sin, sin * by_cos + cos * by_sin
            heading[row, 0], heading[row, 1] = cos, sin
            arena.angle[row] += side * TURN

            # Move, unless another agent is in the way.
            speed = 0.5 * (arena.speed[row] + (actions[row] == FORWARD))
            x = min(max(xs[world, me] + STRIDE * speed * cos, -limit), limit)
            y = min(max(ys[world, me] + STRIDE * speed * sin, -limit), limit)
            for other in range(ITEMS, ITEMS + agents):
                squared_gap = (xs[world, other] - x) ** 2 + (ys[world, other] - y) ** 2
                if other != me and squared_gap < (2 * AGENT_RADIUS) ** 2:
                    x, y, speed = xs[world, me], ys[world, me], 0.0
            xs[world, me], ys[world, me], arena.speed[row] = x, y, speed

            # Eat. An item that is eaten grows again elsewhere.
            for item in range(ITEMS):
                if (xs[world, item] - x) ** 2 + (ys[world, item] - y) ** 2 < reach**2:
                    if item < FOOD:
                        arena.last_meal[row] = Meal.FOOD
                        arena.food[row] += 1
                        rewards[row] += 1
                    else:
                        arena.last_meal[row] = Meal.POISON
                        arena.poison[row] += 1
                        rewards[row] -= 1
                    _place(xs, ys, streams, world, item)
                    eaten[world, item] = True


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
    agent_names: Sequence[Any] = (None,)  # One agent needs no name. A team sets its own.

    @observable
    def last_meal(self) -> Meal | np.ndarray:
        """What the agent ate last."""
        meal: Meal | np.ndarray = self.per_env(self.arena.last_meal)
        return meal

    @observable(low=0, high=1)
    def speed(self) -> float | np.ndarray:
        """The agent's speed, as a fraction of its top speed."""
        speed: float | np.ndarray = self.per_env(self.arena.speed)
        return speed

    def build(self, worlds: int) -> None:
        scene, agents = self.scene, len(self.agent_names)
        kinds = [("food", palette.GOOD)] * FOOD + [("poison", palette.BAD)] * POISON
        self._items = scene.group(
            scene.add_circle((0, 0), ITEM_RADIUS, tag=tag, color=color) for tag, color in kinds
        )
        corners = HALF * np.array([(-1, -1), (1, -1), (1, 1), (-1, 1)])
        for i in range(4):
            scene.add_segment(corners[i - 1], corners[i], tag="wall", color=palette.WALL)
        bodies = []
        for name in self.agent_names:
            bodies.append(scene.add_circle((0, 0), AGENT_RADIUS, tag="agent", color=palette.AGENT))
            scene.add_observer(bodies[-1], agent=name)
        self._bodies = scene.group(bodies)
        rows = worlds * agents
        self.arena = Arena(
            x=np.zeros((worlds, ITEMS + agents)),
            y=np.zeros((worlds, ITEMS + agents)),
            angle=np.zeros(rows),
            heading=np.zeros((rows, 2)),
            speed=np.zeros(rows),
            last_meal=np.zeros(rows, np.int64),
            food=np.zeros(rows, np.int64),
            poison=np.zeros(rows, np.int64),
        )
        self.viewer = Viewer((-HALF - 0.5, -HALF - 0.5), (HALF + 0.5, HALF + 0.5), 24, fps=25)
        self.single_observation_space = spaces.Box(-1, 1, (5,))
        self.single_action_space = spaces.Discrete(4)

    def restart(self, rows: np.ndarray) -> None:
        _restart(self.arena, self.random_streams, rows)
        self._items[rows].position = self._positions(np.s_[rows, :ITEMS])
        self._move_bodies()

    def advance(self, actions: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        worlds = self.scene.worlds
        rewards, eaten = np.zeros(len(actions), np.int64), np.zeros((worlds, ITEMS), bool)
        _advance(self.arena, self.random_streams, actions.astype(np.int64), rewards, eaten)
        if eaten.any():  # Only the few items that moved are written to the scene.
            moved = np.divmod(np.flatnonzero(eaten), ITEMS)
            self._items[moved].position = self._positions(moved)
        self._move_bodies()
        return rewards, np.zeros(worlds, bool)

    def observe(self) -> np.ndarray:
        arena = self.arena
        obs = np.empty((len(arena.speed), 5), np.float32)
        obs[:, 0], obs[:, 1] = arena.x[:, ITEMS:].ravel() / HALF, arena.y[:, ITEMS:].ravel() / HALF
        obs[:, 2], obs[:, 3], obs[:, 4] = arena.heading[:, 0], arena.heading[:, 1], arena.speed
        return obs

    def report(self) -> dict[str, np.ndarray]:
        return {"food": self.arena.food, "poison": self.arena.poison}

    @staticmethod
    def expert(obs: Mapping[str, np.ndarray]) -> int:
        """A scripted player that sees only the default sensors' rays."""
        food, poison, *solid, _, fraction = obs["rays"].reshape(3, 7, -1).transpose(2, 0, 1)
        wall = np.sum(solid, axis=0)  # In a team, other agents count as walls.
        near = 20 * fraction[:, :3] < (1.5, 1.2, 1.2)
        blocked = (poison[:, :3] * near).any(axis=1) | (wall[:, 0] * near[:, 0] > 0)  # per frame
        if blocked.any():  # Once the way is clear, move on before turning back.
            return LEFT if blocked[-1] else FORWARD
        food, distance = food[-1], 20 * fraction[-1]
        if food.any():
            ray = int(np.where(food, distance + np.array([-3, 0, 0, 1, 1, 2, 2]), np.inf).argmin())
            return FORWARD if ray == 0 else RIGHT if ray % 2 else LEFT
        return LEFT if distance[0] < 4 else FORWARD

    def _move_bodies(self) -> None:
        """Copy the agents' poses from the arena to the scene, where the sensors see them."""
        self._bodies.position = self._positions(np.s_[:, ITEMS:])
        self._bodies.angle = self.arena.angle.reshape(self.scene.worlds, -1)

    def _positions(self, index: Any) -> np.ndarray:
        """The (x, y) of the arena's shapes at an index of (world, shape)."""
        return np.stack([self.arena.x[index], self.arena.y[index]], axis=-1)


class FoodCollectorEnv(FoodCollector, TaskEnv):
    """FoodCollector as one env."""


class FoodCollectorVectorEnv(FoodCollector, TaskVectorEnv):
    """FoodCollector as a native vector env."""

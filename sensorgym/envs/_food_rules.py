"""The rules of FoodCollector, compiled. Its ``shapes`` are the items, then the agents."""

import math
from typing import Any, NamedTuple

import numpy as np

from sensorgym._base.arrays import Array
from sensorgym._numba import helper, kernel
from sensorgym.core.random import next_uniform
from sensorgym.scene.rules import Extras, Tables, move, turn

WAIT, FORWARD, LEFT, RIGHT = range(4)
HALF = 10.0  # of the arena's side
FOOD = POISON = 10
ITEMS = FOOD + POISON
AGENT_RADIUS, ITEM_RADIUS = 0.5, 0.6
STRIDE = 0.5  # a step at full speed
TURN = math.radians(70 / 3)  # the angle between two of the default rays


class Arena(NamedTuple):
    """The state of every world. From ``actions`` on, a row is ``world * agents + agent``."""

    spots: Array  # (world, x or y, shape)
    random: Array
    due: Array  # the worlds that `deal` is to begin anew
    actions: Array
    heading: Array  # cos, sin, angle
    speed: Array
    meals: Array
    food: Array
    poison: Array
    rewards: Array
    obs: Array


@helper
def _scatter(t: Tables, shapes: Array, spots: Array, random: Array, world: int, i: int) -> None:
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
    move(t, world, shapes[i], x, y)


@helper
def _touches(spots: Array, world: int, item: int, x: float, y: float) -> bool:
    gap = (spots[world, 0, item] - x) ** 2 + (spots[world, 1, item] - y) ** 2
    return bool(gap < (AGENT_RADIUS + ITEM_RADIUS) ** 2)


@helper
def _show(t: Tables, shapes: Array, arena: Arena, world: int, me: int, row: int) -> None:
    """Pose an agent's body, and write its observation."""
    x, y, obs = arena.spots[world, 0, me], arena.spots[world, 1, me], arena.obs
    move(t, world, shapes[me], x, y)
    turn(t, world, shapes[me], arena.heading[row, 2])
    obs[row, 0], obs[row, 1], obs[row, 4] = x / HALF, y / HALF, arena.speed[row]
    obs[row, 2], obs[row, 3] = arena.heading[row, 0], arena.heading[row, 1]


@kernel
def deal(tables: tuple[Any, ...], extras: Extras, shapes: Array, state: tuple[Any, ...]) -> None:
    """Begin an episode in the worlds that are due."""
    t, arena, agents = Tables(*tables), Arena(*state), len(shapes) - ITEMS
    for world in range(len(arena.due)):
        if not arena.due[world]:
            continue
        arena.due[world] = False
        for i in range(len(shapes)):
            arena.spots[world, 0, i] = math.inf
        for i in range(len(shapes)):
            _scatter(t, shapes, arena.spots, arena.random, world, i)
        for agent in range(agents):
            row, heading = world * agents + agent, arena.heading
            heading[row, 2] = angle = -math.pi + next_uniform(arena.random, world) * (2 * math.pi)
            heading[row, 0], heading[row, 1] = math.cos(angle), math.sin(angle)
            arena.speed[row] = 0 * angle  # Seeded readings have this sign on their zero.
            arena.meals[row] = arena.food[row] = arena.poison[row] = 0
            _show(t, shapes, arena, world, ITEMS + agent, row)


@kernel
def play(tables: tuple[Any, ...], extras: Extras, shapes: Array, state: tuple[Any, ...]) -> None:
    """Move each agent and let it eat. What it ate grows again elsewhere."""
    t, arena, agents = Tables(*tables), Arena(*state), len(shapes) - ITEMS
    spots, heading = arena.spots, arena.heading
    turn_cos, turn_sin, limit = math.cos(TURN), math.sin(TURN), HALF - AGENT_RADIUS
    for world in range(len(spots)):
        for agent in range(agents):
            row, me = world * agents + agent, ITEMS + agent
            action, cos, sin = arena.actions[row], heading[row, 0], heading[row, 1]
            side = np.float64(action == LEFT) - np.float64(action == RIGHT)
            by_cos, by_sin = 1 + abs(side) * (turn_cos - 1), side * turn_sin
            cos, sin = cos * by_cos - sin * by_sin, sin * by_cos + cos * by_sin
            speed = 0.5 * (arena.speed[row] + (action == FORWARD))
            x = min(max(spots[world, 0, me] + STRIDE * speed * cos, -limit), limit)
            y = min(max(spots[world, 1, me] + STRIDE * speed * sin, -limit), limit)
            for other in range(ITEMS, len(shapes)):
                gap = (spots[world, 0, other] - x) ** 2 + (spots[world, 1, other] - y) ** 2
                if other != me and gap < (2 * AGENT_RADIUS) ** 2:
                    x, y, speed = spots[world, 0, me], spots[world, 1, me], 0.0
            spots[world, 0, me], spots[world, 1, me] = x, y
            heading[row, 0], heading[row, 1], arena.speed[row] = cos, sin, speed
            heading[row, 2] += side * TURN
            _show(t, shapes, arena, world, me, row)
            arena.rewards[row] = 0
            eats = False
            for item in range(ITEMS):  # With no branch in it, this loop is vectorised.
                eats |= _touches(spots, world, item, x, y)
            if not eats:
                continue
            for item in range(ITEMS):
                if _touches(spots, world, item, x, y):
                    if item < FOOD:
                        arena.meals[row] = 1
                        arena.food[row] += 1
                        arena.rewards[row] += 1
                    else:
                        arena.meals[row] = 2
                        arena.poison[row] += 1
                        arena.rewards[row] -= 1
                    _scatter(t, shapes, spots, arena.random, world, item)

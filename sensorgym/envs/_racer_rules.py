"""The rules of Racer, compiled."""

import math
from typing import Any, NamedTuple

from sensorgym._base.arrays import Array
from sensorgym._numba import kernel
from sensorgym.scene.rules import ANGLE, COS, SIN, Extras, Tables, X, Y, is_within, move, turn

HALF_WIDTH, HALF_HEIGHT = 14.5, 11.5  # of the bitmap, whose centre is the origin
RADIUS = 0.45
STRIDE, TURN = 0.45, 0.2  # a step at full speed, and its turn at full lock
TRACK, CAR = range(2)  # their places in `shapes`


class Race(NamedTuple):
    """The state of every world."""

    actions: Array  # steering and throttle
    speed: Array
    laps: Array
    crashed: Array
    cross: Array  # These two products of the old and the new position
    dot: Array
    swept: Array  # give the angle between them.
    rewards: Array
    obs: Array


@kernel
def drive(tables: tuple[Any, ...], extras: Extras, shapes: Array, state: tuple[Any, ...]) -> bool:
    """Move each car, and see whether it crashed. If an action is NaN, only return False."""
    t, race, car = Tables(*tables), Race(*state), shapes[CAR]
    for action in race.actions.flat:
        if math.isnan(action):
            return False
    for world in range(len(race.speed)):
        steering = min(max(race.actions[world, 0], -1.0), 1.0)
        throttle = min(max(race.actions[world, 1], -1.0), 1.0)
        race.speed[world] = speed = max(0.92 * race.speed[world] + 0.08 * throttle, 0.0)
        turn(t, world, car, t.pose[world, ANGLE, car] + TURN * steering * math.sqrt(speed))
        x, y = t.pose[world, X, car], t.pose[world, Y, car]
        dx, dy = STRIDE * speed * t.pose[world, COS, car], STRIDE * speed * t.pose[world, SIN, car]
        move(t, world, car, x + dx, y + dy)
        race.cross[world], race.dot[world] = x * dy - y * dx, x * (x + dx) + y * (y + dy)
        race.crashed[world] = is_within(t, extras, world, shapes[TRACK], x + dx, y + dy, RADIUS)
    return True


@kernel
def pay(tables: tuple[Any, ...], extras: Extras, shapes: Array, state: tuple[Any, ...]) -> None:
    """Count the angle that each car swept toward its laps, and give its reward."""
    race = Race(*state)
    for world in range(len(race.speed)):
        laps = race.swept[world] / (2 * math.pi)
        race.laps[world] += laps
        race.rewards[world] = 10 * laps - race.crashed[world]


@kernel
def look(tables: tuple[Any, ...], extras: Extras, shapes: Array, state: tuple[Any, ...]) -> None:
    """Write each car's position, heading and speed to ``obs``."""
    pose, race, car = Tables(*tables).pose, Race(*state), shapes[CAR]
    for world in range(len(race.speed)):
        race.obs[world, 0] = min(max(pose[world, X, car] / HALF_WIDTH, -1.0), 1.0)
        race.obs[world, 1] = min(max(pose[world, Y, car] / HALF_HEIGHT, -1.0), 1.0)
        race.obs[world, 2], race.obs[world, 3] = pose[world, COS, car], pose[world, SIN, car]
        race.obs[world, 4] = race.speed[world]

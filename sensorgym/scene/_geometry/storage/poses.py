"""Reads and writes the poses of shapes, and keeps the broad phase up to date."""

import math
from typing import Any

from sensorgym._base.arrays import Array
from sensorgym._jit import helper, interpreted, kernel
from sensorgym.scene._geometry.storage.broadphase import unindex
from sensorgym.scene._geometry.storage.tables import ANGLE, COS, SIN, Tables, X, Y


@helper
def _put(t: Tables, world: int, shape: int, x: float, y: float) -> bool:
    """Set a position, and return whether the shape's entry in the broad phase is now stale."""
    pose = t.pose
    is_stale = t.cell_size != 0 and (pose[world, X, shape] != x or pose[world, Y, shape] != y)
    pose[world, X, shape], pose[world, Y, shape] = x, y
    return is_stale


@helper
def move(t: Tables, world: int, shape: int, x: float, y: float) -> None:
    """Set a shape's position, which must be finite."""
    if _put(t, world, shape, x, y):
        unindex(t, shape)


@helper
def turn(t: Tables, world: int, shape: int, angle: float) -> None:
    """Set a shape's angle, which must be finite."""
    pose = t.pose
    pose[world, COS, shape], pose[world, SIN, shape] = math.cos(angle), math.sin(angle)
    pose[world, ANGLE, shape] = angle


# For one shape, plain Python is quicker than the overhead of calling a kernel.
_put_one, _unindex_one, turn_one = interpreted(_put), interpreted(unindex), interpreted(turn)


def move_one(t: Tables, world: int, shape: int, x: float, y: float) -> None:
    """`move`, for a call from Python."""
    if _put_one(t, world, shape, x, y):
        _unindex_one(t, shape)


@kernel
def gather(pose: Array, worlds: Array, shapes: Array, field: int, out: Array) -> None:
    """Fill a row of ``out`` for each shape in its world with its pose, from ``field`` on."""
    for i in range(len(shapes)):
        for j in range(out.shape[1]):
            out[i, j] = pose[worlds[i], field + j, shapes[i]]


@kernel
def scatter(
    tables: tuple[Any, ...], worlds: Array, shapes: Array, field: int, values: Array
) -> bool:
    """Set a field of each shape in its world. Sets nothing and returns False for NaN or inf."""
    t = Tables(*tables)  # numba unboxes a plain tuple faster.
    for i in range(len(values)):
        for j in range(values.shape[1]):
            if not math.isfinite(values[i, j]):
                return False
    for i in range(len(shapes)):
        world, shape = worlds[i], shapes[i]
        if field == X:
            move(t, world, shape, values[i, 0], values[i, 1])
        elif field == ANGLE:
            turn(t, world, shape, values[i, 0])
        else:
            t.pose[world, field, shape] = values[i, 0]
    return True

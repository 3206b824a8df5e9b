"""The arrays that hold a scene, as kernels see them."""

from typing import NamedTuple

import numpy as np

from sensorgym._base.arrays import Array
from sensorgym._numba import helper

CIRCLE, SEGMENT, BOX, POLYGON, BITMAP = range(5)

# Fields of `pose`. Poses are float64, so a scene far from the origin reads like one near it.
X, Y, COS, SIN, ACTIVE, ANGLE = range(6)

# Columns of `form`. HALF_X and HALF_Y are half the size of a box or bitmap, or the vector from a
# segment's middle to its end. RADIUS rounds any shape but a bitmap. BOUND encloses the shape.
HALF_X, HALF_Y, RADIUS, BOUND = range(4)

# Columns of `meta`. A shape is part of the body of the observer OWNER. A polygon has COUNT
# vertices from START; a bitmap has COUNT rows of COLUMNS cells from START.
KIND, TAG, OWNER, COLOR, START, COUNT, COLUMNS, LOOSE = range(8)

# Stands for the solid outside of a world's bounds: as a shape's number in hits, and as an OWNER.
OUTSIDE = -2


class Tables(NamedTuple):
    """The shapes, which all worlds share, and their poses in each world."""

    pose: Array  # (world, field, shape)
    form: Array  # (shape, column)
    meta: Array  # (shape, column)
    vertices: Array  # (vertex, 2), each about its polygon's centre
    cells: Array  # every bitmap's clearance field, end to end
    loose: Array  # how many shapes the broad phase leaves out, then those shapes
    starts: Array  # (world, bucket + 1): where each bucket begins in `members`
    members: Array  # (world, shape in the broad phase)
    cell_size: float  # of the broad phase; 0 without one
    stride: int  # buckets from one row of its cells to the next


def width_of(t: Tables, shape: int) -> float:
    """How wide a shape is where it is narrowest, whichever way it is turned."""
    kind, core = t.meta[shape, KIND], 0.0
    if kind == POLYGON:
        points = t.vertices[t.meta[shape, START] :][: t.meta[shape, COUNT]]
        x, y = (np.roll(points, 1, axis=0) - points).T
        turns = np.arctan2(y, x)
        core = np.ptp(points @ [-np.sin(turns), np.cos(turns)], axis=0).min()
    elif kind >= BOX:
        core = 2 * min(t.form[shape, HALF_X], t.form[shape, HALF_Y])
    return float(core + 2 * t.form[shape, RADIUS])


@helper
def into_shape(t: Tables, world: int, shape: int, x: float, y: float) -> tuple[float, float]:
    """A point of the world, in a shape's own frame."""
    dx, dy = x - t.pose[world, X, shape], y - t.pose[world, Y, shape]
    cos, sin = t.pose[world, COS, shape], t.pose[world, SIN, shape]
    return dx * cos + dy * sin, dy * cos - dx * sin


@helper
def out_of_shape(t: Tables, world: int, shape: int, x: float, y: float) -> tuple[float, float]:
    """A point of a shape's own frame, in the world."""
    cos, sin = t.pose[world, COS, shape], t.pose[world, SIN, shape]
    return t.pose[world, X, shape] + x * cos - y * sin, t.pose[world, Y, shape] + x * sin + y * cos


@helper
def corner_count(t: Tables, shape: int) -> int:
    """How many points the shape's outline has before it is rounded."""
    kind = t.meta[shape, KIND]
    return t.meta[shape, COUNT] if kind == POLYGON else 4 if kind >= BOX else kind + 1


@helper
def corner(t: Tables, shape: int, i: int) -> tuple[float, float]:
    """A point of that outline, in the shape's own frame."""
    kind = t.meta[shape, KIND]
    if kind == POLYGON:
        vertex = t.meta[shape, START] + i
        return t.vertices[vertex, 0], t.vertices[vertex, 1]
    x, y = t.form[shape, HALF_X], t.form[shape, HALF_Y]
    if kind == SEGMENT:
        return (x, y) if i else (-x, -y)
    return (x if 0 < i < 3 else -x), (y if i > 1 else -y)

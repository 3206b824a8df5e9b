"""`Tables`: the arrays that hold a scene's shapes, and the names of their columns."""

from typing import Any, NamedTuple

import numpy as np

from sensorgym._base.arrays import Array
from sensorgym._jit import helper, interpreted

CIRCLE, SEGMENT, BOX, POLYGON, BITMAP = range(5)

# Fields of `pose`. Poses are float64, so a scene far from the origin reads like one near it.
X, Y, COS, SIN, ACTIVE, ANGLE = range(6)

# Columns of `extents`. HALF_X and HALF_Y are half the size of a box or bitmap, or the vector from a
# segment's middle to its end. RADIUS inflates any shape but a bitmap. BOUND is the bounding radius.
HALF_X, HALF_Y, RADIUS, BOUND = range(4)

# Columns of `meta`. OWNER is the observer whose body the shape is part of, or else the shape; see
# also `private_to`. A polygon has COUNT vertices from START; a bitmap has COUNT rows of COLUMNS
# cells from START.
KIND, TAG, OWNER, COLOR, START, COUNT, COLUMNS, UNINDEXED = range(8)

OUTSIDE = -2
"""The number that stands for the solid outside of a world's bounds, as a shape or as an owner."""


class Tables(NamedTuple):
    """The shapes, which all worlds share, and their poses in each world."""

    pose: Array  # (world, field, shape)
    extents: Array  # (shape, column)
    meta: Array  # (shape, column)
    vertices: Array  # (vertex, 2), relative to the polygon's centre
    cells: Array  # every bitmap's clearance field, concatenated
    unindexed: Array  # how many shapes the broad phase leaves out, then those shapes
    starts: Array  # (world, bucket + 1): where each bucket begins in `members`
    members: Array  # (world, index): the shapes in the broad phase, sorted by bucket
    cell_size: float  # of the broad phase's grid; 0 if there is no broad phase
    stride: int  # how many buckets apart two rows of that grid are


def width_of(t: Tables, shape: int) -> float:
    """The width of a shape in the direction in which it is narrowest."""
    kind, core = t.meta[shape, KIND], 0.0
    if kind == POLYGON:
        points = t.vertices[t.meta[shape, START] :][: t.meta[shape, COUNT]]
        x, y = (np.roll(points, 1, axis=0) - points).T
        angles = np.arctan2(y, x)
        core = np.ptp(points @ [-np.sin(angles), np.cos(angles)], axis=0).min()
    elif kind >= BOX:
        core = 2 * min(t.extents[shape, HALF_X], t.extents[shape, HALF_Y])
    return float(core + 2 * t.extents[shape, RADIUS])


@helper
def private_to(observer: Any) -> Any:
    """The OWNER of a part of an observer's body that no other observer can see."""
    return OUTSIDE - 1 - observer


private = interpreted(private_to)  # for calls from Python


@helper
def is_seen(owner: Any, eye: Any) -> Any:
    """Whether a shape with this OWNER is seen.

    ``eye`` is the observer, or `private_to` it if it sees its own body. An ordinary shape is seen
    unless its owner is the eye. A private one, whose owner is below OUTSIDE, is seen only then.
    """
    return (owner == eye) == (owner < OUTSIDE)


@helper
def to_local(t: Tables, world: int, shape: int, x: float, y: float) -> tuple[float, float]:
    """Transform a point from the world to a shape's own frame."""
    dx, dy = x - t.pose[world, X, shape], y - t.pose[world, Y, shape]
    cos, sin = t.pose[world, COS, shape], t.pose[world, SIN, shape]
    return dx * cos + dy * sin, dy * cos - dx * sin


@helper
def to_world(t: Tables, world: int, shape: int, x: float, y: float) -> tuple[float, float]:
    """Transform a point from a shape's own frame to the world."""
    cos, sin = t.pose[world, COS, shape], t.pose[world, SIN, shape]
    return t.pose[world, X, shape] + x * cos - y * sin, t.pose[world, Y, shape] + x * sin + y * cos


@helper
def corner_count(t: Tables, shape: int) -> int:
    """How many vertices a shape has: 1 for a circle, 2 for a segment, 4 for a box or bitmap."""
    kind = t.meta[shape, KIND]
    return t.meta[shape, COUNT] if kind == POLYGON else 4 if kind >= BOX else kind + 1


@helper
def corner(t: Tables, shape: int, i: int) -> tuple[float, float]:
    """The vertex ``i`` of a shape, in its own frame and ignoring its radius."""
    kind = t.meta[shape, KIND]
    if kind == POLYGON:
        vertex = t.meta[shape, START] + i
        return t.vertices[vertex, 0], t.vertices[vertex, 1]
    x, y = t.extents[shape, HALF_X], t.extents[shape, HALF_Y]
    if kind == SEGMENT:
        return (x, y) if i else (-x, -y)
    return (x if 0 < i < 3 else -x), (y if i > 1 else -y)

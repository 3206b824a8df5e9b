"""Tests whether two shapes overlap.

They do if the outline of either one hits the other. An outline is tested by casting a ray along
each of its edges, as thick as the shape's radius.
"""

import math

from sensorgym._jit import helper
from sensorgym.scene._geometry.queries.bitmaps import cell_range, clearance_at, from_cells, to_cells
from sensorgym.scene._geometry.queries.shapes import cast_shape
from sensorgym.scene._geometry.storage.tables import (
    BITMAP,
    BOUND,
    BOX,
    CIRCLE,
    KIND,
    RADIUS,
    Tables,
    X,
    Y,
    corner,
    corner_count,
    to_local,
    to_world,
)


@helper
def _point(t: Tables, world: int, shape: int, column: int, row: int, i: int) -> tuple[float, float]:
    """A corner of a shape, or of one cell of a bitmap, in the world."""
    if t.meta[shape, KIND] == BITMAP:
        x, y = from_cells(t, shape, column + (0 < i < 3), row + (i > 1))
    else:
        x, y = corner(t, shape, i)
    return to_world(t, world, shape, x, y)


@helper
def _outline_meets(
    t: Tables, world: int, shape: int, other: int, dx: float, dy: float, eps: float
) -> bool:
    """Whether the outline of a shape, moved by (dx, dy), meets another shape."""
    is_bitmap, count = t.meta[shape, KIND] == BITMAP, corner_count(t, shape)
    left, right, bottom, top = 0, 1, 0, 1
    if is_bitmap:
        x, y = t.pose[world, X, other] - dx, t.pose[world, Y, other] - dy
        x, y = to_local(t, world, shape, x, y)
        x, y, scale = to_cells(t, shape, x, y)
        left, right, bottom, top = cell_range(t, shape, x, y, t.extents[other, BOUND] * scale + 1)
    for row in range(bottom, top):
        for column in range(left, right):
            if is_bitmap and clearance_at(t, shape, column, row):
                continue
            for i in range(count if count > 2 else 1):
                ax, ay = _point(t, world, shape, column, row, i)
                bx, by = _point(t, world, shape, column, row, (i + 1) % count)
                length = math.hypot(bx - ax, by - ay)
                ux, uy = ((bx - ax) / length, (by - ay) / length) if length else (1.0, 0.0)
                ray, limit = (ax + dx, ay + dy, ux, uy), length + eps
                if cast_shape(t, world, other, ray, t.extents[shape, RADIUS], limit) <= limit:
                    return True
    return False


@helper
def overlap(
    t: Tables, world: int, shape: int, other: int, dx: float, dy: float, eps: float
) -> bool:
    """Whether a shape, moved by (dx, dy), meets another whose bounding circle meets its own."""
    kind, other_kind = t.meta[shape, KIND], t.meta[other, KIND]
    if kind == CIRCLE and other_kind == CIRCLE:
        return True
    if (kind, t.extents[shape, BOUND]) > (other_kind, t.extents[other, BOUND]):
        shape, other, dx, dy = other, shape, -dx, -dy
    # A box, polygon or bitmap may contain the other shape whole, so test both ways.
    for _ in range(1 if t.meta[shape, KIND] < BOX else 2):
        if _outline_meets(t, world, shape, other, dx, dy, eps):
            return True
        shape, other, dx, dy = other, shape, -dx, -dy
    return False

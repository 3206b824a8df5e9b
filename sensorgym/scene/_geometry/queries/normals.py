"""Which way a shape's outline faces at a point of it."""

import math

import numpy as np

from sensorgym._base.arrays import Index
from sensorgym._numba import helper
from sensorgym.scene._geometry.queries.bitmaps import to_cells
from sensorgym.scene._geometry.queries.shapes import closest_on_outline
from sensorgym.scene._geometry.storage.tables import (
    BITMAP,
    BOX,
    CIRCLE,
    COS,
    HALF_X,
    HALF_Y,
    KIND,
    RADIUS,
    SIN,
    Tables,
    into_shape,
)


@helper
def _local_normal(t: Tables, shape: Index, x: float, y: float) -> tuple[float, float]:
    """A normal of any length and either sign, in the shape's own frame."""
    kind, is_round = t.meta[shape, KIND], t.form[shape, RADIUS] > 0
    if kind == CIRCLE:
        return x, y
    if kind == BITMAP:
        x, y, _ = to_cells(t, shape, x, y)
        return (1.0, 0.0) if abs(x - np.rint(x)) < abs(y - np.rint(y)) else (0.0, 1.0)
    if kind == BOX and not is_round:
        at_end = abs(x) - t.form[shape, HALF_X] > abs(y) - t.form[shape, HALF_Y]
        return (1.0, 0.0) if at_end else (0.0, 1.0)
    px, py, along_x, along_y = closest_on_outline(t, shape, x, y)
    return (x - px, y - py) if is_round else (along_y, -along_x)


@helper
def normal_at(
    t: Tables, world: int, shape: Index, x: float, y: float, dx: float, dy: float
) -> tuple[float, float]:
    """The unit normal that faces a ray of direction (dx, dy), where it meets a shape at (x, y)."""
    px, py = into_shape(t, world, shape, x, y)
    px, py = _local_normal(t, shape, px, py)
    cos, sin = t.pose[world, COS, shape], t.pose[world, SIN, shape]
    nx, ny = px * cos - py * sin, px * sin + py * cos
    scale = math.copysign(1.0, -(nx * dx + ny * dy)) / math.sqrt(nx * nx + ny * ny + 1e-300)
    return nx * scale, ny * scale

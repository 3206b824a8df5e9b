"""Represents the solid outside of a world by up to four temporary boxes."""

import math

from sensorgym._jit import helper
from sensorgym.scene._geometry.storage.bounds import Edges
from sensorgym.scene._geometry.storage.tables import (
    ACTIVE,
    BOUND,
    BOX,
    COLOR,
    COS,
    HALF_X,
    HALF_Y,
    KIND,
    OUTSIDE,
    OWNER,
    RADIUS,
    SEGMENT,
    SIN,
    TAG,
    Tables,
    X,
    Y,
)

_MAX_DEPTH = 1e5  # A box is at most this many worlds deep, which keeps its face exact.


@helper
def put_outside(
    t: Tables, n: int, edges: Edges, x: float, y: float, reach: float, faces: bool
) -> int:
    """Append a box for each side within reach of a point to ``n`` shapes; return the new count.

    With ``faces``, a point inside the bounds gets segments instead, which rays test faster.
    """
    low_x, low_y, high_x, high_y = edges[:4]
    depth = min(2 * reach, _MAX_DEPTH * (high_x - low_x + high_y - low_y))
    faces &= (low_x < x < high_x) and (low_y < y < high_y)
    for side in range(4):
        left = max(x - depth, high_x) if side == 0 else x - depth
        right = min(x + depth, low_x) if side == 1 else x + depth
        bottom = max(y - depth, high_y) if side == 2 else y - depth
        top = min(y + depth, low_y) if side == 3 else y + depth
        if max(left - x, x - right, bottom - y, y - top) > 0.501 * depth:
            continue
        if faces:
            left, right = max(left, low_x), min(right, high_x)
            bottom, top = max(bottom, low_y), min(top, high_y)
        half_x, half_y = 0.5 * (right - left), 0.5 * (top - bottom)
        t.pose[0, X, n], t.pose[0, Y, n] = left + half_x, bottom + half_y
        t.pose[0, COS, n], t.pose[0, SIN, n], t.pose[0, ACTIVE, n] = 1.0, 0.0, 1.0
        t.extents[n, HALF_X], t.extents[n, HALF_Y], t.extents[n, RADIUS] = half_x, half_y, 0.0
        t.extents[n, BOUND] = math.sqrt(half_x * half_x + half_y * half_y)
        t.meta[n, KIND], t.meta[n, OWNER] = SEGMENT if faces else BOX, OUTSIDE
        t.meta[n, TAG], t.meta[n, COLOR] = edges.tag, edges.color
        n += 1
    return n

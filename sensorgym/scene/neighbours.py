"""Lists the shapes whose centres are nearest to an observer."""

import math
from typing import Any

import numpy as np

from sensorgym._feed import HOLD
from sensorgym._kernels import Array, helper, kernel
from sensorgym.scene.bitmaps import clearance_at, from_cells, to_cells, window
from sensorgym.scene.broadphase import nearby
from sensorgym.scene.tables import (
    BITMAP,
    KIND,
    TAG,
    Tables,
    X,
    Y,
    into_shape,
    observer_frame,
    out_of_shape,
)

_GRAIN = 2.0**-30  # Fractions are compared to this grain, so that rounding breaks no tie.


@helper
def _offer(best: Array, count: int, ahead: float, left: float, slot: int) -> int:
    """Insert an entity into the sorted list. Ties go to the first tag, then ahead, then left."""
    square = np.rint((ahead * ahead + left * left) / _GRAIN) * _GRAIN
    if square > 1:
        return count
    key = (square, float(slot), -np.rint(ahead / _GRAIN), -np.rint(left / _GRAIN))
    i = count
    while i > 0 and key < (best[i - 1, 0], best[i - 1, 1], best[i - 1, 2], best[i - 1, 3]):
        for j in range(6):
            best[i, j] = best[i - 1, j]
        i -= 1
    best[i, 0], best[i, 1], best[i, 2], best[i, 3] = key
    best[i, 4], best[i, 5] = ahead, left
    return min(count + 1, len(best) - 1)


@kernel
def list_nearest(
    start: int,
    stop: int,
    tables: tuple[Any, ...],
    slots: Array,
    observers: Array,
    mode: Array,
    mirror: float,
    rotate: bool,
    reach: float,
    out: Array,
) -> None:
    """Fill ``out``, which is (row, entity, column), with 1, ahead, left and the tag's one-hot."""
    t = Tables(*tables)
    found = np.empty(len(t.form) + 1, np.int64)
    best = np.empty((out.shape[1] + 1, 6))
    for row in range(start, stop):
        if mode[row] == HOLD:
            continue
        world, observer, count = observers[row, 0], observers[row, 1], 0
        x, y, cos, sin = observer_frame(t, world, observer, rotate, 1.0, 0.0)
        cos, sin = cos / reach, sin / reach
        for shape in found[: nearby(t, slots, world, observer, x, y, reach, found)]:
            slot = slots[t.meta[shape, TAG]]
            if t.meta[shape, KIND] != BITMAP:
                dx, dy = t.pose[world, X, shape] - x, t.pose[world, Y, shape] - y
                count = _offer(
                    best, count, dx * cos + dy * sin, (dy * cos - dx * sin) * mirror, slot
                )
                continue
            px, py = into_shape(t, world, shape, x, y)
            px, py, scale = to_cells(t, shape, px, py)
            left, right, bottom, top = window(t, shape, px, py, math.ceil(reach * scale))
            for line in range(bottom, top):
                column = left
                while column < right:
                    free = clearance_at(t, shape, column, line)
                    if free == 0:
                        dx, dy = from_cells(t, shape, column + 0.5, line + 0.5)
                        dx, dy = out_of_shape(t, world, shape, dx, dy)
                        dx, dy = dx - x, dy - y
                        aside = (dy * cos - dx * sin) * mirror
                        count = _offer(best, count, dx * cos + dy * sin, aside, slot)
                    column += max(free, 1)
        out[row] = 0
        for i in range(count):
            out[row, i, 0], out[row, i, 1], out[row, i, 2] = 1, best[i, 4], best[i, 5]
            out[row, i, 3 + int(best[i, 1])] = 1

"""Many rays from one point against a bitmap. Coordinates are in cells, from its corner.

Each ray leaps to the side of the free square about its cell, again and again. The rays leap in
rounds, so that the arithmetic is vectorised and the processor loads many cells at once. A thin ray
that lands on a solid cell, clear of its corners, has hit it there. Any other ray stops short of
what it may touch, and is left to `cast_bitmap`.
"""

import math
from typing import Any, NamedTuple

import numpy as np

from sensorgym._base.arrays import Array, Index
from sensorgym._numba import helper
from sensorgym.scene._geometry.queries.bitmaps import cast_bitmap, to_cells
from sensorgym.scene._geometry.queries.primitives import INF
from sensorgym.scene._geometry.storage.tables import COLUMNS, COUNT, START, Tables

DX, DY, AT, _NEEDED, RAY_WIDTH = range(5)  # the columns of the rays

# The rays that still leap are in lanes, whose fields are at constant offsets, for the vectoriser.
_LANES = 360
_RAY, _DX, _DY, _AT, _FREE, _CELL, _NEED = (np.uint64(_LANES * i) for i in range(7))
LANE_FIELDS = 7 * _LANES

_BACK = 1.5  # A ray that has leapt to a corner may have touched a cell up to so far behind.


class _Fan(NamedTuple):
    """What the rays share."""

    x: float
    y: float
    columns: float
    rows: float
    reach: float
    inset: float  # how far inside a free square they stay
    margin: float  # how far from a corner is clear of it; 0 where no ray may land


@helper
def _cell_along(at: float, direction: float, size: float, margin: float) -> tuple[float, bool]:
    """The column or row that a ray goes into, or the nearest if it is outside; whether it is in."""
    cell = np.floor(at + math.copysign(0.5 * margin, direction))
    nearest = cell if cell > 0 else 0.0
    nearest = nearest if nearest < size else size - 1
    return nearest, nearest == cell


@helper
def _leap(fan: _Fan, lanes: Array, n: Any) -> None:
    """Move each ray on, and note its new cell and the clearance that it needs there to go on."""
    x, y, columns, rows, reach, inset, margin = fan
    for j in range(n):
        dx, dy, at, free = lanes[_DX + j], lanes[_DY + j], lanes[_AT + j], lanes[_FREE + j]
        column, _ = _cell_along(x + at * dx, dx, columns, margin)
        row, _ = _cell_along(y + at * dy, dy, rows, margin)
        by_x = (column + 0.5 + math.copysign(free - 0.5 - inset, dx) - x) / dx
        by_y = (row + 0.5 + math.copysign(free - 0.5 - inset, dy) - y) / dy
        leave = by_x if by_x < by_y else by_y
        moves = (free > 0) & (leave > at)
        at = leave if moves else at
        px, py = x + at * dx, y + at * dy
        column, in_columns = _cell_along(px, dx, columns, margin)
        row, in_rows = _cell_along(py, dy, rows, margin)
        aside = abs((px - np.rint(px)) * dy - (py - np.rint(py)) * dx)  # of the nearest corner
        need = 1.0 if (margin > 0) & (aside > margin) & in_columns & in_rows else 1.5 + inset
        goes_on = (moves | (free == 0)) & (at <= reach)
        lanes[_AT + j], lanes[_CELL + j] = at, row * columns + column
        lanes[_NEED + j] = need if goes_on else INF


@helper
def _look(cells: Array, lanes: Array, n: Any, rays: Array) -> Any:
    """Read each ray's cell. Close up the lanes of those that go on, and return their number."""
    kept = np.uint64(0)
    for j in range(n):
        ray, at, need = lanes[_RAY + j], lanes[_AT + j], lanes[_NEED + j]
        free, row = (
            np.float64(cells[np.uint64(np.int64(lanes[_CELL + j]))]),
            np.uint64(np.int64(ray)),
        )
        rays[row, AT], rays[row, _NEEDED] = at, need
        lanes[_RAY + kept], lanes[_AT + kept], lanes[_FREE + kept] = ray, at, free
        lanes[_DX + kept], lanes[_DY + kept] = lanes[_DX + j], lanes[_DY + j]
        kept += np.uint64(free >= need)
    return kept


@helper
def cast_together(
    t: Tables,
    shape: Index,
    x: float,
    y: float,
    radius: float,
    limit: float,
    blur: float,
    rays: Array,
    lanes: Array,
) -> None:
    """Cast rays from a point of the bitmap's own frame. Hits past ``limit`` may be missed.

    A row of ``rays`` has DX and DY, and gets the result in AT. ``lanes`` is scratch.
    """
    u, v, scale = to_cells(t, shape, x, y)
    cells, reach = t.cells[t.meta[shape, START] :], limit * scale * 1.000001
    columns, rows = float(t.meta[shape, COLUMNS]), float(t.meta[shape, COUNT])
    margin = 1e-7 + 4 * blur * scale + 2.0**-47 * (abs(u) + abs(v))  # for touches and rounding
    lands = radius == 0 and margin < 1e-3
    if abs(u - np.rint(u)) <= margin or abs(v - np.rint(v)) <= margin:  # It may start on a face.
        column, row = _cell_along(u, 0.0, columns, 0.0)[0], _cell_along(v, 0.0, rows, 0.0)[0]
        lands = lands and cells[int(row * columns + column)] > 1
    inset = 0.0 if lands else radius * scale + 1e-3 + margin
    fan = _Fan(u, v, columns, rows, reach, inset, margin if lands else 0.0)
    for first in range(0, len(rays), _LANES):
        n = np.uint64(min(len(rays) - first, _LANES))
        for j in range(n):
            ray = np.uint64(first) + j
            lanes[_RAY + j], lanes[_DX + j], lanes[_DY + j] = ray, rays[ray, DX], rays[ray, DY]
            lanes[_AT + j] = lanes[_FREE + j] = 0.0
        while n:
            _leap(fan, lanes, n + np.uint64(7) & ~np.uint64(7))  # whole vectors
            n = _look(cells, lanes, n, rays)
    size = 1 / scale
    for i in range(np.uint64(len(rays))):
        dx, dy, at = rays[i, DX], rays[i, DY], rays[i, AT]
        if (rays[i, _NEEDED] == 1) | (at > reach + _BACK):
            rays[i, AT] = at * size
        else:
            at = max(at - (_BACK if lands else 0.0), 0.0) * size
            rest = (x + at * dx, y + at * dy, dx, dy)
            rays[i, AT] = at + cast_bitmap(t, shape, rest, radius, limit - at, blur)

"""Marches many rays from one point through a bitmap. Coordinates are in cells, from its corner.

A cell's clearance says how large the empty square around it is, so a ray can jump to that square's
side. All rays jump once in each pass, which lets the compiler vectorise the arithmetic. A thin ray
that lands in a solid cell, away from its corners, has an exact hit. Any other ray stops just before
what it may hit, and `cast_bitmap` finishes it.
"""

import math
from typing import Any, NamedTuple

import numpy as np

from sensorgym._base.arrays import Array, Index
from sensorgym._jit import helper
from sensorgym.scene._geometry.queries.bitmaps import cast_bitmap, to_cells
from sensorgym.scene._geometry.queries.primitives import INF
from sensorgym.scene._geometry.storage.tables import COLUMNS, COUNT, START, Tables

DX, DY, AT, _NEEDED, RAY_WIDTH = range(5)  # the columns of ``rays``; AT is the distance

# Each marching ray has a SIMD lane. The fields lie at constant offsets in one flat array.
_LANES = 360
_RAY, _DX, _DY, _AT, _FREE, _CELL, _NEED = (np.uint64(_LANES * i) for i in range(7))
LANE_FIELDS = 7 * _LANES

_BACKTRACK = 1.5  # A ray that jumped to a corner may have touched a cell up to this far behind.


class _Fan(NamedTuple):
    """The values that all the rays share."""

    x: float
    y: float
    columns: float
    rows: float
    reach: float
    inset: float  # how far inside an empty square a jump ends
    margin: float  # how far from a corner an exact hit must be; 0 if there are no exact hits


@helper
def _cell_along(at: float, direction: float, size: float, margin: float) -> tuple[float, bool]:
    """The column or row that a ray is entering, clamped, and whether it is inside the bitmap."""
    cell = np.floor(at + math.copysign(0.5 * margin, direction))
    nearest = cell if cell > 0 else 0.0
    nearest = nearest if nearest < size else size - 1
    return nearest, nearest == cell


@helper
def _jump(fan: _Fan, lanes: Array, n: Any) -> None:
    """Advance each ray, and record its new cell and the clearance that it needs to continue."""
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
        gap = abs((px - np.rint(px)) * dy - (py - np.rint(py)) * dx)  # from the nearest corner
        need = 1.0 if (margin > 0) & (gap > margin) & in_columns & in_rows else 1.5 + inset
        continues = (moves | (free == 0)) & (at <= reach)
        lanes[_AT + j], lanes[_CELL + j] = at, row * columns + column
        lanes[_NEED + j] = need if continues else INF


@helper
def _read_cells(cells: Array, lanes: Array, n: Any, rays: Array) -> Any:
    """Read each ray's cell, move the rays that continue to the front, and return how many."""
    kept = np.uint64(0)
    for j in range(n):
        ray, at, need = lanes[_RAY + j], lanes[_AT + j], lanes[_NEED + j]
        free = np.float64(cells[np.uint64(np.int64(lanes[_CELL + j]))])
        row = np.uint64(np.int64(ray))
        rays[row, AT], rays[row, _NEEDED] = at, need
        lanes[_RAY + kept], lanes[_AT + kept], lanes[_FREE + kept] = ray, at, free
        lanes[_DX + kept], lanes[_DY + kept] = lanes[_DX + j], lanes[_DY + j]
        kept += np.uint64(free >= need)
    return kept


@helper
def march_rays(
    t: Tables,
    shape: Index,
    x: float,
    y: float,
    radius: float,
    limit: float,
    roundoff: float,
    rays: Array,
    lanes: Array,
) -> None:
    """Cast rays from a point in the bitmap's own frame. Hits past ``limit`` may be missed.

    Each row of ``rays`` has DX and DY, and gets its distance in AT. ``lanes`` is scratch space.
    """
    u, v, scale = to_cells(t, shape, x, y)
    cells, reach = t.cells[t.meta[shape, START] :], limit * scale * 1.000001
    columns, rows = float(t.meta[shape, COLUMNS]), float(t.meta[shape, COUNT])
    margin = 1e-7 + 4 * roundoff * scale + 2.0**-47 * (abs(u) + abs(v))  # for rounding
    exact = radius == 0 and margin < 1e-3
    if abs(u - np.rint(u)) <= margin or abs(v - np.rint(v)) <= margin:  # It starts on a face.
        column, row = _cell_along(u, 0.0, columns, 0.0)[0], _cell_along(v, 0.0, rows, 0.0)[0]
        exact = exact and cells[int(row * columns + column)] > 1
    inset = 0.0 if exact else radius * scale + 1e-3 + margin
    fan = _Fan(u, v, columns, rows, reach, inset, margin if exact else 0.0)
    for first in range(0, len(rays), _LANES):
        n = np.uint64(min(len(rays) - first, _LANES))
        for j in range(n):
            ray = np.uint64(first) + j
            lanes[_RAY + j], lanes[_DX + j], lanes[_DY + j] = ray, rays[ray, DX], rays[ray, DY]
            lanes[_AT + j] = lanes[_FREE + j] = 0.0
        while n:
            _jump(fan, lanes, n + np.uint64(7) & ~np.uint64(7))  # whole vectors
            n = _read_cells(cells, lanes, n, rays)
    size = 1 / scale
    for i in range(np.uint64(len(rays))):
        dx, dy, at = rays[i, DX], rays[i, DY], rays[i, AT]
        if (rays[i, _NEEDED] == 1) | (at > reach + _BACKTRACK):
            rays[i, AT] = at * size
        else:
            at = max(at - (_BACKTRACK if exact else 0.0), 0.0) * size
            rest = (x + at * dx, y + at * dy, dx, dy)
            rays[i, AT] = at + cast_bitmap(t, shape, rest, radius, limit - at, roundoff)

"""Bitmaps, stored as clearance fields so that rays leap over empty space.

A cell holds 0 if it is solid, else how many king's moves away the nearest solid cell is (255 at
most). Coordinates here are in cells, from the bitmap's corner.
"""

import math

import numpy as np

from sensorgym._kernels import Array, helper, kernel
from sensorgym.scene.primitives import INF, TOUCH, box_span, cast_box
from sensorgym.scene.tables import COLUMNS, COUNT, HALF_X, HALF_Y, START, Tables

FAR = 255


@kernel
def _spread(field: Array) -> None:
    rows, columns = field.shape
    for step in (1, -1):
        for i in range(1, rows - 1):
            row = i if step == 1 else rows - 1 - i
            for j in range(1, columns - 1):
                column = j if step == 1 else columns - 1 - j
                behind = field[row - step]
                near = min(behind[column - 1], behind[column], behind[column + 1])
                near = min(near, field[row, column - step])
                field[row, column] = min(field[row, column], near + 1)


def clearance(mask: Array) -> Array:
    """The clearance field of a boolean mask."""
    field = np.full((mask.shape[0] + 2, mask.shape[1] + 2), FAR, np.uint8)
    field[1:-1, 1:-1][mask] = 0
    _spread(field)
    return field[1:-1, 1:-1]


@helper
def to_cells(t: Tables, shape: int, x: float, y: float) -> tuple[float, float, float]:
    """A point of the bitmap's own frame in cells, and the number of cells to a unit."""
    scale = t.meta[shape, COLUMNS] / (2 * t.form[shape, HALF_X])
    return (x + t.form[shape, HALF_X]) * scale, (y + t.form[shape, HALF_Y]) * scale, scale


@helper
def from_cells(t: Tables, shape: int, x: float, y: float) -> tuple[float, float]:
    """A point in cells, in the bitmap's own frame."""
    size = 2 * t.form[shape, HALF_X] / t.meta[shape, COLUMNS]
    return x * size - t.form[shape, HALF_X], y * size - t.form[shape, HALF_Y]


@helper
def clearance_at(t: Tables, shape: int, column: int, row: int) -> int:
    """The value of a cell that exists."""
    cell = t.meta[shape, START] + row * t.meta[shape, COLUMNS] + column
    return np.int64(t.cells[np.uint64(cell)])  # type: ignore[return-value]


@helper
def _clamp(value: float, size: int) -> int:
    return int(min(max(value, 0.0), size - 1.0))


@helper
def window(t: Tables, shape: int, x: float, y: float, reach: float) -> tuple[int, int, int, int]:
    """The columns and rows, each from and before, that hold all cells within reach of a point."""
    rows, columns = t.meta[shape, COUNT], t.meta[shape, COLUMNS]
    left, right = _clamp(x - reach, columns), _clamp(x + reach, columns) + 1
    return left, right, _clamp(y - reach, rows), _clamp(y + reach, rows) + 1


@helper
def cast_bitmap(
    t: Tables, shape: int, x: float, y: float, dx: float, dy: float, radius: float, limit: float
) -> float:
    """Cast a ray given in the bitmap's own frame. Hits past ``limit`` may be missed."""
    x, y, scale = to_cells(t, shape, x, y)
    radius *= scale
    rows, columns = t.meta[shape, COUNT], t.meta[shape, COLUMNS]
    half_x, half_y = 0.5 * columns, 0.5 * rows
    at, leave = box_span(x - half_x, y - half_y, dx, dy, half_x + radius, half_y + radius)
    leave = min(leave, limit * scale) + TOUCH
    best = INF
    while at <= min(leave, best):
        px, py = x + at * dx, y + at * dy
        free = clearance_at(t, shape, _clamp(px, columns), _clamp(py, rows)) - 1 - radius
        if free >= 1:
            at += free
            continue
        # Near a solid cell: test exactly each cell that the next unit of travel can touch.
        left, right, bottom, top = window(t, shape, px + 0.5 * dx, py + 0.5 * dy, radius + 0.501)
        for row in range(bottom, top):
            for column in range(left, right):
                if clearance_at(t, shape, column, row) == 0:
                    hit = cast_box(x - column - 0.5, y - row - 0.5, dx, dy, 0.5, 0.5, radius)
                    best = min(best, hit)
        at += 1.0
    return best / scale


@helper
def leap_together(
    t: Tables,
    shape: int,
    x: float,
    y: float,
    radius: float,
    limit: float,
    rays: Array,
    going: Array,
) -> None:
    """For rays (dx, dy, _) from one point of the bitmap's own frame, fill in a free distance.

    Each leap waits for a cell to be loaded. Taken in turns, the rays wait at the same time.
    """
    x, y, scale = to_cells(t, shape, x, y)
    rows, columns, n = t.meta[shape, COUNT], t.meta[shape, COLUMNS], np.uint64(len(rays))
    margin, limit = 1.001 + radius * scale, min(limit * scale, rows + columns)
    for i in range(n):
        going[i], rays[i, 2] = i, 0.0
    while n:
        kept = np.uint64(0)
        for i in range(n):
            ray = going[i]
            dx, dy, at = rays[ray, 0], rays[ray, 1], rays[ray, 2]
            column, row = _clamp(x + at * dx, columns), _clamp(y + at * dy, rows)
            free = clearance_at(t, shape, column, row) - margin
            rays[ray, 2] = at + max(free, 0.0) / max(abs(dx), abs(dy))
            going[kept] = ray
            kept += np.uint64((free > 0.5) & (at < limit))
        n = kept
    for i in range(len(rays)):
        rays[i, 2] /= scale


@helper
def closest_in_bitmap(t: Tables, shape: int, x: float, y: float) -> tuple[float, float]:
    """The solid point nearest to a point of the bitmap's own frame; infinite if there is none."""
    x, y, _ = to_cells(t, shape, x, y)
    column, row = _clamp(x, t.meta[shape, COLUMNS]), _clamp(y, t.meta[shape, COUNT])
    free = clearance_at(t, shape, column, row)
    reach = INF if free == FAR else 1.5 * (free + 1) + math.hypot(x - column, y - row)
    left, right, bottom, top = window(t, shape, x, y, reach)
    best, best_x, best_y = INF, INF, INF
    for row in range(bottom, top):
        column = left
        while column < right:
            free = clearance_at(t, shape, column, row)
            if free == 0:
                px, py = min(max(x, column), column + 1.0), min(max(y, row), row + 1.0)
                square = (px - x) ** 2 + (py - y) ** 2
                if square < best:
                    best, best_x, best_y = square, px, py
            column += max(free, 1)
    return from_cells(t, shape, best_x, best_y)

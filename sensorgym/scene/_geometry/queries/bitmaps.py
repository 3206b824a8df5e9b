"""Rays and points against a bitmap's clearance field. Coordinates are in cells, from its corner."""

import math

import numpy as np

from sensorgym._jit import helper
from sensorgym.scene._geometry.queries.primitives import INF, Ray, box_span, cast_box
from sensorgym.scene._geometry.queries.tolerances import EPS
from sensorgym.scene._geometry.storage.clearance import FAR
from sensorgym.scene._geometry.storage.tables import COLUMNS, COUNT, HALF_X, HALF_Y, START, Tables

_DISTANT = 2.0**30  # From this many cells away, a ray is restarted nearer to the bitmap.
_Range = tuple[int, int, int, int]


@helper
def to_cells(t: Tables, shape: int, x: float, y: float) -> tuple[float, float, float]:
    """Convert a point from the bitmap's own frame to cells. Also returns the cells per unit."""
    scale = t.meta[shape, COLUMNS] / (2 * t.extents[shape, HALF_X])
    return (x + t.extents[shape, HALF_X]) * scale, (y + t.extents[shape, HALF_Y]) * scale, scale


@helper
def from_cells(t: Tables, shape: int, x: float, y: float) -> tuple[float, float]:
    """Convert a point from cells to the bitmap's own frame."""
    size = 2 * t.extents[shape, HALF_X] / t.meta[shape, COLUMNS]
    return x * size - t.extents[shape, HALF_X], y * size - t.extents[shape, HALF_Y]


@helper
def clearance_at(t: Tables, shape: int, column: int, row: int) -> int:
    """The clearance of a cell, which must lie inside the bitmap."""
    cell = t.meta[shape, START] + row * t.meta[shape, COLUMNS] + column
    return np.int64(t.cells[np.uint64(cell)])  # type: ignore[return-value]


@helper
def _clamp(value: float, size: int) -> int:
    return int(min(max(value, 0.0), size - 1.0))


@helper
def cell_range(t: Tables, shape: int, x: float, y: float, reach: float) -> _Range:
    """The cells within ``reach`` of a point: start and stop of the columns, then of the rows."""
    rows, columns = t.meta[shape, COUNT], t.meta[shape, COLUMNS]
    left, right = _clamp(x - reach, columns), _clamp(x + reach, columns) + 1
    return left, right, _clamp(y - reach, rows), _clamp(y + reach, rows) + 1


@helper
def _cast_at_cells(
    t: Tables, shape: int, cells: _Range, ray: Ray, radius: float, eps: float
) -> float:
    """Cast a ray at each solid cell in a range of cells, skipping empty columns and rows."""
    (left, right, row, top), (x, y, dx, dy) = cells, ray
    best = INF
    if radius < 2:  # For so few cells, a plain scan is quicker.
        for line in range(row, top):
            for column in range(left, right):
                if clearance_at(t, shape, column, line) == 0:
                    px, py = x - column - 0.5, y - line - 0.5
                    best = min(best, cast_box(px, py, dx, dy, 0.5, 0.5, radius, eps))
        return best
    while row < top:
        column, empty_rows = left, FAR
        while column < right:
            free = clearance_at(t, shape, column, row)
            if free == 0:
                hit = cast_box(x - column - 0.5, y - row - 0.5, dx, dy, 0.5, 0.5, radius, eps)
                best, free = min(best, hit), 1
            column, empty_rows = column + free, min(empty_rows, free)
        row += empty_rows
    return best


@helper
def cast_bitmap(
    t: Tables, shape: int, ray: Ray, radius: float, limit: float, roundoff: float
) -> float:
    """Cast a ray given in the bitmap's own frame. Hits past ``limit`` may be missed."""
    x, y, dx, dy = ray
    x, y, scale = to_cells(t, shape, x, y)
    radius, eps = radius * scale, min(EPS + roundoff * scale, 0.25)
    rows, columns = t.meta[shape, COUNT], t.meta[shape, COLUMNS]
    half_x, half_y = 0.5 * columns, 0.5 * rows
    step, skipped = max(1.0, 0.125 * radius), 0.0
    while True:
        at, leave = box_span(x - half_x, y - half_y, dx, dy, half_x + radius, half_y + radius, eps)
        if not at + leave < INF:
            return INF
        if at < _DISTANT * step:
            break
        at -= at / _DISTANT  # At that distance, a step would be lost in rounding.
        x, y, skipped = x + at * dx, y + at * dy, skipped + at
    leave = min(leave, limit * scale - skipped + eps)
    best = INF
    while at <= min(leave, best):
        px, py = x + at * dx, y + at * dy
        free = clearance_at(t, shape, _clamp(px, columns), _clamp(py, rows)) - 1 - radius
        if free >= step:
            at += free
            continue
        # A solid cell may be near: test exactly each cell that the next step can touch.
        px, py, reach = px + 0.5 * step * dx, py + 0.5 * step * dy, radius + 0.501 * step + eps
        cells = cell_range(t, shape, px, py, reach)
        best = min(best, _cast_at_cells(t, shape, cells, (x, y, dx, dy), radius, eps))
        at += step
    return (skipped + best) / scale


@helper
def closest_in_bitmap(t: Tables, shape: int, x: float, y: float) -> tuple[float, float]:
    """The solid point nearest to a point of the bitmap's own frame; infinite if there is none."""
    x, y, _ = to_cells(t, shape, x, y)
    column, row = _clamp(x, t.meta[shape, COLUMNS]), _clamp(y, t.meta[shape, COUNT])
    free = clearance_at(t, shape, column, row)
    reach = INF if free == FAR else 1.5 * (free + 1) + math.hypot(x - column, y - row)
    left, right, bottom, top = cell_range(t, shape, x, y, reach)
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

"""Finds what lies in the cells of a grid."""

import math
from typing import Any

import numpy as np

from sensorgym._feed import HOLD
from sensorgym._kernels import Array, helper, kernel
from sensorgym.scene.bitmaps import clearance_at, to_cells, window
from sensorgym.scene.broadphase import nearby
from sensorgym.scene.primitives import INF, box_span, closest_on_line, in_polygon
from sensorgym.scene.queries import cast_shape, closest
from sensorgym.scene.tables import (
    BITMAP,
    BOUND,
    KIND,
    RADIUS,
    TAG,
    UNLISTED,
    Tables,
    X,
    Y,
    into_shape,
)
from sensorgym.scene.views import View, clamp, from_view, outline, view_of, view_reach

ENCODINGS = ("one_hot", "count", "index")
_ONE_HOT, _COUNT, _INDEX = range(3)

# A shape must enter a cell by this share of its side, so rounding never spills an aligned tile.
# It allows for engines that keep their poses in float32.
_DEPTH = 1e-5
_HALF = 0.5 - _DEPTH
_SIGHT = 0.499  # Lines of sight go to a cell's centre and to points this far toward its corners.


@helper
def _enters(points: Array, count: int, radius: float, x: float, y: float) -> bool:
    """Whether a rounded outline enters the cell whose centre is (x, y)."""
    ax, ay = points[count - 1, 0] - x, points[count - 1, 1] - y
    for i in range(count):
        bx, by = points[i, 0] - x, points[i, 1] - y
        gap_x, gap_y = max(abs(bx) - _HALF, 0.0), max(abs(by) - _HALF, 0.0)
        if gap_x * gap_x + gap_y * gap_y <= radius * radius:
            return True
        if count > 1:
            dx, dy = bx - ax, by - ay
            overlaps = max(min(ax, bx), -max(ax, bx), min(ay, by), -max(ay, by)) <= _HALF
            if overlaps and abs(ax * dy - ay * dx) <= _HALF * (abs(dx) + abs(dy)):
                return True
            for corner in range(4 if radius else 0):
                cx, cy = _HALF * (2 * (corner & 1) - 1), _HALF * ((corner & 2) - 1)
                px, py = closest_on_line(ax, ay, bx, by, cx, cy)
                if (px - cx) ** 2 + (py - cy) ** 2 <= radius * radius:
                    return True
        ax, ay = bx, by
    return count > 2 and in_polygon(points, 0, count, x, y)


@helper
def _in_cells(
    t: Tables, world: int, shape: int, view: View, x: float, y: float
) -> tuple[float, float]:
    x, y = from_view(view, x, y)
    x, y = into_shape(t, world, shape, x, y)
    x, y, _ = to_cells(t, shape, x, y)
    return x, y


@helper
def _bitmap_distance(t: Tables, world: int, shape: int, view: View, u: float, v: float) -> float:
    """How near the observer the bitmap's solid cells that enter a grid cell come, or infinity."""
    x, y = _in_cells(t, world, shape, view, u, v)
    ex, ey = _in_cells(t, world, shape, view, u + 1, v)
    ox, oy = _in_cells(t, world, shape, view, 0.5 * view.columns, 0.5 * view.rows)
    ex, ey = ex - x, ey - y
    side, spread = math.sqrt(ex * ex + ey * ey), abs(ex) + abs(ey)
    upright, slanted = _HALF * spread + 0.5, _HALF * side * side + 0.5 * spread
    left, right, bottom, top = window(t, shape, x, y, _HALF * spread)
    best = INF
    for row in range(bottom, top):
        column = left
        while column < right:
            free = clearance_at(t, shape, column, row)
            dx, dy = column + 0.5 - x, row + 0.5 - y
            if (
                free == 0
                and max(abs(dx), abs(dy)) <= upright
                and max(abs(dx * ex + dy * ey), abs(dx * ey - dy * ex)) <= slanted
            ):
                gap_x, gap_y = abs(column + 0.5 - ox) - 0.5, abs(row + 0.5 - oy) - 0.5
                best = min(best, max(gap_x, 0.0) ** 2 + max(gap_y, 0.0) ** 2)
            column += max(free, 1)
    return math.sqrt(best) * view.size / side


@kernel
def _is_seen(
    t: Tables, world: int, shape: int, view: View, u: float, v: float, others: Array
) -> bool:
    """Whether a line of sight reaches the shape's part in a cell.

    A shape does not hide itself, except that the cells of a bitmap hide each other.
    """
    is_bitmap = t.meta[shape, KIND] == BITMAP
    for sample in range(5):
        su = u + (_SIGHT * (2 * (sample & 1) - 1) if sample else 0.0)
        sv = v + (_SIGHT * ((sample & 2) - 1) if sample else 0.0)
        x, y = from_view(view, su, sv)
        _, x, y = closest(t, world, shape, x, y)
        distance = math.hypot(x - view.x, y - view.y)
        if distance < _DEPTH * view.size:
            return True
        dx, dy = (x - view.x) / distance, (y - view.y) / distance
        right, down = (
            (dx * view.up_y - dy * view.up_x) * view.mirror,
            -dx * view.up_x - dy * view.up_y,
        )
        enter = box_span(0.5 * view.columns - u, 0.5 * view.rows - v, right, down, 0.5, 0.5)[0]
        if enter == INF:
            continue
        ray = (view.x, view.y, dx, dy)
        # Where the line is first in both the cell and the shape.
        limit = max(
            enter * view.size, min(cast_shape(t, world, shape, ray, 0.0, distance), distance)
        )
        limit -= _DEPTH * view.size
        for other in others:
            cx, cy = t.pose[world, X, other] - view.x, t.pose[world, Y, other] - view.y
            near = abs(cx * dy - cy * dx) <= t.form[other, BOUND] * 1.001
            if near and (other != shape or is_bitmap):
                hit = cast_shape(t, world, other, ray, 0.0, limit)
                if 0 < hit < limit:
                    break
        else:
            return True
    return False


@kernel
def fill_grid(
    start: int,
    stop: int,
    tables: tuple[Any, ...],
    slots: Array,
    observers: Array,
    mode: Array,
    mirror: float,
    rotate: bool,
    cell_size: float,
    encoding: int,
    occlusion: bool,
    out: Array,
) -> None:
    """Fill each row's grid in ``out``, which is (row, grid row, grid column, channel)."""
    t = Tables(*tables)
    rows, columns = out.shape[1:3]
    found = np.empty(len(t.form) + 1, np.int64)
    points = np.empty((len(t.vertices) + 4, 2))
    nearest, winner = np.empty((rows, columns), np.float32), np.zeros((rows, columns), np.int64)
    for row in range(start, stop):
        if mode[row] == HOLD:
            continue
        grid, world = out[row], observers[row, 0]
        grid.reshape(-1)[:] = 0
        nearest.reshape(-1)[:] = INF
        view = view_of(t, observers[row], mirror, rotate, cell_size, columns, rows)
        n = nearby(t, slots, world, observers[row, 1], view.x, view.y, view_reach(view), found)
        for shape in found[:n]:
            slot, radius = slots[t.meta[shape, TAG]], t.form[shape, RADIUS] / cell_size
            if slot == UNLISTED:
                continue
            is_bitmap = t.meta[shape, KIND] == BITMAP
            count, left, right, top, bottom = outline(t, world, shape, view, points)
            distance = 0.0 if is_bitmap else closest(t, world, shape, view.x, view.y)[0]
            for v in range(
                clamp(top - radius + _DEPTH, rows), clamp(bottom + radius + 1 - _DEPTH, rows)
            ):
                for u in range(
                    clamp(left - radius + _DEPTH, columns),
                    clamp(right + radius + 1 - _DEPTH, columns),
                ):
                    if is_bitmap:
                        distance = _bitmap_distance(t, world, shape, view, u + 0.5, v + 0.5)
                    elif not _enters(points, count, radius, u + 0.5, v + 0.5):
                        continue
                    if distance == INF or (
                        occlusion
                        and not _is_seen(t, world, shape, view, u + 0.5, v + 0.5, found[:n])
                    ):
                        continue
                    if encoding == _COUNT:
                        grid[v, u, slot] += 1
                    elif (np.float32(distance), slot) < (nearest[v, u], winner[v, u]):
                        if encoding == _ONE_HOT:
                            grid[v, u, winner[v, u]] = 0
                            grid[v, u, slot] = 1
                        else:
                            grid[v, u, 0] = slot + 1
                        nearest[v, u], winner[v, u] = distance, slot

"""The kernel of the grid sensor, which finds the shapes that overlap each cell."""

import math
from typing import Any, NamedTuple

import numpy as np

from sensorgym._base.arrays import Array
from sensorgym._jit import helper, kernel
from sensorgym.scene._geometry.queries.bitmaps import cell_range, clearance_at, to_cells
from sensorgym.scene._geometry.queries.line_of_sight import sees_cell, sight_reach
from sensorgym.scene._geometry.queries.primitives import INF, closest_on_line, in_polygon
from sensorgym.scene._geometry.queries.query_context import (
    Eye,
    eye_of,
    find_candidates,
    open_query,
    shape_of,
    slot_of,
)
from sensorgym.scene._geometry.queries.shapes import closest, ray_to_local
from sensorgym.scene._geometry.queries.views import (
    View,
    cell_center,
    clamp,
    min_overlap,
    project,
    view_of,
    view_reach,
)
from sensorgym.scene._geometry.storage.tables import BITMAP, KIND, RADIUS, Tables, to_local
from sensorgym.scene.hits import NO_SHAPE
from sensorgym.scene.tags import MISSED, UNLISTED

ONE_HOT, COUNTS, INDEX, MULTI_HOT = range(4)  # what a grid's channels hold
_Half = tuple[float, float]  # half the width and the height of a cell


@helper
def _line_hits(ax: float, ay: float, bx: float, by: float, half: _Half) -> bool:
    """Whether a segment overlaps the cell that is centred on the origin."""
    dx, dy = bx - ax, by - ay
    beside, above = max(min(ax, bx), -max(ax, bx)), max(min(ay, by), -max(ay, by))
    overlaps = (beside <= half[0]) & (above <= half[1])
    return overlaps & (abs(ax * dy - ay * dx) <= half[0] * abs(dy) + half[1] * abs(dx))


@helper
def _disc_hits(x: float, y: float, radius: float, half: _Half) -> bool:
    """Whether a disc overlaps the cell that is centred on the origin."""
    gap_x, gap_y = max(abs(x) - half[0], 0.0), max(abs(y) - half[1], 0.0)
    return gap_x * gap_x + gap_y * gap_y <= radius * radius


@helper
def _shape_hits(points: Array, count: int, radius: float, x: float, y: float, half: _Half) -> bool:
    """Whether an outline, inflated by ``radius``, overlaps the cell whose centre is (x, y)."""
    ax, ay = points[np.uint64(count - 1), 0] - x, points[np.uint64(count - 1), 1] - y
    if count == 1:
        return _disc_hits(ax, ay, radius, half)
    if count == 2 and radius == 0:
        return _line_hits(ax, ay, points[0, 0] - x, points[0, 1] - y, half)
    for i in range(np.uint64(count)):
        bx, by = points[i, 0] - x, points[i, 1] - y
        if _line_hits(ax, ay, bx, by, half) or (radius > 0 and _disc_hits(bx, by, radius, half)):
            return True
        for corner in range(4 if radius else 0):
            cx, cy = half[0] * (2 * (corner & 1) - 1), half[1] * ((corner & 2) - 1)
            px, py = closest_on_line(ax, ay, bx, by, cx, cy)
            if (px - cx) ** 2 + (py - cy) ** 2 <= radius * radius:
                return True
        ax, ay = bx, by
    return count > 2 and in_polygon(points, 0, count, x, y)


@helper
def _bitmap_point(
    t: Tables, world: int, shape: int, point: tuple[float, float]
) -> tuple[float, float]:
    x, y = to_local(t, world, shape, point[0], point[1])
    x, y, _ = to_cells(t, shape, x, y)
    return x, y


class _ViewOnBitmap(NamedTuple):
    """How a view lies on a bitmap, in the bitmap's cells."""

    x: float  # the view's centre
    y: float
    right_x: float  # one unit to the right in the view
    right_y: float
    body_x: float
    body_y: float


@helper
def _view_on_bitmap(t: Tables, eye: Eye, shape: int, view: View) -> _ViewOnBitmap:
    x, y = _bitmap_point(t, eye.world, shape, (view.x, view.y))
    body_x, body_y = _bitmap_point(t, eye.world, shape, (eye.body_x, eye.body_y))
    _, _, right_x, right_y = ray_to_local(t, eye.world, shape, (0.0, 0.0, view.up_y, -view.up_x))
    scale = to_cells(t, shape, 0.0, 0.0)[2] * view.size * view.mirror
    return _ViewOnBitmap(x, y, right_x * scale, right_y * scale, body_x, body_y)


@helper
def _bitmap_distance(
    t: Tables, shape: int, view: View, placed: _ViewOnBitmap, u: float, v: float, half: _Half
) -> tuple[float, float]:
    """The distance to a bitmap's nearest solid cell that overlaps a grid cell, or infinity.

    It also returns how many more cells to the right are certainly empty.
    """
    x, y, ex, ey, ox, oy = placed
    aside, up = u - 0.5 * view.columns * view.aspect, (0.5 * view.rows - v) * view.mirror
    x, y = x + aside * ex - up * ey, y + aside * ey + up * ex
    wide, tall = half[0] * abs(ex) + half[1] * abs(ey), half[0] * abs(ey) + half[1] * abs(ex)
    column, _, row, _ = cell_range(t, shape, x, y, 0.0)
    room = clearance_at(t, shape, column, row) - 1 - max(wide, tall)
    if room > 0:
        return INF, room / (view.aspect * max(abs(ex), abs(ey)))
    side, spread = math.sqrt(ex * ex + ey * ey), abs(ex) + abs(ey)
    # The separating axis test, for two rectangles.
    across, along = half[0] * side * side + 0.5 * spread, half[1] * side * side + 0.5 * spread
    left, right, bottom, top = cell_range(t, shape, x, y, max(wide, tall))
    best = INF
    for row in range(bottom, top):
        column = left
        while column < right:
            free = clearance_at(t, shape, column, row)
            dx, dy = column + 0.5 - x, row + 0.5 - y
            if (
                free == 0
                and (abs(dx) <= wide + 0.5) & (abs(dy) <= tall + 0.5)
                and (abs(dx * ex + dy * ey) <= across) & (abs(dx * ey - dy * ex) <= along)
            ):
                gap_x, gap_y = abs(column + 0.5 - ox) - 0.5, abs(row + 0.5 - oy) - 0.5
                best = min(best, max(gap_x, 0.0) ** 2 + max(gap_y, 0.0) ** 2)
            column += max(free, 1)
    return math.sqrt(best) * view.size / side, 0.0


@kernel
def find_in_cells(
    start: int,
    stop: int,
    packed: tuple[Any, ...],
    turn: tuple[float, float],
    cell_size: float,
    aspect: float,
    occlusion: bool | None,
    encoding: int,
    distances: Array,
    shapes: Array,
    slots: Array,
    grids: Array,
) -> None:
    """Fill a `QueryResults` of (row, grid row, grid column) with each cell's nearest listed shape.

    Distances are from the observer, in world units. ``grids`` has one more axis, for channels. It
    is cleared, and its first channels get the tags as ``encoding`` says. An output with no rows is
    skipped. ``occlusion`` is True or None; with None, numba leaves out the code for it.
    """
    rows, columns = shapes.shape[1:]
    reach = sight_reach(packed, view_reach(cell_size, aspect, columns, rows))
    q = open_query(packed, reach)
    t, found, per_column = q.t, q.found, 1 / aspect
    points = np.empty((len(t.vertices) + 4, 2))
    nearest = np.empty((rows, columns), np.float32)
    # For each cell: the slot and the number of its nearest candidate, and the last shape counted.
    winner = np.empty((3, rows, columns), np.int32)
    for row in range(start, stop):
        nearest.reshape(-1)[:] = INF
        if len(grids):
            grids[row].reshape(-1)[:] = 0
        if len(shapes):
            shapes[row].reshape(-1)[:] = NO_SHAPE
        eye = eye_of(q, row, True)
        world, view = eye.world, view_of(eye, turn, q.mirror, cell_size, aspect, columns, rows)
        inset = min_overlap(view)
        half = ((0.5 - inset) * aspect, 0.5 - inset)
        near = found[: find_candidates(q, eye, reach)]
        for shape in near:
            slot, radius = slot_of(q.t.meta, q.slots, shape), t.extents[shape, RADIUS] / cell_size
            if slot == UNLISTED:
                continue
            is_bitmap, real = t.meta[shape, KIND] == BITMAP, shape_of(q, shape)
            count, left, right, top, bottom = project(t, world, shape, view, points)
            first_row = clamp(top - radius + inset, rows)
            end_row = clamp(bottom + radius + 1 - inset, rows)
            first_column = clamp((left - radius) * per_column + inset, columns)
            end_column = clamp((right + radius) * per_column + 1 - inset, columns)
            if first_row == end_row or first_column == end_column:
                continue
            distance, placed = 0.0, _ViewOnBitmap(0.0, 0.0, 0.0, 0.0, 0.0, 0.0)
            if is_bitmap:
                placed = _view_on_bitmap(t, eye, shape, view)
            else:
                distance = closest(t, world, shape, eye.body_x, eye.body_y)[0]
            for v in range(first_row, end_row):
                empty_until = -1.0
                for u in range(first_column, end_column):
                    if u < empty_until:
                        continue
                    x, y = cell_center(view, u, v)
                    if is_bitmap:
                        distance, empty = _bitmap_distance(t, shape, view, placed, x, y, half)
                        empty_until = u + empty
                    elif not _shape_hits(points, count, radius, x, y, half):
                        continue
                    if distance == INF:
                        continue
                    if occlusion is not None and not sees_cell(t, eye, view, u, v, shape, near):
                        continue
                    key, is_first = (np.float32(distance), slot, shape), nearest[v, u] == INF
                    if len(grids) and encoding == COUNTS:  # Copies of one shape count once.
                        grids[row, v, u, slot] += is_first or winner[2, v, u] != real
                        winner[2, v, u] = real
                    elif len(grids) and encoding == MULTI_HOT:
                        grids[row, v, u, slot] = 1
                    if not key < (nearest[v, u], winner[0, v, u], winner[1, v, u]):
                        continue
                    if len(grids) and encoding == ONE_HOT:
                        if not is_first:
                            grids[row, v, u, winner[0, v, u]] = 0
                        grids[row, v, u, slot] = 1
                    elif len(grids) and encoding == INDEX:
                        grids[row, v, u, 0] = slot + 1
                    if len(shapes):
                        shapes[row, v, u] = real
                    nearest[v, u], winner[0, v, u], winner[1, v, u] = key
        if len(slots):
            for v in range(rows):
                for u in range(columns):
                    distances[row, v, u] = nearest[v, u]
                    slots[row, v, u] = MISSED if nearest[v, u] == INF else winner[0, v, u]

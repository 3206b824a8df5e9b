"""Rasterises the view from above, for the camera sensor."""

import math
from typing import Any

import numpy as np

from sensorgym._base.arrays import Array
from sensorgym._jit import helper, kernel
from sensorgym.scene._geometry.queries.bitmaps import clearance_at, to_cells
from sensorgym.scene._geometry.queries.query_context import (
    eye_of,
    find_candidates,
    open_query,
)
from sensorgym.scene._geometry.queries.tolerances import EPS, roundoff_at
from sensorgym.scene._geometry.queries.views import (
    View,
    clamp,
    from_view,
    project,
    view_of,
    view_reach,
)
from sensorgym.scene._geometry.storage.tables import (
    BITMAP,
    COLOR,
    COLUMNS,
    COUNT,
    KIND,
    RADIUS,
    Tables,
    to_local,
)

# Pixel i covers i to i + 1, and is painted if a shape covers its centre. The small excess makes an
# edge that lies exactly on a centre fall the same way, whatever the rounding.
_HALF = 0.5 + 1e-7


@helper
def _paint(image: Array, row: int, start: int, stop: int, color: int) -> None:
    y = np.uint64(row)
    for column in range(start, stop):
        x = np.uint64(column)
        image[y, x, 0], image[y, x, 1], image[y, x, 2] = color >> 16, color >> 8, color


@helper
def _draw_span(image: Array, row: int, left: float, right: float, color: int) -> None:
    width = image.shape[1]
    _paint(image, row, clamp(left + 1 - _HALF, width), clamp(right + 1 - _HALF, width), color)


@helper
def _rows(image: Array, top: float, bottom: float) -> range:
    return range(clamp(top + 1 - _HALF, len(image)), clamp(bottom + 1 - _HALF, len(image)))


@helper
def _draw_disc(image: Array, x: float, y: float, radius: float, color: int) -> None:
    for row in _rows(image, y - radius, y + radius):
        half = math.sqrt(max(radius * radius - (row + _HALF - y) ** 2, 0.0))
        _draw_span(image, row, x - half, x + half, color)


@helper
def _draw_polygon(image: Array, points: Array, count: int, crossings: Array, color: int) -> None:
    top, bottom = math.inf, -math.inf
    for i in range(count):
        top, bottom = min(top, points[i, 1]), max(bottom, points[i, 1])
    for row in _rows(image, top, bottom):
        y, n = row + _HALF, 0
        ax, ay = points[count - 1, 0], points[count - 1, 1]
        for i in range(count):
            bx, by = points[i, 0], points[i, 1]
            if (ay > y) != (by > y):
                x, j = ax + (y - ay) / (by - ay) * (bx - ax), n
                while j > 0 and crossings[j - 1] > x:
                    crossings[j] = crossings[j - 1]
                    j -= 1
                crossings[j] = x
                n += 1
            ax, ay = bx, by
        for j in range(0, n, 2):
            _draw_span(image, row, crossings[j], crossings[j + 1], color)


@helper
def _draw_line(image: Array, ax: float, ay: float, bx: float, by: float, color: int) -> None:
    """Paint one pixel in each column of a flat line, or in each row of a steep one."""
    steep = abs(by - ay) > abs(bx - ax)
    along, across = (image.shape[0], image.shape[1]) if steep else (image.shape[1], image.shape[0])
    if steep:
        ax, ay, bx, by = ay, ax, by, bx
    if ax > bx:
        ax, ay, bx, by = bx, by, ax, ay
    slope = (by - ay) / (bx - ax) if bx > ax else 0.0
    for i in range(clamp(ax + 1e-7, along), clamp(max(bx - 1e-7, ax + 1e-7) + 1, along)):
        other = ay + (min(max(i + 0.5, ax), bx) - ax) * slope + 1e-7
        if 0 <= other < across:
            row, column = (i, int(other)) if steep else (int(other), i)
            _paint(image, row, column, column + 1, color)


@helper
def _draw_bitmap(t: Tables, world: int, shape: int, view: View, image: Array, color: int) -> None:
    # Far from the origin, the step to the next pixel is only exact enough over the whole width.
    span = view.columns if roundoff_at(view.x, view.y) > EPS * view.size else 1
    for row in range(view.rows):
        x, y = from_view(view, _HALF, row + _HALF)
        x, y = to_local(t, world, shape, x, y)
        x, y, _ = to_cells(t, shape, x, y)
        dx, dy = from_view(view, span + _HALF, row + _HALF)
        dx, dy = to_local(t, world, shape, dx, dy)
        dx, dy, _ = to_cells(t, shape, dx, dy)
        dx, dy = (dx - x) / span, (dy - y) / span
        for column in range(view.columns):
            px, py = x + column * dx, y + column * dy
            inside = 0 <= px < t.meta[shape, COLUMNS] and 0 <= py < t.meta[shape, COUNT]
            if inside and clearance_at(t, shape, int(px), int(py)) == 0:
                _paint(image, row, column, column + 1, color)


@kernel
def draw_top_down(
    start: int,
    stop: int,
    packed: tuple[Any, ...],
    turn: tuple[float, float],
    pixel_size: float,
    out: Array,
) -> None:
    """Draw each row's view into ``out``, which is (row, height, width, RGB).

    It paints colours directly, because a `QueryResults` would be larger than the picture.
    """
    reach = view_reach(pixel_size, 1.0, out.shape[2], out.shape[1])
    q = open_query(packed, reach)
    t, found = q.t, q.found
    points, quad = np.empty((len(t.vertices) + 4, 2)), np.empty((4, 2))
    crossings = np.empty(len(points))
    for row in range(start, stop):
        eye = eye_of(q, row, True)
        view = view_of(eye, turn, q.mirror, pixel_size, 1.0, out.shape[2], out.shape[1])
        image, world, shapes = out[row], eye.world, found[: find_candidates(q, eye, reach)]
        image.reshape(-1)[:] = 0
        if t.cell_size:  # The broad phase does not keep the order in which shapes were added.
            shapes.sort()
        for shape in shapes:
            color, radius = t.meta[shape, COLOR], t.extents[shape, RADIUS] / pixel_size
            if t.meta[shape, KIND] == BITMAP:
                _draw_bitmap(t, world, shape, view, image, color)
                continue
            count = project(t, world, shape, view, points)[0]
            if count > 2:
                _draw_polygon(image, points, count, crossings, color)
            elif count == 2 and radius < 0.5:
                _draw_line(image, points[0, 0], points[0, 1], points[1, 0], points[1, 1], color)
                continue
            for i in range(count if radius else 0):
                ax, ay = points[i, 0], points[i, 1]
                _draw_disc(image, ax, ay, radius, color)
                if i or count > 2:
                    j = i - 1 if i else count - 1
                    bx, by = points[j, 0], points[j, 1]
                    scale = radius / max(math.hypot(bx - ax, by - ay), 1e-300)
                    nx, ny = (ay - by) * scale, (bx - ax) * scale
                    quad[0, 0], quad[0, 1] = ax + nx, ay + ny
                    quad[1, 0], quad[1, 1] = bx + nx, by + ny
                    quad[2, 0], quad[2, 1] = bx - nx, by - ny
                    quad[3, 0], quad[3, 1] = ax - nx, ay - ny
                    _draw_polygon(image, quad, 4, crossings, color)

"""The frame that grids and cameras share: x runs right and y down, in cells or pixels."""

import math
from typing import NamedTuple

from sensorgym._kernels import Array, helper
from sensorgym.scene.tables import Tables, corner, corner_count, observer_frame, out_of_shape


class View(NamedTuple):
    x: float  # the observer, in the world
    y: float
    up_x: float  # the direction that is up in the view
    up_y: float
    mirror: float
    size: float  # of a cell, in world units
    columns: int
    rows: int


@helper
def view_of(
    t: Tables, observer: Array, mirror: float, rotate: bool, size: float, columns: int, rows: int
) -> View:
    """The view about an observer, given as (world, shape). Unrotated, it lies as on screen."""
    x, y, up_x, up_y = observer_frame(t, observer[0], observer[1], rotate, 0.0, mirror)
    return View(x, y, up_x, up_y, mirror, size, columns, rows)


@helper
def view_reach(view: View) -> float:
    """The distance from the observer to a corner, and a cell more."""
    return view.size * (0.5 * math.hypot(view.columns, view.rows) + 1)


@helper
def to_view(view: View, x: float, y: float) -> tuple[float, float]:
    """A point of the world, in the view."""
    dx, dy = x - view.x, y - view.y
    ahead, right = dx * view.up_x + dy * view.up_y, (dx * view.up_y - dy * view.up_x) * view.mirror
    return 0.5 * view.columns + right / view.size, 0.5 * view.rows - ahead / view.size


@helper
def from_view(view: View, x: float, y: float) -> tuple[float, float]:
    """A point of the view, in the world."""
    right, ahead = (
        (x - 0.5 * view.columns) * view.size * view.mirror,
        (0.5 * view.rows - y) * view.size,
    )
    return (
        view.x + ahead * view.up_x + right * view.up_y,
        view.y + ahead * view.up_y - right * view.up_x,
    )


@helper
def outline(
    t: Tables, world: int, shape: int, view: View, points: Array
) -> tuple[int, float, float, float, float]:
    """Put a shape's corners in ``points``; return their count, left, right, top and bottom."""
    count = corner_count(t, shape)
    left, right, top, bottom = math.inf, -math.inf, math.inf, -math.inf
    for i in range(count):
        x, y = corner(t, shape, i)
        x, y = out_of_shape(t, world, shape, x, y)
        x, y = to_view(view, x, y)
        points[i, 0], points[i, 1] = x, y
        left, right, top, bottom = min(left, x), max(right, x), min(top, y), max(bottom, y)
    return count, left, right, top, bottom


@helper
def clamp(index: float, size: int) -> int:
    """An index, rounded down, from 0 to ``size``."""
    return int(min(max(index, 0.0), size))

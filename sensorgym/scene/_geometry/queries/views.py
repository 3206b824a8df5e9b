"""The coordinates of grids and top-down cameras: x runs right and y down, in cell heights."""

import math
from typing import NamedTuple

import numpy as np

from sensorgym._base.arrays import Array, Index
from sensorgym._jit import helper
from sensorgym.scene._geometry.queries.query_context import Eye
from sensorgym.scene._geometry.queries.tolerances import roundoff_at
from sensorgym.scene._geometry.storage.tables import Tables, corner, corner_count, to_world

# A shape must overlap a cell by this fraction of its side, so that a tile aligned with the grid
# never spills into the next cell. It allows for engines that keep their poses in float32.
_MIN_OVERLAP = 1e-5


class View(NamedTuple):
    """Where a grid or a picture lies in the world."""

    x: float  # its centre, in the world
    y: float
    up_x: float  # the direction that is up in the view
    up_y: float
    mirror: float
    size: float  # of a cell from top to bottom, in world units
    aspect: float  # the width of a cell, divided by that size
    columns: int
    rows: int


@helper
def rotate_left(
    cos: float, sin: float, turn: tuple[float, float], mirror: float
) -> tuple[float, float]:
    """Rotate a direction of the world to its left, by the angle whose cos and sin are ``turn``."""
    return cos * turn[0] - sin * mirror * turn[1], sin * turn[0] + cos * mirror * turn[1]


@helper
def view_of(
    eye: Eye,
    turn: tuple[float, float],
    mirror: float,
    size: float,
    aspect: float,
    columns: int,
    rows: int,
) -> View:
    """The view that is centred on the eye. Up is the eye's forward direction after ``turn``."""
    up_x, up_y = rotate_left(eye.cos, eye.sin, turn, mirror)
    return View(eye.x, eye.y, up_x, up_y, mirror, size, aspect, columns, rows)


@helper
def view_reach(size: float, aspect: float, columns: int, rows: int) -> float:
    """The distance from the centre of a view to a corner, plus one cell."""
    return size * (0.5 * math.hypot(columns * aspect, rows) + max(aspect, 1.0))


@helper
def min_overlap(view: View) -> float:
    """How far a shape must overlap a cell. It is larger where rounding is coarse."""
    side = view.size * min(view.aspect, 1.0)
    return min(max(_MIN_OVERLAP, 2 * roundoff_at(view.x, view.y) / side), 0.25)


@helper
def cell_center(view: View, column: int, row: int) -> tuple[float, float]:
    """The centre of a cell, in the view."""
    return (column + 0.5) * view.aspect, row + 0.5


@helper
def to_view(view: View, x: float, y: float) -> tuple[float, float]:
    """Transform a point from the world to the view."""
    dx, dy = x - view.x, y - view.y
    ahead, right = dx * view.up_x + dy * view.up_y, (dx * view.up_y - dy * view.up_x) * view.mirror
    middle = 0.5 * view.columns * view.aspect
    return middle + right / view.size, 0.5 * view.rows - ahead / view.size


@helper
def from_view(view: View, x: float, y: float) -> tuple[float, float]:
    """Transform a point from the view to the world."""
    right = (x - 0.5 * view.columns * view.aspect) * view.size * view.mirror
    ahead = (0.5 * view.rows - y) * view.size
    return (
        view.x + ahead * view.up_x + right * view.up_y,
        view.y + ahead * view.up_y - right * view.up_x,
    )


@helper
def project(
    t: Tables, world: int, shape: int, view: View, points: Array
) -> tuple[int, float, float, float, float]:
    """Project a shape's corners into ``points``; return their count, left, right, top, bottom."""
    w: Index = np.uint64(world)  # numba indexes faster with unsigned ints.
    s: Index = np.uint64(shape)
    count = corner_count(t, s)
    left, right, top, bottom = math.inf, -math.inf, math.inf, -math.inf
    for i in range(count):
        x, y = corner(t, s, i)
        x, y = to_world(t, w, s, x, y)
        x, y = to_view(view, x, y)
        points[np.uint64(i), 0], points[np.uint64(i), 1] = x, y
        left, right, top, bottom = min(left, x), max(right, x), min(top, y), max(bottom, y)
    return count, left, right, top, bottom


@helper
def clamp(index: float, size: int) -> int:
    """Round an index down, and keep it from 0 to ``size``."""
    return int(min(max(index, 0.0), size))

"""Treats 2-D shapes as upright prisms, and projects them for the first-person camera.

All pixels of a column lie in one vertical plane, so one ray finds a prism's side for all of them. A
*depth* is measured along the camera's axis, as a fraction of the camera's range.
"""

import math
from typing import NamedTuple

import numpy as np

from sensorgym._base.arrays import Array, Index
from sensorgym._jit import helper
from sensorgym.scene._geometry.queries.query_context import Eye, Query
from sensorgym.scene._geometry.queries.shapes import cast_shape, normal_at, roundoff_of
from sensorgym.scene._geometry.queries.tolerances import eps_for
from sensorgym.scene._geometry.queries.views import clamp, rotate_left
from sensorgym.scene._geometry.storage.tables import BOUND, COLOR, X, Y
from sensorgym.scene.lighting import SUN, brightness

# Columns of a table of rays. SPAN is how far a ray goes until its depth is 1.
DX, DY, SPAN = range(3)


class Optics(NamedTuple):
    """A level pinhole camera above a floor."""

    width: int
    height: int
    focal: float  # the focal length, in pixels
    length: float  # the range, along the axis
    eye_height: float
    shape_height: float  # of a shape that has no height of its own
    cos: float  # of the camera's rotation to the left
    sin: float


@helper
def reach_of_view(o: Optics) -> float:
    """How far from the pinhole the corners of the view are, seen from above."""
    return o.length * math.hypot(1.0, 0.5 * o.width / o.focal)


@helper
def aim_rays(q: Query, eye: Eye, o: Optics, rays: Array) -> tuple[float, float]:
    """Fill ``rays`` with each column's direction in the world, and return the camera's axis."""
    cos, sin = rotate_left(eye.cos, eye.sin, (o.cos, o.sin), q.mirror)
    for u in range(o.width):
        slope = (0.5 * o.width - u - 0.5) / o.focal * q.mirror
        norm = math.sqrt(1 + slope * slope)
        rays[u, DX], rays[u, DY] = (cos - slope * sin) / norm, (sin + slope * cos) / norm
        rays[u, SPAN] = norm * o.length
    return cos, sin


@helper
def screen_bounds(
    q: Query, eye: Eye, axis: tuple[float, float], o: Optics, shape: Index
) -> tuple[int, int, float, float]:
    """The start and stop of the columns that a shape may cover, and its range of depths."""
    t, (cos, sin), world = q.t, axis, eye.world
    dx, dy = t.pose[world, X, shape] - eye.x, t.pose[world, Y, shape] - eye.y
    ahead, left = dx * cos + dy * sin, (dy * cos - dx * sin) * q.mirror
    bound = t.extents[shape, BOUND]
    bound = 1.000001 * bound + 2 * eps_for(bound, roundoff_of(t, world, shape, eye.x, eye.y))
    near, far, half = (ahead - bound) / o.length, (ahead + bound) / o.length, 0.5 * o.width
    aside = abs(left) * o.focal - ahead * half
    if far < 0 or near >= 1 or aside > bound * math.sqrt(half * half + o.focal * o.focal):
        return 0, 0, near, far
    if ahead <= 1.001 * bound:
        return 0, o.width, near, far
    square = ahead * ahead - bound * bound
    middle = half - o.focal * ahead * left / square
    spread = o.focal * bound * math.sqrt(square + left * left) / square + 0.01
    return clamp(middle - spread + 0.5, o.width), clamp(middle + spread + 0.5, o.width), near, far


@helper
def hit_depth(q: Query, eye: Eye, rays: Array, u: Index, shape: Index, start: float) -> float:
    """The first depth after ``start`` at which a column's ray is in a shape; 1 or more if none."""
    at = np.uint64(u)  # numba indexes faster with unsigned ints.
    dx, dy, span = rays[at, DX], rays[at, DY], rays[at, SPAN]
    ray = (eye.x + start * span * dx, eye.y + start * span * dy, dx, dy)
    hit = cast_shape(q.t, eye.world, np.uint64(shape), ray, 0.0, (1 - start) * span)
    return float(start + hit / span)


@helper
def row_at(o: Optics, level: float, depth: float) -> int:
    """The first row of pixels below a point that is ``level`` above the floor, at this depth."""
    drop = o.focal * (o.eye_height - level) / max(depth * o.length, 1e-200)
    return clamp(0.5 * o.height + drop + 0.5, o.height)


@helper
def depth_at(o: Optics, level: float, v: int) -> float:
    """The depth at which the ray of row ``v``, below the horizon, comes down to ``level``."""
    return o.focal * (o.eye_height - level) / ((v + 0.5 - 0.5 * o.height) * o.length)


@helper
def shaded(q: Query, shape: Index, lit: float, depth: float) -> tuple[int, int, int]:
    """A shape's colour in the light. See `brightness`."""
    color, light = q.t.meta[shape, COLOR], brightness(lit, depth)
    red, green, blue = color >> 16, color >> 8 & 255, color & 255
    return int(red * light + 0.5), int(green * light + 0.5), int(blue * light + 0.5)


@helper
def side_color(
    q: Query, eye: Eye, rays: Array, u: Index, shape: Index, depth: float
) -> tuple[int, int, int]:
    """The colour of a shape's side, where a column's ray meets it."""
    dx, dy, far = rays[u, DX], rays[u, DY], depth * rays[u, SPAN]
    x, y = normal_at(q.t, eye.world, shape, eye.x + far * dx, eye.y + far * dy, dx, dy)
    return shaded(q, shape, x * SUN[0] + y * q.mirror * SUN[1], depth)

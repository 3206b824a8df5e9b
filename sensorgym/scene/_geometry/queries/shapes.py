"""Ray casts, closest points and surface normals, for a shape of any kind."""

import math

import numpy as np

from sensorgym._base.arrays import Index
from sensorgym._jit import helper
from sensorgym.scene._geometry.queries.bitmaps import cast_bitmap, closest_in_bitmap, to_cells
from sensorgym.scene._geometry.queries.primitives import (
    INF,
    Ray,
    cast_box,
    cast_circle,
    cast_polygon,
    cast_segment,
    closest_on_line,
    in_polygon,
)
from sensorgym.scene._geometry.queries.tolerances import edge_roundoff, eps_for
from sensorgym.scene._geometry.storage.tables import (
    BITMAP,
    BOUND,
    BOX,
    CIRCLE,
    COS,
    COUNT,
    HALF_X,
    HALF_Y,
    KIND,
    POLYGON,
    RADIUS,
    SEGMENT,
    SIN,
    START,
    Tables,
    X,
    Y,
    corner,
    corner_count,
    to_local,
    to_world,
)


@helper
def roundoff_of(t: Tables, world: int, shape: Index, x: float, y: float) -> float:
    """The most that rounding may move a shape's edges, seen from a point of the world."""
    bound = t.extents[shape, BOUND]
    return edge_roundoff(t.pose[world, X, shape], t.pose[world, Y, shape], bound, x, y)


@helper
def ray_to_local(t: Tables, world: int, shape: Index, ray: Ray) -> Ray:
    """Transform a ray from the world to a shape's own frame."""
    x, y = to_local(t, world, shape, ray[0], ray[1])
    cos, sin = t.pose[world, COS, shape], t.pose[world, SIN, shape]
    return x, y, ray[2] * cos + ray[3] * sin, ray[3] * cos - ray[2] * sin


@helper
def cast_local(t: Tables, shape: Index, ray: Ray, radius: float, eps: float) -> float:
    """Cast a ray, given in the shape's own frame, at any shape but a bitmap."""
    (x, y, dx, dy), kind = ray, t.meta[shape, KIND]
    half_x, half_y = t.extents[shape, HALF_X], t.extents[shape, HALF_Y]
    radius += t.extents[shape, RADIUS]
    if kind == BOX:
        return cast_box(x, y, dx, dy, half_x, half_y, radius, eps)
    if kind == CIRCLE:
        return cast_circle(x, y, dx, dy, radius, eps)
    if kind == SEGMENT:
        return cast_segment(-half_x - x, -half_y - y, half_x - x, half_y - y, dx, dy, radius, eps)
    start, count = t.meta[shape, START], t.meta[shape, COUNT]
    return cast_polygon(t.vertices, start, count, x, y, dx, dy, radius, eps)


@helper
def cast_shape(t: Tables, world: int, shape: Index, ray: Ray, radius: float, limit: float) -> float:
    """Cast a ray given in the world's frame. Hits past ``limit`` may be missed."""
    roundoff = roundoff_of(t, world, shape, ray[0], ray[1])
    local = ray_to_local(t, world, shape, ray)
    if t.meta[shape, KIND] == BITMAP:
        return cast_bitmap(t, shape, local, radius, limit, roundoff)
    return cast_local(t, shape, local, radius, eps_for(t.extents[shape, BOUND] + radius, roundoff))


@helper
def closest_on_outline(
    t: Tables, shape: Index, x: float, y: float
) -> tuple[float, float, float, float]:
    """The nearest point of an outline, ignoring its radius, and that edge as a vector."""
    count, best, found = corner_count(t, shape), INF, (0.0, 0.0, 0.0, 0.0)
    ax, ay = corner(t, shape, count - 1)
    for i in range(count):
        bx, by = corner(t, shape, i)
        px, py = closest_on_line(ax, ay, bx, by, x, y)
        square = (px - x) ** 2 + (py - y) ** 2
        if square < best:
            best, found = square, (px, py, bx - ax, by - ay)
        ax, ay = bx, by
    return found


@helper
def closest(t: Tables, world: int, shape: int, x: float, y: float) -> tuple[float, float, float]:
    """The distance from a point to a shape, 0 inside it, and the shape's nearest point."""
    px, py = to_local(t, world, shape, x, y)
    kind, radius, count = t.meta[shape, KIND], t.extents[shape, RADIUS], corner_count(t, shape)
    qx, qy = 0.0, 0.0
    if kind == BITMAP:
        qx, qy = closest_in_bitmap(t, shape, px, py)
    elif kind == BOX:
        half_x, half_y = t.extents[shape, HALF_X], t.extents[shape, HALF_Y]
        qx, qy = min(max(px, -half_x), half_x), min(max(py, -half_y), half_y)
    elif kind == POLYGON and in_polygon(t.vertices, t.meta[shape, START], count, px, py):
        qx, qy = px, py
    elif kind != CIRCLE:
        qx, qy, _, _ = closest_on_outline(t, shape, px, py)
    distance = math.sqrt((px - qx) ** 2 + (py - qy) ** 2)
    roundoff = roundoff_of(t, world, shape, x, y)
    if distance <= radius + 1e-12 * min(t.extents[shape, BOUND], 1.0) + roundoff:
        return 0.0, x, y
    fraction = radius / distance
    qx, qy = to_world(t, world, shape, qx + fraction * (px - qx), qy + fraction * (py - qy))
    return distance - radius, qx, qy


@helper
def _local_normal(t: Tables, shape: Index, x: float, y: float) -> tuple[float, float]:
    """A normal of any length and either sign, in the shape's own frame."""
    kind, is_round = t.meta[shape, KIND], t.extents[shape, RADIUS] > 0
    if kind == CIRCLE:
        return x, y
    if kind == BITMAP:
        x, y, _ = to_cells(t, shape, x, y)
        return (1.0, 0.0) if abs(x - np.rint(x)) < abs(y - np.rint(y)) else (0.0, 1.0)
    if kind == BOX and not is_round:
        at_end = abs(x) - t.extents[shape, HALF_X] > abs(y) - t.extents[shape, HALF_Y]
        return (1.0, 0.0) if at_end else (0.0, 1.0)
    px, py, along_x, along_y = closest_on_outline(t, shape, x, y)
    return (x - px, y - py) if is_round else (along_y, -along_x)


@helper
def normal_at(
    t: Tables, world: int, shape: Index, x: float, y: float, dx: float, dy: float
) -> tuple[float, float]:
    """The unit normal that faces a ray of direction (dx, dy), where it meets a shape at (x, y)."""
    px, py = to_local(t, world, shape, x, y)
    px, py = _local_normal(t, shape, px, py)
    cos, sin = t.pose[world, COS, shape], t.pose[world, SIN, shape]
    nx, ny = px * cos - py * sin, px * sin + py * cos
    scale = math.copysign(1.0, -(nx * dx + ny * dy)) / math.sqrt(nx * nx + ny * ny + 1e-300)
    return nx * scale, ny * scale

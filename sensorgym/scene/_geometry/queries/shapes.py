"""One ray or one point against shapes of any kind."""

import math

from sensorgym._base.arrays import Index
from sensorgym._numba import helper
from sensorgym.scene._geometry.queries.bitmaps import cast_bitmap, closest_in_bitmap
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
from sensorgym.scene._geometry.queries.tolerances import blur_of, touch_of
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
    into_shape,
    out_of_shape,
)


@helper
def shape_blur(t: Tables, world: int, shape: Index, x: float, y: float) -> float:
    """How far rounding may move a shape's edges, seen from a point of the world."""
    return blur_of(t.pose[world, X, shape], t.pose[world, Y, shape], t.form[shape, BOUND], x, y)


@helper
def ray_into_shape(t: Tables, world: int, shape: Index, ray: Ray) -> Ray:
    """A ray of the world, in a shape's own frame."""
    x, y = into_shape(t, world, shape, ray[0], ray[1])
    cos, sin = t.pose[world, COS, shape], t.pose[world, SIN, shape]
    return x, y, ray[2] * cos + ray[3] * sin, ray[3] * cos - ray[2] * sin


@helper
def cast_local(t: Tables, shape: Index, ray: Ray, radius: float, touch: float) -> float:
    """Cast a ray, given in its own frame, at any shape but a bitmap."""
    (x, y, dx, dy), kind = ray, t.meta[shape, KIND]
    half_x, half_y = t.form[shape, HALF_X], t.form[shape, HALF_Y]
    radius += t.form[shape, RADIUS]
    if kind == BOX:
        return cast_box(x, y, dx, dy, half_x, half_y, radius, touch)
    if kind == CIRCLE:
        return cast_circle(x, y, dx, dy, radius, touch)
    if kind == SEGMENT:
        return cast_segment(-half_x - x, -half_y - y, half_x - x, half_y - y, dx, dy, radius, touch)
    start, count = t.meta[shape, START], t.meta[shape, COUNT]
    return cast_polygon(t.vertices, start, count, x, y, dx, dy, radius, touch)


@helper
def cast_shape(t: Tables, world: int, shape: Index, ray: Ray, radius: float, limit: float) -> float:
    """Cast a ray given in the world's frame. Hits past ``limit`` may be missed."""
    blur, local = shape_blur(t, world, shape, ray[0], ray[1]), ray_into_shape(t, world, shape, ray)
    if t.meta[shape, KIND] == BITMAP:
        return cast_bitmap(t, shape, local, radius, limit, blur)
    return cast_local(t, shape, local, radius, touch_of(t.form[shape, BOUND] + radius, blur))


@helper
def closest_on_outline(
    t: Tables, shape: Index, x: float, y: float
) -> tuple[float, float, float, float]:
    """The nearest point of an unrounded outline, and its edge as a vector, in the shape's frame."""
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
    px, py = into_shape(t, world, shape, x, y)
    kind, radius, count = t.meta[shape, KIND], t.form[shape, RADIUS], corner_count(t, shape)
    qx, qy = 0.0, 0.0
    if kind == BITMAP:
        qx, qy = closest_in_bitmap(t, shape, px, py)
    elif kind == BOX:
        half_x, half_y = t.form[shape, HALF_X], t.form[shape, HALF_Y]
        qx, qy = min(max(px, -half_x), half_x), min(max(py, -half_y), half_y)
    elif kind == POLYGON and in_polygon(t.vertices, t.meta[shape, START], count, px, py):
        qx, qy = px, py
    elif kind != CIRCLE:
        qx, qy, _, _ = closest_on_outline(t, shape, px, py)
    distance = math.sqrt((px - qx) ** 2 + (py - qy) ** 2)
    if distance <= radius + 1e-12 * min(t.form[shape, BOUND], 1.0) + shape_blur(
        t, world, shape, x, y
    ):
        return 0.0, x, y
    share = radius / distance
    qx, qy = out_of_shape(t, world, shape, qx + share * (px - qx), qy + share * (py - qy))
    return distance - radius, qx, qy

"""One ray or one point against shapes of any kind."""

import math

import numpy as np

from sensorgym._kernels import Array, helper, kernel
from sensorgym.scene.bitmaps import cast_bitmap, closest_in_bitmap
from sensorgym.scene.broadphase import nearby
from sensorgym.scene.primitives import (
    INF,
    cast_box,
    cast_circle,
    cast_polygon,
    cast_segment,
    closest_on_line,
    in_polygon,
)
from sensorgym.scene.tables import (
    ACTIVE,
    BITMAP,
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
    TAG,
    Tables,
    corner,
    corner_count,
    into_shape,
    out_of_shape,
)


@helper
def cast_local(
    t: Tables, shape: int, x: float, y: float, dx: float, dy: float, radius: float, limit: float
) -> float:
    """Cast a ray given in the shape's own frame. Hits past ``limit`` may be missed."""
    kind = t.meta[shape, KIND]
    half_x, half_y = t.form[shape, HALF_X], t.form[shape, HALF_Y]
    radius += t.form[shape, RADIUS]
    if kind == BOX:
        return cast_box(x, y, dx, dy, half_x, half_y, radius)
    if kind == CIRCLE:
        return cast_circle(x, y, dx, dy, radius)
    if kind == SEGMENT:
        return cast_segment(-half_x - x, -half_y - y, half_x - x, half_y - y, dx, dy, radius)
    if kind == POLYGON:
        start, count = t.meta[shape, START], t.meta[shape, COUNT]
        return cast_polygon(t.vertices, start, count, x, y, dx, dy, radius)
    return cast_bitmap(t, shape, x, y, dx, dy, radius, limit)


@helper
def cast_shape(
    t: Tables,
    world: int,
    shape: int,
    ray: tuple[float, float, float, float],
    radius: float,
    limit: float,
) -> float:
    """Cast a ray (x, y, dx, dy) given in the world's frame."""
    x, y = into_shape(t, world, shape, ray[0], ray[1])
    cos, sin = t.pose[world, COS, shape], t.pose[world, SIN, shape]
    dx, dy = ray[2] * cos + ray[3] * sin, ray[3] * cos - ray[2] * sin
    return cast_local(t, shape, x, y, dx, dy, radius, limit)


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
        best = INF
        ax, ay = corner(t, shape, count - 1)
        for i in range(count):
            bx, by = corner(t, shape, i)
            ex, ey = closest_on_line(ax, ay, bx, by, px, py)
            square = (ex - px) ** 2 + (ey - py) ** 2
            if square < best:
                best, qx, qy = square, ex, ey
            ax, ay = bx, by
    distance = math.sqrt((px - qx) ** 2 + (py - qy) ** 2)
    if distance <= radius + 1e-12:
        return 0.0, x, y
    share = radius / distance
    qx, qy = out_of_shape(t, world, shape, qx + share * (px - qx), qy + share * (py - qy))
    return distance - radius, qx, qy


@kernel
def distances(t: Tables, worlds: Array, shapes: Array, points: Array, out: Array) -> None:
    """The distance from each point to its shape; infinite to an inactive one."""
    for i in range(len(out)):
        out[i] = INF
        if t.pose[worlds[i], ACTIVE, shapes[i]]:
            out[i] = closest(t, worlds[i], shapes[i], points[i, 0], points[i, 1])[0]


@kernel
def raycast(
    t: Tables,
    ranks: Array,
    skipped: Array,
    worlds: Array,
    rays: Array,
    length: float,
    radius: float,
    out_distance: Array,
    out_shape: Array,
) -> None:
    """The nearest hit of each ray (x, y, dx, dy). Of equal hits, the tag of lowest rank wins."""
    found = np.empty(len(t.form) + 1, np.int64)
    for i in range(len(rays)):
        ray = (rays[i, 0], rays[i, 1], rays[i, 2], rays[i, 3])
        best, best_rank, best_shape = INF, 0, -1
        for j in range(nearby(t, ranks, worlds[i], -1, ray[0], ray[1], length + radius, found)):
            shape = found[j]
            hit = cast_shape(t, worlds[i], shape, ray, radius, length)
            rank = ranks[t.meta[shape, TAG]]
            if hit <= length and (hit < best or (hit == best and rank < best_rank)):
                for other in skipped:
                    if other == shape:
                        break
                else:
                    best, best_rank, best_shape = hit, rank, shape
        out_distance[i], out_shape[i] = best, best_shape

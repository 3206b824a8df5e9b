"""Ray casts and point tests against circles, segments, boxes and polygons.

A ray starts at (x, y) and has the unit direction (dx, dy). A cast returns the distance to the hit:
0 from inside, and infinity for a miss. A ray that passes within ``eps`` of an edge hits it.
"""

import math
from typing import TypeAlias

from sensorgym._base.arrays import Array
from sensorgym._jit import helper

INF = math.inf
Ray: TypeAlias = tuple[float, float, float, float]  # x, y, dx, dy


@helper
def cast_circle(x: float, y: float, dx: float, dy: float, radius: float, eps: float) -> float:
    """Cast a ray at a circle that is centred on the origin."""
    along, aside = -(x * dx + y * dy), x * dy - y * dx
    depth = radius * radius - aside * aside
    half_chord = math.sqrt(abs(depth))
    hits = (depth >= -eps * radius) & (along + half_chord >= 0)
    return max(along - half_chord, 0.0) if hits else INF


@helper
def cast_line(
    ax: float, ay: float, bx: float, by: float, dx: float, dy: float, eps: float
) -> float:
    """Cast a ray from the origin at a segment with no thickness."""
    side_a, side_b = ay * dx - ax * dy, by * dx - bx * dy
    along_a, along_b = ax * dx + ay * dy, bx * dx + by * dy
    if max(abs(side_a), abs(side_b)) <= eps:
        return max(min(along_a, along_b), 0.0) if max(along_a, along_b) >= 0 else INF
    fraction = min(max(side_a / (side_a - side_b), 0.0), 1.0)
    distance = along_a + fraction * (along_b - along_a)
    crosses = (min(side_a, side_b) <= eps) & (max(side_a, side_b) >= -eps)
    return max(distance, 0.0) if crosses & (distance >= -eps) else INF


@helper
def _slab(x: float, dx: float, half: float, eps: float) -> tuple[float, float, float]:
    """Where a ray enters a slab, then where it enters and leaves the slab grown by ``eps``."""
    if abs(dx) < 1e-14:
        return (-INF, -INF, INF) if abs(x) <= half + eps else (INF, INF, -INF)
    inverse = 1.0 / dx
    middle, grown = -x * inverse, (half + eps) * abs(inverse)
    return middle - half * abs(inverse), middle - grown, middle + grown


@helper
def box_span(
    x: float, y: float, dx: float, dy: float, half_x: float, half_y: float, eps: float
) -> tuple[float, float]:
    """Where a ray enters and leaves a box centred on the origin. A miss enters at infinity."""
    enter_x, near_x, leave_x = _slab(x, dx, half_x, eps)
    enter_y, near_y, leave_y = _slab(y, dy, half_y, eps)
    enter, leave = max(enter_x, enter_y, 0.0), min(leave_x, leave_y)
    return (min(enter, leave) if max(near_x, near_y, 0.0) <= leave else INF), leave


@helper
def cast_box(
    x: float,
    y: float,
    dx: float,
    dy: float,
    half_x: float,
    half_y: float,
    radius: float,
    eps: float,
) -> float:
    """Cast a ray at a box that is centred on the origin and grown by ``radius``."""
    distance, _ = box_span(x, y, dx, dy, half_x + radius, half_y + radius, eps)
    if radius > 0 and distance < INF:
        px, py = x + distance * dx, y + distance * dy
        if abs(px) > half_x and abs(py) > half_y:
            corner_x, corner_y = math.copysign(half_x, px), math.copysign(half_y, py)
            return cast_circle(x - corner_x, y - corner_y, dx, dy, radius, eps)
    return distance


@helper
def cast_segment(
    ax: float, ay: float, bx: float, by: float, dx: float, dy: float, radius: float, eps: float
) -> float:
    """Cast a ray from the origin at a segment grown by ``radius``."""
    if radius == 0:
        return cast_line(ax, ay, bx, by, dx, dy, eps)
    length = math.sqrt((bx - ax) ** 2 + (by - ay) ** 2)
    ux, uy = ((bx - ax) / length, (by - ay) / length) if length else (1.0, 0.0)
    x, y = -0.5 * (ax + bx), -0.5 * (ay + by)
    along, aside = dx * ux + dy * uy, dy * ux - dx * uy
    return cast_box(x * ux + y * uy, y * ux - x * uy, along, aside, 0.5 * length, 0.0, radius, eps)


@helper
def in_polygon(points: Array, start: int, count: int, x: float, y: float) -> bool:
    """Whether a point is inside, by the even-odd rule."""
    inside = False
    ax, ay = points[start + count - 1, 0], points[start + count - 1, 1]
    for i in range(start, start + count):
        bx, by = points[i, 0], points[i, 1]
        if (ay > y) != (by > y) and x < ax + (y - ay) / (by - ay) * (bx - ax):
            inside = not inside
        ax, ay = bx, by
    return inside


@helper
def cast_polygon(
    points: Array,
    start: int,
    count: int,
    x: float,
    y: float,
    dx: float,
    dy: float,
    radius: float,
    eps: float,
) -> float:
    """Cast a ray at a polygon grown by ``radius``."""
    if in_polygon(points, start, count, x, y):
        return 0.0
    best = INF
    ax, ay = points[start + count - 1, 0] - x, points[start + count - 1, 1] - y
    for i in range(start, start + count):
        bx, by = points[i, 0] - x, points[i, 1] - y
        best = min(best, cast_segment(ax, ay, bx, by, dx, dy, radius, eps))
        ax, ay = bx, by
    return best


@helper
def closest_on_line(
    ax: float, ay: float, bx: float, by: float, x: float, y: float
) -> tuple[float, float]:
    """The point of a segment that is nearest to (x, y)."""
    ex, ey = bx - ax, by - ay
    square = ex * ex + ey * ey
    fraction = min(max(((x - ax) * ex + (y - ay) * ey) / square, 0.0), 1.0) if square else 0.0
    return ax + fraction * ex, ay + fraction * ey

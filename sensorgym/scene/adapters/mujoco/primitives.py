"""Ray casts against MuJoCo's primitive geoms, and the vector arithmetic that they need.

A ray starts at ``p`` and has the direction ``v``. Distances are in multiples of ``v``.
"""

import math
from typing import Any

from sensorgym._base.arrays import Array
from sensorgym._jit import helper

PLANE, HEIGHT_FIELD, SPHERE, CAPSULE, ELLIPSOID, CYLINDER, BOX, MESH = range(8)  # mjtGeom
Span = tuple[float, float]  # where a line enters and leaves a solid; backwards if it misses
Vector = tuple[float, float, float]
Arrays = tuple[Any, ...]  # arrays that a kernel takes together, such as `Simulation.geom_arrays`


@helper
def slab_span(start: float, direction: float, half: float) -> Span:
    """Where a line is within ``half`` of 0 on one axis."""
    if abs(direction) < 1e-15:
        return (-math.inf, math.inf) if abs(start) <= half else (math.inf, -math.inf)
    a, b = (-half - start) / direction, (half - start) / direction
    return min(a, b), max(a, b)


@helper
def ball_span(p: Vector, v: Vector, radius: float) -> Span:
    """Where a line is within ``radius`` of 0."""
    speed = v[0] * v[0] + v[1] * v[1] + v[2] * v[2]
    middle = -(p[0] * v[0] + p[1] * v[1] + p[2] * v[2]) / speed if speed > 1e-30 else 0.0
    x, y, z = p[0] + middle * v[0], p[1] + middle * v[1], p[2] + middle * v[2]
    room = radius * radius - (x * x + y * y + z * z)
    if room < 0:
        return math.inf, -math.inf
    half = math.sqrt(room / speed) if speed > 1e-30 else math.inf
    return middle - half, middle + half


@helper
def intersect(a: Span, b: Span) -> Span:
    """The intersection of two spans."""
    return max(a[0], b[0]), min(a[1], b[1])


@helper
def entry(span: Span) -> float:
    """How far a ray goes to a span: 0 from inside it, and infinity if it misses."""
    return max(span[0], 0.0) if span[0] <= span[1] and span[1] >= 0 else math.inf


@helper
def cast_primitive(kind: int, size: Vector, p: Vector, v: Vector) -> float:
    """How far a ray goes to a primitive, in its frame. ``size`` is from `size_of`."""
    a, b, c = size
    if kind == PLANE:  # It is seen only from above, and a size of 0 means infinite.
        if v[2] > -1e-15 or p[2] < 0:
            return math.inf
        dist = -p[2] / v[2]
        x, y = p[0] + dist * v[0], p[1] + dist * v[1]
        return dist if (a <= 0 or abs(x) <= a) and (b <= 0 or abs(y) <= b) else math.inf
    if kind == SPHERE:
        return entry(ball_span(p, v, a))
    if kind == ELLIPSOID:
        return entry(ball_span((p[0] / a, p[1] / b, p[2] / c), (v[0] / a, v[1] / b, v[2] / c), 1.0))
    if kind in (CYLINDER, CAPSULE):
        tube = ball_span((p[0], p[1], 0.0), (v[0], v[1], 0.0), a)
        dist = entry(intersect(tube, slab_span(p[2], v[2], b)))
        if kind == CAPSULE:
            for end in (-b, b):
                dist = min(dist, entry(ball_span((p[0], p[1], p[2] - end), v, a)))
        return dist
    sides = intersect(slab_span(p[0], v[0], a), slab_span(p[1], v[1], b))
    return entry(intersect(sides, slab_span(p[2], v[2], c)))


@helper
def to_geom(axes: Array, i: int, x: float, y: float, z: float) -> Vector:
    """Rotate a vector from the world's axes to those of the geom ``i``."""
    return (
        x * axes[i, 0] + y * axes[i, 3] + z * axes[i, 6],
        x * axes[i, 1] + y * axes[i, 4] + z * axes[i, 7],
        x * axes[i, 2] + y * axes[i, 5] + z * axes[i, 8],
    )


@helper
def dot(a: Vector, b: Vector) -> float:
    """The dot product."""
    return a[0] * b[0] + a[1] * b[1] + a[2] * b[2]


@helper
def along(p: Vector, dist: float, v: Vector) -> Vector:
    """The point ``p + far * v``."""
    return p[0] + dist * v[0], p[1] + dist * v[1], p[2] + dist * v[2]


@helper
def vector_at(table: Array, i: int) -> Vector:
    """The first three numbers of a table's row."""
    return table[i, 0], table[i, 1], table[i, 2]


@helper
def size_of(kinds: Array, sizes: Array, collides: Array, i: int) -> Vector:
    """The size of the geom ``i``. A plane that collides is infinite, as it is for contacts."""
    return (0.0, 0.0, 0.0) if kinds[i] == PLANE and collides[i] else vector_at(sizes, i)


@helper
def bounding_box(kind: int, size: Vector) -> Vector:
    """Half the sides of a geom's bounding box. It is not for a plane or a height field."""
    a, b, _ = size
    if kind == SPHERE:
        return a, a, a
    if kind in (CAPSULE, CYLINDER):
        return a, a, b + a * (kind == CAPSULE)
    return size


@helper
def cull_threshold(offset: Vector, half: Vector, length: float) -> float:
    """A threshold for culling: a ray can hit a box only if ``dot(offset, ray)`` is this or more.

    ``offset`` is the box's centre, seen from the rays' origin. Out of reach, it is infinity.
    """
    away, radius = math.sqrt(dot(offset, offset)), 1.001 * math.sqrt(dot(half, half))
    if away <= radius:
        return -math.inf
    if away - radius > length:
        return math.inf
    return math.sqrt(away * away - radius * radius) - 1e-9 * away


@helper
def keep_nearer(
    dist: float, shape: int, ray: int, slots: Array, shapes: Array, distances: Array
) -> None:
    """Keep a hit if it is the ray's nearest so far. Of equally near ones, the lowest slot wins."""
    if dist < distances[ray] or (dist == distances[ray] and slots[shape] < slots[shapes[ray]]):
        shapes[ray], distances[ray] = shape, dist

"""Where a line meets one of MuJoCo's primitives."""

import math

from sensorgym._base.arrays import Array
from sensorgym._numba import helper

PLANE, HEIGHT_FIELD, SPHERE, CAPSULE, ELLIPSOID, CYLINDER, BOX, MESH = range(8)  # mjtGeom
Span = tuple[float, float]  # where a line enters and leaves a solid; backwards if it misses
Vector = tuple[float, float, float]


@helper
def in_slab(start: float, way: float, half: float) -> Span:
    """Where a line is within ``half`` of 0 on one axis."""
    if abs(way) < 1e-15:
        return (-math.inf, math.inf) if abs(start) <= half else (math.inf, -math.inf)
    a, b = (-half - start) / way, (half - start) / way
    return min(a, b), max(a, b)


@helper
def in_ball(p: Vector, v: Vector, radius: float) -> Span:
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
def both(a: Span, b: Span) -> Span:
    """What two spans have in common."""
    return max(a[0], b[0]), min(a[1], b[1])


@helper
def entry(span: Span) -> float:
    """How far a ray goes to a span: 0 from inside it, and infinity if it misses."""
    return max(span[0], 0.0) if span[0] <= span[1] and span[1] >= 0 else math.inf


@helper
def distance_to(kind: int, size: Vector, p: Vector, v: Vector) -> float:
    """How far a ray goes to a primitive, in its frame. ``size`` is from `size_of`."""
    a, b, c = size
    if kind == PLANE:  # It is seen from above only, and a size of 0 has no end.
        if v[2] > -1e-15 or p[2] < 0:
            return math.inf
        far = -p[2] / v[2]
        within = (a <= 0 or abs(p[0] + far * v[0]) <= a) and (b <= 0 or abs(p[1] + far * v[1]) <= b)
        return far if within else math.inf
    if kind == SPHERE:
        return entry(in_ball(p, v, a))
    if kind == ELLIPSOID:
        return entry(in_ball((p[0] / a, p[1] / b, p[2] / c), (v[0] / a, v[1] / b, v[2] / c), 1.0))
    if kind in (CYLINDER, CAPSULE):
        tube = in_ball((p[0], p[1], 0.0), (v[0], v[1], 0.0), a)
        far = entry(both(tube, in_slab(p[2], v[2], b)))
        if kind == CAPSULE:
            for end in (-b, b):
                far = min(far, entry(in_ball((p[0], p[1], p[2] - end), v, a)))
        return far
    sides = both(in_slab(p[0], v[0], a), in_slab(p[1], v[1], b))
    return entry(both(sides, in_slab(p[2], v[2], c)))


@helper
def in_frame(axes: Array, i: int, x: float, y: float, z: float) -> Vector:
    """A vector of the world, in the axes of the geom i."""
    return (
        x * axes[i, 0] + y * axes[i, 3] + z * axes[i, 6],
        x * axes[i, 1] + y * axes[i, 4] + z * axes[i, 7],
        x * axes[i, 2] + y * axes[i, 5] + z * axes[i, 8],
    )


@helper
def dot(a: Vector, b: Vector) -> float:
    """The scalar product."""
    return a[0] * b[0] + a[1] * b[1] + a[2] * b[2]


@helper
def along(p: Vector, far: float, v: Vector) -> Vector:
    """The point ``p + far * v``."""
    return p[0] + far * v[0], p[1] + far * v[1], p[2] + far * v[2]


@helper
def vector_at(table: Array, i: int, start: int = 0) -> Vector:
    """Three numbers of a table's row."""
    return table[i, start], table[i, start + 1], table[i, start + 2]


@helper
def size_of(kinds: Array, sizes: Array, collides: Array, i: int) -> Vector:
    """The size of the geom i. MuJoCo's contacts take no notice of how large a plane is drawn."""
    return (0.0, 0.0, 0.0) if kinds[i] == PLANE and collides[i] else vector_at(sizes, i)


@helper
def box_around(kind: int, size: Vector) -> Vector:
    """Half the sides of a box that holds a geom, other than a plane or a height field."""
    a, b, _ = size
    if kind == SPHERE:
        return a, a, a
    if kind in (CAPSULE, CYLINDER):
        return a, a, b + a * (kind == CAPSULE)
    return size


@helper
def least_toward(offset: Vector, half: Vector, length: float) -> float:
    """The least ``dot(offset, ray)`` of a ray that can meet a box whose centre is at ``offset``.

    It is infinity if the box is out of reach.
    """
    away, radius = math.sqrt(dot(offset, offset)), 1.001 * math.sqrt(dot(half, half))
    if away <= radius:
        return -math.inf
    if away - radius > length:
        return math.inf
    return math.sqrt(away * away - radius * radius) - 1e-9 * away


@helper
def keep_nearer(
    far: float, shape: int, ray: int, slots: Array, shapes: Array, distances: Array
) -> None:
    """Keep a hit if it is the ray's nearest so far. Of equally near ones, the lowest slot wins."""
    if far < distances[ray] or (far == distances[ray] and slots[shape] < slots[shapes[ray]]):
        shapes[ray], distances[ray] = shape, far

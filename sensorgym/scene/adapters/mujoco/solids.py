"""Where a line meets one of MuJoCo's primitives."""

import math

from sensorgym._base.arrays import Array
from sensorgym._base.compiling import helper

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
def _in_ball(p: Vector, v: Vector, radius: float) -> Span:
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
def _entry(span: Span) -> float:
    return max(span[0], 0.0) if span[0] <= span[1] and span[1] >= 0 else math.inf


@helper
def distance_to(kind: int, size: Vector, p: Vector, v: Vector) -> float:
    """How far a ray goes to a primitive, in its frame; to any other geom, how far at least."""
    a, b, c = size
    if kind == PLANE:  # It is seen from above only, and a size of 0 has no end.
        if v[2] > -1e-15 or p[2] < 0:
            return math.inf
        far = -p[2] / v[2]
        within = (a <= 0 or abs(p[0] + far * v[0]) <= a) and (b <= 0 or abs(p[1] + far * v[1]) <= b)
        return far if within else math.inf
    if kind == SPHERE:
        return _entry(_in_ball(p, v, a))
    if kind == ELLIPSOID:
        return _entry(_in_ball((p[0] / a, p[1] / b, p[2] / c), (v[0] / a, v[1] / b, v[2] / c), 1.0))
    if kind in (CYLINDER, CAPSULE):
        tube = _in_ball((p[0], p[1], 0.0), (v[0], v[1], 0.0), a)
        far = _entry(both(tube, in_slab(p[2], v[2], b)))
        if kind == CAPSULE:
            for end in (-b, b):
                far = min(far, _entry(_in_ball((p[0], p[1], p[2] - end), v, a)))
        return far
    if kind in (BOX, MESH, HEIGHT_FIELD):  # The last two have the size of a box about them.
        sides = both(in_slab(p[0], v[0], a), in_slab(p[1], v[1], b))
        return _entry(both(sides, in_slab(p[2], v[2], c)))
    return 0.0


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
def size_of(kinds: Array, sizes: Array, assets: Array, field_sizes: Array, i: int) -> Vector:
    """The size of the geom i. A height field's is that of a box about it."""
    if kinds[i] != HEIGHT_FIELD:
        return vector_at(sizes, i)
    field = field_sizes[assets[i]]  # half its sides, its height, and its base's depth
    return field[0], field[1], max(field[2], field[3])

"""Many rays from one point.

The kernel goes through the shapes, not the rays. It finds the interval of directions that each
shape covers, in a float32 pass that the compiler vectorises, and tests only the rays inside that
interval, in float64. Directions are compared by a pseudo-angle, which needs no trigonometry.
"""

import math
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from sensorgym._feed import HOLD
from sensorgym._kernels import Array, helper, kernel, prefetch
from sensorgym.scene.bitmaps import cast_bitmap, leap_together
from sensorgym.scene.broadphase import nearby
from sensorgym.scene.primitives import cast_circle, cast_line
from sensorgym.scene.queries import cast_shape
from sensorgym.scene.tables import (
    ACTIVE,
    BITMAP,
    BOUND,
    CIRCLE,
    COS,
    HALF_X,
    HALF_Y,
    IGNORED,
    KIND,
    MISSED,
    OWNER,
    RADIUS,
    SEGMENT,
    SIN,
    TAG,
    Tables,
    X,
    Y,
    into_shape,
    observer_frame,
)

_BINS = 1024  # to a full turn
_MARGIN = 0.25  # of a bin, on each side of an interval: far more than float32 can be wrong by

# Shapes are taken a chunk at a time. Scratch arrays are flat, with their fields at constant
# offsets, because the compiler vectorises only what it can prove not to overlap.
_CHUNK = 64
_AX, _AY, _BX, _BY, _R = (np.uint64(_CHUNK * i) for i in range(5))
_HALF_X, _HALF_Y, _GIRTH, _RANGE, _OWNER = _AX, _AY, _BX, _BY, _R
_LOW, _HIGH = _AX, _AY
_FIELDS = 5 * _CHUNK


@dataclass(eq=False)
class Fan:
    """A pattern of rays in the observer's frame.

    Attributes:
        angles: Each ray's angle from ahead in radians; left is positive.
        pitches: Each ray's angle above the horizon in radians. Only 3-D scenes have any.
        offset: Where the rays start: ahead, left and, in 3-D, up.
    """

    angles: Array
    pitches: Array | None
    offset: tuple[float, ...]
    rotate: bool
    length: float
    radius: float
    tags: tuple[str, ...]
    ignore: tuple[str, ...]
    arguments: tuple[Any, ...] = field(init=False)  # for `cast_fan`

    def __post_init__(self) -> None:
        x, y = np.cos(self.angles), np.sin(self.angles)
        slope = y / (abs(x) + abs(y))
        bins = (np.where(x >= 0, slope + 1, 3 - slope) * (_BINS / 4)).astype(np.int64) % _BINS
        order = np.argsort(bins, kind="stable")
        # Three turns, so that an interval may run over either end of the middle one.
        turns = np.concatenate([bins[order] + turn * _BINS for turn in range(3)])
        first = np.searchsorted(turns, np.arange(3 * _BINS + 1)).astype(np.uint32)
        order = np.tile(order, 3).astype(np.uint32)
        mount = (self.offset[0], self.offset[1], self.length, self.radius)
        self.arguments = (np.stack([x, y], axis=1), order, first, mount, self.rotate)


@helper
def _describe(
    t: Tables, slots: Array, shape: int, length: float, radius: float, traits: Array, j: int
) -> None:
    """Note what is the same about a shape in every world.

    A thin segment covers the directions between its ends, and any other shape those of the
    circle that bounds it.
    """
    at = np.uint64(j // _CHUNK * _FIELDS + j % _CHUNK)
    thin = t.meta[shape, KIND] == SEGMENT and t.form[shape, RADIUS] + radius == 0
    bound = t.form[shape, BOUND] + radius
    traits[at + _HALF_X] = t.form[shape, HALF_X] if thin else 0.0
    traits[at + _HALF_Y] = t.form[shape, HALF_Y] if thin else 0.0
    traits[at + _GIRTH] = 0.0 if thin else bound
    ignored = slots[t.meta[shape, TAG]] == IGNORED
    traits[at + _RANGE] = -1.0 if ignored else 1.000001 * (length + bound) ** 2
    traits[at + _OWNER] = t.meta[shape, OWNER]


@helper
def _localize(
    pose: Array,
    base: Any,
    n: Any,
    traits: Array,
    observer: float,
    frame: tuple[float, ...],
    ends: Array,
) -> None:
    """Put each shape's right and left end in the observer's frame; girth -1 means out of play."""
    x, y, cos, sin, left_x, left_y = frame
    for j in range(n):
        dx, dy = pose[X, base + j] - x, pose[Y, base + j] - y
        cx, cy = dx * cos + dy * sin, dx * left_x + dy * left_y
        counts = (dx * dx + dy * dy <= traits[_RANGE + j]) & (traits[_OWNER + j] != observer)
        counts &= pose[ACTIVE, base + j] != 0
        half_x, half_y, girth = traits[_HALF_X + j], traits[_HALF_Y + j], traits[_GIRTH + j]
        dx = half_x * pose[COS, base + j] - half_y * pose[SIN, base + j]
        dy = half_x * pose[SIN, base + j] + half_y * pose[COS, base + j]
        ex, ey = dx * cos + dy * sin, dx * left_x + dy * left_y
        side = math.copysign(1.0, cx * ey - cy * ex)
        ends[_AX + j], ends[_AY + j] = cx - side * ex, cy - side * ey
        ends[_BX + j], ends[_BY + j] = cx + side * ex, cy + side * ey
        ends[_R + j] = girth if counts else -1.0


@helper
def _pseudo_angle(x: Any, y: Any) -> Any:
    slope = y / (abs(x) + abs(y))
    return (slope + np.float32(1) if x >= 0 else np.float32(3) - slope) * np.float32(_BINS / 4)


@helper
def _find_intervals(ends: Array, n: Any, bins: Array) -> None:
    """The bins from the right edge of one circle to the left edge of another of the same girth."""
    zero, turn, margin = np.float32(0), np.float32(_BINS), np.float32(_MARGIN)
    for j in range(n):
        ax, ay = np.float32(ends[_AX + j]), np.float32(ends[_AY + j])
        bx, by, r = np.float32(ends[_BX + j]), np.float32(ends[_BY + j]), np.float32(ends[_R + j])
        square_a, square_b = ax * ax + ay * ay - r * r, bx * bx + by * by - r * r
        tangent = math.sqrt(abs(square_a))  # The ends differ only where the girth is 0.
        low = _pseudo_angle(ax * tangent + ay * r, ay * tangent - ax * r) - margin
        high = _pseudo_angle(bx * tangent - by * r, by * tangent + bx * r) + margin
        high += turn if high < low else zero
        apart = (square_a > np.float32(1e-12)) & (square_b > np.float32(1e-12))
        narrow = apart & (high - low < np.float32(0.49 * _BINS))
        high = high + turn + np.float32(1) if narrow else turn
        bins[_LOW + j] = np.int32(low + turn if narrow & (r >= 0) else zero)
        bins[_HIGH + j] = np.int32(high if r >= 0 else zero)


@helper
def _list_pairs(first: Array, bins: Array, n: Any, pairs: Array) -> Any:
    """List each shape with each ray in its interval, as ``ray * _CHUNK + shape``.

    Most intervals hold a few rays. Writing four whatever their number, and moving on by the true
    number, leaves the processor no loop whose end it would mispredict.
    """
    total, step = np.uint64(0), np.uint64(_CHUNK)
    for j in range(n):
        begin = np.uint64(first[bins[_LOW + j]])
        count, pair = np.uint64(first[bins[_HIGH + j]]) - begin, begin * step + j
        for k in range(np.uint64(4)):
            pairs[total + k] = pair + k * step
        for k in range(np.uint64(4), count):
            pairs[total + np.uint64(k)] = pair + np.uint64(k) * step
        total += count
    return total


@helper
def _key(fraction: float, slot: int) -> Any:
    """A number that orders hits by distance, then by slot, whatever the order of the shapes."""
    return np.int64(np.float32(abs(fraction)).view(np.int32)) << 32 | slot


@helper
def _aim(
    t: Tables, world: int, shape: int, frame: tuple[float, ...], directions: Array, rays: Array
) -> None:
    """Put the directions in ``rays``, in a shape's own frame."""
    cos, sin = t.pose[world, COS, shape], t.pose[world, SIN, shape]
    for i in range(len(rays)):
        dx = directions[i, 0] * frame[2] + directions[i, 1] * frame[4]
        dy = directions[i, 0] * frame[3] + directions[i, 1] * frame[5]
        rays[i, 0], rays[i, 1] = dx * cos + dy * sin, dy * cos - dx * sin


@helper
def _cast_at_bitmap(
    t: Tables,
    shape: int,
    x: float,
    y: float,
    radius: float,
    length: float,
    slot: int,
    rays: Array,
    scratch: Array,
    keys: Array,
) -> None:
    leap_together(t, shape, x, y, radius, length, rays, scratch)
    for i in range(len(rays)):
        dx, dy, at = rays[i, 0], rays[i, 1], rays[i, 2]
        hit = at + cast_bitmap(t, shape, x + at * dx, y + at * dy, dx, dy, radius, length - at)
        keys[i] = min(keys[i], _key(hit * (1.0 / length), slot))


@kernel
def cast_fan(
    start: int,
    stop: int,
    tables: tuple[Any, ...],
    slots: Array,
    observers: Array,
    mode: Array,
    mirror: float,
    directions: Array,
    order: Array,
    first: Array,
    mount: tuple[float, float, float, float],
    rotate: bool,
    out_fraction: Array,
    out_slot: Array,
) -> None:
    """For each row and ray: the hit's fraction of the length, and the slot of what it hit."""
    t = Tables(*tables)
    ahead, left, length, radius = mount
    found, gathered = np.empty(len(t.form) + 1, np.uint64), np.empty((ACTIVE + 1, _CHUNK))
    traits = np.empty(_FIELDS * (1 if t.cell_size else len(t.form) // _CHUNK + 1))
    ends, bins = np.empty(_FIELDS), np.empty(_FIELDS, np.uint32)
    keys = np.empty(len(directions), np.int64)
    pairs = np.empty(_CHUNK * len(directions) + 4, np.uint64)
    rays = np.empty((len(directions) if len(t.cells) else 0, 3))
    scale, n = 1.0 / length, t.loose[0]
    if not t.cell_size:  # Without a broad phase, all shapes are loose, in order.
        for j in range(n):
            found[j] = j
            _describe(t, slots, j, length, radius, traits, j)
    for row in range(start, stop):
        if mode[row] == HOLD:
            continue
        world, observer = observers[row, 0], observers[row, 1]
        x, y, cos, sin = observer_frame(t, world, observer, rotate, 1.0, 0.0)
        left_x, left_y = -sin * mirror, cos * mirror
        x, y = x + ahead * cos + left * left_x, y + ahead * sin + left * left_y
        if t.cell_size:
            n = nearby(t, slots, world, observer, x, y, length + radius, found)
        for ray in range(len(keys)):
            keys[ray] = _key(1.0, MISSED)

        for base in range(0, n, _CHUNK):
            count = min(n - base, _CHUNK)
            padded = np.uint64((count + 7) & -8)  # Whole vectors; the tables have room for them.
            pose, at = (gathered, 0) if t.cell_size else (t.pose[world], base)
            for j in range(count if t.cell_size else 0):
                _describe(t, slots, found[base + j], length, radius, traits, j)
                for part in range(ACTIVE + 1):
                    gathered[part, j] = t.pose[world, part, found[base + j]]
            frame = (x, y, cos, sin, left_x, left_y)
            _localize(pose, np.uint64(at), padded, traits[5 * at :], float(observer), frame, ends)
            for k in range(count if len(rays) else 0):
                shape = found[base + k]
                if t.meta[shape, KIND] == BITMAP and ends[_R + k] >= 0:
                    ends[_R + k], slot = -1.0, slots[t.meta[shape, TAG]]
                    _aim(t, world, shape, frame, directions, rays)
                    px, py = into_shape(t, world, shape, x, y)
                    _cast_at_bitmap(t, shape, px, py, radius, length, slot, rays, pairs, keys)
            for part in range(ACTIVE + 1 if row + 1 < stop and not t.cell_size else 0):
                following = (observers[row + 1, 0] * t.pose.shape[1] + part) * t.pose.shape[2]
                for j in range(base, base + count, 8):  # A large batch does not fit in the cache.
                    prefetch(t.pose, following + j)
            _find_intervals(ends, padded, bins)
            for i in range(_list_pairs(first, bins, np.uint64(count), pairs)):
                j, ray = pairs[i] & np.uint64(_CHUNK - 1), order[pairs[i] // np.uint64(_CHUNK)]
                shape = found[np.uint64(base) + j]
                dx, dy = directions[ray, 0], directions[ray, 1]
                ax, ay, girth = ends[_AX + j], ends[_AY + j], ends[_R + j]
                if t.meta[shape, KIND] == CIRCLE:
                    hit = cast_circle(-ax, -ay, dx, dy, girth)
                elif girth == 0:
                    hit = cast_line(ax, ay, ends[_BX + j], ends[_BY + j], dx, dy)
                else:
                    path = (x, y, dx * cos + dy * left_x, dx * sin + dy * left_y)
                    hit = cast_shape(t, world, shape, path, radius, length)
                key = _key(hit * scale, slots[np.uint64(t.meta[shape, TAG])])
                keys[ray] = min(keys[ray], key)

        for ray in range(len(keys)):
            out_fraction[np.uint64(row), ray] = np.int32(keys[ray] >> 32).view(np.float32)
            out_slot[np.uint64(row), ray] = keys[ray] & 0xFFFFFFFF

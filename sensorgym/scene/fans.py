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
from sensorgym._kernels import Array, helper, kernel
from sensorgym.scene.broadphase import nearby
from sensorgym.scene.primitives import cast_circle, cast_line
from sensorgym.scene.queries import cast_local
from sensorgym.scene.tables import (
    BOUND,
    CIRCLE,
    COS,
    HALF_X,
    HALF_Y,
    KIND,
    MISSED,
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
def _pseudo_angle(x: Any, y: Any) -> Any:
    slope = y / (abs(x) + abs(y))
    return (slope + np.float32(1) if x >= 0 else np.float32(3) - slope) * np.float32(_BINS / 4)


@helper
def _find_intervals(ends: Array, bins: Array, n: int) -> None:
    """The bins from the right edge of one circle to the left edge of another of the same radius."""
    zero, turn, margin = np.float32(0), np.float32(_BINS), np.float32(_MARGIN)
    for j in range(n):
        ax, ay, bx, by, r = ends[0, j], ends[1, j], ends[2, j], ends[3, j], ends[4, j]
        square_a, square_b = ax * ax + ay * ay - r * r, bx * bx + by * by - r * r
        tangent_a, tangent_b = math.sqrt(abs(square_a)), math.sqrt(abs(square_b))
        low = _pseudo_angle(ax * tangent_a + ay * r, ay * tangent_a - ax * r) - margin
        high = _pseudo_angle(bx * tangent_b - by * r, by * tangent_b + bx * r) + margin
        high += turn if high < low else zero
        narrow = (high - low < np.float32(0.49 * _BINS)) & (
            min(square_a, square_b) > np.float32(1e-12)
        )
        bins[0, j] = np.int32(low + turn if narrow else zero)
        bins[1, j] = np.int32(high + turn + np.float32(1) if narrow else turn)


@helper
def _key(fraction: float, slot: int) -> Any:
    """A number that orders hits by distance, then by slot, whatever the order of the shapes."""
    return np.int64(np.float32(abs(fraction)).view(np.int32)) << 32 | slot


@kernel
def cast_fan(
    start: int,
    stop: int,
    t: Tables,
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
    ahead, left, length, radius = mount
    room = len(t.form) + 8
    found = np.empty(room, np.uint64)
    exact = np.empty((room, 4))
    ends = np.empty((5, room), np.float32)
    bins = np.empty((2, room), np.int32)
    todo = np.empty((3, room), np.uint32)
    keys = np.empty(len(directions), np.int64)
    scale = 1.0 / length
    for row in range(start, stop):
        if mode[row] == HOLD:
            continue
        world: Any = np.uint64(observers[row, 0])  # Unsigned indices need no test for wrapping.
        observer = observers[row, 1]
        x, y, cos, sin = observer_frame(t, world, observer, rotate, 1.0, 0.0)
        left_x, left_y = -sin * mirror, cos * mirror
        x, y = x + ahead * cos + left * left_x, y + ahead * sin + left * left_y
        n = nearby(t, slots, world, observer, x, y, length + radius, found)

        # A thin segment covers the directions between its ends; the rest, those of their bounds.
        for j in range(n):
            shape = found[j]
            dx, dy = t.pose[world, X, shape] - x, t.pose[world, Y, shape] - y
            ax, ay = dx * cos + dy * sin, dx * left_x + dy * left_y
            bx, by, reach = ax, ay, t.form[shape, BOUND] + radius
            if t.meta[shape, KIND] == SEGMENT and t.form[shape, RADIUS] + radius == 0:
                half_x, half_y = t.form[shape, HALF_X], t.form[shape, HALF_Y]
                dx = half_x * t.pose[world, COS, shape] - half_y * t.pose[world, SIN, shape]
                dy = half_x * t.pose[world, SIN, shape] + half_y * t.pose[world, COS, shape]
                ex, ey = dx * cos + dy * sin, dx * left_x + dy * left_y
                side = math.copysign(1.0, ax * ey - ay * ex)
                ax, ay, bx, by = ax - side * ex, ay - side * ey, ax + side * ex, ay + side * ey
                reach = 0.0
            exact[j, 0], exact[j, 1], exact[j, 2], exact[j, 3] = ax, ay, bx, by
            ends[0, j], ends[1, j], ends[2, j], ends[3, j], ends[4, j] = ax, ay, bx, by, reach
        padded = (n + 7) & -8  # A whole number of vectors.
        for j in range(n, padded):
            ends[0, j], ends[1, j], ends[2, j], ends[3, j], ends[4, j] = 1, 1, 1, 1, 0
        _find_intervals(ends, bins, padded)

        busy = np.uint64(0)
        for j in range(n):
            begin, end = first[np.uint32(bins[0, j])], first[np.uint32(bins[1, j])]
            todo[0, busy], todo[1, busy], todo[2, busy] = j, begin, end
            busy += np.uint64(end > begin)

        for ray in range(len(keys)):
            keys[ray] = _key(1.0, MISSED)
        for i in range(busy):
            j, begin, end = todo[0, i], todo[1, i], todo[2, i]
            shape = found[j]
            kind, slot = t.meta[shape, KIND], slots[np.uint64(t.meta[shape, TAG])]
            ax, ay, bx, by = exact[j, 0], exact[j, 1], exact[j, 2], exact[j, 3]
            thickness = t.form[shape, RADIUS] + radius
            if kind == CIRCLE:
                for k in range(begin, end):
                    ray = order[k]
                    hit = cast_circle(-ax, -ay, directions[ray, 0], directions[ray, 1], thickness)
                    keys[ray] = min(keys[ray], _key(hit * scale, slot))
            elif kind == SEGMENT and thickness == 0:
                for k in range(begin, end):
                    ray = order[k]
                    hit = cast_line(ax, ay, bx, by, directions[ray, 0], directions[ray, 1])
                    keys[ray] = min(keys[ray], _key(hit * scale, slot))
            else:
                px, py = into_shape(t, world, shape, x, y)
                dx, dy = t.pose[world, COS, shape], t.pose[world, SIN, shape]
                ex, ey = cos * dx + sin * dy, sin * dx - cos * dy
                for k in range(begin, end):
                    ray = order[k]
                    along, aside = directions[ray, 0], directions[ray, 1] * mirror
                    dx, dy = along * ex - aside * ey, along * ey + aside * ex
                    hit = cast_local(t, shape, px, py, dx, dy, radius, length)
                    keys[ray] = min(keys[ray], _key(hit * scale, slot))

        for ray in range(len(keys)):
            out_fraction[row, ray] = np.int32(keys[ray] >> 32).view(np.float32)
            out_slot[row, ray] = keys[ray] & 0xFFFFFFFF

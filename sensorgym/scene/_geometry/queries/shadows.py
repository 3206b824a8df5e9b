"""Sorts the shapes around an eye by direction, so that a line of sight tests only a few."""

import math
from typing import NamedTuple

import numpy as np

from sensorgym._base.arrays import Array
from sensorgym._jit import allocator, helper
from sensorgym.scene._geometry.storage.tables import BOUND, Tables, X, Y

_MARGIN = 1e-6  # of a turn, on each side of a shape: far more than rounding moves a direction


class Shadows(NamedTuple):
    """The shapes that may lie in each of some sectors around a point."""

    starts: Array  # where each sector begins in `shapes`, and then where the last one ends
    shapes: Array


@helper
def _turns(x: float, y: float) -> float:
    """A number from 0 to 1 that grows with a direction's angle, and needs no trigonometry."""
    slope = y / (abs(x) + abs(y))
    return 0.25 * (slope + 1 if x >= 0 else 3 - slope)


@helper
def sector_of(shadows: Shadows, dx: float, dy: float) -> int:
    """The sector of a direction."""
    count, turns = len(shadows.starts) - 1, _turns(dx, dy)
    return int(turns * count) if 0 <= turns < 1 else 0


@helper
def _sectors_of_disc(x: float, y: float, radius: float, count: int) -> tuple[int, int]:
    """The first sector that a disc covers, and how many it covers from there on."""
    square = x * x + y * y - radius * radius
    if not 1e-150 < square < 1e150:
        return 0, count
    tangent = math.sqrt(square)
    low = _turns(x * tangent + y * radius, y * tangent - x * radius) - _MARGIN
    high = _turns(x * tangent - y * radius, y * tangent + x * radius) + _MARGIN
    first, last = int((low + 1) * count), int((high + (2 if high < low else 1)) * count)
    return first - (count if first >= count else 0), min(last - first + 1, count)


@allocator
def cast_shadows(t: Tables, world: int, x: float, y: float, near: Array) -> Shadows:
    """Sort the shapes ``near`` a point, by a counting sort of their bounding circles."""
    count = 1 + len(near) // 2
    count = min(count, 16 * int(math.sqrt(count)))  # Wide shapes are in many sectors each.
    starts, spans = np.zeros(count + 1, np.int64), np.empty(2 * len(near), np.int64)
    for i, shape in enumerate(near):
        dx, dy = t.pose[world, X, shape] - x, t.pose[world, Y, shape] - y
        first, size = _sectors_of_disc(dx, dy, t.extents[shape, BOUND] * 1.001, count)
        spans[2 * i], spans[2 * i + 1] = first, first + size
        for sector in range(first, first + size):
            starts[sector - (count if sector >= count else 0)] += 1
    for sector in range(count):
        starts[sector + 1] += starts[sector]
    shapes = np.empty(starts[count], np.int64)
    for i, shape in enumerate(near):
        for sector in range(spans[2 * i], spans[2 * i + 1]):
            wrapped = sector - (count if sector >= count else 0)
            starts[wrapped] -= 1
            shapes[starts[wrapped]] = shape
    return Shadows(starts, shapes)

"""The broad phase, which lets a query skip the shapes that are far away.

Shapes that have not moved since it was built lie in a hashed uniform grid, by their centres.
Shapes that are larger than a cell, new, or have moved are *loose*, and every query scans them.
Building it is a counting sort, quick enough to do at every step for a crowd that moves.
In a world that wraps round, the grid covers one period exactly, and needs no hashing.
"""

import math
from typing import Any

import numpy as np

from sensorgym._numba import helper, kernel
from sensorgym.scene._geometry.storage.bounds import Bounds
from sensorgym.scene._geometry.storage.tables import ACTIVE, BOUND, LOOSE, Tables, X, Y

_SAMPLE = 32  # Fewer active shapes than this say too little about where shapes lie.


@helper
def loosen(t: Tables, shape: int) -> None:
    """Note that a shape has moved."""
    if not t.meta[shape, LOOSE]:
        t.meta[shape, LOOSE] = 1
        t.loose[0] += 1
        t.loose[t.loose[0]] = shape


@helper
def cell_of(t: Tables, coordinate: float) -> int:
    """The row or column of the grid that holds a coordinate."""
    return math.floor(min(max(coordinate / t.cell_size, -1e9), 1e9))


@helper
def wrapped_cell_of(coordinate: float, period: float, cells: int) -> int:
    """The row or column that holds a coordinate, in a grid of so many cells to a period."""
    turns = min(max(coordinate / period, -1e18), 1e18)
    return min(int((turns - np.floor(turns)) * cells), cells - 1)


@helper
def _bucket(t: Tables, world: int, shape: int, width: float, height: float) -> int:
    x, y, buckets = t.pose[world, X, shape], t.pose[world, Y, shape], t.starts.shape[1] - 1
    if width:
        row = wrapped_cell_of(y, height, buckets // t.stride)
        return row * t.stride + wrapped_cell_of(x, width, t.stride)
    return int((cell_of(t, y) * t.stride + cell_of(t, x)) % buckets)


@kernel
def _sort_into_buckets(tables: tuple[Any, ...], count: int, width: float, height: float) -> None:
    t = Tables(*tables)
    small, buckets = np.empty(count, np.uint32), np.empty(count, np.uint32)
    n = t.loose[0] = 0
    for shape in range(count):
        t.meta[shape, LOOSE] = 0
        if t.form[shape, BOUND] > t.cell_size:
            loosen(t, shape)
        else:
            small[n], n = shape, n + 1
    for world in range(len(t.pose)):
        starts, total = t.starts[world], 0
        for i in range(n):
            buckets[i] = _bucket(t, world, small[i], width, height)
            starts[buckets[i]] += 1
        for bucket in range(len(starts)):
            total += starts[bucket]
            starts[bucket] = total
        for i in range(n):
            starts[buckets[i]] -= 1
            t.members[world, np.uint32(starts[buckets[i]])] = small[i]


def _extent(t: Tables, count: int) -> tuple[float, float]:
    """The width and height that the shapes cover, but for a few that are parked far away."""
    poses = t.pose[:8, :, :count]
    is_active = poses[:, ACTIVE] != 0
    if is_active.sum() < _SAMPLE:  # A pool may be waiting to be shown where it lies.
        is_active[:] = True
    x, y = np.sort(poses[:, X][is_active]), np.sort(poses[:, Y][is_active])
    skip = len(x) // 20
    return x.item(~skip) - x.item(skip), y.item(~skip) - y.item(skip)


def rebuild(t: Tables, count: int, bounds: Bounds | None) -> Tables:
    """Sort the shapes into a new grid, and return the tables with it. Large ones stay loose."""
    radii = np.sort(t.form[:count, BOUND])
    period = bounds.period if bounds else (0.0, 0.0)
    width, height = period if any(period) else _extent(t, count)
    spacing = max(math.sqrt(width * height / count), max(width, height) / count)
    cell_size = max(spacing, radii.item(~(count // 20))) or 1.0
    stride, buckets = math.ceil(1.2 * width / cell_size) | 1, 2 * count
    if any(period):
        stride = math.ceil(width / cell_size)
        buckets = stride * math.ceil(height / cell_size)
    t = t._replace(
        starts=np.zeros((len(t.pose), buckets + 1), np.int32),
        members=np.empty((len(t.pose), radii.searchsorted(cell_size, "right")), np.int32),
        cell_size=cell_size,
        stride=stride,
    )
    _sort_into_buckets(tuple(t), count, *period)
    return t

"""The broad phase: a spatial hash that lets a query skip the shapes that are far away.

Shapes are sorted into a uniform grid by their centres. A shape that is larger than a cell, or was
added or moved since the grid was built, is *unindexed*, and every query tests it. The build is a
counting sort, which is quick enough to repeat at every step for a moving crowd. In a world that
wraps around, the grid covers the world exactly and needs no hashing.
"""

import math
from typing import Any

import numpy as np

from sensorgym._jit import helper, kernel
from sensorgym.scene._geometry.storage.bounds import Bounds
from sensorgym.scene._geometry.storage.tables import ACTIVE, BOUND, UNINDEXED, Tables, X, Y

_MIN_ACTIVE = 32  # Fewer active shapes than this are too few to estimate the world's extent.


@helper
def unindex(t: Tables, shape: int) -> None:
    """Add a shape that has moved to the unindexed ones, which every query tests."""
    if not t.meta[shape, UNINDEXED]:
        t.meta[shape, UNINDEXED] = 1
        t.unindexed[0] += 1
        t.unindexed[t.unindexed[0]] = shape


@helper
def cell_of(t: Tables, coordinate: float) -> int:
    """The row or column of the grid that holds a coordinate."""
    return math.floor(min(max(coordinate / t.cell_size, -1e9), 1e9))


@helper
def wrapped_cell_of(coordinate: float, period: float, cells: int) -> int:
    """The row or column that holds a coordinate, in a wrapped axis that has ``cells`` cells."""
    periods = min(max(coordinate / period, -1e18), 1e18)
    return min(int((periods - np.floor(periods)) * cells), cells - 1)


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
    n = t.unindexed[0] = 0
    for shape in range(count):
        t.meta[shape, UNINDEXED] = 0
        if t.extents[shape, BOUND] > t.cell_size:
            unindex(t, shape)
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
    """The width and height that the shapes cover, ignoring the outermost 5% on each side."""
    poses = t.pose[:8, :, :count]
    is_active = poses[:, ACTIVE] != 0
    if is_active.sum() < _MIN_ACTIVE:  # Then count inactive shapes, such as a pool's, too.
        is_active[:] = True
    x, y = np.sort(poses[:, X][is_active]), np.sort(poses[:, Y][is_active])
    skip = len(x) // 20
    return x.item(~skip) - x.item(skip), y.item(~skip) - y.item(skip)


def rebuild(t: Tables, count: int, bounds: Bounds | None) -> Tables:
    """Sort the shapes into a new grid, and return the tables with it. Large ones are left out."""
    radii = np.sort(t.extents[:count, BOUND])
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

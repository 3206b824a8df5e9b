"""Finds the shapes near a point without looking at the others.

Shapes that have not moved since it was built lie in a hashed uniform grid, by their centres.
Shapes that are larger than a cell, new, or have moved are *loose*, and every query scans them.
"""

import math

import numpy as np

from sensorgym._kernels import Array, helper, kernel
from sensorgym.scene.tables import ACTIVE, BOUND, IGNORED, LOOSE, OWNER, TAG, Tables, X, Y


@helper
def loosen(t: Tables, shape: int) -> None:
    """Note that a shape has moved."""
    if not t.meta[shape, LOOSE]:
        t.meta[shape, LOOSE] = 1
        t.loose[0] += 1
        t.loose[t.loose[0]] = shape


@helper
def _cell(t: Tables, coordinate: float) -> int:
    return math.floor(min(max(coordinate / t.cell_size, -1e9), 1e9))


@helper
def _bucket(t: Tables, world: int, shape: int) -> int:
    row, column = _cell(t, t.pose[world, Y, shape]), _cell(t, t.pose[world, X, shape])
    return int((row * t.stride + column) % (t.starts.shape[1] - 1))


@kernel
def _sort_into_buckets(t: Tables, shapes: Array) -> None:
    for world in range(len(t.pose)):
        starts = t.starts[world]
        for shape in shapes:
            starts[_bucket(t, world, shape)] += 1
        for bucket in range(1, len(starts)):
            starts[bucket] += starts[bucket - 1]
        for shape in shapes:
            bucket = _bucket(t, world, shape)
            starts[bucket] -= 1
            t.members[world, starts[bucket]] = shape


def rebuild(t: Tables, count: int) -> Tables:
    """Tables in which only the large shapes are loose."""
    bounds = t.form[:count, BOUND]
    # Quantiles, so that a few shapes parked far away do not stretch the cells.
    low, high = np.quantile(t.pose[:8, [X, Y], :count], [0.05, 0.95], axis=(0, 2))
    width, height = high - low
    spacing = max(math.sqrt(width * height / count), max(width, height) / count)
    cell_size = float(max(spacing, np.quantile(bounds, 0.95))) or 1.0
    is_large = bounds > cell_size
    large, small = np.flatnonzero(is_large), np.flatnonzero(~is_large)
    t.meta[:count, LOOSE] = is_large
    t.loose[0], t.loose[1 : 1 + len(large)] = len(large), large
    t = t._replace(
        starts=np.zeros((len(t.pose), 2 * count + 1), np.int32),
        members=np.empty((len(t.pose), len(small)), np.int32),
        cell_size=cell_size,
        stride=math.ceil(1.2 * width / cell_size) | 1,
    )
    _sort_into_buckets(t, small)
    return t


@helper
def _counts(
    t: Tables, slots: Array, world: int, shape: int, body: int, x: float, y: float, reach: float
) -> bool:
    w, s = np.uint64(world), np.uint64(shape)  # Unsigned indices need no test for wrapping.
    dx, dy, limit = t.pose[w, X, s] - x, t.pose[w, Y, s] - y, reach + t.form[s, BOUND]
    near = dx * dx + dy * dy <= limit * limit * 1.000001
    seen = (t.meta[s, OWNER] != body) & (slots[np.uint64(t.meta[s, TAG])] != IGNORED)
    return bool(near & seen & (t.pose[w, ACTIVE, s] != 0))


@helper
def nearby(
    t: Tables, slots: Array, world: int, body: int, x: float, y: float, reach: float, found: Array
) -> int:
    """List in ``found`` the shapes that may lie within reach of a point, and return how many.

    It leaves out inactive shapes, ignored tags, and the shapes of the observer ``body``.
    """
    n = 0
    for i in range(t.loose[0]):
        shape = t.loose[i + 1]
        found[np.uint64(n)] = shape
        n += _counts(t, slots, world, shape, body, x, y, reach)
    if t.cell_size == 0:
        return n
    margin, buckets = reach + 1.001 * t.cell_size, t.starts.shape[1] - 1
    left, bottom = _cell(t, x - margin), _cell(t, y - margin)
    columns, rows = _cell(t, x + margin) - left + 1, _cell(t, y + margin) - bottom + 1
    everything = columns * rows >= buckets
    total = t.members.shape[1]
    for row in range(bottom, bottom + (1 if everything else rows)):
        first = (row * t.stride + left) % buckets
        begin, stop = t.starts[world, first], total + t.starts[world, first]
        if not everything:
            last = first + columns
            stop = t.starts[world, last % buckets] + (total if last >= buckets else 0)
        for i in range(begin, stop):
            shape = t.members[world, i - total if i >= total else i]
            # Rows of cells may share buckets: each row takes only its own shapes.
            if not t.meta[shape, LOOSE] and (
                everything or _cell(t, t.pose[world, Y, shape]) == row
            ):
                found[n] = shape
                n += _counts(t, slots, world, shape, body, x, y, reach)
    return n

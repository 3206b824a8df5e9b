"""Finds a query's *candidates*: the shapes near enough to need an exact test."""

import numpy as np

from sensorgym._base.arrays import Array, Index
from sensorgym._jit import helper
from sensorgym.scene._geometry.storage.broadphase import cell_of, wrapped_cell_of
from sensorgym.scene._geometry.storage.tables import (
    ACTIVE,
    BOUND,
    OWNER,
    TAG,
    UNINDEXED,
    Tables,
    X,
    Y,
    is_seen,
)
from sensorgym.scene.tags import IGNORED


@helper
def is_candidate(
    t: Tables, slots: Array, world: int, shape: Index, body: int, x: float, y: float, reach: float
) -> bool:
    """Whether a shape is active, may be within reach, and is not ignored or the observer's."""
    w, s = np.uint64(world), np.uint64(shape)  # numba indexes faster with unsigned ints.
    dx, dy, limit = t.pose[w, X, s] - x, t.pose[w, Y, s] - y, reach + t.extents[s, BOUND]
    near = dx * dx + dy * dy <= limit * limit * 1.000001
    seen = is_seen(t.meta[s, OWNER], body) & (slots[np.uint64(t.meta[s, TAG])] != IGNORED)
    return bool(near & seen & (t.pose[w, ACTIVE, s] != 0))


@helper
def nearby(
    t: Tables, slots: Array, world: int, body: int, x: float, y: float, reach: float, found: Array
) -> int:
    """List in ``found`` the shapes that may lie within reach of a point, and return how many.

    It leaves out inactive shapes, ignored tags, and what `is_seen` hides from ``body``.
    """
    n = 0
    for i in range(t.unindexed[0]):
        shape = t.unindexed[i + 1]
        found[np.uint64(n)] = shape
        n += is_candidate(t, slots, world, shape, body, x, y, reach)
    if t.cell_size == 0:
        return n
    margin, buckets = reach + 1.001 * t.cell_size, t.starts.shape[1] - 1
    left, bottom = cell_of(t, x - margin), cell_of(t, y - margin)
    columns, rows = cell_of(t, x + margin) - left + 1, cell_of(t, y + margin) - bottom + 1
    if columns * rows >= buckets:
        columns, rows = buckets, 1
    # If rows of cells may hash to the same buckets, each row must skip the others' shapes.
    is_shared = rows > 1 and (columns > t.stride or rows * t.stride > buckets)
    starts, members = t.starts[world], t.members[world]
    first, step = (bottom * t.stride + left) % buckets, t.stride % buckets
    for row in range(bottom, bottom + rows):
        begin, last = first, first + columns
        while last > 0:  # twice, if the row runs past the last bucket
            for i in range(np.uint64(starts[begin]), np.uint64(starts[min(last, buckets)])):
                shape = np.uint32(members[i])
                if is_shared and cell_of(t, t.pose[world, Y, shape]) != row:
                    continue
                found[np.uint64(n)] = shape
                is_indexed = t.meta[shape, UNINDEXED] == 0
                n += is_indexed & is_candidate(t, slots, world, shape, body, x, y, reach)
            begin, last = 0, last - buckets
        first += step - (buckets if first + step >= buckets else 0)
    return n


@helper
def nearby_wrapped(
    t: Tables,
    slots: Array,
    world: int,
    body: int,
    x: float,
    y: float,
    reach: float,
    width: float,
    height: float,
    found: Array,
) -> int:
    """Like `nearby`, for the broad phase of a world that wraps around. No shape is listed twice."""
    listed = t.unindexed[0]
    for i in range(listed):
        found[i] = t.unindexed[i + 1]
    margin, columns = reach + 1.001 * t.cell_size, t.stride
    rows = (t.starts.shape[1] - 1) // columns
    left = wrapped_cell_of(x - margin, width, columns)
    right = left + int(min(2 * margin / width * columns + 2, columns))
    bottom = wrapped_cell_of(y - margin, height, rows)
    for row in range(bottom, bottom + int(min(2 * margin / height * rows + 2, rows))):
        starts = t.starts[world, row % rows * columns :]
        for first, stop in ((left, min(right, columns)), (0, max(right - columns, 0))):
            for i in range(starts[first], starts[stop]):
                found[listed] = shape = t.members[world, i]
                listed += not t.meta[shape, UNINDEXED]
    n, w = 0, np.uint64(world)
    for i in range(listed):
        found[np.uint64(n)] = shape = found[i]
        near_x = x + width * np.rint((t.pose[w, X, np.uint64(shape)] - x) * (1 / width))
        near_y = y + height * np.rint((t.pose[w, Y, np.uint64(shape)] - y) * (1 / height))
        n += is_candidate(t, slots, world, shape, body, near_x, near_y, reach)
    return n


@helper
def scan_count(t: Tables) -> int:
    """How many shapes a kernel scans in order: all of them, or 0 if there is a broad phase."""
    return 0 if t.cell_size else int(t.unindexed[0])

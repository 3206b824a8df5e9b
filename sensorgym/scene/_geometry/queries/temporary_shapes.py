"""Makes temporary copies of shapes, for worlds that wrap around or whose sizes differ.

The solid outside is made of temporary shapes too. If a store needs any, the shapes near each row
are written to scratch tables, which kernels read in place of the real ones. They hold, in order:

- if there is no broad phase, every shape under its own number, at its nearest copy;
- all other copies within reach, in the order of their shapes;
- the outside.

For any other store the argument ``extras`` is None, and numba leaves all of this code out.
"""

from typing import Any, NamedTuple, TypeAlias

import numpy as np

from sensorgym._base.arrays import Array, Index
from sensorgym._jit import allocator, helper
from sensorgym.scene._geometry.queries.candidates import (
    is_candidate,
    nearby,
    nearby_wrapped,
    scan_count,
)
from sensorgym.scene._geometry.queries.outside import put_outside
from sensorgym.scene._geometry.queries.wrapping import check_copies, copies_within, most_copies
from sensorgym.scene._geometry.storage.bounds import Edges, period_of
from sensorgym.scene._geometry.storage.store import Store
from sensorgym.scene._geometry.storage.tables import (
    ACTIVE,
    BOUND,
    COS,
    OUTSIDE,
    TAG,
    UNINDEXED,
    Tables,
    X,
    Y,
)
from sensorgym.scene.tags import IGNORED

Extras: TypeAlias = tuple[Array, tuple[Any, ...]] | None
"""A store's sizes by world and its packed `Edges`, or None if it has neither."""


class ScratchTables(NamedTuple):
    """The scratch space for the candidates of one row."""

    t: Tables  # the scratch tables, or the real ones
    found: Array  # the candidates' numbers in those tables
    origins: Array  # the real shape behind each shape of the scratch tables
    pending: Array  # the real shapes whose copies are being written


def pack_extras(store: Store) -> Extras:
    """The argument ``extras`` for a store."""
    return (store.sizes, store.edges) if store.bounds or len(store.sizes) else None


@helper
def _limit(reach: float, bound: float) -> float:
    return (reach + bound) * 1.000001


@helper
def _scratch_size(t: Tables, edges: Edges, reach: float) -> int:
    """How many shapes the scratch tables must hold."""
    width, height = period_of(edges)
    size = 0.0
    if t.cell_size:
        size = t.members.shape[1] * most_copies(_limit(reach, t.cell_size), width, height)
    for i in range(t.unindexed[0]):
        size += most_copies(_limit(reach, t.extents[t.unindexed[i + 1], BOUND]), width, height)
    check_copies(size - 32 * len(t.extents))  # A few copies of each shape are always allowed.
    return (int(size) + scan_count(t) + 12) & -8  # Kernels read poses eight at a time.


@helper
def _copy_shape(
    real: Tables, extents: Array, shape: Index, scratch: ScratchTables, at: Index
) -> None:
    """Copy all but the pose."""
    for j in range(BOUND + 1):
        scratch.t.extents[at, j] = extents[shape, j]
    for j in range(UNINDEXED):
        scratch.t.meta[at, j] = real.meta[shape, j]
    scratch.origins[at] = shape


@allocator
def make_scratch(real: Tables, extras: Extras, reach: float) -> ScratchTables:
    """Allocate scratch space for the candidates within ``reach`` of any one point."""
    if extras is None:
        found = np.empty(len(real.extents) + 1, np.int64)
        return ScratchTables(real, found, found, found)
    size = _scratch_size(real, Edges(*extras[1]), reach)
    t = Tables(
        np.empty((1, ACTIVE + 1, size)),
        np.empty((size, BOUND + 1)),
        np.empty((size, UNINDEXED + 1), np.int64),
        real.vertices,
        real.cells,
        real.unindexed,
        real.starts,
        real.members,
        0.0,
        0,
    )
    found = np.empty(max(size, len(real.extents)) + 1, np.int64)
    scratch = ScratchTables(t, found, np.empty(size, np.int64), np.empty(size, np.int64))
    t.meta[0, TAG] = 0  # `slot_of` reads it for a miss, even where there is no candidate.
    for shape in range(np.uint64(scan_count(real))):  # These are the same for every row.
        _copy_shape(real, real.extents, shape, scratch, shape)
    return scratch


@helper
def _sort(numbers: Array, count: int) -> None:
    """A Shell sort, which numba compiles far faster than ``ndarray.sort``."""
    gap = count
    while gap > 1:
        gap = gap // 4 | 1
        for i in range(gap, count):
            number, j = numbers[i], i
            while j >= gap and numbers[j - gap] > number:
                numbers[j] = numbers[j - gap]
                j -= gap
            numbers[j] = number


@helper
def _copy_field(real: Tables, world: int, t: Tables, field: int, at: float, period: float) -> None:
    """Copy one field of every pose. With a period, wrap each value to be nearest to ``at``."""
    source, target = real.pose[world, field], t.pose[0, field]
    scale = 1 / period if period else 0.0
    for shape in range(np.uint64(scan_count(real))):
        target[shape] = source[shape] + np.rint((at - source[shape]) * scale) * period


@helper
def shared_shapes(real: Tables, extras: Extras) -> int:
    """How many of the first shapes differ between rows in nothing but their poses."""
    if extras is None:
        return scan_count(real)
    return 0 if len(extras[0]) else scan_count(real)


@helper
def copy_nearby(
    real: Tables,
    extras: Extras,
    scratch: ScratchTables,
    slots: Array,
    world: int,
    body: int,
    x: float,
    y: float,
    reach: float,
    thin_rays: bool,
) -> int:
    """Write the shapes near a point to the scratch tables, and return how many there are.

    With ``thin_rays``, the result is valid only for rays of no thickness from that point.
    """
    if extras is None:
        return 0
    (t, _, origins, pending), sizes, edges = scratch, extras[0], Edges(*extras[1])
    (width, height), extents = period_of(edges), sizes[world] if len(sizes) else real.extents
    n, count = scan_count(real), 0
    if real.cell_size:
        if width:
            count = nearby_wrapped(real, slots, world, body, x, y, reach, width, height, pending)
        else:
            count = nearby(real, slots, world, body, x, y, reach, pending)
        _sort(pending, count)
    for field in range(ACTIVE + 1):
        at, period = (x, width) if field == X else (y, height) if field == Y else (0.0, 0.0)
        _copy_field(real, world, t, field, at, period)
    for shape in range(np.uint64(n if len(sizes) else 0)):
        _copy_shape(real, extents, shape, scratch, shape)
    for shape in range(np.uint64(n if width else 0)):
        second = min(width - abs(t.pose[0, X, shape] - x), height - abs(t.pose[0, Y, shape] - y))
        if second <= _limit(reach, extents[shape, BOUND]):
            pending[count] = shape
            count += is_candidate(t, slots, 0, shape, body, x, y, reach)
    for k in range(count):
        number = pending[k]
        px, py = real.pose[world, X, number], real.pose[world, Y, number]
        limit = _limit(reach, extents[number, BOUND])
        left, columns = copies_within(px - x, limit, width)
        bottom, rows = copies_within(py - y, limit, height)
        for row in range(rows):
            for column in range(columns):
                cx, cy = px + (left + column) * width, py + (bottom + row) * height
                if (cx - x) ** 2 + (cy - y) ** 2 > limit * limit or (
                    not real.cell_size and (cx, cy) == (t.pose[0, X, number], t.pose[0, Y, number])
                ):
                    continue
                t.pose[0, X, n], t.pose[0, Y, n] = cx, cy
                for field in range(COS, ACTIVE + 1):
                    t.pose[0, field, n] = real.pose[world, field, number]
                _copy_shape(real, extents, number, scratch, n)
                n += 1
    if edges.tag and slots[edges.tag] != IGNORED:
        first, n = n, put_outside(t, n, edges, x, y, reach, thin_rays)
        for side in range(first, n):
            origins[side] = OUTSIDE
    return n


@helper
def collect_candidates(
    real: Tables,
    extras: Extras,
    scratch: ScratchTables,
    slots: Array,
    world: int,
    body: int,
    x: float,
    y: float,
    reach: float,
) -> int:
    """List in ``scratch.found`` the candidates within reach of a point, and return how many.

    With scratch tables, the outside comes first, then the shapes in order, each with its copies.
    """
    t, found, origins = scratch[:3]
    if extras is None:
        return nearby(real, slots, world, body, x, y, reach, found)
    n, stop = 0, copy_nearby(real, extras, scratch, slots, world, body, x, y, reach, False)
    copy = scan_count(real)
    while stop > copy and origins[stop - 1] == OUTSIDE:
        found[n], n, stop = stop - 1, n + 1, stop - 1
    for shape in range(scan_count(real)):
        found[np.uint64(n)] = shape
        n += is_candidate(t, slots, 0, shape, body, x, y, reach)
        while copy < stop and origins[copy] == shape:
            found[n], n, copy = copy, n + 1, copy + 1
    while copy < stop:
        found[n], n, copy = copy, n + 1, copy + 1
    return n

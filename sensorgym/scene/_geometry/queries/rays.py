"""Casts a *fan*: many rays from one point.

The kernel loops over the shapes, not the rays. It finds the interval of directions that each shape
covers, in a float32 pass that the compiler vectorises, and tests only the rays inside that
interval, in float64. Directions are compared by a pseudo-angle, which needs no trigonometry.
"""

import math
from typing import Any

import numpy as np

from sensorgym._base.arrays import Array, Index
from sensorgym._jit import helper, kernel, prefetch
from sensorgym.scene._geometry.queries.bitmap_raymarch import (
    AT,
    DX,
    DY,
    LANE_FIELDS,
    RAY_WIDTH,
    march_rays,
)
from sensorgym.scene._geometry.queries.primitives import cast_circle, cast_line
from sensorgym.scene._geometry.queries.query_context import (
    Eye,
    eye_of,
    find_candidates,
    open_query,
    shape_of,
    slot_of,
    starts_in_own_body,
)
from sensorgym.scene._geometry.queries.shapes import cast_local, ray_to_local, roundoff_of
from sensorgym.scene._geometry.queries.temporary_shapes import (
    ScratchTables,
    copy_nearby,
    pack_extras,
    shared_shapes,
)
from sensorgym.scene._geometry.queries.tolerances import edge_roundoff, eps_for
from sensorgym.scene._geometry.storage.store import MAX_SCANNED, Store
from sensorgym.scene._geometry.storage.tables import (
    ACTIVE,
    BITMAP,
    BOUND,
    CIRCLE,
    COS,
    HALF_X,
    HALF_Y,
    KIND,
    OWNER,
    RADIUS,
    SEGMENT,
    SIN,
    TAG,
    Tables,
    X,
    Y,
    is_seen,
    to_local,
)
from sensorgym.scene.hits import NO_SHAPE
from sensorgym.scene.tags import IGNORED

_BINS = 1024  # Directions are sorted into this many bins.
_MARGIN = 0.25  # of a bin, on each side of an interval: far more than float32's error

# Shapes are taken a chunk at a time. Scratch arrays are flat, with their fields at constant
# offsets, because the compiler vectorises only what it can prove not to overlap.
_CHUNK = 64
_AX, _AY, _BX, _BY, _R, _EPS = (np.uint64(_CHUNK * i) for i in range(6))  # in ``ends``
_HALF_X, _HALF_Y, _CIRCLE, _RANGE, _OWNER, _BOUND = _AX, _AY, _BX, _BY, _R, _EPS  # in ``statics``
_LOW, _HIGH = _AX, _AY  # in ``bins``
_FIELDS = 6 * _CHUNK
_MISS = int(np.float32(1).view(np.int32)) << 32 | NO_SHAPE & 0xFFFFFFFF  # See `_key`.


def sort_rays(directions: Array) -> tuple[Array, Array, Array]:
    """Index a fan's rays by direction.

    Returns:
        The directions, the rays' numbers in order of direction, and where each bin starts in that
        order. The last two cover three full turns, so that an interval may cross the first ray.
    """
    x, y = directions.T
    slope = y / (abs(x) + abs(y))
    bins = (np.where(x >= 0, slope + 1, 3 - slope) * (_BINS / 4)).astype(np.int64) % _BINS
    order = np.argsort(bins, kind="stable")
    turns = np.concatenate([bins[order] + turn * _BINS for turn in range(3)])
    first = np.searchsorted(turns, np.arange(3 * _BINS + 1)).astype(np.uint32)
    return np.array(directions, order="C"), np.tile(order, 3).astype(np.uint32), first


@helper
def _write_statics(
    t: Tables, slots: Array, shape: int, length: float, radius: float, statics: Array, j: int
) -> None:
    """Write to ``statics`` a shape's size and owner, which are the same in every world.

    A thin segment covers the directions between its ends. Any other shape covers those of its
    bounding circle, whose radius is _CIRCLE.
    """
    at = np.uint64(j // _CHUNK * _FIELDS + j % _CHUNK)
    thin = t.meta[shape, KIND] == SEGMENT and t.extents[shape, RADIUS] + radius == 0
    bound = t.extents[shape, BOUND] + radius
    statics[at + _HALF_X] = t.extents[shape, HALF_X] if thin else 0.0
    statics[at + _HALF_Y] = t.extents[shape, HALF_Y] if thin else 0.0
    statics[at + _CIRCLE] = 0.0 if thin else bound
    ignored = slots[t.meta[shape, TAG]] == IGNORED
    statics[at + _RANGE] = -1.0 if ignored else 1.000001 * (length + bound) ** 2
    statics[at + _OWNER] = t.meta[shape, OWNER]
    statics[at + _BOUND] = bound


@helper
def _find_ends(pose: Array, base: Any, n: Any, statics: Array, eye: Eye, ends: Array) -> None:
    """Put each shape's right and left end in the eye's frame. An unseen shape gets radius -1."""
    _, hidden, x, y, cos, sin, left_x, left_y = eye[:8]
    observer = float(hidden)
    for j in range(n):
        px, py, bound = pose[X, base + j], pose[Y, base + j], statics[_BOUND + j]
        dx, dy, eps = px - x, py - y, eps_for(bound, edge_roundoff(px, py, bound, x, y))
        cx, cy = dx * cos + dy * sin, dx * left_x + dy * left_y
        seen = (dx * dx + dy * dy <= statics[_RANGE + j]) & is_seen(statics[_OWNER + j], observer)
        seen &= pose[ACTIVE, base + j] != 0
        half_x, half_y, circle = statics[_HALF_X + j], statics[_HALF_Y + j], statics[_CIRCLE + j]
        dx = half_x * pose[COS, base + j] - half_y * pose[SIN, base + j]
        dy = half_x * pose[SIN, base + j] + half_y * pose[COS, base + j]
        ex, ey = dx * cos + dy * sin, dx * left_x + dy * left_y
        side = math.copysign(1.0, cx * ey - cy * ex)
        ends[_AX + j], ends[_AY + j] = cx - side * ex, cy - side * ey
        ends[_BX + j], ends[_BY + j] = cx + side * ex, cy + side * ey
        ends[_R + j], ends[_EPS + j] = circle if seen else -1.0, eps


@helper
def _pseudo_angle(x: Any, y: Any) -> Any:
    slope = y / (abs(x) + abs(y))
    return (slope + np.float32(1) if x >= 0 else np.float32(3) - slope) * np.float32(_BINS / 4)


@helper
def _find_intervals(ends: Array, n: Any, bins: Array) -> None:
    """For each shape, find the range of bins from its right edge to its left edge."""
    zero, turn, margin = np.float32(0), np.float32(_BINS), np.float32(_MARGIN)
    for j in range(n):
        ax, ay = np.float32(ends[_AX + j]), np.float32(ends[_AY + j])
        bx, by, r = np.float32(ends[_BX + j]), np.float32(ends[_BY + j]), np.float32(ends[_R + j])
        square_a, square_b = ax * ax + ay * ay - r * r, bx * bx + by * by - r * r
        tangent = math.sqrt(abs(square_a))  # The two ends differ only if r is 0.
        low = _pseudo_angle(ax * tangent + ay * r, ay * tangent - ax * r) - margin
        high = _pseudo_angle(bx * tangent - by * r, by * tangent + bx * r) + margin
        high += turn if high < low else zero
        # All rays are tested if the tolerance exceeds the margin, or float32 would overflow.
        near = max(np.float32(ends[_EPS + j]) * np.float32(_BINS), np.float32(1e-15))
        apart = (square_a > near * near) & (square_b > near * near)
        apart &= square_a + square_b + r * r < np.float32(1e37)
        narrow = apart & (high - low < np.float32(0.49 * _BINS))
        high = high + turn + np.float32(1) if narrow else turn
        bins[_LOW + j] = np.int32(low + turn if narrow & (r >= 0) else zero)
        bins[_HIGH + j] = np.int32(high if r >= 0 else zero)


@helper
def _list_pairs(first: Array, bins: Array, n: Any, pairs: Array) -> Any:
    """List each shape with each ray in its interval, as ``ray * _CHUNK + shape``.

    Most intervals hold only a few rays. Always writing four, and then advancing by the true count,
    avoids a short loop whose end the processor would mispredict.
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
def _key(fraction: float, shape: Index) -> Any:
    """Pack a hit into one integer that sorts by distance: the fraction's bits, then the shape."""
    return np.int64(np.float32(abs(fraction)).view(np.int32)) << 32 | np.int64(shape) & 0xFFFFFFFF


@helper
def _shape_in(key: Any) -> Any:
    return np.int64(np.int32(key))


@helper
def _keep_nearer(
    meta: Array, slots: Array, eye: Eye, keys: Array, ray: Index, fraction: float, shape: Index
) -> None:
    """Keep a ray's nearer hit. Of equally near ones the lower slot wins, then the older shape."""
    if starts_in_own_body(meta, eye, shape, fraction):
        return
    key, old = _key(fraction, shape), keys[ray]
    if (key ^ old) >> 32:
        keys[ray] = min(key, old)
        return
    slot, old_slot = slot_of(meta, slots, np.int64(shape)), slot_of(meta, slots, _shape_in(old))
    if slot < old_slot or (slot == old_slot and key < old):
        keys[ray] = key


@helper
def _cast_at_bitmap(
    t: Tables,
    eye: Eye,
    shape: Index,
    directions: Array,
    radius: float,
    length: float,
    rays: Array,
    lanes: Array,
) -> None:
    """Put the distance of each ray's hit in the column AT of ``rays``."""
    cos, sin = t.pose[eye.world, COS, shape], t.pose[eye.world, SIN, shape]
    for i in range(np.uint64(len(rays))):
        dx = directions[i, 0] * eye.cos + directions[i, 1] * eye.left_x
        dy = directions[i, 0] * eye.sin + directions[i, 1] * eye.left_y
        rays[i, DX], rays[i, DY] = dx * cos + dy * sin, dy * cos - dx * sin
    x, y = to_local(t, eye.world, shape, eye.x, eye.y)
    roundoff = roundoff_of(t, eye.world, shape, eye.x, eye.y)
    march_rays(t, shape, x, y, radius, length, roundoff, rays, lanes)


def needed_parts(store: Store, radius: float) -> tuple[bool | None, bool | None]:
    """The arguments ``full_kernel`` and ``any_shape`` of `cast_fan`, each True or None.

    numba leaves out the code for one that is None, and so compiles in half the time or less.
    """
    has_broad_phase = store.t.cell_size or store.count > MAX_SCANNED  # or will soon
    if has_broad_phase or len(store.t.cells) or pack_extras(store):
        return True, True
    return None, (radius > 0 or not store.is_circles_and_lines) or None


@kernel
def cast_fan(
    start: int,
    stop: int,
    packed: tuple[Any, ...],
    full_kernel: bool | None,
    any_shape: bool | None,
    directions: Array,
    order: Array,
    first: Array,
    column: int,
    length: float,
    radius: float,
    distances: Array,
    shapes: Array,
    slots: Array,
) -> None:
    """Fill a `QueryResults` of (row, ray) from ``column`` on, with fractions of ``length``.

    Args:
        packed: The shapes and the observers, from `pack_query`.
        full_kernel: Whether there may be a bitmap, a broad phase or temporary shapes.
        any_shape: Whether there may be more than circles and thin segments, or thick rays.
        directions: With ``order`` and ``first``, the rays as `sort_rays` indexes them.
        distances: With ``shapes`` and ``slots``, the results. One without rows is left out.
    """
    q = open_query(packed, length + radius)
    t, found, scale = q.t, q.found, 1.0 / length
    meta, tag_slots, poses, scans = t.meta, q.slots, q.real.pose, not q.real.cell_size
    statics = np.empty(_FIELDS * (1 if t.cell_size else len(t.extents) // _CHUNK + 1))
    ends, bins = np.empty(_FIELDS), np.empty(_FIELDS, np.uint32)
    keys = np.empty(len(directions), np.int64)
    pairs = np.empty(_CHUNK * len(directions) + 4, np.uint64)
    if full_kernel is not None:
        gathered = np.empty((ACTIVE + 1, _CHUNK))
        rays = np.empty((len(directions) if len(t.cells) else 0, RAY_WIDTH))
        lanes = np.empty(LANE_FIELDS if len(t.cells) else 0)
    n = shared = shared_shapes(q.real, q.extras)  # Without a broad phase, scan all shapes.
    for j in range(n):
        found[j] = j
        _write_statics(t, tag_slots, j, length, radius, statics, j)
    for row in range(start, stop):
        eye = eye_of(q, row, False)
        world, hidden, x, y, cos, sin, left_x, left_y = eye[:8]
        if full_kernel is not None and t.cell_size:
            n = find_candidates(q, eye, length + radius)
        elif full_kernel is not None and q.extras is not None:
            reach, thin = length + radius, radius == 0
            scratch = ScratchTables(t, found, q.origins, q.pending)
            n = copy_nearby(
                q.real, q.extras, scratch, tag_slots, eye.real_world, hidden, x, y, reach, thin
            )
            for j in range(shared, n):
                found[j] = j
                _write_statics(t, tag_slots, j, length, radius, statics, j)
        for ray in range(len(keys)):
            keys[ray] = _MISS

        for base in range(0, n, _CHUNK):
            count = min(n - base, _CHUNK)
            padded = np.uint64((count + 7) & -8)  # Whole vectors; the tables have room for them.
            pose, at = t.pose[world], base
            if full_kernel is not None and t.cell_size:
                pose, at = gathered, 0
                for j in range(count):
                    _write_statics(t, tag_slots, found[base + j], length, radius, statics, j)
                    for part in range(ACTIVE + 1):
                        gathered[part, j] = t.pose[world, part, found[base + j]]
            _find_ends(pose, np.uint64(at), padded, statics[_FIELDS // _CHUNK * at :], eye, ends)
            if full_kernel is not None and len(rays):
                for k in range(count):
                    shape = np.uint64(found[base + k])
                    if meta[shape, KIND] == BITMAP and ends[_R + k] >= 0:
                        ends[_R + k] = -1.0
                        _cast_at_bitmap(t, eye, shape, directions, radius, length, rays, lanes)
                        for ray in range(np.uint64(len(rays))):
                            _keep_nearer(
                                meta, tag_slots, eye, keys, ray, rays[ray, AT] * scale, shape
                            )
            if row + 1 < stop and scans:  # A large batch does not fit in the cache.
                for part in range(ACTIVE + 1):
                    following = (q.observers[row + 1, 0] * poses.shape[1] + part) * poses.shape[2]
                    for j in range(base, base + count, 8):
                        prefetch(poses, following + j)
            _find_intervals(ends, padded, bins)
            for i in range(_list_pairs(first, bins, np.uint64(count), pairs)):
                j, ray = pairs[i] & np.uint64(_CHUNK - 1), order[pairs[i] // np.uint64(_CHUNK)]
                shape = np.uint64(found[np.uint64(base) + j])
                dx, dy = directions[ray, 0], directions[ray, 1]
                ax, ay, circle = ends[_AX + j], ends[_AY + j], ends[_R + j]
                if meta[shape, KIND] == CIRCLE:
                    hit = cast_circle(-ax, -ay, dx, dy, circle, ends[_EPS + j])
                elif any_shape is None or circle == 0:
                    hit = cast_line(ax, ay, ends[_BX + j], ends[_BY + j], dx, dy, ends[_EPS + j])
                else:
                    path = (x, y, dx * cos + dy * left_x, dx * sin + dy * left_y)
                    path = ray_to_local(t, world, shape, path)
                    hit = cast_local(t, shape, path, radius, ends[_EPS + j])
                _keep_nearer(meta, tag_slots, eye, keys, np.uint64(ray), hit * scale, shape)

        at_row, start_column = np.uint64(row), np.uint64(column)
        for ray in range(np.uint64(len(keys))):
            distances[at_row, start_column + ray] = np.int32(keys[ray] >> 32).view(np.float32)
        if len(shapes):
            for ray in range(np.uint64(len(keys))):
                shapes[at_row, start_column + ray] = shape_of(q, _shape_in(keys[ray]))
        if len(slots):
            for ray in range(np.uint64(len(keys))):
                slots[at_row, start_column + ray] = slot_of(meta, tag_slots, _shape_in(keys[ray]))

"""Lists the entities whose centres are nearest to an observer."""

import math
from typing import Any, NamedTuple

import numpy as np

from sensorgym._base.arrays import Array, Index
from sensorgym._jit import helper, kernel
from sensorgym.scene._geometry.queries.bitmaps import cell_range, clearance_at, from_cells, to_cells
from sensorgym.scene._geometry.queries.entity_order import entity_key, find_rank, has_cells
from sensorgym.scene._geometry.queries.line_of_sight import sees_entity, sight_reach
from sensorgym.scene._geometry.queries.query_context import (
    Eye,
    Query,
    eye_of,
    find_candidates,
    is_entity,
    is_nearest_copy,
    listing_reach,
    open_query,
    shape_of,
    slot_of,
)
from sensorgym.scene._geometry.queries.shadows import Shadows, cast_shadows
from sensorgym.scene._geometry.queries.tolerances import roundoff_at
from sensorgym.scene._geometry.queries.views import rotate_left
from sensorgym.scene._geometry.storage.tables import COLUMNS, X, Y, to_local, to_world
from sensorgym.scene.hits import NO_SHAPE
from sensorgym.scene.tags import MISSED, UNLISTED

_TIE = 2.0**-31  # Distances this close, as a fraction, are equal, so that rounding breaks no tie.
_DISTANCE, _SLOT, _AHEAD, _LEFT, _SHAPE, _WIDTH = range(6)  # columns of the sorted list


class _Search(NamedTuple):
    """The state of one row's search."""

    eye: Eye
    cos: float  # the forward direction, divided by the reach
    sin: float
    least_cos: float  # the cosine of half the field of view
    roundoff: float  # as a fraction of the reach
    shadows: Shadows  # the candidates by direction, if they hide things
    best: Array  # the sorted list, with a spare last row
    spare: int  # the number of that row


@helper
def _at(index: int, column: int) -> Index:
    """The index of a row and a column in the flattened list. Unsigned indices are faster."""
    return np.uint64(index * _WIDTH + column)


@helper
def _put(
    best: Array, i: int, distance: float, ahead: float, left: float, slot: int, shape: int
) -> None:
    best[_at(i, _DISTANCE)] = min(distance, 1.0)
    best[_at(i, _SLOT)], best[_at(i, _SHAPE)] = slot, shape
    best[_at(i, _AHEAD)] = min(max(ahead, -1.0), 1.0)
    best[_at(i, _LEFT)] = min(max(left, -1.0), 1.0)


@helper
def _shift_list(
    s: _Search, count: int, distance: float, ahead: float, left: float, slot: int, shape: int
) -> int:
    """Shift the sorted list of ``count`` to make room for an entity, and return its index.

    Ties in distance go to the tag listed first, then to the entity further ahead, then left.
    """
    best, tie, i = s.best, _TIE * distance + s.roundoff, count
    while i > 0:
        if abs(distance - best[_at(i - 1, _DISTANCE)]) > tie:
            is_before = distance < best[_at(i - 1, _DISTANCE)]
        elif slot != best[_at(i - 1, _SLOT)]:
            is_before = slot < best[_at(i - 1, _SLOT)]
        elif abs(ahead - best[_at(i - 1, _AHEAD)]) > tie:
            is_before = ahead > best[_at(i - 1, _AHEAD)]
        elif abs(left - best[_at(i - 1, _LEFT)]) > tie:
            is_before = left > best[_at(i - 1, _LEFT)]
        else:
            is_before = shape < best[_at(i - 1, _SHAPE)]
        if not is_before:
            break
        for j in range(_WIDTH):
            best[_at(i, j)] = best[_at(i - 1, j)]
        i -= 1
    return i


@helper
def _insert(
    q: Query,
    s: _Search,
    at: int,
    point: tuple[float, float],
    shape: int,
    cell: int,
    occlusion: bool | None,
    ranks: Array | None,
    row: int,
) -> int:
    """Add an entity to the list if its centre ``point`` is in sight, and return the new ``at``.

    The entity is a shape, or a cell of it if ``cell`` is not negative. ``at`` is the length of the
    sorted list, or with ``ranks`` the row that was last filled.
    """
    dx, dy = point[0] - s.eye.x, point[1] - s.eye.y
    ahead, left = dx * s.cos + dy * s.sin, (dy * s.cos - dx * s.sin) * q.mirror
    square = ahead * ahead + left * left
    if square > 1 + _TIE + 2 * s.roundoff or not is_nearest_copy(q, dx, dy):
        return at
    distance, slot = math.sqrt(square), slot_of(q.t.meta, q.slots, shape)
    is_full = ranks is None and at == s.spare
    if is_full and distance - s.best[_at(at - 1, _DISTANCE)] > _TIE * distance + s.roundoff:
        return at
    if ahead < (s.least_cos - _TIE) * distance - s.roundoff:
        return at
    if occlusion is not None and not sees_entity(
        q.t, s.eye, point[0], point[1], shape, cell >= 0, s.shadows
    ):
        return at
    if ranks is not None:
        index = find_rank(ranks[row], entity_key(shape_of(q, shape), max(cell, 0)), at)
        _put(s.best, s.spare if index < 0 else index, distance, ahead, left, slot, shape)
        return max(index, 0)
    index = _shift_list(s, at, distance, ahead, left, slot, shape)
    _put(s.best, index, distance, ahead, left, slot, shape)
    return min(at + 1, s.spare)


@helper
def _write(
    q: Query, s: _Search, row: Index, distances: Array, shapes: Array, slots: Array, points: Array
) -> None:
    """Copy the list to a row of the results."""
    for i in range(s.spare):
        shape, j = np.int64(s.best[_at(i, _SHAPE)]), np.uint64(i)
        shapes[row, j], slots[row, j] = shape_of(q, shape), np.int64(s.best[_at(i, _SLOT)])
        points[row, j, 0], points[row, j, 1] = s.best[_at(i, _AHEAD)], s.best[_at(i, _LEFT)]
        distances[row, j] = s.best[_at(i, _DISTANCE)]


@kernel
def find_nearest(
    start: int,
    stop: int,
    packed: tuple[Any, ...],
    turn_cos: float,
    turn_sin: float,
    reach: float,
    least_cos: float,
    occlusion: bool | None,
    ranks: Array | None,
    crowded: Array | None,
    distances: Array,
    shapes: Array,
    slots: Array,
    points: Array,
) -> None:
    """Fill a `QueryResults` of (row, entity), nearest first, and ``points`` with ahead and left.

    Distances and points are fractions of ``reach``. With ``ranks`` from `rank_entities`, each
    entity goes to its own row, and ``crowded`` is set where one in sight has none. ``occlusion``
    is True or None. numba leaves out the code for an argument that is None.
    """
    near_enough = sight_reach(packed, listing_reach(packed, reach))
    q = open_query(packed, near_enough)
    t, spare = q.t, shapes.shape[1]
    best, shadows = np.empty((spare + 1) * _WIDTH), Shadows(q.found, q.found)
    for row in range(start, stop):
        eye, at = eye_of(q, row, False), 0
        world, (cos, sin) = eye.world, rotate_left(eye.cos, eye.sin, (turn_cos, turn_sin), q.mirror)
        near = q.found[: find_candidates(q, eye, near_enough)]
        roundoff = roundoff_at(eye.x, eye.y) / reach
        if occlusion is not None:
            shadows = cast_shadows(t, world, eye.body_x, eye.body_y, near)
        s = _Search(eye, cos / reach, sin / reach, least_cos, roundoff, shadows, best, spare)
        for i in range(spare + 1):
            _put(best, i, 1.0, 0.0, 0.0, MISSED, NO_SHAPE)
        for number in near:
            shape: Index = np.uint32(number)
            if not is_entity(q, shape) or slot_of(q.t.meta, q.slots, shape) == UNLISTED:
                continue
            if not has_cells(t, world, shape):
                point = (t.pose[world, X, shape], t.pose[world, Y, shape])
                at = _insert(q, s, at, point, shape, int(np.int64(-1)), occlusion, ranks, row)
                continue
            x, y = to_local(t, world, shape, eye.x, eye.y)
            x, y, scale = to_cells(t, shape, x, y)
            left, right, bottom, top = cell_range(t, shape, x, y, np.ceil(reach * scale))
            for line in range(bottom, top):
                column = left
                while column < right:
                    free = clearance_at(t, shape, column, line)
                    if free == 0:
                        x, y = from_cells(t, shape, column + 0.5, line + 0.5)
                        point = to_world(t, world, shape, x, y)
                        cell = line * t.meta[shape, COLUMNS] + column
                        at = _insert(q, s, at, point, shape, cell, occlusion, ranks, row)
                    column += max(free, 1)
        _write(q, s, np.uint64(row), distances, shapes, slots, points)
        if crowded is not None:
            crowded[row] = best[_at(spare, _SHAPE)] != NO_SHAPE

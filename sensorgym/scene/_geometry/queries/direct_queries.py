"""The queries behind `Scene.raycast`, `Shape.distance` and `Shape.overlaps`."""

import math
from typing import Any

import numpy as np

from sensorgym._base.arrays import Array
from sensorgym._jit import helper, kernel
from sensorgym.scene._geometry.queries.overlaps import overlap
from sensorgym.scene._geometry.queries.primitives import INF
from sensorgym.scene._geometry.queries.shapes import cast_shape, closest
from sensorgym.scene._geometry.queries.temporary_shapes import (
    Extras,
    collect_candidates,
    make_scratch,
    pack_extras,
)
from sensorgym.scene._geometry.queries.tolerances import edge_roundoff, eps_for
from sensorgym.scene._geometry.queries.wrapping import check_copies, copies_within, most_copies
from sensorgym.scene._geometry.storage.bounds import Edges, period_of
from sensorgym.scene._geometry.storage.store import Store
from sensorgym.scene._geometry.storage.tables import (
    ACTIVE,
    BOUND,
    OUTSIDE,
    TAG,
    Tables,
    X,
    Y,
)
from sensorgym.scene.hits import NO_SHAPE


def measure_distances(store: Store, worlds: Array, shapes: Array, points: Array) -> Array:
    """The distance from each point to its shape; infinite to an inactive one."""
    out = np.empty(len(points))
    _distances(tuple(store.t), pack_extras(store), worlds, shapes, points, out)
    return out


def find_overlaps(store: Store, worlds: Array, shapes: Array, others: Array) -> Array:
    """Whether each shape has a point in common with the other one. Inactive shapes have none."""
    out = np.empty(len(shapes), np.bool_)
    _overlaps(tuple(store.t), store.sizes, store.edges, worlds, shapes, others, out)
    return out


def cast_rays(
    store: Store, ranks: Array, hidden: Array, rays: Array, length: float, radius: float
) -> None:
    """Find the nearest hit of each ray. Of equally near hits, the tag of lowest rank wins.

    Each row of ``rays`` comes as (x, y, dx, dy, world). Its first four numbers are overwritten with
    the x and y where the ray stopped, the distance, and the shape's number, NO_SHAPE or OUTSIDE.
    ``hidden`` is a (world, shape) mask of what rays pass through, or is empty.
    """
    if length == math.inf and store.bounds and store.bounds.wrap:
        raise ValueError("raycast: in a world that wraps around, length must be finite, found inf")
    _raycast(tuple(store.ready(len(rays))), pack_extras(store), ranks, hidden, rays, length, radius)


@helper
def _distance(real: Tables, extras: Extras, world: int, shape: int, x: float, y: float) -> float:
    if extras is None:
        return closest(real, world, shape, x, y)[0]
    sizes, edges = extras[0], Edges(*extras[1])
    t = Tables(real.pose, sizes[world] if len(sizes) else real.extents, *real[2:])
    (width, height), bound = period_of(edges), t.extents[shape, BOUND]
    check_copies(most_copies(bound, width, height))
    # The nearest point of any copy is at most half a period away along each axis.
    left, columns = copies_within(x - t.pose[world, X, shape], 0.501 * width + bound, width)
    bottom, rows = copies_within(y - t.pose[world, Y, shape], 0.501 * height + bound, height)
    best = INF
    for row in range(rows):
        for column in range(columns):
            px, py = x + (left + column) * width, y + (bottom + row) * height
            best = min(best, closest(t, world, shape, px, py)[0])
    return best


@kernel
def _distances(
    tables: tuple[Any, ...], extras: Extras, worlds: Array, shapes: Array, points: Array, out: Array
) -> None:
    t = Tables(*tables)
    for i in range(len(out)):
        out[i] = INF
        if t.pose[worlds[i], ACTIVE, shapes[i]]:
            out[i] = _distance(t, extras, worlds[i], shapes[i], points[i, 0], points[i, 1])


@helper
def _any_copy_overlaps(
    real: Tables, sizes: Array, edges: Edges, world: int, shape: int, other: int
) -> bool:
    t = Tables(real.pose, sizes[world] if len(sizes) else real.extents, *real[2:])
    x, y = t.pose[world, X, shape], t.pose[world, Y, shape]
    other_x, other_y = t.pose[world, X, other], t.pose[world, Y, other]
    (width, height), bound = period_of(edges), t.extents[shape, BOUND] + t.extents[other, BOUND]
    eps = eps_for(bound, edge_roundoff(x, y, bound, other_x, other_y))
    check_copies(most_copies(bound, width, height))
    left, columns = copies_within(x - other_x, bound + eps, width)
    bottom, rows = copies_within(y - other_y, bound + eps, height)
    for row in range(rows):
        for column in range(columns):
            dx, dy = (left + column) * width, (bottom + row) * height
            is_near = (x + dx - other_x) ** 2 + (y + dy - other_y) ** 2 <= (bound + eps) ** 2
            if is_near and overlap(t, world, shape, other, dx, dy, eps):
                return True
    return False


@kernel
def _overlaps(
    tables: tuple[Any, ...],
    sizes: Array,
    edges: tuple[Any, ...],
    worlds: Array,
    shapes: Array,
    others: Array,
    out: Array,
) -> None:
    t, bounds = Tables(*tables), Edges(*edges)
    for i in range(len(out)):
        world, shape, other = worlds[i], shapes[i], others[i]
        out[i] = False
        if t.pose[world, ACTIVE, shape] and t.pose[world, ACTIVE, other]:
            out[i] = _any_copy_overlaps(t, sizes, bounds, world, shape, other)


@kernel
def _raycast(
    tables: tuple[Any, ...],
    extras: Extras,
    ranks: Array,
    hidden: Array,
    rays: Array,
    length: float,
    radius: float,
) -> None:
    real = Tables(*tables)
    scratch = make_scratch(real, extras, length + radius)
    for i in range(len(rays)):
        x, y, own = rays[i, 0], rays[i, 1], int(rays[i, 4])
        norm = math.hypot(rays[i, 2], rays[i, 3])
        dx, dy, world = rays[i, 2] / norm, rays[i, 3] / norm, own if extras is None else 0
        best, best_rank, best_shape = INF, 0, NO_SHAPE
        for j in range(
            collect_candidates(real, extras, scratch, ranks, own, -1, x, y, length + radius)
        ):
            candidate = scratch.found[j]
            shape = candidate if extras is None else scratch.origins[candidate]
            if len(hidden) and shape != OUTSIDE and hidden[own, shape]:
                continue
            hit = cast_shape(scratch.t, world, candidate, (x, y, dx, dy), radius, length)
            rank = ranks[scratch.t.meta[candidate, TAG]]
            # The older shape wins the last tie, as the broad phase lists shapes in any order.
            wins_tie = hit == best < INF and (rank, shape) < (best_rank, best_shape)
            if hit <= length and (hit < best or wins_tie):
                best, best_rank, best_shape = hit, rank, shape
        travel = min(best, length)
        rays[i, 0], rays[i, 1] = x + (dx * travel if dx else dx), y + (dy * travel if dy else dy)
        rays[i, 2], rays[i, 3] = best, best_shape

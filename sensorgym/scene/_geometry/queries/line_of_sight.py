"""Lines of sight from an observer, for the sensors that take ``occlusion``."""

import math
from typing import Any

import numpy as np

from sensorgym._base.arrays import Array
from sensorgym._jit import helper, kernel
from sensorgym.scene._geometry.queries.bitmaps import to_cells
from sensorgym.scene._geometry.queries.primitives import INF, Ray, box_span
from sensorgym.scene._geometry.queries.query_context import (
    Eye,
    eye_of,
    find_candidates,
    may_hide,
    open_query,
)
from sensorgym.scene._geometry.queries.shadows import Shadows, sector_of
from sensorgym.scene._geometry.queries.shapes import cast_shape, closest, ray_to_local
from sensorgym.scene._geometry.queries.tolerances import EPS, roundoff_at
from sensorgym.scene._geometry.queries.views import (
    View,
    cell_center,
    from_view,
    min_overlap,
    to_view,
    view_of,
    view_reach,
)
from sensorgym.scene._geometry.storage.tables import BOUND, Tables, X, Y
from sensorgym.scene.hits import NO_SHAPE

_CORNER = 0.499  # Lines go to a cell's centre, and to points this far toward its corners.
_DEPTH_TIE = 1e-6  # A shape that is nearer than an entity by only this fraction does not hide it.


@helper
def sight_reach(packed: tuple[Any, ...], reach: float) -> float:
    """The range in which to look for shapes that could hide something within ``reach``."""
    ahead, left, _ = packed[-2]  # the mount point
    return max(reach, math.hypot(ahead, left))


@helper
def _is_clear(t: Tables, world: int, ray: Ray, limit: float, others: Array, target: int) -> bool:
    """Whether a line hits none of ``others`` before ``limit``. A shape it starts in is ignored."""
    x, y, dx, dy = ray
    for other in others:
        cx, cy = t.pose[world, X, other] - x, t.pose[world, Y, other] - y
        bound, along = t.extents[other, BOUND] * 1.001, cx * dx + cy * dy
        near = (abs(cx * dy - cy * dx) <= bound) & (along >= -bound) & (along <= limit + bound)
        if near and (target == NO_SHAPE or may_hide(t, other, target)):
            hit = cast_shape(t, world, other, ray, 0.0, limit)
            if 0 < hit < limit:
                return False
    return True


@helper
def _sample(view: View, u: int, v: int, sample: int) -> tuple[float, float]:
    """A point of a cell, in the world: its centre for sample 0, or near a corner for 1 to 4."""
    offset = min(_CORNER, 0.5 - min_overlap(view)) if sample else 0.0
    x, y = cell_center(view, u, v)
    across, down = offset * (2 * (sample & 1) - 1), offset * ((sample & 2) - 1)
    return from_view(view, x + across * view.aspect, y + down)


@helper
def _distance_to_cell(view: View, ray: Ray, u: int, v: int) -> float:
    """How far a line goes to enter a cell, in world units; infinity if it misses."""
    (x, y), (center_x, center_y) = to_view(view, ray[0], ray[1]), cell_center(view, u, v)
    right = (ray[2] * view.up_y - ray[3] * view.up_x) * view.mirror
    down = -ray[2] * view.up_x - ray[3] * view.up_y
    enter, _ = box_span(x - center_x, y - center_y, right, down, 0.5 * view.aspect, 0.5, EPS)
    return enter * view.size


@kernel
def sees_cell(t: Tables, eye: Eye, view: View, u: int, v: int, shape: int, others: Array) -> bool:
    """Whether a line of sight reaches a shape's part in a cell, or for NO_SHAPE the cell itself.

    A shape does not hide itself, except that the cells of a bitmap hide each other.
    """
    world, slack = eye.world, min_overlap(view) * view.size
    for sample in range(5):
        x, y = _sample(view, u, v, sample)
        if shape != NO_SHAPE:
            _, x, y = closest(t, world, shape, x, y)
        distance = math.hypot(x - eye.body_x, y - eye.body_y)
        if distance < slack:
            return True
        ray = (eye.body_x, eye.body_y, (x - eye.body_x) / distance, (y - eye.body_y) / distance)
        limit = _distance_to_cell(view, ray, u, v)
        if limit == INF:
            continue
        if shape != NO_SHAPE:  # Stop where the line is inside both the cell and the shape.
            limit = max(limit, min(cast_shape(t, world, shape, ray, 0.0, distance), distance))
        if _is_clear(t, world, ray, limit - slack, others, shape):
            return True
    return False


@kernel
def sees_entity(
    t: Tables, eye: Eye, x: float, y: float, shape: int, is_cell: bool, shadows: Shadows
) -> bool:
    """Whether the line to an entity's centre reaches the entity before any other shape.

    The entity is a shape, or with ``is_cell`` the cell of that bitmap whose centre is given.
    """
    world, distance = eye.world, math.hypot(x - eye.body_x, y - eye.body_y)
    if distance == 0:
        return True
    ray = (eye.body_x, eye.body_y, (x - eye.body_x) / distance, (y - eye.body_y) / distance)
    if is_cell:
        _, _, dx, dy = ray_to_local(t, world, shape, ray)
        limit = distance - 0.5 / (to_cells(t, shape, 0.0, 0.0)[2] * max(abs(dx), abs(dy)))
    else:
        limit = min(cast_shape(t, world, shape, ray, 0.0, distance), distance)
    limit -= _DEPTH_TIE * distance + 2 * roundoff_at(x, y)
    sector = sector_of(shadows, ray[2], ray[3])
    others = shadows.shapes[shadows.starts[sector] : shadows.starts[sector + 1]]
    return _is_clear(t, world, ray, limit, others, shape)


@kernel
def find_unseen(
    start: int,
    stop: int,
    packed: tuple[Any, ...],
    turn: tuple[float, float],
    cell_size: float,
    aspect: float,
    shapes: Array,
    out: Array,
) -> None:
    """Set the last channel of ``out`` to 1 in each cell that no line of sight reaches.

    ``shapes`` is what `find_in_cells` found. A cell in which it saw something is not hidden.
    """
    rows, columns = shapes.shape[1:]
    reach = sight_reach(packed, view_reach(cell_size, aspect, columns, rows))
    q = open_query(packed, reach)
    for row in range(start, stop):
        eye = eye_of(q, row, True)
        view = view_of(eye, turn, q.mirror, cell_size, aspect, columns, rows)
        near = q.found[: find_candidates(q, eye, reach)]
        for v in range(rows):
            for u in range(columns):
                shape = int(np.int64(shapes[row, v, u]))
                out[row, v, u, -1] = shape == NO_SHAPE and not sees_cell(
                    q.t, eye, view, u, v, shape, near
                )

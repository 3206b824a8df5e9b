"""`Mirror`: a copy of another engine's world in our tables, so that the same kernels query it.

Adapters describe each shape as a *collider*: a float64 row of (kind, x, y, half x, half y, radius),
with the same meanings as in `Tables`. A circle of radius 2 at (5, 1) is (CIRCLE, 5, 1, 0, 0, 2). A
collider of kind `NOTHING` is a placeholder that no query sees.
"""

import math
from collections.abc import Iterable
from typing import Any, NamedTuple

import numpy as np

from sensorgym._base.arrays import Array
from sensorgym._jit import helper, kernel
from sensorgym.scene._geometry.storage.broadphase import unindex
from sensorgym.scene._geometry.storage.store import Store
from sensorgym.scene._geometry.storage.tables import (
    ACTIVE,
    ANGLE,
    BOUND,
    CIRCLE,
    COLOR,
    COLUMNS,
    COS,
    COUNT,
    HALF_X,
    HALF_Y,
    KIND,
    OWNER,
    RADIUS,
    SIN,
    START,
    TAG,
    UNINDEXED,
    X,
    Y,
)
from sensorgym.scene.colors import pack, tag_color

NOTHING = -1
OBSERVER = 0  # The number of the invisible shape that holds the observer's pose.
ONE_ENTITY = 2  # A value of ACTIVE: the bitmap is one entity (a sprite), not one for each cell.
Collider = tuple[float, float, float, float, float, float]


class _Target(NamedTuple):
    """The tables that colliders are written to. Kernels take them separately, which is quicker."""

    pose: Array
    extents: Array
    meta: Array
    unindexed: Array


def as_colliders(rows: Any) -> Array:
    """A list of colliders as an array."""
    return np.array(rows, np.float64).reshape(-1, 6)


@helper
def _put(t: _Target, shape: int, collider: Collider, cos: float, sin: float) -> None:
    """Give a shape the kind, position and size of a collider."""
    kind, x, y, half_x, half_y, radius = collider
    bound = math.sqrt(half_x * half_x + half_y * half_y) + radius
    if t.pose[0, X, shape] != x or t.pose[0, Y, shape] != y or t.extents[shape, BOUND] != bound:
        unindex(t, shape)  # type: ignore[arg-type]
    t.pose[0, X, shape], t.pose[0, Y, shape] = x, y
    t.pose[0, COS, shape], t.pose[0, SIN, shape], t.pose[0, ANGLE, shape] = cos, sin, 0.0
    t.pose[0, ACTIVE, shape], t.meta[shape, KIND] = kind != NOTHING, max(kind, CIRCLE)
    t.extents[shape, HALF_X], t.extents[shape, HALF_Y] = half_x, half_y
    t.extents[shape, RADIUS], t.extents[shape, BOUND] = radius, bound


@helper
def _put_observer(t: _Target, x: float, y: float, angle: float) -> None:
    """Set the observer's pose."""
    t.pose[0, X, OBSERVER], t.pose[0, Y, OBSERVER], t.pose[0, ANGLE, OBSERVER] = x, y, angle
    t.pose[0, COS, OBSERVER], t.pose[0, SIN, OBSERVER] = math.cos(angle), math.sin(angle)


@helper
def _shape_on_observer(t: _Target) -> int:
    """Find a shape that is centred on the observer but is not part of its body; 0 if none is.

    Only unindexed shapes are searched, because a shape that follows the observer has moved.
    """
    x, y = t.pose[0, X, OBSERVER], t.pose[0, Y, OBSERVER]
    for i in range(t.unindexed[0]):
        shape = np.uint64(t.unindexed[i + 1])
        gap = abs(t.pose[0, X, shape] - x) + abs(t.pose[0, Y, shape] - y)
        is_centred = gap < 1e-4 * t.extents[shape, BOUND]  # It may be float32.
        if is_centred and t.pose[0, ACTIVE, shape] and t.meta[shape, OWNER] != OBSERVER:
            return int(t.unindexed[i + 1])
    return 0


@kernel
def _write_with_angles(
    pose: Array,
    extents: Array,
    meta: Array,
    unindexed: Array,
    start: int,
    colliders: Array,
    angles: Array,
    turned: bool,
) -> None:
    t = _Target(pose, extents, meta, unindexed)
    for i in range(len(colliders)):
        p, angle = colliders[i], angles[i] if turned else 0.0
        _put(t, start + i, (p[0], p[1], p[2], p[3], p[4], p[5]), math.cos(angle), math.sin(angle))
        pose[0, ANGLE, start + i] = angles[i]


@kernel
def _write_unrotated(
    pose: Array, extents: Array, meta: Array, unindexed: Array, start: int, colliders: Array
) -> None:
    t = _Target(pose, extents, meta, unindexed)
    for i in range(len(colliders)):
        p = colliders[i]
        _put(t, start + i, (p[0], p[1], p[2], p[3], p[4], p[5]), 1.0, 0.0)


@kernel
def _write_on_bodies(
    pose: Array,
    extents: Array,
    meta: Array,
    unindexed: Array,
    colliders: Array,
    body_ids: Array,
    poses: Array,
    observer: int,
) -> tuple[int, int]:
    t = _Target(pose, extents, meta, unindexed)
    for i in range(len(colliders) + 1):
        body = body_ids[i] if i < len(colliders) else observer
        if not math.isfinite(poses[body, 0] + poses[body, 1] + poses[body, 2]):
            return body, 0
    _put_observer(t, poses[observer, 0], poses[observer, 1], poses[observer, 2])
    for i in range(len(colliders)):
        p, at = colliders[i], poses[body_ids[i]]
        cos, sin = math.cos(at[2]), math.sin(at[2])
        x, y = at[0] + p[1] * cos - p[2] * sin, at[1] + p[1] * sin + p[2] * cos
        _put(t, 1 + i, (p[0], x, y, p[3], p[4], p[5]), cos, sin)
    return -1, _shape_on_observer(t)


@kernel
def _write_observer(
    pose: Array,
    extents: Array,
    meta: Array,
    unindexed: Array,
    shape: int,
    shown: bool,
    angle: float,
    kind: float,
    x: float,
    y: float,
    half_x: float,
    half_y: float,
    radius: float,
) -> int:
    t = _Target(pose, extents, meta, unindexed)
    _put(t, shape, (kind if shown else NOTHING, x, y, half_x, half_y, radius), 1.0, 0.0)
    _put_observer(t, x, y, angle)
    return _shape_on_observer(t)


class Mirror(Store):
    """One row's copy of another engine's world. Shape 0 is `OBSERVER`; the colliders follow."""

    def __init__(self, y_down: bool, tags: Iterable[str]) -> None:
        super().__init__(1, y_down)
        for tag in tags:
            self.tag_number(tag)
        self._colors = np.array([pack(tag_color(tag)) for tag in self.tags])
        self.lay_out(np.zeros(0, np.int64))

    @property
    def heading(self) -> float:
        """The angle that the observer was last given."""
        return float(self.t.pose[0, ANGLE, OBSERVER])

    @property
    def position(self) -> tuple[float, float]:
        """The x and y that the observer was last given."""
        return self.t.pose.item(0, X, OBSERVER), self.t.pose.item(0, Y, OBSERVER)

    def lay_out(self, tags: Array, **tables: Any) -> None:
        """Remove all shapes, and reserve one for each of these tag numbers.

        Args:
            tables: New ``cells`` for the bitmaps, or ``vertices`` for the polygons.
        """
        self.clear()
        count = self.count = 1 + len(tags)
        if count > len(self.t.extents):
            capacity = (count + count // 2 + 7) & -8  # Kernels read poses eight at a time.
            tables["pose"], tables["extents"] = np.zeros((1, 6, capacity)), np.zeros((capacity, 4))
            tables["meta"] = np.zeros((capacity, 8), np.int64)
            tables["unindexed"] = np.zeros(capacity + 1, np.int64)
        t = self.t = self.t._replace(**tables)
        self._target = _Target(t.pose, t.extents, t.meta, t.unindexed)
        t.unindexed[0] = count
        t.unindexed[1 : count + 1] = t.meta[:count, OWNER] = np.arange(count)
        t.meta[:count, UNINDEXED] = 1
        t.meta[1:count, TAG], t.meta[1:count, COLOR] = tags, self._colors[tags]
        # Delay the broad phase: it never pays off in a world that is laid out anew at every step.
        self._wasted_tests = -16 * count

    def set_vertex_ranges(self, spans: Array, start: int = 1) -> None:
        """Set the first vertex and the vertex count of each shape from ``start`` on."""
        self.t.meta[start : start + len(spans), [START, COUNT]] = spans

    def set_bitmap(self, shape: int, start: int, rows: int, columns: int) -> None:
        """Set where a bitmap's cells start, and its numbers of rows and columns."""
        self.t.meta[shape, START : COLUMNS + 1] = start, rows, columns

    def set_own(self, shapes: Any, own: bool = True) -> None:
        """Make shapes a part of the observer's own body, or separate them from it again."""
        self.t.meta[shapes, OWNER] = OBSERVER if own else shapes

    def write_unrotated(self, start: int, colliders: Array) -> None:
        """Write unrotated colliders to the shapes from ``start`` on."""
        _write_unrotated(*self._target, start, colliders)

    def write_with_angles(self, start: int, colliders: Array, angles: Array, turned: bool) -> None:
        """Write colliders that have headings. They are rotated to match only with ``turned``."""
        _write_with_angles(*self._target, start, colliders, angles, turned)

    def write_vertices(self, start: int, vertices: Array) -> None:
        """Replace the polygons' vertices from ``start`` on."""
        self.t.vertices[start : start + len(vertices)] = vertices

    def mark_one_entity(self, shapes: slice) -> None:
        """Mark bitmaps that were just written as one entity each."""
        self.t.pose[0, ACTIVE, shapes] *= ONE_ENTITY

    def tag_of(self, shape: int) -> str | None:
        """The tag of a shape."""
        return list(self.tags)[int(self.t.meta[shape, TAG])]

    def write_observer(self, body: Collider, angle: float, shown: bool) -> int:
        """Put the observer at the centre of ``body``, which becomes the last shape if ``shown``.

        Returns:
            Another shape that is centred on the observer, or 0 if there is none.
        """
        return _write_observer(*self._target, self.count - 1, shown, angle, *body)

    def write_on_bodies(
        self, colliders: Array, body_ids: Array, poses: Array, observer: int
    ) -> tuple[int, int]:
        """Write colliders given in their bodies' frames, and put the observer on its body.

        Args:
            body_ids: The index of each collider's body.
            poses: The x, y and angle of each body.

        Returns:
            A body whose pose is not finite, in which case nothing was written, or else -1; and
            another shape that is centred on the observer, or else 0.
        """
        return _write_on_bodies(*self._target, colliders, body_ids, poses, observer)

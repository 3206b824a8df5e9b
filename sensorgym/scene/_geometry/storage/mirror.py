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
    is_seen,
)
from sensorgym.scene.colors import pack, tag_color

NOTHING = -1
ONE_ENTITY = 2  # A value of ACTIVE: the bitmap is one entity (a sprite), not one for each cell.
# At each update, at most so many observers are searched for a shape that has come to cover them.
_MOST_SEARCHED = 128
_OBSERVER_WIDTH = 7  # the collider of its body, and its angle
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
def _put_observer(t: _Target, shape: int, x: float, y: float, angle: float) -> None:
    """Set an observer's pose."""
    t.pose[0, X, shape], t.pose[0, Y, shape], t.pose[0, ANGLE, shape] = x, y, angle
    t.pose[0, COS, shape], t.pose[0, SIN, shape] = math.cos(angle), math.sin(angle)


@helper
def _shape_on(t: _Target, observer: int) -> int:
    """Find a shape that is centred on an observer but is not part of its body; -1 if none is.

    Only unindexed shapes are searched, because a shape that follows the observer has moved.
    """
    x, y = t.pose[0, X, observer], t.pose[0, Y, observer]
    for i in range(t.unindexed[0]):
        shape = np.uint64(t.unindexed[i + 1])
        gap = abs(t.pose[0, X, shape] - x) + abs(t.pose[0, Y, shape] - y)
        is_centred = gap < 1e-4 * t.extents[shape, BOUND]  # It may be float32.
        if is_centred and t.pose[0, ACTIVE, shape] and is_seen(t.meta[shape, OWNER], observer):
            return int(t.unindexed[i + 1])
    return -1


@helper
def _find_covering(t: _Target, first: int, covering: Array, update: int) -> bool:
    """Bring `Mirror.covering` up to date, from the observer ``first`` on. Is any covered?

    A search of all shapes for each observer would take too long in a crowd, so they take turns.
    """
    is_covered, period = False, 1 + len(covering) // _MOST_SEARCHED
    for i in range(len(covering)):
        if covering[i] >= 0 or (i + update) % period == 0:
            covering[i] = _shape_on(t, first + i)
            is_covered |= covering[i] >= 0
    return is_covered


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
    covering: Array,
    update: int,
    colliders: Array,
    body_ids: Array,
    poses: Array,
) -> tuple[int, bool]:
    t, first = _Target(pose, extents, meta, unindexed), len(colliders)
    for body in body_ids:
        if not math.isfinite(poses[body, 0] + poses[body, 1] + poses[body, 2]):
            return int(body), False
    for i in range(first):
        p, at = colliders[i], poses[body_ids[i]]
        cos, sin = math.cos(at[2]), math.sin(at[2])
        x, y = at[0] + p[1] * cos - p[2] * sin, at[1] + p[1] * sin + p[2] * cos
        _put(t, i, (p[0], x, y, p[3], p[4], p[5]), cos, sin)
    for i in range(first, len(body_ids)):
        at = poses[body_ids[i]]
        _put_observer(t, i, at[0], at[1], at[2])
    return -1, _find_covering(t, first, covering, update)


@kernel
def _write_observers(
    pose: Array,
    extents: Array,
    meta: Array,
    unindexed: Array,
    covering: Array,
    update: int,
    first: int,
    numbers: Array,
) -> bool:
    t, count = _Target(pose, extents, meta, unindexed), len(covering)
    for i in range(count):
        p = numbers[_OBSERVER_WIDTH * i :]
        _put(t, first - count + i, (p[0], p[1], p[2], p[3], p[4], p[5]), 1.0, 0.0)
        _put_observer(t, first + i, p[1], p[2], p[6])
    return _find_covering(t, first, covering, update)


class Mirror(Store):
    """A copy of another engine's world, for the rows that see the same things in it.

    The colliders come first. Then each row has an *observer*: an invisible shape with its pose.

    Attributes:
        rows: The rows, in the order of their observers.
        first_observer: The number of the first row's observer.
        covering: For each observer, a shape of another's that is centred on it, or -1.
        is_any_covered: Whether there is such a shape.
        made_from: What an adapter last wrote it from. That may hold the engine's objects, so a copy
            of a mirror starts without it.
    """

    def __init__(self, y_down: bool, tags: Iterable[str]) -> None:
        super().__init__(1, y_down)
        for tag in tags:
            self.tag_number(tag)
        self._colors = np.array([pack(tag_color(tag)) for tag in self.tags])
        self.is_circles_and_lines = False  # Colliders may change their kinds at any step.
        self.rows: list[int] = []
        self.covering, self.is_any_covered = np.zeros(0, np.int64), False
        self.made_from: Any = None
        self._updates = 0
        self.lay_out(np.zeros(0, np.int64))

    def __getstate__(self) -> dict[str, Any]:
        return vars(self) | {"made_from": None}

    def pose_of(self, shape: int) -> tuple[float, float, float]:
        """The x, y and angle of a shape."""
        pose = self.t.pose
        return pose.item(0, X, shape), pose.item(0, Y, shape), pose.item(0, ANGLE, shape)

    def lay_out(self, tags: Array, **tables: Any) -> None:
        """Remove all shapes. Reserve one for each of these tag numbers, and one for each row.

        Args:
            tables: New ``cells`` for the bitmaps, or ``vertices`` for the polygons.
        """
        self.clear()
        first = self.first_observer = len(tags)
        count = self.count = first + len(self.rows)
        if count > len(self.t.extents):
            capacity = (count + count // 2 + 7) & -8  # Kernels read poses eight at a time.
            tables["pose"], tables["extents"] = np.zeros((1, 6, capacity)), np.zeros((capacity, 4))
            tables["meta"] = np.zeros((capacity, 8), np.int64)
            tables["unindexed"] = np.zeros(capacity + 1, np.int64)
        t = self.t = self.t._replace(**tables)
        self._target = _Target(t.pose, t.extents, t.meta, t.unindexed)
        t.pose[0, ACTIVE, first:count] = t.extents[first:count] = t.meta[first:count] = 0
        t.unindexed[0] = count
        t.unindexed[1 : count + 1] = t.meta[:count, OWNER] = np.arange(count)
        t.meta[:count, UNINDEXED] = 1
        t.meta[:first, TAG], t.meta[:first, COLOR] = tags, self._colors[tags]
        # Delay the broad phase: it never pays off in a world that is laid out anew at every step.
        self._wasted_tests = -16 * count

    def set_vertex_ranges(self, spans: Array, start: int = 0) -> None:
        """Set the first vertex and the vertex count of each shape from ``start`` on."""
        self.t.meta[start : start + len(spans), [START, COUNT]] = spans

    def set_bitmap(self, shape: int, start: int, rows: int, columns: int) -> None:
        """Set where a bitmap's cells start, and its numbers of rows and columns."""
        self.t.meta[shape, START : COLUMNS + 1] = start, rows, columns

    def set_owners(self, shapes: Any, owners: Any) -> None:
        """Make shapes a part of these observers' bodies, and all others a part of none."""
        self.t.meta[: self.count, OWNER] = np.arange(self.count)
        self.t.meta[shapes, OWNER] = owners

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

    def write_observers(self, numbers: Array) -> None:
        """Put each observer at the centre of its body. The bodies are the last colliders.

        Args:
            numbers: Seven for each row: the collider of its body, and its angle.
        """
        self._updates += 1
        self.is_any_covered = _write_observers(
            *self._target, self.covering, self._updates, self.first_observer, numbers
        )

    def write_on_bodies(self, colliders: Array, body_ids: Array, poses: Array) -> int:
        """Write colliders given in their bodies' frames, and put each observer on its body.

        Args:
            body_ids: The index of each collider's body, and then of each observer's.
            poses: The x, y and angle of each body.

        Returns:
            A body whose pose is not finite, in which case nothing was written, or else -1.
        """
        self._updates += 1
        body, self.is_any_covered = _write_on_bodies(
            *self._target, self.covering, self._updates, colliders, body_ids, poses
        )
        return body

"""`Store`, which holds the shapes of a `Scene` or a 2-D adapter."""

import math
import struct
from collections.abc import Callable
from typing import Any

import numpy as np

from sensorgym._base.arrays import Array
from sensorgym._jit import interpreted
from sensorgym.scene._geometry.storage.bounds import Bounds, pack_edges
from sensorgym.scene._geometry.storage.broadphase import rebuild
from sensorgym.scene._geometry.storage.clearance import clearance
from sensorgym.scene._geometry.storage.poses import gather, scatter
from sensorgym.scene._geometry.storage.tables import (
    BITMAP,
    COLUMNS,
    COUNT,
    POLYGON,
    SEGMENT,
    START,
    Tables,
    corner,
    corner_count,
)
from sensorgym.scene.colors import Color, pack, packed_tag_color
from sensorgym.scene.tags import TagFilter

VELOCITY = slice(0, 2)  # The first two columns of `Store.carried`. Named features follow.

MAX_SCANNED = 128  # Up to this many shapes, a scan is faster than a broad phase.

# The cost of building the broad phase, in units of one test of a shape.
_COST_PER_SHAPE, _FIXED_COST = 8, 20_000
_MAX_WASTE = 32  # Rebuild after this many tests of moved shapes, per shape in the store.
_NO_FEATURES = np.zeros((0, 0, 2))

# These write a row of `extents` or `meta` at a byte offset, three times as fast as NumPy.
_write_extents: Callable[..., None] = struct.Struct("4d").pack_into
_write_meta: Callable[..., None] = struct.Struct("8q").pack_into


def grown(array: Array, size: int, axis: int = 0) -> Array:
    """The array, or a zero-padded copy of it, with at least ``size`` entries along an axis."""
    length = array.shape[axis]
    if size <= length:
        return array
    # Growing slowly keeps the worlds close in memory. Kernels read poses eight at a time.
    capacity = (max(size, length + length // 8) + 7) & -8
    larger = np.zeros((*array.shape[:axis], capacity, *array.shape[axis + 1 :]), array.dtype)
    larger[(slice(None),) * axis + (slice(length),)] = array
    return larger


class Store:
    """Shapes, and their poses in each world. It does not check its arguments.

    A shape's *number* is its index in the tables. Numbers follow the order in which shapes were
    added, and later shapes are drawn on top.

    Attributes:
        t: The tables, for reading only. Adding or removing a shape may replace them.
        count: How many shapes there are, including the gaps that removed ones have left.
        tags: Each tag that has been used, with its number.
        mirror: -1 where y points down the screen, else 1.
        carried: (world, shape, column): the velocity in the world's axes, then the features. It is
            allocated lazily, so read it through `grown_features`.
        columns: The column of each feature.
        sizes: (world, shape, column), laid out like ``extents``. It is empty until a size differs
            between worlds. From then on, ``extents`` has each shape's largest bound.
        bounds: The edges of the world, or None.
        edges: The same bounds as a packed `Edges`, for kernels.
        is_circles_and_lines: Whether it has never held any but circles and thin segments.
    """

    def __init__(self, worlds: int = 1, y_down: bool = False, capacity: int = 8) -> None:
        self.mirror = -1.0 if y_down else 1.0
        self.tags: dict[str | None, int] = {None: 0}
        self._slots: dict[TagFilter, Array] = {}
        self.columns: dict[str, int] = {}
        self.sizes = np.zeros((0, 0, 4))
        self.bounds: Bounds | None = None
        self.edges = pack_edges(None)
        self.is_circles_and_lines = True
        no_buckets = np.zeros((0, 0), np.int32)
        self.t = Tables(
            pose=np.zeros((worlds, 6, capacity)),
            extents=np.zeros((capacity, 4)),
            meta=np.zeros((capacity, 8), np.int64),
            vertices=np.zeros((0, 2)),
            cells=np.zeros(0, np.uint8),
            unindexed=np.zeros(capacity + 1, np.int64),
            starts=no_buckets,
            members=no_buckets,
            cell_size=0.0,
            stride=0,
        )
        self.clear()

    def clear(self) -> None:
        """Remove every shape. The arrays are kept for the next ones."""
        self.count = self._vertex_count = self._cell_count = 0
        self._large_count, self._wasted_tests = 0, 0.0
        self.feature_values = _NO_FEATURES
        self.t.unindexed[0] = 0
        self.t = self.t._replace(cell_size=0.0)

    def set_bounds(self, bounds: Bounds | None) -> None:
        """Give the world edges, or with None take them away."""
        if bounds != self.bounds:
            tag = self.tag_number(bounds.edge if bounds else None)
            self.bounds, self.edges = bounds, pack_edges(bounds, tag)
            if self.t.cell_size:  # The broad phase's grid depends on the bounds.
                self._rebuild()

    def column(self, name: str) -> int:
        """The column of `feature_values` that holds a feature. A new name gets one."""
        return self.columns.setdefault(name, VELOCITY.stop + len(self.columns))

    def grown_features(self) -> Array:
        """`feature_values`, grown to fit every shape and feature. Those never set are 0."""
        old = self.feature_values
        size = (len(self.t.pose), len(self.t.extents), VELOCITY.stop + len(self.columns))
        if old.shape != size:
            self.feature_values = np.zeros(size)
            self.feature_values[: len(old), : old.shape[1], : old.shape[2]] = old
        return self.feature_values

    def set_features(self, worlds: Any, shapes: Any, columns: int | slice, values: Any) -> None:
        """Set `VELOCITY` or a `column`. Worlds and shapes are numbers, slices or arrays."""
        self.grown_features()[worlds, shapes, columns] = values

    def tag_number(self, tag: str | None) -> int:
        """The number under which a tag is stored."""
        if tag not in self.tags:
            self.tags[tag] = len(self.tags)
            self._slots.clear()
        return self.tags[tag]

    def add(
        self,
        kind: int,
        tag: str | None,
        color: Color | None,
        half: tuple[float, float] = (0.0, 0.0),
        radius: float = 0.0,
        x: float = 0.0,
        y: float = 0.0,
    ) -> int:
        """Add an active shape, at the same point in every world, and return its number."""
        shape, t = self.count, self.t
        if shape == len(t.extents):
            self._grow(2 * shape if len(t.pose) == 1 else shape + 1)
            t = self.t
        pose, unindexed = t.pose, t.unindexed
        half_x, half_y = half
        if kind > SEGMENT or (kind == SEGMENT and radius):
            self.is_circles_and_lines = False
        bound = math.hypot(half_x, half_y) + radius
        _write_extents(t.extents, 32 * shape, half_x, half_y, radius, bound)
        if len(pose) == 1:  # This is quicker than broadcasting.
            pose[0, :, shape] = (x, y, 1.0, 0.0, 1.0, 0.0)
        else:
            pose[:, :, shape] = (x, y, 1.0, 0.0, 1.0, 0.0)
            if len(self.sizes):
                self.sizes[:, shape] = t.extents[shape]
        number = self.tags.get(tag) or self.tag_number(tag)
        packed = pack(color) if color else packed_tag_color(tag)
        _write_meta(t.meta, 64 * shape, kind, number, shape, packed, 0, 0, 0, 1)
        unindexed[0] = last = unindexed.item(0) + 1
        unindexed[last], self.count = shape, shape + 1
        return shape

    def add_polygon(
        self, vertices: Array, tag: str | None, color: Color | None, radius: float = 0.0
    ) -> int:
        """Add a polygon whose vertices are given relative to its centre."""
        shape = self.add(POLYGON, tag, color, (np.hypot(*vertices.T).max(), 0.0), radius)
        start = self._vertex_count
        self._vertex_count += len(vertices)
        self.t = self.t._replace(vertices=grown(self.t.vertices, self._vertex_count))
        self.t.vertices[start : self._vertex_count] = vertices
        self.t.meta[shape, [START, COUNT]] = start, len(vertices)
        return shape

    def add_bitmap(
        self, mask: Array, cell_size: float, tag: str | None, color: Color | None
    ) -> int:
        """Add a boolean mask, centred on the origin."""
        rows, columns = mask.shape
        shape = self.add(BITMAP, tag, color, (columns * cell_size / 2, rows * cell_size / 2))
        start = self._cell_count
        self._cell_count += mask.size
        self.t = self.t._replace(cells=grown(self.t.cells, self._cell_count))
        self.t.meta[shape, [START, COUNT, COLUMNS]] = start, rows, columns
        self.cells(shape)[:] = clearance(mask)
        return shape

    def cells(self, shape: int) -> Array:
        """A view of a bitmap's clearance field, in which solid cells are 0."""
        start, rows, columns = self.t.meta[shape, [START, COUNT, COLUMNS]]
        return self.t.cells[start : start + rows * columns].reshape(rows, columns)

    def extents_in(self, world: int) -> Array:
        """The table ``extents``, with the sizes of one world."""
        return self.sizes[world] if len(self.sizes) else self.t.extents

    def corners(self, shape: int, world: int = 0) -> Array:
        """The vertices of a shape in its own frame, ignoring its radius."""
        t = self.t._replace(extents=self.extents_in(world))
        count = interpreted(corner_count)(t, shape)
        return np.array([interpreted(corner)(t, shape, i) for i in range(count)])

    def get(self, worlds: Array, shapes: Array, field: int, width: int) -> Array:
        """A row for each shape in its world, with ``width`` fields of its pose from ``field``."""
        values = np.empty((len(shapes), width))
        gather(self.t.pose, worlds, shapes, field, values)
        return values

    def set(self, worlds: Array, shapes: Array, field: int, values: Array) -> bool:
        """Set the position, angle or ACTIVE flag of shapes. Returns False for NaN or inf."""
        return scatter(tuple(self.t), worlds, shapes, field, values)

    def place(self, shape: int, x: float, y: float, angle: float, active: bool) -> None:
        """Give a shape that was just added the same pose in every world."""
        self.t.pose[:, :, shape] = (x, y, math.cos(angle), math.sin(angle), active, angle)

    def slots(self, tags: TagFilter) -> Array:
        """The slot of each tag, by the tag's number."""
        slots = self._slots.get(tags)
        if slots is None:
            slots = self._slots[tags] = tags.slots(self.tags)
        return slots

    def ready(self, points: int | None = None) -> Tables:
        """The tables, prepared for a query from ``points`` points; by default one per world.

        It rebuilds the broad phase if that saves time within this one query, as for a crowd that
        has moved, or if testing the moved shapes has cost far more than a rebuild by now.
        """
        count, t = self.count, self.t
        if count > MAX_SCANNED and (moved := t.unindexed.item(0) - self._large_count):
            waste = moved if points is None else moved * points / len(t.pose)
            self._wasted_tests += waste
            if (
                waste > _COST_PER_SHAPE * count + _FIXED_COST / len(t.pose)
                or self._wasted_tests > (_MAX_WASTE if t.cell_size else 1) * count
            ):
                self._rebuild()
        return self.t

    def _grow(self, shapes: int) -> None:
        t = self.t
        extents = grown(t.extents, shapes)
        unindexed = np.zeros(len(extents) + 1, np.int64)
        unindexed[: len(t.unindexed)] = t.unindexed
        pose, meta = grown(t.pose, shapes, axis=2), grown(t.meta, shapes)
        self.t = t._replace(pose=pose, extents=extents, meta=meta, unindexed=unindexed)

    def _rebuild(self) -> None:
        self.t = rebuild(self.t, self.count, self.bounds)
        self._large_count, self._wasted_tests = int(self.t.unindexed[0]), 0

"""`Store`, which holds the shapes of a `Scene` or a 2-D adapter."""

import math
import struct
from collections.abc import Callable
from typing import Any

import numpy as np

from sensorgym._base.arrays import Array
from sensorgym._numba import interpreted
from sensorgym.scene._geometry.storage.bounds import Bounds, pack_edges
from sensorgym.scene._geometry.storage.broadphase import rebuild
from sensorgym.scene._geometry.storage.clearance import clearance
from sensorgym.scene._geometry.storage.poses import gather, scatter
from sensorgym.scene._geometry.storage.tables import (
    BITMAP,
    COLUMNS,
    COUNT,
    POLYGON,
    START,
    Tables,
    corner,
    corner_count,
)
from sensorgym.scene.colors import Color, pack, packed_tag_color
from sensorgym.scene.tags import TagFilter
from sensorgym.sources.step_inputs import HOLD

VELOCITY = slice(0, 2)  # The columns of `Store.carried` that are no feature.

FEW = 128  # Up to this many shapes, a scan is faster than a broad phase.

# What building the broad phase costs, in tests of one shape: for each shape, and in all.
_COST_PER_SHAPE, _FIXED_COST = 8, 20_000
_PATIENCE = 32  # Tests for each shape that may be wasted on those that moved, before a rebuild.
_NOTHING_CARRIED = np.zeros((0, 0, 2))

# These write a row of `form` or of `meta` at an offset in bytes, in a third of NumPy's time.
_write_form: Callable[..., None] = struct.Struct("4d").pack_into
_write_meta: Callable[..., None] = struct.Struct("8q").pack_into


def grown(array: Array, size: int, axis: int = 0) -> Array:
    """The array, or a copy of it with room for ``size`` along an axis."""
    have = array.shape[axis]
    if size <= have:
        return array
    # Little slack keeps the worlds close in memory; kernels read poses eight at a time.
    room = (max(size, have + have // 8) + 7) & -8
    larger = np.zeros((*array.shape[:axis], room, *array.shape[axis + 1 :]), array.dtype)
    larger[(slice(None),) * axis + (slice(have),)] = array
    return larger


class Store:
    """Shapes, and their poses in each world. Callers check their input first.

    Shapes are numbered in the order in which they were added, so of two the later is on top.

    Attributes:
        t: The tables, for reading only. Adding or removing a shape may replace them.
        count: How many numbers are in use.
        tags: Each tag that has been used, with its number.
        mirror: -1 where y points down the screen, else 1.
        carried: (world, shape, column): the velocity in the world's axes, then the features. It is
            empty or too short until something is set, so read it through `carrying`.
        columns: The column of each feature.
        sizes: (world, shape, column), laid out like ``form``. It is empty until a size differs
            between worlds. From then on, ``form`` has each shape's largest bound.
        bounds: The edges of the world, or None.
        edges: The same, as kernels take them.
    """

    def __init__(self, worlds: int = 1, y_down: bool = False, room: int = 8) -> None:
        self.mirror = -1.0 if y_down else 1.0
        self.tags: dict[str | None, int] = {None: 0}
        self._slots: dict[TagFilter, Array] = {}
        self.columns: dict[str, int] = {}
        self.sizes = np.zeros((0, 0, 4))
        self.bounds: Bounds | None = None
        self.edges = pack_edges(None)
        no_buckets = np.zeros((0, 0), np.int32)
        self.t = Tables(
            pose=np.zeros((worlds, 6, room)),
            form=np.zeros((room, 4)),
            meta=np.zeros((room, 8), np.int64),
            vertices=np.zeros((0, 2)),
            cells=np.zeros(0, np.uint8),
            loose=np.zeros(room + 1, np.int64),
            starts=no_buckets,
            members=no_buckets,
            cell_size=0.0,
            stride=0,
        )
        self.clear()

    def clear(self) -> None:
        """Remove every shape. The arrays are kept for the next ones."""
        self.count = self._vertex_count = self._cell_count = 0
        self._large, self._wasted = 0, 0.0
        self.carried = _NOTHING_CARRIED
        self.t.loose[0] = 0
        self.t = self.t._replace(cell_size=0.0)

    def set_bounds(self, bounds: Bounds | None) -> None:
        """Give the world edges, or with None take them away."""
        if bounds != self.bounds:
            tag = self.tag_number(bounds.edge if bounds else None)
            self.bounds, self.edges = bounds, pack_edges(bounds, tag)
            if self.t.cell_size:  # Its grid follows the period.
                self._rebuild()

    def column(self, name: str) -> int:
        """The column of `carried` that holds a feature. A new name gets one."""
        return self.columns.setdefault(name, VELOCITY.stop + len(self.columns))

    def carrying(self) -> Array:
        """`carried`, with room for every shape and feature. What was never set is 0."""
        old = self.carried
        size = (len(self.t.pose), len(self.t.form), VELOCITY.stop + len(self.columns))
        if old.shape != size:
            self.carried = np.zeros(size)
            self.carried[: len(old), : old.shape[1], : old.shape[2]] = old
        return self.carried

    def carry(self, worlds: Any, shapes: Any, columns: int | slice, values: Any) -> None:
        """Set `VELOCITY` or a `column`. Worlds and shapes are numbers, slices or arrays."""
        self.carrying()[worlds, shapes, columns] = values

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
        if shape == len(t.form):
            self._make_room(2 * shape if len(t.pose) == 1 else shape + 1)
            t = self.t
        pose, loose = t.pose, t.loose
        half_x, half_y = half
        _write_form(t.form, 32 * shape, half_x, half_y, radius, math.hypot(half_x, half_y) + radius)
        if len(pose) == 1:  # It is quicker with no axis to broadcast along.
            pose[0, :, shape] = (x, y, 1.0, 0.0, 1.0, 0.0)
        else:
            pose[:, :, shape] = (x, y, 1.0, 0.0, 1.0, 0.0)
            if len(self.sizes):
                self.sizes[:, shape] = t.form[shape]
        number = self.tags.get(tag) or self.tag_number(tag)
        paint = pack(color) if color else packed_tag_color(tag)
        _write_meta(t.meta, 64 * shape, kind, number, shape, paint, 0, 0, 0, 1)
        loose[0] = last = loose.item(0) + 1
        loose[last], self.count = shape, shape + 1
        return shape

    def add_polygon(
        self, vertices: Array, tag: str | None, color: Color | None, radius: float = 0.0
    ) -> int:
        """Add a polygon whose vertices are given about its centre."""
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

    def form_in(self, world: int) -> Array:
        """The table ``form``, with the sizes of one world."""
        return self.sizes[world] if len(self.sizes) else self.t.form

    def corners(self, shape: int, world: int = 0) -> Array:
        """The points of a shape's outline before it is rounded, in its own frame."""
        t = self.t._replace(form=self.form_in(world))
        count = interpreted(corner_count)(t, shape)
        return np.array([interpreted(corner)(t, shape, i) for i in range(count)])

    def get(self, worlds: Array, shapes: Array, field: int, width: int) -> Array:
        """A row for each shape in its world, with ``width`` fields of its pose."""
        values = np.empty((len(shapes), width))
        gather(self.t.pose, worlds, shapes, field, values)
        return values

    def set(self, worlds: Array, shapes: Array, field: int, values: Array) -> bool:
        """Set the position, angle or presence of shapes. Returns False if a value is not finite."""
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

    def rows_reading(self, mode: Array) -> int:
        """How many rows of a feed query this store at an update with these modes."""
        return len(mode) - mode.tobytes().count(HOLD)  # Modes are bytes, and NumPy is slower.

    def ready(self, points: int | None = None) -> Tables:
        """The tables for a query from so many points in all; by default, one in each world.

        It rebuilds the broad phase if that pays within this query, as it does for a crowd that has
        moved, or once the scans since the last time have cost far more.
        """
        count, t = self.count, self.t
        if count > FEW and (moved := t.loose.item(0) - self._large):
            waste = moved if points is None else moved * points / len(t.pose)
            self._wasted += waste
            if (
                waste > _COST_PER_SHAPE * count + _FIXED_COST / len(t.pose)
                or self._wasted > (_PATIENCE if t.cell_size else 1) * count
            ):
                self._rebuild()
        return self.t

    def _make_room(self, shapes: int) -> None:
        t = self.t
        form = grown(t.form, shapes)
        loose = np.zeros(len(form) + 1, np.int64)
        loose[: len(t.loose)] = t.loose
        pose, meta = grown(t.pose, shapes, axis=2), grown(t.meta, shapes)
        self.t = t._replace(pose=pose, form=form, meta=meta, loose=loose)

    def _rebuild(self) -> None:
        self.t = rebuild(self.t, self.count, self.bounds)
        self._large, self._wasted = int(self.t.loose[0]), 0

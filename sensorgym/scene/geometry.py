"""The store behind `Scene` and the 2-D adapters. It trusts its callers to check their input."""

import math
from typing import Any

import numpy as np

from sensorgym._kernels import Array
from sensorgym.scene import broadphase
from sensorgym.scene.bitmaps import clearance
from sensorgym.scene.colors import Color, pack, tag_color
from sensorgym.scene.tables import (
    BITMAP,
    COLUMNS,
    COUNT,
    IGNORED,
    POLYGON,
    START,
    UNLISTED,
    Tables,
    corner,
    corner_count,
)

_FEW = 128  # Up to this many shapes, a scan is faster than a broad phase.
_REBUILD_COST = 32  # Building the broad phase costs about as much as this many scans.


def _grown(array: Array, size: int, axis: int = 0) -> Array:
    """The array, or a copy of it with room for ``size`` along an axis."""
    have = array.shape[axis]
    if size <= have:
        return array
    widths = [(0, 0)] * array.ndim
    # Little slack keeps the worlds close in memory; kernels read poses eight at a time.
    widths[axis] = (0, ((max(size, have + have // 8) + 7) & -8) - have)
    return np.pad(array, widths)


class Geometry:
    """Shapes, and their poses in each world.

    Attributes:
        t: The arrays. Adding a shape may replace them.
        count: How many shapes there are.
        tags: Each tag that has been used, with its number.
        mirror: -1 where y points down the screen, else 1.
    """

    def __init__(self, worlds: int = 1, y_down: bool = False) -> None:
        self.mirror = -1.0 if y_down else 1.0
        self.tags: dict[str | None, int] = {None: 0}
        self._slots: dict[Any, Array] = {}
        no_buckets = np.zeros((0, 0), np.int32)
        self.t = Tables(
            pose=np.zeros((worlds, 6, 8)),
            form=np.zeros((8, 4)),
            meta=np.zeros((8, 8), np.int64),
            vertices=np.zeros((0, 2)),
            cells=np.zeros(0, np.uint8),
            loose=np.zeros(9, np.int64),
            starts=no_buckets,
            members=no_buckets,
            cell_size=0.0,
            stride=0,
        )
        self.clear()

    def clear(self) -> None:
        """Remove every shape. The arrays are kept for the next ones."""
        self.count = self._vertex_count = self._cell_count = 0
        self._large = self._wasted = 0
        self.t.loose[0] = 0
        self.t = self.t._replace(cell_size=0.0)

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
    ) -> int:
        """Add an active shape at the origin, and return its number."""
        shape, t = self.count, self.t
        self.count += 1
        if shape == len(t.form):
            form = _grown(t.form, shape + 1)
            t = self.t = t._replace(
                pose=_grown(t.pose, shape + 1, axis=2),
                form=form,
                meta=_grown(t.meta, shape + 1),
                loose=np.pad(t.loose, (0, form.shape[0] - shape)),
            )
        t.pose[:, :, shape] = (0, 0, 1, 0, 1, 0)
        t.form[shape] = (*half, radius, math.hypot(*half) + radius)
        t.meta[shape] = (
            kind,
            self.tag_number(tag),
            shape,
            pack(color or tag_color(tag)),
            0,
            0,
            0,
            1,
        )
        t.loose[0] += 1
        t.loose[t.loose[0]] = shape
        return shape

    def add_polygon(
        self, vertices: Array, tag: str | None, color: Color | None, radius: float = 0.0
    ) -> int:
        """Add a polygon whose vertices are given about its centre."""
        shape = self.add(POLYGON, tag, color, (np.hypot(*vertices.T).max(), 0.0), radius)
        start = self._vertex_count
        self._vertex_count += len(vertices)
        self.t = self.t._replace(vertices=_grown(self.t.vertices, self._vertex_count))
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
        self.t = self.t._replace(cells=_grown(self.t.cells, self._cell_count))
        self.t.meta[shape, [START, COUNT, COLUMNS]] = start, rows, columns
        self.cells(shape)[:] = clearance(mask)
        return shape

    def cells(self, shape: int) -> Array:
        """A view of a bitmap's clearance field, in which solid cells are 0."""
        start, rows, columns = self.t.meta[shape, [START, COUNT, COLUMNS]]
        return self.t.cells[start : start + rows * columns].reshape(rows, columns)

    def corners(self, shape: int) -> Array:
        """The points of a shape's outline before it is rounded, in its own frame."""
        t = self.t
        count = corner_count.py_func(t, shape)  # type: ignore[attr-defined]
        return np.array([corner.py_func(t, shape, i) for i in range(count)])  # type: ignore[attr-defined]

    def slots(self, tags: tuple[str, ...], ignore: tuple[str, ...] | None) -> Array:
        """The slot of each tag number. With ``ignore=None`` all tags not listed are ignored."""
        slots = self._slots.get((tags, ignore))
        if slots is None:
            other = IGNORED if ignore is None else UNLISTED
            named = {tag: i for i, tag in enumerate(tags)} | dict.fromkeys(ignore or (), IGNORED)
            slots = np.array([named.get(tag, other) if tag else other for tag in self.tags])
            self._slots[tags, ignore] = slots
        return slots

    def ready(self) -> Tables:
        """The tables for one query, with the broad phase rebuilt once that has come to pay."""
        if self.count > _FEW:
            self._wasted += int(self.t.loose[0]) - self._large
            if self._wasted > (_REBUILD_COST if self.t.cell_size else 1) * self.count:
                self.t = broadphase.rebuild(self.t, self.count)
                self._large, self._wasted = int(self.t.loose[0]), 0
        return self.t


def centroid(points: Array) -> Array:
    """The centre of a polygon's area, or of its vertices where it has none."""
    mean: Array = points.mean(axis=0)
    here = points - mean
    after = np.roll(here, -1, axis=0)
    areas = here[:, 0] * after[:, 1] - here[:, 1] * after[:, 0]
    if abs(areas.sum()) <= 1e-9 * abs(areas).sum():
        return mean
    centre: Array = mean + areas @ (here + after) / (3 * areas.sum())
    return centre

"""`TopView`: one world seen from above, in the form that the viewer draws."""

import itertools
import math
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from sensorgym._base.arrays import Array
from sensorgym.scene._geometry.storage.bounds import Bounds
from sensorgym.scene._geometry.storage.store import Store
from sensorgym.scene._geometry.storage.tables import (
    ACTIVE,
    BITMAP,
    BOUND,
    CIRCLE,
    COLOR,
    COS,
    KIND,
    OWNER,
    RADIUS,
    SIN,
    TAG,
    X,
    Y,
    private,
)
from sensorgym.scene.colors import Color, distinct_colors, pack, tag_color, unpack

_MAX_COPIES = 8  # A picture shows up to this many copies of the world to each side of its middle.


class Outline(NamedTuple):
    """One shape, in the world's coordinates.

    Attributes:
        points: The centre of a circle, the ends of a segment, or the corners of any other shape.
        radius: How far the shape extends beyond those points.
        cells: For a bitmap, its clearance field, in which solid cells are 0.
    """

    points: Array
    radius: float
    color: Color
    cells: Array | None


class Pose(NamedTuple):
    """An observer's position, its forward unit vector, and the bounding radius of its body."""

    position: Array
    ahead: Array
    size: float


class TopView:
    """The shapes and observers of one world. An observer that was removed is given as a `Pose`.

    Attributes:
        tilt: In 3-D, the x and y of the observer's directions ahead, left and up, as three rows.
    """

    def __init__(
        self, store: Store, world: int, observers: Sequence[int | Pose], tilt: Array | None = None
    ) -> None:
        self.tilt = tilt
        self._store, self._world, self._observers = store, world, observers
        self._recolored: dict[tuple[int, int], Color] = {}  # by the tag's number and its default

    def with_distinct_colors(self) -> "TopView":
        """This view, with other colours for the tags whose default ones look alike.

        A colour that was chosen for a shape stays. The scene, which sensors read, is not changed.
        """
        view = TopView(self._store, self._world, self._observers, self.tilt)
        names = list(self._store.tags)
        chosen = {tag: it for tag, it in view.tag_colors().items() if it != tag_color(tag)}
        plain = sorted(tag for tag in names if tag and tag not in chosen)
        for tag, color in distinct_colors(tuple(plain), tuple(chosen.values())).items():
            view._recolored[names.index(tag), pack(tag_color(tag))] = color
        return view

    @property
    def y_down(self) -> bool:
        """Whether y points down the screen."""
        return self._store.mirror < 0

    @property
    def bounds(self) -> Bounds | None:
        """Where the world ends or wraps around."""
        return self._store.bounds

    def shifts(self, point: Array, reach: float, low: Array, high: Array) -> list[Array]:
        """The offsets that bring a copy of a point within ``reach`` of a rectangle.

        If the world does not wrap around, or the rectangle is infinite, the only offset is (0, 0).
        """
        if not (self.bounds and self.bounds.wrap) or np.isinf(high - low).any():
            return [np.zeros(2)]
        steps = []
        for at, least, most, period in zip(point, low, high, self.bounds.period, strict=True):
            middle = (least + most) / 2 - at
            half = min((most - least) / 2 + reach, _MAX_COPIES * period)
            copies = range(math.ceil((middle - half) / period), int((middle + half) // period) + 1)
            steps.append([i * period for i in copies])
        return [np.array(shift) for shift in itertools.product(*steps)]

    def observers(self) -> list[Pose]:
        """The pose of each observer."""
        pose, sizes = self._store.t.pose[self._world], self._store.extents_in(self._world)[:, BOUND]
        return [
            i if isinstance(i, Pose) else Pose(pose[[X, Y], i], pose[[COS, SIN], i], sizes[i])
            for i in self._observers
        ]

    def tag_colors(self) -> dict[str, Color]:
        """The colour of the first shape of each tag, or of the solid outside if it has the tag."""
        meta, names = self._store.t.meta[: self._store.count], list(self._store.tags)
        numbers, firsts = np.unique(meta[:, TAG], return_index=True)
        pairs = zip((names[number] for number in numbers), firsts, strict=True)
        colors = {tag: self._color(shape) for tag, shape in pairs if tag}
        if self.bounds and self.bounds.edge:
            colors.setdefault(self.bounds.edge, self.outside_color())
        return colors

    def outside_color(self) -> Color:
        """The colour of the solid outside."""
        tag = self.bounds.edge if self.bounds else None
        return self._recolored.get((self._store.tags[tag], pack(tag_color(tag)))) or tag_color(tag)

    def outlines(self, low: Array, high: Array) -> Iterator[Outline]:
        """The active shapes, and their wrapped copies, that may be in a rectangle, oldest first."""
        store, t, extents = self._store, self._store.t, self._store.extents_in(self._world)
        pose = t.pose[self._world, :, : store.count]
        centers, radii = pose[[X, Y]].T, extents[: store.count, BOUND, None]
        in_view = ((centers + radii >= low) & (centers - radii <= high)).all(axis=1)
        in_view |= bool(self.bounds and self.bounds.wrap)
        in_view &= self._is_shown(t.meta[: store.count, OWNER])
        for shape in np.flatnonzero(in_view & (pose[ACTIVE] != 0)).tolist():
            kind, points = t.meta[shape, KIND], centers[shape, None]
            if kind != CIRCLE:
                cos, sin = pose[COS, shape], pose[SIN, shape]
                rotation = np.array([[cos, sin], [-sin, cos]])
                points = points + store.corners(shape, self._world) @ rotation
            cells = store.cells(shape) if kind == BITMAP else None
            for shift in self.shifts(centers[shape], extents[shape, BOUND], low, high):
                yield Outline(points + shift, extents[shape, RADIUS], self._color(shape), cells)

    def _is_shown(self, owners: Array) -> Array:
        """Whether each shape is seen by all, or is private to one of this view's observers."""
        own = [private(it) for it in self._observers if not isinstance(it, Pose)]
        shown: Array = (owners >= 0) | np.isin(owners, own)
        return shown

    def _color(self, shape: int) -> Color:
        meta = self._store.t.meta
        tag, color = meta.item(shape, TAG), meta.item(shape, COLOR)
        return self._recolored.get((tag, color)) or unpack(color)

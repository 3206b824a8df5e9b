"""Reads each source of a `PygameScene` into a layer of pieces."""

import math
from abc import ABC, abstractmethod
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from itertools import compress
from numbers import Real
from operator import ne
from typing import Any

import numpy as np
import pygame

from sensorgym._kernels import Array, kernel
from sensorgym.scene.adapters import plain
from sensorgym.scene.adapters.declared import Boxes, Circles, Pixels, Segments, Tiles
from sensorgym.scene.adapters.inputs import Inputs, UnreadableError
from sensorgym.scene.adapters.mirror import NOTHING, as_pieces
from sensorgym.scene.adapters.pictures import Bitmap, Pictures
from sensorgym.scene.tables import BOX, CIRCLE, SEGMENT

RECTS = frozenset({pygame.Rect, getattr(pygame, "FRect", pygame.Rect)})
RECT_TYPES = tuple(RECTS)
_THINGS = (
    "a Rect, a sprite (anything with a rect), a Mask, or a list, dict or Group of those "
    "(declare plain data with Circles, Boxes, Segments or Tiles, and a Surface with Pixels)"
)


@dataclass(eq=False, slots=True)
class Layer:
    """What a source held.

    Attributes:
        pieces: The pieces. The bitmaps' come last.
        things: The sprite, Rect or point of each piece, to find the observer among.
        rects: The Rect of each of those things, if they have one.
        made_from: What tells whether the layer is still right, where that is quick.
    """

    pieces: Array
    bitmaps: tuple[Bitmap, ...] = ()
    things: Any = ()
    rects: Sequence[Any] = ()
    made_from: Any = None

    def find(self, observer: Any, rect: Any) -> list[int]:
        """The pieces that were read from this very object, or from its Rect."""
        things = self.things
        if rect is not None and self.rects:
            if rect not in self.rects:
                return []
            pairs = enumerate(zip(things, self.rects, strict=True))
            return [i for i, (thing, own) in pairs if thing is observer or own is rect]
        if isinstance(things, np.ndarray):  # Each read of a row makes another view of it.
            if not (isinstance(observer, np.ndarray) and np.may_share_memory(things, observer)):
                return []
            equal = np.flatnonzero((things == observer).all(axis=1)).tolist()
            return [i for i in equal if np.shares_memory(things[i], observer)]
        return [i for i, thing in enumerate(things) if thing is observer]


def _of_bitmap(bitmap: Bitmap, made_from: Any) -> Layer:
    return Layer(as_pieces(bitmap.piece), (bitmap,), made_from=made_from)


def _finite(pieces: Array) -> Array:
    if not math.isfinite(pieces.sum()):
        bad = pieces[np.isfinite(pieces).all(axis=1).argmin(), 1:].tolist()
        found = "x {:g}, y {:g}, half size ({:g}, {:g}) and radius {:g}".format(*bad)
        raise UnreadableError(None, "finite numbers", ValueError, found)
    return pieces


def radius_of(sprite: Any) -> float | None:
    """A sprite's radius, if it is a circle."""
    radius = getattr(sprite, "radius", None)
    if radius is not None and not isinstance(radius, plain.NUMBER):
        raise UnreadableError(radius, f"a number as the radius of a {type(sprite).__name__}")
    return None if radius is None else max(float(radius), 0.0)


@kernel
def _from_rects(numbers: Array, pieces: Array) -> bool:
    """Write each index, x, y, width, height and radius (-1 for a box); say if all are finite."""
    total = 0.0
    for at in range(0, len(numbers), 6):
        i, x, y = int(numbers[at]), numbers[at + 1], numbers[at + 2]
        width, height, radius = numbers[at + 3], numbers[at + 4], numbers[at + 5]
        total += x + y + width + height + radius
        pieces[i, 1], pieces[i, 2] = x + width / 2, y + height / 2
        pieces[i, 3] = pieces[i, 4] = pieces[i, 5] = 0
        if radius == -1:
            pieces[i, 0] = BOX if width * height else NOTHING
            pieces[i, 3], pieces[i, 4] = abs(width) / 2, abs(height) / 2
        else:
            pieces[i, 0], pieces[i, 5] = CIRCLE if radius else NOTHING, radius
    return math.isfinite(total)


class LayerReader(ABC):
    """Reads one source.

    Attributes:
        source: The path or function.
        get: Gives its value for a row.
        shareable: Whether rows that get the same object get the same layer.
    """

    def __init__(self, given: Any, inputs: Inputs, pictures: Pictures) -> None:
        self.given, self.pictures = given, pictures
        self.source = getattr(given, "read", given)
        self.get = inputs.bind(self.source)
        self.shareable = isinstance(self.source, str)

    @abstractmethod
    def read(self, value: Any, row: int, last: Layer | None, resets: int) -> Layer:
        """The layer for a value. It may be ``last``, the row's previous one."""

    def _picture(self, value: Any, pixels: Pixels | None, last: Layer | None, resets: int) -> Layer:
        if last is not None and last.made_from == (id(value), resets):
            return last
        return _of_bitmap(self.pictures.bitmap(value, pixels, resets), (id(value), resets))


class _ThingsReader(LayerReader):
    def read(self, value: Any, row: int, last: Layer | None, resets: int) -> Layer:
        if isinstance(value, pygame.mask.Mask):
            return self._picture(value, None, last, resets)
        if type(value) is list and RECTS.issuperset(map(type, value)):
            pieces, seen = _read_rects(value, [], last)
            return Layer(pieces, (), value, value, seen)
        things: list[Any] = []
        rects: list[Any] = []
        masks: list[Any] = []
        radii: list[float] = []
        _gather([value], things, rects, radii, masks)
        bitmaps = tuple([self.pictures.bitmap(mask, None, resets) for mask in masks])
        pieces, seen = _read_rects(rects, radii, last)
        if bitmaps:
            pieces = np.vstack([pieces, *(bitmap.piece for bitmap in bitmaps)])
        return Layer(pieces, bitmaps, things, rects, seen)


def _read_rects(rects: list[Any], radii: list[float], last: Layer | None) -> tuple[Array, Any]:
    """Pieces, and copies of what they show. Comparing a Rect is far quicker than reading it."""
    seen: Any = last.made_from if last and not last.bitmaps else None
    if last and seen and len(seen[0]) == len(rects) and seen[1] == radii:
        if seen[0] == rects:
            return last.pieces, seen
        changed: Iterable[int] = compress(range(len(rects)), map(ne, rects, seen[0]))
        pieces, copies = last.pieces.copy(), seen[0].copy()
    else:
        changed, pieces, copies = range(len(rects)), np.empty((len(rects), 6)), rects.copy()
    numbers: list[float] = []
    for i in changed:
        rect = copies[i] = rects[i].copy()
        numbers += i, rect.x, rect.y, rect.w, rect.h, radii[i] if radii else -1
    if not _from_rects(np.fromiter(numbers, np.float64, len(numbers)), pieces):
        _finite(pieces)
    return pieces, (copies, radii)


def _gather(
    items: list[Any], things: list[Any], rects: list[Any], radii: list[float], masks: list[Any]
) -> None:
    for item in items:
        rect = item if isinstance(item, RECT_TYPES) else getattr(item, "rect", None)
        if isinstance(rect, RECT_TYPES):
            radius = radius_of(item) if hasattr(item, "radius") else None
            things.append(item)
            rects.append(rect)
            radii.append(-1.0 if radius is None else radius)
        elif isinstance(item, pygame.mask.Mask):
            masks.append(item)
        elif plain.is_collection(item) and not _holds_numbers(inner := plain.members(item)):
            _gather(inner, things, rects, radii, masks)
        elif item is not None:
            raise UnreadableError(item, _THINGS)


def _holds_numbers(items: list[Any]) -> bool:
    return bool(items) and isinstance(items[0], Real | str)


class _PointsReader(LayerReader):
    def __init__(self, given: Circles | Boxes, inputs: Inputs, pictures: Pictures) -> None:
        super().__init__(given, inputs, pictures)
        extent = given.radius if isinstance(given, Circles) else given.size
        self._extent = inputs.bind(extent)
        self.shareable &= np.asarray(extent).dtype == np.float64

    def read(self, value: Any, row: int, last: Layer | None, resets: int) -> Layer:
        points, things = plain.read_points(value)
        pieces, extent = np.zeros((len(points), 6)), self._extent(row)
        is_round = isinstance(self.given, Circles)
        sizes = pieces[:, 5] if is_round else pieces[:, 3:5]
        try:
            sizes[:] = np.multiply(extent, 1.0 if is_round else 0.5)
        except (TypeError, ValueError):
            one = "a radius, or one" if is_round else "a side, (width, height), or such a pair"
            expected = f"{one} for each of the {len(points)} points, from {self.given}"
            raise UnreadableError(extent, expected) from None
        pieces[:, 1:3] = points if is_round or self.given.anchor == "center" else points + sizes
        has_area = sizes > 0 if is_round else sizes.min(axis=1) > 0
        pieces[:, 0] = np.where(has_area, CIRCLE if is_round else BOX, NOTHING)
        return Layer(_finite(pieces), things=things)


class _SegmentsReader(LayerReader):
    def read(self, value: Any, row: int, last: Layer | None, resets: int) -> Layer:
        frozen = plain.frozen(value)
        if last is not None and frozen is not None and last.made_from == frozen:
            return last
        ends = np.array(plain.read_lines(value, self.given.closed, []), np.float64).reshape(-1, 4)
        pieces = np.zeros((len(ends), 6))
        pieces[:, 0], pieces[:, 3:5] = SEGMENT, (ends[:, 2:] - ends[:, :2]) / 2
        pieces[:, 1:3] = ends[:, :2] + pieces[:, 3:5]
        return Layer(_finite(pieces), made_from=frozen)


class _TilesReader(LayerReader):
    def read(self, value: Any, row: int, last: Layer | None, resets: int) -> Layer:
        rows, tiles = plain.tile_rows(value), self.given
        if last is not None and last.made_from == rows:
            return last
        solid = plain.solid_tiles(rows, tiles.values)
        return _of_bitmap(Bitmap(solid, tiles.cell_size, tiles.origin), rows)


class _PixelsReader(LayerReader):
    def read(self, value: Any, row: int, last: Layer | None, resets: int) -> Layer:
        if not isinstance(value, pygame.Surface):
            raise UnreadableError(value, "a Surface")
        return self._picture(value, self.given, last, resets)


_READERS: dict[type, type[LayerReader]] = {
    Circles: _PointsReader,
    Boxes: _PointsReader,
    Segments: _SegmentsReader,
    Tiles: _TilesReader,
    Pixels: _PixelsReader,
}


def layer_reader(given: Any, inputs: Inputs, pictures: Pictures) -> LayerReader:
    """The reader for a source, or for declared data."""
    return _READERS.get(type(given), _ThingsReader)(given, inputs, pictures)

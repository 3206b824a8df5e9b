"""Reads Rects, sprites and Masks."""

import math
from collections.abc import Iterable
from itertools import compress
from numbers import Real
from operator import ne
from typing import Any

import numpy as np
import pygame

from sensorgym._base.arrays import Array
from sensorgym._numba import kernel
from sensorgym.scene._geometry.storage.mirror import NOTHING
from sensorgym.scene._geometry.storage.tables import BOX, CIRCLE
from sensorgym.scene.adapters.env_reader import UnreadableError
from sensorgym.scene.adapters.pygame import plain
from sensorgym.scene.adapters.pygame.layers import Layer, LayerReader, finite

RECTS = frozenset({pygame.Rect, getattr(pygame, "FRect", pygame.Rect)})
RECT_TYPES = tuple(RECTS)
_THINGS = (
    "a Rect, a sprite (anything with a rect), a Mask, or a list, dict or Group of those "
    "(declare plain data with Circles, Boxes, Polygons, Segments or Tiles, and a Surface with "
    "Pixels)"
)


def radius_of(sprite: Any) -> float | None:
    """A sprite's radius, if it is a circle."""
    radius = getattr(sprite, "radius", None)
    if radius is not None and not isinstance(radius, plain.NUMBER):
        radius = plain.unboxed(radius)
        if not isinstance(radius, plain.NUMBER):
            raise UnreadableError(radius, f"a number as the radius of a {type(sprite).__name__}")
    return None if radius is None else max(float(radius), 0.0)


@kernel
def _from_rects(numbers: Array, pieces: Array) -> bool:
    """Write pieces from Rects, and return whether their numbers are all finite.

    Each Rect is six numbers: its index, x, y, width, height, and a radius or -1 for a box.
    """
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


class RectsReader(LayerReader):
    """Reads a source that has no declaration."""

    def read(self, value: Any, row: int, last: Layer | None) -> Layer:
        if isinstance(value, pygame.mask.Mask):
            return self.picture(value, None, last)
        if type(value) is list and RECTS.issuperset(map(type, value)):
            pieces, seen = read_rects(value, [], last)
            return Layer(pieces, (), value, value, seen)
        things: list[Any] = []
        rects: list[Any] = []
        masks: list[Any] = []
        radii: list[float] = []
        gather([value], things, rects, radii, masks)
        bitmaps = tuple([self.pictures.bitmap(mask, None) for mask in masks])
        pieces, seen = read_rects(rects, radii, last)
        if bitmaps:
            pieces = np.vstack([pieces, *(bitmap.piece for bitmap in bitmaps)])
        return Layer(pieces, bitmaps, things, rects, seen)


def read_rects(rects: list[Any], radii: list[float], last: Layer | None) -> tuple[Array, Any]:
    """The pieces of Rects, and copies of the Rects. Only those that changed are read again."""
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
        finite(pieces)
    return pieces, (copies, radii)


def gather(
    items: list[Any], things: list[Any], rects: list[Any], radii: list[float], masks: list[Any]
) -> None:
    """Append the sprites and Rects among the items at any depth, and the Masks."""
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
            gather(inner, things, rects, radii, masks)
        elif item is not None:
            raise UnreadableError(item, _THINGS)


def _holds_numbers(items: list[Any]) -> bool:
    return bool(items) and isinstance(plain.unboxed(items[0]), Real | str)

"""Reads Rects, sprites and Masks."""

import math
from collections.abc import Iterable
from itertools import compress, repeat
from numbers import Real
from operator import ne
from typing import Any, NamedTuple

import numpy as np
import pygame

from sensorgym._base.arrays import Array
from sensorgym._jit import kernel
from sensorgym.scene._geometry.storage.mirror import NOTHING
from sensorgym.scene._geometry.storage.tables import BOX, CIRCLE
from sensorgym.scene.adapters.env_reader import UnreadableError, converted
from sensorgym.scene.adapters.pygame import plain
from sensorgym.scene.adapters.pygame.layers import Layer, LayerReader, check_finite

RECTS = frozenset({pygame.Rect, getattr(pygame, "FRect", pygame.Rect)})
RECT_TYPES = tuple(RECTS)
_Found = tuple[list[Any], list[Any], list[float], list[Any]]  # things, their Rects and radii, Masks
_SMALL_GROUP, _PLAIN = 8, (int, float)
_THINGS = (
    "a Rect, a sprite (anything with a rect), a Mask, or a list, dict or Group of those "
    "(declare plain data with Circles, Boxes, Polygons, Segments or Tiles, and a Surface with "
    "Pixels)"
)


class Box(NamedTuple):
    """Four numbers that a game keeps in place of a Rect, with as much of a Rect as is read."""

    x: float
    y: float
    w: float
    h: float

    def copy(self) -> "Box":
        return self


def as_box(value: Any) -> Any:
    """A Rect as it is, or four numbers as a `Box`. It is None for anything else."""
    if isinstance(value, RECT_TYPES):
        return value
    numbers = plain.as_numbers(list(converted(value))) if plain.is_collection(value) else None
    return Box(*numbers.tolist()) if numbers is not None and len(numbers) == 4 else None


def rect_of(thing: Any) -> Any:
    """A Rect itself, or a sprite's Rect. It is None for anything else."""
    rect = thing if isinstance(thing, RECT_TYPES) else getattr(thing, "rect", None)
    return rect if isinstance(rect, RECT_TYPES) else None


def radius_of(sprite: Any) -> float | None:
    """A sprite's radius, if it is a circle."""
    radius = getattr(sprite, "radius", None)
    if radius is not None and not isinstance(radius, plain.NUMBER):
        radius = plain.unboxed(radius)
        if not isinstance(radius, plain.NUMBER):
            raise UnreadableError(radius, f"a number as the radius of a {type(sprite).__name__}")
    return None if radius is None else max(float(radius), 0.0)


@kernel
def _from_rects(numbers: Array, colliders: Array) -> bool:
    """Write colliders from Rects, and return whether their numbers are all finite.

    Each Rect is six numbers: its index, x, y, width, height, and a radius or -1 for a box.
    """
    total = 0.0
    for at in range(0, len(numbers), 6):
        i, x, y = int(numbers[at]), numbers[at + 1], numbers[at + 2]
        width, height, radius = numbers[at + 3], numbers[at + 4], numbers[at + 5]
        total += x + y + width + height + radius
        colliders[i, 1], colliders[i, 2] = x + width / 2, y + height / 2
        colliders[i, 3] = colliders[i, 4] = colliders[i, 5] = 0
        if radius == -1:
            colliders[i, 0] = BOX if width * height else NOTHING
            colliders[i, 3], colliders[i, 4] = abs(width) / 2, abs(height) / 2
        else:
            colliders[i, 0], colliders[i, 5] = CIRCLE if radius else NOTHING, radius
    return math.isfinite(total)


class RectsReader(LayerReader):
    """Reads a source that has no declaration."""

    def read(self, value: Any, row: int, last: Layer | None) -> Layer:
        if isinstance(value, pygame.mask.Mask):
            return self.picture(value, None, last)
        if type(value) is list and RECTS.issuperset(map(type, value)):
            colliders, seen = read_rects(value, [], last)
            return Layer(colliders, (), value, value, seen)
        things, rects, radii, masks = collect_sprites([value], ([], [], [], []))
        bitmaps = tuple([self.pictures.bitmap(mask, None) for mask in masks])
        colliders, seen = read_rects(rects, radii, last)
        if bitmaps:
            colliders = np.vstack([colliders, *(bitmap.collider for bitmap in bitmaps)])
        return Layer(colliders, bitmaps, things, rects, seen)


def read_rects(rects: list[Any], radii: list[float], last: Layer | None) -> tuple[Array, Any]:
    """The colliders of Rects, and copies of the Rects. Only changed ones are read again."""
    seen: Any = last.made_from if last and not last.bitmaps else None
    if last and seen and len(seen[0]) == len(rects) and seen[1] == radii:
        if seen[0] == rects:
            return last.colliders, seen
        changed: Iterable[int] = compress(range(len(rects)), map(ne, rects, seen[0]))
        colliders, copies = last.colliders.copy(), seen[0].copy()
    else:
        changed, colliders, copies = range(len(rects)), np.empty((len(rects), 6)), rects.copy()
    numbers: list[float] = []
    for i in changed:
        rect = copies[i] = rects[i].copy()
        numbers += i, rect.x, rect.y, rect.w, rect.h, radii[i] if radii else -1
    if not _from_rects(np.fromiter(numbers, np.float64, len(numbers)), colliders):
        check_finite(colliders)
    return colliders, (copies, radii)


def collect_sprites(items: list[Any], found: _Found) -> _Found:
    """Search nested items, and append each sprite, Rect and Mask to the lists of ``found``."""
    things, rects, radii, masks = found
    # A large group is mostly of plain sprites, which need no loop in Python.
    if len(items) > _SMALL_GROUP:
        own = list(map(getattr, items, repeat("rect"), items))
        if RECTS.issuperset(map(type, own)) and not any(map(hasattr, items, repeat("radius"))):
            things += items
            rects += own
            radii += [-1.0] * len(items)
            return found
    for item in items:
        rect = item if isinstance(item, RECT_TYPES) else getattr(item, "rect", None)
        if isinstance(rect, RECT_TYPES):
            radius: Any = getattr(item, "radius", None)
            if radius is not None and not (type(radius) in _PLAIN and radius > 0):
                radius = radius_of(item)
            things.append(item)
            rects.append(rect)
            radii.append(-1.0 if radius is None else radius)
        elif type(item) is pygame.sprite.Group:
            collect_sprites(item.sprites(), found)
        elif isinstance(item, pygame.mask.Mask):
            masks.append(item)
        elif plain.is_collection(item) and not _holds_numbers(inner := plain.members(item)):
            collect_sprites(inner, found)
        elif item is not None:
            raise UnreadableError(item, _THINGS)
    return found


def _holds_numbers(items: list[Any]) -> bool:
    return bool(items) and isinstance(plain.unboxed(items[0]), Real | str)

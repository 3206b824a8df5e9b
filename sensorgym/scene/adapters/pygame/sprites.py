"""Reads `Sprites`."""

from typing import Any

import numpy as np
import pygame

from sensorgym.scene._geometry.storage.mirror import as_colliders
from sensorgym.scene.adapters.env_reader import UnreadableError
from sensorgym.scene.adapters.pygame import plain
from sensorgym.scene.adapters.pygame.columns import Column, Selection
from sensorgym.scene.adapters.pygame.declared_things import Sprites
from sensorgym.scene.adapters.pygame.layers import Details, Layer, ReaderContext
from sensorgym.scene.adapters.pygame.pictures import Bitmap
from sensorgym.scene.adapters.pygame.rects import (
    as_box,
    collect_sprites,
    read_rects,
    rect_of,
)
from sensorgym.scene.adapters.pygame.thing_readers import ThingsReader
from sensorgym.sources.fields import Field


class SpritesReader(ThingsReader):
    """Reads `Sprites`."""

    def __init__(self, given: Sprites, context: ReaderContext) -> None:
        super().__init__(given, context)
        self._field = None if given.rect is None else Field(given.rect, "")
        self._hit_boxes = None if given.rect is None else self.bind(given.rect, "rect")

    def read(self, value: Any, row: int, last: Layer | None) -> Layer:
        if self._hit_boxes or self.selects:  # Only the things that are kept need a box.
            selection = self.select(things := self._list_things([value], []), row)
            rects = list(map(rect_of, things))
            if self._hit_boxes:
                kept, radii = _read_hit_boxes(self._hit_boxes, selection), list[float]()
            else:
                _, kept, radii = _collect(selection.things)
        else:
            things, kept, radii = _collect([value])
            selection, rects = self.select(things, row), kept
        upright, seen = read_rects(kept, radii, last.made_from if last else None)
        colliders = upright.copy()
        if self.position:
            self.position.write(selection, colliders[:, 1:3])
        bitmaps: tuple[Bitmap, ...] = ()
        if self.given.mask:
            bitmaps = tuple([self._bitmap(sprite) for sprite in selection.things])
            corners = colliders[:, 1:3] - np.reshape([rect.size for rect in kept], (-1, 2)) / 2
            colliders = as_colliders([bitmap.collider for bitmap in bitmaps])
            colliders[:, 1:3] += corners
        made_from = Layer(upright, made_from=seen)
        layer = Layer(colliders, bitmaps, things, rects, made_from, Details(rotated=False))
        return self.add_details(layer, selection, last)

    def _list_things(self, items: list[Any], things: list[Any]) -> list[Any]:
        """Search nested items, and append to ``things`` all that is no list, dict or Group."""
        for item in items:
            is_container = plain.is_collection(item) and rect_of(item) is None
            if is_container and not (self._field and self._field.resolves(item)):
                self._list_things(plain.members(item), things)
            elif item is not None:
                things.append(item)
        return things

    def _bitmap(self, sprite: Any) -> Bitmap:
        picture = getattr(sprite, "mask", None)
        picture = getattr(sprite, "image", None) if picture is None else picture
        if not isinstance(picture, pygame.mask.Mask | pygame.Surface):
            expected = f"a sprite with a mask or an image, for {self.given}"
            raise UnreadableError(sprite, expected)
        return self.pictures.bitmap(picture, None)


def _collect(items: list[Any]) -> tuple[list[Any], list[Any], list[float]]:
    """The sprites among nested items, their Rects and their radii."""
    things, rects, radii, masks = collect_sprites(items, ([], [], [], []))
    if masks:
        raise UnreadableError(masks[0], "a sprite (a Mask of the world needs no declaration)")
    return things, rects, radii


def _read_hit_boxes(column: Column, selection: Selection) -> list[Any]:
    boxes = list(map(as_box, column.each(selection)))
    for i, box in enumerate(boxes):
        if box is None:
            raise column.error_for(selection, i, "a Rect, or (x, y, width, height)")
    return boxes

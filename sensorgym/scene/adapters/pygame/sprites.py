"""Reads `Sprites`."""

from typing import Any

import numpy as np
import pygame

from sensorgym.scene._geometry.storage.mirror import as_pieces
from sensorgym.scene.adapters.env_reader import UnreadableError
from sensorgym.scene.adapters.pygame.layers import Details, Layer
from sensorgym.scene.adapters.pygame.pictures import Bitmap
from sensorgym.scene.adapters.pygame.readers import ThingsReader
from sensorgym.scene.adapters.pygame.rects import gather, read_rects


class SpritesReader(ThingsReader):
    """Reads `Sprites`."""

    def read(self, value: Any, row: int, last: Layer | None) -> Layer:
        things: list[Any] = []
        rects: list[Any] = []
        radii: list[float] = []
        masks: list[Any] = []
        gather([value], things, rects, radii, masks)
        if masks:
            raise UnreadableError(masks[0], "a sprite (a Mask of the world needs no declaration)")
        chosen = self.choose(things, row)
        kept, before = chosen.pick(rects), last.made_from if last else None
        upright, seen = read_rects(kept, chosen.pick(radii), before)
        pieces = upright.copy()
        if self.position:
            self.position.write(chosen, pieces[:, 1:3])
        bitmaps: tuple[Bitmap, ...] = ()
        if self.given.mask:
            bitmaps = tuple([self._bitmap(sprite) for sprite in chosen.things])
            corners = pieces[:, 1:3] - np.reshape([rect.size for rect in kept], (-1, 2)) / 2
            pieces = as_pieces([bitmap.piece for bitmap in bitmaps])
            pieces[:, 1:3] += corners
        made_from = Layer(upright, made_from=seen)
        layer = Layer(pieces, bitmaps, things, rects, made_from, Details(turned=False))
        return self.describe(layer, chosen, last)

    def _bitmap(self, sprite: Any) -> Bitmap:
        picture = getattr(sprite, "mask", None)
        picture = getattr(sprite, "image", None) if picture is None else picture
        if not isinstance(picture, pygame.mask.Mask | pygame.Surface):
            expected = f"a sprite with a mask or an image, for {self.given}"
            raise UnreadableError(sprite, expected)
        return self.pictures.bitmap(picture, None)

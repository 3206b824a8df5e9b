"""Turns Masks and Surfaces into bitmaps, once each."""

import warnings
import weakref
from typing import Any

import numpy as np
import pygame

from sensorgym._kernels import Array
from sensorgym.scene.adapters.declared import Pixels
from sensorgym.scene.adapters.mirror import NOTHING, Piece
from sensorgym.scene.bitmaps import clearance
from sensorgym.scene.tables import BITMAP


class Bitmap:
    """A grid of solid cells, ready for the tables.

    Attributes:
        made_from: What it was made from, and a copy of that one's contents.
        resets: The count of resets when it was last compared with that.
    """

    made_from: tuple[Any, Any] = (None, None)
    resets = 0

    def __init__(self, solid: Array, cell_size: float = 1, origin: Any = (0, 0)) -> None:
        self.rows, self.columns = solid.shape
        self.cells = clearance(solid).ravel()
        half_x, half_y = self.columns * cell_size / 2, self.rows * cell_size / 2
        kind = BITMAP if solid.size else NOTHING
        self.piece: Piece = (kind, origin[0] + half_x, origin[1] + half_y, half_x, half_y, 0)


class Pictures:
    """The bitmaps of the Masks and Surfaces that some row still shows."""

    def __init__(self) -> None:
        self._bitmaps = weakref.WeakValueDictionary[Any, Bitmap]()

    def __reduce__(self) -> tuple[Any, ...]:
        return Pictures, ()

    def bitmap(self, picture: Any, pixels: Pixels | None, resets: int) -> Bitmap:
        """The bitmap of a Mask, or of a Surface's pixels. Contents are compared after a reset."""
        key = (id(picture), pixels)
        bitmap = self._bitmaps.get(key)
        if bitmap is not None and bitmap.resets == resets:
            return bitmap
        contents = picture.get_buffer().raw if pixels else memoryview(picture).tobytes()
        if bitmap is None or bitmap.made_from[1] != contents:
            bitmap = self._bitmaps[key] = _convert(picture, pixels)
            bitmap.made_from = (picture, contents)
        bitmap.resets = resets
        return bitmap


def _convert(picture: Any, pixels: Pixels | None) -> Bitmap:
    width, height = picture.get_size()
    if not width * height:
        return Bitmap(np.zeros((0, 0), bool))
    if pixels is None:
        return Bitmap(pygame.surfarray.array_red(picture.to_surface()).T != 0)
    rgba = np.frombuffer(pygame.image.tobytes(picture, "RGBA"), np.uint8).reshape(height, width, 4)
    solid = np.ones((height, width), bool)
    if picture.get_masks()[3]:
        solid &= rgba[..., 3] > 0
    for channel, level in enumerate(pixels.color):
        solid &= (abs(np.arange(256) - level) <= pixels.tolerance)[rgba[..., channel]]
    if not solid.any():
        warnings.warn(
            f"{pixels} matches no pixel. Check the color, or set tolerance=.", stacklevel=2
        )
    return Bitmap(solid, origin=pixels.origin)

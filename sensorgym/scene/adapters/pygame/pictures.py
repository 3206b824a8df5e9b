"""Turns Masks and Surfaces into bitmaps. Pictures with the same contents are converted once."""

import copy
import weakref
from typing import Any

import numpy as np
import pygame

from sensorgym._base.arrays import Array
from sensorgym.scene._geometry.storage.clearance import clearance
from sensorgym.scene._geometry.storage.mirror import NOTHING, Collider
from sensorgym.scene._geometry.storage.tables import BITMAP
from sensorgym.scene.adapters.pygame.declared_maps import Pixels


class Bitmap:
    """A grid of solid cells, ready for the tables. Its cells never change.

    Attributes:
        is_blank: Whether it has cells, and none of them is solid.
        contents: The format and the bytes of the Mask or Surface that it was made from, if any.
        original: If this is one adapter's copy, the bitmap whose cells it shares.
        picture: The copy's Mask or Surface, kept alive so that its id is not reused.
        update: The copy's `Pictures.update` when the contents were last compared.
    """

    contents: tuple[Any, ...] = ()
    original: "Bitmap | None" = None
    picture: Any = None
    update = 0

    def __init__(self, solid: Array, cell_size: float = 1, origin: Any = (0, 0)) -> None:
        self.rows, self.columns = solid.shape
        self.cells = clearance(solid).ravel()
        self.is_blank = bool(solid.size) and not solid.any()
        half_x, half_y = self.columns * cell_size / 2, self.rows * cell_size / 2
        kind = BITMAP if solid.size else NOTHING
        self.collider: Collider = (kind, origin[0] + half_x, origin[1] + half_y, half_x, half_y, 0)


# Caches that all adapters share. They have no lock, as a forked worker could inherit it while it is
# held. Threads that meet a new picture at once may each convert it, and then keep one result.
_originals = weakref.WeakValueDictionary[tuple[Any, ...], Bitmap]()
_joined = weakref.WeakValueDictionary[tuple[Bitmap, ...], Array]()


class Pictures:
    """The bitmaps of the Masks and Surfaces that some row of one adapter still shows.

    Attributes:
        update: The number of the adapter's update. A picture is compared once in each.
    """

    def __init__(self) -> None:
        self.update = 0
        self._bitmaps = weakref.WeakValueDictionary[Any, Bitmap]()

    def __reduce__(self) -> tuple[Any, ...]:
        return Pictures, ()

    def bitmap(self, picture: Any, pixels: Pixels | None) -> Bitmap:
        """The bitmap of a Mask, or of a Surface: its ``pixels``, or else its opaque ones."""
        key = (id(picture), pixels)
        bitmap = self._bitmaps.get(key)
        if bitmap is None or not (bitmap.update == self.update or _equals(picture, pixels, bitmap)):
            original = _original(picture, pixels)
            bitmap = self._bitmaps[key] = copy.copy(original)
            bitmap.original, bitmap.picture = original, picture
        bitmap.update = self.update
        return bitmap


def join(bitmaps: list[Bitmap]) -> Array:
    """The cells of bitmaps, concatenated. Adapters that have the same ones share the array."""
    key = tuple([bitmap.original or bitmap for bitmap in bitmaps])
    cells = _joined.get(key)
    if cells is None:
        cells = _joined.setdefault(key, np.concatenate([bitmap.cells for bitmap in bitmaps]))
    return cells


def _original(picture: Any, pixels: Pixels | None) -> Bitmap:
    """The shared bitmap for all pictures that have the same contents as this one."""
    contents = _contents(picture, pixels)
    bitmap = _originals.get(contents)
    if bitmap is None:
        bitmap = _convert(picture, pixels)
        if _contents(picture, pixels) == contents:  # Another thread may have drawn meanwhile.
            bitmap.contents = contents
            bitmap = _originals.setdefault(contents, bitmap)
    return bitmap


def _contents(picture: Any, pixels: Pixels | None) -> tuple[Any, ...]:
    """Everything that a picture's bitmap depends on. The last item is its bytes."""
    if not isinstance(picture, pygame.Surface):
        return picture.get_size(), memoryview(picture).tobytes()
    return *_format(picture, pixels), picture.get_buffer().raw


def _format(surface: pygame.Surface, pixels: Pixels | None) -> tuple[Any, ...]:
    """Everything that affects how a Surface's bytes become a bitmap."""
    return (
        surface.get_size(),
        (surface.get_bitsize(), surface.get_masks(), surface.get_flags() & pygame.SRCALPHA),
        tuple(surface.get_colorkey() or ()),
        tuple(map(tuple, surface.get_palette())) if surface.get_bytesize() == 1 else (),
        pixels and (pixels.color, pixels.tolerance, pixels.origin),
        surface.get_pitch(),
    )


def _equals(picture: Any, pixels: Pixels | None, bitmap: Bitmap) -> bool:
    """Whether a picture still has the contents that a bitmap was made from."""
    contents = bitmap.contents
    if not isinstance(picture, pygame.Surface):
        return contents == _contents(picture, pixels)
    # Equal formats have equally many bytes, and startswith compares them without a copy.
    return contents[:-1] == _format(picture, pixels) and bool(
        contents[-1].startswith(picture.get_buffer())
    )


def _colors(surface: pygame.Surface) -> Array:
    """What ``get_at`` gives for each pixel, as [row, column, RGBA]."""
    width, height = surface.get_size()
    if surface.get_bytesize() > 2:
        return np.frombuffer(pygame.image.tobytes(surface, "RGBA"), np.uint8).reshape(height, -1, 4)
    # tobytes leaves the low bits of a short channel 0, and drops a palette's alpha.
    codes = pygame.surfarray.array2d(surface).T.ravel()
    _, firsts, which = np.unique(codes, return_index=True, return_inverse=True)
    colors = [tuple(surface.get_at((i % width, i // width))) for i in firsts.tolist()]
    return np.array(colors, np.uint8)[which].reshape(height, width, 4)


def _convert(picture: Any, pixels: Pixels | None) -> Bitmap:
    width, height = picture.get_size()
    if not width * height:
        return Bitmap(np.zeros((0, 0), bool))
    if pixels is None:
        if isinstance(picture, pygame.Surface):
            picture = pygame.mask.from_surface(picture)
        return Bitmap(pygame.surfarray.array_red(picture.to_surface()).T != 0)
    rgba, solid = _colors(picture), np.ones((height, width), bool)
    if picture.get_masks()[3] or picture.get_bytesize() == 1:
        solid &= rgba[..., 3] > 0
    if picture.get_bytesize() == 1 and picture.get_colorkey() is not None:  # as from a PNG
        solid &= pygame.surfarray.array_colorkey(picture).T > 0
    for channel, level in enumerate(pixels.color):
        solid &= (abs(np.arange(256) - level) <= pixels.tolerance)[rgba[..., channel]]
    return Bitmap(solid, origin=pixels.origin)

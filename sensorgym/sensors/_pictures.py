"""Checks and crops the pictures that an `ImageSensor` reads, and brings their values to 0..255."""

import sys
import warnings
from typing import Any

import numpy as np
from gymnasium import spaces

from sensorgym._base.arrays import Array
from sensorgym._base.warnings import SensorWarning
from sensorgym.core.batch import Batch
from sensorgym.core.bounds import ROUNDING
from sensorgym.core.spec import has_channels_first
from sensorgym.core.writer import WriteError, numbers

OPAQUE = 254.5  # the least alpha that counts as 255
NOT_OPAQUE = (
    "the fourth channel is taken for alpha and left out of the grey, but it is not opaque. If the "
    "channels are stacked frames, make each grey before you stack them."
)
GIVE_RANGE = "Pass the source's values for black and white as source_range=(low, high)."


def _cropped_size(sensor: Any, height: int, width: int) -> tuple[int, int]:
    """The height and width that the crop leaves of a picture. Warns if it reaches past an edge."""
    top, bottom, left, right = sensor.crop or (None,) * 4
    size = len(range(height)[top:bottom]), len(range(width)[left:right])
    crop = f"{sensor._owner}: the crop (top, bottom, left, right) = {sensor.crop}"
    picture = f"a picture {height} high and {width} wide"
    if sensor.crop and 0 in size:
        raise ValueError(f"{crop} leaves nothing of {picture}")
    limits = (top, height), (bottom, height), (left, width), (right, width)
    if any(abs(limit or 0) > edge for limit, edge in limits):
        warnings.warn(f"{crop} is cut short by the edge of {picture}", SensorWarning, stacklevel=2)
    return size


class Pictures:
    """The pictures of an `ImageSensor`'s source.

    Attributes:
        shape: The height, width and channels to expect after the crop.
        drops_alpha: Whether the last of four channels is left out of a grey picture.
        may_be_bytes: Whether a picture of uint8 needs no scaling.
    """

    def __init__(self, sensor: Any, space: spaces.Space[Any] | None) -> None:
        shape: tuple[int, ...] = (84, 84, 3)
        self._channels: tuple[int, ...] = (1, 3, 4)
        self._source_size: tuple[int, ...] = ()  # the last that the crop was checked against
        self._range = sensor.source_range  # None where the dtype decides
        self._transposed = sensor.source_axes == "chw"
        self._warns_of_grey = space is None and not sensor.grayscale
        if space is not None:
            is_array = isinstance(space, spaces.Box | spaces.MultiBinary)
            if not is_array or len(shape := space.shape or ()) not in (2, 3):
                raise ValueError(
                    f"{sensor._owner}: {sensor.read!r} must be height × width or height × width × "
                    f"channels, found the space {space}"
                )
            self._transposed = has_channels_first(
                sensor._owner, sensor.read, shape, sensor.source_axes
            )
            shape = (*shape[1:], shape[0]) if self._transposed else (*shape, 1)[:3]
            self._channels, self._source_size = shape[2:], shape[:2]
            shape = (*_cropped_size(sensor, *shape[:2]), shape[2])
            top = float(space.high.max()) if isinstance(space, spaces.Box) else 1.0
            self._range = self._range or ((0, top) if top in (1, 255, 65535) else None)
        self.may_be_bytes = self._range in (None, (0, 255))
        self.drops_alpha = bool(sensor.grayscale) and shape[2] == 4 and not self._transposed
        self.shape, self._sensor, self._warns_of_alpha = shape, sensor, self.drops_alpha

    def one(self, batch: Batch, value: Any, row: int) -> Array:
        """`checked` for one picture, which is a pygame Surface or any library's array."""
        pygame = sys.modules.get("pygame")
        if pygame and isinstance(value, pygame.Surface):
            return self._scaled(batch, self._of_surface(batch, pygame, value, row), row)
        try:
            picture = value if type(value) is np.ndarray else numbers(value)
        except WriteError as error:
            raise batch.error(f"{error}. A picture is an array or a pygame Surface.", row) from None
        return self.checked(batch, picture[None], row)

    def checked(self, batch: Batch, pictures: Array, row: int) -> Array:
        """Cropped pictures with a channel axis, as uint8 or as float32 from 0 to 255."""
        return self._scaled(batch, self.cropped(batch, np, pictures, row), row)

    def _of_surface(self, batch: Batch, pygame: Any, surface: Any, row: int) -> Array:
        """A batch of one picture. Only the pixels that the crop keeps are converted."""
        width, height = surface.get_size()
        if 3 not in self._channels or not width * height:
            raise self._shape_error(batch, (height, width, 3), row)
        if self._sensor.crop:
            rows, columns = self._crop(height, width)
            rows, columns = range(height)[rows], range(width)[columns]
            width, height = len(columns), len(rows)
            surface = surface.subsurface(columns[0], rows[0], width, height)
        pixels = np.frombuffer(pygame.image.tobytes(surface, "RGB"), np.uint8)
        return pixels.reshape(1, height, width, 3)

    def _crop(self, height: int, width: int) -> tuple[Any, Any]:
        """The slices of the rows and of the columns to keep."""
        if (height, width) != self._source_size:
            _cropped_size(self._sensor, height, width)
            self._source_size = height, width
        top, bottom, left, right = self._sensor.crop
        return slice(top, bottom), slice(left, right)

    def _shape_error(self, batch: Batch, found: tuple[int, ...], row: int) -> ValueError:
        channels = " or ".join(map(str, self._channels))
        if self._transposed:
            return batch.error(f"expected {channels} × height × width, found shape {found}", row)
        is_other = len(found) == 3 and found[0] in self._channels
        hint = ". For channels first, pass source_axes='chw'." if is_other else ""
        return batch.error(f"expected height × width × {channels}, found shape {found}{hint}", row)

    def _scaled(self, batch: Batch, pictures: Array, row: int) -> Array:
        if pictures.dtype.kind not in "biuf":
            raise batch.error(f"expected numbers, found dtype {pictures.dtype}", row)
        if pictures.dtype != np.uint8 or not self.may_be_bytes:
            black, white = self.ends(pictures.dtype.kind in "iu")
            if not black <= pictures.min() <= pictures.max() <= white:
                self._check_range(batch, pictures, row, black, white)
            pictures = levels(np, pictures, black, white)
        if self._warns_of_alpha and pictures[..., 3].min() < OPAQUE:
            self._warns_of_alpha = False
            batch.warn(NOT_OPAQUE, row)
        return pictures

    def cropped(self, batch: Batch, xp: Any, pictures: Array, row: int) -> Array:
        """Any library's pictures, cropped, and with their channels last."""
        found = tuple(pictures.shape[1:])
        if pictures.ndim == 3:
            pictures = pictures[..., None]
        elif self._transposed and pictures.ndim == 4:
            pictures = xp.permute_dims(pictures, (0, 2, 3, 1))
        if pictures.ndim != 4 or pictures.shape[3] not in self._channels or 0 in pictures.shape:
            raise self._shape_error(batch, found, row)
        if self._sensor.crop:
            rows, columns = self._crop(*pictures.shape[1:3])
            pictures = pictures[:, rows, columns, :]
        if self._warns_of_grey and pictures.shape[3] == 1:
            self._warns_of_grey = False
            message = (
                "the picture is grey, and is repeated to 3 channels. For 1, pass grayscale=True."
            )
            batch.warn(message, row)
        return pictures

    def ends(self, is_whole: bool) -> tuple[float, float]:
        """The values of black and white, in a source of whole numbers or in another."""
        black, white = self._range or (0, 255.0 if is_whole else 1.0)
        return black, white

    def margin(self, black: float, white: float) -> float:
        """How far rounding may carry a value past a range that the user did not give."""
        return ROUNDING * (white - black) if self._sensor.source_range is None else 0

    def _check_range(
        self, batch: Batch, pictures: Array, row: int, black: float, white: float
    ) -> None:
        """Warn of a value outside a range that the user gave, and refuse one outside any other."""
        is_given = self._sensor.source_range is not None
        for at in np.argwhere(np.isnan(pictures) if is_given else ~np.isfinite(pictures))[:1]:
            raise batch.error(f"pixels must be finite, found {pictures[*at]}", row + at[0])
        spare = self.margin(black, white)
        outside = (pictures < black - spare) | (pictures > white + spare)
        for at in np.argwhere(outside & np.isfinite(pictures))[:1]:
            problem = (
                f"channel {at[3]} must be from {black:g} to {white:g}, found {pictures[*at]:g}"
            )
            if not is_given:
                raise batch.error(f"{problem}. {GIVE_RANGE}", row + at[0])
            result = "It is clipped, now and from here on without a warning."
            event = ("pixels", "outside their range")
            batch.warn(f"{problem}. {result}", row + at[0], clipped=event)


def levels(xp: Any, pictures: Array, black: float, white: float) -> Array:
    """Any library's pictures as float32 from 0 to 255."""
    if black:  # in float64, which keeps a narrow range far from 0
        pictures, white = xp.astype(pictures, xp.float64) - black, white - black
    scaled: Array = xp.clip(xp.astype(pictures, xp.float32), 0, white) * (255 / white)
    return scaled

"""`ImageSensor`."""

import sys
from dataclasses import KW_ONLY, dataclass
from typing import Any

import numpy as np
from gymnasium import spaces

from sensorgym._kernels import Array
from sensorgym._reader import Reader
from sensorgym.sensors.pixels import Converter, PixelSensor
from sensorgym.sensors.runtime import Context, Runtime
from sensorgym.sensors.spec import looks_channels_first
from sensorgym.sensors.writer import WriteError, numbers
from sensorgym.sources import Source, check_source


@dataclass(frozen=True, repr=False)
class ImageSensor(PixelSensor):
    """A picture, area-resized, as height × width × channels.

    The source gives a pygame Surface, or an array of height × width (× channels). Whole numbers
    run from 0 to 255. Booleans and floats run from 0 to 1. A space whose top is 1 or 255
    overrules that, and one with up to 4 × over 8 × over 8 elements has its channels first.
    A source without a space is RGB: grey is repeated, and alpha is dropped.

    Args:
        read: The source.
        width: By default that of the source's space, else 84.
        height: Likewise.
        grayscale: True for the mean of the channels, or ``"luma"`` for BT.601. The channel
            axis stays.
        dtype: ``"uint8"``, or ``"float32"`` for values from 0 to 1.
        channels_first: Whether to give channels × height × width.
    """

    read: Source = "render"
    _: KW_ONLY
    width: int | None = None
    height: int | None = None

    def __post_init__(self) -> None:
        super().__post_init__()
        self._check(check_source, "read")
        has_space = isinstance(self.read, str) and self.read.startswith("obs")
        channels = 1 if self.grayscale or has_space else 3
        self._check_size((self.width or 1) * (self.height or 1) * channels)

    def _bind(self, context: Context) -> Runtime:
        return _ImageRuntime(self, Reader(self.read, context.feed, self._owner))


class _ImageRuntime(Runtime):
    def __init__(self, sensor: ImageSensor, reader: Reader) -> None:
        shape: tuple[int, ...] = (84, 84, 3)
        self._channels: tuple[int, ...] = (1, 3, 4)
        self._white: float | None = None  # where the space tells
        self._transposed = False
        if (space := reader.space) is not None:
            is_array = isinstance(space, spaces.Box | spaces.MultiBinary)
            if not is_array or len(shape := space.shape or ()) not in (2, 3):
                raise ValueError(
                    f"{sensor._owner}: {sensor.read!r} must be height × width or height × width × "
                    f"channels, found the space {space}"
                )
            self._transposed = looks_channels_first(shape)
            shape = (*shape[1:], shape[0]) if self._transposed else (*shape, 1)[:3]
            self._channels = shape[2:]
            top = float(space.high.max()) if isinstance(space, spaces.Box) else 1.0
            self._white = top if top in (1, 255) else None
        spec = sensor._pixel_spec(sensor.height or shape[0], sensor.width or shape[1], shape[2])
        super().__init__(sensor, reader.feed, spec)
        self._reader, self._converter = reader, Converter(sensor, spec, shape[2])

    def update(self) -> None:
        batch = self._reader.array()
        if batch is not None:
            self._converter.convert(self.feed, self._checked(batch, 0), 0, self.out)
            return
        for row, value in self._reader.each():
            picture = value if type(value) is np.ndarray else self._as_array(value, row)
            self._converter.convert(self.feed, self._checked(picture[None], row), row, self.out)

    def _as_array(self, value: Any, row: int) -> Array:
        pygame = sys.modules.get("pygame")
        if pygame and isinstance(value, pygame.Surface):
            pixels = np.frombuffer(pygame.image.tobytes(value, "RGB"), np.uint8)
            return pixels.reshape(value.get_height(), value.get_width(), 3)
        try:
            return numbers(value)
        except WriteError as error:
            raise self.error(row, f"{error}. A picture is an array or a pygame Surface.") from None

    def _checked(self, pictures: Array, row: int) -> Array:
        """Pictures with a channel axis, as uint8 or as float32 from 0 to 255."""
        found = pictures.shape[1:]
        if pictures.ndim == 3:
            pictures = pictures[..., None]
        elif self._transposed:
            pictures = np.moveaxis(pictures, 1, -1)
        if pictures.ndim != 4 or pictures.shape[3] not in self._channels or pictures.size == 0:
            channels = " or ".join(map(str, self._channels))
            raise self.error(row, f"expected height × width × {channels}, found shape {found}")
        if pictures.dtype == np.uint8 and self._white != 1:
            return pictures
        if pictures.dtype.kind not in "biuf":
            raise self.error(row, f"expected numbers, found dtype {pictures.dtype}")
        white = self._white or (255.0 if pictures.dtype.kind in "iu" else 1.0)
        if not 0 <= pictures.min() <= pictures.max() <= white:
            for at in np.argwhere(~np.isfinite(pictures))[:1]:
                raise self.error(row + at[0], f"pixels must be finite, found {pictures[*at]}")
            at = np.argwhere((pictures < 0) | (pictures > white))[0]
            self.warn_once(
                "clipped",
                row + at[0],
                f"channel {at[3]} must be from 0 to {white:g}, found {pictures[*at]:g}. "
                "It is clipped, now and from here on without a warning.",
            )
        levels: Array = np.clip(pictures.astype(np.float32), 0, white) * np.float32(255 / white)
        return levels

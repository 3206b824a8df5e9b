"""`ImageSensor`."""

import sys
import warnings
from collections.abc import Sequence
from dataclasses import KW_ONLY, dataclass
from typing import Any

import numpy as np
from gymnasium import spaces

from sensorgym._base import checks
from sensorgym._base.arrays import Array
from sensorgym._base.warnings import SensorWarning
from sensorgym.core.batch import Batch
from sensorgym.core.bounds import ROUNDING
from sensorgym.core.spec import ObservationSpec, has_channels_first
from sensorgym.core.writer import WriteError, numbers
from sensorgym.sensors._pixels import Converter, PixelSensor
from sensorgym.sources.paths import Source, check_source

_EDGE = "edge"  # None among the limits of a crop, in a record


@dataclass(frozen=True, repr=False)
class ImageSensor(PixelSensor):
    """A picture, cropped and resized, as height × width × channels.

    The source gives a pygame Surface, or an array of height × width (× channels). Whole numbers
    run from 0 to 255. Booleans and floats run from 0 to 1. If the source has a space whose
    upper bound is 1, 255 or 65,535, that bound is white. A space whose first axis has at most 4
    entries, and whose other two have more than 8, is read as channels × height × width. A source
    without a space is RGB: grey is repeated, with a warning, and alpha is dropped.

    Args:
        read: The source.
        width: The width in pixels. By default it is the width of the source's space after the
            crop, or 84 for a source without a space.
        height: The height in pixels, with the same default.
        grayscale: True for the mean of the channels, or ``"luma"`` for BT.601. The channel
            axis stays. The fourth of four channels that come last is alpha, and is left out.
        dtype: ``"uint8"``, or ``"float32"`` for values from 0 to 1.
        channels_first: Whether to give channels × height × width.
        source_axes: ``"hwc"`` or ``"chw"``: where the source has its channels. A space that could
            be either, such as (9, 84, 84), needs it.
        source_range: The source's values for black and for white; those beyond are clipped.
            Without it, a value outside the range that is described above raises.
        crop: ``(top, bottom, left, right)``, to keep ``picture[top:bottom, left:right]`` before
            resizing. As in a slice, a limit may be negative, or None for the edge. A sensor file
            has no None, and says ``"edge"``.
        interpolation: ``"area"`` gives each pixel the mean of what it covers. ``"nearest"`` gives
            it the colour under its centre, so that no new colours appear.

    Examples:
        >>> import numpy as np
        >>> from sensorgym.sensors import ImageSensor, SensorSuite
        >>> frame = np.zeros((210, 160, 3), np.uint8)
        >>> frame[:, 80:] = (90, 0, 0)
        >>> sensor = ImageSensor("info.frame", width=4, height=2, grayscale=True)
        >>> SensorSuite(sensor).reset(info={"frame": frame})[..., 0]
        array([[ 0,  0, 30, 30],
               [ 0,  0, 30, 30]], dtype=uint8)
    """

    read: Source = "render"
    _: KW_ONLY
    width: int | None = None
    height: int | None = None
    source_axes: str | None = None
    source_range: Sequence[float] | None = None
    crop: Sequence[int | None] | None = None
    interpolation: str = "area"

    def __post_init__(self) -> None:
        super().__post_init__()
        self._check(check_source, "read")
        self._check(checks.choice, "source_axes", options=("hwc", "chw"))
        self._check(_check_range, "source_range")
        self._check(_check_crop, "crop")
        self._check(checks.choice, "interpolation", options=("area", "nearest"))
        has_space = isinstance(self.read, str) and self.read.startswith("obs")
        channels = 1 if self.grayscale or has_space else 3
        self._check_size((self.width or 1) * (self.height or 1) * channels)

    def _record(self) -> Any:
        record = super()._record()
        if self.crop:
            record["crop"] = [_EDGE if at is None else at for at in self.crop]
        return record

    def prepare_batch(self, batch: Batch) -> ObservationSpec:
        prepared, source = batch.prepared, batch.source(self.read)
        prepared.source, prepared.pictures = source, _Pictures(self, source.space)
        height, width, channels = prepared.pictures.shape
        spec = self._pixel_spec(self.height or height, self.width or width, channels)
        counted = 3 if prepared.pictures.drops_alpha else channels
        prepared.converter = Converter(self, spec, counted, self.interpolation == "nearest")
        return spec

    def write_batch(self, batch: Batch, out: Array) -> None:
        prepared = batch.prepared
        if (table := prepared.source.table()) is not None:
            prepared.converter.convert(batch, prepared.pictures.checked(batch, table, 0), out)
            return
        for row, value in prepared.source.each():
            picture = (
                value if type(value) is np.ndarray else prepared.pictures.array(batch, value, row)
            )
            checked = prepared.pictures.checked(batch, picture[None], row)
            prepared.converter.convert(batch, checked, out[row : row + 1])
        if prepared.source.is_common:
            out[1:] = out[0]


def _check_range(owner: str, field: str, value: Any) -> tuple[float, ...]:
    ends = [
        checks.number(owner, field, end) for end in checks.items(owner, field, value, "numbers")
    ]
    if len(ends) != 2 or not 0 < ends[1] - ends[0] < np.inf:
        raise ValueError(f"{owner}: {field} must be (low, high) with low below high, found {value}")
    return tuple(ends)


def _check_crop(owner: str, field: str, value: Any) -> tuple[int | None, ...]:
    limits = checks.items(owner, field, value, "whole numbers")
    if len(limits) != 4:
        raise ValueError(
            f"{owner}: {field} must be (top, bottom, left, right), found {checks.show(limits)}"
        )
    least = -checks.MAX_ELEMENTS
    return tuple(
        None if at in (None, _EDGE) else checks.count(owner, f"each limit of {field}", at, least)
        for at in limits
    )


def _cropped_size(sensor: ImageSensor, height: int, width: int) -> tuple[int, int]:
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


class _Pictures:
    """Checks and crops the pictures of a source, and brings their values to 0..255.

    Attributes:
        shape: The height, width and channels to expect after the crop.
        drops_alpha: Whether the last of four channels is left out of a grey picture.
    """

    def __init__(self, sensor: ImageSensor, space: spaces.Space[Any] | None) -> None:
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
        self.drops_alpha = bool(sensor.grayscale) and shape[2] == 4 and not self._transposed
        self.shape, self._sensor, self._warns_of_alpha = shape, sensor, self.drops_alpha

    def array(self, batch: Batch, value: Any, row: int) -> Array:
        """A pygame Surface, or any library's array, as a NumPy array."""
        pygame = sys.modules.get("pygame")
        if pygame and isinstance(value, pygame.Surface):
            pixels = np.frombuffer(pygame.image.tobytes(value, "RGB"), np.uint8)
            picture = pixels.reshape(value.get_height(), value.get_width(), 3)
            return np.moveaxis(picture, -1, 0) if self._transposed else picture
        try:
            return numbers(value)
        except WriteError as error:
            raise batch.error(f"{error}. A picture is an array or a pygame Surface.", row) from None

    def checked(self, batch: Batch, pictures: Array, row: int) -> Array:
        """Cropped pictures with a channel axis, as uint8 or as float32 from 0 to 255."""
        found = pictures.shape[1:]
        if pictures.ndim == 3:
            pictures = pictures[..., None]
        elif self._transposed:
            pictures = np.moveaxis(pictures, 1, -1)
        if pictures.ndim != 4 or pictures.shape[3] not in self._channels or pictures.size == 0:
            channels = " or ".join(map(str, self._channels))
            if self._transposed:
                raise batch.error(f"expected {channels} × height × width, found shape {found}", row)
            is_other = len(found) == 3 and found[0] in self._channels
            hint = ". For channels first, pass source_axes='chw'." if is_other else ""
            message = f"expected height × width × {channels}, found shape {found}{hint}"
            raise batch.error(message, row)
        if self._sensor.crop:
            if pictures.shape[1:3] != self._source_size:
                _cropped_size(self._sensor, *pictures.shape[1:3])
                self._source_size = pictures.shape[1:3]
            top, bottom, left, right = self._sensor.crop
            pictures = pictures[:, top:bottom, left:right]
        if self._warns_of_grey and pictures.shape[3] == 1:
            self._warns_of_grey = False
            message = (
                "the picture is grey, and is repeated to 3 channels. For 1, pass grayscale=True."
            )
            batch.warn(message, row)
        if pictures.dtype.kind not in "biuf":
            raise batch.error(f"expected numbers, found dtype {pictures.dtype}", row)
        if pictures.dtype != np.uint8 or self._range not in (None, (0, 255)):
            pictures = self._levels(batch, pictures, row)
        if self._warns_of_alpha and pictures[..., 3].min() < 254.5:
            self._warns_of_alpha = False
            message = (
                "the fourth channel is taken for alpha and left out of the grey, but it is not "
                "opaque. If the channels are stacked frames, make each grey before you stack them."
            )
            batch.warn(message, row)
        return pictures

    def _levels(self, batch: Batch, pictures: Array, row: int) -> Array:
        """Scale the source's range to 0..255."""
        black, white = self._range or (0, 255.0 if pictures.dtype.kind in "iu" else 1.0)
        if not black <= pictures.min() <= pictures.max() <= white:
            self._check_range(batch, pictures, row, black, white)
        if black:  # in float64, which keeps a narrow range far from 0
            pictures, white = pictures.astype(np.float64) - black, white - black
        levels: Array = np.clip(pictures.astype(np.float32), 0, white) * np.float32(255 / white)
        return levels

    def _check_range(
        self, batch: Batch, pictures: Array, row: int, black: float, white: float
    ) -> None:
        """Warn of a value outside a range that the user gave, and refuse one outside any other."""
        is_given = self._sensor.source_range is not None
        for at in np.argwhere(np.isnan(pictures) if is_given else ~np.isfinite(pictures))[:1]:
            raise batch.error(f"pixels must be finite, found {pictures[*at]}", row + at[0])
        spare = 0 if is_given else ROUNDING * (white - black)
        outside = (pictures < black - spare) | (pictures > white + spare)
        for at in np.argwhere(outside & np.isfinite(pictures))[:1]:
            problem = (
                f"channel {at[3]} must be from {black:g} to {white:g}, found {pictures[*at]:g}"
            )
            if not is_given:
                advice = "Pass the source's values for black and white as source_range=(low, high)."
                raise batch.error(f"{problem}. {advice}", row + at[0])
            result = "It is clipped, now and from here on without a warning."
            event = ("pixels", "outside their range")
            batch.warn(f"{problem}. {result}", row + at[0], clipped=event)

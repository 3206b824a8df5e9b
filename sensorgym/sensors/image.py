"""`ImageSensor`."""

from collections.abc import Sequence
from dataclasses import KW_ONLY, dataclass
from typing import Any

import numpy as np

from sensorgym._base import checks
from sensorgym._base.arrays import Array
from sensorgym.core.batch import Batch
from sensorgym.core.spec import ObservationSpec
from sensorgym.sensors._pictures import Pictures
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
            axis stays. In an RGBA image with its channels last, alpha is ignored.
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
        prepared.source, prepared.pictures = source, Pictures(self, source.space)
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
            picture = prepared.pictures.one(batch, value, row)
            prepared.converter.convert(batch, picture, out[row : row + 1])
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

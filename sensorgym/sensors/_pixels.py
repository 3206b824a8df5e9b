"""The options that image sensors share, and the kernel that resizes and converts pictures."""

import functools
from dataclasses import dataclass
from typing import Any, ClassVar

import numpy as np

from sensorgym._base import checks
from sensorgym._base.arrays import Array
from sensorgym._jit import helper, kernel, without_numba
from sensorgym.core.batch import Batch
from sensorgym.core.batch_sensor import BatchSensor
from sensorgym.core.labels import GRAY, RGB
from sensorgym.core.spec import ObservationSpec, make_spec, with_channels_first


@functools.lru_cache(maxsize=64)
def _taps(source: int, target: int, nearest: bool) -> tuple[Array, Array]:
    """For each target pixel: the first source pixel under it, and the weights from that one on."""
    if nearest:
        under_centre = (2 * np.arange(target) + 1) * source // (2 * target)
        return under_centre.astype(np.uint64), np.ones((target, 1), np.float32)
    edges = np.arange(target + 1) * source  # in units of 1 / target of a source pixel
    first = edges[:-1] // target
    count = int((-(-edges[1:] // target) - first).max())
    first = np.minimum(first, source - count)
    starts = (first[:, None] + np.arange(count)) * target
    overlap = np.minimum(starts + target, edges[1:, None]) - np.maximum(starts, edges[:-1, None])
    return first.astype(np.uint64), (np.maximum(overlap, 0) / source).astype(np.float32)


@helper
def _mix(line: Array, channels: int, weights: Array, plane: Array) -> None:
    """One channel of the result, as a weighted sum of the line's channels."""
    if channels == 3:  # A constant stride lets the compiler vectorise the common case.
        red, green, blue = weights[0], weights[1], weights[2]
        for x in range(len(plane)):
            plane[x] = red * line[3 * x] + green * line[3 * x + 1] + blue * line[3 * x + 2]
        return
    for x in range(len(plane)):
        plane[x] = 0
    for channel in range(channels):
        weight = weights[channel]
        for x in range(len(plane) if weight else 0):
            plane[x] += weight * line[np.uint64(x * channels + channel)]


@kernel
def _resize(
    start: int,
    stop: int,
    source: Array,
    row_taps: tuple[Array, Array],
    column_taps: tuple[Array, Array],
    mixing: Array,
    strides: tuple[int, int, int],
    bias: float,
    top: float,
    out: Array,
) -> None:
    """Resize: down the contiguous lines first, then mix the channels, then across."""
    (first_line, line_weights), (first_column, column_weights) = row_taps, column_taps
    channels = mixing.shape[1]
    line = np.empty(source.shape[2], np.float32)
    plane = np.empty(source.shape[2] // channels, np.float32)
    taps, step = np.uint64(column_weights.shape[1]), np.uint64(strides[1])
    half, most = np.float32(bias), np.float32(top)
    for row in range(start, stop):
        picture, result = source[row], out[row].ravel()
        for y in range(len(first_line)):
            line[:] = 0
            for tap in range(line_weights.shape[1]):
                weight, pixels = line_weights[y, tap], picture[first_line[y] + np.uint64(tap)]
                for i in range(len(line) if weight else 0):
                    line[i] += weight * np.float32(pixels[i])
            for channel in range(len(mixing)):
                _mix(line, channels, mixing[channel], plane)
                at = np.uint64(y * strides[0] + channel * strides[2])
                for x in range(len(first_column)):
                    total, column = half, first_column[x]
                    if taps == 3:
                        total += column_weights[x, 0] * plane[column]
                        total += column_weights[x, 1] * plane[column + np.uint64(1)]
                        total += column_weights[x, 2] * plane[column + np.uint64(2)]
                    else:
                        for k in range(taps):
                            total += column_weights[x, k] * plane[column + k]
                    result[at] = min(total, most)
                    at += step


@without_numba(_resize)
def _resize_numpy(
    start: int,
    stop: int,
    source: Array,
    row_taps: tuple[Array, Array],
    column_taps: tuple[Array, Array],
    mixing: Array,
    strides: tuple[int, int, int],
    bias: float,
    top: float,
    out: Array,
) -> None:
    pictures = source[start:stop].reshape(stop - start, source.shape[1], -1, mixing.shape[1])
    total = resized(np, pictures, each_tap(*row_taps), each_tap(*column_taps), mixing, bias, top)
    places = np.tensordot(strides, np.indices(total.shape[1:]), 1)
    out.reshape(len(out), -1)[start:stop, places] = total


def each_tap(first: Array, weights: Array) -> list[tuple[Array, Array]]:
    """For each column of the weights: the source pixels that it takes, and that column."""
    return [(first.astype(np.int64) + tap, own) for tap, own in enumerate(weights.T)]


def resized(
    xp: Any, pictures: Any, row_taps: Any, column_taps: Any, mixing: Any, bias: float, top: float
) -> Any:
    """The portable form of the kernel. It adds in the same order, so pixels are rounded alike."""
    lines: Any = 0.0
    for places, weights in row_taps:
        taken = xp.astype(xp.take(pictures, places, axis=1), xp.float32, copy=False)
        lines = lines + weights[:, None, None] * taken
    planes = sum(mixing[:, i] * lines[..., i : i + 1] for i in range(mixing.shape[1]))
    total: Any = bias
    for places, weights in column_taps:
        total = total + weights[:, None] * xp.take(planes, places, axis=2)
    return xp.clip(total, None, top)


@dataclass(frozen=True, repr=False, kw_only=True)
class PixelSensor(BatchSensor, abstract=True):
    """The options of `ImageSensor` and the cameras that set the form of their pixels."""

    grayscale: bool | str = False
    dtype: str = "uint8"
    channels_first: bool = False

    unchecked: ClassVar[bool] = True

    def __post_init__(self) -> None:
        super().__post_init__()
        self._check(checks.count, "width", "height")
        self._check(checks.choice, "grayscale", options=(False, True, "luma"))
        self._check(checks.flag, "channels_first")
        given: Any = self.dtype
        self._set("dtype", np.dtype(given).name if given in (np.uint8, np.float32) else given)
        self._check(checks.choice, "dtype", options=("uint8", "float32"))

    def _pixel_spec(self, height: int, width: int, channels: int) -> ObservationSpec:
        channels = 1 if self.grayscale else channels
        labels = {1: GRAY, 3: RGB}.get(channels)
        shape = (height, width, channels)
        spec = make_spec(
            self._owner, ObservationSpec.visual, *shape, dtype=self.dtype, labels=labels
        )
        return self._with_axes(spec)

    def _with_axes(self, spec: ObservationSpec) -> ObservationSpec:
        """The spec of a picture, with its channels where they belong."""
        return with_channels_first(spec) if self.channels_first else spec


class Converter:
    """Turns pictures of height × width × channels, from 0 to 255, into a sensor's pixels.

    Args:
        channels: How many of a picture's channels count. Any more are alpha, and are dropped.
        nearest: Whether a pixel takes the colour under its centre, and not its area's mean.
    """

    def __init__(
        self, sensor: PixelSensor, spec: ObservationSpec, channels: int, nearest: bool = False
    ) -> None:
        self._sensor, self._spec, self._channels, self._nearest = sensor, spec, channels, nearest
        self._plans: dict[tuple[int, ...], tuple[Any, ...]] = {}
        self._plain = spec.dtype == np.uint8 and not sensor.channels_first

    def convert(self, batch: Batch, pictures: Array, out: Array) -> None:
        """Fill each row of ``out`` from one picture. They are all rows of the batch, or one."""
        count, shape = len(pictures), pictures.shape[1:]
        if self.keeps(shape) and pictures.dtype == np.uint8:
            out[...] = pictures
            return
        if shape not in self._plans:
            self._plans = {shape: self.plan(*shape)}
        lines = np.ascontiguousarray(pictures).reshape(count, shape[0], -1)
        arguments: Any = (lines, *self._plans[shape], out)
        if count == 1:
            _resize(0, 1, *arguments)
        else:
            batch.run(_resize, *arguments)

    def keeps(self, shape: tuple[int, ...]) -> bool:
        """Whether pictures of bytes in this shape are already the sensor's pixels."""
        return self._plain and shape == self._spec.shape

    def plan(self, height: int, width: int, found: int) -> tuple[Any, ...]:
        """The kernel's arguments for pictures of this shape, from the taps to ``top``."""
        sensor, shape = self._sensor, self._spec.shape
        h, w, c = (*shape[1:], shape[0]) if sensor.channels_first else shape
        mixing = np.ones((self._channels, 1)) if found == 1 else np.eye(self._channels, found)
        if sensor.grayscale == "luma" and self._channels >= 3:
            mixing = np.array([[0.299, 0.587, 0.114]]) @ mixing[:3]
        elif sensor.grayscale:
            mixing = mixing.mean(axis=0, keepdims=True)
        scale, bias, top = (1, 0.5, 255.0) if sensor.dtype == "uint8" else (1 / 255, 0.0, 1.0)
        strides = (w, 1, h * w) if sensor.channels_first else (w * c, c, 1)
        mixing = (mixing * scale).astype(np.float32)
        taps = _taps(height, h, self._nearest), _taps(width, w, self._nearest)
        return *taps, mixing, strides, bias, top


class RGBBuffer:
    """Where a camera draws in RGB bytes, before its picture is converted to the sensor's pixels.

    Attributes:
        spec: The spec of those pixels.
    """

    def __init__(self, sensor: PixelSensor, batch: Batch, height: int, width: int) -> None:
        self.spec, self._converter = sensor._pixel_spec(height, width, 3), None
        if sensor.grayscale or sensor.channels_first or sensor.dtype != "uint8":
            self._converter = Converter(sensor, self.spec, 3)
            self._rgb = np.zeros((len(batch), height, width, 3), np.uint8)

    def rgb(self, out: Array) -> Array:
        """The array to draw on. It is ``out`` itself if that needs no conversion."""
        return self._rgb[: len(out)] if self._converter else out

    def finish(self, batch: Batch, out: Array) -> None:
        """Convert what was drawn."""
        if self._converter:
            self._converter.convert(batch, self.rgb(out), out)

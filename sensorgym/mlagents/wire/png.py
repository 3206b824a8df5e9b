"""Images as Unity compresses them: PNG files end to end, with three channels in each."""

import functools
import io
import struct
import zlib
from collections.abc import Sequence
from typing import Any

import numpy as np
from PIL import Image

from sensorgym._base import checks
from sensorgym._base.arrays import Array
from sensorgym.core.spec import CHANNELS_FIRST, ObservationSpec, is_image
from sensorgym.mlagents.wire import limits
from sensorgym.mlagents.wire.arrays import as_reading, oriented, oriented_shape

_SIGNATURE = b"\x89PNG\r\n\x1a\n\0\0\0\rIHDR"


class PngEncoder:
    """Compresses an image-like observation: a camera, a picture, or a grid of values 0..1.

    Floats are rounded to the nearest 1/255. In a stack, each frame is compressed only once.

    Args:
        spec: The observation's spec, with its channels first or last.
        frames: How many frames it stacks. Each frame starts a PNG of its own.
        stride: The stack's stride, so that the encoder remembers frames for long enough.

    Attributes:
        mapping: For each channel of the PNGs, the observation's channel, or −1 for padding.
    """

    def __init__(self, spec: ObservationSpec, frames: int = 1, stride: int = 1) -> None:
        owner = "PngEncoder"
        self._spec, self._frames = spec, checks.count(owner, "frames", frames)
        height, width, channels = _image_shape(spec)
        depth, remainder = divmod(channels, frames)
        if remainder:
            raise ValueError(f"{owner}: frames must divide {channels} channels, found {frames}")
        one_frame = [0, 0, 0] if depth == 1 else [*range(depth), *[-1] * (-depth % 3)]
        self.mapping = tuple(
            c if c < 0 else c + t * depth for t in range(frames) for c in one_frame
        )
        _check_size(height, width, len(self.mapping))
        encode = functools.partial(_encode_frame, (height, width, depth), np.array(one_frame))
        self._black = encode(bytes(height * width * depth))
        cache_size = frames * (checks.count(owner, "stride", stride) + 1)
        self._encode = functools.lru_cache(cache_size)(encode)

    def encode(self, array: Array) -> bytes:
        """The PNGs of one observation, oldest frame first. An empty slot of a stack is black."""
        pixels = oriented(self._spec, as_reading(self._spec, array), channels_first=False)
        if pixels.dtype != np.uint8:
            for value in pixels[~((pixels >= 0) & (pixels <= 1))][:1]:
                raise ValueError(f"PNG holds uint8, or values from 0 to 1, found {value}")
            pixels = np.rint(pixels * 255.0).astype(np.uint8)
        frames = np.split(pixels, self._frames, axis=2)
        return b"".join(self._encode(f.tobytes()) if f.any() else self._black for f in frames)


def _encode_frame(shape: tuple[int, int, int], mapping: Array, pixels: bytes) -> bytes:
    planes = np.frombuffer(pixels, np.uint8).reshape(shape)[..., mapping]
    planes[..., mapping < 0] = 0
    out = io.BytesIO()
    for first in range(0, len(mapping), 3):
        Image.fromarray(planes[..., first : first + 3]).save(out, "PNG", compress_level=3)
    return out.getvalue()


def decode_png(data: bytes, spec: ObservationSpec, mapping: Sequence[int] = ()) -> Array:
    """Decompress an observation, to the spec's shape: uint8, or else floats from 0 to 1.

    Args:
        data: One or more PNG files, end to end.
        spec: The observation's spec.
        mapping: For each channel of the PNGs, the observation's channel. −1 drops it, and equal
            entries are averaged. Without it, one channel is the mean of the first PNG, and more
            are the first channels.
    """
    pixels = PngDecoder(_image_shape(spec), mapping).decode(data)
    if spec.dimension_properties == CHANNELS_FIRST:
        pixels = np.moveaxis(pixels, -1, 0)
    if spec.dtype != np.uint8:
        pixels = np.divide(pixels, 255, dtype=np.result_type(spec.dtype, np.float32))
    return np.array(pixels, order="C")


class PngDecoder:
    """Decodes to uint8 height × width × channels. In a stack, each frame is decoded only once."""

    def __init__(self, shape: Sequence[int], mapping: Sequence[int], frames: int = 1) -> None:
        self._height, self._width, self._channels = shape
        self._mapping, self._frames = np.array(mapping, int), frames
        self._max_files = len(mapping) or self._channels  # Each has at least one channel.
        _check_size(self._height, self._width, max(self._max_files, self._channels))
        self._sources = [np.flatnonzero(self._mapping == c) for c in range(self._channels)]
        if len(mapping) and set(mapping) - {-1} != set(range(self._channels)):
            raise ValueError(
                f"the channel mapping must hold each of 0 to {self._channels - 1}, and otherwise "
                f"only -1, found {checks.show(list(mapping))}"
            )
        self._decoded: dict[bytes, Array] = {}

    def decode(self, data: bytes) -> Array:
        files = _split_files(data, self._max_files)
        if not len(self._mapping):
            files = files[: -(-self._channels // 3)]
        self._decoded = {
            f: self._decoded[f] if f in self._decoded else self._decode_file(f) for f in files
        }
        images = self._fill_empty_frames([self._decoded[file] for file in files])
        planes = images[0] if len(images) == 1 else np.concatenate(images, axis=2)
        found = planes.shape[2]
        if not len(self._mapping):
            if found < self._channels:
                raise ValueError(f"the PNGs must have {self._channels} channels, found {found}")
            is_grey = self._channels == 1
            return _mean(planes)[..., None] if is_grey else planes[..., : self._channels]
        if found != len(self._mapping):
            raise ValueError(
                f"the channel mapping has {len(self._mapping)} entries, but the PNGs have "
                f"{found} channels"
            )
        pixels: Array = planes[..., [sources[0] for sources in self._sources]]
        for channel, sources in enumerate(self._sources):
            if len(sources) > 1:
                pixels[..., channel] = _mean(planes[..., sources])
        return pixels

    def _fill_empty_frames(self, images: list[Array]) -> list[Array]:
        """Add the missing PNGs: Unity writes only one for an empty frame that needs several."""
        needed = len(self._mapping) // 3
        missing, depth = needed - len(images), needed // self._frames
        if missing > 0 and depth > 1 and missing % (depth - 1) == 0:
            empty = missing // (depth - 1)
            if empty < self._frames and not any(image.any() for image in images[:empty]):
                return [images[0]] * missing + images
        return images

    def _decode_file(self, file: bytes) -> Array:
        if png_size(file) != (self._height, self._width):
            raise ValueError(
                f"a PNG's height and width must be {self._height, self._width}, "
                f"found {png_size(file)}"
            )
        try:
            image: Any = Image.open(io.BytesIO(file), formats=["PNG"])
            return np.asarray(image if image.mode in ("RGB", "RGBA") else image.convert("RGB"))
        except (OSError, SyntaxError, Image.DecompressionBombError) as error:
            raise ValueError(f"a PNG is damaged: {error}") from None


def png_size(data: bytes) -> tuple[int, int]:
    """The height and width in the header of the first PNG."""
    if not data.startswith(_SIGNATURE) or len(data) < 24:
        raise ValueError(f"expected a PNG, found {data[:16]!r}")
    width, height = struct.unpack_from(">II", data, len(_SIGNATURE))
    return height, width


def _split_files(data: bytes, max_files: int) -> list[bytes]:
    """Split concatenated PNG files, and check each chunk's CRC, which Pillow does not do.

    It follows the chunks, because pixel data may look like the start of a file.
    """
    png_size(data)
    files: list[bytes] = []
    start, view = 0, memoryview(data)
    while start >= 0 and len(files) < max_files:
        end, kind = start + 8, b""
        while kind != b"IEND":
            crc_at = end + 8 + int.from_bytes(data[end : end + 4])
            if crc_at + 4 > len(data):
                raise ValueError(f"PNG {len(files)} is cut short")
            kind, crc = data[end + 4 : end + 8], int.from_bytes(data[crc_at : crc_at + 4])
            if zlib.crc32(view[end + 4 : crc_at]) != crc:
                raise ValueError(f"PNG {len(files)} is damaged: its chunk {kind!r} fails its CRC")
            end = crc_at + 4
        files.append(data[start:end])
        start = data.find(_SIGNATURE, end)
        if len(files) < max_files and b"IEND" in data[end : start if start >= 0 else None]:
            raise ValueError(f"PNG {len(files)} is damaged: its signature or header is wrong")
    return files


def _mean(planes: Array) -> Array:
    mean: Array = np.rint(planes.mean(axis=2, dtype=np.float32)).astype(np.uint8)
    return mean


def _image_shape(spec: ObservationSpec) -> tuple[int, ...]:
    if not is_image(spec):
        raise ValueError(f"PNG needs the spec of an image or a grid, found {spec}")
    return oriented_shape(spec, channels_first=False)


def _check_size(height: int, width: int, channels: int) -> None:
    limits.check("the PNGs of an observation", channels, limits.CHANNELS, "channels")
    limits.check("the PNGs of an observation", height * width * channels, limits.ELEMENTS, "values")

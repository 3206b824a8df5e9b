"""Converts between a sensor's spec and array, and Unity's ``ObservationProto``."""

import math
import re
from typing import Any, Literal, TypeAlias

import numpy as np

from sensorgym._base import checks
from sensorgym._base.arrays import Array
from sensorgym._base.checks import naming
from sensorgym.core.spec import (
    CHANNELS_FIRST,
    CHANNELS_LAST,
    ObservationSpec,
    ObservationType,
    is_image,
)
from sensorgym.mlagents.wire import limits
from sensorgym.mlagents.wire.arrays import as_reading, oriented, oriented_shape, to_float32
from sensorgym.mlagents.wire.messages import messages, parse
from sensorgym.mlagents.wire.png import PngDecoder, PngEncoder, png_size
from sensorgym.mlagents.wire.specs import unbounded_spec

ImageOrder: TypeAlias = Literal["chw", "hwc"] | None


def to_proto(
    name: str,
    spec: ObservationSpec,
    array: Array,
    *,
    png: bool = False,
    frames: int = 1,
    channels_first: bool = True,
) -> bytes:
    """One observation as a serialised ``ObservationProto``.

    Args:
        name: The sensor's name.
        spec: Its spec.
        array: Its reading. A uint8 image counts as 0..1.
        png: Whether to compress it, which only an image allows.
        frames: How many frames a compressed image stacks.
        channels_first: True for the image shapes of Unity's package 3.0 and later (Python 1.0),
            False for those before.
    """
    return ObservationEncoder(name, spec, png, channels_first, frames).encode_rows(array, ())[0]


def from_proto(
    data: bytes, *, image_order: ImageOrder = None
) -> tuple[str, ObservationSpec, Array]:
    """The name, spec and array of a serialised ``ObservationProto``, of any version of Unity.

    An image is height × width × channels, and uint8 if it was a PNG. The rest is float32.
    ``image_order`` is as for `read_demo`.
    """
    decoder = ObservationDecoder(data, check_image_order("from_proto", image_order))
    if decoder.needs_image_order:
        raise image_order_error("from_proto", [decoder.name])
    spec = decoder.spec()
    values = np.frombuffer(bytearray(decoder.decode(data)), spec.dtype)
    return decoder.name, spec, values.reshape(spec.shape)


def check_image_order(owner: str, image_order: ImageOrder) -> ImageOrder:
    return checks.choice(owner, "image_order", image_order, ("chw", "hwc", None))


def image_order_error(where: str, names: list[str]) -> ValueError:
    """The error for these sensors' images, which cannot be read without ``image_order``."""
    return ValueError(
        f"{where}: the uncompressed images of {checks.show(names)} do not say how they are stored, "
        "and the wrong order scrambles them. Pass image_order='hwc' if they are from Unity's "
        "package 3.0 to 4.0.0, or 'chw' for 4.0.1 and later (on the command line, --image-order)."
    )


class ObservationEncoder:
    """Serialises the readings of one sensor."""

    def __init__(
        self,
        name: str,
        spec: ObservationSpec,
        png: bool,
        channels_first: bool,
        frames: int = 1,
        stride: int = 1,
    ) -> None:
        self._name, self._spec, self._channels_first = name, spec, channels_first
        shape, properties = oriented_shape(spec, channels_first), spec.dimension_properties
        if is_image(spec):
            properties = CHANNELS_FIRST if channels_first else CHANNELS_LAST
        with naming(f"sensor {name!r}"):
            _check_shape(shape)
            self._png = PngEncoder(spec, frames, stride) if png else None
        header = messages().Observation(
            name=name,
            shape=shape,
            dimension_properties=properties,
            observation_type=spec.observation_type,
            compression_type=int(png),
            compressed_channel_mapping=self._png.mapping if self._png else (),
            floats_follow_shape=properties == CHANNELS_FIRST and not png,
        )
        self._header = header.SerializeToString()
        # Only the floats differ between messages, so the bytes around them are made once.
        self._prefix = self._suffix = b""
        if not png:
            header.float_data.SetInParent()
            header.float_data.data = values = bytes(4 * spec.size)
            whole = header.SerializeToString()
            field = messages().Observation(float_data=header.float_data).SerializeToString()
            end = whole.index(field) + len(field)
            self._prefix, self._suffix = whole[: end - len(values)], whole[end:]

    def encode_rows(self, array: Array, batch_shape: tuple[int, ...]) -> list[bytes]:
        """One message for each row of a batch. With ``batch_shape=()``, a list of one."""
        spec = self._spec
        with naming(f"sensor {self._name!r}"):
            rows = as_reading(spec, array, batch_shape).reshape(math.prod(batch_shape), *spec.shape)
            if self._png:
                return [self._with_pngs(self._png.encode(row)) for row in rows]
            values = oriented(spec, to_float32(spec, rows), self._channels_first)
        data, size, prefix, suffix = values.tobytes(), 4 * spec.size, self._prefix, self._suffix
        return [prefix + data[i * size : (i + 1) * size] + suffix for i in range(len(values))]

    def _with_pngs(self, pngs: bytes) -> bytes:
        message = parse("Observation", self._header)
        message.compressed_data = pngs
        data: bytes = message.SerializeToString()
        return data


class ObservationDecoder:
    """Decodes the readings of one sensor, all of which must be laid out like the first.

    Attributes:
        name: The sensor's name, as recorded.
        nbytes: The size of a decoded reading.
        needs_image_order: Whether the readings depend on an ``image_order`` that was not given.
    """

    def __init__(self, first: bytes, image_order: ImageOrder) -> None:
        message = parse("Observation", first)
        self.name: str = message.name
        self._layout = _layout(message)
        shape, properties = tuple(message.shape), tuple(message.dimension_properties)
        _check_shape(shape)
        if len(properties) not in (0, len(shape)) or not all(0 <= p < 8 for p in properties):
            raise ValueError(
                f"shape {shape} needs a dimension property from 0 to 7 for each axis, "
                f"found {checks.show(properties)}"
            )
        if message.compression_type not in (0, 1):
            raise ValueError(f"the compression must be 0 or 1, found {message.compression_type}")
        self._goal = message.observation_type == ObservationType.GOAL_SIGNAL
        self._png = self._chw = self._prefix = None
        self._suffix, self._length = b"", len(first)
        self.needs_image_order = False
        if message.compression_type:
            shape, properties = _png_shape(message), CHANNELS_LAST
            stack = re.match(r"StackingSensor_size([1-9][0-9]{0,3})_", self.name)
            frames = int(stack[1]) if stack else 1
            self._png = PngDecoder(shape, list(message.compressed_channel_mapping), frames)
        elif properties == CHANNELS_FIRST:
            # Unity's packages 3.0 to 4.0.0 declare channels first, and yet store them last. Later
            # ones store them first. Only a message that sensorgym wrote says which it is.
            order = "chw" if message.floats_follow_shape else image_order
            self.needs_image_order = order is None and shape[0] > 1 and shape[1] * shape[2] > 1
            self._chw = shape if order == "chw" else None
            shape, properties = (*shape[1:], shape[0]), CHANNELS_LAST
        self._shape, self._properties = shape, properties
        self.nbytes = math.prod(shape) * (1 if self._png else 4)
        if not self._png:
            self._float_bytes(message)
            field = messages().Observation(float_data=message.float_data).SerializeToString()
            if (at := first.find(field)) >= 0:
                end = at + len(field)
                self._prefix, self._suffix = first[: end - self.nbytes], first[end:]

    def spec(self) -> ObservationSpec:
        """The spec of the decoded readings. Unity records neither bounds nor labels."""
        dtype = np.uint8 if self._png else np.float32
        return unbounded_spec(self._shape, dtype, self._properties, self._goal)

    def decode(self, data: bytes) -> bytes:
        """Decode one message to the bytes of its array."""
        prefix = self._prefix
        is_same_size = len(data) == self._length
        if prefix and is_same_size and data.startswith(prefix) and data.endswith(self._suffix):
            values = data[len(prefix) : len(prefix) + self.nbytes]  # Fast path: no parsing.
        else:
            message = parse("Observation", data)
            if _layout(message) != self._layout:
                raise ValueError(
                    "expected the first record's shape, compression, channel mapping and order, "
                    f"{checks.show(self._layout)}, found {checks.show(_layout(message))}"
                )
            if self._png:
                return self._png.decode(message.compressed_data).tobytes()
            values = self._float_bytes(message)
        if self._chw:
            return np.frombuffer(values, "<f4").reshape(self._chw).transpose(1, 2, 0).tobytes()
        return values

    def _float_bytes(self, message: Any) -> bytes:
        values: bytes = message.float_data.data
        if len(values) != self.nbytes:
            raise ValueError(
                f"shape {tuple(message.shape)} needs {self.nbytes // 4:,} floats, "
                f"found {len(values) / 4:,.10g}"
            )
        return values


def _layout(message: Any) -> tuple[Any, ...]:
    mapping = list(message.compressed_channel_mapping)
    return tuple(message.shape), message.compression_type, mapping, message.floats_follow_shape


def _check_shape(shape: tuple[int, ...]) -> None:
    if not 1 <= len(shape) <= 4 or min(shape) < 0:
        raise ValueError(f"a shape must be 1 to 4 sizes of 0 or more, found {checks.show(shape)}")
    limits.check(f"shape {shape}", math.prod(n or 1 for n in shape), limits.ELEMENTS, "elements")


def _png_shape(message: Any) -> tuple[int, ...]:
    """Height, width and channels. The PNG's size settles the order of the declared axes."""
    shape, properties = tuple(message.shape), tuple(message.dimension_properties)
    if len(shape) != 3 or 0 in shape:
        raise ValueError(f"a compressed observation must have three axes, found shape {shape}")
    size = png_size(message.compressed_data)
    moved = (*shape[1:], shape[0])
    for option in (moved, shape) if properties == CHANNELS_FIRST else (shape, moved):
        if option[:2] == size:
            return option
    raise ValueError(f"shape {shape} does not fit a PNG whose height and width are {size}")

"""Unity's files, made byte by byte and without protobuf, as a reference for the reader."""

import collections
import io
import struct

import numpy as np
from PIL import Image


def varint(n):
    n &= 2**64 - 1
    return bytes([n]) if n < 128 else bytes([n & 127 | 128]) + varint(n >> 7)


def field(number, value):
    """A field of bytes, a string, an int, a float or packed ints. Defaults are left out."""
    if isinstance(value, list | tuple):
        value = b"".join(map(varint, value))
    if isinstance(value, str):
        value = value.encode()
    if not value:
        return b""
    if isinstance(value, float):
        return varint(number << 3 | 5) + struct.pack("<f", value)
    if isinstance(value, int):
        return varint(number << 3) + varint(value)
    return nested(number, value)


def nested(number, message):
    return varint(number << 3 | 2) + varint(len(message)) + message


def packed(values):
    return np.asarray(values, "<f4").tobytes()


def png(pixels):
    out = io.BytesIO()
    Image.fromarray(np.asarray(pixels, np.uint8)).save(out, "PNG")
    return out.getvalue()


def observation(shape, values=(), *, pngs=b"", mapping=(), dims=(), kind=0, name=""):
    data = field(2, 1) + field(3, pngs) if pngs else nested(4, field(1, packed(values)))
    rest = field(5, mapping) + field(6, dims) + field(7, kind) + field(8, name)
    return field(1, shape) + data + rest


def record(
    observations, *, reward=0, done=False, stopped=False, floats=(), choices=(), old=(), mask=()
):
    info = field(7, float(reward)) + field(8, done) + field(9, stopped) + field(10, -7)
    info += field(11, mask) + b"".join(nested(13, one) for one in observations)
    action = field(1, packed(old)) + field(6, packed(floats)) + field(7, choices)
    return nested(1, info) + nested(2, action)


def brain(continuous=0, branches=(3,)):
    spec = field(1, continuous) + field(2, len(branches)) + field(3, branches)
    return field(7, "Test?team=0") + nested(9, spec)


def demo(records, parameters=None, *, count=None, version=1, trailing=True):
    count = len(records) if count is None else count
    meta = field(1, version) + field(2, "Test") + field(3, count) + field(4, 1)
    body = [brain() if parameters is None else parameters, *records]
    head = (varint(len(meta)) + meta).ljust(33, b"\0")
    return head + b"".join(varint(len(m)) + m for m in body) + (meta if trailing else b"")


def counting(n, dones=()):
    """Records whose observation and reward are their index, and whose action is that modulo 3."""
    return [
        record([observation([1], [t])], reward=t, done=t in dones, choices=[t % 3])
        for t in range(n)
    ]


def fields(data):
    """A message's fields by number, each a list of ints, floats or bytes."""
    found, stream = collections.defaultdict(list), io.BytesIO(data)

    def number():
        (byte,) = stream.read(1)
        return byte if byte < 128 else byte & 127 | number() << 7

    while stream.tell() < len(data):
        key, kind = divmod(number(), 8)
        if kind == 5:
            found[key] += struct.unpack("<f", stream.read(4))
        else:
            found[key].append(stream.read(number()) if kind else number())
    return found


def inside(data, *numbers):
    """The fields of a nested message. One that is absent has none."""
    for number in numbers:
        data = b"".join(fields(data)[number])
    return fields(data)

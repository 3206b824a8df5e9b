"""Side channels: the trainer's environment parameters, and our statistics for it."""

import io
import struct
import uuid
from collections.abc import Callable, Iterator
from typing import Any

import numpy as np

_PARAMETERS = uuid.UUID("534c891e-810f-11ea-a9d0-822485860400").bytes_le
_STATS = uuid.UUID("a1d8f7b7-cec8-50f9-b78b-d3e165a78520").bytes_le
_FIXED, _UNIFORM, _GAUSSIAN, _RANGES = 0, 0, 1, 2
_MEAN = 0


def stat(name: str, value: float) -> bytes:
    """A frame that adds a value to those that the trainer averages under this ASCII name."""
    body = struct.pack(f"<i{len(name)}sfi", len(name), name.encode("ascii"), value, _MEAN)
    return _STATS + struct.pack("<i", len(body)) + body


class Parameters:
    """The environment parameters that the trainer has sent.

    Args:
        seed: This worker's. All workers get samplers with the same seeds, and must draw apart.

    Attributes:
        sampled: Whether any parameter is random.
    """

    def __init__(self, seed: int) -> None:
        self._seed, self.sampled = seed, False
        self._sent: dict[str, bytes] = {}
        self._values: dict[str, float | Callable[[], float]] = {}

    def receive(self, data: bytes) -> bool:
        """Take in a message's side channels, and tell whether they had parameters."""
        bodies = [body for channel, body in _frames(data) if channel == _PARAMETERS]
        for body in bodies:
            reader = _Reader(body)
            name = reader.take(reader.number("i")).decode("ascii", "replace")
            # Each lesson brings all parameters again. A sampler must not start over then.
            if self._sent.get(name) != body:
                fixed = reader.number("i") == _FIXED
                self._values[name] = reader.number("f") if fixed else self._sampler(name, reader)
                self._sent[name] = body
            self.sampled = any(map(callable, self._values.values()))
        return bool(bodies)

    def draw(self) -> dict[str, float]:
        """The value of each parameter, with a new one from each sampler."""
        return {name: it() if callable(it) else it for name, it in self._values.items()}

    def _sampler(self, name: str, reader: "_Reader") -> Callable[[], float]:
        seeds = [reader.number("I"), self._seed % 2**32, *name.encode()]
        random, kind = np.random.default_rng(seeds), reader.number("i")
        if kind not in (_UNIFORM, _GAUSSIAN, _RANGES):
            raise ValueError(f"the parameter {name!r} has a sampler of the unknown kind {kind}")
        count = reader.number("i") if kind == _RANGES else 2
        values = np.frombuffer(reader.take(4 * count), "<f4").astype(float)
        if kind == _GAUSSIAN:
            return lambda: float(values[0] + values[1] * random.normal())
        low, high = values.reshape(-1, 2).T
        widths = high - low
        shares = widths / widths.sum() if widths.any() else None

        def draw() -> float:
            i = random.choice(len(low), p=shares)
            return float(random.uniform(low[i], high[i]))

        return draw


def _frames(data: bytes) -> Iterator[tuple[bytes, bytes]]:
    reader = _Reader(data)
    while reader.tell() < len(data):
        yield reader.take(16), reader.take(reader.number("i"))


class _Reader(io.BytesIO):
    def take(self, size: int) -> bytes:
        data = self.read(size)
        if len(data) != size:
            raise ValueError(
                f"the trainer's side channel is damaged: expected {size:,} more bytes, "
                f"found {len(data):,}"
            )
        return data

    def number(self, form: str) -> Any:
        return struct.unpack(f"<{form}", self.take(4))[0]

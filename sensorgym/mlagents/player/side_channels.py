"""ML-Agents' side channels: environment parameters from the trainer, and statistics to it."""

import io
import struct
import uuid
from collections.abc import Callable, Iterator
from typing import Any

import numpy as np

_PARAMETERS_CHANNEL = uuid.UUID("534c891e-810f-11ea-a9d0-822485860400").bytes_le
_STATS_CHANNEL = uuid.UUID("a1d8f7b7-cec8-50f9-b78b-d3e165a78520").bytes_le
_FIXED = 0  # the type of a parameter that has no sampler
_UNIFORM, _GAUSSIAN, _MULTI_RANGE = 0, 1, 2  # the types of sampler
_MEAN = 0  # how the trainer aggregates a statistic


def stats_message(name: str, value: float) -> bytes:
    """A message with one value of a statistic, which the trainer averages. The name is ASCII."""
    body = struct.pack(f"<i{len(name)}sfi", len(name), name.encode("ascii"), value, _MEAN)
    return _STATS_CHANNEL + struct.pack("<i", len(body)) + body


class EnvironmentParameters:
    """The environment parameters that the trainer has sent. Each is a number or a sampler.

    The trainer sends every worker the same sampler seeds, so this worker's ``seed`` is mixed in.
    """

    def __init__(self, seed: int) -> None:
        self._seed, self.has_samplers = seed, False
        self._received: dict[str, bytes] = {}
        self._values: dict[str, float | Callable[[], float]] = {}

    def receive(self, data: bytes) -> bool:
        """Read a message's side channel data, and return whether it had any parameters."""
        bodies = [
            body for channel, body in _channel_messages(data) if channel == _PARAMETERS_CHANNEL
        ]
        for body in bodies:
            reader = _Reader(body)
            name = reader.take(reader.number("i")).decode("ascii", "replace")
            # Each curriculum lesson resends all parameters, which must not restart a sampler.
            if self._received.get(name) != body:
                fixed = reader.number("i") == _FIXED
                self._values[name] = reader.number("f") if fixed else self._sampler(name, reader)
                self._received[name] = body
            self.has_samplers = any(map(callable, self._values.values()))
        return bool(bodies)

    def draw(self) -> dict[str, float]:
        """The value of each parameter, with a new one from each sampler."""
        return {name: it() if callable(it) else it for name, it in self._values.items()}

    def _sampler(self, name: str, reader: "_Reader") -> Callable[[], float]:
        seeds = [reader.number("I"), self._seed % 2**32, *name.encode()]
        random, kind = np.random.default_rng(seeds), reader.number("i")
        if kind not in (_UNIFORM, _GAUSSIAN, _MULTI_RANGE):
            raise ValueError(f"the parameter {name!r} has a sampler of the unknown kind {kind}")
        count = reader.number("i") if kind == _MULTI_RANGE else 2
        values = np.frombuffer(reader.take(4 * count), "<f4").astype(float)
        if kind == _GAUSSIAN:
            return lambda: float(values[0] + values[1] * random.normal())
        low, high = values.reshape(-1, 2).T
        widths = high - low
        weights = widths / widths.sum() if widths.any() else None

        def draw() -> float:
            i = random.choice(len(low), p=weights)
            return float(random.uniform(low[i], high[i]))

        return draw


def _channel_messages(data: bytes) -> Iterator[tuple[bytes, bytes]]:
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

    def number(self, code: str) -> Any:
        return struct.unpack(f"<{code}", self.take(4))[0]

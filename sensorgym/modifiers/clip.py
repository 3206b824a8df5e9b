"""The modifier ``clip``."""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from typing import ClassVar

import numpy as np

from sensorgym._base.arrays import Array
from sensorgym._numba import kernel
from sensorgym.core.binding import Context
from sensorgym.core.modifier import Modifier
from sensorgym.core.runtime import Runtime
from sensorgym.core.spec import ObservationSpec, range_of
from sensorgym.modifiers._amounts import Amount, check_amount
from sensorgym.modifiers._elementwise import ShapingRuntime, element_amounts, label_of
from sensorgym.modifiers.scale import ScaleRuntime


@dataclass(frozen=True, repr=False)
class Clip(Modifier):
    _method: ClassVar[str] = "clip"

    low: Amount | None = None
    high: Amount | None = None

    def __post_init__(self) -> None:
        super().__post_init__()
        self._check(check_amount, "low", infinity=-math.inf)
        self._check(check_amount, "high", infinity=math.inf)
        if self.low is None and self.high is None:
            raise ValueError(f"{self._owner} needs low, high or both")
        if isinstance(self.low, float) and isinstance(self.high, float) and self.low > self.high:
            found = f"{self.low:g} and {self.high:g}"
            raise ValueError(f"{self._owner}: low must not be above high, found {found}")

    def _bind(self, context: Context) -> Runtime:
        inner = context.bind(self.sensor)
        return (_ScaleAndClip if isinstance(inner, ScaleRuntime) else _ClipRuntime)(self, inner)

    def _limits(self, inner: Runtime) -> ObservationSpec:
        """A spec whose bounds are the limits, as near as the dtype can hold them."""
        spec = inner.spec
        (low, high), _ = element_amounts(self, inner, low=-math.inf, high=math.inf)
        least, most = (low, high) if spec.dtype.kind == "f" else (np.ceil(low), np.floor(high))
        bottom, top = range_of(spec.dtype)
        for i in np.flatnonzero(np.maximum(least, bottom) > np.minimum(most, top))[:1]:
            raise ValueError(
                f"{self._owner}: low and high must leave {label_of(spec, i)!r} some value that "
                f"{spec.dtype} holds, found {low[i]:g} and {high[i]:g}"
            )
        return spec.replace(low=least.reshape(spec.shape), high=most.reshape(spec.shape))


@kernel
def _clip(frames: Array, low: Array, high: Array, out: Array) -> None:
    source, target = frames.reshape(-1), out.reshape(-1)
    for first in range(0, len(source), len(low)):
        run, result = source[first : first + len(low)], target[first:]
        for i in range(len(run)):
            value = low[i] if run[i] < low[i] else run[i]
            result[i] = high[i] if value > high[i] else value


class _ClipRuntime(ShapingRuntime):
    def __init__(self, sensor: Clip, inner: Runtime) -> None:
        spec, limits = inner.spec, sensor._limits(inner)
        low, high = self._low, self._high = limits.low.flatten(), limits.high.flatten()
        least, most = (np.clip(end.ravel(), low, high) for end in (spec.low, spec.high))
        super().__init__(sensor, inner, least, most, spec.dtype, (low > 0) | (high < 0))
        self._tiled = self.tiled(low), self.tiled(high)

    def update(self) -> None:
        self.inner.update()
        _clip(self.inner.out, *self._tiled, self.out)
        self.clear_absent(self.inner.out, self.out)

    def readings(self, row: int, values: Array) -> Iterator[tuple[Runtime, Array]]:
        """Draw a clipped value as it was measured, so that no ray seems to hit at the limit."""
        own = self.inner.out[row]
        plain = np.where(values <= self._low, np.minimum(values, own), values)
        plain = np.where(values >= self._high, np.maximum(plain, own), plain)
        return self.inner.readings(row, self.without_absent(values, plain))


class _ScaleAndClip(_ClipRuntime):
    """Does the ``scale`` inside it in the same pass."""

    inner: ScaleRuntime

    def update(self) -> None:
        self.inner.update_into(self, *self._tiled)
        self.clear_absent(self.inner.inner.out, self.out)

    def readings(self, row: int, values: Array) -> Iterator[tuple[Runtime, Array]]:
        self.inner.catch_up()
        return super().readings(row, values)

"""The modifier ``scale``."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import ClassVar

import numpy as np

from sensorgym._base.arrays import Array
from sensorgym._numba import kernel
from sensorgym.core.binding import Context
from sensorgym.core.modifier import Modifier
from sensorgym.core.runtime import Runtime
from sensorgym.modifiers._amounts import Amount, check_amount
from sensorgym.modifiers._elementwise import ShapingRuntime, element_amounts, label_of
from sensorgym.sources.step_inputs import HOLD


@dataclass(frozen=True, repr=False)
class Scale(Modifier):
    _method: ClassVar[str] = "scale"

    factor: Amount
    shift: Amount = 0

    def __post_init__(self) -> None:
        super().__post_init__()
        self._check(check_amount, "factor", "shift")

    def _bind(self, context: Context) -> Runtime:
        return ScaleRuntime(self, context.bind(self.sensor))


@kernel
def _scale(
    frames: Array, factor: Array, shift: Array, low: Array | None, high: Array | None, out: Array
) -> bool:
    """Scale, then clip if there are limits. Returns whether every result is finite."""
    infinite = np.int32(0)
    source, target = frames.reshape(-1), out.reshape(-1)
    for first in range(0, len(source), len(factor)):
        run, result = source[first : first + len(factor)], target[first:]
        for i in range(len(run)):
            value = np.float32(run[i] * factor[i] + shift[i])
            if low is not None:
                value = low[i] if value < low[i] else value
            if high is not None:
                value = high[i] if value > high[i] else value
            result[i] = value
            infinite = np.int32(infinite | np.int32(abs(value) == np.float32(np.inf)))
    return not infinite


class ScaleRuntime(ShapingRuntime):
    def __init__(self, sensor: Scale, inner: Runtime) -> None:
        spec = inner.spec
        (factor, shift), _ = element_amounts(sensor, inner, factor=1, shift=0)
        self._factor, self._shift = factor, shift
        with np.errstate(over="ignore"):
            ends = [
                np.where(factor, end.ravel(), 0) * factor + shift for end in (spec.low, spec.high)
            ]
        super().__init__(
            sensor, inner, np.minimum(*ends), np.maximum(*ends), np.float32, shift != 0
        )
        self._tiled = self.tiled(factor), self.tiled(shift)

    def update(self) -> None:
        self.update_into(self, None, None)

    def update_into(self, target: ShapingRuntime, low: Array | None, high: Array | None) -> None:
        """Update, and write to ``target``. A ``clip`` gives its `tiled` limits, to save a pass."""
        self.inner.update()
        frames, out = self.inner.out, target.out
        is_finite = _scale(frames, *self._tiled, low, high, out)
        self.clear_absent(frames, out)
        if not is_finite:
            for row, i in np.argwhere(np.isinf(out) & (self.inputs.mode != HOLD)[:, None])[:1]:
                found = f"{frames[row, i]:g} × {self._factor[i]:g} + {self._shift[i]:g}"
                raise self.error(row, f"{label_of(self.spec, i)!r} must fit float32, found {found}")

    def catch_up(self) -> None:
        """Fill `out` for an overlay. It is stale while a ``clip`` takes the results instead."""
        _scale(self.inner.out, *self._tiled, None, None, self.out)
        self.clear_absent(self.inner.out, self.out)

    def readings(self, row: int, values: Array) -> Iterator[tuple[Runtime, Array]]:
        plain = self.inner.out[row].astype(np.float64)
        changed = (values != self.out[row]) & (self._factor != 0)  # by a later modifier
        np.divide(values - self._shift, self._factor, out=plain, where=changed)
        return self.inner.readings(row, self.without_absent(values, plain))

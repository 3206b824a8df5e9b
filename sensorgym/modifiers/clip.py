"""``.clip``: keeps each element within limits."""

import math
from dataclasses import dataclass
from typing import ClassVar

import numpy as np

from sensorgym._base.arrays import Array
from sensorgym._jit import light_kernel
from sensorgym.core.batch import Batch
from sensorgym.core.sensor import Amount
from sensorgym.core.spec import ObservationSpec, label_of, range_of
from sensorgym.modifiers._amounts import check_amount, element_amounts
from sensorgym.modifiers._elementwise import (
    Elementwise,
    tiled,
    undone_where_present,
    with_bounds,
    zero_absent,
)


@dataclass(frozen=True, repr=False)
class Clip(Elementwise):
    """See `Sensor.clip`."""

    _method: ClassVar[str] = "clip"
    skippable: ClassVar[bool] = True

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

    def prepare_batch(self, batch: Batch) -> ObservationSpec:
        spec, prepared = batch.include(self.sensor), batch.prepared
        amounts = {"low": (self.low, -math.inf), "high": (self.high, math.inf)}
        low, high = element_amounts(self._owner, spec, **amounts)
        least, most = (low, high) if spec.dtype.kind == "f" else (np.ceil(low), np.floor(high))
        bottom, top = range_of(spec.dtype)
        for i in np.flatnonzero(np.maximum(least, bottom) > np.minimum(most, top))[:1]:
            raise batch.error(
                f"low and high must leave {label_of(spec, i)!r} some value that {spec.dtype} "
                f"holds, found {low.flat[i]:g} and {high.flat[i]:g}"
            )
        limits = spec.replace(
            low=least, high=most
        )  # A spec casts them as well as the dtype allows.
        prepared.low, prepared.high = limits.low.copy(), limits.high.copy()
        prepared.lows, prepared.highs = tiled(batch, prepared.low), tiled(batch, prepared.high)
        low, high = (np.clip(end, prepared.low, prepared.high) for end in (spec.low, spec.high))
        moves_zero = (prepared.low > 0) | (prepared.high < 0)
        prepared.moves_absent = bool(spec.entities and moves_zero.any())
        return with_bounds(spec, low, high, spec.dtype, moves_zero)

    def transform(self, batch: Batch, values: Array, out: Array) -> None:
        clipped = batch.xp.clip(values, batch.prepared.low, batch.prepared.high)
        out[...] = zero_absent(batch, clipped)

    def transform_numpy(self, batch: Batch, values: Array, out: Array) -> None:
        _clip(values, batch.prepared.lows, batch.prepared.highs, out)
        if batch.prepared.moves_absent:
            out[...] = zero_absent(batch, out)

    def undo_transform(self, batch: Batch, values: Array, measured: Array) -> Array:
        """A clipped value is drawn as it was measured, so that no ray seems to hit at the limit."""
        low, high = batch.prepared.low.ravel(), batch.prepared.high.ravel()
        undone = np.where(values <= low, np.minimum(values, measured), values)
        undone = np.where(values >= high, np.maximum(undone, measured), undone)
        return undone_where_present(batch, values, undone)


@light_kernel
def _clip(readings: Array, lows: Array, highs: Array, out: Array) -> None:
    values, results = readings.reshape(-1), out.reshape(-1)
    for first in range(0, len(values), len(lows)):
        run, result = values[first : first + len(lows)], results[first:]
        for i in range(len(run)):
            value = lows[i] if run[i] < lows[i] else run[i]
            result[i] = highs[i] if value > highs[i] else value

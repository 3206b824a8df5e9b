"""``.scale``: x × factor + shift."""

from dataclasses import dataclass
from typing import ClassVar

import numpy as np

from sensorgym._base.arrays import Array
from sensorgym._jit import light_kernel
from sensorgym.core.batch import Batch
from sensorgym.core.sensor import Amount
from sensorgym.core.spec import ObservationSpec, label_of
from sensorgym.modifiers._amounts import check_amount, element_amounts
from sensorgym.modifiers._elementwise import (
    Elementwise,
    tiled,
    undone_where_present,
    with_bounds,
    zero_absent,
)


@dataclass(frozen=True, repr=False)
class Scale(Elementwise):
    """See `Sensor.scale`."""

    _method: ClassVar[str] = "scale"
    skippable: ClassVar[bool] = True

    factor: Amount
    shift: Amount = 0

    def __post_init__(self) -> None:
        super().__post_init__()
        self._check(check_amount, "factor", "shift")

    def prepare_batch(self, batch: Batch) -> ObservationSpec:
        spec, prepared = batch.include(self.sensor), batch.prepared
        amounts = {"factor": (self.factor, 1), "shift": (self.shift, 0)}
        prepared.factor, prepared.shift = factor, shift = element_amounts(
            self._owner, spec, **amounts
        )
        prepared.factors, prepared.shifts = tiled(batch, factor), tiled(batch, shift)
        prepared.moves_absent = bool(spec.entities and shift.any())
        with np.errstate(over="ignore"):
            ends = [np.where(factor, end, 0) * factor + shift for end in (spec.low, spec.high)]
        return with_bounds(spec, np.minimum(*ends), np.maximum(*ends), np.float32, shift != 0)

    def transform(self, batch: Batch, values: Array, out: Array) -> None:
        if batch.xp is not np:  # Other libraries' values may not be read back.
            out[...] = _scaled(batch, values)
            return
        with np.errstate(over="ignore"):
            out[...] = _scaled(batch, values)
        _refuse_overflow(batch, values, out[...])

    def transform_numpy(self, batch: Batch, values: Array, out: Array) -> None:
        is_finite = _scale(values, batch.prepared.factors, batch.prepared.shifts, out)
        if batch.prepared.moves_absent:
            out[...] = zero_absent(batch, out)
        if not is_finite:
            _refuse_overflow(batch, values, out)

    def undo_transform(self, batch: Batch, values: Array, measured: Array) -> Array:
        factor, shift = batch.prepared.factor.ravel(), batch.prepared.shift.ravel()
        # A value that no later modifier has changed is drawn exactly as it was measured.
        is_changed = (values != np.float32(measured * factor + shift)) & (factor != 0)
        undone = np.divide(values - shift, factor, out=measured.copy(), where=is_changed)
        return undone_where_present(batch, values, undone)


def _scaled(batch: Batch, values: Array) -> Array:
    xp, prepared = batch.xp, batch.prepared
    scaled = xp.astype(values, prepared.factor.dtype, copy=False) * prepared.factor + prepared.shift
    return zero_absent(batch, xp.astype(scaled, xp.float32, copy=False))


def _refuse_overflow(batch: Batch, values: Array, out: Array) -> None:
    for row, i in np.argwhere(np.isinf(out.reshape(len(out), -1)))[:1]:
        prepared = batch.prepared
        found = (
            f"{values[row].flat[i]:g} × {prepared.factor.flat[i]:g} + {prepared.shift.flat[i]:g}"
        )
        raise batch.error(f"{label_of(batch.spec, i)!r} must fit float32, found {found}", row)


@light_kernel
def _scale(readings: Array, factors: Array, shifts: Array, out: Array) -> bool:
    """Returns whether every result is finite."""
    values, results, overflows = readings.reshape(-1), out.reshape(-1), np.int32(0)
    for first in range(0, len(values), len(factors)):
        run, result = values[first : first + len(factors)], results[first:]
        for i in range(len(run)):
            result[i] = value = np.float32(run[i] * factors[i] + shifts[i])
            overflows = np.int32(overflows | np.int32(abs(value) == np.float32(np.inf)))
    return not overflows

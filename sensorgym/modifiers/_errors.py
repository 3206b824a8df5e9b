"""`AddsErrors`: what ``noise`` and ``bias`` share."""

from dataclasses import dataclass

import numpy as np

from sensorgym._base.arrays import Array
from sensorgym._jit import light_kernel
from sensorgym.core.batch import Batch
from sensorgym.core.sensor import Amount
from sensorgym.core.spec import ObservationSpec, range_of
from sensorgym.modifiers._amounts import check_amount
from sensorgym.modifiers._elementwise import KeepsMisses, present_or_none


@dataclass(frozen=True, repr=False)
class AddsErrors(KeepsMisses, abstract=True):
    """Adds an error to each element, within its bounds.

    A value that the env gave outside its own space is not pulled back to the bounds.
    """

    std: Amount = 0

    def __post_init__(self) -> None:
        super().__post_init__()
        self._check(check_amount, "std", least=0)

    def _prepare_errors(self, batch: Batch, spec: ObservationSpec, scale: Array) -> None:
        """An element's error is its ``scale`` times what is drawn. At 0 it is left as it is."""
        prepared = batch.prepared
        prepared.scale, prepared.marks = scale, self.miss_marks(spec)
        prepared.low, prepared.high = (
            np.nan_to_num(it).astype(np.float64, "C") for it in (spec.low, spec.high)
        )
        prepared.limits = tuple(map(float, range_of(spec.dtype)))
        prepared.is_whole = spec.dtype.kind != "f"
        prepared.is_bounded = bool(np.isfinite(spec.low).any() or np.isfinite(spec.high).any())
        prepared.changes_all = bool((scale > 0).all()) and not spec.entities

    def _add(self, batch: Batch, values: Array, drawn: Array, out: Array) -> None:
        xp, prepared = batch.xp, batch.prepared
        clean = xp.astype(values, prepared.scale.dtype, copy=False)
        noisy = clean + prepared.scale * drawn
        noisy = xp.clip(xp.round(noisy) if prepared.is_whole else noisy, *prepared.limits)
        if prepared.is_bounded:
            is_inside = xp.clip(clean, prepared.low, prepared.high) == clean
            noisy = xp.where(is_inside, xp.clip(noisy, prepared.low, prepared.high), noisy)
        noisy = xp.astype(noisy, values.dtype, copy=False)
        if not prepared.changes_all:
            noisy = xp.where((prepared.scale > 0) & batch.present, noisy, values)
        if prepared.marks is not None:
            noisy = xp.where(xp.take(values, prepared.marks, axis=1) < 1, noisy, values)
        out[...] = noisy

    def _add_numpy(self, batch: Batch, values: Array, drawn: Array, out: Array) -> None:
        prepared = batch.prepared
        _add(
            values,
            drawn,
            present_or_none(batch),
            prepared.marks,
            prepared.scale,
            prepared.low,
            prepared.high,
            prepared.limits,
            prepared.is_whole,
            out,
        )


@light_kernel
def _add(
    readings: Array,
    draws: Array,
    present: Array | None,
    marks: Array | None,
    scales: Array,
    lows: Array,
    highs: Array,
    limits: tuple[float, float],
    is_whole: bool,
    out: Array,
) -> None:
    scale, low, high, size = scales.reshape(-1), lows.reshape(-1), highs.reshape(-1), scales.size
    values, drawn = readings.reshape(-1, size), draws.reshape(-1, size)
    result = out.reshape(-1, size)
    for row in range(len(values)):
        for i in range(size):
            clean = values[row, i]
            noisy = clean + scale[i] * drawn[row, i]
            noisy = np.rint(noisy) if is_whole else noisy
            least, most = (low[i], high[i]) if low[i] <= clean <= high[i] else limits
            result[row, i] = clean
            is_there = present is None or present[row, i]
            if scale[i] > 0 and is_there and (marks is None or values[row, marks[i]] < 1):
                result[row, i] = min(max(noisy, least), most)

"""`AddsErrors`: what ``noise`` and ``bias`` share."""

from dataclasses import dataclass

import numpy as np

from sensorgym._base.arrays import Array
from sensorgym._jit import light_kernel
from sensorgym.core.batch import Batch
from sensorgym.core.sensor import Amount
from sensorgym.core.spec import ObservationSpec, range_of
from sensorgym.modifiers._amounts import check_amount, element_amounts
from sensorgym.modifiers._elementwise import Elementwise, present_or_none


@dataclass(frozen=True, repr=False)
class AddsErrors(Elementwise, abstract=True):
    """Adds ``std`` times a standard normal number to each element, within its bounds.

    A value that the env gave outside its own space is not pulled back to the bounds.
    """

    std: Amount

    def __post_init__(self) -> None:
        super().__post_init__()
        self._check(check_amount, "std", least=0)

    def prepare_batch(self, batch: Batch) -> ObservationSpec:
        spec, prepared = batch.include(self.sensor), batch.prepared
        (prepared.std,) = element_amounts(self._owner, spec, std=(self.std, 0))
        prepared.low, prepared.high = (
            np.nan_to_num(it).astype(np.float64, "C") for it in (spec.low, spec.high)
        )
        prepared.limits = tuple(map(float, range_of(spec.dtype)))
        prepared.is_whole = spec.dtype.kind != "f"
        return spec

    def _add(self, batch: Batch, values: Array, normals: Array, out: Array) -> None:
        xp, prepared = batch.xp, batch.prepared
        clean = xp.astype(values, prepared.std.dtype)
        noisy = clean + prepared.std * normals
        noisy = xp.round(noisy) if prepared.is_whole else noisy
        is_inside = (clean >= prepared.low) & (clean <= prepared.high)
        noisy = xp.where(
            is_inside, xp.clip(noisy, prepared.low, prepared.high), xp.clip(noisy, *prepared.limits)
        )
        out[...] = xp.where(
            (prepared.std > 0) & batch.present, xp.astype(noisy, values.dtype), values
        )

    def _add_numpy(self, batch: Batch, values: Array, normals: Array, out: Array) -> None:
        prepared, present = batch.prepared, present_or_none(batch)
        _add(
            values,
            normals,
            present,
            prepared.std,
            prepared.low,
            prepared.high,
            prepared.limits,
            prepared.is_whole,
            out,
        )


@light_kernel
def _add(
    readings: Array,
    normals: Array,
    present: Array | None,
    stds: Array,
    lows: Array,
    highs: Array,
    limits: tuple[float, float],
    is_whole: bool,
    out: Array,
) -> None:
    std, low, high, size = stds.reshape(-1), lows.reshape(-1), highs.reshape(-1), stds.size
    values, drawn = readings.reshape(-1, size), normals.reshape(-1, size)
    result = out.reshape(-1, size)
    for row in range(len(values)):
        for i in range(size):
            clean = values[row, i]
            noisy = clean + std[i] * drawn[row, i]
            noisy = np.rint(noisy) if is_whole else noisy
            least, most = (low[i], high[i]) if low[i] <= clean <= high[i] else limits
            result[row, i] = clean
            if std[i] > 0 and (present is None or present[row, i]):
                result[row, i] = min(max(noisy, least), most)

"""``.dropout``: replaces elements at random."""

from dataclasses import dataclass
from typing import ClassVar

import numpy as np

from sensorgym._base import checks
from sensorgym._base.arrays import Array
from sensorgym.core.batch import Batch
from sensorgym.core.sensor import Amount
from sensorgym.core.spec import ObservationSpec, label_of, range_of
from sensorgym.modifiers._amounts import check_amount, element_amounts, elements_of
from sensorgym.modifiers._elementwise import KeepsMisses

_LAST = "last"


@dataclass(frozen=True, repr=False)
class Dropout(KeepsMisses):
    """See `Sensor.dropout`."""

    _method: ClassVar[str] = "dropout"

    p: Amount
    fill: Amount | str = 0

    def __post_init__(self) -> None:
        super().__post_init__()
        self._check(check_amount, "p", least=0, most=1)
        if isinstance(self.fill, str):
            self._check(checks.choice, "fill", options=(_LAST,))
        else:
            self._check(check_amount, "fill")

    def prepare_batch(self, batch: Batch) -> ObservationSpec:
        spec, prepared = batch.include(self.sensor), batch.prepared
        prepared.low, prepared.high = spec.low, spec.high
        if isinstance(self.fill, str):
            (prepared.chance,) = element_amounts(self._owner, spec, p=(self.p, 0))
            return spec
        chance, fill = element_amounts(self._owner, spec, p=(self.p, 0), fill=(self.fill, 0))
        chosen = elements_of(self.p, spec)  # Even a p of 0 widens their bounds.
        is_whole, (bottom, top) = spec.dtype.kind != "f", range_of(spec.dtype)
        misfit = (fill < bottom) | (fill > top) | (is_whole & (fill % 1 != 0))
        for i in np.flatnonzero(misfit & chosen)[:1]:
            raise batch.error(
                f"the fill of {label_of(spec, i)!r} must be a value that {spec.dtype} holds, found "
                f"{fill.flat[i]:g}."
                + (" After .scale(), a reading is float32." if is_whole else "")
            )
        prepared.chance, prepared.fill = chance, np.where(chosen, fill, 0).astype(spec.dtype)
        return spec.replace(
            low=np.where(chosen, np.minimum(spec.low, prepared.fill), spec.low),
            high=np.where(chosen, np.maximum(spec.high, prepared.fill), spec.high),
        )

    def transform(self, batch: Batch, values: Array, out: Array) -> None:
        if self.fill != _LAST:
            present = batch.present if batch.spec.entities else None
            out[...] = self._dropped(batch, values, present, batch.prepared.fill)
            return
        last = batch.state("last", batch.spec.shape, dtype=values.dtype)
        has_last = batch.state("has last", batch.spec.shape, dtype=batch.xp.bool)  # False at reset
        last[...] = self._dropped(batch, values, has_last[...] & batch.present, last[...])
        has_last[...] = batch.present
        out[...] = last[...]

    def _dropped(self, batch: Batch, values: Array, may_drop: Array | None, fill: Array) -> Array:
        if not batch.corruption:
            return values
        is_dropped = batch.uniform(batch.spec.shape) < batch.prepared.chance
        is_dropped = is_dropped if may_drop is None else is_dropped & may_drop
        result: Array = batch.xp.where(is_dropped, fill, values)
        return result

    def undo_transform(self, batch: Batch, values: Array, measured: Array) -> Array:
        """A fill that the sensor could not have measured is drawn at the nearer bound."""
        within: Array = np.clip(values, batch.prepared.low.ravel(), batch.prepared.high.ravel())
        return within

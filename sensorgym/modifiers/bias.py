"""``.bias``: an error that lasts for an episode."""

from dataclasses import KW_ONLY, dataclass
from typing import ClassVar

import numpy as np

from sensorgym._base.arrays import Array
from sensorgym.core.batch import Batch
from sensorgym.core.sensor import Amount
from sensorgym.core.spec import ObservationSpec
from sensorgym.modifiers._amounts import check_amount, element_amounts
from sensorgym.modifiers._errors import AddsErrors


@dataclass(frozen=True, repr=False)
class Bias(AddsErrors):
    """See `Sensor.bias`. It draws even with corruption off, which may be turned on at any step."""

    _method: ClassVar[str] = "bias"
    skippable: ClassVar[bool] = True

    _: KW_ONLY
    mean: Amount = 0

    def __post_init__(self) -> None:
        super().__post_init__()
        self._check(check_amount, "mean")

    def prepare_batch(self, batch: Batch) -> ObservationSpec:
        spec, prepared = batch.include(self.sensor), batch.prepared
        std, mean = element_amounts(self._owner, spec, std=(self.std, 0), mean=(self.mean, 0))
        prepared.std, prepared.mean = std, mean
        self._prepare_errors(batch, spec, ((std > 0) | (mean != 0)) * 1.0)
        return spec

    def transform(self, batch: Batch, values: Array, out: Array) -> None:
        errors, drawn = batch.state("errors", batch.spec.shape), self._draw(batch)
        errors[...] = batch.xp.where(batch.per_row(batch.began, drawn), drawn, errors[...])
        if batch.corruption:
            self._add(batch, values, errors[...], out)
        else:
            out[...] = values

    def transform_numpy(self, batch: Batch, values: Array, out: Array) -> None:
        errors, began = batch.state("errors", batch.spec.shape), batch.began
        if np.count_nonzero(began):  # Only an episode's first draw is used.
            errors[began] = self._draw(batch)[began]
        if batch.corruption:
            self._add_numpy(batch, values, errors, out)
        else:
            out[...] = values

    def _draw(self, batch: Batch) -> Array:
        errors: Array = batch.prepared.mean + batch.prepared.std * batch.normal(batch.spec.shape)
        return errors

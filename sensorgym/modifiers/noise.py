"""``.noise``: a Gaussian error that is drawn at each step."""

from dataclasses import dataclass
from typing import ClassVar

from sensorgym._base.arrays import Array
from sensorgym.core.batch import Batch
from sensorgym.modifiers._errors import AddsErrors


@dataclass(frozen=True, repr=False)
class Noise(AddsErrors):
    """See `Sensor.noise`."""

    _method: ClassVar[str] = "noise"

    def transform(self, batch: Batch, values: Array, out: Array) -> None:
        if batch.corruption:
            self._add(batch, values, batch.normal(batch.spec.shape), out)
        else:
            out[...] = values

    def transform_numpy(self, batch: Batch, values: Array, out: Array) -> None:
        if batch.corruption:
            self._add_numpy(batch, values, batch.normal(batch.spec.shape), out)
        else:
            out[...] = values

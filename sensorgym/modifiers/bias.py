"""``.bias``: a Gaussian error that is drawn once an episode."""

from dataclasses import dataclass
from typing import ClassVar

import numpy as np

from sensorgym._base.arrays import Array
from sensorgym.core.batch import Batch
from sensorgym.modifiers._errors import AddsErrors


@dataclass(frozen=True, repr=False)
class Bias(AddsErrors):
    """See `Sensor.bias`. It draws even with corruption off, which may be turned on at any step."""

    _method: ClassVar[str] = "bias"
    skippable: ClassVar[bool] = True

    def transform(self, batch: Batch, values: Array, out: Array) -> None:
        normals, drawn = batch.state("normals", batch.spec.shape), batch.normal(batch.spec.shape)
        normals[...] = batch.xp.where(batch.per_row(batch.began, drawn), drawn, normals[...])
        if batch.corruption:
            self._add(batch, values, normals[...], out)
        else:
            out[...] = values

    def transform_numpy(self, batch: Batch, values: Array, out: Array) -> None:
        normals, began = batch.state("normals", batch.spec.shape), batch.began
        if np.count_nonzero(
            began
        ):  # Only an episode's first draw is used, so others can be left out.
            normals[began] = batch.normal(batch.spec.shape)[began]
        if batch.corruption:
            self._add_numpy(batch, values, normals, out)
        else:
            out[...] = values

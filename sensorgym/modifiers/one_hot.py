"""``.one_hot``: turns whole numbers into planes of zeros and ones."""

import math
from dataclasses import dataclass
from typing import ClassVar

import numpy as np

from sensorgym._base import checks
from sensorgym._base.arrays import Array
from sensorgym.core.batch import Batch
from sensorgym.core.labels import Coded, Labels, Options
from sensorgym.core.modifier import Modifier
from sensorgym.core.spec import (
    CHANNELS_LAST,
    DimensionProperty,
    ObservationSpec,
    is_image,
    label_axis,
    label_of,
    make_spec,
    structure_of,
)

_MOST = 2**24  # Up to here, float32 holds every whole number.


@dataclass(frozen=True, repr=False)
class OneHot(Modifier):
    """See `Sensor.one_hot`."""

    _method: ClassVar[str] = "one_hot"
    skippable: ClassVar[bool] = True
    unchecked: ClassVar[bool] = True

    n: int

    def __post_init__(self) -> None:
        super().__post_init__()
        self._check(checks.count, "n")
        checks.number(self._owner, "n", self.n, most=_MOST)
        self._check_size(self.sensor._least_size * self.n)

    def prepare_batch(self, batch: Batch) -> ObservationSpec:
        inner, prepared = batch.include(self.sensor), batch.prepared
        if inner.entities:
            raise batch.error(
                "it takes no list of entities, whose absent rows would read as the number 0"
            )
        shape, properties, axis = inner.shape, inner.dimension_properties, label_axis(inner)
        if not (is_image(inner) and shape[axis] == 1):
            properties = CHANNELS_LAST if len(shape) == 2 else (*properties, DimensionProperty.NONE)
            shape, axis = (*shape, 1), len(shape)
        fields = {"low": 0, "high": 1, "labels": self._labels(inner), "continuous": False}
        spec = make_spec(
            self._owner,
            ObservationSpec,
            (*shape[:axis], self.n, *shape[axis + 1 :]),
            dimension_properties=properties,
            **fields,
        )
        prepared.inner, prepared.shape, prepared.axis = inner, shape, 1 + axis
        after = [1] * (len(shape) - 1 - axis)
        prepared.numbers = np.arange(self.n, dtype=np.float32).reshape(-1, *after)
        return spec

    def transform(self, batch: Batch, values: Array, out: Array) -> None:
        xp, prepared = batch.xp, batch.prepared
        numbers = xp.astype(xp.reshape(values, (-1, *prepared.shape)), xp.float32)
        is_hot = numbers == prepared.numbers
        out[...] = xp.astype(is_hot, xp.float32)
        if xp is np:
            if np.count_nonzero(is_hot) < values.size:
                self._refuse(batch, values)
        else:  # Other libraries' values may not be read back. An `Agent` looks for this NaN.
            fits = xp.reshape(xp.any(is_hot, axis=prepared.axis), (-1, prepared.inner.size))
            misfit = batch.state("misfit", dtype=xp.float32)
            misfit[...] = xp.where(xp.all(fits, axis=1), xp.zeros_like(misfit[...]), math.nan)

    def _labels(self, inner: ObservationSpec) -> Labels:
        """What the numbers stand for, if the sensor says so, and else the numbers."""
        labels = structure_of(inner)
        if not isinstance(labels, Coded):
            return Options("", range(self.n))
        if self.n < len(labels.meanings):
            raise ValueError(
                f"{self._owner}: its numbers run from 0 to {len(labels.meanings) - 1}, so n must "
                f"be at least {len(labels.meanings)}, found {self.n}"
            )
        spare = (f"({i})" for i in range(len(labels.meanings), self.n))
        return Options("", (*labels.meanings, *spare))

    def _refuse(self, batch: Batch, values: Array) -> None:
        flat, inner = values.reshape(len(values), -1), batch.prepared.inner
        row, i = np.argwhere(~np.isin(flat.astype(np.float32), batch.prepared.numbers))[0]
        place = list(map(int, np.unravel_index(i, inner.shape)))
        at = repr(label_of(inner, i)) if len(place) == 1 else place
        raise batch.error(
            f"expected whole numbers from 0 to {self.n - 1}, found {flat[row, i].item():g} at {at}",
            row,
        )

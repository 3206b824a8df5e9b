"""`Elementwise`: the base of the modifiers whose element i comes from the sensor's element i."""

from dataclasses import dataclass
from typing import Any, ClassVar

import numpy as np

from sensorgym._base.arrays import Array
from sensorgym.core.batch import Batch
from sensorgym.core.batch_sensor import BatchSensor
from sensorgym.core.modifier import Modifier
from sensorgym.core.spec import ObservationSpec

_LONG_LOOP = 512  # elements


@dataclass(frozen=True, repr=False)
class Elementwise(Modifier, abstract=True):
    """A modifier that keeps the shape and the labels, and stays within the spec that it gives."""

    unchecked: ClassVar[bool] = True

    def trace_elements(self, batch: Batch) -> Array:
        return np.arange(batch.spec.size)


@dataclass(frozen=True, repr=False)
class KeepsMisses(Elementwise, abstract=True):
    """A modifier after which a ray that hit nothing still reads as one."""

    def miss_marks(self, spec: ObservationSpec) -> Array | None:
        return self.sensor.miss_marks(spec) if isinstance(self.sensor, BatchSensor) else None


def with_bounds(
    spec: ObservationSpec, low: Array, high: Array, dtype: Any, moves_zero: Array
) -> ObservationSpec:
    """The spec with other bounds, which still hold the zeros of absent entities.

    Args:
        moves_zero: For each element, whether the modifier turns 0 into another number.
    """
    if spec.entities:
        moved = moves_zero & (spec.entities.entity.reshape(spec.shape) >= 0)
        low[moved & (low > 0)], high[moved & (high < 0)] = 0, 0
    return spec.replace(dtype=dtype, low=low, high=high)


def tiled(batch: Batch, values: Array) -> Array:
    """The values, flat and repeated for several rows, since a kernel's long loop is faster."""
    return np.tile(values.ravel(), min(len(batch), max(_LONG_LOOP // values.size, 1)))


def zero_absent(batch: Batch, result: Array) -> Array:
    """The result, in which the entities that were absent are zero again."""
    if not batch.spec.entities:
        return result
    kept: Array = batch.xp.where(batch.present, result, batch.xp.zeros_like(result))
    return kept


def present_or_none(batch: Batch) -> Array | None:
    """`Batch.present` with flat rows for a kernel, or None if the reading has no entities."""
    return batch.present.reshape(len(batch), -1) if batch.spec.entities else None


def undone_where_present(batch: Batch, values: Array, undone: Array) -> Array:
    """For `undo_transform`: the undone values, with zeros for the entities that are absent."""
    entities = batch.spec.entities
    return np.where(entities.present(values[None])[0], undone, 0) if entities else undone

"""`ConcatSensor`."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import ClassVar

import numpy as np

from sensorgym._base.arrays import Array
from sensorgym.core.batch import Batch
from sensorgym.core.batch_sensor import BatchSensor
from sensorgym.core.flat import divisor_of, end_to_end, flat_spec
from sensorgym.core.sensor import Sensor, check_sensors, name_of
from sensorgym.core.spec import (
    ObservationSpec,
)


@dataclass(frozen=True, repr=False)
class ConcatSensor(BatchSensor):
    """Several sensors as one float32 vector, in list order; uint8 images are scaled to 0..1.

    Use two of them to give a policy and its critic different views.

    Args:
        sensors: The sensors to join. Their names must differ.

    Examples:
        >>> from sensorgym.sensors import ConcatSensor, SensorSuite, VectorSensor
        >>> parts = [VectorSensor(size=2), VectorSensor("info.fuel", size=1)]
        >>> suite = SensorSuite([ConcatSensor(parts[:1], name="policy"), ConcatSensor(parts)])
        >>> suite.reset([1, 2], {"fuel": 9})
        {'concat': array([1., 2., 9.], dtype=float32), 'policy': array([1., 2.], dtype=float32)}
    """

    sensors: Sequence[Sensor]

    skippable: ClassVar[bool] = True
    unchecked: ClassVar[bool] = True

    def __post_init__(self) -> None:
        super().__post_init__()
        self._set("sensors", check_sensors(self._owner, self.sensors))
        self._check_size(sum(sensor._least_size for sensor in self.sensors))

    @property
    def _inner_sensors(self) -> tuple[Sensor, ...]:
        return tuple(self.sensors)

    def prepare_batch(self, batch: Batch) -> ObservationSpec:
        specs = {name_of(sensor): batch.include(sensor) for sensor in self.sensors}
        batch.prepared.parts = [(spec.size, divisor_of(spec)) for spec in specs.values()]
        return flat_spec(self._owner, specs)

    def write_batch(self, batch: Batch, out: Array) -> None:
        parts = batch.prepared.parts  # It is portable, as modifiers are, since it may hold some.
        out[...] = end_to_end(batch.xp, map(batch.readings, range(len(parts))), parts)

    def trace_elements(self, batch: Batch) -> Array:
        return np.arange(batch.spec.size)

    def undo_transform(self, batch: Batch, values: Array, measured: Array) -> Array:
        sizes, divisors = zip(*batch.prepared.parts, strict=True)
        return np.asarray(values * np.repeat(divisors, sizes))

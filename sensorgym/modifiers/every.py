"""``.every``: takes a reading every so many steps, and holds it in between."""

from dataclasses import dataclass
from typing import ClassVar

from sensorgym._base import checks
from sensorgym._base.arrays import Array
from sensorgym._jit import light_kernel
from sensorgym.core.batch import Batch
from sensorgym.core.spec import ObservationSpec
from sensorgym.modifiers._elementwise import KeepsMisses

_LONGEST = 2**31 - 1  # steps, which is what a clock of 32 bits counts to


@dataclass(frozen=True, repr=False)
class Every(KeepsMisses):
    """See `Sensor.every`."""

    _method: ClassVar[str] = "every"

    steps: int

    def __post_init__(self) -> None:
        super().__post_init__()
        self._check(checks.count, "steps")

    def prepare_batch(self, batch: Batch) -> ObservationSpec:
        batch.prepared.period = min(self.steps, _LONGEST)
        return batch.include(self.sensor, every=batch.prepared.period)

    def transform(self, batch: Batch, values: Array, out: Array) -> None:
        clock = batch.state("clock", dtype=batch.xp.int32)
        held = batch.state("held", batch.spec.shape, dtype=values.dtype)
        held[...] = batch.xp.where(batch.per_row(clock[...] == 0, values), values, held[...])
        clock[...] = (clock[...] + 1) % batch.prepared.period
        out[...] = held[...]

    def transform_numpy(self, batch: Batch, values: Array, out: Array) -> None:
        # Here out still has the reading that is held.
        _take_due(values, batch.state("clock", dtype=batch.xp.int32), batch.prepared.period, out)


@light_kernel
def _take_due(readings: Array, clock: Array, period: int, out: Array) -> None:
    values, result = readings.reshape(len(clock), -1), out.reshape(len(clock), -1)
    for row in range(len(clock)):
        for i in range(values.shape[1] if clock[row] == 0 else 0):
            result[row, i] = values[row, i]
        clock[row] = (clock[row] + 1) % period

"""`RowByRow`: lets a user's `Sensor`, which serves one observer, work as a `BatchSensor`."""

from dataclasses import dataclass

from sensorgym._base.arrays import Array
from sensorgym.core.batch import Batch
from sensorgym.core.batch_sensor import BatchSensor, checked_spec
from sensorgym.core.sensor import Sensor
from sensorgym.core.spec import ENTITIES, ObservationSpec
from sensorgym.core.writer import ObservationWriter, WriteError


@dataclass(frozen=True)
class RowByRow(BatchSensor, abstract=True):
    """Calls a sensor's `Sensor.write` for each row."""

    sensor: Sensor

    def prepare_batch(self, batch: Batch) -> ObservationSpec:
        spec = checked_spec(self.sensor, "spec", self.sensor.spec())
        batch.prepared.writer = ObservationWriter(spec)
        return spec

    def write_batch(self, batch: Batch, out: Array) -> None:
        inputs, writer, spec = batch._inputs, batch.prepared.writer, batch.spec
        memories = batch.state("memory", dtype=object)
        for i, row in enumerate(inputs.live):
            writer._clear()
            writer.memory = memories[i] = memories[i] or {}  # An episode begins with 0 here.
            try:
                returned = self.sensor.write(inputs.step(row), writer)  # type: ignore[func-returns-value]
            except WriteError as error:
                raise type(error)(str(batch.error(error, i))) from error
            if returned is not None:
                raise batch.error("write() must fill the writer, found that it returns a value", i)
            if spec.dimension_properties == ENTITIES:
                if writer._added % spec.shape[1]:
                    message = f"expected rows of {spec.shape[1]} values, found {writer._added}"
                    raise batch.error(message, i)
            elif 0 < writer._added < spec.size and not writer._indexed:
                raise batch.error(f"expected {spec.size} values, found {writer._added}", i)
            out[i] = writer._values

"""Runs a user's `Sensor` subclass, which serves one observer, for each row."""

import contextlib
import copy
from collections.abc import Iterator

import numpy as np

from sensorgym.core.bounds import CheckedRuntime
from sensorgym.core.sensor import Sensor
from sensorgym.core.spec import ENTITIES, ObservationSpec, with_zero
from sensorgym.core.writer import ObservationWriter, WriteError
from sensorgym.sources.step_inputs import RESET, StepInputs


def checked_spec(sensor: Sensor, method: str, spec: object) -> ObservationSpec:
    """The spec that a user's method gave. An entity list's bounds are widened to hold 0."""
    if not isinstance(spec, ObservationSpec):
        raise TypeError(f"{sensor._owner}: {method}() must give an ObservationSpec, found {spec!r}")
    return with_zero(spec) if spec.dimension_properties == ENTITIES else spec


class CustomRuntime(CheckedRuntime):
    """Calls `Sensor.write` for each row."""

    def __init__(self, sensor: Sensor, inputs: StepInputs) -> None:
        spec = checked_spec(sensor, "spec", sensor.spec())
        super().__init__(sensor, inputs, spec)
        self._writer = ObservationWriter(spec)
        self._memories: list[dict[object, object]] = [{} for _ in range(inputs.rows)]

    def update(self) -> None:
        inputs, writer, spec = self.inputs, self._writer, self.spec
        for row in inputs.live:
            if inputs.mode[row] == RESET:
                self._memories[row].clear()
            writer._clear()
            writer.memory = self._memories[row]
            try:
                returned = self.sensor.write(inputs.step(row), writer)  # type: ignore[func-returns-value]
            except WriteError as error:
                raise type(error)(str(self.error(row, error))) from error
            if returned is not None:
                raise self.error(row, "write() must fill the writer, found that it returns a value")
            if spec.dimension_properties == ENTITIES:
                if writer._added % spec.shape[1]:
                    message = f"expected rows of {spec.shape[1]} values, found {writer._added}"
                    raise self.error(row, message)
            elif 0 < writer._added < spec.size and not writer._indexed:
                raise self.error(row, f"expected {spec.size} values, found {writer._added}")
            values = writer._values.reshape(1, -1)
            if spec.dtype.kind == "f":
                self.out[row] = values
            else:
                self.store_whole(row, np.rint(values))
        self.check()

    @contextlib.contextmanager
    def restoring(self, row: int) -> Iterator[None]:
        memory = self._memories[row]
        self._memories[row] = copy.deepcopy(memory)
        try:
            with super().restoring(row):
                yield
        finally:
            self._memories[row] = memory

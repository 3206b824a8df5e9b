"""`BatchSensor`."""

from dataclasses import dataclass
from typing import Any, ClassVar

import numpy as np

from sensorgym._base.arrays import Array
from sensorgym.core.batch import Batch
from sensorgym.core.binding import Context, RuntimeSensor
from sensorgym.core.bounds import CheckedRuntime
from sensorgym.core.custom import checked_spec
from sensorgym.core.runtime import Runtime
from sensorgym.core.sensor import Sensor
from sensorgym.core.spec import ObservationSpec


@dataclass(frozen=True, repr=False, kw_only=True)
class BatchSensor(RuntimeSensor, abstract=True):
    """The base of a sensor of your own that serves all observers in one call, with NumPy.

    Define `spec` and `write_batch`, and give it settings as for a `Sensor`.

    Examples:
        >>> from sensorgym.sensors import BatchSensor, ObservationSpec, SensorSuite
        >>> class Fuel(BatchSensor):
        ...     def spec(self):
        ...         return ObservationSpec.vector(1, low=0, high=1, labels=["fuel"])
        ...
        ...     def write_batch(self, batch, out):
        ...         out[:, 0] = batch.read("info.fuel") / 100
        >>> SensorSuite(Fuel()).reset(info={"fuel": 25})
        array([0.25], dtype=float32)
    """

    _asks_for_spec: ClassVar[bool] = True

    def write_batch(self, batch: Batch, out: Array) -> None:
        """Fill ``out``, which has shape ``(len(batch), *spec.shape)`` and starts as zeros.

        For a spec of whole numbers it holds floats, which are then rounded. A value out of bounds
        is clipped with one warning, infinity stands for the bound, and NaN raises.
        """
        raise NotImplementedError(f"{self._owner} must define write_batch(batch, out)")

    def _bind(self, context: Context) -> Runtime:
        return BatchRuntime(self, context, checked_spec(self, "spec", self.spec()))


class BatchRuntime(CheckedRuntime):
    """Hands the rows that are not on hold to a user's method, and checks what it wrote."""

    method = "write_batch"
    sensor: Any

    def __init__(self, sensor: Sensor, context: Context, spec: ObservationSpec) -> None:
        sensor._check_subclass()
        super().__init__(sensor, context.inputs, spec)
        self.batch = Batch(sensor._owner, self.spec, context)

    @property
    def uses_scene(self) -> bool:  # type: ignore[override]
        return self.batch._queries.used

    @property
    def may_skip(self) -> bool:
        return False

    def update(self) -> None:
        if not self.inputs.live:
            return
        batch, spec, is_float = self.batch, self.spec, self.spec.dtype.kind == "f"
        rows = batch._open()
        out = np.zeros((len(batch), *spec.shape), spec.dtype if is_float else np.float64)
        try:
            returned = self.fill(rows, out)
        except Exception as error:
            error.add_note(
                f"This came from {self.method}() of {self.sensor._owner}, whose out has shape "
                f"{out.shape}: the rows, then the shape of the spec."
            )
            raise
        if returned is not None:
            raise self.error(None, f"{self.method}() must fill out, found that it returns a value")
        batch._close()
        if is_float:
            self.out[rows] = out.reshape(len(out), -1)
            self.check()
        else:
            self.store_whole(self.inputs.live, np.rint(out))

    def state(self) -> list[Array]:
        return [self.out, *self.batch._random.arrays(), *self.batch._states.values()]

    def fill(self, rows: Any, out: Array) -> object:
        """Call the user's method for these rows, and return what it returns."""
        return self.sensor.write_batch(self.batch, out)

"""`Modifier`."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any, ClassVar

import numpy as np

from sensorgym._base.arrays import Array
from sensorgym._base.descriptions import import_path, to_record
from sensorgym.core.batch import Batch
from sensorgym.core.batch_sensor import BatchRuntime
from sensorgym.core.binding import Context, RuntimeSensor
from sensorgym.core.bounds import ROUNDING, CheckedRuntime
from sensorgym.core.custom import checked_spec
from sensorgym.core.runtime import Runtime
from sensorgym.core.sensor import Sensor
from sensorgym.core.spec import ObservationSpec


@dataclass(frozen=True, repr=False)
class Modifier(RuntimeSensor, abstract=True):
    """The base of a sensor that changes the readings of another, and keeps its name.

    For one of your own, define `transform`, and `transform_spec` if the shape, bounds or labels
    change. Give it settings as for a `Sensor`, and pass them after the sensor to modify.

    Args:
        sensor: The sensor whose readings it changes.

    Examples:
        >>> from sensorgym.sensors import Modifier, SensorSuite, VectorSensor
        >>> class Change(Modifier):
        ...     def transform(self, batch, values, out):
        ...         last = batch.state("last", values.shape[1:])
        ...         out[:] = values - last
        ...         last[:] = values
        >>> suite = SensorSuite(Change(VectorSensor(size=1)))
        >>> suite.reset([2.0]), suite.step([5.0])
        (array([2.], dtype=float32), array([3.], dtype=float32))
    """

    _is_modifier: ClassVar[bool] = True
    _method: ClassVar[str] = ""  # The method of `Sensor` that applies a built-in one.

    sensor: Sensor

    def __init_subclass__(cls) -> None:
        super().__init_subclass__()
        if cls._method:
            Sensor._modifiers.setdefault(cls._method, cls)

    def __post_init__(self) -> None:
        self._set("sensor", Sensor._from_record(self.sensor))
        self._set("goal", self.goal or self.sensor.goal)
        super().__post_init__()
        self._check_size(self.sensor._least_size if self._method else 1)

    def __repr__(self) -> str:
        settings = [f"{key}={value!r}" for key, value in self._settings().items()]
        if self._method:
            return f"{self.sensor!r}.{self._method}({', '.join(settings)})"
        return f"{type(self).__name__}({', '.join([repr(self.sensor), *settings])})"

    def transform_spec(self, inner: ObservationSpec) -> ObservationSpec:
        """The spec of the result, from that of the sensor.

        By default it is the same, and a result outside its bounds raises. The bounds of a spec that
        you return are the range at which the result saturates.
        """
        return inner

    def transform(self, batch: Batch, values: Array, out: Array) -> None:
        """Fill ``out`` from the sensor's readings, ``values``, which have a row for each observer.

        ``values`` is read-only. ``out`` is as in `BatchSensor.write_batch`.
        """
        raise NotImplementedError(f"{self._owner} must define transform(batch, values, out)")

    def _bind(self, context: Context) -> Runtime:
        return TransformRuntime(self, context, context.bind(self.sensor))

    def _default_name(self) -> str:
        return self.sensor._name

    @property
    def _owner(self) -> str:
        kind = f".{self._method}()" if self._method else type(self).__name__
        return f"{kind} of {self._name!r}"

    def _settings(self) -> dict[str, Any]:
        inherited = ("sensor", "goal") if self.sensor.goal else ("sensor",)
        return {key: value for key, value in super()._settings().items() if key not in inherited}

    def _record(self) -> Any:
        self._check_subclass()
        inner = self.sensor._record()
        modifier = {"type": self._method or import_path(type(self)), **to_record(self._settings())}
        return inner | {"modifiers": [*inner.get("modifiers", []), modifier]}


def method_of(sensor: Sensor) -> str | None:
    """The name of the `Sensor` method that applies a built-in modifier, such as ``"stack"``.

    It is empty for a user's modifier, and None for a sensor that is no modifier.
    """
    return sensor._method if isinstance(sensor, Modifier) else None


class TransformRuntime(BatchRuntime):
    """Hands the readings of another runtime to `Modifier.transform`."""

    method = "transform"
    rescales = True

    def __init__(self, sensor: Modifier, context: Context, inner: Runtime) -> None:
        spec = checked_spec(sensor, "transform_spec", sensor.transform_spec(inner.spec))
        super().__init__(sensor, context, spec)
        self.children, self.batch._is_supplied = (inner,), inner.is_supplied
        if spec.shape == inner.spec.shape and self.gates is None and len(spec.shape) == 1:
            self.gates = inner.gates

    def update(self) -> None:
        self.children[0].update()
        super().update()

    def fit(self, rows: Array, found: Array) -> Array:
        inner, spec = self.children[0], self.spec
        is_same = np.array_equal((spec.low, spec.high), (inner.spec.low, inner.spec.high))
        if is_same and any(isinstance(it, CheckedRuntime) and it.left_space for it in inner.walk()):
            self.saturates = (False, False)  # These bounds are the env's, which has left them.
            self._has_warned.add(False)
        elif type(self.sensor).transform_spec is Modifier.transform_spec:
            kept = np.clip(found, spec.low.ravel(), spec.high.ravel())
            rounded = np.isclose(found, kept, ROUNDING, ROUNDING, equal_nan=True)
            for row, i in np.argwhere(~rounded)[:1]:
                raise self.error(
                    rows[row],
                    f"{self.outside_bounds(i, found[row, i])}. These are the bounds of the sensor "
                    "inside. Define transform_spec(inner), and return others, as in "
                    "inner.replace(low=None, high=None), or inner itself to clip to these.",
                )
            found = kept
        return super().fit(rows, found)

    def fill(self, rows: Any, out: Array) -> object:
        inner = self.children[0]
        values = inner.out[rows].reshape(-1, *inner.spec.shape)
        values.flags.writeable = False
        return self.sensor.transform(self.batch, values, out)

    def readings(self, row: int, values: Array) -> Iterator[tuple[Runtime, Array]]:
        """What a user's modifier did cannot be undone, so its sensor shows its own reading."""
        yield from self.children[0].readings(row, self.children[0].out[row])
        yield self, values

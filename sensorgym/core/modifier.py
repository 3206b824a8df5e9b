"""`Modifier`: the base of every built-in modifier, and of users' own."""

from dataclasses import dataclass
from typing import Any, ClassVar

from sensorgym._base.arrays import Array
from sensorgym._base.descriptions import import_path, to_record
from sensorgym.core.batch import Batch
from sensorgym.core.batch_sensor import BatchSensor, checked_spec
from sensorgym.core.sensor import Sensor
from sensorgym.core.spec import ObservationSpec

# The built-in modifiers that imitate a real sensor, so that a deployed agent may leave them out.
IMITATIONS = ("noise", "bias", "dropout", "delay")


@dataclass(frozen=True, repr=False)
class Modifier(BatchSensor, abstract=True):
    """The base of a sensor that changes the readings of another, and keeps its name.

    Define `transform`, and `transform_spec` if the shape, bounds or labels change. Give it settings
    as for a `Sensor`, and pass them after the sensor to modify.

    A modifier is *portable* if `transform` uses only ``batch.xp``, assigns whole arrays with
    ``[...]``, and never branches on data. It then runs on any library that follows the array API
    standard. Every built-in modifier is written this way.

    Args:
        sensor: The sensor whose readings it changes.

    Attributes:
        uses_moments: Whether `transform` calls `Batch.moments`.

    Examples:
        >>> from sensorgym.sensors import Modifier, SensorSuite, VectorSensor
        >>> class Change(Modifier):
        ...     def transform(self, batch, values, out):
        ...         last = batch.state("last", values.shape[1:])
        ...         out[...] = values - last[...]
        ...         last[...] = values
        >>> suite = SensorSuite(Change(VectorSensor(size=1)))
        >>> suite.reset([2.0]), suite.step([5.0])
        (array([2.], dtype=float32), array([3.], dtype=float32))
    """

    uses_moments: ClassVar[bool] = False
    _is_modifier: ClassVar[bool] = True
    _method: ClassVar[str] = ""  # The method of `Sensor` that applies a built-in one.

    sensor: Sensor

    def __init_subclass__(cls, *, abstract: bool = False) -> None:
        super().__init_subclass__(abstract=abstract)
        if cls._method:
            Sensor._modifiers.setdefault(cls._method, cls)
        if "transform" in vars(cls) and "transform_numpy" not in vars(cls):
            # The fast form of a base class would not do what the new transform does.
            cls.transform_numpy = Modifier.transform_numpy  # type: ignore[method-assign]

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

    def transform_numpy(self, batch: Batch, values: Array, out: Array) -> None:
        """A faster form of `transform` for NumPy, such as a compiled kernel. It is optional."""
        return self.transform(batch, values, out)

    def prepare_batch(self, batch: Batch) -> ObservationSpec:
        """Include the sensor, and return what `transform_spec` makes of its spec."""
        inner = batch.include(self.sensor)
        spec = checked_spec(self, "transform_spec", self.transform_spec(inner))
        is_same_vector = len(spec.shape) == 1 and spec.shape == inner.shape
        return spec.replace(entities=inner.entities) if is_same_vector and inner.entities else spec

    def write_batch(self, batch: Batch, out: Array) -> None:
        """Hand the sensor's readings to `transform`, or to its faster form."""
        batch._moments_are_due = True
        if batch._uses_kernels:
            return self.transform_numpy(batch, batch.readings(), out)
        return self.transform(batch, batch.readings(), out)

    @property
    def _inner_sensors(self) -> tuple[Sensor, ...]:
        return (self.sensor,)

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

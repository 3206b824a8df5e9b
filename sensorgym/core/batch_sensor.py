"""`BatchSensor`: the base of every built-in sensor, and of users' sensors that work on arrays."""

import inspect
from dataclasses import dataclass
from typing import ClassVar

from sensorgym._base.arrays import Array
from sensorgym.core.batch import Batch
from sensorgym.core.sensor import Sensor
from sensorgym.core.spec import ENTITIES, ObservationSpec, with_zero


@dataclass(frozen=True, repr=False, kw_only=True)
class BatchSensor(Sensor, abstract=True):
    """The base of a sensor that serves all observers in one call, with NumPy.

    Define `write_batch`, and either `spec` or, if the spec depends on the env, `prepare_batch`.
    Give it settings as for a `Sensor`. Every built-in sensor is written this way.

    Attributes:
        skippable: Whether a reading depends only on the present, so that ``.every`` may leave out
            the steps in between.
        unchecked: Whether to skip the checks, to save time. The sensor must then fill all of
            ``out`` within its bounds. ``out`` has the spec's dtype, and still holds each row's last
            reading.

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

    skippable: ClassVar[bool] = False
    unchecked: ClassVar[bool] = False

    def __init_subclass__(cls, *, abstract: bool = False) -> None:
        super().__init_subclass__(abstract=abstract)
        annotations = inspect.get_annotations(cls)
        for name in ("skippable", "unchecked", "uses_moments"):
            if name in annotations and "ClassVar" not in str(annotations[name]):
                raise TypeError(
                    f"{cls.__name__}: {name} is no setting, but tells the suite about the class. "
                    f"Write {name} = True without an annotation, or give the field another name."
                )

    def prepare_batch(self, batch: Batch) -> ObservationSpec:
        """Return the spec for this env, which by default is `spec`. It is called once, at wrapping.

        Here a sensor can ask the batch for a source's space, the world or other sensors, and keep
        what it works out in ``batch.prepared``.
        """
        return checked_spec(self, "spec", self.spec())

    def write_batch(self, batch: Batch, out: Array) -> None:
        """Fill ``out``, which has shape ``(len(batch), *spec.shape)`` and starts as zeros.

        For a spec of whole numbers it holds floats, which are then rounded. A value out of bounds
        is clipped with one warning, infinity stands for the bound, and NaN raises.
        """
        raise NotImplementedError(f"{self._owner} must define write_batch(batch, out)")

    def miss_marks(self, spec: ObservationSpec) -> Array | None:
        """For each element of a reading of rays, the index of its ray's miss indicator.

        Noise and bias leave such a ray as it is. By default it is None, for a reading without rays.
        """
        return None

    def trace_elements(self, batch: Batch) -> Array | None:
        """For each element of the reading, the index of the input that it comes from.

        The inputs are the included sensors' readings, flattened and joined. −1 stands for none.
        With this, overlays show noise and delay as the agent gets them. By default it is None, and
        the overlay of an included sensor shows that sensor's own reading.
        """
        return None

    def undo_transform(self, batch: Batch, values: Array, measured: Array) -> Array:
        """For overlays, turn values back into the units of the included sensors.

        Args:
            batch: The sensor's batch, for ``batch.prepared``.
            values: One flat reading, laid out as `trace_elements` says.
            measured: The included sensors' own readings, in the same layout.
        """
        return values


def checked_spec(sensor: Sensor, method: str, spec: object) -> ObservationSpec:
    """The spec that a user's method gave. An entity list's bounds are widened to hold 0."""
    if not isinstance(spec, ObservationSpec):
        raise TypeError(f"{sensor._owner}: {method}() must give an ObservationSpec, found {spec!r}")
    return with_zero(spec) if spec.dimension_properties == ENTITIES else spec

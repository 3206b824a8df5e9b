"""`ConcatSensor`, and the flattening that it shares with ``flatten=True``."""

from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from sensorgym._base import checks
from sensorgym._base.arrays import Array
from sensorgym.core.binding import Context, RuntimeSensor
from sensorgym.core.entity_mask import shifted
from sensorgym.core.labels import Elements, Joined
from sensorgym.core.runtime import Runtime
from sensorgym.core.sensor import Sensor
from sensorgym.core.spec import (
    ObservationSpec,
    compact,
    continuous_flags,
    has_bytes,
    label_axis,
    per_element,
    structure_of,
)


@dataclass(frozen=True, repr=False)
class ConcatSensor(RuntimeSensor):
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

    def __post_init__(self) -> None:
        super().__post_init__()
        self._set("sensors", check_sensors(self._owner, self.sensors))
        self._check_size(sum(sensor._least_size for sensor in self.sensors))

    def _bind(self, context: Context) -> Runtime:
        return _ConcatRuntime(self, [context.bind(sensor) for sensor in self.sensors])


def check_sensors(owner: str, sensors: object) -> tuple[Sensor, ...]:
    """One or more sensors, or their records, with different names."""
    checked = tuple(map(Sensor._from_record, checks.items(owner, "sensors", sensors, "sensors")))
    checks.count(owner, "the number of sensors", len(checked))
    for name, times in Counter(sensor._name for sensor in checked).items():
        if times > 1:
            raise ValueError(
                f"{owner}: names must differ, found {times} sensors named {name!r}. "
                "Give each its own name=."
            )
    return checked


class Flattener:
    """Lays the outputs of runtimes end to end.

    Attributes:
        parts: Each runtime, with its place in the result and what it is divided by.
    """

    def __init__(self, owner: str, runtimes: Sequence[Runtime]) -> None:
        self.parts: list[tuple[Runtime, slice, int]] = []
        self.size = 0
        for runtime in runtimes:
            spec = runtime.spec
            divisor = 255 if has_bytes(spec) else 1
            self.parts.append((runtime, slice(self.size, self.size + spec.size), divisor))
            self.size += spec.size
        checks.elements(owner, self.size)

    def spec(self) -> ObservationSpec:
        """The spec of the result."""
        low, high = np.empty((2, self.size), np.float32)
        labels, continuous = {}, np.empty(self.size, bool)
        for runtime, place, divisor in self.parts:
            spec, own = runtime.spec, structure_of(runtime.spec)
            with np.errstate(over="ignore"):
                low[place].reshape(spec.shape)[:] = compact(spec.low) / divisor
                high[place].reshape(spec.shape)[:] = compact(spec.high) / divisor
            is_vector = len(spec.shape) == 1
            labels[runtime.sensor._name] = (
                own if is_vector else Elements(spec.shape, label_axis(spec), own)
            )
            continuous[place] = per_element(spec, continuous_flags(spec))
        named = Joined(tuple(labels.values()), tuple(labels))
        return ObservationSpec.vector(
            self.size, low=low, high=high, labels=named, continuous=continuous
        )

    def fill(self, out: Array, rows: Any = slice(None)) -> Array:
        """Write one row, or a slice or array of rows, into ``out``, and return it."""
        for runtime, place, divisor in self.parts:
            if divisor == 1:
                out[..., place] = runtime.out[rows]
            else:
                np.divide(runtime.out[rows], np.float32(divisor), out=out[..., place])
        return out


def update_by_part(runtime: Runtime, update: Callable[[Runtime], None]) -> None:
    """Call ``update`` with a runtime, or with each part of a `ConcatSensor` that is inside it."""
    joined = next((it for it in runtime.walk() if isinstance(it, _ConcatRuntime)), None)
    if joined is None:
        update(runtime)
        return
    joined.update_part = update
    try:
        runtime.update()
    finally:
        joined.update_part = None


class _ConcatRuntime(Runtime):
    update_part: Callable[[Runtime], None] | None = None

    def __init__(self, sensor: ConcatSensor, children: list[Runtime]) -> None:
        self._flattener = Flattener(sensor._owner, children)
        super().__init__(sensor, children[0].inputs, self._flattener.spec())
        self.children = tuple(children)
        for child, place, _ in self._flattener.parts:
            if child.gates is not None:
                self.gates = (
                    np.zeros((self.spec.size, 3), np.int32) if self.gates is None else self.gates
                )
                self.gates[place] = shifted(child.gates, place.start)

    @property
    def may_skip(self) -> bool:
        return all(child.may_skip for child in self.children)

    def needs(self, kept: Array) -> list[Array]:
        return [kept[place] for _, place, _ in self._flattener.parts]

    def update(self) -> None:
        for child in self.children:
            if self.update_part is None:
                child.update()
            else:
                update_by_part(child, self.update_part)
        self._flattener.fill(self.out)

    def readings(self, row: int, values: Array) -> Iterator[tuple[Runtime, Array]]:
        for child, place, divisor in self._flattener.parts:
            yield from child.readings(row, values[place] * divisor)

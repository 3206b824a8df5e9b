"""`ConcatSensor`, and the flattening that it shares with ``flatten=True``."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from sensorgym import _checks
from sensorgym._kernels import Array
from sensorgym.sensors.base import Sensor
from sensorgym.sensors.runtime import Context, Runtime
from sensorgym.sensors.spec import ObservationSpec, has_bytes, per_element


@dataclass(frozen=True, repr=False)
class ConcatSensor(Sensor):
    """Several sensors as one float32 vector, in list order; uint8 images are scaled to 0..1.

    Use two of them to give a policy and its critic different views.

    Args:
        sensors: The sensors to join. Their names must differ.
    """

    sensors: Sequence[Sensor]

    def __post_init__(self) -> None:
        super().__post_init__()
        self._set("sensors", check_sensors(self._owner, self.sensors))
        self._check_size(sum(sensor._least_size for sensor in self.sensors))

    def _bind(self, context: Context) -> Runtime:
        return _ConcatRuntime(self, [sensor._bind(context) for sensor in self.sensors])


def check_sensors(owner: str, sensors: object) -> tuple[Sensor, ...]:
    """One or more sensors, or their records, with different names."""
    checked = tuple(map(Sensor._from_record, _checks.items(owner, "sensors", sensors, "sensors")))
    _checks.count(owner, "the number of sensors", len(checked))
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
        _checks.elements(owner, self.size)

    def spec(self) -> ObservationSpec:
        """The spec of the result."""
        low, high = np.empty((2, self.size), np.float32)
        labels, continuous = [], []
        for runtime, place, divisor in self.parts:
            spec, name = runtime.spec, runtime.sensor._name
            with np.errstate(over="ignore"):
                low[place], high[place] = spec.low.ravel() / divisor, spec.high.ravel() / divisor
            names = per_element(spec, spec.labels).tolist()
            if len(spec.shape) > 1:
                names = [
                    f"{label}{list(at)}"
                    for label, at in zip(names, np.ndindex(spec.shape), strict=True)
                ]
            labels += [f"{name}.{label}" for label in names]
            continuous += per_element(spec, spec.continuous).tolist()
        return ObservationSpec.vector(
            self.size, low=low, high=high, labels=labels, continuous=continuous
        )

    def fill(self, out: Array, rows: Any = slice(None)) -> Array:
        """Write one row, or a slice or array of rows, into ``out``, and return it."""
        for runtime, place, divisor in self.parts:
            if divisor == 1:
                out[..., place] = runtime.out[rows]
            else:
                np.divide(runtime.out[rows], np.float32(divisor), out=out[..., place])
        return out


class _ConcatRuntime(Runtime):
    def __init__(self, sensor: ConcatSensor, children: list[Runtime]) -> None:
        self._flattener = Flattener(sensor._owner, children)
        super().__init__(sensor, children[0].feed, self._flattener.spec())
        self.children = tuple(children)
        for child, place, _ in self._flattener.parts:
            if child.gates is not None:
                self.gates = (
                    np.zeros((self.spec.size, 2), np.int64) if self.gates is None else self.gates
                )
                self.gates[place] = child.gates + place.start

    def update(self) -> None:
        for child in self.children:
            child.update()
        self._flattener.fill(self.out)

    def readings(self, values: Array) -> Iterator[tuple[Runtime, Array]]:
        for child, place, divisor in self._flattener.parts:
            yield from child.readings(values[:, place] * divisor)

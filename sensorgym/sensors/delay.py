"""The modifier ``delay``."""

from dataclasses import dataclass
from typing import ClassVar

from sensorgym import _checks
from sensorgym.sensors.base import Modifier
from sensorgym.sensors.history import History, check_depth
from sensorgym.sensors.runtime import Context, ModifierRuntime, Runtime


@dataclass(frozen=True, repr=False)
class Delay(Modifier):
    _method: ClassVar[str] = "delay"

    steps: int

    def __post_init__(self) -> None:
        super().__post_init__()
        self._check(_checks.count, "steps")
        check_depth(self._owner, self._least_size, self.steps)

    def _bind(self, context: Context) -> Runtime:
        return _DelayRuntime(self, self.sensor._bind(context))


class _DelayRuntime(ModifierRuntime):
    def __init__(self, sensor: Delay, inner: Runtime) -> None:
        check_depth(sensor._owner, inner.spec.size, sensor.steps)
        super().__init__(sensor, inner, inner.spec)
        self._history = History(inner, [sensor.steps], inner.spec.size, repeat=True)

    def update(self) -> None:
        self.inner.update()
        self._history.advance(self.out)

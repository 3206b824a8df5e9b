"""The modifier ``every``."""

from dataclasses import dataclass
from typing import ClassVar

import numpy as np

from sensorgym import _checks
from sensorgym._feed import HOLD, RESET
from sensorgym._kernels import Array, kernel
from sensorgym.sensors.base import Modifier
from sensorgym.sensors.runtime import Context, ModifierRuntime, Runtime


@dataclass(frozen=True, repr=False)
class Every(Modifier):
    _method: ClassVar[str] = "every"

    steps: int

    def __post_init__(self) -> None:
        super().__post_init__()
        self._check(_checks.count, "steps")

    def _bind(self, context: Context) -> Runtime:
        return _EveryRuntime(self, self.sensor._bind(context))


@kernel
def _sample(mode: Array, frames: Array, clock: Array, period: int, out: Array) -> None:
    for row in range(len(out)):
        if mode[row] != HOLD:
            clock[row] = 0 if mode[row] == RESET else (clock[row] + 1) % period
            for i in range(0 if clock[row] else out.shape[1]):
                out[row, i] = frames[row, i]


class _EveryRuntime(ModifierRuntime):
    def __init__(self, sensor: Every, inner: Runtime) -> None:
        super().__init__(sensor, inner, inner.spec)
        self._clock, self._period = np.zeros(self.feed.rows, np.int64), min(sensor.steps, 2**62)

    def update(self) -> None:
        self.inner.update()
        _sample(self.feed.mode, self.inner.out, self._clock, self._period, self.out)

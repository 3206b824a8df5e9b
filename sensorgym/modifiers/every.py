"""The modifier ``every``."""

from dataclasses import dataclass
from typing import ClassVar

import numpy as np

from sensorgym._base import checks
from sensorgym._base.arrays import Array
from sensorgym._numba import kernel
from sensorgym.core.binding import Context
from sensorgym.core.modifier import Modifier
from sensorgym.core.runtime import Runtime
from sensorgym.modifiers._elementwise import ElementwiseRuntime, copy_unless_held
from sensorgym.sources.step_inputs import HOLD, RESET


@dataclass(frozen=True, repr=False)
class Every(Modifier):
    _method: ClassVar[str] = "every"

    steps: int

    def __post_init__(self) -> None:
        super().__post_init__()
        self._check(checks.count, "steps")

    def _bind(self, context: Context) -> Runtime:
        return _EveryRuntime(self, context.bind(self.sensor))


@kernel
def _tick(mode: Array, clock: Array, period: int, due: Array) -> int:
    """Give ``due`` the mode of each row that takes a reading now, else HOLD. Returns how many."""
    count = 0
    for row in range(len(mode)):
        due[row] = HOLD
        if mode[row] != HOLD:
            clock[row] = 0 if mode[row] == RESET else (clock[row] + 1) % period
            if clock[row] == 0:
                due[row] = mode[row]
                count += 1
    return count


@kernel
def _copy_due(due: Array, frames: Array, out: Array) -> None:
    for row in range(len(out)):
        copy_unless_held(due, frames, row, out)


class _EveryRuntime(ElementwiseRuntime):
    def __init__(self, sensor: Every, inner: Runtime) -> None:
        super().__init__(sensor, inner, inner.spec)
        self._clock, self._period = np.zeros(self.inputs.rows, np.int64), min(sensor.steps, 2**62)
        self._due, self._skips = np.zeros_like(self.inputs.mode), inner.may_skip

    def update(self) -> None:
        inputs, inner, due = self.inputs, self.inner, self._due
        if not self._skips:
            inner.update()
        count = _tick(inputs.mode, self._clock, self._period, due)
        if not count:
            return
        if self._skips and count == len(inputs.live):
            inner.update()
        elif self._skips:
            with inputs.narrowed(due):
                inner.update()
        _copy_due(due, inner.out, self.out)

    def state(self) -> list[Array]:
        return [self.out, self._clock]

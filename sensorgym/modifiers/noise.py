"""The modifier ``noise``."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import ClassVar

import numpy as np

from sensorgym._base.arrays import Array
from sensorgym._numba import kernel
from sensorgym.core.binding import Context
from sensorgym.core.modifier import Modifier
from sensorgym.core.random import RowRandom, next_normal
from sensorgym.core.runtime import Runtime
from sensorgym.modifiers._amounts import Amount, check_amount
from sensorgym.modifiers._corrupting import CorruptingRuntime, fitted
from sensorgym.modifiers._elementwise import (
    copy_unless_held,
    element_amounts,
    is_present,
    plan_of,
)


@dataclass(frozen=True, repr=False)
class Noise(Modifier):
    _method: ClassVar[str] = "noise"

    std: Amount

    def __post_init__(self) -> None:
        super().__post_init__()
        self._check(check_amount, "std", least=0)

    def _bind(self, context: Context) -> Runtime:
        return _NoiseRuntime(self, context.bind(self.sensor), context.random())


@kernel
def _add_noise(
    start: int,
    stop: int,
    mode: Array,
    frames: Array,
    state: Array,
    plan: Array,
    std: Array,
    low: Array,
    high: Array,
    whole: bool,
    out: Array,
) -> None:
    for row in range(start, stop):
        if not copy_unless_held(mode, frames, row, out):
            continue
        for j in range(len(plan)):
            i = plan[j, 0]
            if is_present(frames, row, plan[j, 1], plan[j, 2]):
                error = std[j] * next_normal(state, row)
                out[row, i] = fitted(frames[row, i], error, low[i], high[i], whole)


class _NoiseRuntime(CorruptingRuntime):
    def __init__(self, sensor: Noise, inner: Runtime, random: RowRandom) -> None:
        super().__init__(sensor, inner, inner.spec, random)
        if isinstance(sensor.std, Mapping):
            (std,), chosen = element_amounts(sensor, inner, std=0)
            plan, std = plan_of(self.gates, chosen), std[chosen]
        else:  # This reaches a user's "present" column too, if that is marked as continuous.
            plan = self.continuous_elements()
            std = np.full(len(plan), sensor.std)
        arguments = (inner.out, random.state, plan, std, *self.limits(), self.out)
        self.corrupt = self.inputs.call(_add_noise, *arguments)

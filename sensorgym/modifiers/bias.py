"""The modifier ``bias``."""

from dataclasses import dataclass
from typing import ClassVar

import numpy as np

from sensorgym._base.arrays import Array
from sensorgym._numba import kernel
from sensorgym.core.binding import Context
from sensorgym.core.modifier import Modifier
from sensorgym.core.random import RowRandom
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
class Bias(Modifier):
    _method: ClassVar[str] = "bias"

    std: Amount

    def __post_init__(self) -> None:
        super().__post_init__()
        self._check(check_amount, "std", least=0)

    def _bind(self, context: Context) -> Runtime:
        return _BiasRuntime(self, context.bind(self.sensor), context.random("bias"))


@kernel
def _add_bias(
    start: int,
    stop: int,
    mode: Array,
    frames: Array,
    offsets: Array,
    plan: Array,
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
                out[row, i] = fitted(frames[row, i], offsets[row, j], low[i], high[i], whole)


class _BiasRuntime(CorruptingRuntime):
    def __init__(self, sensor: Bias, inner: Runtime, random: RowRandom) -> None:
        super().__init__(sensor, inner, inner.spec, random)
        (std,), chosen = element_amounts(sensor, inner, std=0)
        self._std = std[chosen]
        self._offsets = np.zeros((self.inputs.rows, len(self._std)))
        arguments = (inner.out, self._offsets, plan_of(self.gates, chosen), *self.limits())
        self.corrupt = self.inputs.call(_add_bias, *arguments, self.out)

    @property
    def may_skip(self) -> bool:
        return self.inner.may_skip

    def state(self) -> list[Array]:
        return [*super().state(), self._offsets]

    def begin(self, rows: Array) -> None:
        self._offsets[rows] = self._std * self.random.normal(rows, self._std.shape)

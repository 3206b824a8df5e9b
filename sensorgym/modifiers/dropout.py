"""The modifier ``dropout``."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import ClassVar

import numpy as np

from sensorgym._base.arrays import Array
from sensorgym._numba import kernel
from sensorgym.core.binding import Context
from sensorgym.core.modifier import Modifier
from sensorgym.core.random import RowRandom, next_uniform
from sensorgym.core.runtime import Runtime
from sensorgym.core.spec import range_of
from sensorgym.modifiers._amounts import Amount, check_amount
from sensorgym.modifiers._corrupting import CorruptingRuntime
from sensorgym.modifiers._elementwise import (
    copy_unless_held,
    element_amounts,
    is_present,
    label_of,
    plan_of,
)


@dataclass(frozen=True, repr=False)
class Dropout(Modifier):
    _method: ClassVar[str] = "dropout"

    p: Amount
    fill: Amount = 0

    def __post_init__(self) -> None:
        super().__post_init__()
        self._check(check_amount, "p", least=0, most=1)
        self._check(check_amount, "fill")

    def _bind(self, context: Context) -> Runtime:
        return _DropoutRuntime(self, context.bind(self.sensor), context.random("dropout"))


@kernel
def _drop(
    start: int,
    stop: int,
    mode: Array,
    frames: Array,
    state: Array,
    plan: Array,
    chance: Array,
    fill: Array,
    out: Array,
) -> None:
    for row in range(start, stop):
        if not copy_unless_held(mode, frames, row, out):
            continue
        for j in range(len(plan)):
            if next_uniform(state, row) < chance[j] and is_present(
                frames, row, plan[j, 1], plan[j, 2]
            ):
                out[row, plan[j, 0]] = fill[j]


class _DropoutRuntime(CorruptingRuntime):
    def __init__(self, sensor: Dropout, inner: Runtime, random: RowRandom) -> None:
        spec = inner.spec
        (chance, fill), chosen = element_amounts(sensor, inner, p=0, fill=0)
        bottom, top = range_of(spec.dtype)
        misfit = (fill < bottom) | (fill > top) | ((spec.dtype.kind != "f") & (fill % 1 != 0))
        for i in np.flatnonzero(misfit & chosen)[:1]:
            raise ValueError(
                f"{sensor._owner}: the fill of {label_of(spec, i)!r} must be a value that "
                f"{spec.dtype} holds, found {fill[i]:g}."
                + (" After .scale(), a reading is float32." if spec.dtype.kind != "f" else "")
            )
        fill = fill[chosen].astype(spec.dtype)
        low, high = spec.low.flatten(), spec.high.flatten()
        low[chosen], high[chosen] = np.minimum(low[chosen], fill), np.maximum(high[chosen], fill)
        widened = spec.replace(low=low.reshape(spec.shape), high=high.reshape(spec.shape))
        super().__init__(sensor, inner, widened, random)
        arguments = (inner.out, random.state, plan_of(self.gates, chosen), chance[chosen], fill)
        self.corrupt = self.inputs.call(_drop, *arguments, self.out)

    def readings(self, row: int, values: Array) -> Iterator[tuple[Runtime, Array]]:
        """A fill that the sensor could not have measured is drawn at the nearer bound."""
        spec = self.inner.spec
        return self.inner.readings(row, np.clip(values, spec.low.ravel(), spec.high.ravel()))

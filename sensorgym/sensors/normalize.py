"""The modifier ``normalize``."""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from typing import ClassVar

import numpy as np

from sensorgym._feed import HOLD
from sensorgym._kernels import Array, kernel
from sensorgym.sensors.base import Modifier
from sensorgym.sensors.runtime import Context, ModifierRuntime, Runtime, is_present
from sensorgym.sensors.spec import ENTITIES, per_element

_EPSILON = 1e-8  # added to the variance, as Gymnasium does
_LARGEST = float(np.finfo(np.float32).max)


@dataclass(frozen=True, repr=False)
class Normalize(Modifier):
    _method: ClassVar[str] = "normalize"

    def _bind(self, context: Context) -> Runtime:
        return NormalizeRuntime(self, self.sensor._bind(context))


class Moments:
    """Running moments, by Welford's method.

    Attributes:
        table: For each group of elements: the count, the mean, and the sum of squared deviations.
    """

    def __init__(self, groups: int) -> None:
        self.table = np.zeros((3, groups))
        self.frozen = False


@kernel
def _normalize(
    mode: Array, frames: Array, plan: Array, table: Array, frozen: bool, out: Array
) -> None:
    """``plan`` has a row for each continuous element: its index, its gate and its group."""
    for row in range(0 if frozen else len(out)):
        for j in range(0 if mode[row] == HOLD else len(plan)):
            i, group = plan[j, 0], plan[j, 3]
            if is_present(frames, row, plan[j, 1], plan[j, 2]):
                deviation = frames[row, i] - table[1, group]
                table[0, group] += 1
                table[1, group] += deviation / table[0, group]
                table[2, group] += deviation * (frames[row, i] - table[1, group])
    scales = np.ones(table.shape[1])
    for group in range(len(scales)):
        if table[0, group]:
            scales[group] = 1 / math.sqrt(table[2, group] / table[0, group] + _EPSILON)
    for row in range(len(out)):
        if mode[row] == HOLD:
            continue
        for i in range(out.shape[1]):
            out[row, i] = frames[row, i]
        for j in range(len(plan)):
            i, group = plan[j, 0], plan[j, 3]
            if is_present(frames, row, plan[j, 1], plan[j, 2]):
                score = (frames[row, i] - table[1, group]) * scales[group]
                out[row, i] = min(max(score, -_LARGEST), _LARGEST)


class NormalizeRuntime(ModifierRuntime):
    def __init__(self, sensor: Normalize, inner: Runtime) -> None:
        spec = inner.spec
        free = per_element(spec, spec.continuous).reshape(spec.shape)
        low, high = np.where(free, -np.inf, spec.low), np.where(free, np.inf, spec.high)
        super().__init__(sensor, inner, spec.replace(dtype=np.float32, low=low, high=high))
        plan = self.continuous_elements()
        elements = plan[:, 0]
        # The order of entities means nothing, so all rows of a list share their statistics.
        groups = elements % spec.shape[1] if spec.dimension_properties == ENTITIES else elements
        kinds, groups = np.unique(groups, return_inverse=True)
        self._plan = np.column_stack([plan, groups])
        self.moments = Moments(len(kinds))

    def update(self) -> None:
        inner, moments = self.inner, self.moments
        inner.update()
        _normalize(self.feed.mode, inner.out, self._plan, moments.table, moments.frozen, self.out)

    def readings(self, values: Array) -> Iterator[tuple[Runtime, Array]]:
        elements, _, _, groups = self._plan.T
        count, mean, squares = self.moments.table[:, groups]
        spread = np.where(count > 0, np.sqrt(squares / np.maximum(count, 1) + _EPSILON), 1)
        plain = values.astype(np.float64)
        plain[:, elements] = plain[:, elements] * spread + mean
        return self.inner.readings(plain)

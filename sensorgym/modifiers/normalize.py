"""The modifier ``normalize``."""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from typing import ClassVar, Final

import numpy as np

from sensorgym._base.arrays import Array
from sensorgym._base.calls import Call
from sensorgym._numba import kernel
from sensorgym.core.binding import Context
from sensorgym.core.modifier import Modifier
from sensorgym.core.moments import Moments
from sensorgym.core.runtime import Runtime
from sensorgym.core.spec import ENTITIES, continuous_flags, per_element
from sensorgym.modifiers._elementwise import (
    ElementwiseRuntime,
    copy_unless_held,
    is_present,
)
from sensorgym.sources.step_inputs import HOLD

_EPSILON = 1e-8  # added to the variance, as Gymnasium does
# Scores stop at this many standard deviations, as in Stable-Baselines3. The space stays unbounded,
# since a saved model only loads beside the space that it was trained on.
_LIMIT = 10.0


@dataclass(frozen=True, repr=False)
class Normalize(Modifier):
    _method: ClassVar[str] = "normalize"

    def _bind(self, context: Context) -> Runtime:
        return NormalizeRuntime(self, context.bind(self.sensor))


@kernel
def _normalize(
    mode: Array, frames: Array, plan: Array, table: Array, frozen: bool, out: Array
) -> None:
    """``plan`` has a row for each continuous element: its index, its gate and its group."""
    for row in range(len(out)):
        if frozen or mode[row] == HOLD:
            continue
        for j in range(len(plan)):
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
        if not copy_unless_held(mode, frames, row, out):
            continue
        for j in range(len(plan)):
            i, group = plan[j, 0], plan[j, 3]
            if is_present(frames, row, plan[j, 1], plan[j, 2]):
                score = (frames[row, i] - table[1, group]) * scales[group]
                out[row, i] = min(max(score, -_LIMIT), _LIMIT)


class NormalizeRuntime(ElementwiseRuntime):
    rescales = True
    in_turn = False  # whether each row is scored before the next one joins the statistics

    def __init__(self, sensor: Normalize, inner: Runtime) -> None:
        spec = inner.spec
        free = per_element(spec, continuous_flags(spec)).reshape(spec.shape)
        low, high = np.where(free, -np.inf, spec.low), np.where(free, np.inf, spec.high)
        super().__init__(sensor, inner, spec.replace(dtype=np.float32, low=low, high=high))
        plan = self.continuous_elements()
        elements = plan[:, 0]
        # The order of entities means nothing, so all rows of a list share their statistics.
        groups = elements % spec.shape[1] if spec.dimension_properties == ENTITIES else elements
        groups = np.unique(groups, return_inverse=True)[1]
        self._plan = np.column_stack([plan, groups.astype(plan.dtype)])
        by_element = np.full(spec.shape, -1, np.int32)
        by_element.flat[elements] = groups
        self.moments: Final = Moments(np.zeros((3, groups.max(initial=-1) + 1)), by_element)
        # The group of an element that every reading has. An entity may rightly never have come.
        self._witness = next(iter(groups[plan[:, 1] == plan[:, 2]][:1].tolist()), None)
        arguments = (self.inputs.mode, inner.out, self._plan, self.moments.table)
        self._learning, self._frozen = (
            Call(_normalize, (*arguments, frozen, self.out)) for frozen in (False, True)
        )

    def update(self) -> None:
        inner, moments = self.inner, self.moments
        inner.update()
        if moments.frozen:
            if self._witness is not None and not moments.table[0, self._witness]:
                raise self.error(
                    self.inputs.live[0],
                    "its statistics have seen no reading. Load those of a training in which it was "
                    "read, or pass learn_statistics=True.",
                )
            self._frozen.run()
        elif self.in_turn:
            mode, plan = self.inputs.mode, self._plan
            for one in (slice(row, row + 1) for row in self.inputs.live):
                _normalize(mode[one], inner.out[one], plan, moments.table, False, self.out[one])
        else:
            self._learning.run()

    def readings(self, row: int, values: Array) -> Iterator[tuple[Runtime, Array]]:
        elements, _, _, groups = self._plan.T
        count, mean, squares = self.moments.table[:, groups]
        spread = np.where(count > 0, np.sqrt(squares / np.maximum(count, 1) + _EPSILON), 1)
        plain = values.astype(np.float64)
        scores, measured = plain[elements], self.inner.out[row, elements]
        plain[elements] = np.where(abs(scores) < _LIMIT, scores * spread + mean, measured)
        return self.inner.readings(row, plain)

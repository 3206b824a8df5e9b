"""The modifier ``normalize``."""

import math
import warnings
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import ClassVar, Final

import numpy as np

from sensorgym._base.arrays import FLOAT32_MAX, Array
from sensorgym._base.calls import Call
from sensorgym._base.compiling import kernel
from sensorgym._base.warnings import SensorWarning
from sensorgym._rows.feed import HOLD
from sensorgym.sensors.binding import Context
from sensorgym.sensors.extending.modifier import Modifier
from sensorgym.sensors.modifiers.elementwise import (
    ElementwiseRuntime,
    copy_unless_held,
    is_present,
    label_of,
)
from sensorgym.sensors.runtime import Runtime
from sensorgym.sensors.spec import ENTITIES, continuous_flags, per_element

_EPSILON = 1e-8  # added to the variance, as Gymnasium does
_FAR = 100.0  # Frozen statistics warn of a reading this many standard deviations from the mean.


@dataclass(frozen=True, repr=False)
class Normalize(Modifier):
    _method: ClassVar[str] = "normalize"

    def _bind(self, context: Context) -> Runtime:
        return NormalizeRuntime(self, context.bind(self.sensor))


class Moments:
    """Running moments, by Welford's method.

    Attributes:
        table: For each group of elements: the count, the mean, and the sum of squared deviations.
        loaded: The table as it was last loaded, if it ever was.
        groups: The group of each element, in the shape of the spec, or -1 where it has none.
            Pickles of release 0.1.0 lack it.
    """

    loaded: Array | None = None
    groups: Array | None = None

    def __init__(self, groups: Array) -> None:
        self.table: Final = np.zeros((3, groups.max(initial=-1) + 1))
        self.groups, self.frozen = groups, False

    def add(self, table: Array) -> None:
        """Merge another table into this one, as if its readings had been taken here."""
        ours, (count, mean, squares) = self.table, table
        total, gap = ours[0] + count, mean - ours[1]
        share = count / np.maximum(total, 1)
        ours[:] = total, ours[1] + gap * share, ours[2] + squares + gap**2 * ours[0] * share

    def since_loading(self) -> Array:
        """The table of the readings that came after the last load. It is `add` run backwards."""
        if self.loaded is None:
            return self.table.copy()
        (total, mean, squares), old = self.table, self.loaded
        count = total - old[0]
        gap = (mean - old[1]) * (total / np.maximum(count, 1))
        between = gap**2 * old[0] * (count / np.maximum(total, 1))
        return np.array([count, old[1] + gap, np.maximum(squares - old[2] - between, 0)])


@kernel
def _normalize(
    mode: Array, frames: Array, plan: Array, table: Array, frozen: bool, out: Array
) -> int:
    """``plan`` has a row for each continuous element: its index, its gate and its group.

    Returns the flat index in ``out`` of a score that frozen statistics make huge, or else -1.
    """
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
    far = -1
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
                out[row, i] = min(max(score, -FLOAT32_MAX), FLOAT32_MAX)
                if frozen and abs(score) > _FAR and table[0, group]:
                    far = row * out.shape[1] + i
    return far


class NormalizeRuntime(ElementwiseRuntime):
    rescales = True
    warns = True  # whether to warn if frozen statistics give a huge result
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
        self.moments: Final = Moments(by_element)
        arguments = (self.feed.mode, inner.out, self._plan, self.moments.table)
        self._learning, self._frozen = (
            Call(_normalize, (*arguments, frozen, self.out)) for frozen in (False, True)
        )

    def update(self) -> None:
        inner, moments = self.inner, self.moments
        inner.update()
        if self.in_turn and not moments.frozen:
            mode, plan = self.feed.mode, self._plan
            for one in (slice(row, row + 1) for row in self.feed.live):
                _normalize(mode[one], inner.out[one], plan, moments.table, False, self.out[one])
            return
        far = (self._frozen if moments.frozen else self._learning).run()
        if far >= 0 and self.warns:
            self.warns = False
            self._warn_of(*divmod(far, self.spec.size))

    def _warn_of(self, row: int, element: int) -> None:
        warnings.warn(
            f"{self.sensor._owner}: {label_of(self.spec, element)!r} read "
            f"{self.inner.out[row, element]:g} and became {self.out[row, element]:g}, because its "
            "frozen statistics saw far less variation. Gather them on readings like this one, or "
            "limit the result, as in .normalize().clip(-10, 10).",
            SensorWarning,
            stacklevel=2,
        )

    def readings(self, row: int, values: Array) -> Iterator[tuple[Runtime, Array]]:
        elements, _, _, groups = self._plan.T
        count, mean, squares = self.moments.table[:, groups]
        spread = np.where(count > 0, np.sqrt(squares / np.maximum(count, 1) + _EPSILON), 1)
        plain = values.astype(np.float64)
        plain[elements] = plain[elements] * spread + mean
        return self.inner.readings(row, plain)


def accept_limited_scores(runtimes: Iterable[Runtime]) -> None:
    """Turn off the warning of huge results where a later modifier, like ``clip``, bounds them."""
    for outer in runtimes:
        inside = [inner for inner in outer.walk() if isinstance(inner, NormalizeRuntime)]
        if inside and np.isfinite(outer.spec.low).all() and np.isfinite(outer.spec.high).all():
            for inner in inside:
                inner.warns = False

"""The modifier ``delay``."""

from dataclasses import KW_ONLY, dataclass
from typing import ClassVar

import numpy as np

from sensorgym._base import checks
from sensorgym._base.arrays import Array
from sensorgym.core.binding import Context
from sensorgym.core.modifier import Modifier
from sensorgym.core.random import RowRandom
from sensorgym.core.runtime import Runtime
from sensorgym.modifiers._elementwise import ElementwiseRuntime
from sensorgym.modifiers._history import History, check_depth


@dataclass(frozen=True, repr=False)
class Delay(Modifier):
    _method: ClassVar[str] = "delay"

    steps: int
    _: KW_ONLY
    at_most: int | None = None

    def __post_init__(self) -> None:
        super().__post_init__()
        self._check(checks.count, "steps", least=1 if self.at_most is None else 0)
        self._check(checks.count, "at_most", least=self.steps)
        check_depth(self._owner, self._least_size, self.at_most or self.steps)

    def _bind(self, context: Context) -> Runtime:
        inner = context.bind(self.sensor)
        check_depth(self._owner, inner.spec.size, self.at_most or self.steps)
        if inner.is_supplied and not context.keeps_delay(self.steps):
            return _DelayRuntime(self, inner, 0)
        if self.at_most is None:
            return _DelayRuntime(self, inner, self.steps)
        return _RandomDelay(self, inner, self.at_most - self.steps, context.random("delay"))


class _DelayRuntime(ElementwiseRuntime):
    def __init__(self, sensor: Delay, inner: Runtime, steps: int, spare: int = 0) -> None:
        super().__init__(sensor, inner, inner.spec)
        self._history = History(inner, [steps], inner.spec.size, True, spare)
        self._fixed = self._history.call(self.out)

    def update(self) -> None:
        self.inner.update()
        self._fixed.run()

    def state(self) -> list[Array]:
        return [self.out, *self._history.state]


class _RandomDelay(_DelayRuntime):
    def __init__(self, sensor: Delay, inner: Runtime, spare: int, random: RowRandom) -> None:
        super().__init__(sensor, inner, sensor.steps, spare)
        self._spare, self._random = spare, random
        self._extra = np.zeros(self.inputs.rows, np.int64)
        self._varied = self._history.call(self.out, self._extra)

    def update(self) -> None:
        inputs = self.inputs
        self.inner.update()
        if inputs.resets_any():  # Even with corruption off: it may be turned on in mid-episode.
            rows = inputs.restart(self._random)
            self._extra[rows] = self._random.uniform(rows, 0, self._spare + 1)
        (self._varied if inputs.corrupts(self.is_supplied) else self._fixed).run()

    def state(self) -> list[Array]:
        return [*super().state(), self._extra, *self._random.arrays()]

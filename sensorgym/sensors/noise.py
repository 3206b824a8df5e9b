"""The modifier ``noise``."""

from dataclasses import dataclass
from typing import ClassVar

import numpy as np

from sensorgym import _checks
from sensorgym._feed import HOLD, RESET
from sensorgym._kernels import Array, kernel
from sensorgym._random import RowRandom, next_normal
from sensorgym.sensors.base import Modifier
from sensorgym.sensors.runtime import Context, ModifierRuntime, Runtime, is_present


@dataclass(frozen=True, repr=False)
class Noise(Modifier):
    _method: ClassVar[str] = "noise"

    std: float

    def __post_init__(self) -> None:
        super().__post_init__()
        self._check(_checks.number, "std", least=0)

    def _bind(self, context: Context) -> Runtime:
        return _NoiseRuntime(self, self.sensor._bind(context), context.stream())


@kernel
def _add_noise(
    start: int,
    stop: int,
    mode: Array,
    frames: Array,
    state: Array,
    plan: Array,
    low: Array,
    high: Array,
    std: float,
    whole: bool,
    out: Array,
) -> None:
    for row in range(start, stop):
        if mode[row] == HOLD:
            continue
        for i in range(out.shape[1]):
            out[row, i] = frames[row, i]
        for j in range(len(plan)):
            i = plan[j, 0]
            if is_present(frames, row, plan[j, 1], plan[j, 2]):
                value = frames[row, i] + std * next_normal(state, row)
                out[row, i] = min(max(np.rint(value) if whole else value, low[i]), high[i])


class _NoiseRuntime(ModifierRuntime):
    def __init__(self, sensor: Noise, inner: Runtime, stream: str) -> None:
        spec, feed = inner.spec, inner.feed
        super().__init__(sensor, inner, spec)
        # An env's rows differ by their seeds. Agents share one seed, and differ by their names.
        streams = [f"{stream}.{step.agent}" for step in feed.steps]
        self._random = RowRandom(streams if feed.batch is None else streams * feed.rows)
        low, high = np.nan_to_num(spec.low.ravel()), np.nan_to_num(spec.high.ravel())
        self._arguments = (
            self.continuous_elements(),
            low,
            high,
            sensor.std,
            spec.dtype.kind != "f",
        )

    def update(self) -> None:
        feed = self.feed
        self.inner.update()
        if RESET in feed.mode:
            self._random.restart(np.flatnonzero(feed.mode == RESET), feed.seeds)
        arguments = (feed.mode, self.inner.out, self._random.state, *self._arguments, self.out)
        feed.run(_add_noise, 0, feed.rows, *arguments)

"""``.delay``: gives an earlier reading."""

from dataclasses import KW_ONLY, dataclass
from typing import ClassVar

import numpy as np

from sensorgym._base import checks
from sensorgym._base.arrays import Array
from sensorgym.core.batch import Batch
from sensorgym.core.spec import ObservationSpec
from sensorgym.modifiers._elementwise import KeepsMisses
from sensorgym.modifiers._history import check_depth, last_frames, look_back


@dataclass(frozen=True, repr=False)
class Delay(KeepsMisses):
    """See `Sensor.delay`. It draws even with corruption off, which may be turned on at any step."""

    _method: ClassVar[str] = "delay"

    steps: int
    _: KW_ONLY
    at_most: int | None = None
    jitter: bool = False

    def __post_init__(self) -> None:
        super().__post_init__()
        self._check(checks.count, "steps", least=1 if self.at_most is None else 0)
        self._check(checks.count, "at_most", least=self.steps)
        self._check(checks.flag, "jitter")
        if self.jitter and self.at_most is None:
            raise ValueError(
                f"{self._owner}: jitter=True draws a delay from steps to at_most, so it needs "
                "at_most=, found none"
            )
        check_depth(self._owner, self._least_size, self.at_most or self.steps)

    def prepare_batch(self, batch: Batch) -> ObservationSpec:
        spec, prepared = batch.include(self.sensor), batch.prepared
        prepared.most, prepared.fixed_lag = self.at_most or self.steps, np.array([[self.steps]])
        check_depth(self._owner, spec.size, prepared.most)
        return spec

    def transform(self, batch: Batch, values: Array, out: Array) -> None:
        xp, most = batch.xp, batch.prepared.most
        frames = last_frames(batch, values, range(most, self.steps - 1, -1), repeat=True)
        out[...] = frames[-1]
        if most > self.steps:
            lag = batch.state("lag", dtype=xp.int64)
            lag[...] = self._next_lags(batch, lag[...])
            if batch.corruption:
                choices = xp.stack(frames, axis=1)
                times = batch.per_row(most - lag[...], choices)
                times = xp.broadcast_to(times, choices[:, :1, ...].shape)
                out[...] = xp.take_along_axis(choices, times, axis=1)[:, 0, ...]

    def transform_numpy(self, batch: Batch, values: Array, out: Array) -> None:
        most, lags, began = batch.prepared.most, batch.prepared.fixed_lag, batch.began
        if most > self.steps:
            lag = batch.state("lag", dtype=np.int64)
            if self.jitter or np.count_nonzero(began):  # Otherwise no draw would be used.
                lag[...] = self._next_lags(batch, lag)
            lags = lag[:, None] if batch.corruption else lags
        look_back(batch, values, most, lags, values.size // len(values), True, out)

    def _next_lags(self, batch: Batch, last: Array) -> Array:
        xp, choices = batch.xp, batch.prepared.most - self.steps + 1
        drawn = self.steps + xp.astype(batch.uniform() * choices, xp.int64)
        if self.jitter:  # One step more gives the last reading again, and no older one may come.
            last = xp.minimum(drawn, last + 1) if batch.corruption else 0 * drawn + self.steps
        lags: Array = xp.where(batch.began, drawn, last)
        return lags

"""``.normalize``: scores each element by its running mean and variance."""

import math
from dataclasses import dataclass
from typing import ClassVar

import numpy as np

from sensorgym._base.arrays import Array
from sensorgym._jit import kernel
from sensorgym.core.batch import Batch
from sensorgym.core.spec import ObservationSpec, continuous_flags, per_element
from sensorgym.modifiers._amounts import warn_if_idle
from sensorgym.modifiers._elementwise import Elementwise, present_or_none

_EPSILON = 1e-8  # added to the variance, as Gymnasium does
# Scores stop at this many standard deviations, as in Stable-Baselines3. The space stays unbounded,
# since a saved model only loads beside the space that it was trained on.
_LIMIT = 10.0


@dataclass(frozen=True, repr=False)
class Normalize(Elementwise):
    """See `Sensor.normalize`."""

    _method: ClassVar[str] = "normalize"
    uses_moments: ClassVar[bool] = True

    def prepare_batch(self, batch: Batch) -> ObservationSpec:
        spec = batch.include(self.sensor)
        warn_if_idle(self._owner, spec)
        scored = per_element(spec, continuous_flags(spec)).reshape(spec.shape)
        batch.prepared.is_scored = scored
        batch.prepared.scores_all = bool(scored.all()) and not spec.entities
        low, high = np.where(scored, -np.inf, spec.low), np.where(scored, np.inf, spec.high)
        return spec.replace(dtype=np.float32, low=low, high=high)

    def transform(self, batch: Batch, values: Array, out: Array) -> None:
        xp, (mean, variance) = batch.xp, batch.moments()
        plain = xp.astype(values, mean.dtype, copy=False)
        scores = xp.clip((plain - mean) / xp.sqrt(variance + _EPSILON), -_LIMIT, _LIMIT)
        if not batch.prepared.scores_all:
            scores = xp.where(batch.prepared.is_scored & batch.present, scores, plain)
        out[...] = scores

    def transform_numpy(self, batch: Batch, values: Array, out: Array) -> None:
        _score(values, batch.moments(), batch.prepared.is_scored, present_or_none(batch), out)

    def undo_transform(self, batch: Batch, values: Array, measured: Array) -> Array:
        mean, variance = batch.moments().reshape(2, -1)
        unscored = values * np.sqrt(variance + _EPSILON) + mean
        undone = np.where(abs(values) < _LIMIT, unscored, measured)
        return np.where(batch.prepared.is_scored.ravel(), undone, values)


@kernel
def _score(
    readings: Array, moments: Array, scored: Array, present: Array | None, out: Array
) -> None:
    is_scored, size = scored.ravel(), scored.size
    values, result = readings.reshape(-1, size), out.reshape(-1, size)
    mean, scale = moments[0].ravel(), moments[1].flatten()
    for i in range(size):
        scale[i] = 1 / math.sqrt(scale[i] + _EPSILON)
    for row in range(len(values)):
        for i in range(size):
            score = min(max((values[row, i] - mean[i]) * scale[i], -_LIMIT), _LIMIT)
            is_wanted = is_scored[i] and (present is None or present[row, i])
            result[row, i] = score if is_wanted else values[row, i]

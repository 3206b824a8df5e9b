"""The runtime of the sensors whose values come from the user."""

from typing import Any

import numpy as np

from sensorgym._base import checks
from sensorgym._base.arrays import Array
from sensorgym._base.calls import Call
from sensorgym._base.warnings import SensorWarning
from sensorgym._numba import kernel
from sensorgym.core.labels import label_at
from sensorgym.core.runtime import Runtime
from sensorgym.core.sensor import Sensor
from sensorgym.core.spec import (
    ObservationSpec,
    finite_bounds,
    per_element,
    range_of,
    structure_of,
)
from sensorgym.modifiers._elementwise import label_of
from sensorgym.sources.step_inputs import StepInputs

# By this share of its size, rounding may carry a value past a bound that we assumed.
ROUNDING = 1e-5


@kernel
def _any_outside(out: Array, low: Array, high: Array) -> bool:
    inside = True
    if len(low) == 1:
        least, most = low[0], high[0]
        for row in range(out.shape[0]):
            for i in range(out.shape[1]):
                inside &= (out[row, i] >= least) & (out[row, i] <= most)
        return not inside
    for row in range(out.shape[0]):
        for i in range(out.shape[1]):
            inside &= (out[row, i] >= low[i]) & (out[row, i] <= high[i])
    return not inside


class CheckedRuntime(Runtime):
    """A runtime whose values come from the user, and so may be out of bounds.

    Attributes:
        saturates: For the lower and for the upper bound, whether the user gave it. Then it is the
            end of the sensor's range, where values stop. A bound from the env's space changes none.
        outside: For each label, how many values have been out of bounds.
        left_space: Whether a value has passed a bound, because the env left its own space.
    """

    saturates = (True, True)
    left_space = False

    def __init__(self, sensor: Sensor, inputs: StepInputs, spec: ObservationSpec) -> None:
        super().__init__(sensor, inputs, spec)
        # Finite bounds let one comparison find NaN and infinity too.
        self._low, self._high = finite_bounds(spec)
        self.outside = np.zeros(len(structure_of(spec)), np.int64)
        np.clip(self.out, self._low, self._high, out=self.out)
        self._any_outside = Call(_any_outside, (self.out, self._low, self._high))
        self._has_warned: set[bool] = set()  # True for clipping, False for leaving the space

    def range(self) -> tuple[Array, Array]:
        """For each element, the least and the greatest value at which it saturates."""
        spec, (at_low, at_high) = self.spec, self.saturates
        low = spec.low.ravel() if at_low else np.full(spec.size, -np.inf)
        return low, spec.high.ravel() if at_high else np.full(spec.size, np.inf)

    def check(self) -> None:
        """Fit `out` to the sensor's range."""
        if self._any_outside.run():
            self._fit_out()

    def store_whole(self, rows: Any, found: Array) -> None:
        """Store values of another dtype in one or more rows of integers, so that none wraps."""
        rows, dtype = np.atleast_1d(rows), self.spec.dtype
        kept = found = found.reshape(len(rows), -1)
        if not ((found >= self._low) & (found <= self._high)).all():
            kept = self.fit(rows, found)
        self.out[rows] = np.clip(kept, *range_of(dtype)) if kept.dtype.kind == "f" else kept
        for row, i in np.argwhere(self.out[rows] != kept)[:1]:
            raise self.error(rows[row], f"expected whole numbers ({dtype}), found {kept[row, i]}")

    def fit(self, rows: Array, found: Array) -> Array:
        """The values that these rows keep. Warns once if some were out of bounds.

        Infinity stands for the end of the range. Where there is none, it raises, as NaN does.
        """
        spec, kept = self.spec, found
        if self.saturates[0]:
            kept = np.maximum(kept, spec.low.ravel())
        if self.saturates[1]:
            kept = np.minimum(kept, spec.high.ravel())
        for row, i in np.argwhere(~np.isfinite(kept))[:1]:
            label = label_of(spec, i)
            raise self.error(rows[row], f"{label!r} must be finite, found {found[row, i]}")
        outside = np.isfinite(found) & ((found < self._low) | (found > self._high))
        self.outside += np.bincount(self._labels()[outside.nonzero()[1]], None, len(self.outside))
        for clipped in {True, False} - self._has_warned:
            if (these := outside & ((kept != found) == clipped)).any():
                self._has_warned.add(clipped)
                self.left_space |= not clipped
                self._warn_of(rows, found, these, clipped)
        return kept

    def outside_bounds(self, i: int, value: float) -> str:
        """Words that say which element was out of its bounds."""
        low, high = self.spec.low.flat[i], self.spec.high.flat[i]
        return f"{label_of(self.spec, i)!r} must be from {low:g} to {high:g}, found {value:g}"

    def _fit_out(self) -> None:
        found = self.out.copy()
        np.clip(np.nan_to_num(found), self._low, self._high, out=self.out)  # in case `fit` raises
        self.out[:] = self.fit(np.arange(len(found)), found)

    def _warn_of(self, rows: Array, found: Array, these: Array, clipped: bool) -> None:
        places, elements = these.nonzero()
        row, i = places[0], elements[0]
        labels = dict.fromkeys(self._labels()[elements].tolist())
        others = [label_at(structure_of(self.spec), j) for j in list(labels)[1:8]]
        problem = self.outside_bounds(i, found[row, i])
        also = f" So are {checks.show(others)}." if others else ""
        if clipped:
            result = "It is clipped, as is any value of this sensor from here on, without a warning"
            self.warn(rows[row], f"{problem}. {result}.{also}")
        else:
            result = "The env has left its own space, so the reading is outside the sensor's too"
            self.warn(rows[row], f"{problem}. {result}.{also}", SensorWarning)

    def _labels(self) -> Array:
        """For each element, the index of its label."""
        return per_element(self.spec, np.arange(len(self.outside)))

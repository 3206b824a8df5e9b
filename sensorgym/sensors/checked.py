"""The runtime of the sensors whose values come from the user."""

from typing import Any

import numpy as np

from sensorgym._base import checks
from sensorgym._base.arrays import Array
from sensorgym._base.calls import Call
from sensorgym._base.compiling import kernel
from sensorgym._rows.feed import Feed
from sensorgym.sensors.base import Sensor
from sensorgym.sensors.labels import label_at
from sensorgym.sensors.runtime import Runtime
from sensorgym.sensors.spec import ObservationSpec, finite_bounds, per_element, structure_of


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
        clipped: For each label, how many values have been clipped.
    """

    def __init__(self, sensor: Sensor, feed: Feed, spec: ObservationSpec) -> None:
        super().__init__(sensor, feed, spec)
        # Finite bounds let one comparison find NaN and infinity too.
        self._low, self._high = finite_bounds(spec)
        self.clipped = np.zeros(len(structure_of(spec)), np.int64)
        np.clip(self.out, self._low, self._high, out=self.out)
        self._outside = Call(_any_outside, (self.out, self._low, self._high))

    def check(self) -> None:
        """Clip `out` to the bounds with a warning; raise on NaN and infinity."""
        if self._outside.run():
            self._clip()

    def _clip(self) -> None:
        found = self.out.copy()
        np.clip(np.nan_to_num(found), self._low, self._high, out=self.out)
        self._report(np.arange(len(found)), found, self.out)

    def store_whole(self, rows: Any, found: Array) -> None:
        """Store values of another dtype in one or more rows of integers, so that none wraps."""
        rows = np.atleast_1d(rows)
        found = found.reshape(len(rows), -1)
        kept = np.clip(np.nan_to_num(found), self._low, self._high)
        if (kept != found).any():
            self._report(rows, found, kept)
        self.out[rows] = kept
        for row, i in np.argwhere(self.out[rows] != kept)[:1]:
            message = f"expected whole numbers ({self.spec.dtype}), found {kept[row, i]}"
            raise self.error(rows[row], message)

    def _report(self, rows: Array, found: Array, kept: Array) -> None:
        """Raise or warn about the values that could not be kept as they were found."""
        spec, names = self.spec, structure_of(self.spec)
        labels = per_element(spec, np.arange(len(names)))
        for row, i in np.argwhere(~np.isfinite(found))[:1]:
            label = label_at(names, labels[i])
            raise self.error(rows[row], f"{label!r} must be finite, found {found[row, i]}")
        places, elements = np.nonzero(found != kept)
        is_first = not self.clipped.any()
        np.add.at(self.clipped, labels[elements], 1)
        if is_first:
            row, i = places[0], elements[0]
            others = [
                label_at(names, j) for j in np.flatnonzero(self.clipped)[:8] if j != labels[i]
            ]
            self.warn(
                rows[row],
                f"{label_at(names, labels[i])!r} must be from {spec.low.flat[i]:g} to "
                f"{spec.high.flat[i]:g}, found {found[row, i]:g}. It is clipped, as is any value "
                "of this sensor from here on, without a warning."
                + (f" So are {checks.show(others)}." if others else ""),
            )

"""`MomentTracker`: adds readings to a modifier's `Moments`. It serves `Batch.moments`."""

import numpy as np

from sensorgym._base.arrays import Array
from sensorgym._jit import light_kernel
from sensorgym.core.moments import Moments
from sensorgym.core.spec import ENTITIES, ObservationSpec, continuous_flags, per_element

_MANY = 16  # From so many rows on, it pays to add them together.


@light_kernel
def _update(
    readings: Array,
    present: Array | None,
    groups: Array,
    table: Array,
    skips_adding: bool,
    out: Array,
) -> None:
    """Add the readings by Welford's method, unless that is done. Write each mean and variance."""
    size = len(groups)
    values, result = readings.reshape(-1, size), out.reshape(2, size)
    for row in range(0 if skips_adding else len(values)):
        for i in range(size):
            if groups[i] >= 0 and (present is None or present[row, i]):
                group = np.uint32(groups[i])
                deviation = values[row, i] - table[1, group]
                table[0, group] += 1
                table[1, group] += deviation / table[0, group]
                table[2, group] += deviation * (values[row, i] - table[1, group])
    for i in range(size):
        group = groups[i]
        if group >= 0 and table[0, group]:
            result[0, i], result[1, i] = table[1, group], table[2, group] / table[0, group]
        else:
            result[0, i], result[1, i] = 0, 1


@light_kernel
def _add_rows(readings: Array, groups: Array, table: Array, sums: Array) -> None:
    """Add many rows at once, by Chan's method, which vectorises. ``sums`` is scratch space."""
    size = len(groups)
    values, flat = readings.reshape(-1, size), sums.reshape(2, size)
    first, total, squares, count = values[0], flat[0], flat[1], len(values)
    for i in range(size):
        total[i] = squares[i] = 0
    for row in range(count):
        for i in range(size):  # Measured from one of the rows, a constant stays exact.
            deviation = np.float64(values[row, i]) - np.float64(first[i])
            total[i] += deviation
            squares[i] += deviation * deviation
    for i in range(size):
        group = groups[i]
        if group >= 0:
            gap = first[i] + total[i] / count - table[1, group]
            share = count / (table[0, group] + count)
            own = max(squares[i] - total[i] * total[i] / count, 0.0)
            table[2, group] += own + gap * gap * table[0, group] * share
            table[1, group] += gap * share
            table[0, group] += count


class MomentTracker:
    """The moments of the continuous elements of readings that have this spec.

    Attributes:
        moments: What `Statistics` saves, loads and freezes.
        latest: The mean and the variance of each element, as of the last `update`.
    """

    def __init__(self, spec: ObservationSpec) -> None:
        elements = np.flatnonzero(per_element(spec, continuous_flags(spec)))
        # The order of entities means nothing, so all rows of a list share their moments.
        shared = elements % spec.shape[1] if spec.dimension_properties == ENTITIES else elements
        self._groups = np.full(spec.size, -1, np.int32)
        self._groups[elements] = np.unique(shared, return_inverse=True)[1]
        table = np.zeros((3, self._groups.max() + 1))
        self.moments = Moments(table, self._groups.reshape(spec.shape))
        self.latest = np.zeros((2, *spec.shape))
        if spec.entities:  # An entity may rightly never have come.
            elements = elements[spec.entities.entity[elements] < 0]
        self._always_seen = self._groups[elements[:1]].tolist()

    def update(self, readings: Array, present: Array | None) -> None:
        """Add these rows, unless the moments are frozen."""
        flags = None if present is None else present.reshape(len(present), -1)
        table, skips_adding = self.moments.table, self.moments.frozen
        if flags is None and len(readings) >= _MANY and not skips_adding:
            _add_rows(readings, self._groups, table, self.latest)
            skips_adding = True
        _update(readings, flags, self._groups, table, skips_adding, self.latest)

    def are_missing(self) -> bool:
        """Whether the moments are frozen before they have seen a reading."""
        seen = self._always_seen
        return bool(self.moments.frozen and seen and not self.moments.table[0, seen[0]])

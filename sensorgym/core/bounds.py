"""`BoundsCheck`: keeps what a sensor wrote within its spec, and tells the user when it was not."""

import warnings
from collections.abc import Callable, Sequence

import numpy as np

from sensorgym._base import checks
from sensorgym._base.arrays import Array
from sensorgym._base.warnings import ClippingWarning, SensorWarning
from sensorgym._jit import light_kernel, without_numba
from sensorgym.core.labels import label_at
from sensorgym.core.spec import (
    ObservationSpec,
    finite_bounds,
    label_of,
    per_element,
    range_of,
    structure_of,
)

# By this share of its size, rounding may carry a value past a bound that we assumed.
ROUNDING = 1e-5


@light_kernel
def _any_outside(readings: Array, bounds: Array) -> bool:
    """Whether a value is NaN or out of bounds. The bounds are for all elements, or for each."""
    values, size, inside = readings.reshape(-1), bounds.shape[1], True
    if size == 1:
        least, most = bounds[0, 0], bounds[1, 0]
        for i in range(len(values)):
            inside &= (values[i] >= least) & (values[i] <= most)
        return not inside
    rows, low, high = readings.reshape(-1, size), bounds[0], bounds[1]
    for row in range(len(rows)):
        for i in range(rows.shape[1]):
            inside &= (rows[row, i] >= low[i]) & (rows[row, i] <= high[i])
    return not inside


@without_numba(_any_outside)
def _any_outside_numpy(readings: Array, bounds: Array) -> bool:
    rows = readings.reshape(-1, bounds.shape[1])
    return not ((rows >= bounds[0]) & (rows <= bounds[1])).all()


class BoundsCheck:
    """Checks the readings of one sensor.

    What a bound does depends on who chose it. A value stops at a bound that the user gave. It
    passes a bound of the env's space, with a warning. It raises at a bound that a modifier only
    inherited from its sensor.

    Args:
        name_row: Gives the start of a message about a row of the batch.
        saturates: For the lower and for the upper bounds, whether values stop there.

    Attributes:
        outside: For each label, how many values have been out of bounds.
        left_space: Whether a value has passed a bound, because the env left its own space.
        is_inherited: Whether the bounds are those of a modifier that defines no spec of its own.
        same_bounds: The checks of the sensors inside a modifier, if it has kept their bounds.
    """

    left_space = False
    is_inherited = False
    same_bounds: Sequence["BoundsCheck"] = ()

    def __init__(
        self, spec: ObservationSpec, saturates: tuple[bool, bool], name_row: Callable[[int], str]
    ) -> None:
        self._spec, self._saturates, self._name_row = spec, saturates, name_row
        self._dtype = spec.dtype
        self._bounds = np.array(finite_bounds(spec))  # Being finite, they find infinity too.
        self._warned: set[type[Warning]] = set()
        self.outside = np.zeros(len(structure_of(spec)), np.int64)

    def fit(self, readings: Array, first_row: int = 0) -> Array:
        """The readings of some consecutive rows, in the spec's dtype and range."""
        dtype = self._dtype
        if readings.dtype is not dtype and readings.dtype != dtype:
            if dtype.kind != "f" and not np.can_cast(readings.dtype, dtype):
                return self._to_whole_numbers(readings, first_row)
            readings = readings.astype(dtype)
        if not _any_outside(readings, self._bounds):
            return readings
        found = readings.reshape(len(readings), -1)
        return self._limited(found, first_row).astype(dtype).reshape(readings.shape)

    def _to_whole_numbers(self, readings: Array, first_row: int) -> Array:
        """Cast to an integer dtype. It refuses fractions, and numbers that would wrap around."""
        dtype, (low, high) = self._dtype, self._bounds
        kept = found = readings.reshape(len(readings), -1)
        if not ((found >= low) & (found <= high)).all():
            kept = self._limited(found, first_row)
        whole = (np.clip(kept, *range_of(dtype)) if kept.dtype.kind == "f" else kept).astype(dtype)
        for row, i in np.argwhere(whole != kept)[:1]:
            problem = f"expected whole numbers ({dtype}), found {kept[row, i]}"
            raise ValueError(f"{self._name_row(first_row + row)}: {problem}")
        return whole.reshape(readings.shape)

    def _limited(self, found: Array, first_row: int) -> Array:
        """The values that are kept, of flat readings that are not all within bounds.

        Infinity stands for the end of the range. Where there is no end, it raises, as NaN does.
        """
        spec, (low, high) = self._spec, self._bounds
        if any(inner.left_space for inner in self.same_bounds):
            self._saturates = (False, False)  # These bounds are the env's, which has left them.
            self._warned.add(SensorWarning)
        elif self.is_inherited:
            found = self._without_rounding_errors(found, first_row)
        kept = np.maximum(found, spec.low.ravel()) if self._saturates[0] else found
        kept = np.minimum(kept, spec.high.ravel()) if self._saturates[1] else kept
        for row, i in np.argwhere(~np.isfinite(kept))[:1]:
            problem = f"{label_of(spec, i)!r} must be finite, found {found[row, i]}"
            raise ValueError(f"{self._name_row(first_row + row)}: {problem}")
        outside = np.isfinite(found) & ((found < low) | (found > high))
        self.outside += np.bincount(self._labels()[outside.nonzero()[1]], None, len(self.outside))
        self._warn(ClippingWarning, found, outside & (kept != found), first_row)
        self._warn(SensorWarning, found, outside & (kept == found), first_row)
        return kept

    def _without_rounding_errors(self, found: Array, first_row: int) -> Array:
        kept = np.clip(found, self._spec.low.ravel(), self._spec.high.ravel())
        is_close = np.isclose(found, kept, ROUNDING, ROUNDING, equal_nan=True)
        for row, i in np.argwhere(~is_close)[:1]:
            raise ValueError(
                f"{self._problem(found, row, i, first_row)}. These are the bounds of the sensor "
                "inside. Define transform_spec(inner), and return others, as in "
                "inner.replace(low=None, high=None), or inner itself to clip to these."
            )
        return kept

    def _warn(self, kind: type[Warning], found: Array, these: Array, first_row: int) -> None:
        """Warn of these values, unless a warning of this kind has been given."""
        if kind in self._warned or not these.any():
            return
        self._warned.add(kind)
        result = "It is clipped, as is any value of this sensor from here on, without a warning"
        if kind is SensorWarning:
            self.left_space = True
            result = "The env has left its own space, so the reading is outside the sensor's too"
        rows, elements = these.nonzero()
        labels = list(dict.fromkeys(self._labels()[elements].tolist()))
        others = [label_at(structure_of(self._spec), i) for i in labels[1:8]]
        also = f" So are {checks.show(others)}." if others else ""
        problem = self._problem(found, rows[0], elements[0], first_row)
        warnings.warn(f"{problem}. {result}.{also}", kind, stacklevel=2)

    def _problem(self, found: Array, row: int, i: int, first_row: int) -> str:
        spec = self._spec
        return (
            f"{self._name_row(first_row + row)}: {label_of(spec, i)!r} must be from "
            f"{spec.low.flat[i]:g} to {spec.high.flat[i]:g}, found {found[row, i]:g}"
        )

    def _labels(self) -> Array:
        """For each element, the index of its label."""
        return per_element(self._spec, np.arange(len(self.outside)))

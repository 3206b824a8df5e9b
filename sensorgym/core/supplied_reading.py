"""Checks the readings that a caller supplies for one sensor, and fills their gaps."""

import math
import warnings
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, ClassVar

import numpy as np

from sensorgym._base.arrays import Array
from sensorgym._base.warnings import SensorWarning
from sensorgym._jit import kernel, without_numba
from sensorgym.core.batch import Batch
from sensorgym.core.batch_sensor import BatchSensor
from sensorgym.core.spec import ObservationSpec, continuous_flags, has_shape, label_of, per_element
from sensorgym.core.writer import WriteError, numbers

_LONGEST_GAP = 5  # steps in a row at which NaN may keep an element's last value


@kernel
def _bound_infinities(values: Array, low: Array, high: Array, largest: float, whole: bool) -> int:
    """Replace infinity by a bound. Returns the index of a value that cannot be held, or -1."""
    for i in range(len(values)):
        if math.isinf(values[i]):
            values[i] = high[i] if values[i] > 0 else low[i]
        if not abs(values[i]) <= largest or (whole and values[i] != np.floor(values[i])):
            return i
    return -1


@without_numba(_bound_infinities)
def _bound_infinities_numpy(
    values: Array, low: Array, high: Array, largest: float, whole: bool
) -> int:
    np.copyto(values, np.where(values > 0, high, low), where=np.isinf(values))
    fits = (abs(values) <= largest) & (values == np.floor(values) if whole else True)
    return -1 if fits.all() else int(fits.argmin())


def numbers_with_gaps(value: Any) -> Array:
    """A reading as an array, with NaN for each element that is masked."""
    if isinstance(value, np.ma.MaskedArray):
        value = np.where(np.ma.getmaskarray(value), np.nan, value.data)
    return numbers(value)


class SuppliedReading:
    """The next reading of a supplied sensor, from when the caller gives it until the update.

    Args:
        owner: What messages call the sensor.
        name: The name by which the sensor is supplied.
        spec: The spec of its measurement.
        saturates: For the lower and the upper bounds, whether values stop there.
        missing: The value that NaN stands for, if there is one.
    """

    def __init__(
        self,
        owner: str,
        name: str,
        spec: ObservationSpec,
        saturates: tuple[bool, bool],
        missing: float | None,
    ) -> None:
        self._owner, self._name, self.spec, self._missing = owner, name, spec, missing
        self.saturates = at_low, at_high = saturates
        self._range = (  # where each element stops
            np.where(at_low, self.spec.low.ravel(), -np.inf).astype(np.float64),
            np.where(at_high, self.spec.high.ravel(), np.inf).astype(np.float64),
        )
        self._flags = self.spec.entities.flag_elements() if self.spec.entities else None
        self._whole = self.spec.dtype.kind != "f"
        self._largest = float(np.finfo(np.float64 if self._whole else self.spec.dtype).max)
        self._last: Array = np.zeros(spec.size, spec.dtype)
        self._next = self._last
        # For each element, at how many steps in a row it was NaN. None is for zeros.
        self._gaps: Array | None = None
        self._next_gaps: Array | None = None
        self._warned = False

    def take(self, value: Any, began: bool) -> None:
        """Check a reading, and keep it for `accept`."""
        values = self._as_array(value).flatten()
        self._clear_absent(values)
        if began:
            self._check_units(values)
        self._next_gaps = None
        if values.dtype.kind == "f":
            values = values.astype(np.float64)
            rules = (*self._range, self._largest, self._whole)
            if _bound_infinities(values, *rules) >= 0:
                self._fill_gaps(values, began)
                if (wrong := _bound_infinities(values, *rules)) >= 0:
                    raise self._refusal(wrong, values[wrong])
        self._next = values

    def accept(self, fit: Callable[[Array], Array]) -> Array:
        """The reading that was taken, flat. ``fit`` gives a row the spec's dtype and range."""
        reading: Array = fit(self._next[None])[0]
        self._last, self._gaps = reading, self._next_gaps
        if self._gaps is not None and not self._warned:
            self._warned = True
            message = (
                f"{label_of(self.spec, int(self._gaps.argmax()))!r} is NaN. Such an element keeps "
                f"its last value for up to {_LONGEST_GAP} steps, from here on without a warning."
            )
            warnings.warn(str(self._error(message)), SensorWarning, stacklevel=2)
        return reading

    def note(self, measured: Array) -> None:
        """Take a reading that was measured in place of a supplied one, as the last."""
        self._last, self._gaps = measured.ravel(), None

    def _as_array(self, value: Any) -> Array:
        try:
            given, spec = numbers_with_gaps(value), self.spec
        except WriteError as error:
            raise self._error(f"in its reading, {error}") from None
        if not has_shape(spec, given.shape):
            raise self._error(f"expected a reading of shape {spec.shape}, found {given.shape}")
        return given

    def _check_units(self, values: Array) -> None:
        """Refuse a reading in which no measured number is within the sensor's range."""
        measured = np.isfinite(values)
        if (continuous := per_element(self.spec, continuous_flags(self.spec))).any():
            measured &= continuous
        measured &= self._is_present(values)
        low, high = self._range
        if measured.any() and ((values < low) | (values > high))[measured].all():
            i = int(measured.argmax())
            raise self._error(
                f"every number of its first reading is out of range: {label_of(self.spec, i)!r} "
                f"must be from {low[i]:g} to {high[i]:g}, found {values[i]:g}. Give it in the "
                "units of the spec, such as a fraction of length for a ray, and infinity for a "
                "ray that hits nothing.",
            )

    def _fill_gaps(self, values: Array, began: bool) -> None:
        """Replace NaN by what it stands for, or else by the last value."""
        gaps = np.isnan(values)
        if self._missing is not None:
            values[gaps] = self._missing
        elif gaps.any():
            lengths = gaps * (1 if self._gaps is None else self._gaps + 1)
            is_first = gaps & (began | ~self._is_present(self._last))
            for i in np.flatnonzero(is_first | (lengths > _LONGEST_GAP))[:1]:
                cause = (
                    "with no last value to keep" if is_first[i] else f"{lengths[i]} steps in a row"
                )
                raise self._error(
                    f"{label_of(self.spec, i)!r} is NaN, {cause}. If NaN stands for a value, such "
                    f"as 'out of range', say which: missing={{{self._name!r}: value}}.",
                )
            values[gaps], self._next_gaps = self._last[gaps], lengths
        self._clear_absent(values)

    def _is_present(self, values: Array) -> Array:
        """For each element, False if it belongs to an entity that is absent in these values."""
        entities = self.spec.entities
        return entities.present(values[None])[0] if entities else np.ones(len(values), bool)

    def _clear_absent(self, values: Array) -> None:
        """Zero each entity whose ``present`` flag is 0."""
        if self._flags is not None:
            values[values[self._flags] == 0] = 0

    def _error(self, message: str) -> ValueError:
        return ValueError(f"{self._owner}: {message}")

    def _refusal(self, element: int, found: float) -> ValueError:
        dtype = self.spec.dtype
        expected = f"a whole number ({dtype})" if self._whole else f"a {dtype}"
        if math.isinf(found):
            expected = "finite, as it has no bound of its own to take its place"
        label = label_of(self.spec, element)
        return self._error(f"{label!r} must be {expected}, found {found}")


@dataclass(frozen=True)
class SuppliedSensor(BatchSensor, abstract=True):
    """Takes the place of a sensor whose readings are supplied."""

    reading: SuppliedReading

    unchecked: ClassVar[bool] = True  # The reading is checked in its own dtype.

    def prepare_batch(self, batch: Batch) -> ObservationSpec:
        batch.saturates, batch._is_supplied = self.reading.saturates, True
        return self.reading.spec

    def write_batch(self, batch: Batch, out: Array) -> None:
        out[0] = self.reading.accept(batch.fit).reshape(out.shape[1:])

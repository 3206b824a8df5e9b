"""The runtime of a supplied sensor: it checks a real reading, and fills its gaps."""

import math
from typing import Any

import numpy as np

from sensorgym._base.arrays import Array
from sensorgym._base.warnings import SensorWarning
from sensorgym._numba import kernel
from sensorgym.core.bounds import CheckedRuntime
from sensorgym.core.entity_mask import clear_by_flag, in_entity
from sensorgym.core.runtime import Runtime
from sensorgym.core.spec import continuous_flags, per_element
from sensorgym.core.writer import WriteError, numbers
from sensorgym.modifiers._elementwise import label_of
from sensorgym.sources.step_inputs import StepInputs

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


class SuppliedRuntime(CheckedRuntime):
    """Gives the one row what the caller supplied.

    Args:
        own: The sensor's own runtime, whose spec it takes.
        name: The name by which the sensor is supplied.
        missing: The value that NaN stands for, if there is one.
    """

    is_supplied = True

    def __init__(self, own: Runtime, inputs: StepInputs, name: str, missing: float | None) -> None:
        super().__init__(own.sensor, inputs, own.spec)
        self.gates, self._name, self._missing = own.gates, name, missing
        if isinstance(own, CheckedRuntime):
            self.saturates = own.saturates
        low, high = self.range()
        self._range = low.astype(np.float64), high.astype(np.float64)
        self._whole = self.spec.dtype.kind != "f"
        self._largest = float(np.finfo(np.float64 if self._whole else self.spec.dtype).max)
        self._next = self.out[0].copy()
        # For each element, at how many steps in a row it was NaN. None is for zeros.
        self._gaps: Array | None = None
        self._next_gaps: Array | None = None
        self._warned = False

    def take(self, value: Any, began: bool) -> None:
        """Check a reading, and keep it for `update`."""
        values = self._as_array(value).flatten()
        if self.gates is not None:
            clear_by_flag(self.gates, values)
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

    def update(self) -> None:
        if self._whole and self._next.dtype != self.out.dtype:
            self.store_whole(0, self._next)
        else:
            self.out[0] = self._next
            self.check()
        self._gaps = self._next_gaps
        if self._gaps is not None and not self._warned:
            self._warned = True
            message = (
                f"{label_of(self.spec, int(self._gaps.argmax()))!r} is NaN. Such an element keeps "
                f"its last value for up to {_LONGEST_GAP} steps, from here on without a warning."
            )
            self.warn(0, message, SensorWarning)

    def _as_array(self, value: Any) -> Array:
        if isinstance(value, np.ma.MaskedArray):
            value = np.where(np.ma.getmaskarray(value), np.nan, value.data)
        try:
            given, spec = numbers(value), self.spec
        except WriteError as error:
            raise self.error(None, f"in its reading, {error}") from None
        if given.shape != spec.shape and not given.size == spec.size == 1:
            raise self.error(None, f"expected a reading of shape {spec.shape}, found {given.shape}")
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
            raise self.error(
                None,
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
            is_first = gaps & (began | ~self._is_present(self.out[0]))
            for i in np.flatnonzero(is_first | (lengths > _LONGEST_GAP))[:1]:
                cause = (
                    "with no last value to keep" if is_first[i] else f"{lengths[i]} steps in a row"
                )
                raise self.error(
                    None,
                    f"{label_of(self.spec, i)!r} is NaN, {cause}. If NaN stands for a value, such "
                    f"as 'out of range', say which: missing={{{self._name!r}: value}}.",
                )
            values[gaps], self._next_gaps = self.out[0, gaps], lengths
        if self.gates is not None:
            clear_by_flag(self.gates, values)

    def _is_present(self, values: Array) -> Array:
        """For each element, False if it belongs to an entity that is absent in these values."""
        if self.gates is None:
            return np.ones(len(values), bool)
        nonzero = np.concatenate([[0], np.cumsum(values != 0)])
        present: Array = nonzero[self.gates[:, 1]] > nonzero[self.gates[:, 0]]
        return present | ~in_entity(self.gates)

    def _refusal(self, element: int, found: float) -> ValueError:
        dtype = self.spec.dtype
        expected = f"a whole number ({dtype})" if self._whole else f"a {dtype}"
        if math.isinf(found):
            expected = "finite, as it has no bound of its own to take its place"
        label = label_of(self.spec, element)
        return self.error(None, f"{label!r} must be {expected}, found {found}")

"""`ObservationWriter`: where a custom sensor puts one observer's reading."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from sensorgym._base import checks
from sensorgym._base.array_conversion import to_array, to_numpy
from sensorgym._base.arrays import Array
from sensorgym.core.spec import ObservationSpec


class WriteError(ValueError):
    """A sensor wrote something that does not fit its spec."""


class WriteIndexError(WriteError, IndexError):
    """A sensor wrote outside its spec."""


def as_numpy(value: Any) -> Any:
    """Convert another library's array, or raise WriteError. Return anything else as it is."""
    try:
        return to_numpy(value, "the value")
    except TypeError as error:
        raise WriteError(str(error)) from error


def numbers(value: Any) -> Array:
    """A value as an array of numbers."""
    try:
        array = to_array(value, "the value")
        if array.dtype.kind in "biuf":
            return array
    except TypeError as error:
        raise WriteError(str(error)) from error
    except ValueError:  # ragged
        pass
    raise WriteError(f"expected numbers, found {type(value).__name__} {checks.show(value)}")


class ObservationWriter:
    """A bounds-checked buffer in the shape of a spec. It starts as zeros at every step.

    Set elements by index, as in ``writer[i]`` and ``writer[h, w, c]``, or append with `add` and
    `add_one_hot`. A sensor that appends must fill the whole buffer, except that an entity list
    may stop after any row.

    Attributes:
        memory: A dict for the sensor's own use. It belongs to one observer, and is emptied at
            each reset.
    """

    def __init__(self, spec: ObservationSpec) -> None:
        self.memory: dict[Any, Any] = {}
        # float64 keeps NaN and overflow to be reported, where the spec is of whole numbers.
        self._values = np.zeros(spec.shape, spec.dtype if spec.dtype.kind == "f" else np.float64)
        self._added = 0
        self._indexed = False

    def __getitem__(self, index: Any) -> Any:
        return self._at(index).copy()

    def __setitem__(self, index: Any, value: ArrayLike) -> None:
        array, expected = numbers(value), self._at(index).shape
        self._indexed = True
        try:
            self._values[index] = array
        except (ValueError, TypeError):
            raise WriteError(f"index {index} takes shape {expected}, found {array.shape}") from None

    def _at(self, index: Any) -> Any:
        """What an index selects. Unlike in NumPy, it neither wraps around nor is cut short."""
        parts = np.index_exp[index]
        try:
            for part, size in zip(parts, self._values.shape, strict=False):
                if part is Ellipsis:
                    break
                ends = (part.start, part.stop) if isinstance(part, slice) else (part,)
                if any(isinstance(end, int | np.integer) and not 0 <= end <= size for end in ends):
                    raise IndexError
            return self._values[index]
        except (IndexError, TypeError):
            raise WriteIndexError(f"index {index} is outside shape {self._values.shape}") from None

    def add(self, value: ArrayLike) -> None:
        """Append a number, or an array of numbers."""
        array = numbers(value).ravel()
        self._next(array.size)[:] = array

    def add_one_hot(self, index: int | None, size: int) -> None:
        """Append ``size`` zeros with a 1 at ``index``. None, or an index outside, sets no 1."""
        index = as_numpy(index)
        if isinstance(index, np.ndarray) and index.size == 1:
            index = index.item()
        if not isinstance(index, int | np.integer | np.bool_ | None):
            raise WriteError(
                f"add_one_hot takes a whole number or None, found {checks.show(index)}"
            )
        slots = self._next(checks.count("add_one_hot", "size", size))
        slots[:] = 0
        if index is not None and 0 <= index < size:
            slots[int(index)] = 1

    def _next(self, size: int) -> Array:
        start, self._added = self._added, self._added + size
        if self._added > self._values.size:
            raise WriteIndexError(f"expected {self._values.size} values, found {self._added}")
        return self._values.reshape(-1)[start : self._added]

    def _clear(self) -> None:
        self._values.fill(0)
        self._added, self._indexed = 0, False

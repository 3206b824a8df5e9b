"""The parts of a vector that is read from a source."""

import enum
import math
from abc import ABC, abstractmethod
from collections.abc import Sequence
from typing import Any

import numpy as np

from sensorgym import _checks
from sensorgym._kernels import Array
from sensorgym.sensors.spec import ObservationSpec, make_spec
from sensorgym.sensors.writer import WriteError, numbers


class Field(ABC):
    """A run of elements, filled from the value at ``keys`` inside what the source gives.

    `put` and `put_all` raise WriteError for a value that does not fit. They return a warning's
    text for one that they could use only in part, else None.
    """

    low: Any = 0
    high: Any = 1
    continuous = False

    def __init__(self, labels: Sequence[str]) -> None:
        self.labels, self.size = labels, len(labels)
        self.keys: tuple[tuple[Any, int | None], ...] = ()
        self.place = slice(0, 0)

    @abstractmethod
    def put(self, out: Array, row: int, value: Any) -> str | None:
        """Fill in one row."""

    def put_all(self, out: Array, rows: Any, values: Array) -> bool:
        """Fill in the rows from a 2-D array of numbers. False means that they need `put`."""
        return False


class Numbers(Field):
    """Numbers as they are."""

    def __init__(
        self, labels: Sequence[str], low: Any, high: Any, continuous: bool = True, pad: bool = False
    ) -> None:
        super().__init__(labels)
        self.low = -math.inf if low is None else low
        self.high = math.inf if high is None else high
        self.continuous, self.pad = continuous, pad

    def put(self, out: Array, row: int, value: Any) -> str | None:
        if type(value) is not np.ndarray or value.dtype.kind not in "biuf":
            value = numbers(value)
        if value.size == self.size:
            out[row, self.place] = value if value.ndim < 2 else value.ravel()
            return None
        problem = f"expected {self.size} values, found {value.size}"
        if not self.pad:
            raise WriteError(problem)
        out[row, self.place] = 0
        out[row, self.place][: value.size] = value.ravel()[: self.size]
        return f"{problem}. They are {'cut' if value.size > self.size else 'padded with zeros'}."

    def put_all(self, out: Array, rows: Any, values: Array) -> bool:
        fits = values.shape[1] == self.size
        if fits:
            out[rows, self.place] = values
        return bool(fits)


class OneHot(Field):
    """A 1 in the slot of one of some values; all zeros for any other.

    Args:
        strict: Whether another value is worth a warning.
    """

    def __init__(self, labels: Sequence[str], values: Sequence[Any], strict: bool = False) -> None:
        super().__init__(labels)
        self._values, self._strict = values, strict
        raw = [value.value if isinstance(value, enum.Enum) else value for value in values]
        self._raw = raw
        self._codes = np.array(raw) if all(isinstance(value, int) for value in raw) else None
        self._slots = {value: slot for slot, value in enumerate(values)}
        for slot, value in enumerate(raw):
            if isinstance(value, int | str):
                self._slots.setdefault(value, slot)

    def _slot(self, value: Any) -> int | None:
        if type(value) is np.ndarray and value.size == 1:
            value = value.item()
        try:
            return self._slots[value]
        except (KeyError, TypeError):
            pass
        if isinstance(value, np.ndarray | list) and not any(map(_is_sequence, self._raw)):
            value = _single(value)
        if isinstance(value, float | np.floating) and not math.isfinite(value):
            raise WriteError(f"expected a finite value, found {value}")
        if isinstance(value, enum.Enum):
            return self._slots.get(value)
        if callable(value):
            raise WriteError(f"expected a value, found {value!r}. A path calls nothing.")
        return next((i for i, raw in enumerate(self._raw) if _same(raw, value)), None)

    def put(self, out: Array, row: int, value: Any) -> str | None:
        slot = self._slot(value)
        out[row, self.place] = 0
        if slot is not None:
            out[row, self.place.start + slot] = 1
        elif self._strict:
            return (
                f"expected a value from {self._values[0]} to {self._values[-1]}, "
                f"found {_checks.show(value)}. Its one-hot is all zeros."
            )
        return None

    def put_all(self, out: Array, rows: Any, values: Array) -> bool:
        if self._codes is None or values.shape[1] != 1 or values.dtype.kind == "f":
            return False
        hot = (self._codes[:, None] == values[:, 0]).T
        out[rows, self.place] = hot
        return not self._strict or bool(np.count_nonzero(hot) == len(values))


class Bits(Field):
    """A 1 for each member of a Flag that is set."""

    def __init__(self, labels: Sequence[str], members: Sequence[enum.Flag]) -> None:
        super().__init__(labels)
        self._flag = type(members[0])
        self._bits = [member.value for member in members]

    def put(self, out: Array, row: int, value: Any) -> None:
        if isinstance(value, np.ndarray | list):
            value = _single(value)
        value = value.value if isinstance(value, self._flag) else 0 if value is None else value
        if not isinstance(value, int | np.integer):
            raise WriteError(
                f"expected a {self._flag.__name__} or a whole number, found {_checks.show(value)}"
            )
        out[row, self.place] = [int(value) & bit != 0 for bit in self._bits]

    def put_all(self, out: Array, rows: Any, values: Array) -> bool:
        fits = values.shape[1] == 1 and values.dtype.kind in "iu" and max(self._bits) < 2**63
        if fits:
            out[rows, self.place] = values.astype(np.int64) & self._bits != 0
        return bool(fits)


def _is_sequence(value: Any) -> bool:
    return not isinstance(value, str) and hasattr(value, "__len__")


def _same(raw: Any, value: Any) -> bool:
    if _is_sequence(raw) and _is_sequence(value):
        return list(raw) == list(value)
    return not _is_sequence(value) and value is not None and bool(raw == value)


def _single(value: Any) -> Any:
    array = np.asarray(value, dtype=object)
    if array.size != 1:
        raise WriteError(f"expected 1 value, found {array.size}")
    return array.item()


def enum_field(cls: type[enum.Enum], prefix: str = "", order: str = "definition") -> Field:
    """The one-hot of an Enum, or the multi-hot of a Flag."""
    members: list[Any] = list(cls)
    if not members:
        raise ValueError(f"{cls.__name__} must have at least 1 member, found none")
    if order == "unity":
        members.sort(key=lambda member: member.value % 2**64)
    labels = [f"{prefix}{member.name}" for member in members]
    return Bits(labels, members) if issubclass(cls, enum.Flag) else OneHot(labels, members)


def joined_spec(owner: str, fields: Sequence[Field]) -> ObservationSpec:
    """Lay the fields end to end, and give the spec of the result."""
    size = 0
    for field in fields:
        field.place = slice(size, size + field.size)
        size += field.size
    parts = [
        make_spec(owner, ObservationSpec.vector, field.size, low=field.low, high=field.high)
        for field in fields
    ]
    return make_spec(
        owner,
        ObservationSpec.vector,
        size,
        low=np.concatenate([part.low for part in parts]),
        high=np.concatenate([part.high for part in parts]),
        labels=[label for field in fields for label in field.labels],
        continuous=[field.continuous for field in fields for _ in field.labels],
    )

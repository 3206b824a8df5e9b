"""The parts of a vector that is read from a source."""

import enum
import functools
import math
from abc import ABC, abstractmethod
from collections.abc import Hashable, Sequence
from typing import Any

import numpy as np

from sensorgym._base import checks
from sensorgym._base.array_conversion import is_sequence
from sensorgym._base.arrays import NUMBERS, Array
from sensorgym.core.labels import Labels, Options, joined, label_at
from sensorgym.core.spec import ObservationSpec, make_spec
from sensorgym.core.writer import WriteError, as_numpy, numbers
from sensorgym.sources.paths import Index

_WHOLE = (int, np.integer, np.bool_)
_NUMBER = (*_WHOLE, float, np.floating)


class Field(ABC):
    """A run of elements, filled from the value at ``keys`` inside what the source gives.

    The elements start as zeros. `put` raises WriteError for a value that does not fit, and returns
    the text of a warning for one that it could use only in part.
    """

    low: Any = 0
    high: Any = 1
    continuous = False

    def __init__(self, labels: Labels) -> None:
        self.labels, self.size = labels, len(labels)
        self.keys: tuple[tuple[Any, Index], ...] = ()
        self.place = slice(0, 0)

    @functools.cached_property
    def clip_event(self) -> tuple[str, str]:
        """What the audit reports when a value could be used only in part."""
        return label_at(self.labels, 0), "the source gave a value that did not fit"

    @abstractmethod
    def put(self, out: Array, row: int, value: Any) -> str | None:
        """Fill in one row."""

    def put_all(self, out: Array, rows: Any, values: Array) -> bool:
        """Fill in the rows from a 2-D array of numbers. False means that they need `put`."""
        return False


class Numbers(Field):
    """Numbers as they are."""

    def __init__(
        self, labels: Labels, low: Any, high: Any, continuous: bool = True, pad: bool = False
    ) -> None:
        super().__init__(labels)
        self.low = -math.inf if low is None else low
        self.high = math.inf if high is None else high
        self.continuous, self.pad = continuous, pad

    def put(self, out: Array, row: int, value: Any) -> str | None:
        if self.size == 1 and is_plain_number(value):
            out[row, self.place.start] = value
            return None
        if type(value) is not np.ndarray or value.dtype.kind not in "biuf":
            value = numbers(value)
        if value.size == self.size:
            out[row, self.place] = value if value.ndim < 2 else value.ravel()
            return None
        problem = f"expected {self.size} values, found {value.size}"
        if not self.pad:
            raise WriteError(problem)
        out[row, self.place][: value.size] = value.ravel()[: self.size]
        return f"{problem}. They are {'cut' if value.size > self.size else 'padded with zeros'}."

    def put_all(self, out: Array, rows: Any, values: Array) -> bool:
        fits = values.shape[1] == self.size
        if fits:
            out[rows, self.place] = values
        return bool(fits)


class OneHot(Field):
    """A 1 in the slot of one of some values. None, or any other number, is all zeros."""

    def __init__(self, labels: Labels, values: Sequence[Any]) -> None:
        super().__init__(labels)
        raw = [value.value if isinstance(value, enum.Enum) else value for value in values]
        self.raw = raw
        self._codes = np.array(raw) if all(isinstance(value, int) for value in raw) else None
        self._slots = {value: slot for slot, value in enumerate(values)}
        for slot, value in enumerate(raw):
            if isinstance(value, int | str):
                self._slots.setdefault(value, slot)
        for kind in {type(value) for value in values if isinstance(value, enum.Enum)}:
            for name, member in kind.__members__.items():
                if member in self._slots:
                    self._slots.setdefault(name, self._slots[member])
        self._kinds = {type(value) for value in values}

    def _slot(self, value: Any) -> int | None:
        if isinstance(value, np.integer):  # NumPy takes microseconds to compare one with an enum.
            value = int(value)
        elif type(value) is np.ndarray and value.size == 1:
            value = value.item()
        try:
            return self._slots[value]
        except (KeyError, TypeError):
            pass
        value = _plain(value, single=not any(map(_is_sequence, self.raw)))
        if isinstance(value, enum.Enum | str | bytes) and value in self._slots:
            return self._slots[value]
        if isinstance(value, enum.Enum) and type(value) in self._kinds:
            return None  # A Literal may list only some of the members.
        if isinstance(value, enum.Enum | str | bytes):
            raise WriteError(_unknown(value, list(self._slots)[: self.size]))
        return next((i for i, raw in enumerate(self.raw) if _same(raw, value)), None)

    def put(self, out: Array, row: int, value: Any) -> None:
        slot = self._slot(value)
        if slot is not None:
            out[row, self.place.start + slot] = 1

    def put_all(self, out: Array, rows: Any, values: Array) -> bool:
        if self._codes is None or values.shape[1] != 1 or values.dtype.kind == "f":
            return False
        out[rows, self.place] = (self._codes[:, None] == values[:, 0]).T
        return True


class Listed(OneHot):
    """The one-hot of a list of values. An Enum's member is also its value, or its name."""

    def _slot(self, value: Any) -> int | None:
        if isinstance(value, enum.Enum) and type(value) not in self._kinds:
            known = (it for it in (value.value, value.name) if _is_among(it, self._slots))
            value = next(known, value.name)
        slot = super()._slot(value)
        if slot is None and not self._may_be_unlisted(value):
            raise WriteError(_unknown(value, list(self._slots)[: self.size]))
        return slot

    def _may_be_unlisted(self, value: Any) -> bool:
        """Whether a value is None, or of a kind that the list has, and so reads as all zeros."""
        if value is None or isinstance(value, enum.Enum):
            return True
        if isinstance(_plain(value, single=not any(map(_is_sequence, self.raw))), _NUMBER):
            return any(isinstance(raw, _NUMBER) for raw in self.raw)
        return any(map(_is_sequence, self.raw)) and _is_sequence(value)


def _is_among(value: Any, slots: dict[Any, int]) -> bool:
    return isinstance(value, Hashable) and value in slots


class Category(Field):
    """The one-hot of a Discrete. A value outside it is all zeros, with a warning."""

    def __init__(self, labels: Labels, start: int) -> None:
        super().__init__(labels)
        self.start = start

    def put(self, out: Array, row: int, value: Any) -> str | None:
        code = value if isinstance(value, _WHOLE) else _plain(value, single=True)
        if isinstance(code, _WHOLE) or (isinstance(code, float | np.floating) and code % 1 == 0):
            slot = int(code) - self.start
            if 0 <= slot < self.size:
                out[row, self.place.start + slot] = 1
                return None
        return (
            f"expected a value from {self.start} to {self.start + self.size - 1}, "
            f"found {checks.show(value)}. Its one-hot is all zeros."
        )

    def put_all(self, out: Array, rows: Any, values: Array) -> bool:
        if values.shape[1] != 1 or values.dtype.kind == "f":
            return False
        hot = (np.arange(self.start, self.start + self.size)[:, None] == values[:, 0]).T
        out[rows, self.place] = hot
        return bool(np.count_nonzero(hot) == len(values))


class Bits(Field):
    """A 1 for each member of a Flag that is set."""

    def __init__(self, labels: Labels, members: Sequence[enum.Flag]) -> None:
        super().__init__(labels)
        self._flag = type(members[0])
        self.bits = [member.value for member in members]

    def put(self, out: Array, row: int, value: Any) -> None:
        value = value if isinstance(value, self._flag) else _plain(value, single=True)
        if isinstance(value, str):
            if value not in self._flag.__members__:
                raise WriteError(_unknown(value, list(self._flag)))
            value = self._flag[value]
        value = value.value if isinstance(value, self._flag) else 0 if value is None else value
        if not isinstance(value, int | np.integer):
            raise WriteError(
                f"expected a {self._flag.__name__} or a whole number, found {checks.show(value)}"
            )
        out[row, self.place] = [int(value) & bit != 0 for bit in self.bits]

    def put_all(self, out: Array, rows: Any, values: Array) -> bool:
        fits = values.shape[1] == 1 and values.dtype.kind in "iu" and max(self.bits) < 2**63
        if fits:
            out[rows, self.place] = values.astype(np.int64) & self.bits != 0
        return bool(fits)


def _unknown(value: Any, options: Sequence[Any]) -> str:
    """The message for text, or a member of another Enum, that is none of the options."""
    names = [option.name if isinstance(option, enum.Enum) else option for option in options]
    expected = f"expected one of {checks.show(names)}"
    if isinstance(value, enum.Enum):
        return f"{expected}, found {value!r} of another Enum, from {type(value).__module__!r}"
    return f"{expected}, found {checks.show(value)}.{checks.closest(value, names)}"


def is_plain_number(value: Any) -> bool:
    """Whether a value is one number that can be stored as a float without an array."""
    return abs(value) < 2**53 if type(value) is int else type(value) in NUMBERS


def _plain(value: Any, single: bool) -> Any:
    """Check a value that chooses a slot. With ``single``, take it out of its array or list."""
    value = as_numpy(value)
    if isinstance(value, enum.Enum):
        return value
    if single and (isinstance(value, np.ndarray) or is_sequence(value)):
        items = value.ravel() if isinstance(value, np.ndarray) else value
        if len(items) != 1:
            raise WriteError(f"expected 1 value, found {len(items)}")
        return _plain(items[0], single)
    if isinstance(value, float | np.floating) and not math.isfinite(value):
        raise WriteError(f"expected a finite value, found {value}")
    if callable(value):
        raise WriteError(f"expected a value, found {value!r}. A path calls nothing.")
    return value.tolist() if isinstance(value, np.ndarray) else value


def _is_sequence(value: Any) -> bool:
    return not isinstance(value, str) and hasattr(value, "__len__")


def _same(raw: Any, value: Any) -> bool:
    if _is_sequence(raw) and _is_sequence(value):
        return list(raw) == list(value)
    return not _is_sequence(value) and value is not None and bool(raw == value)


def enum_field(cls: type[enum.Enum], name: str = "", order: str = "definition") -> Field:
    """The one-hot of an Enum, or the multi-hot of a Flag."""
    members: list[Any] = list(cls)
    if not members:
        raise ValueError(f"{cls.__name__} must have at least 1 member, found none")
    if order == "unity":
        members.sort(key=lambda member: member.value % 2**64)
    labels = Options(name, tuple(member.name for member in members))
    return Bits(labels, members) if issubclass(cls, enum.Flag) else OneHot(labels, members)


def listed_field(values: Sequence[Any]) -> Field:
    """The one-hot of a list of values."""
    names = tuple(value.name if isinstance(value, enum.Enum) else value for value in values)
    return Listed(Options("", names), values)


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
    labels = joined([field.labels for field in fields])
    if len(fields) == 1:  # Bounds that are the same for all elements stay one number.
        return make_spec(owner, parts[0].replace, labels=labels, continuous=fields[0].continuous)
    return make_spec(
        owner,
        ObservationSpec.vector,
        size,
        low=np.concatenate([part.low for part in parts]),
        high=np.concatenate([part.high for part in parts]),
        labels=labels,
        continuous=np.concatenate([np.full(field.size, field.continuous) for field in fields]),
    )

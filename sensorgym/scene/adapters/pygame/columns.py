"""Reads an argument of a declaration, such as ``velocity``, for all of its things at once."""

import math
from abc import ABC, abstractmethod
from dataclasses import dataclass
from typing import Any

import numpy as np

from sensorgym._base.array_conversion import is_sequence, to_array
from sensorgym._base.arrays import Array
from sensorgym.scene.adapters.arguments import is_constant
from sensorgym.scene.adapters.env_reader import EnvReader, UnreadableError, converted
from sensorgym.scene.adapters.pygame import plain
from sensorgym.scene.adapters.pygame.declared import tile_value
from sensorgym.sources.fields import Field, FieldError, is_field

_FLAGS = frozenset({bool, np.bool_})
_MEASURES = ("position", "velocity", "radius", "size")  # True and False cannot stand for these.
_NO_FLAGS = "numbers (to choose things by a bool, use where=)"
_SIZES = ("radius", "size")  # A list of one size serves all things, and a mask on it is not read.


@dataclass(slots=True)
class Chosen:
    """The things of one source, for one row.

    Attributes:
        listed: All things that the source holds.
        things: Those that ``where`` keeps.
        kept: Their places among all things, or None if there is no ``where``.
    """

    row: int
    listed: Any
    things: Any
    kept: list[int] | None = None

    def place(self, i: int) -> int:
        """The place of a kept thing among all things."""
        return i if self.kept is None else self.kept[i]

    def pick(self, values: Any) -> Any:
        """From a list with a value for every thing, take the values of the kept things."""
        if self.kept is None:
            return values
        return values[self.kept] if type(values) is np.ndarray else [values[i] for i in self.kept]


class Column(ABC):
    """An argument that has a value for each thing.

    Attributes:
        common: Whether all rows that have the same things get the same values.
    """

    common = True

    @abstractmethod
    def each(self, chosen: Chosen) -> list[Any]:
        """The value for each kept thing, as it is."""

    @abstractmethod
    def write(self, chosen: Chosen, out: Array, or_number: bool = False) -> None:
        """Fill (n,) with numbers or (n, 2) with points. ``or_number`` lets a number fill both."""

    @abstractmethod
    def unfit(self, chosen: Chosen, i: int, expected: str) -> Exception:
        """The error for a kept thing whose value is not what is expected."""


class _OfField(Column):
    def __init__(self, field: Field, name: str) -> None:
        self._field, self._is_measure = field, name in _MEASURES

    def each(self, chosen: Chosen) -> list[Any]:
        try:
            return self._field.of_each(chosen.things)
        except FieldError:
            if chosen.kept is None:
                raise
        return [self._field.of(chosen.listed[place], place) for place in chosen.kept]

    def write(self, chosen: Chosen, out: Array, or_number: bool = False) -> None:
        values = self.each(chosen)
        if self._is_measure and len(values) and type(values[0]) in _FLAGS:
            raise self.unfit(chosen, 0, _NO_FLAGS)
        array = plain.as_points(values) if out.ndim == 2 else None
        if array is None and (or_number or out.ndim == 1):
            array = plain.as_numbers(values)
            array = array if array is None or out.ndim == 1 else array[:, None]
        if array is not None and math.isfinite(np.vdot(array, array)):
            out[:] = array
            return
        for i, value in enumerate(values):
            found = plain.as_point(value) if out.ndim == 2 else None
            if found is None and (or_number or out.ndim == 1):
                found = _as_number(value)
            if found is None:
                pair = "a side or (width, height)" if or_number else plain.A_POINT
                pair += "" if or_number else plain.advice_for_rect(value, self._field.path)
                raise self.unfit(chosen, i, "a number" if out.ndim == 1 else pair)
            if not math.isfinite(found[0] + found[1]):
                raise self.unfit(chosen, i, "finite numbers")
            out[i] = found if out.ndim == 2 else found[0]

    def unfit(self, chosen: Chosen, i: int, expected: str) -> Exception:
        return self._field.unfit(chosen.listed, chosen.place(i), expected)


def _as_number(value: Any) -> tuple[float, float] | None:
    """A number, an Enum's number or an array of one, as both parts of a pair."""
    value = converted(tile_value(value))
    if isinstance(value, np.ndarray | np.generic) and value.size == 1:
        value = value.item()
    return (float(value), float(value)) if isinstance(value, plain.NUMBER) else None


class _OfConstant(Column):
    def __init__(self, value: Any) -> None:
        self._value, self._array = value, np.array(value)

    def each(self, chosen: Chosen) -> list[Any]:
        return [self._value] * len(chosen.things)

    def write(self, chosen: Chosen, out: Array, or_number: bool = False) -> None:
        out[:] = self._array

    def unfit(self, chosen: Chosen, i: int, expected: str) -> Exception:
        return UnreadableError(self._value, expected)


class _OfSource(Column):
    def __init__(
        self, source: Any, name: str, given: Any, env_reader: EnvReader, of_lists: bool
    ) -> None:
        self._read, self.common = env_reader.bind(source), env_reader.is_common(source)
        self._name, self._given, self._of_lists = name, given, of_lists
        self._path = source if isinstance(source, str) else ""

    def each(self, chosen: Chosen) -> list[Any]:
        value, count = converted(self._read(chosen.row)), len(chosen.listed)
        is_list = is_sequence(value) or (isinstance(value, np.ndarray) and value.ndim)
        # One outline is itself a list, of points.
        if is_list and not (self._of_lists and len(value) and plain.as_point(value[0])):
            if len(value) == count:
                return list(chosen.pick(value))
            if count > 1:
                raise self._miscounted(chosen, value, "one value")
        return [value] * len(chosen.things)

    def write(self, chosen: Chosen, out: Array, or_number: bool = False) -> None:
        value = self._read(chosen.row)
        if self._name not in _SIZES:
            if type(value) is list and len(value) == 1 < len(chosen.listed):
                raise self._miscounted(chosen, value, "one value that is in no list")
            if isinstance(value, np.ma.MaskedArray):
                value = np.ma.filled(value.astype(np.float64), np.nan)
        whole = out if chosen.kept is None else np.empty((len(chosen.listed), *out.shape[1:]))
        try:
            array = converted(value, to_array)
            if out.ndim == 2 and array.dtype == object:
                array = plain.read_points(plain.list_points(value))
            if out.ndim == 2 and not or_number and array.shape[-1:] != (2,):
                raise ValueError
            whole[:] = np.multiply(array, 1.0)
        except (TypeError, ValueError):
            pair = "a side or (width, height)" if or_number else "one vector"
            if self._name == "position":
                pair += plain.advice_for_rect(value, self._path if hasattr(value, "center") else "")
            raise self._miscounted(chosen, value, "one number" if out.ndim == 1 else pair) from None
        if array.dtype == bool and self._name in _MEASURES:
            raise UnreadableError(value, f"{_NO_FLAGS} as the {self._name} of {self._given}")
        if chosen.kept is not None:
            out[:] = whole[chosen.kept]
        if not np.isfinite(out).all():
            expected = f"finite numbers as the {self._name} of {self._given}"
            raise UnreadableError(value, expected, ValueError)

    def unfit(self, chosen: Chosen, i: int, expected: str) -> Exception:
        what = f"the {self._name} of thing {chosen.place(i)} of {self._given}"
        return UnreadableError(self.each(chosen)[i], f"{expected} as {what}", ValueError)

    def _miscounted(self, chosen: Chosen, value: Any, one: str) -> UnreadableError:
        each = f"one for each of the {len(chosen.listed)} points"
        return UnreadableError(value, f"{one}, or {each}, as the {self._name} of {self._given}")


class _OfPair(Column):
    def __init__(self, x: Column, y: Column) -> None:
        self._x, self._y, self.common = x, y, x.common and y.common

    def each(self, chosen: Chosen) -> list[Any]:
        pairs = np.empty((len(chosen.things), 2))
        self.write(chosen, pairs)
        values: list[Any] = pairs.tolist()
        return values

    def write(self, chosen: Chosen, out: Array, or_number: bool = False) -> None:
        self._x.write(chosen, out[:, 0])
        self._y.write(chosen, out[:, 1])

    def unfit(self, chosen: Chosen, i: int, expected: str) -> Exception:
        return self._x.unfit(chosen, i, expected)


def bind_column(
    value: Any, name: str, given: Any, env_reader: EnvReader, of_lists: bool = False
) -> Column:
    """The column for the argument ``name`` of a declaration.

    ``of_lists`` says that each thing's value is a list of points.
    """
    if is_constant(value):
        return _OfConstant(value)
    if isinstance(value, tuple):
        return _OfPair(*(bind_column(part, name, given, env_reader) for part in value))
    if is_field(value):
        return _OfField(Field(value, f"{env_reader.owner}: {given}"), name)
    return _OfSource(value, name, given, env_reader, of_lists)

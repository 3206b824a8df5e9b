"""Reads one argument of a declaration, such as ``velocity``, for all of its things at once."""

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
from sensorgym.scene.adapters.pygame.declared_maps import tile_value
from sensorgym.sources.fields import Field, FieldError, is_field

_BOOLS, _FLOAT = frozenset({bool, np.bool_}), frozenset({float})
_FEW_NUMBERS = 16  # So many numbers are checked faster by Python than by NumPy.
_NUMERIC = ("position", "velocity", "radius", "size")  # These may not be True or False.
_NO_BOOLS = "numbers (to choose things by a bool, use where=)"
_SIZES = ("radius", "size")  # For these, a list of one value serves all things; masks are ignored.


@dataclass(slots=True)
class Selection:
    """The things of one source for one row, and those of them that its declaration keeps.

    Attributes:
        all_things: All things that the source holds.
        things: The selected ones.
        kept: Their indices in ``all_things``, or None if it keeps all.
        kinds: The types of all things, if they are known.
    """

    row: int
    all_things: Any
    things: Any
    kept: list[int] | None = None
    kinds: set[type] | None = None

    def index_of(self, i: int) -> int:
        """The index in ``all_things`` of the selected thing ``i``."""
        return i if self.kept is None else self.kept[i]

    def narrowed(self, chosen: list[int]) -> "Selection":
        """Those of the selected things that have these indices."""
        kept = chosen if self.kept is None else [self.kept[i] for i in chosen]
        narrowed = Selection(self.row, self.all_things, None, kept, self.kinds)
        narrowed.things = narrowed.pick(self.all_things)
        return narrowed

    def pick(self, values: Any) -> Any:
        """From a list with a value for every thing, take the values of the selected things."""
        if self.kept is None:
            return values
        return values[self.kept] if type(values) is np.ndarray else [values[i] for i in self.kept]


class Column(ABC):
    """An argument that has a value for each thing.

    Attributes:
        common: Whether all rows that have the same things get the same values.
        needs_only_things: Whether it needs nothing but the things, and so can be read for a few.
    """

    common = needs_only_things = True

    @abstractmethod
    def each(self, selection: Selection) -> list[Any]:
        """The unconverted value of each selected thing."""

    @abstractmethod
    def write(self, selection: Selection, out: Array, or_number: bool = False) -> None:
        """Fill (n,) with numbers or (n, 2) with points. ``or_number`` lets a number fill both."""

    @abstractmethod
    def error_for(self, selection: Selection, i: int, expected: str) -> Exception:
        """The error for a selected thing whose value is not what was expected."""


class _FieldColumn(Column):
    def __init__(self, field: Field, name: str) -> None:
        self._field, self._is_numeric = field, name in _NUMERIC

    def each(self, selection: Selection) -> list[Any]:
        try:
            return self._field.of_each(selection.things, selection.kinds)
        except FieldError:
            if selection.kept is None:
                raise
        return [self._field.of(selection.all_things[at], at) for at in selection.kept]

    def write(self, selection: Selection, out: Array, or_number: bool = False) -> None:
        values = self.each(selection)
        is_few = out.ndim == 1 and len(values) <= _FEW_NUMBERS
        if is_few and _FLOAT.issuperset(map(type, values)) and math.isfinite(sum(values)):
            out[:] = values
            return
        if self._is_numeric and len(values) and type(values[0]) in _BOOLS:
            raise self.error_for(selection, 0, _NO_BOOLS)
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
                raise self.error_for(selection, i, "a number" if out.ndim == 1 else pair)
            if not math.isfinite(found[0] + found[1]):
                raise self.error_for(selection, i, "finite numbers")
            out[i] = found if out.ndim == 2 else found[0]

    def error_for(self, selection: Selection, i: int, expected: str) -> Exception:
        return self._field.unfit(selection.all_things, selection.index_of(i), expected)


def _as_number(value: Any) -> tuple[float, float] | None:
    """A number, an Enum's number or an array of one number, repeated as a pair; else None."""
    value = converted(tile_value(value))
    if isinstance(value, np.ndarray | np.generic) and value.size == 1:
        value = value.item()
    return (float(value), float(value)) if isinstance(value, plain.NUMBER) else None


class _ConstantColumn(Column):
    def __init__(self, value: Any) -> None:
        self._value, self._array = value, np.array(value)

    def each(self, selection: Selection) -> list[Any]:
        return [self._value] * len(selection.things)

    def write(self, selection: Selection, out: Array, or_number: bool = False) -> None:
        out[:] = self._array

    def error_for(self, selection: Selection, i: int, expected: str) -> Exception:
        return UnreadableError(self._value, expected)


class _SourceColumn(Column):
    needs_only_things = False

    def __init__(
        self, source: Any, name: str, given: Any, env_reader: EnvReader, of_lists: bool
    ) -> None:
        self._read, self.common = env_reader.bind(source), env_reader.is_common(source)
        self._name, self._given, self._of_lists = name, given, of_lists
        self._path = source if isinstance(source, str) else ""

    def each(self, selection: Selection) -> list[Any]:
        value, count = converted(self._read(selection.row)), len(selection.all_things)
        is_list = is_sequence(value) or (isinstance(value, np.ndarray) and value.ndim)
        # One outline is itself a list, of points.
        if is_list and not (self._of_lists and len(value) and plain.as_point(value[0])):
            if len(value) == count:
                return list(selection.pick(value))
            if count > 1:
                raise self._count_error(selection, value, "one value")
        return [value] * len(selection.things)

    def write(self, selection: Selection, out: Array, or_number: bool = False) -> None:
        value = self._read(selection.row)
        if self._name not in _SIZES:
            if type(value) is list and len(value) == 1 < len(selection.all_things):
                raise self._count_error(selection, value, "one value that is in no list")
            if isinstance(value, np.ma.MaskedArray):
                value = np.ma.filled(value.astype(np.float64), np.nan)
        count = len(selection.all_things)
        whole = out if selection.kept is None else np.empty((count, *out.shape[1:]))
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
            one = "one number" if out.ndim == 1 else pair
            raise self._count_error(selection, value, one) from None
        if array.dtype == bool and self._name in _NUMERIC:
            raise UnreadableError(value, f"{_NO_BOOLS} as the {self._name} of {self._given}")
        if selection.kept is not None:
            out[:] = whole[selection.kept]
        if not np.isfinite(out).all():
            expected = f"finite numbers as the {self._name} of {self._given}"
            raise UnreadableError(value, expected, ValueError)

    def error_for(self, selection: Selection, i: int, expected: str) -> Exception:
        what = f"the {self._name} of thing {selection.index_of(i)} of {self._given}"
        return UnreadableError(self.each(selection)[i], f"{expected} as {what}", ValueError)

    def _count_error(self, selection: Selection, value: Any, one: str) -> UnreadableError:
        each = f"one for each of the {len(selection.all_things)} points"
        return UnreadableError(value, f"{one}, or {each}, as the {self._name} of {self._given}")


class _PairColumn(Column):
    def __init__(self, x: Column, y: Column) -> None:
        self._x, self._y, self.common = x, y, x.common and y.common
        self.needs_only_things = x.needs_only_things and y.needs_only_things

    def each(self, selection: Selection) -> list[Any]:
        pairs = np.empty((len(selection.things), 2))
        self.write(selection, pairs)
        values: list[Any] = pairs.tolist()
        return values

    def write(self, selection: Selection, out: Array, or_number: bool = False) -> None:
        self._x.write(selection, out[:, 0])
        self._y.write(selection, out[:, 1])

    def error_for(self, selection: Selection, i: int, expected: str) -> Exception:
        return self._x.error_for(selection, i, expected)


def bind_column(
    value: Any, name: str, given: Any, env_reader: EnvReader, of_lists: bool = False
) -> Column:
    """The column for the argument ``name`` of a declaration.

    ``of_lists`` says that each thing's value is a list of points.
    """
    if is_constant(value):
        return _ConstantColumn(value)
    if isinstance(value, tuple):
        return _PairColumn(*(bind_column(part, name, given, env_reader) for part in value))
    if is_field(value):
        return _FieldColumn(Field(value, f"{env_reader.owner}: {given}"), name)
    return _SourceColumn(value, name, given, env_reader, of_lists)

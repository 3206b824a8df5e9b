"""Fields: paths that start with a dot, and are looked up on each thing of a list."""

import math
from collections.abc import Mapping, Sequence
from numbers import Real
from operator import attrgetter, itemgetter
from typing import Any, TypeGuard

import numpy as np

from sensorgym._base import checks
from sensorgym._base.array_conversion import to_array
from sensorgym._base.arrays import Array
from sensorgym.sources.paths import INDEXED, PathError, as_index, check_parts, child

_DICTS = frozenset({dict})


class FieldError(PathError):
    """A thing lacks a field."""


def is_field(value: Any) -> TypeGuard[str]:
    """Whether a value is a path that starts with a dot."""
    return isinstance(value, str) and value.startswith(".")


def check_field(owner: str, field: str, value: Any) -> str:
    """Check the form of a field."""
    if not is_field(value):
        is_path = isinstance(value, str)
        hint = f" Write '.{value}'." if is_path and value.isidentifier() else ""
        raise (ValueError if is_path else TypeError)(
            f"{owner}: {field} must be a field of each thing, which starts with a dot as '.pos' "
            f"does, found {checks.show(value)}.{hint}"
        )
    if "{agent}" in value or "{index}" in value:
        raise ValueError(
            f"{owner}: {field} is the same for all agents, so it cannot hold {{agent}} or "
            f"{{index}}, found {value!r}"
        )
    check_parts(owner, field, value)
    return value


class Field:
    """Looks a field up on things, by attribute, key or index, as a path does.

    Args:
        path: A field that `check_field` has passed.
        declaration: Names what the field belongs to, at the start of an error.
    """

    def __init__(self, path: str, declaration: str) -> None:
        self.path, self.declaration = path, declaration
        self._parts = [(part, as_index(part)) for part in path.split(".")[1:]]
        self._unkeyed: set[type] = set()  # the types that were met and are no Mapping

    def __reduce__(self) -> tuple[Any, ...]:
        return Field, (self.path, self.declaration)  # The things' types may not pickle.

    def of(self, thing: Any, place: int | None = None) -> Any:
        """The field of one thing. ``place`` is its place in its list, for the error."""
        value = thing
        try:
            for part, index in self._parts:
                value = child(value, part, index)
        except PathError as error:
            raise FieldError(f"{self._failure(thing, place)}: {error}") from error.__cause__
        return value

    def get(self, thing: Any, default: Any) -> Any:
        """The field of one thing, or ``default`` if it has none."""
        try:
            for part, index in self._parts:
                if type(thing) is dict and part not in thing and index is None:
                    return default  # This spares the search for the closest key.
                thing = child(thing, part, index)
        except PathError:
            return default
        return thing

    def resolves(self, thing: Any) -> bool:
        """Whether a thing has the field."""
        return self.get(thing, self) is not self

    def of_each(self, things: Sequence[Any], kinds: set[type] | None = None) -> list[Any]:
        """The field of each thing. ``kinds`` has the types of the things, if they are known."""
        values: list[Any] = things  # type: ignore[assignment]
        try:
            for part, index in self._parts:
                kinds = kinds or set(map(type, values))
                if index is None and (kinds <= self._unkeyed or self._are_unkeyed(kinds)):
                    values = list(map(attrgetter(part), values))
                elif kinds <= (_DICTS if index is None else INDEXED):
                    values = list(map(itemgetter(part if index is None else index), values))
                else:
                    values = [child(value, part, index) for value in values]
                kinds = None
        except (AttributeError, LookupError, TypeError, PathError):
            pass  # One by one, the error can name the thing.
        else:
            return values
        return [self.of(thing, place) for place, thing in enumerate(things)]

    def numbers(self, things: Sequence[Any]) -> Array:
        """One finite number from each thing, as float64."""
        values = self.of_each(things)
        try:
            found = np.array(values)
            if found.ndim == 1 and found.dtype.kind in "biuf":
                found = found.astype(np.float64, copy=False)
                if math.isfinite(sum(found.tolist())):
                    return found
        except (TypeError, ValueError, RuntimeError):
            pass  # One by one, the error can name the thing.
        return np.array([self._number(things, i, value) for i, value in enumerate(values)])

    def unfit(self, things: Sequence[Any], place: int, expected: str) -> ValueError:
        """The error for a thing whose field holds something other than what is expected."""
        found = checks.show(self.of(things[place], place))
        return ValueError(
            f"{self._failure(things[place], place)}: expected {expected}, found {found}"
        )

    def _number(self, things: Sequence[Any], place: int, value: Any) -> float:
        if not isinstance(value, Real):
            try:
                array = to_array(value, f"{self._failure(things[place], place)}: it")
            except ValueError:
                raise self.unfit(things, place, "one number") from None
            if array.dtype.kind not in "biuf":
                raise self.unfit(things, place, "one number")
            if array.size != 1:
                raise self.unfit(things, place, f"one number (its first is '{self.path}.0')")
            value = array.item()
        if not math.isfinite(value):
            raise self.unfit(things, place, "a finite number")
        return float(value)

    def _are_unkeyed(self, kinds: set[type]) -> bool:
        self._unkeyed |= {kind for kind in kinds if not issubclass(kind, Mapping)}
        return kinds <= self._unkeyed

    def _failure(self, thing: Any, place: int | None) -> str:
        which = "the thing" if place is None else f"thing {place}"
        kind: Any = type(thing)
        shown = "None" if thing is None else kind.__name__
        if thing is not None and kind.__repr__ is not object.__repr__:
            shown += f" {checks.show(thing)}"
        return f"{self.declaration} cannot read {self.path!r} of {which} ({shown})"

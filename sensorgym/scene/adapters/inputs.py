"""The arguments of adapters: how they are checked, and how they are read for a row."""

import functools
from collections.abc import Callable
from numbers import Real
from typing import Any, TypeAlias

from sensorgym import _checks
from sensorgym._feed import Feed
from sensorgym._reader import Reader
from sensorgym.sources import PathError, Source, check_source

Value: TypeAlias = Source | float | tuple[Source | float, Source | float] | list[Any]
Input: TypeAlias = Callable[[int], Any]


class GoneError(PathError, TypeError):
    """An observer is not there. As with a path that fails, that may be an agent's last step."""


class UnreadableError(Exception):
    """A thing that an adapter cannot read. `Inputs.failure` names its source for the user."""

    def __init__(
        self, thing: Any, expected: str, kind: type[Exception] = TypeError, found: str = ""
    ) -> None:
        if thing is not None:
            found = f"{type(thing).__name__} {_checks.show(thing)}"
        super().__init__(f"expected {expected}, found {found or None}")
        self.kind = kind


def check_value(owner: str, field: str, value: Any, pair: bool = True) -> Any:
    """A source, a number, or a pair of those."""
    if isinstance(value, Real):
        return _checks.number(owner, field, value)
    if pair and not isinstance(value, str) and hasattr(value, "__getitem__") and len(value) == 2:
        return tuple(check_value(owner, field, part, pair=False) for part in value)
    return check_source(owner, field, value)


def check_place(owner: str, field: str, value: Any) -> Any:
    """A source, or a pair for x and y."""
    return (check_source if isinstance(value, Real) else check_value)(owner, field, value)


class Inputs:
    """Makes a function of the row for each argument of an adapter."""

    def __init__(self, feed: Feed, owner: str) -> None:
        self.feed, self.owner = feed, owner
        self.batches: dict[Reader, dict[int, Any]] = {}  # Clear it before each update.

    def __getstate__(self) -> dict[str, Any]:
        return vars(self) | {"batches": {}}

    def bind(self, value: Any) -> Input:
        """The function for a source, a constant or a pair."""
        if isinstance(value, tuple):
            return functools.partial(_pair, self.bind(value[0]), self.bind(value[1]))
        if not (isinstance(value, str) or callable(value)):
            return functools.partial(_constant, value)
        reader = Reader(value, self.feed, self.owner)
        return functools.partial(self._of_batch, reader) if reader.batched else reader.one

    def failure(self, source: Any, row: int, error: UnreadableError) -> Exception:
        """The error to raise, with the names of the adapter, the source and the row."""
        name = f"the function {source.__name__}" if hasattr(source, "__name__") else repr(source)
        return error.kind(f"{self.owner} cannot read {name}{self.feed.where(row)}: {error}")

    def _of_batch(self, reader: Reader, row: int) -> Any:
        if reader not in self.batches:
            self.batches[reader] = dict(reader.each())
        return self.batches[reader].get(row, 0)  # An action or reward reads 0 at reset.


def _pair(first: Input, second: Input, row: int) -> tuple[Any, Any]:
    return first(row), second(row)


def _constant(value: Any, row: int) -> Any:
    return value

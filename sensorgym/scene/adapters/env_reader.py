"""Reads an adapter's arguments for each row."""

import functools
import itertools
from collections.abc import Callable
from types import GeneratorType
from typing import Any, TypeAlias

from sensorgym._base.array_conversion import to_numpy
from sensorgym.scene.adapters.arguments import is_constant
from sensorgym.scene.arguments import show_with_shape
from sensorgym.sources.paths import PathError
from sensorgym.sources.reader import Reader
from sensorgym.sources.step_inputs import StepInputs

Input: TypeAlias = Callable[[int], Any]
_ITERATORS = frozenset({GeneratorType, map, filter, zip, itertools.chain, type(iter([]))})


class GoneError(PathError, TypeError):
    """An observer is missing. It counts as a path that fails, which a last step allows."""


class PartGoneError(GoneError):
    """A thing that one sensor reads is missing in a row. It has not changed any state yet."""

    row = 0


class UnreadableError(Exception):
    """A thing that an adapter cannot read. `EnvReader.failure` names its source for the user."""

    def __init__(
        self, thing: Any, expected: str, kind: type[Exception] = TypeError, found: str = ""
    ) -> None:
        if thing is not None:
            found = f"{type(thing).__name__} {show_with_shape(thing)}"
        super().__init__(f"expected {expected}, found {found or None}")
        self.kind = kind


class _UnconvertibleError(UnreadableError):
    def __init__(self, cause: TypeError) -> None:
        Exception.__init__(self, str(cause))
        self.kind = TypeError


def converted(value: Any, convert: Callable[[Any, str], Any] = to_numpy) -> Any:
    """`to_numpy` or `to_array`, with an error that `EnvReader.failure` can name the source in."""
    try:
        return convert(value, "it")
    except TypeError as error:
        raise _UnconvertibleError(error) from error


class EnvReader:
    """Makes a function of the row for each argument of an adapter."""

    def __init__(self, inputs: StepInputs, owner: str) -> None:
        self.inputs, self.owner = inputs, owner
        self.batches: dict[Any, dict[int, Any]] = {}  # Clear it before each update.
        self._spent: dict[tuple[Input, int], Any] = {}  # the iterator that a source gave a row

    def __getstate__(self) -> dict[str, Any]:
        return vars(self) | {"batches": {}, "_spent": {}}

    def bind(self, value: Any) -> Input:
        """The function for a source, a constant or a pair."""
        if isinstance(value, tuple):
            return functools.partial(_pair, self.bind(value[0]), self.bind(value[1]))
        if is_constant(value):
            return functools.partial(_constant, value)
        reader = Reader(value, self.inputs, self.owner)
        return functools.partial(self._of_batch, reader) if reader.is_batched else reader.read_row

    def bind_things(self, source: Any) -> Input:
        """Like `bind`, but it refuses an iterator that an earlier read has used up."""
        return functools.partial(self._unspent, self.bind(source))

    def bind_once(self, source: Any) -> Input:
        """Like `bind`, but all who bind the same function share one call of it for each row."""
        read = self.bind(source)
        return functools.partial(self._once, source, read) if callable(source) else read

    def is_common(self, value: Any) -> bool:
        """Whether a source, a constant or a pair is the same for all rows."""
        if isinstance(value, tuple):
            return all(map(self.is_common, value))
        return is_constant(value) or Reader(value, self.inputs, self.owner).is_common

    def failure(self, source: Any, row: int, error: UnreadableError) -> Exception:
        """The error to raise, with the names of the adapter, the source and the row."""
        name = f"the function {source.__name__}" if hasattr(source, "__name__") else repr(source)
        return error.kind(f"{self.owner} cannot read {name}{self.inputs.where(row)}: {error}")

    def _unspent(self, read: Input, row: int) -> Any:
        value = read(row)
        if type(value) in _ITERATORS:
            if self._spent.get((read, row)) is value:
                found = f"a {type(value).__name__} that the last step used up. Keep a list instead."
                raise UnreadableError(None, "things that can be read at every step", found=found)
            self._spent[read, row] = value
        return value

    def _once(self, source: Any, read: Input, row: int) -> Any:
        values = self.batches.setdefault(id(source), {})
        if row not in values:
            values[row] = read(row)
        return values[row]

    def _of_batch(self, reader: Reader, row: int) -> Any:
        if reader not in self.batches:
            self.batches[reader] = {self.inputs.live[i]: value for i, value in reader.each()}
        return self.batches[reader].get(row, 0)  # An action or reward reads 0 at reset.


def _pair(first: Input, second: Input, row: int) -> tuple[Any, Any]:
    return first(row), second(row)


def _constant(value: Any, row: int) -> Any:
    return value

"""Checks of arguments. Each names the owner, the field, what was expected and what was found."""

import contextlib
import difflib
import math
import os
import reprlib
from collections import Counter
from collections.abc import Hashable, Iterable, Iterator, Sequence
from numbers import Integral, Real
from typing import Any, TypeVar

import numpy as np

from sensorgym._base.array_conversion import is_sequence
from sensorgym._base.text import printable

MAX_ELEMENTS = 2**28
_NO_MEMORY = "it needs more memory than there is. Make it smaller."
_T = TypeVar("_T")


def show(value: object) -> str:
    """A short form of a value, for a message."""
    return reprlib.repr(value.item() if isinstance(value, np.generic) else value)


def closest(word: object, options: Iterable[object], most: int = 1) -> str:
    """A sentence that names the options most like ``word``; it starts with a space."""
    names = {str(option).lower(): str(option) for option in options}
    found = difflib.get_close_matches(str(word).lower(), names, n=most, cutoff=0)
    verb = "is" if len(found) == 1 else "are"
    return f" The closest {verb} {', '.join(repr(names[name]) for name in found)}." if found else ""


def count(owner: str, field: str, value: Any, least: int = 1) -> int:
    """A whole number of at least ``least``."""
    if isinstance(value, bool) or not isinstance(value, Integral):
        raise TypeError(f"{owner}: {field} must be a whole number, found {show(value)}")
    if int(value) < least:
        raise ValueError(f"{owner}: {field} must be at least {least}, found {value}")
    return int(value)


def number(
    owner: str, field: str, value: Any, least: float = -math.inf, most: float = math.inf
) -> float:
    """A finite number from ``least`` to ``most``."""
    if isinstance(value, bool) or not isinstance(value, Real):
        raise TypeError(f"{owner}: {field} must be a number, found {show(value)}")
    try:
        is_finite = math.isfinite(value)
    except OverflowError:
        raise ValueError(f"{owner}: {field} must be finite, found a number beyond ±1e308") from None
    if not is_finite:
        raise ValueError(f"{owner}: {field} must be finite, found {value}")
    if not least <= float(value) <= most:
        limit = f"at least {least:g}" if float(value) < least else f"at most {most:g}"
        raise ValueError(f"{owner}: {field} must be {limit}, found {value}")
    return float(value)


def positive(owner: str, field: str, value: Any, most: float = math.inf) -> float:
    """A finite number above zero."""
    checked = number(owner, field, value, most=most)
    if checked <= 0:
        raise ValueError(f"{owner}: {field} must be above 0, found {value}")
    return checked


def flag(owner: str, field: str, value: Any) -> bool:
    """True or False."""
    if not isinstance(value, bool | np.bool_):
        raise TypeError(f"{owner}: {field} must be True or False, found {show(value)}")
    return bool(value)


def choice(owner: str, field: str, value: _T, options: Sequence[object]) -> _T:
    """One of the options."""
    if value not in options:
        listed = ", ".join(map(repr, options))
        raise ValueError(f"{owner}: {field} must be one of {listed}, found {show(value)}")
    return value


def items(owner: str, field: str, value: Any, of: str) -> tuple[Any, ...]:
    """Any sequence. A set is refused, because its order changes from run to run."""
    if not is_sequence(value):
        raise TypeError(f"{owner}: {field} must be a list of {of}, found {show(value)}")
    return tuple(value)


def distinct(owner: str, field: str, values: Iterable[Hashable]) -> None:
    """Refuse a list that holds a value more than once."""
    for value, times in Counter(values).items():
        if times > 1:
            raise ValueError(f"{owner}: {field} must differ, found {value!r} {times} times")


def elements(owner: str, total: int, what: str = "the observation") -> None:
    """Refuse an array past the size limit. Call it before anything of that size is made."""
    if total > MAX_ELEMENTS:
        raise ValueError(
            f"{owner}: {what} may have at most {MAX_ELEMENTS:,} elements, found {total:,}"
        )


@contextlib.contextmanager
def naming(place: str | os.PathLike[str]) -> Iterator[None]:
    """Put a file, record or sensor before the message of an error about its content.

    The message may quote that content, so its control characters are escaped.
    """
    name = printable(os.fspath(place))
    try:
        yield
    except (TypeError, ValueError, OverflowError) as error:
        message = "\n".join(map(printable, str(error).split("\n")))
        raise ValueError(f"{name}: {message}") from error
    except RecursionError:
        raise ValueError(f"{name}: it is nested too deeply") from None
    except MemoryError as error:
        raise ValueError(f"{name}: {_NO_MEMORY}") from error


@contextlib.contextmanager
def within_memory(owner: str) -> Iterator[None]:
    """Refuse by name what is within our limits, and yet does not fit in memory."""
    try:
        yield
    except MemoryError as error:
        raise ValueError(f"{owner}: {_NO_MEMORY}") from error

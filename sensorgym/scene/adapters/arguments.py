"""Checks of the arguments that adapters take."""

from collections.abc import Callable, Mapping
from numbers import Real
from typing import Any, TypeAlias

from sensorgym._base import checks
from sensorgym._base.descriptions import FrozenDict
from sensorgym.sources.paths import Source, check_source

Value: TypeAlias = Source | float | tuple[Source | float, Source | float] | list[Any]
NO_TAGS = FrozenDict({})


def is_pair(value: Any) -> bool:
    """Whether a value holds two items in order, as a list or a vector does."""
    indexed = hasattr(value, "__getitem__") and hasattr(value, "__len__")
    return indexed and not isinstance(value, str | Mapping) and len(value) == 2


def is_constant(value: Any) -> bool:
    """Whether a checked argument is a constant, and so has no source or field to read."""
    if isinstance(value, tuple):
        return all(map(is_constant, value))
    return not (isinstance(value, str) or callable(value))


def check_value(owner: str, field: str, value: Any, pair: bool = True) -> Any:
    """Check a source, a number, or a pair of those."""
    if isinstance(value, Real):
        return checks.number(owner, field, value)
    if pair and is_pair(value):
        return tuple(check_value(owner, field, part, pair=False) for part in value)
    return check_source(owner, field, value)


def check_position(owner: str, field: str, value: Any) -> Any:
    """Check a source, or a pair for x and y."""
    return (check_source if isinstance(value, Real) else check_value)(owner, field, value)


def listed(value: Any) -> tuple[Any, ...]:
    """An argument that is one item or a list of them, as a tuple."""
    return value if isinstance(value, tuple) else (value,)


def check_each(owner: str, field: str, value: Any, each: Callable[..., Any]) -> Any:
    """Check one item, or each of a list."""
    checked = tuple(each(owner, field, item) for item in listed(value))
    return checked if isinstance(value, tuple) else checked[0]


def check_tagged(owner: str, field: str, value: Any, each: Callable[..., Any]) -> FrozenDict:
    """Check a dict from each tag to one item or a list of them."""
    if not isinstance(value, Mapping) or not all(tag and isinstance(tag, str) for tag in value):
        raise TypeError(
            f"{owner}: {field} must be a dict from each tag's name to the things that carry it, "
            f"found {checks.show(value)}"
        )
    return FrozenDict(
        {tag: check_each(owner, f"{field}[{tag!r}]", item, each) for tag, item in value.items()}
    )

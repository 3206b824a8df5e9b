"""Marks on the members of a class, and the fields that those members become."""

import builtins
import enum
import functools
import inspect
import re
import sys
import types
import typing
from collections import abc
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Annotated, Any, Literal, NamedTuple, get_args, get_origin, overload

import numpy as np
from numpy.typing import ArrayLike

from sensorgym._base import checks
from sensorgym._base.descriptions import Description
from sensorgym.core.labels import Named, Options
from sensorgym.sensors._fields import Field, Numbers, OneHot, enum_field

SUPPORTED = (
    "bool, int, float, Enum, Flag, Literal, fixed tuples, pygame vectors, and arrays with size="
)


@dataclass(frozen=True, repr=False)
class Observable(Description, abstract=True):
    """Marks a field for `ObservableSensor`, as in ``speed: Annotated[float, Observable()]``.

    Args:
        name: What to call and sort it by; the member's own name by default.
        stack: How many frames of it to keep, oldest first, padded with zeros.
        low: The lower bound of its numbers.
        high: The upper bound of its numbers.
        size: How many numbers it holds, for an array or list.
    """

    name: str | None = None
    stack: int = 1
    low: ArrayLike | None = None
    high: ArrayLike | None = None
    size: int | None = None

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.name is not None and not (isinstance(self.name, str) and self.name):
            raise ValueError(f"Observable: name must be a string, not empty, found {self.name!r}")
        self._check(checks.count, "stack", "size")
        checks.elements(self._owner, self.stack * (self.size or 1))


@overload
def observable(name: Callable[[Any], Any], /) -> Any: ...
@overload
def observable(name: str | None = None, **options: Any) -> Callable[[Any], Any]: ...
def observable(name: Any = None, **options: Any) -> Any:
    """Marks a getter for `ObservableSensor`, and makes it a property.

    Use it bare, or with the arguments of `Observable`. The return annotation gives the type.
    """
    if callable(name) or isinstance(name, property):
        return observable()(name)
    mark = Observable(name, **options)

    def decorate(getter: Any) -> property:
        made = getter if isinstance(getter, property) else property(getter)
        made.fget._observable = mark  # type: ignore[union-attr]
        return made

    decorate._observable = mark  # type: ignore[attr-defined]
    return decorate


class Member(NamedTuple):
    name: str
    stack: int
    fields: list[Field]


def find_members(owner: str, cls: type, inherited: bool) -> list[Member]:
    """The marked members of a class, sorted by name."""
    marked: dict[str, tuple[Observable, Any]] = {}
    for base in reversed(cls.__mro__ if inherited else (cls,)):
        marked.update(_marked(base))
    members, unsupported = [], []
    for attribute, (mark, hint) in marked.items():
        name = mark.name or attribute
        try:
            fields = list(_fields(hint, mark, name, ((attribute, None),)))
            members.append(Member(name, mark.stack, fields))
        except TypeError as error:
            unsupported.append(f"{attribute} ({error})")
    if unsupported:
        raise TypeError(
            f"{owner}: {cls.__name__} has members of unsupported types: {', '.join(unsupported)}. "
            f"Supported are {SUPPORTED}."
        )
    if not members:
        raise ValueError(
            f"{owner}: {cls.__name__} has no marked members. Mark a field with "
            "Annotated[float, Observable()] or a getter with @observable."
        )
    return sorted(members, key=lambda member: member.name)


def _as_mark(value: Any) -> Observable | None:
    """The mark for `Observable` or `observable`, bare or called, or for a marked getter."""
    if value is Observable or value is observable:
        return Observable()
    if isinstance(value, types.FunctionType):
        value = getattr(value, "_observable", None)
    return value if isinstance(value, Observable) else None


def _marked(cls: type) -> Iterator[tuple[str, tuple[Observable, Any]]]:
    annotations, decorated = inspect.get_annotations(cls), {}
    for attribute, member in vars(cls).items():
        getter = member.func if isinstance(member, functools.cached_property) else member
        if isinstance(getter, property):
            getter = getter.fget
        if isinstance(getter, property | Observable):
            mistake = (
                "@observable needs no @property"
                if isinstance(getter, property)
                else "its mark belongs in Annotated[...]"
            )
            yield attribute, (Observable(), mistake)
        elif getter is not member and isinstance(getter, types.FunctionType):
            annotations[attribute] = inspect.get_annotations(getter).get(
                "return", "no return annotation"
            )
            decorated[attribute] = _as_mark(getter)
    for attribute, annotation in annotations.items():
        hint = _resolve(annotation, cls)
        marks = [decorated.get(attribute)]
        if isinstance(hint, str):
            scope = {"Observable": Observable} | _scope(cls)
            marks += [_as_mark(scope.get(word)) for word in re.findall(r"\w+", hint)]
        for part in (hint, *get_args(hint)):  # The mark may be inside an Optional or a ClassVar.
            if get_origin(part) is Annotated and any(
                found := list(map(_as_mark, get_args(part)[1:]))
            ):
                hint, marks = part, marks + found
        if mark := next(filter(None, marks), None):
            yield attribute, (mark, hint)


def _scope(cls: type) -> dict[str, Any]:
    """The names that a class's annotations may use. A member's default hides no type."""
    classes = {name: value for name, value in vars(cls).items() if isinstance(value, type)}
    return {
        **vars(cls),
        **vars(builtins),
        **vars(sys.modules.get(cls.__module__, types)),
        **classes,
    }


def _resolve(annotation: Any, cls: type) -> Any:
    """One annotation's value, or its text. A gym.Env has some that cannot be resolved."""
    holder = types.SimpleNamespace(__annotations__={"it": annotation})
    try:
        return typing.get_type_hints(holder, _scope(cls), {}, include_extras=True)["it"]
    except (NameError, AttributeError, SyntaxError, TypeError):
        return str(annotation)


def _is_array(hint: Any) -> bool:
    origin = get_origin(hint) or hint
    if hasattr(origin, "__value__"):  # an alias made by the type statement
        return _is_array(origin.__value__)
    return origin in (np.ndarray, list, abc.Sequence) or hint is tuple or ... in get_args(hint)


def _fields(hint: Any, mark: Observable, name: str, keys: tuple[Any, ...]) -> Iterator[Field]:
    origin, args = get_origin(hint), get_args(hint)
    cls = hint if isinstance(hint, type) else type(None)
    if origin is Annotated:
        yield from _fields(args[0], mark, name, keys)
        return
    if origin in (typing.Union, types.UnionType):
        # None is all zeros in a one-hot, and an array holds the rows of a native vector env.
        options = [arg for arg in args if arg is not type(None)]
        options = [arg for arg in options if not _is_array(arg)] or options[:1]
        if len(options) == 1 or set(options) == {int, float}:
            yield from _fields(options[0], mark, name, keys)
            return
    labels = _number_labels(hint, mark, name)
    field: Field
    if labels:
        if mark.size not in (None, len(labels)):
            raise TypeError(f"{len(labels)} numbers, with size={mark.size}")
        field = Numbers(Named(tuple(labels)), mark.low, mark.high)
    elif cls in (bool, np.bool_):
        field = Numbers(Named((name,)), 0, 1, continuous=False)
    elif issubclass(cls, enum.Enum):
        field = enum_field(hint, name)
    elif origin is Literal:
        field = OneHot(Options(name, tuple(f"{value}" for value in args)), args)
    elif parts := _tuple_parts(hint):
        if any(isinstance(b, tuple) and len(b) != len(parts) for b in (mark.low, mark.high)):
            raise TypeError(f"{len(parts)} parts, with another number of bounds")
        for i, (label, part) in enumerate(parts):
            low, high = (b[i] if isinstance(b, tuple) else b for b in (mark.low, mark.high))
            inner = Observable(low=low, high=high)
            yield from _fields(part, inner, f"{name}{label}", (*keys, (i, i)))
        return
    else:
        raise TypeError(
            f"{hint} without size=" if _is_array(hint) else getattr(hint, "__name__", hint)
        )
    field.keys = keys
    yield field


def _tuple_parts(hint: Any) -> list[tuple[str, Any]]:
    if get_origin(hint) is tuple and not _is_array(hint):
        return [(f"[{i}]", part) for i, part in enumerate(get_args(hint))]
    if isinstance(hint, type) and issubclass(hint, tuple) and hasattr(hint, "_fields"):
        hints = inspect.get_annotations(hint)
        return [(f".{key}", _resolve(hints.get(key, float), hint)) for key in hint._fields]
    return []


def _number_labels(hint: Any, mark: Observable, name: str) -> list[str]:
    """The labels of a member that is numbers only, else none."""
    if _is_array(hint):
        return [name] if mark.size == 1 else [f"{name}[{i}]" for i in range(mark.size or 0)]
    if parts := _tuple_parts(hint):
        plain = all(part in (int, float) for _, part in parts)
        return [f"{name}{label}" for label, _ in parts] if plain else []
    if not isinstance(hint, type) or issubclass(hint, enum.Enum | bool):
        return []
    if hint.__module__ == "pygame.math" and hint.__name__ in ("Vector2", "Vector3"):
        return [f"{name}.{axis}" for axis in "xyz"[: int(hint.__name__[-1])]]
    return [name] if issubclass(hint, int | float | np.number) else []

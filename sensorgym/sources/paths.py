"""`Step`, and how a dotted path such as ``"env.player.speed"`` is checked and followed."""

import difflib
import functools
import re
from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping, Set
from dataclasses import dataclass
from typing import Any, TypeAlias

import numpy as np

from sensorgym._base import checks
from sensorgym._base.array_conversion import is_sequence, to_numpy

_NAME = re.compile(r"[^/{}]+")
_SLICE = re.compile(r"(-?\d+)?:(-?\d+)?(?::(-?0*[1-9]\d*)?)?")
INDEXED = frozenset({list, tuple, np.ndarray})
ROOTS = ("obs", "action", "reward", "info", "env", "render")
AGENT = "agent"  # a source by itself, and the root of no path
_NO_STAR = (
    "A path has no wildcard. Give the path of the list, and fields that start with a dot for "
    "what each thing has: BufferSensor('env.enemies', 10, fields=['.x', '.y']) or "
    "Circles('env.enemies', 5, position='.pos')."
)


@dataclass(slots=True)
class Step:
    """What one observer has at one step. The object is reused, so do not keep it.

    Attributes:
        env: The unwrapped env; on a native vector env, the whole batch.
        obs: The env's own observation.
        action: The action that led here; zeros at reset.
        reward: The reward for that action; 0 at reset.
        info: The env's info.
        agent: The agent's name in a PettingZoo env or a batch of teams, else None.
        row: The row of a vector env, or the agent's place in ``possible_agents``, else 0.
    """

    env: Any = None
    obs: Any = None
    action: Any = None
    reward: Any = 0.0
    info: Any = None
    agent: Any = None
    row: int = 0


Source: TypeAlias = str | Callable[[Step], Any]
"""A dotted path such as ``"env.player.speed"``, a function of a `Step`, or ``"agent"``."""


Index: TypeAlias = int | slice | None
"""The index or the slice that a part of a path spells, or None if it is a name."""


class PathError(ValueError):
    """A path did not resolve."""


def check_source(owner: str, field: str, source: Any) -> Any:
    """Check the form of a source."""
    if callable(source):
        return source
    if not isinstance(source, str):
        raise TypeError(
            f"{owner}: {field} must be a path such as 'env.player.speed' or a function of a Step, "
            f"found {checks.show(source)}"
        )
    root = source.split(".")[0]
    if root not in ROOTS and source != AGENT:
        hint = f" For an attribute of the env, write 'env.{source}'." if root.isidentifier() else ""
        if source.startswith("."):
            hint = " A path that starts with a dot is a field of each thing, and does not fit here."
        elif "*" in root:
            hint = f" {_NO_STAR}"
        elif difflib.get_close_matches(root, ROOTS):
            hint = checks.closest(root, ROOTS)
        raise ValueError(
            f"{owner}: {field} must start with one of {', '.join(ROOTS)}, found {source!r}.{hint}"
        )
    check_parts(owner, field, source)
    return source


def check_parts(owner: str, field: str, path: str) -> None:
    """Check what follows the first dot of a path."""
    parts = path.split(".")[1:]
    if any(not part or part.startswith("__") for part in parts):
        raise ValueError(
            f"{owner}: no part of {field} may be empty or start with '__', found {path!r}"
        )
    for part in parts[:-1]:  # A part such as "12:30" may be a key.
        if isinstance(as_index(part), slice) and not all(part.split(":")):
            raise ValueError(
                f"{owner}: only the last part of {field} may be a slice, found {path!r}"
            )


def last_word(source: Source, default: str) -> str:
    """The last part of a path that is a name, for a sensor to be called by."""
    parts = source.split(".") if isinstance(source, str) else []
    word = next(
        (part for part in reversed(parts) if as_index(part) is None and _NAME.fullmatch(part)),
        default,
    )
    if word not in ROOTS or word in parts[1:]:
        return word
    return {"obs": "state", "action": "last_action", "reward": "last_reward"}.get(word, default)


def as_index(part: Any) -> Index:
    """The index that a part of a path spells, such as ``2``, or the slice, such as ``2:``."""
    text = str(part)
    if limits := _SLICE.fullmatch(text):
        return slice(*(limit and int(limit) for limit in limits.groups()))
    return int(text) if text.removeprefix("-").isdecimal() else None


def child(value: Any, part: Any, index: Index) -> Any:
    """Follow one part of a path. ``index`` is ``as_index(part)``."""
    try:
        if index is None:
            if type(value) is dict:
                return value[part]
            if not hasattr(value, "__getitem__"):
                return getattr(value, part)
        elif type(index) is slice:
            return _sliced(value, part, index)
        elif type(value) in INDEXED:
            return value[index]
        if isinstance(value, Mapping):
            key = part if index is None or part in value else index
            if isinstance(value, defaultdict) and key not in value and value.default_factory:
                return value.default_factory()  # Indexing would insert the key.
            return value[key]
        return getattr(value, part) if index is None else _indexable(value)[index]
    except (AttributeError, LookupError, TypeError) as error:
        raise PathError(missing(value, part, index, error)) from error


def _sliced(value: Any, part: Any, index: slice) -> Any:
    """A slice of an array or a list. A deque or an engine's vector gives it as a list."""
    kind: type = type(value)
    slicing = _slicing(kind)
    if slicing == "key":
        return child(value, part, None)
    try:
        if slicing == "unordered":
            raise TypeError("its items have no places")
        if slicing == "tensor":
            value = _indexable(value)
        return (list(value) if slicing == "items" else value)[index]
    except (LookupError, TypeError) as error:
        name = "None" if value is None else kind.__name__
        raise PathError(f"taking a slice of the {name} failed: {error}") from error


@functools.lru_cache(256)
def _slicing(kind: type) -> str:
    """What a slice means to a class. It is cached, since abstract classes are slow to check."""
    if issubclass(kind, Mapping):
        return "key"
    if issubclass(kind, np.ndarray | list | tuple | str):
        return "slice"
    if hasattr(kind, "__dlpack_device__") and hasattr(kind, "__array__"):
        return "tensor"
    return "unordered" if issubclass(kind, Set | Iterator) else "items"


def _indexable(value: Any) -> Any:
    """A tensor as an ndarray. Other objects that convert to one may have their own indexing."""
    if type(value) is np.ndarray:
        return value
    try:
        return to_numpy(value, "it") if hasattr(value, "__dlpack_device__") else value
    except TypeError as error:
        raise PathError(str(error)) from error


def missing(value: Any, part: Any, index: Index, error: Exception) -> str:
    """Words for why one part of a path could not be followed."""
    kind = "None" if value is None else type(value).__name__
    if "*" in str(part):
        return f"the {kind} has no {part!r}. {_NO_STAR}"
    if isinstance(value, Mapping):
        return f"the {kind} has no key {part!r}.{checks.closest(part, value) or ' It is empty.'}"
    if index is not None or hasattr(type(value), part):
        return f"reading {part!r} of the {kind} failed: {error}"
    if type(value) is list and value and hasattr(value[0], part):
        return (
            f"list has no attribute {part!r}, but its items have. End the path at the list, and "
            f"give '.{part}' as a field, to BufferSensor(fields=...) or to a declaration such as "
            "Circles."
        )
    if type(value) in (list, tuple):
        return (
            f"{kind} has no attribute {part!r}. Its items go by number, such as 0, or {{index}} "
            "for an agent's place in possible_agents."
        )
    names = [] if value is None else [name for name in dir(value) if not name.startswith("__")]
    return f"{kind} has no attribute {part!r}.{checks.closest(part, names)}"


def batch_child(value: Any, part: Any, index: Index) -> Any:
    """Follow one part of a path through a value that holds one row per env.

    A list holds the rows, whereas a tuple or a dict holds parts that each have all rows.
    """
    if index is not None:
        value = _indexable(value)
    if isinstance(value, np.ndarray):
        if value.dtype == object:
            return objects([None if item is None else child(item, part, index) for item in value])
        if type(index) is slice:
            if value.ndim < 2:
                raise PathError(f"each row is one number, which has no slice {part!r}")
            return value[:, index]
        if index is not None and value.ndim > 1:
            return child(value.swapaxes(0, 1), part, index)
    elif type(value) is list or _holds_rows(value, part):
        return objects([None if item is None else child(item, part, index) for item in value])
    return child(value, part, index)


def _holds_rows(value: Any, part: Any) -> bool:
    """Whether a value stands for a list, and has no attribute of its own by that name."""
    return is_sequence(value) and not isinstance(value, tuple) and not hasattr(value, str(part))


def objects(values: list[Any]) -> Any:
    """A 1-D array that holds the values as they are."""
    return np.fromiter(values, object, len(values))

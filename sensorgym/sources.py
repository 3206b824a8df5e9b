"""Sources say where a value comes from: a dotted path, or a function of a `Step`."""

import difflib
import re
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any, TypeAlias

import numpy as np

from sensorgym import _checks

__all__ = ["Source", "Step"]

_NAME = re.compile(r"[^/{}]+")
ROOTS = ("obs", "action", "reward", "info", "env", "render")


@dataclass(slots=True)
class Step:
    """What one observer has at one step. The object is reused, so do not keep it.

    Attributes:
        env: The unwrapped env; on a native vector env, the whole batch.
        obs: The env's own observation.
        action: The action that led here; zeros at reset.
        reward: The reward for that action; 0 at reset.
        info: The env's info.
        agent: The agent's name in a PettingZoo env, else None.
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
"""A dotted path such as ``"env.player.speed"``, or a function of a `Step`."""


class PathError(ValueError):
    """A path did not resolve."""


def check_source(owner: str, field: str, source: Any) -> Any:
    """Check the form of a source."""
    if callable(source):
        return source
    if not isinstance(source, str):
        raise TypeError(
            f"{owner}: {field} must be a path such as 'env.player.speed' or a function of a Step, "
            f"found {_checks.show(source)}"
        )
    root, *parts = source.split(".")
    if root not in ROOTS:
        hint = f" For an attribute of the env, write 'env.{source}'." if root.isidentifier() else ""
        if difflib.get_close_matches(root, ROOTS):
            hint = _checks.closest(root, ROOTS)
        raise ValueError(
            f"{owner}: {field} must start with one of {', '.join(ROOTS)}, found {source!r}.{hint}"
        )
    if any(not part or part.startswith("__") for part in parts):
        raise ValueError(
            f"{owner}: no part of {field} may be empty or start with '__', found {source!r}"
        )
    return source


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


def as_index(part: Any) -> int | None:
    """The index that a part of a path spells, if it is one."""
    text = str(part)
    return int(text) if text.removeprefix("-").isdecimal() else None


def child(value: Any, part: Any, index: int | None) -> Any:
    """Follow one part of a path. ``index`` is ``as_index(part)``."""
    try:
        if type(value) is dict or (hasattr(value, "__getitem__") and isinstance(value, Mapping)):
            return value[part if index is None or part in value else index]
        return getattr(value, part) if index is None else value[index]
    except (AttributeError, LookupError, TypeError) as error:
        raise PathError(_missing(value, part, index, error)) from error


def _missing(value: Any, part: Any, index: int | None, error: Exception) -> str:
    kind = "None" if value is None else type(value).__name__
    if isinstance(value, Mapping):
        return f"the {kind} has no key {part!r}.{_checks.closest(part, value) or ' It is empty.'}"
    if index is not None or hasattr(type(value), part):
        return f"reading {part!r} of the {kind} failed: {error}"
    names = [] if value is None else [name for name in dir(value) if not name.startswith("__")]
    return f"{kind} has no attribute {part!r}.{_checks.closest(part, names)}"


def batch_child(value: Any, part: Any, index: int | None) -> Any:
    """Follow one part of a path through a value that holds one row per env.

    A list holds the rows, whereas a tuple or a dict holds parts that each have all rows.
    """
    if isinstance(value, np.ndarray):
        if value.dtype == object:
            return objects([None if item is None else child(item, part, index) for item in value])
        if index is not None and value.ndim > 1:
            return child(value.swapaxes(0, 1), part, index)
    elif type(value) is list:
        return objects([child(item, part, index) for item in value])
    return child(value, part, index)


def objects(values: list[Any]) -> Any:
    """A 1-D array that holds the values as they are."""
    return np.fromiter(values, object, len(values))

"""Turns a game's plain data into points and lines."""

import marshal
import struct
from collections.abc import Mapping, Sequence
from itertools import chain, pairwise
from numbers import Real
from operator import attrgetter, itemgetter
from typing import Any

import numpy as np

from sensorgym._base.arrays import Array
from sensorgym.scene.adapters.env_reader import UnreadableError, converted

A_POINT = "a point (two numbers, a vector, or a dict or object with x and y)"
NUMBER = (float, int, Real)
_OR_FIELD = ", or else a field that holds one, as in position='.pos'"
_A_LINE = (
    "a list of points, (x1, y1, x2, y2), or a list of those (for the field of a thing that holds "
    "one, give position=)"
)
_PAIRS, _ARRAYS = frozenset({tuple, list}), frozenset({np.ndarray})
_XY, _XY_KEYS = attrgetter("x", "y"), itemgetter("x", "y")


def is_collection(value: Any) -> bool:
    """Whether a value is a container of items. Text and 0-d arrays are not."""
    if hasattr(type(value), "__array__") and getattr(value, "ndim", None) == 0:
        return False
    return hasattr(value, "__iter__") and not isinstance(value, (str, bytes))


def members(value: Any) -> list[Any]:
    """The items of a collection; of a dict, its values."""
    return list(value.values() if type(value) is not list and isinstance(value, Mapping) else value)


def unboxed(value: Any) -> Any:
    """Unwrap a 0-d array of any library to its number. Other arrays become NumPy arrays."""
    value = converted(value)
    return value.item() if isinstance(value, np.ndarray) and not value.ndim else value


def as_point(value: Any) -> tuple[float, float] | None:
    """The x and y of a value, if it is a point."""
    try:
        if type(value) is tuple or type(value) is list:
            x, y = value
        elif isinstance(value, (dict, Mapping)):
            if (x := value.get("x")) is None:
                return None
            y = value.get("y")
        elif hasattr(value, "x") and not hasattr(value, "colliderect"):
            x, y = value.x, value.y
        elif hasattr(value, "__getitem__"):
            x, y = converted(value)
        else:
            return None
    except (AttributeError, TypeError, ValueError):
        return None
    if not (isinstance(x, NUMBER) and isinstance(y, NUMBER)):
        x, y = unboxed(x), unboxed(y)
        if not (isinstance(x, NUMBER) and isinstance(y, NUMBER)):
            return None
    return float(x), float(y)


def advice_for_rect(value: Any, path: str = "") -> str:
    """What to add to an error, if a value that should be a point is a Rect or a list of them."""
    first = value[0] if type(value) in _PAIRS and value else value
    if not hasattr(first, "colliderect"):
        return ""
    return f" (for the centre of a Rect, give position='{path}.center')"


def as_numbers(values: Sequence[Any]) -> Array | None:
    """Numbers as a read-only float64 array, or None if a value is not a number."""
    try:  # This is several times as fast as NumPy, and unlike NumPy it refuses text and None.
        return np.frombuffer(struct.pack(f"{len(values)}d", *values))
    except (struct.error, TypeError, ValueError, RuntimeError):
        return None


def as_points(values: Any) -> Array | None:
    """Points as an (n, 2) array, read all at once. None if they must be read one by one."""
    kinds = _ARRAYS if type(values) is np.ndarray else set(map(type, values))
    try:
        if kinds == _ARRAYS:
            array = np.asarray(values)
            return array if array.shape[1:] == (2,) and array.dtype.kind in "iuf" else None
        if kinds <= _PAIRS:
            pairs = values if set(map(len, values)) <= {2} else None
        elif kinds == {dict}:
            pairs = map(_XY_KEYS, values)
        else:
            pairs = map(_XY, values) if all(map(_may_have_xy, kinds)) else None
        numbers = None if pairs is None else as_numbers(list(chain.from_iterable(pairs)))
    except (AttributeError, KeyError, ValueError):
        return None
    return None if numbers is None else numbers.reshape(-1, 2)


def _may_have_xy(kind: type) -> bool:
    return not (issubclass(kind, Mapping) or hasattr(kind, "colliderect"))


def list_points(value: Any) -> Any:
    """One point or many as a list, or as an array with a row for each."""
    array = converted(value)
    if isinstance(array, np.ndarray) and array.dtype.kind in "iuf" and array.shape[1:] == (2,):
        return array
    if value is None:
        return []
    if as_point(value):
        return [value]
    is_table = isinstance(array, np.ndarray) and array.ndim == 2 and array.dtype.kind in "iuf"
    if is_collection(value) and not (is_table and len(array)):
        things = [thing for thing in members(value) if thing is not None]
        if not (things and isinstance(things[0], NUMBER)):
            return things
    advice = advice_for_rect(value) or _OR_FIELD
    raise UnreadableError(value, f"{A_POINT}, or a list of points{advice}")


def read_points(things: Any) -> Array:
    """The result of `list_points` as an (n, 2) array."""
    if (array := as_points(things)) is not None:
        return array
    points = list(map(as_point, things))
    if None in points:
        thing = things[points.index(None)]
        raise UnreadableError(thing, A_POINT + (advice_for_rect(thing) or _OR_FIELD))
    return np.array(points, np.float64).reshape(-1, 2)


def read_lines(value: Any, closed: bool, ends: list[Any]) -> list[Any]:
    """Append (x1, y1, x2, y2) to ``ends`` for each segment of a line, or of a list of lines."""
    if value is None:
        return ends
    items = members(converted(value)) if is_collection(value) else None
    if items and not isinstance(items[0], NUMBER) and isinstance(unboxed(items[0]), NUMBER):
        items = list(map(unboxed, items))
    if items and len(items) == 4 and all(isinstance(item, NUMBER) for item in items):
        ends.append(items)
    elif items and as_point(items[0]):
        points = read_points(list_points(items)).tolist()
        points += points[:1] if closed and len(points) > 2 else []
        ends += [a + b for a, b in pairwise(points)]
    elif items is None or (items and isinstance(items[0], NUMBER)):
        raise UnreadableError(value, _A_LINE)
    else:
        for item in items:
            read_lines(item, closed, ends)
    return ends


def fingerprint(value: Any) -> Any:
    """A quick copy of an array or of lists of numbers, to detect changes with; else None."""
    value = converted(value)
    if isinstance(value, np.ndarray):
        return None if value.dtype == object else (value.shape, value.dtype, value.tobytes())
    try:
        return marshal.dumps(value, 2)  # Later versions also record which objects are shared.
    except ValueError:
        return None

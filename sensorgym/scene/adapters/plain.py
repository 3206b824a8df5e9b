"""Turns a game's plain data into points, lines and grids."""

import marshal
from collections.abc import Mapping
from itertools import pairwise
from numbers import Real
from typing import Any

import numpy as np

from sensorgym import _checks
from sensorgym._kernels import Array
from sensorgym.scene.adapters.declared import tile_value
from sensorgym.scene.adapters.inputs import UnreadableError

A_POINT = "a point (two numbers, a vector, or a dict or object with x and y)"
NUMBER = (float, int, Real)


def is_collection(value: Any) -> bool:
    """Whether a value holds items."""
    if isinstance(value, np.ndarray):
        return value.ndim > 0
    return hasattr(value, "__iter__") and not isinstance(value, (str, bytes))


def members(value: Any) -> list[Any]:
    """The items of a collection; of a dict, its values."""
    return list(value.values() if type(value) is not list and isinstance(value, Mapping) else value)


def as_point(value: Any) -> tuple[float, float] | None:
    """The x and y of a value, if it is a point."""
    try:
        if type(value) is tuple or type(value) is list:
            x, y = value
        elif isinstance(value, Mapping):
            x, y = value.get("x"), value.get("y")
        elif hasattr(value, "x") and not hasattr(value, "colliderect"):
            x, y = value.x, value.y
        elif hasattr(value, "__getitem__"):
            x, y = value
        else:
            return None
    except (AttributeError, TypeError, ValueError):
        return None
    return (float(x), float(y)) if isinstance(x, NUMBER) and isinstance(y, NUMBER) else None


def read_points(value: Any) -> tuple[Array, Any]:
    """One point or many as an (n, 2) array, and the things that they were read from."""
    if isinstance(value, np.ndarray) and value.dtype.kind in "iuf" and value.shape[1:] == (2,):
        return value.astype(np.float64), value
    if value is None:
        things = []
    elif as_point(value):
        things = [value]
    elif is_collection(value):
        things = [thing for thing in members(value) if thing is not None]
    else:
        raise UnreadableError(value, f"{A_POINT}, or a list of points")
    points = list(map(as_point, things))
    if None in points:
        thing = things[points.index(None)]
        raise UnreadableError(value if isinstance(thing, Real) else thing, A_POINT)
    return np.array(points, np.float64).reshape(-1, 2), things


def read_lines(value: Any, closed: bool, ends: list[Any]) -> list[Any]:
    """Append x, y, x and y for each segment of a line, or of a list of lines."""
    if value is None:
        return ends
    items = members(value) if is_collection(value) else None
    if items and len(items) == 4 and all(isinstance(item, NUMBER) for item in items):
        ends.append(items)
    elif items and as_point(items[0]):
        points = read_points(items)[0].tolist()
        points += points[:1] if closed and len(points) > 2 else []
        ends += [a + b for a, b in pairwise(points)]
    elif items is None or (items and isinstance(items[0], NUMBER)):
        raise UnreadableError(value, "a list of points, (x1, y1, x2, y2), or a list of those")
    else:
        for item in items:
            read_lines(item, closed, ends)
    return ends


def tile_rows(value: Any) -> Any:
    """A tile map in a form that ``==`` compares, and that later changes to it leave alone."""
    if isinstance(value, np.ndarray) and value.ndim == 2 and value.dtype.kind in "biuf":
        return value.shape, value.dtype, value.tobytes()
    rows = value.tolist() if isinstance(value, np.ndarray) else value
    rows = tile_value(rows)
    rows = rows.strip("\r\n").splitlines() if isinstance(rows, str) else rows
    if isinstance(rows, list | tuple):
        try:
            return [tile_value(row) if isinstance(row, str | bytes) else list(row) for row in rows]
        except TypeError:
            pass
    raise UnreadableError(value, "a 2-D array, a list of rows, or lines of text")


def solid_tiles(rows: Any, values: tuple[Any, ...]) -> Array:
    """Which cells of a result of `tile_rows` hold one of the values. Short rows end empty."""
    if isinstance(rows, tuple):
        shape, dtype, cells = rows
        numbers = [value for value in values if isinstance(value, Real)]
        if len(numbers) < len(values):
            raise UnreadableError(None, f"tiles like {values}", found=f"an array of {dtype}")
        return np.isin(np.frombuffer(cells, dtype).reshape(shape), np.array(numbers))
    size = (len(rows), max(map(len, rows), default=0))
    _checks.elements("Tiles", size[0] * size[1], "the map")
    words = [value for value in values if isinstance(value, str)]
    # In a map of single characters, each character of a value counts.
    short = all(
        len(cell) == 1 for row in rows for cell in map(tile_value, row) if type(cell) is str
    )
    wanted = [*values, *("".join(words) if short else ())]
    solid = np.zeros(size, bool)
    for out, row in zip(solid, rows, strict=True):
        cells = list(map(tile_value, row))
        if cells and isinstance(cells[0], list | np.ndarray):
            raise UnreadableError(cells[0], "one value in each cell of the map")
        if isinstance(row, str):  # Digits in text stand for themselves.
            cells = [int(c) if c.isdecimal() and int(c) in values else c for c in cells]
        elif len(words) == len(values) and cells and all(isinstance(c, Real) for c in cells):
            raise UnreadableError(row, f"tiles like {values}")
        out[: len(cells)] = [cell in wanted for cell in cells]
    return solid


def frozen(value: Any) -> Any:
    """A quick copy to compare with, for an array or for lists of Python numbers; else None."""
    if isinstance(value, np.ndarray):
        return None if value.dtype == object else (value.shape, value.dtype, value.tobytes())
    try:
        return marshal.dumps(value, 2)  # Later versions also record which objects are shared.
    except ValueError:
        return None

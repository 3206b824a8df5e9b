"""The forms in which games keep a tile map: arrays, lists, text, dicts and pytmx layers."""

import enum
from collections.abc import Mapping, Set
from numbers import Real
from typing import Any, NamedTuple

import numpy as np

from sensorgym._base import checks
from sensorgym._base.array_conversion import is_sequence
from sensorgym._base.arrays import Array
from sensorgym.scene.adapters.env_reader import UnreadableError, converted
from sensorgym.scene.adapters.pygame.declared_maps import tile_value
from sensorgym.scene.adapters.pygame.plain import as_point, as_points

_IMMUTABLE = (str, bytes, Real, enum.Enum, np.generic, tuple, type(None))
_MOST_NARROW_ROWS = 4  # More rows of two numbers than this are likelier to be points.
_A_MAP = "a 2-D array, a list of rows, lines of text, a dict from (x, y), or a tile layer of pytmx"


class TileMap(NamedTuple):
    """A copy of a tile map. It equals a later copy unless the map has changed.

    Attributes:
        rows: A list of rows, each a list or text. For an array, its shape, dtype and bytes.
        places: For a dict, its keys. Its values are then the only row.
        gids: For a layer of pytmx, Tiled's number for each of those that pytmx has made up.
    """

    rows: Any
    places: list[Any] | None = None
    gids: dict[int, int] | None = None

    def cells(self) -> Array | list[Any]:
        """An array of numbers, or else the rows."""
        if self.gids is not None:
            numbers = np.zeros(max(self.gids, default=0) + 1, np.int64)
            numbers[list(self.gids)] = list(self.gids.values())
            rows = np.array(self.rows, np.int64, ndmin=2)
            return np.where(rows < len(numbers), numbers.take(rows, mode="clip"), rows)
        if isinstance(self.rows, tuple):
            shape, dtype, contents = self.rows
            return np.frombuffer(contents, dtype).reshape(shape)
        return list(self.rows)

    def is_immutable(self) -> bool:
        """Whether it has no cell that the game could change in place."""
        lists = [] if isinstance(self.rows, tuple) else self.rows
        kinds = {kind for row in lists if not isinstance(row, str) for kind in set(map(type, row))}
        return all(issubclass(kind, _IMMUTABLE) for kind in kinds)

    def points(self, marked: Array, axes: str) -> Array:
        """The x and y of some cells, as (n, 2). ``marked`` is laid out as `cells` is."""
        if self.places is None:
            return np.argwhere(marked)[:, :: -1 if axes == "yx" else 1]
        return np.asarray(_indices(self.places)[marked.ravel()])

    def mask(self, marked: Array, axes: str) -> tuple[Array, tuple[int, int]]:
        """The same cells as a mask of [y, x], and the x and y of its first cell."""
        if self.places is None:
            return (marked if axes == "yx" else np.ascontiguousarray(marked.T)), (0, 0)
        x, y = self.points(marked, axes).T
        if not len(x):
            return np.zeros((0, 0), bool), (0, 0)
        left, top, columns, rows = map(int, (x.min(), y.min(), np.ptp(x) + 1, np.ptp(y) + 1))
        checks.elements("Tiles", columns * rows, "the map")
        mask = np.zeros((rows, columns), bool)
        mask[y - top, x - left] = True
        return mask, (left, top)


def copy_map(value: Any) -> TileMap:
    """A copy of the tile map that a source gave."""
    value = converted(value)
    if isinstance(value, np.ndarray) and value.ndim == 2 and value.dtype.kind in "biuf":
        return TileMap((value.shape, value.dtype, value.tobytes()))
    if isinstance(value, Mapping) and any(cell is not None for cell in value.values()):
        return TileMap([list(value.values())], list(value))
    if isinstance(value, Set | Mapping):  # dict.fromkeys makes an ordered set.
        return TileMap([[True] * len(value)], list(value))
    if hasattr(value, "tiledgidmap"):
        names = checks.show(list(value.layernames))
        raise UnreadableError(
            value, f"one of its layers {names}, as in 'env.map.layernames.Ground'"
        )
    if hasattr(getattr(value, "parent", None), "tiledgidmap") and hasattr(value, "data"):
        return _copy_tiled_layer(value)
    rows = tile_value(value.tolist() if isinstance(value, np.ndarray) else value)
    rows = rows.strip("\r\n").splitlines() if isinstance(rows, str) else rows
    if is_sequence(rows) and not hasattr(value, "parent"):  # pytmx's list of objects has one.
        try:
            return TileMap([row.copy() if type(row) is list else _copy_row(row) for row in rows])
        except TypeError:
            pass
    raise UnreadableError(value, _A_MAP)


def refuse_points(value: Any) -> None:
    """Raise for what could be a list of cells, as well as a map that is two cells wide."""
    rows = converted(value)
    if not (is_sequence(rows) or isinstance(rows, np.ndarray)) or not len(rows):
        return
    is_row = isinstance(rows[0], list | np.ndarray)
    is_list = all(map(as_point, rows)) and (len(rows) > _MOST_NARROW_ROWS or not is_row)
    if is_list or hasattr(rows[0], "colliderect"):
        expected = (
            "a map, which a list of points or Rects is not (give a set of the cells, or declare "
            "the points with Boxes; for a map that is two cells wide, give empty=0)"
        )
        raise UnreadableError(value, expected, ValueError)


def _copy_tiled_layer(layer: Any) -> TileMap:
    if layer.parent.orientation in ("hexagonal", "staggered"):
        found = f"a {layer.parent.orientation} one"
        raise UnreadableError(None, "a map whose cells lie in rows and columns", ValueError, found)
    return TileMap(list(map(list, layer.data)), gids=dict(layer.parent.tiledgidmap))


def _copy_row(cells: Any) -> Any:
    if isinstance(cells, str | bytes):
        return tile_value(cells)
    if type(cells) is not tuple and isinstance(cells, Mapping):
        raise UnreadableError(cells, "a list, an array or text for each row of the map")
    return list(converted(cells))


def _indices(places: list[Any]) -> Array:
    """The keys of a dict, as an (n, 2) array of whole numbers."""
    points = as_points(places)
    if points is None:
        points = np.array([as_point(place) or (np.nan, np.nan) for place in places])
    for i in np.flatnonzero(~((np.rint(points) == points) & (abs(points) < 2**31)).all(axis=1))[:1]:
        raise UnreadableError(places[i], "the whole numbers (x, y) of a cell as each key")
    return points.astype(np.int64)

"""Reads `Tiles`."""

import enum
import re
from collections.abc import Mapping
from numbers import Real
from typing import Any

import numpy as np

from sensorgym._base import checks
from sensorgym._base.array_conversion import is_sequence
from sensorgym._base.arrays import Array
from sensorgym.scene.adapters.env_reader import UnreadableError, converted
from sensorgym.scene.adapters.pygame.declared_maps import Tiles, tile_value
from sensorgym.scene.adapters.pygame.layers import Layer, LayerReader, ReaderContext, bitmap_layer
from sensorgym.scene.adapters.pygame.pictures import Bitmap
from sensorgym.scene.adapters.pygame.plain import unboxed

_IMMUTABLE = (str, bytes, Real, enum.Enum, np.generic, tuple, type(None))
_NUMBER = re.compile(r"\s*[-+]?\d+(\.\d*)?([eE][-+]?\d+)?\s*")
_SEPARATOR = re.compile(r"[,;\t]")


class TilesReader(LayerReader):
    """Reads `Tiles`."""

    def __init__(self, given: Tiles, context: ReaderContext) -> None:
        super().__init__(given, context)
        self.get = context.env_reader.bind_once(self.source)  # Several tags may read one map.
        self._is_first = True
        self._texts: set[str] = set()  # all text that cells of lists have held, in any level so far

    def read(self, value: Any, row: int, last: Layer | None) -> Layer:
        rows, tiles = _copy_rows(value), self.given
        if last is not None and last.made_from == rows:
            return last
        if isinstance(rows, tuple):
            solid = _solid_numbers(rows, tiles.values)
        else:
            solid = _solid_cells(rows, tiles.values, self._texts)
        solid = np.ascontiguousarray(solid.T) if tiles.axes == "xy" else solid
        shift = tiles.cell_size / 2 if tiles.anchor == "center" else 0.0
        bitmap = Bitmap(solid, tiles.cell_size, (tiles.origin[0] - shift, tiles.origin[1] - shift))
        if self._is_first and bitmap.is_blank:
            self.warn_of_no_match(row, "cell at the first reset. Check the values.")
        self._is_first = False
        return bitmap_layer(bitmap, rows if _is_immutable(rows) else None)


def _copy_rows(value: Any) -> Any:
    """A copy of a tile map, in a form that ``==`` compares."""
    value = converted(value)
    if isinstance(value, np.ndarray) and value.ndim == 2 and value.dtype.kind in "biuf":
        return value.shape, value.dtype, value.tobytes()
    rows = value.tolist() if isinstance(value, np.ndarray) else value
    rows = tile_value(rows)
    rows = rows.strip("\r\n").splitlines() if isinstance(rows, str) else rows
    if is_sequence(rows):
        try:
            return [row.copy() if type(row) is list else _copy_row(row) for row in rows]
        except TypeError:
            pass
    raise UnreadableError(value, "a 2-D array, a list of rows, or lines of text")


def _copy_row(cells: Any) -> Any:
    if isinstance(cells, str | bytes):
        return tile_value(cells)
    if type(cells) is not tuple and isinstance(cells, Mapping):
        raise UnreadableError(cells, "a list, an array or text for each row of the map")
    return list(converted(cells))


def _is_immutable(rows: Any) -> bool:
    """Whether no cell in a result of `_copy_rows` could be changed in place by the game."""
    if isinstance(rows, tuple):
        return True
    kinds = {kind for row in rows if not isinstance(row, str) for kind in set(map(type, row))}
    return all(issubclass(kind, _IMMUTABLE) for kind in kinds)


def _solid_numbers(table: tuple[Any, ...], values: tuple[Any, ...]) -> Array:
    """Which cells of an array, given by its shape, dtype and bytes, hold one of the values."""
    shape, dtype, cells = table
    if not all(isinstance(value, Real) for value in values):
        raise UnreadableError(None, f"tiles like {values}", found=f"an array of {dtype}")
    return np.isin(np.frombuffer(cells, dtype).reshape(shape), np.array(values))


def _solid_cells(rows: list[Any], values: tuple[Any, ...], texts: set[str]) -> Array:
    """Which cells of some lists or lines of text hold one of the values. Missing ones are empty.

    The text in the cells of lists is added to ``texts``.
    """
    size = (len(rows), max(map(len, rows), default=0))
    checks.elements("Tiles", size[0] * size[1], "the map")
    _refuse_unsplit(rows)
    words = [value for value in values if isinstance(value, str)]
    joined = [text for text in words if len(values) == 1 or not text[:2].isalpha()]
    in_lines = (*values, *"".join(joined))
    solid = np.zeros(size, bool)
    for out, row in zip(solid, rows, strict=True):
        cells = list(map(tile_value, row))
        if cells and hasattr(cells[0], "__array__") and not isinstance(cells[0], np.generic):
            cells = list(map(unboxed, cells))
        if cells and isinstance(cells[0], list | np.ndarray):
            raise UnreadableError(cells[0], "one value in each cell of the map")
        if len(words) == len(values) and cells and all(isinstance(c, Real) for c in cells):
            raise UnreadableError(row, f"tiles like {values}")
        own = {cell for cell in cells if isinstance(cell, str)}
        wanted = in_lines if isinstance(row, str) else values
        wanted = (*wanted, *(text for text in own if _text_matches(text, wanted)))
        out[: len(cells)] = [cell in wanted for cell in cells]
        texts.update(() if isinstance(row, str) else own)
    _refuse_joined(joined, texts)
    return solid


def _refuse_unsplit(rows: list[Any]) -> None:
    """Raise if the map looks like CSV text that was never split, such as ``"1,0,1"``."""
    lines = [row for row in rows if not isinstance(row, str) or row.strip()]
    if lines and all(map(_is_unsplit, lines)):
        separator = _SEPARATOR.findall(lines[0].strip())[0]
        option = "" if separator == "," else f", delimiter={separator!r}"
        split = f"list(csv.reader(lines{option}))"
        expected = f"a character for each cell (split such lines with {split})"
        raise UnreadableError(lines[0], expected, ValueError)


def _is_unsplit(row: Any) -> bool:
    cells = _SEPARATOR.split(row.strip().rstrip(",;")) if isinstance(row, str) else []
    return len(cells) > 1 and all(map(_NUMBER.fullmatch, cells))


def _text_matches(text: str, values: tuple[Any, ...]) -> bool:
    """Whether text equals one of the values once it is stripped, or read as a number."""
    return text.strip() in values or bool(_NUMBER.fullmatch(text) and float(text) in values)


def _refuse_joined(joined: list[str], texts: set[str]) -> None:
    """Raise for a value such as ``"#X"``, where the cells of lists hold its single characters."""
    if all(len(text) <= 1 for text in texts):
        for word in joined:
            if len(word) > 1 and not _NUMBER.fullmatch(word) and not texts.isdisjoint(word):
                found = (
                    f"lists of single characters. Only in lines of text is {word!r} several "
                    f"values, so write {list(word)}."
                )
                raise UnreadableError(None, f"tiles like {word!r}", ValueError, found)

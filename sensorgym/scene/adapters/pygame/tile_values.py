"""Which cells of a tile map are solid, and the numbers that they hold."""

import enum
import math
import re
from numbers import Real
from typing import Any

import numpy as np

from sensorgym._base import checks
from sensorgym._base.arrays import Array
from sensorgym.scene.adapters.env_reader import UnreadableError
from sensorgym.scene.adapters.pygame.declared_maps import Tiles, tile_value
from sensorgym.scene.adapters.pygame.plain import unboxed
from sensorgym.scene.arguments import FEATURE_RANGE, MAX_FEATURE

_NUMBER = re.compile(r"\s*[-+]?\d+(\.\d*)?([eE][-+]?\d+)?\s*")
_SPACED = re.compile(r"\s*\d+( \d+)+\s*")
_PLAIN = (str, bytes, Real, np.bool_, enum.Enum)
_NEEDS_EMPTY = "empty= to say which cells are empty"
_SEPARATOR = re.compile(r"[,;\t]")


def solid_cells(cells: Array | list[Any], tiles: Tiles, texts: set[str]) -> Array:
    """For each cell of an array or of some rows, whether it is solid.

    The text in the cells of lists is added to ``texts``.
    """
    if tiles.values is not None:
        return _matching(cells, tiles.values, texts)
    solid = ~_matching(cells, tiles.empty or (0,), texts)
    if isinstance(cells, list):
        for out, row in zip(solid, cells, strict=True):
            out[: len(row)] &= np.array([not _is_blank(cell) for cell in row], bool)
            out[len(row) :] = False
        return solid
    return np.asarray(solid & ~np.isnan(cells))


def lacks_empty(cells: Array | list[Any], solid: Array, tiles: Tiles) -> bool:
    """Whether ``empty`` was given, and is in no cell. A map of numbers may well have no 0."""
    if tiles.empty is None or not solid.all():
        return False
    return tiles.empty != (0,) or bool(np.isnan(list(map(_as_number, _held(cells, solid)))).any())


def numbers_in(cells: Array | list[Any], solid: Array, tiles: Tiles) -> Array:
    """The number in each solid cell."""
    found = _held(cells, solid)
    numbers = found if isinstance(found, np.ndarray) else list(map(_as_number, found))
    numbers = np.array(numbers, np.float64)
    for i in np.flatnonzero(~(abs(numbers) <= MAX_FEATURE))[:1]:
        expected = f"a number in each solid cell for feature={tiles.feature!r}, {FEATURE_RANGE}"
        raise UnreadableError(found[i], expected, ValueError)
    return numbers


def _held(cells: Array | list[Any], marked: Array) -> Any:
    """What the marked cells hold."""
    if isinstance(cells, np.ndarray):
        return cells[marked]
    return [cells[row][column] for row, column in np.argwhere(marked).tolist()]


def _as_number(cell: Any) -> float:
    """The number that a cell holds or spells, or else NaN."""
    cell = unboxed(tile_value(cell))
    is_spelled = isinstance(cell, str) and _NUMBER.fullmatch(cell)
    return float(cell) if is_spelled or isinstance(cell, Real | np.bool_) else np.nan


def _is_blank(cell: Any) -> bool:
    if isinstance(cell, str):
        return not cell.strip()
    return cell is None or (isinstance(cell, float) and math.isnan(cell))


def refuse_other_empties(cells: Array | list[Any], solid: Array, is_sparse: bool) -> None:
    """Raise if a map may well mark its empty cells by something other than the default, 0.

    A sparse map, which is a dict, leaves them out.
    """
    held = _held(cells, solid)
    if isinstance(cells, list) and not is_sparse:
        is_spaced = all(isinstance(row, str) and _SPACED.fullmatch(row) for row in cells)
        if is_spaced and "0" in "".join(cells):
            expected = "a character for each cell (split such lines with line.split())"
            raise UnreadableError(cells[0], expected, ValueError)
        if held and len(held) == sum(map(len, cells)) and not isinstance(unboxed(held[0]), _PLAIN):
            found = f"only cells such as {checks.show(held[0])}, and no None or 0"
            raise UnreadableError(None, _NEEDS_EMPTY, ValueError, found)
    kinds = np.unique(held).tolist() if isinstance(held, np.ndarray) else held
    for cell in {it for it in kinds if isinstance(it, _PLAIN)}:
        if isinstance(cell, enum.Enum) and all(it.value != 0 for it in type(cell)):
            found = f"members of {type(cell).__name__}, none of which is 0"
        elif _as_number(cell) == -1:
            found = "-1, by which Tiled's CSV files mark them. Give empty=-1, or else empty=0."
        elif isinstance(cell, str | bytes) and not is_sparse and np.isnan(_as_number(cell)):
            found = "cells of text. Give it as in empty='.', or give the values of the solid cells."
        else:
            continue
        raise UnreadableError(None, _NEEDS_EMPTY, ValueError, found)


def _matching(cells: Array | list[Any], values: tuple[Any, ...], texts: set[str]) -> Array:
    """Which cells hold one of the values."""
    if isinstance(cells, list):
        return _matching_rows(cells, values, texts)
    if not all(isinstance(value, Real) for value in values):
        raise UnreadableError(None, f"tiles like {values}", found=f"an array of {cells.dtype}")
    return np.isin(cells, np.array(values))


def _matching_rows(rows: list[Any], values: tuple[Any, ...], texts: set[str]) -> Array:
    """Which cells of some lists or lines of text hold one of the values. Missing ones do not."""
    size = (len(rows), max(map(len, rows), default=0))
    checks.elements("Tiles", size[0] * size[1], "the map")
    _refuse_unsplit(rows)
    words = [value for value in values if isinstance(value, str)]
    joined = [text for text in words if len(values) == 1 or not text[:2].isalpha()]
    in_lines = (*values, *"".join(joined))
    found = np.zeros(size, bool)
    for out, row in zip(found, rows, strict=True):
        cells = list(map(tile_value, row))
        if cells and hasattr(cells[0], "__array__") and not isinstance(cells[0], np.generic):
            cells = list(map(unboxed, cells))
        if cells and isinstance(cells[0], list | np.ndarray):
            raise UnreadableError(cells[0], "one value in each cell of the map")
        if len(words) == len(values) and cells and all(isinstance(c, Real) for c in cells):
            raise UnreadableError(row, f"tiles like {values}")
        own = {cell for cell in cells if isinstance(cell, str)}
        wanted = in_lines if isinstance(row, str) else (*values, values)  # or one colour
        wanted = (*wanted, *(text for text in own if _text_matches(text, wanted)))
        out[: len(cells)] = [cell in wanted for cell in cells]
        texts.update(() if isinstance(row, str) else own)
    _refuse_joined(joined, texts)
    return found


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

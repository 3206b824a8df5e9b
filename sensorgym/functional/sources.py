"""Follows the path of a sensor to an array that has a row for each env."""

from collections.abc import Mapping
from typing import Any

from sensorgym._base import checks
from sensorgym._base.array_conversion import is_sequence
from sensorgym.functional.library import NUMPY, Library
from sensorgym.sensors._portable.form import Path
from sensorgym.sources.paths import ROOTS, Index, PathError, child
from sensorgym.sources.reader import keys_of


def root_of(path: Path) -> str:
    """The first word of a path. It raises for a source that is read row by row."""
    source = path.source.source
    if callable(source):
        raise PathError(
            "a function is called for each row, on NumPy alone. Give a path, and compute in .map()."
        )
    if source.partition(".")[0] not in ROOTS or "{agent}" in source or "{index}" in source:
        raise PathError(f"{source!r} names an agent, which works on NumPy alone")
    return source.partition(".")[0]


def follow(
    library: Library, path: Path, root: Any, rows: int, is_info: bool
) -> tuple[Any, list[Any]]:
    """The array that a path leads to, and the masks by which an info says which rows have it."""
    value, masks = root, []
    for part, index in (*keys_of(path.source), *path.keys):
        if is_info and isinstance(value, Mapping) and f"_{part}" in value:
            masks.append(library.array(value[f"_{part}"]))
        if isinstance(value, list):
            raise PathError("a list is read row by row, on NumPy alone. Keep an array of all rows.")
        if index is None or isinstance(value, Mapping | tuple):
            value = child(value, part, index)
        else:
            value = _columns(library.xp, _as_rows(library, value, rows), part, index)
    return _as_rows(library, value, rows), masks


def _as_rows(library: Library, value: Any, rows: int) -> Any:
    if is_sequence(value) and len(value) == rows:  # as the frames that an env renders
        return library.xp.stack([_array(library, row) for row in value])
    array = _array(library, value)
    if array.shape[:1] != (rows,):
        raise PathError(
            f"it must hold one row for each of the {rows} envs, found shape {tuple(array.shape)}"
        )
    return array


def _array(library: Library, value: Any) -> Any:
    is_text = isinstance(value, NUMPY) and value.dtype.kind not in "biuf"
    is_array = hasattr(value, "dtype") and not isinstance(value, Mapping)
    if is_text or not (is_array or isinstance(value, int | float)):
        raise PathError(f"expected an array of numbers, found {checks.show(value)}")
    return library.array(value)


def _columns(xp: Any, array: Any, part: Any, index: Index) -> Any:
    """Index each row as NumPy does. JAX would clamp an index, and torch has no backward slices."""
    if array.ndim < 2:
        raise PathError(f"each row is one number, which has no part {part!r}")
    size = array.shape[1]
    if isinstance(index, int):
        if not -size <= index < size:
            raise PathError(f"each row has {size} entries, and so no part {part!r}")
        return array[:, index, ...]
    start, stop, step = index.indices(size)  # type: ignore[union-attr]
    if step < 0:
        array, start, stop, step = xp.flip(array, axis=1), size - 1 - start, size - 1 - stop, -step
    return array[:, start:stop:step, ...]

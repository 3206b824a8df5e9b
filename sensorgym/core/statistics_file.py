"""The JSON form of `Statistics`. It is written in pieces: a picture has millions of numbers."""

import contextlib
import copy
import json
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any, BinaryIO, TypeAlias

import numpy as np

from sensorgym._base import checks
from sensorgym._base.array_conversion import to_array
from sensorgym._base.arrays import Array
from sensorgym._base.safe_writes import FilePath, replacing
from sensorgym.core.moments import Moments

# What a sensor normalises: its "shape", its "labels", and from version 2 on its "modifiers".
Layouts: TypeAlias = dict[str, dict[str, Any]]

_FORMAT, _VERSION = "sensorgym statistics", 2
_SPARE_BYTES = 2**28  # what a file may have beyond the most that is written for the layout
_NUMBER_BYTES = 26  # the longest float64 as text, with its comma and space
_CHUNK = 2**16
_ROWS = ("count", "mean", "squares")
_LOADED_ROWS = tuple(f"loaded_{row}" for row in _ROWS)


def to_document(layouts: Layouts, moments: Mapping[str, Moments]) -> dict[str, Any]:
    """What `write` puts in a file, as dicts, lists and numbers."""
    sensors = {
        key: copy.deepcopy(layout) | {row: it.tolist() for row, it in _rows(moments[key])}
        for key, layout in layouts.items()
    }
    return {"format": _FORMAT, "version": _VERSION, "sensors": sensors}


def write(path: FilePath, layouts: Layouts, moments: Mapping[str, Moments]) -> None:
    """Write the file, unless its numbers could not be loaded again."""
    with checks.naming(path):
        for key, own in moments.items():
            _check_table(key, own.table)
    with replacing(path) as file:
        file.write(f'{{"format": "{_FORMAT}", "version": {_VERSION}, "sensors": {{'.encode())
        for i, (key, layout) in enumerate(layouts.items()):
            entry = json.dumps({key: layout}).removeprefix("{").removesuffix("}}")
            file.write(f"{', ' if i else ''}{entry}".encode())
            for row, numbers in _rows(moments[key]):
                _write_row(file, row, numbers)
            file.write(b"}")
        file.write(b"}}")


def read(path: FilePath, layouts: Layouts, moments: Mapping[str, Moments]) -> Any:
    """The document in a file, unless the file is far larger than these statistics can need."""
    numbers = 2 * sum(own.table.size for own in moments.values())
    limit = _SPARE_BYTES + len(json.dumps(layouts)) + _NUMBER_BYTES * numbers
    if (size := Path(path).stat().st_size) > limit:
        raise ValueError(
            f"{path}: statistics of this layout may have at most {limit:,} bytes, found {size:,}"
        )
    with _expecting(path):
        return json.loads(Path(path).read_bytes())


def parse(name: str, document: Any) -> tuple[Layouts, dict[str, Moments]]:
    """The layouts and the moments of a document of any version."""
    layouts, moments = {}, {}
    with _expecting(name):
        kind, version = document["format"], document["version"]
        if kind != _FORMAT or version not in range(1, _VERSION + 1):
            raise ValueError(f"found {kind!r} version {version!r}")
        for key, entry in document["sensors"].items():
            parts = ["shape", "labels", *(["modifiers"] if "modifiers" in entry else [])]
            layouts[str(key)] = {part: list(entry[part]) for part in parts}
            table = _table(key, entry, _ROWS)
            # Where nothing else is said, another file may hold all the same readings.
            loaded = _table(key, entry, _LOADED_ROWS) if _LOADED_ROWS[0] in entry else table
            if loaded.shape != table.shape or (loaded[0] > table[0]).any():
                raise ValueError(f"the loaded readings of {key!r} are no part of its readings")
            moments[str(key)] = Moments(table, loaded=loaded)
    return layouts, moments


def _rows(moments: Moments) -> Iterator[tuple[str, Array]]:
    """A sensor's named rows of numbers. What it loaded is kept if it has learnt more since."""
    yield from zip(_ROWS, moments.table, strict=True)
    loaded = moments.loaded
    if loaded is not None and loaded[0].any() and (loaded[0] != moments.table[0]).any():
        yield from zip(_LOADED_ROWS, loaded, strict=True)


def _write_row(file: BinaryIO, name: str, numbers: Array) -> None:
    """Write one more entry of a JSON object."""
    file.write(f', "{name}": ['.encode())
    for start in range(0, len(numbers), _CHUNK):
        text = json.dumps(numbers[start : start + _CHUNK].tolist())[1:-1]
        file.write(f"{', ' if start else ''}{text}".encode())
    file.write(b"]")


def _table(key: str, entry: Mapping[str, Any], rows: tuple[str, ...]) -> Array:
    table = to_array([entry[row] for row in rows], key)
    _check_table(key, table)
    return table.astype(np.float64, copy=False)


def _check_table(key: str, table: Array) -> None:
    is_table = table.ndim == 2 and table.dtype.kind in "iuf"
    if not is_table or not np.isfinite(table).all() or (table[::2] < 0).any():
        raise ValueError(f"the numbers of {key!r} are not finite counts, means and squares")


@contextlib.contextmanager
def _expecting(name: FilePath) -> Iterator[None]:
    """Turn whatever a damaged document raises into one error that names it."""
    try:
        yield
    except (ValueError, LookupError, TypeError, AttributeError, RecursionError) as error:
        found = f"it has no {error}" if isinstance(error, KeyError) else error
        expected = f"{_FORMAT}, version {_VERSION} or earlier"
        raise ValueError(f"{name}: expected {expected}, but {found}") from error

"""Finds the entries of a batched info that Gymnasium has cast, and refuses to give them out.

Sync and Async envs make each entry an array of the type that its first row has. So if one env
resets with ``info["speed"] = 0``, the 0.75 of every other env becomes 0.
"""

from collections.abc import Iterable, Iterator, Mapping
from typing import Any, TypeAlias

import numpy as np

from sensorgym._base.arrays import Array
from sensorgym.sources.paths import PathError

Keys: TypeAlias = tuple[Any, ...]  # the way to an entry of a nested dict

_WIDTH = {"b": 0, "u": 1, "i": 1, "f": 2}  # Each kind of number holds those before it.
_NAMES = ("bools", "ints", "floats")


class InfoCasts:
    """Follows the kind of number that each entry of a Sync or Async env's info holds."""

    def __init__(self) -> None:
        self._widest: dict[Keys, int] = {}

    def find(self, info: Any, stepping: Array) -> dict[Keys, str]:
        """The entries that were cast in a row that is stepping, each with the words for it."""
        found = {}
        for keys, kind, rows in _entries(info) if isinstance(info, Mapping) else _of_rows(info):
            width = _WIDTH.get(kind, -1)
            widest = self._widest[keys] = max(width, self._widest.get(keys, -1))
            # The first row that has the entry gave it its type, and so lost nothing.
            if 0 <= width < widest and (cast := [r for r in _marked(rows)[1:] if stepping[r]]):
                found[keys] = (
                    f"info{''.join(f'[{key!r}]' for key in keys)} held {_NAMES[widest]}, and now "
                    f"holds {_NAMES[width]} in row {cast[0]}, which did not reset. Gymnasium casts "
                    "all rows to the type of the first. Let the env always give one type, such as "
                    "0.0 at reset, or wrap each sub-env."
                )
        return found


class _Refusing(dict[Any, Any]):
    """An info that raises when a sensor asks for an entry that was cast."""

    refusals: dict[Any, str]

    def __getitem__(self, key: Any) -> Any:
        if key in self.refusals:
            raise PathError(self.refusals[key])
        return super().__getitem__(key)

    def get(self, key: Any, default: Any = None) -> Any:
        return self[key] if key in self else default  # noqa: SIM401


def refusing(info: Any, casts: Mapping[Keys, str]) -> Any:
    """A row's or a batch's info, in which these entries cannot be read."""
    if not casts:
        return info
    if not isinstance(info, Mapping):
        return [refusing(own, casts) for own in info]
    guarded = _Refusing(info.items())
    for key, value in info.items():
        if isinstance(value, Mapping):
            guarded[key] = refusing(value, {k[1:]: it for k, it in casts.items() if k[0] == key})
    guarded.refusals = {keys[0]: words for keys, words in casts.items() if len(keys) == 1}
    guarded.update(dict.fromkeys(guarded.refusals.keys() & info.keys()))  # A copy gets None.
    return guarded


def _entries(info: Mapping[Any, Any], path: Keys = ()) -> Iterator[tuple[Keys, str, Any]]:
    """Each array of numbers in a dict of batches, with its kind and the mask of its rows."""
    for key, value in info.items():
        if isinstance(value, Mapping):
            yield from _entries(value, (*path, key))
        elif isinstance(value, np.ndarray | np.generic):
            yield (*path, key), value.dtype.kind, info.get(f"_{key}", ())


def _of_rows(infos: Iterable[Mapping[Any, Any]]) -> Iterator[tuple[Keys, str, Any]]:
    """Like `_entries`, for the list that ``DictInfoToList`` cuts from those batches."""
    kinds = [{keys: kind for keys, kind, _ in _entries(own)} for own in infos]
    for keys, kind in {keys: kind for own in kinds for keys, kind in own.items()}.items():
        yield keys, kind, [keys in own for own in kinds]


def _marked(mask: Any) -> list[int]:
    rows: list[int] = np.flatnonzero(mask).tolist()
    return rows

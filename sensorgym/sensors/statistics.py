"""`Statistics`: what the normalised sensors have learnt."""

import contextlib
import copy
import itertools
import json
import os
import warnings
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any, BinaryIO, TypeAlias

import numpy as np

from sensorgym._base import checks
from sensorgym._base.arrays import Array
from sensorgym._base.foreign import to_array
from sensorgym._base.safe_writes import FilePath, replacing
from sensorgym._base.warnings import SensorWarning
from sensorgym.sensors.modifiers.normalize import Moments, NormalizeRuntime
from sensorgym.sensors.runtime import Runtime

_FORMAT, _VERSION = "sensorgym statistics", 1
OF_STATE = "state()/"  # comes before the name of a sensor of state=
_SPARE_BYTES = 2**28  # what a file may have beyond the most that `save` writes for the layout
_NUMBER_BYTES = 26  # the longest float64 as text, with its comma and space
_CHUNK = 2**16
_ROWS = ("count", "mean", "squares")


@dataclass(frozen=True, eq=False)
class Summary:
    """One sensor's statistics, as arrays in the shape of its reading."""

    mean: Array
    variance: Array
    count: Array


class Statistics:
    """The running means and variances behind ``.normalize()``, which all rows share.

    Get it from a wrapper's or a suite's ``statistics``. It is picklable and holds no env, so a
    worker can send it.

    Iterating gives the names of the normalised sensors. ``statistics[name]`` has the arrays
    ``mean``, ``variance`` and ``count``, in the shape of what is normalised. An element that has
    seen nothing, or is not continuous, has mean 0, variance 1 and count 0.

    Examples:
        >>> from sensorgym.sensors import SensorSuite, VectorSensor
        >>> suite = SensorSuite(VectorSensor(size=1, name="speed").normalize())
        >>> suite.reset([2.0]), suite.step([6.0])
        (array([0.], dtype=float32), array([1.], dtype=float32))
        >>> speed = suite.statistics["speed"]
        >>> speed.mean, speed.variance, speed.count
        (array([4.]), array([4.]), array([2]))
    """

    __slots__ = ("_frozen", "_layouts", "_moments")

    def __init__(self, runtimes: Mapping[str, Runtime]) -> None:
        self._layouts: dict[str, dict[str, Any]] = {}
        self._moments: dict[str, Moments] = {}
        self._frozen = False
        for name, outer in runtimes.items():
            found = (runtime for runtime in outer.walk() if isinstance(runtime, NormalizeRuntime))
            for i, runtime in enumerate(found):
                key, spec = f"{name}/{i + 1}" if i else name, runtime.spec
                self._layouts[key] = {"shape": list(spec.shape), "labels": list(spec.labels)}
                self._moments[key] = runtime.moments

    def __iter__(self) -> Iterator[str]:
        return iter(self._moments)

    def __getitem__(self, name: str) -> Summary:
        if name not in self._moments:
            raise KeyError(f"expected one of the normalised sensors {list(self)}, found {name!r}")
        moments = self._moments[name]
        table = moments.table
        if moments.groups is not None:
            table = np.pad(table, ((0, 0), (0, 1)))[:, moments.groups]  # Group -1 gets zeros.
        count, mean, squares = table
        variance = np.where(count > 0, squares / np.maximum(count, 1), 1)
        return Summary(mean.copy(), variance, count.astype(np.int64))

    @property
    def frozen(self) -> bool:
        """Whether new readings leave the statistics as they are. Set it for evaluation.

        Freezing statistics that have seen nothing warns, so `load` them first.
        """
        return self._frozen

    @frozen.setter
    def frozen(self, value: bool) -> None:
        self._frozen = checks.flag("Statistics", "frozen", value)
        for moments in self._moments.values():
            moments.frozen = self._frozen
        if self._frozen:
            self._warn_if_empty("frozen", "Load or gather them before you freeze them.")

    def save(self, path: FilePath) -> None:
        """Write the statistics as JSON. Warns if a sensor's have seen nothing.

        Raises:
            ValueError: Huge readings have made them infinite, so that they could not be loaded.
        """
        with checks.naming(path):
            for key, moments in self._moments.items():
                _check_table(key, moments.table)
        with replacing(path) as file:
            file.write(f'{{"format": "{_FORMAT}", "version": {_VERSION}, "sensors": {{'.encode())
            for i, (key, layout) in enumerate(self._layouts.items()):
                entry = json.dumps({key: layout}).removeprefix("{").removesuffix("}}")
                file.write(f"{', ' if i else ''}{entry}".encode())
                for row, numbers in zip(_ROWS, self._moments[key].table, strict=True):
                    _write_row(file, row, numbers)
                file.write(b"}")
            file.write(b"}}")
        self._warn_if_empty("saved", "If the envs that ran are copies, merge theirs first.")

    def state_dict(self) -> dict[str, Any]:
        """What `save` writes, as dicts, lists and numbers for a checkpoint. `load` takes it."""
        sensors = {
            key: copy.deepcopy(self._layouts[key])
            | dict(zip(_ROWS, moments.table.tolist(), strict=True))
            for key, moments in self._moments.items()
        }
        return {"format": _FORMAT, "version": _VERSION, "sensors": sensors}

    def load(self, source: "StatisticsSource") -> None:
        """Take the statistics of a file, a `state_dict` or another wrapper, in place of these.

        Raises:
            ValueError: They are for another layout. Nothing is changed.
        """
        for key, table in self._tables(source).items():
            self._moments[key].table[:] = self._moments[key].loaded = table
        if self._frozen:
            self._warn_if_empty("frozen", "Load those of an env that ran.")

    def merge(self, *sources: "StatisticsSource", only_new: bool = False) -> None:
        """Merge other statistics into these, as if their readings had been taken here.

        Args:
            sources: Files, `Statistics` or their `state_dict`. Readings that two of them share, as
                when both loaded one file, count twice.
            only_new: Whether to leave out what each source last loaded. To keep workers in step,
                merge theirs in this way, let each load the result, and repeat.
        """
        if checks.flag("Statistics.merge", "only_new", only_new):
            for source in sources:
                if not isinstance(source, Statistics):
                    raise TypeError(
                        "Statistics.merge: only_new needs Statistics, which know what they "
                        f"loaded, found {checks.show(source)}"
                    )
            # A batch gives the same object for each of its rows, and it must count once.
            sources = tuple(source for source in dict.fromkeys(sources) if source is not self)
        for tables in [self._tables(source, only_new) for source in sources]:
            for key, table in tables.items():
                self._moments[key].add(table)

    def _warn_if_empty(self, state: str, advice: str) -> None:
        counts = ((key, moments.table[0]) for key, moments in self._moments.items())
        if empty := [key for key, count in counts if count.size and not count.any()]:
            warnings.warn(
                f"the {state} statistics of {checks.show(empty)} have seen no reading, so they "
                f"leave values as they are. {advice}",
                SensorWarning,
                stacklevel=3,
            )

    def _tables(self, source: "StatisticsSource", only_new: bool = False) -> dict[str, Array]:
        if isinstance(source, Statistics):
            name, layouts = "the other statistics", source._layouts
            tables = {
                key: moments.since_loading() if only_new else moments.table.copy()
                for key, moments in source._moments.items()
            }
        elif isinstance(source, Mapping):
            name = "the state_dict"
            layouts, tables = _parse(name, source)
        elif isinstance(source, str | os.PathLike):
            numbers = sum(moments.table.size for moments in self._moments.values())
            limit = _SPARE_BYTES + len(json.dumps(self._layouts)) + _NUMBER_BYTES * numbers
            name = os.fspath(source)
            layouts, tables = _parse(name, _read(source, limit))
        else:
            raise TypeError(
                "expected a statistics file, a wrapper's statistics or their state_dict(), "
                f"found {checks.show(source)}"
            )
        # A deployed policy has no state=, so it skips the statistics of those sensors.
        if not any(key.startswith(OF_STATE) for key in self._layouts):
            layouts = {key: it for key, it in layouts.items() if not str(key).startswith(OF_STATE)}
            tables = {key: tables[key] for key in layouts}
        problem = f"{name} must be for this layout"
        if layouts.keys() != self._layouts.keys():
            raise ValueError(
                f"{problem}: expected the normalised sensors {list(self._layouts)}, "
                f"found {list(layouts)}"
            )
        for key, ours in self._layouts.items():
            theirs, size = layouts[key], self._moments[key].table.shape[1]
            pairs = itertools.chain(
                [("shape", ours["shape"], theirs["shape"])],
                [("a number of labels of", len(ours["labels"]), len(theirs["labels"]))],
                zip(itertools.repeat("the label"), ours["labels"], theirs["labels"]),
                [("a number of means of", size, tables[key].shape[1])],
            )
            for what, expected, found in pairs:
                if expected != found:
                    raise ValueError(f"{problem}: {key!r} has {what} {expected!r}, found {found!r}")
        return tables


StatisticsSource: TypeAlias = FilePath | Statistics | Mapping[str, Any]


def _write_row(file: BinaryIO, name: str, numbers: Array) -> None:
    """Write one more entry of a JSON object, in pieces: a picture has millions of numbers."""
    file.write(f', "{name}": ['.encode())
    for start in range(0, len(numbers), _CHUNK):
        text = json.dumps(numbers[start : start + _CHUNK].tolist())[1:-1]
        file.write(f"{', ' if start else ''}{text}".encode())
    file.write(b"]")


def _check_table(key: str, table: Array) -> None:
    is_table = table.ndim == 2 and table.dtype.kind in "iuf"
    if not is_table or not np.isfinite(table).all() or (table[::2] < 0).any():
        raise ValueError(f"the numbers of {key!r} are not finite counts, means and squares")


def _read(path: FilePath, limit: int) -> Any:
    if (size := Path(path).stat().st_size) > limit:
        raise ValueError(
            f"{path}: statistics of this layout may have at most {limit:,} bytes, found {size:,}"
        )
    with _expecting(path):
        return json.loads(Path(path).read_bytes())


def _parse(name: str, document: Any) -> tuple[dict[str, Any], dict[str, Array]]:
    with _expecting(name):
        kind = (document["format"], document["version"])
        if kind != (_FORMAT, _VERSION):
            raise ValueError(f"found {kind[0]!r} version {kind[1]!r}")
        sensors = document["sensors"].items()
        layouts = {key: {part: list(s[part]) for part in ("shape", "labels")} for key, s in sensors}
        tables = {key: to_array([s[row] for row in _ROWS], key) for key, s in sensors}
        for key, table in tables.items():
            _check_table(key, table)
    return layouts, {key: table.astype(np.float64, copy=False) for key, table in tables.items()}


@contextlib.contextmanager
def _expecting(name: FilePath) -> Iterator[None]:
    """Turn whatever a damaged document raises into one error that names it."""
    try:
        yield
    except (ValueError, LookupError, TypeError, AttributeError, RecursionError) as error:
        found = f"it has no {error}" if isinstance(error, KeyError) else error
        raise ValueError(f"{name}: expected {_FORMAT}, version {_VERSION}, but {found}") from error

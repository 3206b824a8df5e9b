"""`Statistics`: what the normalised sensors have learnt."""

import itertools
import json
import os
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np

from sensorgym import _checks
from sensorgym._files import FilePath, replacing
from sensorgym._kernels import Array
from sensorgym.sensors.normalize import Moments, NormalizeRuntime
from sensorgym.sensors.runtime import Runtime

_FORMAT, _VERSION = "sensorgym statistics", 1
_MAX_BYTES = 2**28
_ROWS = ("count", "mean", "squares")


class Statistics:
    """The running means and variances behind ``.normalize()``, which all rows share.

    Get it from a wrapper's or a suite's ``statistics``. It is picklable and holds no env, so a
    worker can send it.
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

    @property
    def frozen(self) -> bool:
        """Whether new readings leave the statistics as they are. Set it for evaluation."""
        return self._frozen

    @frozen.setter
    def frozen(self, value: bool) -> None:
        self._frozen = _checks.flag("Statistics", "frozen", value)
        for moments in self._moments.values():
            moments.frozen = self._frozen

    def save(self, path: FilePath) -> None:
        """Write the statistics as JSON."""
        sensors = {
            key: layout | dict(zip(_ROWS, self._moments[key].table.tolist(), strict=True))
            for key, layout in self._layouts.items()
        }
        with replacing(path) as file:
            document = {"format": _FORMAT, "version": _VERSION, "sensors": sensors}
            file.write(json.dumps(document).encode())

    def load(self, source: "FilePath | Statistics") -> None:
        """Take the statistics of a file or of another wrapper, in place of these.

        Raises:
            ValueError: They are for another layout. Nothing is changed.
        """
        for key, table in self._tables(source).items():
            self._moments[key].table[:] = table

    def merge(self, *sources: "FilePath | Statistics") -> None:
        """Add the readings behind other statistics, as if they had been taken here.

        Readings that two sources share, such as those of a file that both loaded, count twice.
        """
        for tables in [self._tables(source) for source in sources]:
            for key, (count, mean, squares) in tables.items():
                ours = self._moments[key].table
                total, gap = ours[0] + count, mean - ours[1]
                share = count / np.maximum(total, 1)
                ours[:] = total, ours[1] + gap * share, ours[2] + squares + gap**2 * ours[0] * share

    def _include(self, other: "Statistics", prefix: str) -> None:
        """Also stand for another suite's statistics, as the PettingZoo wrapper's must."""
        for key, layout in other._layouts.items():
            self._layouts[prefix + key], self._moments[prefix + key] = layout, other._moments[key]

    def _tables(self, source: "FilePath | Statistics") -> dict[str, Array]:
        if isinstance(source, Statistics):
            name, layouts = "the other statistics", source._layouts
            tables = {key: moments.table.copy() for key, moments in source._moments.items()}
        else:
            name, (layouts, tables) = os.fspath(source), _read(source)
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
                zip(itertools.repeat("the label"), ours["labels"], theirs["labels"]),
                [("a number of means of", size, tables[key].shape[1])],
            )
            for what, expected, found in pairs:
                if expected != found:
                    raise ValueError(f"{problem}: {key!r} has {what} {expected!r}, found {found!r}")
        return tables


def _read(path: FilePath) -> tuple[dict[str, Any], dict[str, Array]]:
    if (size := Path(path).stat().st_size) > _MAX_BYTES:
        raise ValueError(
            f"{path}: statistics may have at most {_MAX_BYTES:,} bytes, found {size:,}"
        )
    try:
        document = json.loads(Path(path).read_bytes())
        kind = (document["format"], document["version"])
        if kind != (_FORMAT, _VERSION):
            raise ValueError(f"found {kind[0]!r} version {kind[1]!r}")
        sensors = document["sensors"].items()
        layouts = {key: {"shape": s["shape"], "labels": list(s["labels"])} for key, s in sensors}
        tables = {key: np.array([s[row] for row in _ROWS], np.float64) for key, s in sensors}
        for key, table in tables.items():
            if table.ndim != 2 or not np.isfinite(table).all() or (table[[0, 2]] < 0).any():
                raise ValueError(f"the numbers of {key!r} are not counts, means and squares")
    except (ValueError, LookupError, TypeError, AttributeError, RecursionError) as error:
        found = f"it has no {error}" if isinstance(error, KeyError) else error
        raise ValueError(f"{path}: expected {_FORMAT}, version {_VERSION}, but {found}") from error
    return layouts, tables

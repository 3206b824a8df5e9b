"""`Statistics`: what the normalised sensors have learnt."""

import contextlib
import os
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import Any, TypeAlias

import numpy as np

from sensorgym._base import checks
from sensorgym._base.arrays import Array
from sensorgym._base.safe_writes import FilePath
from sensorgym.core import statistics_file
from sensorgym.core.moments import Moments
from sensorgym.core.stage import Stage
from sensorgym.core.statistics_matching import layout_of, matching_keys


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
        >>> sensor = VectorSensor(size=1, name="speed").normalize()
        >>> suite = SensorSuite(sensor, learn_statistics=True)
        >>> suite.reset([2.0]), suite.step([6.0])
        (array([0.], dtype=float32), array([1.], dtype=float32))
        >>> speed = suite.statistics["speed"]
        >>> speed.mean, speed.variance, speed.count
        (array([4.]), array([4.]), array([2]))
    """

    __slots__ = ("_frozen", "_layouts", "_moments", "_sensors")

    def __init__(self, outputs: Mapping[str, Stage]) -> None:
        self._layouts: statistics_file.Layouts = {}
        self._moments: dict[str, Moments] = {}
        self._frozen, self._sensors = False, list(outputs)
        for name, output in outputs.items():
            found = [(stage, stage.moments) for stage in output.walk() if stage.moments]
            for i, (stage, moments) in enumerate(found):
                key = f"{name}/{i + 1}" if i else name
                self._layouts[key], self._moments[key] = layout_of(stage), moments

    def __setstate__(self, state: tuple[None, dict[str, Any]]) -> None:
        self._sensors = []  # Pickles of earlier releases lack it.
        for slot, value in state[1].items():
            setattr(self, slot, value)

    def __iter__(self) -> Iterator[str]:
        return iter(self._moments)

    def __getitem__(self, name: str) -> Summary:
        if name not in self._moments:
            raise KeyError(f"expected one of the normalised sensors {list(self)}, found {name!r}")
        moments = self._moments[name]
        table = moments.table if moments.groups is None else moments.of_groups(moments.groups)
        count, mean, squares = table
        variance = np.where(count > 0, squares / np.maximum(count, 1), 1)
        return Summary(mean.copy(), variance, count.astype(np.int64))

    @property
    def frozen(self) -> bool:
        """Whether new readings leave the statistics as they are.

        It starts as True, unless the wrapper or suite was given ``learn_statistics=True``.
        """
        return self._frozen

    @frozen.setter
    def frozen(self, value: bool) -> None:
        self._frozen = checks.flag("Statistics", "frozen", value)
        for moments in self._moments.values():
            moments.frozen = self._frozen

    def save(self, path: FilePath) -> None:
        """Write the statistics as JSON.

        Raises:
            ValueError: They have seen no reading, or huge readings have made them infinite. A file
                that was at ``path`` stays as it was.
        """
        if is_empty(self):
            raise ValueError(
                f"{os.fspath(path)}: the statistics of {checks.show(list(self))} have seen no "
                "reading, so they are not saved. If the envs that ran are copies, merge theirs "
                "first."
            )
        statistics_file.write(path, self._layouts, self._moments)
        self._note_shared()

    def state_dict(self) -> dict[str, Any]:
        """What `save` writes, as dicts, lists and numbers for a checkpoint. `load` takes it."""
        self._note_shared()
        return statistics_file.to_document(self._layouts, self._moments)

    def load(self, source: "StatisticsSource", *, agent: Any = None) -> None:
        """Take the statistics of a file, a `state_dict` or another wrapper, in place of these.

        The source may have more sensors, such as a critic's, or be that of a PettingZoo env.

        Args:
            source: Statistics that were gathered with the same shapes and labels, and the same
                modifiers before ``normalize``. Noise, bias, dropout, delays and the sensor's other
                settings may differ.
            agent: If several teams' statistics fit, the first agent of the team that you want.

        Raises:
            ValueError: They are for other sensors, or are empty while these are not. Nothing is
                changed.
        """
        found = self._fitting(source, agent)
        if _have_readings(self._moments) and not _have_readings(found):
            raise ValueError(
                f"the statistics to load for {checks.show(list(self))} have seen no reading, and "
                "would replace some that have. Load those of an env that ran."
            )
        for key, moments in found.items():
            self._moments[key].load(moments)

    def merge(self, *sources: "StatisticsSource", only_new: bool = False) -> None:
        """Merge other statistics into these, as if their readings had been taken here.

        The sources may have started from these statistics, or all from one file. Those shared
        readings are counted only once. To keep workers in step, merge theirs, let each load the
        result, and repeat.

        Args:
            sources: Files, `Statistics` or their `state_dict`.
            only_new: Whether to leave out all that each source loaded, wherever that came from.
        """
        only_new = checks.flag("Statistics.merge", "only_new", only_new)
        for source in sources if only_new else ():
            if not isinstance(source, Statistics):
                raise TypeError(
                    "Statistics.merge: only_new needs Statistics, which know what they "
                    f"loaded, found {checks.show(source)}"
                )
        # A batch gives the same object for each of its rows, and it must count once.
        others = {id(source): source for source in sources if source is not self}
        found = [self._fitting(source, None) for source in others.values()]
        for key, moments in self._moments.items():
            moments.merge([each[key] for each in found], only_new)

    def _note_shared(self) -> None:
        for moments in self._moments.values():
            moments.note_shared()

    def _fitting(self, source: "StatisticsSource", agent: Any) -> dict[str, Moments]:
        """The source's moments for each of our keys."""
        if isinstance(source, Statistics):
            name, layouts, moments = "the other statistics", source._layouts, source._moments
        elif isinstance(source, Mapping):
            name = "the state_dict"
            layouts, moments = statistics_file.parse(name, source)
        elif isinstance(source, str | os.PathLike):
            name = os.fspath(source)
            document = statistics_file.read(source, self._layouts, self._moments)
            layouts, moments = statistics_file.parse(name, document)
        else:
            raise TypeError(
                "expected a statistics file, a wrapper's statistics or their state_dict(), "
                f"found {checks.show(source)}"
            )
        with checks.naming(f"{name} must be for this layout"):
            keys = matching_keys(self._layouts, self._sensors, layouts, agent)
            for ours, theirs in keys.items():
                expected, found = self._moments[ours].table.shape[1], moments[theirs].table.shape[1]
                if expected != found:
                    raise ValueError(
                        f"{theirs!r} has a number of means of {expected}, found {found}"
                    )
        return {ours: moments[theirs] for ours, theirs in keys.items()}


StatisticsSource: TypeAlias = FilePath | Statistics | Mapping[str, Any]


def is_empty(statistics: Statistics) -> bool:
    """Whether there is something to normalise, and no reading has been gathered or loaded.

    One sensor alone may rightly have seen nothing, such as a list of entities that never came.
    """
    moments = statistics._moments
    return any(own.table.size for own in moments.values()) and not _have_readings(moments)


def was_set(statistics: Statistics) -> bool:
    """Whether they hold readings that were loaded or frozen, and not only learnt along the way."""
    was_loaded = any(own.loaded is not None for own in statistics._moments.values())
    return (statistics.frozen or was_loaded) and _have_readings(statistics._moments)


def _have_readings(moments: Mapping[str, Moments]) -> bool:
    return any(own.table[0].any() for own in moments.values())


@contextlib.contextmanager
def left_unchanged(statistics: Statistics, may_learn: bool = False) -> Iterator[None]:
    """Freeze the statistics for a block. Empty ones may learn in it, and are emptied after it."""
    frozen, learns = statistics.frozen, may_learn and is_empty(statistics)
    statistics.frozen = not learns
    try:
        yield
    finally:
        statistics.frozen = frozen
        for moments in statistics._moments.values() if learns else ():
            moments.table[:] = 0

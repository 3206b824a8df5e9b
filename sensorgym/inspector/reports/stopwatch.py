"""`Stopwatch`: times each sensor of a suite."""

import statistics
import time
from collections import defaultdict
from typing import Self

from sensorgym.core.suite import Suite


class Stopwatch:
    """Within a ``with`` block, it times each update of a suite's stages and of its worlds.

    It does so by hiding their methods behind timed ones, which costs other steps nothing.
    """

    def __init__(self, suite: Suite) -> None:
        self._suite = suite
        self._hidden: dict[object, str] = {}  # each timed object, with the name of its method
        self._seconds: defaultdict[object, list[float]] = defaultdict(list)

    def __enter__(self) -> Self:
        for stage in self._suite.stages:
            self._time(stage, "update")
        return self

    def __exit__(self, *error: object) -> None:
        for part, name in self._hidden.items():
            delattr(part, name)

    def sensor_seconds(self, name: str) -> float:
        """The median time of a sensor, with its modifiers."""
        return sum(map(self._median, self._suite.outputs[name].walk()))

    def world_seconds(self) -> float:
        """The median time that the worlds take to catch up with the env."""
        return sum(map(self._median, self._suite.worlds.made.values()))

    def _median(self, part: object) -> float:
        """The first update is left out, since it may have compiled a kernel."""
        return statistics.median(self._seconds[part][1:] or [0.0])

    def _time(self, part: object, name: str) -> None:
        method = getattr(part, name)

        def timed() -> None:
            start = time.perf_counter()
            method()
            self._seconds[part].append(time.perf_counter() - start)
            # A sensor may ask for the world only at its first reading.
            for world in self._suite.worlds.made.values():
                if world not in self._hidden:
                    self._time(world, "refresh")

        setattr(part, name, timed)
        self._hidden[part] = name

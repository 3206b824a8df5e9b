"""`Stopwatch`: times each sensor of a suite."""

import functools
import statistics
import time
from collections import defaultdict
from collections.abc import Callable
from typing import Any, Self

from sensorgym.core.suite import Suite


class Stopwatch:
    """Within a ``with`` block, it times each update of a suite's stages and of its world.

    It does so by hiding their methods behind timed ones, which costs other steps nothing.
    """

    def __init__(self, suite: Suite) -> None:
        self._suite, self._world = suite, suite.worlds.world
        self._methods: list[tuple[Any, str]] = [(stage, "update") for stage in suite.stages]
        self._methods += [(self._world, "refresh")] if self._world else []
        self._seconds: defaultdict[object, list[float]] = defaultdict(list)

    def __enter__(self) -> Self:
        for part, name in self._methods:
            setattr(part, name, functools.partial(self._timed, part, getattr(part, name)))
        return self

    def __exit__(self, *error: object) -> None:
        for part, name in self._methods:
            delattr(part, name)

    def sensor_seconds(self, name: str) -> float:
        """The median time of a sensor, with its modifiers."""
        return sum(map(self._median, self._suite.outputs[name].walk()))

    def world_seconds(self) -> float:
        """The median time that the world takes to catch up with the env."""
        return self._median(self._world)

    def _median(self, part: object) -> float:
        """The first update is left out, since it may have compiled a kernel."""
        return statistics.median(self._seconds[part][1:] or [0.0])

    def _timed(self, part: object, method: Callable[[], None]) -> None:
        start = time.perf_counter()
        method()
        self._seconds[part].append(time.perf_counter() - start)

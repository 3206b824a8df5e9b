"""`Stopwatch`: times each sensor of a suite."""

import statistics
import time
from collections import defaultdict
from typing import Self

from sensorgym.core.suite import Suite


class Stopwatch:
    """Within a ``with`` block, it notes how long the world and each sensor take in an update."""

    def __init__(self, suite: Suite) -> None:
        self._suite, self._last = suite, 0.0
        self._seconds: defaultdict[str | None, list[float]] = defaultdict(list)

    def __enter__(self) -> Self:
        self._suite.on_progress = self._lap
        return self

    def __exit__(self, *error: object) -> None:
        self._suite.on_progress = None

    def median(self, name: str | None) -> float:
        """The seconds of a sensor, or for None of the world. The first update may have compiled."""
        return statistics.median(self._seconds[name][1:] or [0.0])

    def _lap(self, name: str | None) -> None:
        self._seconds[name].append(time.perf_counter() - self._last)
        self._last = time.perf_counter()

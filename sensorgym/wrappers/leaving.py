"""The last step of agents, at which their paths and their bodies may be gone already."""

import contextlib
from collections.abc import Callable
from typing import Any

import numpy as np

from sensorgym._base.arrays import Array
from sensorgym._rows.feed import HOLD
from sensorgym._rows.reader import Reader
from sensorgym.sensors.custom import CustomRuntime
from sensorgym.sensors.extending.sensor import BatchRuntime
from sensorgym.sensors.modifiers.normalize import NormalizeRuntime
from sensorgym.sensors.runtime import Runtime
from sensorgym.sensors.suite import Suite
from sensorgym.sources import AGENT, PathError


def update_leaving(suite: Suite, rows: list[int], mode: Array, readers: dict[str, Reader]) -> None:
    """Update these rows. Where a sensor's path does not resolve, it keeps its reading.

    An update that fails cannot be repeated, so the paths are tried first, and the rows in which
    they resolve are then updated together. ``readers`` keeps each path's reader for the next call.
    """
    feed = suite.feed
    feed.frame = None
    refreshed: set[int] = set()

    def select(chosen: list[int]) -> None:
        own = np.full(feed.rows, HOLD, np.int8)
        own[chosen] = mode[chosen]
        feed.set_modes(own)

    def refresh(chosen: list[int]) -> None:
        select(chosen)
        if not refreshed.issuperset(chosen):
            suite.refresh_scene()
            refreshed.update(chosen)

    in_scene = rows if _resolves(refresh, rows) else [r for r in rows if _resolves(refresh, [r])]
    for runtime in suite.runtimes.values():
        spatial = any(part.uses_scene for part in runtime.walk())
        found, prepare = (in_scene, refresh) if spatial else (rows, select)
        if any(isinstance(part, BatchRuntime) for part in runtime.walk()):  # Its paths are unknown.
            for row in found:
                prepare([row])
                with contextlib.suppress(PathError):
                    runtime.update()
            continue
        for path in _paths(runtime):
            if path not in readers:
                readers[path] = Reader(path, feed, "")
            found = [row for row in found if _resolves(readers[path].one, row)]
        if found:
            prepare(found)
            _update_together(runtime)


def _update_together(runtime: Runtime) -> None:
    """Update the rows at once, but add them to running statistics one by one, in row order."""
    normalized = [part for part in runtime.walk() if isinstance(part, NormalizeRuntime)]
    for part in normalized:
        part.in_turn = True
    try:
        runtime.update()
    finally:
        for part in normalized:
            part.in_turn = False


def _paths(runtime: Runtime) -> set[str]:
    """The paths that the built-in sensors in a runtime read."""
    parts = (part for part in runtime.walk() if not isinstance(part, CustomRuntime))
    sources = (getattr(part.sensor, "read", None) for part in parts)
    return {source for source in sources if isinstance(source, str)} - {AGENT}


def _resolves(read: Callable[[Any], object], rows: object) -> bool:
    try:
        read(rows)
    except PathError:
        return False
    return True

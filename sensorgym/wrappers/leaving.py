"""The last step of agents, at which their paths and their bodies may be gone already."""

import contextlib
from collections.abc import Callable, Iterator
from typing import Any

import numpy as np

from sensorgym._base.arrays import Array
from sensorgym.core.batch_sensor import BatchRuntime
from sensorgym.core.concat import update_by_part
from sensorgym.core.custom import CustomRuntime
from sensorgym.core.runtime import Runtime
from sensorgym.core.suite import Suite
from sensorgym.modifiers.normalize import NormalizeRuntime
from sensorgym.sources.paths import AGENT, PathError
from sensorgym.sources.reader import Reader
from sensorgym.sources.step_inputs import HOLD


def update_leaving(suite: Suite, rows: list[int], mode: Array, readers: dict[str, Reader]) -> None:
    """Update these rows. Where a sensor's path does not resolve, it keeps its reading.

    An update that fails cannot be repeated, so the paths are tried first, and the rows in which
    they resolve are then updated together. ``readers`` keeps each path's reader for the next call.
    """
    inputs = suite.inputs
    inputs.frame = None
    refreshed: set[int] = set()

    def select(chosen: list[int]) -> None:
        own = np.full(inputs.rows, HOLD, np.int8)
        own[chosen] = mode[chosen]
        inputs.set_modes(own)

    def refresh(chosen: list[int]) -> None:
        select(chosen)
        if not refreshed.issuperset(chosen):
            suite.refresh_scene()
            refreshed.update(chosen)

    in_scene = {*rows} if _resolves(refresh, rows) else {r for r in rows if _resolves(refresh, [r])}

    def update(part: Runtime) -> None:
        live = list(inputs.live)  # An ``every`` around a ConcatSensor may have put rows on hold.
        spatial = any(it.uses_scene for it in part.walk())
        found = [row for row in live if row in in_scene] if spatial else live
        prepare = refresh if spatial else select
        if any(isinstance(it, BatchRuntime) for it in part.walk()):  # Its paths are unknown.
            for row in found:
                prepare([row])
                with contextlib.suppress(PathError):
                    part.update()
        else:
            for path in _paths(part):
                if path not in readers:
                    readers[path] = Reader(path, inputs, "")
                found = [row for row in found if _resolves(readers[path].one, row)]
            if found:
                prepare(found)
                part.update()
        select(live)

    select(rows)
    with _counted_in_turn(suite):
        for runtime in suite.runtimes.values():
            update_by_part(runtime, update)


@contextlib.contextmanager
def _counted_in_turn(suite: Suite) -> Iterator[None]:
    """Let rows that are updated at once join running statistics one by one, in row order."""
    normalized = [part for part in suite.walk() if isinstance(part, NormalizeRuntime)]
    for part in normalized:
        part.in_turn = True
    try:
        yield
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

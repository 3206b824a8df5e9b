"""An episode's last step, at which a game may have removed the observer."""

from collections.abc import Iterable
from typing import Any

import numpy as np

from sensorgym._rows.feed import ADVANCE, HOLD
from sensorgym.scene.bound import BoundScene
from sensorgym.sensors.runtime import Runtime
from sensorgym.sources import PathError

_NOTE = (
    "The observer may be gone only at an episode's last step, where its sensors keep their "
    "readings. Tell a SensorSuite of that step with step(..., done=True)."
)


def update_without_observers(runtimes: Iterable[Runtime], scene: BoundScene, done: Any) -> None:
    """Update the runtimes after a path of the scene has failed, or raise that failure again.

    In a row whose episode ends and whose scene cannot be read, the sensors that use the scene keep
    their readings. If all rows end, so does any other whose path into the env fails.

    Args:
        done: For each row or for all, whether this update ends its episode.
    """
    feed = scene.feed
    present = feed.mode.copy()
    for row in np.flatnonzero(np.logical_and(done, feed.mode == ADVANCE)).tolist():
        if not _can_read(scene, row):
            present[row] = HOLD
    if present.any():
        with feed.narrowed(present):
            try:
                scene.refresh()
            except PathError as error:
                if not feed.resets_any():
                    error.add_note(_NOTE)
                raise
    for runtime in runtimes:
        if not any(part.uses_scene for part in runtime.walk()):
            try:
                runtime.update()
            except PathError:
                if not may_keep_reading(runtime, done):
                    raise
        elif present.any():
            with feed.narrowed(present):
                runtime.update()


def may_keep_reading(runtime: Runtime, done: Any) -> bool:
    """Whether a runtime reads a path into the env, and every row that it reads ends its episode."""
    mode = runtime.feed.mode
    sources = (getattr(part.sensor, "read", None) for part in runtime.walk())
    reads_env = any(isinstance(it, str) and it.split(".")[0] == "env" for it in sources)
    return reads_env and bool(np.logical_and(done, mode == ADVANCE)[mode != HOLD].all())


def _can_read(scene: BoundScene, row: int) -> bool:
    feed = scene.feed
    with feed.narrowed(np.where(np.arange(feed.rows) == row, feed.mode, HOLD)):
        try:
            scene.refresh()
        except PathError:
            return False
    return True

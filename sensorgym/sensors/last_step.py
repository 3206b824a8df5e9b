"""An episode's last step, at which a game may have removed the observer."""

from typing import Any

import numpy as np

from sensorgym._base.arrays import Array
from sensorgym._rows.feed import ADVANCE, HOLD, Feed
from sensorgym.scene.bound import BoundScene
from sensorgym.sensors.concat import update_by_part
from sensorgym.sensors.runtime import Runtime
from sensorgym.sources import PathError

_NOTE = (
    "The observer may be gone only at an episode's last step, where its sensors keep their "
    "readings. Tell a SensorSuite of that step with step(..., done=True)."
)


def is_last_for_all(feed: Feed, done: Any) -> bool:
    """Whether this update ends the episode of every row that it reads."""
    return bool(np.logical_and(done, feed.mode == ADVANCE)[feed.mode != HOLD].all())


def rows_with_observers(scene: BoundScene, done: Any) -> Array:
    """After a path of the scene has failed, read it without the rows that end and have no observer.

    Returns a mask of the other rows. If the scene fails in one of those, it raises.
    """
    feed = scene.feed
    present: Array = feed.mode != HOLD
    for row in np.flatnonzero(np.logical_and(done, feed.mode == ADVANCE)).tolist():
        present[row] = _can_read(scene, row)
    if present.any():
        with feed.narrowed(np.where(present, feed.mode, HOLD)):
            try:
                scene.refresh()
            except PathError as error:
                if not feed.resets_any():
                    error.add_note(_NOTE)
                raise
    return present


def update_at_last_step(runtime: Runtime, present: Array, done: Any) -> None:
    """Update a runtime, but let what has lost its observer keep its reading.

    A sensor of the scene keeps it in the rows that are not ``present``. If all rows end, so does a
    sensor whose path into the env fails.
    """
    feed = runtime.feed

    def update(part: Runtime) -> None:
        if any(it.uses_scene for it in part.walk()):
            with feed.narrowed(np.where(present, feed.mode, HOLD)):
                if feed.live:
                    part.update()
            return
        try:
            part.update()
        except PathError:
            sources = (str(getattr(it.sensor, "read", "")) for it in part.walk())
            if "env" not in (it.split(".")[0] for it in sources) or not is_last_for_all(feed, done):
                raise

    update_by_part(runtime, update)


def _can_read(scene: BoundScene, row: int) -> bool:
    feed = scene.feed
    with feed.narrowed(np.where(np.arange(feed.rows) == row, feed.mode, HOLD)):
        try:
            scene.refresh()
        except PathError:
            return False
    return True

"""An episode's last step, at which a game may have removed the observer."""

from typing import Any

import numpy as np

from sensorgym._base.arrays import Array
from sensorgym.core.concat import update_by_part
from sensorgym.core.runtime import Runtime
from sensorgym.scene.world import World
from sensorgym.sources.paths import PathError
from sensorgym.sources.step_inputs import ADVANCE, HOLD, StepInputs

_NOTE = (
    "The observer may be gone only at an episode's last step, where its sensors keep their "
    "readings. Tell a SensorSuite of that step with step(..., done=True)."
)


def is_last_for_all(inputs: StepInputs, done: Any) -> bool:
    """Whether this update ends the episode of every row that it reads."""
    return bool(np.logical_and(done, inputs.mode == ADVANCE)[inputs.mode != HOLD].all())


def rows_with_observers(scene: World, done: Any) -> Array:
    """After a path of the scene has failed, read it without the rows that end and have no observer.

    Returns a mask of the other rows. If the scene fails in one of those, it raises.
    """
    inputs = scene.inputs
    present: Array = inputs.mode != HOLD
    for row in np.flatnonzero(np.logical_and(done, inputs.mode == ADVANCE)).tolist():
        present[row] = _can_read(scene, row)
    if present.any():
        with inputs.narrowed(np.where(present, inputs.mode, HOLD)):
            try:
                scene.refresh()
            except PathError as error:
                if not inputs.resets_any():
                    error.add_note(_NOTE)
                raise
    return present


def update_at_last_step(runtime: Runtime, present: Array, done: Any) -> None:
    """Update a runtime, but let what has lost its observer keep its reading.

    A sensor of the scene keeps it in the rows that are not ``present``. If all rows end, so does a
    sensor whose path into the env fails.
    """
    inputs = runtime.inputs

    def update(part: Runtime) -> None:
        if any(it.uses_scene for it in part.walk()):
            with inputs.narrowed(np.where(present, inputs.mode, HOLD)):
                if inputs.live:
                    part.update()
            return
        try:
            part.update()
        except PathError:
            sources = (str(getattr(it.sensor, "read", "")) for it in part.walk())
            if "env" not in (it.split(".")[0] for it in sources) or not is_last_for_all(
                inputs, done
            ):
                raise

    update_by_part(runtime, update)


def _can_read(scene: World, row: int) -> bool:
    inputs = scene.inputs
    with inputs.narrowed(np.where(np.arange(inputs.rows) == row, inputs.mode, HOLD)):
        try:
            scene.refresh()
        except PathError:
            return False
    return True

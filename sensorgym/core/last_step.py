"""An episode's last step, at which a game may already have removed the observer.

A sensor that can no longer read then keeps its last reading, and so do the modifiers on it.
"""

from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np

from sensorgym._base.arrays import Array
from sensorgym.core.modifier import Modifier
from sensorgym.core.stage import Stage
from sensorgym.scene.world import World
from sensorgym.sources.paths import PathError
from sensorgym.sources.reader import removed_rows
from sensorgym.sources.step_inputs import StepInputs

_NOTE = (
    "The observer may be gone only at an episode's last step, where its sensors keep their "
    "readings. Tell a SensorSuite of that step with step(..., done=True)."
)


def refresh_world(world: World, done: Any) -> list[int]:
    """Let the world catch up with the env. Returns the rows that end and have no observer."""
    inputs, gone = world.inputs, []
    try:
        world.refresh()
    except PathError as error:
        gone = [row for row in _ending_rows(inputs, done) if not _can_refresh(world, row)]
        if not gone:
            if not inputs.any_began:
                error.add_note(_NOTE)
            raise
    if gone and len(gone) < len(inputs.live):
        with inputs.holding(gone):
            refresh_world(world, False)
    return gone


def rows_to_keep(
    stages: Iterable[Stage], inputs: StepInputs, done: Any, gone: Sequence[int]
) -> dict[Stage, Array]:
    """For each stage that cannot read some of the rows that end, a mask of those rows.

    Args:
        gone: The rows whose observers have left the world.
    """
    ending = _ending_rows(inputs, done)
    held: dict[Stage, Array] = {}
    for stage in stages:
        rows = list(gone) if stage.uses_world else []
        for reader in stage.batch._readers.values():
            rows += removed_rows(reader, ending)
        if isinstance(stage.sensor, Modifier) and stage.inner and stage.inner[0] in held:
            rows += np.flatnonzero(held[stage.inner[0]]).tolist()
        if rows:
            held[stage] = np.isin(np.arange(inputs.rows), rows)
    return held


def _ending_rows(inputs: StepInputs, done: Any) -> list[int]:
    rows: list[int] = np.flatnonzero(np.logical_and(done, inputs.mode)).tolist()
    return rows


def _can_refresh(world: World, row: int) -> bool:
    with world.inputs.holding(np.arange(world.inputs.rows) != row):
        try:
            world.refresh()
        except PathError:
            return False
    return True

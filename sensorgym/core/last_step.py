"""An episode's last step, at which a game may already have removed the observer.

A sensor that can no longer read then keeps its last reading, and so do the modifiers on it.
"""

import itertools
from collections.abc import Mapping
from typing import Any

import numpy as np

from sensorgym._base.arrays import Array
from sensorgym._base.descriptions import is_ours
from sensorgym.core.modifier import Modifier
from sensorgym.core.stage import Stage
from sensorgym.scene.adapters.env_reader import PartGoneError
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


class LastStep:
    """Updates stages at a step that ends some episodes.

    Args:
        done: For each row or for all, whether its episode ends.
        gone: For each world, the rows whose observers have left it.
    """

    def __init__(self, inputs: StepInputs, done: Any, gone: Mapping[World, list[int]]) -> None:
        self._inputs, self._ending, self._gone = inputs, _ending_rows(inputs, done), gone
        self._kept: dict[Stage, list[int]] = {}  # the rows in which a stage keeps its reading
        # A path into a vector env fails for all rows at once, so all must end.
        self._forgives = inputs.batched_step is None or len(self._ending) == len(inputs.live)

    def update(self, stage: Stage, skipping: Array | None) -> None:
        """Update a stage in the rows that it can read, and does not skip under ``.every``."""
        kept = self._kept[stage] = [row for it in stage.worlds for row in self._gone.get(it, ())]
        if isinstance(stage.sensor, Modifier) and stage.inner:
            kept += self._kept[stage.inner[0]]
        readers = stage.batch._readers  # Only a user's sensor can add one after wrapping.
        may_lose = self._forgives and bool(readers or not is_ours(type(stage.implementation)))
        before = [array.copy() for array in stage.arrays()] if may_lose else []
        while True:
            try:
                stage.update_without(self._mask(kept, skipping))
                return
            except PathError as error:
                rows = sorted({*self._ending} - {*kept})
                if isinstance(error, PartGoneError):
                    lost = [row for row in rows if row == error.row]
                elif may_lose:
                    lost = [row for it in readers.values() for row in removed_rows(it, rows)]
                else:
                    raise
                if not lost:
                    raise
            kept += lost
            if may_lose:
                for array, values in itertools.zip_longest(stage.arrays(), before, fillvalue=0):
                    array[...] = values  # type: ignore[index]

    def _mask(self, kept: list[int], skipping: Array | None) -> Array | None:
        if not kept:
            return skipping
        mask = np.isin(np.arange(self._inputs.rows), kept)
        return mask if skipping is None else mask | skipping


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

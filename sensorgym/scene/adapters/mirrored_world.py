"""The base of the adapters that copy a 2-D world at every step."""

import warnings
from abc import abstractmethod
from collections.abc import Iterable
from typing import Any

from sensorgym._base.arrays import Array
from sensorgym._base.warnings import SensorWarning
from sensorgym.scene._geometry.storage.mirror import Mirror
from sensorgym.scene.adapters.env_reader import EnvReader
from sensorgym.scene.hits import QueryResults
from sensorgym.scene.lens import Lens
from sensorgym.scene.patterns import RayPattern
from sensorgym.scene.tags import TagFilter
from sensorgym.scene.world2d import World2D
from sensorgym.sources.step_inputs import StepInputs

_MOST_MOVES = 10  # Another thing may keep an observer company for a few moves, by chance.


class MirroredWorld(World2D):
    """Keeps a `Mirror` for each row.

    Attributes:
        shared: What the rows of this update have read, so that they read each thing once.
        known: What each row's mirror was last made from, or None. It may hold the engine's
            objects, so a copy of this object starts without it.
        covered: Each row of this update in which another shape sits exactly on the observer, with
            that shape. `copy` fills it, and the first rays that such a shape blinds warn. They
            raise once it has gone with the observer from the start, and so must be a copy of it.
        advice: What that warning and that error tell the user to do.
    """

    advice = "If it is the observer's own body, make it a part of the observer."

    def __init__(self, inputs: StepInputs, owner: str, tags: Iterable[str], y_down: bool) -> None:
        super().__init__(inputs)
        self.env_reader = EnvReader(inputs, owner)
        self.mirrors = [Mirror(y_down, tags) for _ in range(inputs.rows)]
        self.stores = self.mirrors
        self.shared: dict[Any, Any] = {}
        self.known: list[Any] = [None] * inputs.rows
        self.covered: dict[int, int] = {}
        self._warned = False
        # For each row that has been covered at every update, its last place and its moves so far.
        self._trails: dict[int, tuple[Any, int]] = dict.fromkeys(range(inputs.rows), (None, -1))

    def __getstate__(self) -> dict[str, Any]:
        return vars(self) | {"shared": {}, "known": [None] * len(self.known)}

    def read_env(self) -> None:
        self.env_reader.batches.clear()
        self.shared.clear()
        self.covered.clear()
        for row in self.inputs.live:
            self.copy(row)
            if row in self._trails:
                self._extend_trail(row)

    def _extend_trail(self, row: int) -> None:
        last, moves = self._trails.pop(row)
        if row in self.covered:
            place = self.mirrors[row].position
            self._trails[row] = place, moves + (place != last)

    def cast_rays(self, pattern: RayPattern, tags: TagFilter, hits: QueryResults) -> None:
        super().cast_rays(pattern, tags, hits)
        self._check_not_blind(hits.distance)

    def look(self, lens: Lens, tags: TagFilter, hits: QueryResults, colors: Array) -> Array:
        gaps = super().look(lens, tags, hits, colors)
        self._check_not_blind(gaps)
        return gaps

    def _check_not_blind(self, distances: Array) -> None:
        if self.covered and (self._trails or not self._warned):
            for i, row in enumerate(self.inputs.live):
                if row in self.covered and not distances[i].any():
                    self._report_blind(row, self.covered[row])

    def _report_blind(self, row: int, shape: int) -> None:
        tag = self.mirrors[row].tag_of(shape)
        is_copy = row in self._trails and self._trails[row][1] >= _MOST_MOVES
        message = (
            f"{self.env_reader.owner}{self.inputs.where(row)}: a shape "
            f"{f'tagged {tag!r}' if tag else 'with no tag'} sits exactly on the observer"
            f"{' wherever it goes' if is_copy else ''}, so every ray hits it at distance 0. "
            f"{self.advice}"
        )
        if is_copy:
            raise ValueError(message)
        if not self._warned:
            self._warned = True
            warnings.warn(message, SensorWarning, stacklevel=2)

    @abstractmethod
    def copy(self, row: int) -> None:
        """Bring a row's mirror up to date."""

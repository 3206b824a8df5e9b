"""The base of the adapters that copy a 2-D world at every step."""

import math
import warnings
from abc import abstractmethod
from collections.abc import Hashable, Iterable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from sensorgym._base.arrays import Array
from sensorgym._base.warnings import SensorWarning
from sensorgym.scene._geometry.storage.mirror import Mirror
from sensorgym.scene.adapters.env_reader import EnvReader
from sensorgym.scene.hits import QueryResults
from sensorgym.scene.lens import Lens
from sensorgym.scene.patterns import RayPattern
from sensorgym.scene.tags import TagFilter
from sensorgym.scene.top_view import Pose, TopView
from sensorgym.scene.world2d import World2D
from sensorgym.sources.step_inputs import StepInputs

_MOST_MOVES = 10  # Another thing may keep an observer company for a few moves, by chance.


@dataclass(slots=True, eq=False)
class Sight:
    """What an adapter has read for one row.

    Attributes:
        things: A key for all that the row sees. Rows with equal keys share a mirror.
        own: A key for each of those things that is a part of the observer's own body.
    """

    row: int
    things: Hashable
    own: Sequence[Hashable]


class MirroredWorld(World2D):
    """Reads a `Sight` for each row, and writes a `Mirror` for those that see the same things.

    So a crowd costs as much as its agents and its things, and not their product.

    Attributes:
        stores: The mirror that each row was last in.
        shared: What the rows of this update have read, so that they read each thing once.
        sights: The last sight of each row, or None. It may hold the engine's objects, so a copy of
            this object starts without it.
        advice: What to tell the user when another shape sits exactly on the observer. The first
            rays that it blinds warn. They raise once it has gone with the observer from the start,
            and so must be a copy of it.
    """

    advice = "If it is the observer's own body, make it a part of the observer."
    stores: list[Mirror]

    def __init__(self, inputs: StepInputs, owner: str, tags: Iterable[str], y_down: bool) -> None:
        super().__init__(inputs)
        self.env_reader = EnvReader(inputs, owner)
        self.shared: dict[Any, Any] = {}
        self.sights: list[Any] = [None] * inputs.rows
        self._tag_names, self._y_down = list(tags), y_down
        # Agents that take turns see the world at different times, so they share no mirror.
        self._worlds = range(inputs.rows) if inputs.in_turns else inputs.roster.worlds.tolist()
        self._blank = self.new_mirror()
        self.stores = [self._blank] * inputs.rows
        # The last x, y and angle of each row that its mirror does not hold.
        self._absent = dict.fromkeys(range(inputs.rows), (0.0, 0.0, 0.0))
        self._is_any_covered = self._warned = False
        # For each row that has been covered at every update, its last place and its moves so far.
        self._trails: dict[int, tuple[Any, int]] = dict.fromkeys(range(inputs.rows), (None, -1))

    def __getstate__(self) -> dict[str, Any]:
        return vars(self) | {"shared": {}, "sights": [None] * len(self.sights)}

    def new_mirror(self) -> Mirror:
        """A mirror with no rows and no shapes."""
        return Mirror(self._y_down, self._tag_names)

    @abstractmethod
    def read_row(self, row: int) -> Sight:
        """Read what a row sees now."""

    @abstractmethod
    def write(self, mirror: Mirror, sights: list[Any]) -> None:
        """Bring a mirror up to date. There is a sight for each of its rows."""

    def read_env(self) -> None:
        self.env_reader.batches.clear()
        self.shared.clear()
        rows, taken, self._is_any_covered = list(self.inputs.live), {self._blank}, False
        for row in rows:
            self.sights[row] = self.read_row(row)
        if len(rows) == 1:
            self._update_mirror(rows, [self.sights[rows[0]]], taken)
        else:
            for sights in self._groups(rows):
                self._update_mirror([sight.row for sight in sights], sights, taken)
        if self._is_any_covered:
            self.cover_warning = None  # `_report_blind` says more.
        if self._trails:
            for row in self._trails.keys() & rows:
                self._extend_trail(row)

    def pose_of(self, row: int) -> tuple[float, float, float]:
        """The x, y and angle that a row's observer was last given."""
        return self._absent.get(row) or self.stores[row].pose_of(self.observers.item(row, 1))

    def top_view(self, row: int) -> TopView:
        if row not in self._absent:
            return super().top_view(row)
        x, y, angle = self._absent[row]  # The last reading of an episode may outlive its observer.
        pose = Pose(np.array([x, y]), np.array([math.cos(angle), math.sin(angle)]), 0.0)
        return TopView(self.stores[row], 0, [pose])

    def cast_rays(self, pattern: RayPattern, tags: TagFilter, hits: QueryResults) -> None:
        super().cast_rays(pattern, tags, hits)
        if self._is_any_covered:
            self._check_not_blind(hits.distance)

    def look(self, lens: Lens, tags: TagFilter, hits: QueryResults, colors: Array) -> Array:
        gaps = super().look(lens, tags, hits, colors)
        if self._is_any_covered:
            self._check_not_blind(gaps[:, None])
        return gaps

    def _groups(self, rows: list[int]) -> list[list[Sight]]:
        """The sights of the rows that can share a mirror."""
        groups: dict[Hashable, list[Sight]] = {}
        for row in rows:
            sight = self.sights[row]
            groups.setdefault((self._worlds[row], sight.things), []).append(sight)
        return [part for group in groups.values() for part in _with_own_bodies(group)]

    def _update_mirror(self, rows: list[int], sights: list[Sight], taken: set[Mirror]) -> None:
        """Write the mirror that the first of these rows had, or a new one if that is taken."""
        mirror = self.stores[rows[0]]
        mirror = self.new_mirror() if mirror in taken else mirror
        taken.add(mirror)
        first = mirror.first_observer
        if rows != mirror.rows or (
            len(rows) > 1 and any(self.stores[row] is not mirror for row in rows)
        ):
            self._move_in(mirror, rows)
            first = -1  # The rows' observers are numbered anew below.
        try:
            self.write(mirror, sights)
        finally:
            if mirror.first_observer != first:
                self.observers[rows, 1] = mirror.first_observer + np.arange(len(rows))
        self._is_any_covered |= mirror.is_any_covered

    def _move_in(self, mirror: Mirror, rows: list[int]) -> None:
        """Give a mirror these rows, in place of those that it had."""
        for row in mirror.rows:
            if self.stores[row] is mirror:
                self._absent[row] = self.pose_of(row)
        for row in rows:
            self.stores[row] = mirror
            self._absent.pop(row, None)
        for row in self.inputs.departed():  # Each would keep the things of another step alive.
            self.sights[row] = None
        mirror.rows = rows
        # Any number but -1 has the mirror look at that observer when it is next written.
        mirror.covering = np.array([0 if row in self._trails else -1 for row in rows], np.int64)

    def _covering(self, row: int) -> int:
        """A shape of another's that sits exactly on a row's observer, or -1."""
        mirror = self.stores[row]
        return int(mirror.covering.item(self.observers.item(row, 1) - mirror.first_observer))

    def _extend_trail(self, row: int) -> None:
        last, moves = self._trails.pop(row)
        if self._covering(row) >= 0:
            place = self.pose_of(row)[:2]
            self._trails[row] = place, moves + (place != last)

    def _check_not_blind(self, distances: Array) -> None:
        live = self.inputs.live
        if self._trails or not self._warned:
            for i in np.flatnonzero(~distances[: len(live)].any(axis=1)).tolist():
                if (shape := self._covering(live[i])) >= 0:
                    self._report_blind(live[i], shape)

    def _report_blind(self, row: int, shape: int) -> None:
        tag = self.stores[row].tag_of(shape)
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


def _with_own_bodies(sights: list[Sight]) -> list[list[Sight]]:
    """Split off each row whose body is also an earlier row's, since a shape has one owner."""
    groups: list[list[Sight]] = [[]]
    owned: set[Hashable] = set()
    for sight in sights:
        if owned.isdisjoint(sight.own):
            owned.update(sight.own)
            groups[0].append(sight)
        else:
            groups.append([sight])
    return groups

"""The base of the adapters that copy a 2-D world at every step."""

import functools
import warnings
from abc import abstractmethod
from collections.abc import Callable, Iterable
from typing import Any

from sensorgym._base.arrays import Array, Shaped
from sensorgym._base.warnings import SensorWarning
from sensorgym._rows.feed import Feed
from sensorgym.scene._store.mirror import Mirror
from sensorgym.scene.adapters.inputs import Inputs
from sensorgym.scene.bound import FlatScene
from sensorgym.scene.hits import HitTable
from sensorgym.scene.lens import Lens
from sensorgym.scene.patterns import RayPattern
from sensorgym.scene.tags import TagFilter


class MirroredScene(FlatScene):
    """Keeps a `Mirror` for each row.

    Attributes:
        resets: How many updates have reset a row. Pictures are compared only when it changes.
        shared: What the rows of this update have read, so that they read each thing once.
        known: What each row's mirror was last made from, or None. It may hold the engine's
            objects, so a copy of this object starts without it.
        covered: Each row of this update in which another shape sits exactly on the observer, with
            that shape. `copy` fills it, and the first rays that such a shape blinds warn.
        advice: What that warning tells the user to do.
    """

    advice = "If it is the observer's own body, make it a part of the observer."

    def __init__(self, feed: Feed, owner: str, tags: Iterable[str], y_down: bool) -> None:
        super().__init__(feed)
        self.inputs = Inputs(feed, owner)
        self.mirrors = [Mirror(y_down, tags) for _ in range(feed.rows)]
        self.parts = [(mirror, row, row + 1) for row, mirror in enumerate(self.mirrors)]
        self.resets = 0
        self.shared: dict[Any, Any] = {}
        self.known: list[Any] = [None] * feed.rows
        self.covered: dict[int, int] = {}
        self._warned = False

    def __getstate__(self) -> dict[str, Any]:
        return vars(self) | {"shared": {}, "known": [None] * len(self.known)}

    def read_env(self) -> None:
        self.resets += self.feed.resets_any()
        self.inputs.batches.clear()
        self.shared.clear()
        self.covered.clear()
        for row in self.feed.live:
            self.copy(row)

    def caster(self, pattern: RayPattern, tags: TagFilter, hits: HitTable) -> Callable[[], None]:
        cast = super().caster(pattern, tags, hits)
        return functools.partial(self._query_and_check, cast, hits.distance)

    def looker(
        self, lens: Lens, tags: TagFilter, hits: HitTable, colors: Shaped
    ) -> Callable[[], None]:
        look = super().looker(lens, tags, hits, colors)
        return functools.partial(self._query_and_check, look, lens.gaps)

    def _query_and_check(self, query: Callable[[], None], distances: Array) -> None:
        query()
        if self.covered and not self._warned:
            self._warn_if_blind(distances)

    def _warn_if_blind(self, distances: Array) -> None:
        for row, shape in self.covered.items():
            if not distances[row].any():
                self._warned = True
                tag = self.mirrors[row].tag_of(shape)
                warnings.warn(
                    f"{self.inputs.owner}{self.feed.where(row)}: a shape "
                    f"{f'tagged {tag!r}' if tag else 'with no tag'} sits exactly on the observer, "
                    f"so every ray hits it at distance 0. {self.advice}",
                    SensorWarning,
                    stacklevel=2,
                )
                return

    @abstractmethod
    def copy(self, row: int) -> None:
        """Bring a row's mirror up to date."""

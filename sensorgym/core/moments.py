"""`Moments`: the running mean and variance of one normalised sensor."""

import hashlib
from collections.abc import Callable, Iterable, Sequence
from typing import Any

import numpy as np

from sensorgym._base.arrays import Array

_REMEMBERED = 128  # digests of each kind. A table from longer ago than these counts as another's.


class Moments:
    """Running moments, by Welford's method.

    Workers usually start from the same statistics. To count those readings once when the workers
    are merged, each keeps the table that it loaded, and digests of the earlier tables that its own
    includes.

    Attributes:
        groups: The group of each element, in the shape of the spec, or -1 where it has none.
        frozen: Whether new readings leave the table as it is.
        loaded: The table as it was last loaded, if it ever was.
        fetch: Set while a device has the table. It gives that table, or None if it is unchanged.
            Any use of `table` takes it back, and clears this.
    """

    # Pickles of earlier releases lack some of these.
    groups: Array | None = None
    loaded: Array | None = None
    fetch: Callable[[], Array | None] | None = None
    _before_load: tuple[bytes, ...] = ()  # digests of the tables that `loaded` includes
    _since_load: tuple[bytes, ...] = ()  # digests of the other tables that `table` includes

    def __init__(
        self, table: Array, groups: Array | None = None, loaded: Array | None = None
    ) -> None:
        vars(self)["table"] = table
        self.groups, self.loaded, self.frozen = groups, loaded, False
        self._before_load = () if loaded is None else (_digest(loaded),)

    def __getstate__(self) -> dict[str, Any]:
        self.note_shared()
        return vars(self)

    @property
    def table(self) -> Array:
        """For each group of elements: the count, the mean, and the sum of squared deviations."""
        table: Array = vars(self)["table"]
        if self.fetch:
            if (fetched := self.fetch()) is not None:
                table[:] = fetched
            del self.fetch
        return table

    def of_groups(self, groups: Array) -> Array:
        """The table with a column for each of these groups. Group -1 gets zeros."""
        return np.pad(self.table, ((0, 0), (0, 1)))[:, groups]

    def note_shared(self) -> None:
        """Remember the table as it is now, since others may load it."""
        self._include([_digest(self.table)])

    def load(self, source: "Moments") -> None:
        """Take the readings of other moments in place of these."""
        source.note_shared()
        self._before_load, self._since_load = _latest(source._digests()), ()
        self.table[:] = self.loaded = source.table.copy()

    def merge(self, sources: Sequence["Moments"], only_new: bool) -> None:
        """Add what each source has gathered, and once what any of them loaded from elsewhere."""
        tables = [source.since_loading() for source in sources]
        for moments in (self, *sources):
            moments.note_shared()
        if not only_new:
            known = {*self._digests(), *(it for source in sources for it in source._since_load)}
            loads = [(it.loaded, it._before_load) for it in sources if it.loaded is not None]
            # A later table may include an earlier one, so those with most readings go first.
            for loaded, included in sorted(loads, key=lambda load: -load[0][0].sum()):
                if (digest := _digest(loaded)) not in known:
                    known.update(included, [digest])
                    tables.append(loaded)
            self._include(digest for source in sources for digest in source._digests())
        for table in tables:
            self._add(table)

    def since_loading(self) -> Array:
        """The table of the readings that came after the last load. It is `_add` run backwards."""
        if self.loaded is None:
            return self.table.copy()
        (total, mean, squares), old = self.table, self.loaded
        count = total - old[0]
        gap = (mean - old[1]) * (total / np.maximum(count, 1))
        between = gap**2 * old[0] * (count / np.maximum(total, 1))
        return np.array([count, old[1] + gap, np.maximum(squares - old[2] - between, 0)])

    def _digests(self) -> tuple[bytes, ...]:
        return self._before_load + self._since_load

    def _include(self, digests: Iterable[bytes]) -> None:
        known = set(self._digests())
        self._since_load = _latest([*self._since_load, *(it for it in digests if it not in known)])

    def _add(self, table: Array) -> None:
        """Merge another table into this one, as if its readings had been taken here."""
        ours, (count, mean, squares) = self.table, table
        total, gap = ours[0] + count, mean - ours[1]
        share = count / np.maximum(total, 1)
        ours[:] = total, ours[1] + gap * share, ours[2] + squares + gap**2 * ours[0] * share


def _digest(table: Array) -> bytes:
    return hashlib.sha256(np.ascontiguousarray(table).data).digest()[:12]


def _latest(digests: Iterable[bytes]) -> tuple[bytes, ...]:
    return tuple(dict.fromkeys(digests))[-_REMEMBERED:]

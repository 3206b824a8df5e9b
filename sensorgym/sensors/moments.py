"""`Moments`: the running mean and variance of one normalised sensor."""

import hashlib
import secrets
from collections.abc import Sequence
from typing import Final

import numpy as np

from sensorgym._base.arrays import Array


class Moments:
    """Running moments, by Welford's method.

    Workers usually start from the same statistics. To count those readings once when the workers
    are merged, each remembers what it loaded, and where that came from.

    Attributes:
        table: For each group of elements: the count, the mean, and the sum of squared deviations.
        groups: The group of each element, in the shape of the spec, or -1 where it has none.
        frozen: Whether new readings leave the table as it is.
        loaded: The table as it was last loaded, if it ever was.
    """

    # Pickles of earlier releases lack some of these.
    groups: Array | None = None
    loaded: Array | None = None
    _identity = ""  # A pickled copy has the same one.
    _loaded_from: str | None = None  # the identity of the moments that were last loaded
    _included: frozenset[bytes] = frozenset()  # digests of tables whose readings are all in ours
    _saved = b""  # the digest of the table that was last saved

    def __init__(
        self, table: Array, groups: Array | None = None, loaded: Array | None = None
    ) -> None:
        self.table: Final = table
        self.groups, self.loaded, self.frozen = groups, loaded, False
        self._identity = secrets.token_hex(8)

    def load(self, source: "Moments") -> None:
        """Take the readings of other moments in place of these."""
        tables = [table for table in (source.table, source.loaded) if table is not None]
        self._included, self._saved = frozenset(map(_digest, tables)), b""
        self.table[:] = self.loaded = source.table.copy()
        self._loaded_from = source._identity

    def note_saved(self) -> None:
        """Remember that others may load the table as it is now."""
        self._saved = _digest(self.table)

    def merge(self, sources: Sequence["Moments"], only_new: bool) -> None:
        """Add what each source has gathered, and once what any of them loaded from elsewhere."""
        identities = {self._identity, *(source._identity for source in sources)}
        known = {self._saved, _digest(self.table), *self._included}
        tables = [source.since_loading() for source in sources]
        for source in () if only_new else sources:
            if source.loaded is None or source._loaded_from in identities:
                continue
            if (digest := _digest(source.loaded)) not in known:
                known.add(digest)
                self._included |= {digest}
                tables.append(source.loaded)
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

    def _add(self, table: Array) -> None:
        """Merge another table into this one, as if its readings had been taken here."""
        ours, (count, mean, squares) = self.table, table
        total, gap = ours[0] + count, mean - ours[1]
        share = count / np.maximum(total, 1)
        ours[:] = total, ours[1] + gap * share, ours[2] + squares + gap**2 * ours[0] * share


def _digest(table: Array) -> bytes:
    return hashlib.sha256(np.ascontiguousarray(table).data).digest()

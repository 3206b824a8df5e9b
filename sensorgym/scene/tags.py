"""How a query treats each tag."""

from collections.abc import Iterable, Sequence
from typing import NamedTuple, Self

import numpy as np

from sensorgym._base import checks
from sensorgym._base.arrays import Array

# A *slot* is a tag's place in a sensor's list of tags, or one of these.
IGNORED = -1
"""The slot of a tag that is not seen."""
UNLISTED = 1 << 29
"""The slot of a hit whose tag the sensor does not list."""
MISSED = 1 << 30
"""The slot of a query that hit nothing."""


class _Tags(NamedTuple):
    listed: tuple[str, ...]
    ignored: tuple[str, ...] | None
    see_self: bool


class TagFilter(_Tags):
    """The tags that a query tells apart, and those that it does not see.

    Attributes:
        listed: The tags that have a slot. Of equally near hits, the one listed first wins.
        ignored: The tags that are not seen. None stands for all that are not listed.
        see_self: Whether the observer's own body is seen. A ray still passes out of a shape of that
            body in which it starts.
    """

    def __new__(
        cls, listed: Sequence[str] = (), ignored: Sequence[str] | None = (), see_self: bool = False
    ) -> Self:
        """Keep both as tuples, since a world remembers what it has worked out for each filter."""
        if ignored is not None:
            ignored = checks.items("TagFilter", "ignored", ignored, "tags")
        listed = checks.items("TagFilter", "listed", listed, "tags")
        return super().__new__(cls, listed, ignored, checks.flag("TagFilter", "see_self", see_self))

    def slots(self, tags: Iterable[str | None]) -> Array:
        """The slot of each of these tags."""
        other = IGNORED if self.ignored is None else UNLISTED
        named = {tag: slot for slot, tag in enumerate(self.listed)}
        named |= dict.fromkeys(self.ignored or (), IGNORED)
        return np.array([named.get(tag, other) if tag else other for tag in tags], np.int64)

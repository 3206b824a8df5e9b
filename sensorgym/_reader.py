"""Reads a source for the rows of a feed."""

from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
from gymnasium import spaces

from sensorgym import _checks
from sensorgym._feed import ADVANCE, HOLD, RESET, Feed, has_rows
from sensorgym._kernels import Array
from sensorgym.sources import PathError, Source, as_index, batch_child, child


class Reader:
    """A source, bound to a feed.

    Attributes:
        batched: Whether one read, `all`, gives every row.
        space: The source's space, where it has one.
    """

    def __init__(self, source: Source, feed: Feed, owner: str) -> None:
        self.source, self.feed, self.owner = source, feed, owner
        self.root, *parts = source.split(".") if isinstance(source, str) else [""]
        if self.root in feed.refusals:
            raise ValueError(f"{owner} cannot read {source!r}: {feed.refusals[self.root]}")
        if feed.steps[0].agent is None and any("{agent}" in part for part in parts):
            raise ValueError(f"{owner} cannot read {source!r}: only a PettingZoo env has agents")
        self.batched = bool(self.root) and feed.batch is not None
        self.blank_at_reset = self.root in ("action", "reward")
        self._parts = [_fill_in(parts, step.agent) for step in feed.steps]
        self.space = feed.spaces.get(self.root)
        try:
            for part, index in self._parts[0]:
                self.space = _subspace(self.space, part, index)
        except PathError as error:
            raise self.failure(error) from None

    def failure(self, error: PathError, row: int | None = None) -> PathError:
        """The error, with the names of the sensor, the source and the row."""
        where = "" if row is None else self.feed.where(row)
        return PathError(f"{self.owner} cannot read {self.source!r}{where}: {error}")

    def live(self) -> Sequence[int]:
        """The rows to read at this update. No action or reward leads to a reset."""
        feed = self.feed
        if not self.blank_at_reset or RESET not in feed.mode:
            return feed.live
        rows: list[int] = np.flatnonzero(feed.mode == ADVANCE).tolist()
        return rows

    def one(self, row: int) -> Any:
        """The value for one row, where the reader is not batched."""
        root = self.root
        if not root:
            try:
                return self.source(self.feed.step(row))  # type: ignore[operator]
            except Exception as error:
                error.add_note(
                    f"This came from the source of {self.owner}{self.feed.where(row)}. It is "
                    "called with a Step, which has env, obs, action, reward, info, agent and row."
                )
                raise
        value = self.feed.render() if root == "render" else getattr(self.feed.steps[row], root)
        try:
            for part, index in self._parts[row]:
                value = child(value, part, index)
        except PathError as error:
            raise self.failure(error, row) from error.__cause__
        return value

    def all(self) -> Any:
        """The value that holds every row, where the reader is batched."""
        feed = self.feed
        value = feed.render() if self.root == "render" else getattr(feed.batch, self.root)
        try:
            for part, index in self._parts[0]:
                if self.root == "info" and isinstance(value, dict) and f"_{part}" in value:
                    lacking = value[f"_{part}"] < (feed.mode != HOLD)
                    if lacking.any():
                        raise PathError(f"the info of row {lacking.argmax()} has no key {part!r}")
                value = batch_child(value, part, index)
        except PathError as error:
            raise self.failure(error) from error.__cause__
        return value

    def each(self) -> Iterator[tuple[int, Any]]:
        """Each row to read, with its value."""
        live = self.live()
        if not self.batched:
            return ((row, self.one(row)) for row in live)
        values = self.split(self.all()) if live else ()
        return ((row, values[row]) for row in live)

    def array(self) -> Array | None:
        """All rows as one array of numbers, where the source gives that and all are to be read."""
        if not self.batched or len(self.live()) < self.feed.rows:
            return None
        values = self.split(self.all())
        return values if isinstance(values, np.ndarray) and values.dtype.kind in "biuf" else None

    def split(self, values: Any) -> Any:
        """Check that a batched value has one entry per row."""
        rows = self.feed.rows
        if not has_rows(values, rows):
            found = (
                f"shape {values.shape}" if isinstance(values, np.ndarray) else _checks.show(values)
            )
            raise ValueError(
                f"{self.owner}: {self.source!r} must hold one row for each of the {rows} envs, "
                f"found {found}"
            )
        return values


def _fill_in(parts: list[str], agent: Any) -> list[tuple[Any, int | None]]:
    named = [agent if part == "{agent}" else part.replace("{agent}", str(agent)) for part in parts]
    return [(part, as_index(part)) for part in named]


def _subspace(space: Any, part: Any, index: int | None) -> Any:
    if space is None:
        return None
    if isinstance(space, spaces.Dict | spaces.Tuple):
        return child(space.spaces, part, index)
    if index is None or not space.shape:
        raise PathError(f"its space is {space}, which has no part {part!r}")
    child(range(space.shape[0]), part, index)
    if isinstance(space, spaces.MultiDiscrete):
        return space[index,]
    if isinstance(space, spaces.MultiBinary):
        return spaces.MultiBinary(space.shape[1:] or 1)
    low: Array = np.asarray(space.low[index])
    return spaces.Box(low, np.asarray(space.high[index]), low.shape, space.dtype)

"""Reads a source for the rows of a feed."""

from collections.abc import Iterator, Mapping, Sequence
from itertools import takewhile
from typing import Any

import numpy as np
from gymnasium import spaces

from sensorgym._base import checks
from sensorgym._base.array_conversion import to_numpy
from sensorgym._base.arrays import NUMBERS, Array
from sensorgym.sources.agent_inputs import STEP_FIELDS, AgentInputs, SharedValues
from sensorgym.sources.paths import AGENT, PathError, Source, as_index, batch_child, child
from sensorgym.sources.step_inputs import ADVANCE, HOLD, StepInputs, zeros_of
from sensorgym.sources.vector_rows import ByAgent, as_rows

_MANY = 8  # From this many agents on, it pays to make one array of their values.
_PLAIN = NUMBERS | {np.ndarray}


class Reader:
    """A source, bound to a feed.

    Attributes:
        batched: Whether one read, `all`, gives every row.
        blank_at_reset: Whether the source is the action or the reward, which read 0 at reset.
        common: Whether all rows have the same value, because it is a path into the env that
            names no agent. A function may depend on the agent, and is never common.
        is_alone: Whether the feed is a single env's, and the source is read at every update.
        space: The source's space, where it has one.
    """

    def __init__(self, source: Source, inputs: StepInputs, owner: str) -> None:
        self.source, self.inputs, self.owner = source, inputs, owner
        self._what = f"{owner}: {source!r}" if isinstance(source, str) else f"{owner}: the value"
        self.root, *parts = source.split(".") if isinstance(source, str) else [""]
        if self.root in inputs.refusals:
            raise ValueError(f"{owner} cannot read {source!r}: {inputs.refusals[self.root]}")
        head = list(takewhile(lambda part: "{agent}" not in part and "{index}" not in part, parts))
        names_agent = len(head) < len(parts)
        if (names_agent or self.root == AGENT) and not inputs.roster.has_names:
            raise ValueError(f"{owner} cannot read {source!r}: {_why_no_agents(inputs, self.root)}")
        self.batched = self.root == AGENT or (bool(self.root) and inputs.batch is not None)
        self.blank_at_reset = self.root in ("action", "reward")
        self._team = team = inputs if isinstance(inputs, AgentInputs) else None
        self.is_alone = type(inputs) is StepInputs and inputs.rows == 1 and not self.blank_at_reset
        # Before its first turn, an agent may have been rewarded for the turns of others.
        early = self.root == "reward" and team is not None and team.in_turns
        self._skips_resets = self.blank_at_reset and not early
        in_env = self.root in ("env", "render")
        self.common = in_env and not (names_agent or self.batched)
        # The agents of a PettingZoo env share what the path gives before it names one of them.
        self._shared = team.shared if in_env and team else None
        self._is_listed = team is not None and self.root in STEP_FIELDS and not names_agent
        self._head, self._head_length = ".".join([self.root, *head]), len(head)
        self._parts = [_fill_in(parts, None, 0)] * len(inputs.steps)
        if names_agent:
            self._parts = [_fill_in(parts, step.agent, step.row) for step in inputs.steps]
        self.space = inputs.spaces.get(self.root)
        if self.root == AGENT:
            count = team.agent_count if team else len(inputs.roster.names)
            self.space = spaces.Discrete(count)
            self._places = np.tile([step.row for step in inputs.steps], inputs.roster.world_count)
        try:
            for part, index in self._parts[0]:
                self.space = _subspace(self.space, part, index)
        except PathError as error:
            raise self.failure(error) from None

    def failure(self, error: PathError, row: int | None = None) -> PathError:
        """The error, with the names of the sensor, the source and the row."""
        where = "" if row is None else self.inputs.where(row)
        return PathError(f"{self.owner} cannot read {self.source!r}{where}: {error}")

    def live(self) -> Sequence[int]:
        """The rows to read now. Those that reset have no action or reward, and are skipped."""
        inputs = self.inputs
        if not self._skips_resets or not inputs.resets_any():
            return inputs.live
        rows: list[int] = np.flatnonzero(inputs.mode == ADVANCE).tolist()
        return rows

    def one(self, row: int) -> Any:
        """The value for one row, where the reader is not batched."""
        root = self.root
        if not root:
            try:
                return self.source(self.inputs.step(row))  # type: ignore[operator]
            except Exception as error:
                error.add_note(
                    f"This came from the source of {self.owner}{self.inputs.where(row)}. It is "
                    "called with a Step, which has env, obs, action, reward, info, agent and row."
                )
                raise
        inputs, parts = self.inputs, self._parts[row]
        try:
            if self._team is None:
                value = inputs.render() if root == "render" else getattr(inputs.steps[row], root)
            elif self._shared is None:
                value = getattr(inputs.step(row), root)
            else:
                value, parts = self._read_head(self._shared), parts[self._head_length :]
            for part, index in parts:
                value = child(value, part, index)
        except PathError as error:
            raise self.failure(error, row) from error.__cause__
        return value

    def table(self, rows: Sequence[int], keys: Sequence[tuple[Any, Any]] = ()) -> Array | None:
        """What a PettingZoo env gave to many agents, as one array, after following ``keys``.

        It is None for few rows, and unless all are plain numbers of one shape. Then use `one`.
        """
        if len(rows) < _MANY or not self._is_listed or self._team is None:
            return None
        values = self._team.column(self.root, rows)
        try:
            for part, index in (*self._parts[0], *keys):
                values = [child(value, part, index) for value in values]
            table = np.array(values) if _PLAIN.issuperset(map(type, values)) else None
        except ValueError:
            return None
        return table if table is not None and table.dtype.kind in "biuf" else None

    def _read_head(self, shared: SharedValues) -> Any:
        if self._head in shared:
            return shared[self._head]
        value = self.inputs.render() if self.root == "render" else self.inputs.unwrapped
        for part, index in self._parts[0][: self._head_length]:
            value = child(value, part, index)
        if not isinstance(value, Iterator):  # The first to go through one would use it up.
            shared[self._head] = value
        return value

    def all(self) -> Any:
        """The value that holds every row, where the reader is batched. `split` gives the rows."""
        if self._head_length < len(self._parts[0]):  # The path names the agent.
            return ByAgent([self._follow(parts) for parts in self._parts])
        return self._follow(self._parts[0])

    def _follow(self, parts: list[tuple[Any, int | None]]) -> Any:
        inputs = self.inputs
        if self.root == AGENT:
            return self._places
        value = inputs.render() if self.root == "render" else getattr(inputs.batch, self.root)
        try:
            for part, index in parts:
                if self.root == "info" and isinstance(value, Mapping) and f"_{part}" in value:
                    lacking = self.as_numpy(value[f"_{part}"]) < (inputs.mode != HOLD)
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
        """All rows as one array of numbers. None if the source gives none, or a row is skipped."""
        if not (self.batched or self._is_listed) or len(live := self.live()) < self.inputs.rows:
            return None
        if not self.batched:
            return self.table(live)
        values = self.split(self.all())
        return values if isinstance(values, np.ndarray) and values.dtype.kind in "biuf" else None

    def gather(self) -> Array:
        """A fresh array with an entry for each row that is not on hold."""
        inputs = self.inputs
        if not self.batched:
            return self._stacked([self.one(row) for row in inputs.live])
        rows = self.live()
        if len(rows) == inputs.rows:
            return self._stacked(self.split(self.all()))
        found = dict(self.each())
        if len(rows) < len(inputs.live):
            blank = 0.0 if self.root == "reward" else zeros_of(self.space)
            return self._stacked([found.get(row, blank) for row in inputs.live])
        return self._stacked(list(found.values()))

    def _stacked(self, values: Any) -> Array:
        if isinstance(values[0], Mapping):
            raise ValueError(
                f"{self.owner}: {self.source!r} must be a value or an array, found one with the "
                f"keys {list(values[0])}. Read its parts one by one."
            )
        if not isinstance(values, np.ndarray) or values.dtype == object:
            values = [self.as_numpy(value) for value in values]
        try:
            return np.array(values)
        except ValueError as error:
            raise ValueError(
                f"{self.owner}: {self.source!r} must have the same shape for every row, "
                f"found {checks.show(values)}"
            ) from error

    def as_numpy(self, value: Any) -> Any:
        """Convert what the source gave, if it is another library's array."""
        return to_numpy(value, self._what)

    def split(self, values: Any) -> Any:
        """A batched value, with one entry per row."""
        return as_rows(values, self.inputs.roster, self._what)


def _why_no_agents(inputs: StepInputs, root: str) -> str:
    hint = " For an attribute of the env, write 'env.agent'." if root == AGENT else ""
    return inputs.refusals.get(
        AGENT, f"only a PettingZoo env has agents, or a batch of teams.{hint}"
    )


def _fill_in(parts: list[str], agent: Any, place: int) -> list[tuple[Any, int | None]]:
    parts = [part.replace("{index}", str(place)) for part in parts]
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

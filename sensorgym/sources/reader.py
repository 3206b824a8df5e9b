"""`Reader`: reads one source for the rows of a batch."""

from collections.abc import Callable, Iterator, Mapping, MutableSequence, Sequence
from itertools import takewhile
from typing import Any, TypeAlias

import numpy as np
from gymnasium import spaces

from sensorgym._base.array_conversion import to_numpy
from sensorgym._base.arrays import NUMBERS, Array
from sensorgym._base.devices import is_tensor, to_host
from sensorgym.sources.agent_inputs import STEP_FIELDS, AgentInputs
from sensorgym.sources.paths import AGENT, Index, PathError, Source, as_index, batch_child, child
from sensorgym.sources.step_inputs import HOLD, SharedValues, StepInputs
from sensorgym.sources.vector_rows import ByAgent, as_rows, follow

Keys: TypeAlias = Sequence[tuple[Any, Index]]
"""The way into a value: each key or attribute, with the index that it spells or None."""

_MANY = 8  # From this many agents on, it pays to make one array of their values.
_PLAIN = NUMBERS | {np.ndarray}


class Reader:
    """Reads one source: row by row with `each`, or all rows at once with `columns`.

    Get one from `Batch.source`.

    Attributes:
        source: The path or the function.
        space: The source's space, or None if it has none.
        is_blank_at_reset: Whether the source is the action or the reward. An episode's first step
            has neither.
        is_common: Whether all rows have the same value, because the source is a path into a
            PettingZoo env that names no agent.
        is_batched: Whether the env gives the value for all rows at once.
        is_single: Whether there is only one row, and ``read_row(0)`` always gives its value.
    """

    def __init__(self, source: Source, inputs: StepInputs, owner: str) -> None:
        self.source, self._inputs, self._owner = source, inputs, owner
        self._what = f"{owner}: {source!r}" if isinstance(source, str) else f"{owner}: the value"
        root, *parts = source.split(".") if isinstance(source, str) else [""]
        if root in inputs.refusals:
            raise ValueError(f"{owner} cannot read {source!r}: {inputs.refusals[root]}")
        head = list(takewhile(lambda part: "{agent}" not in part and "{index}" not in part, parts))
        names_agent = len(head) < len(parts)
        if (names_agent or root == AGENT) and not inputs.roster.has_names:
            raise ValueError(f"{owner} cannot read {source!r}: {_why_no_agents(inputs, root)}")
        team = inputs if isinstance(inputs, AgentInputs) else None
        in_env = root in ("env", "render")
        self._root, self._is_step_field = root, root in STEP_FIELDS and not parts
        self.is_batched = root == AGENT or (bool(root) and inputs.batched_step is not None)
        self.is_blank_at_reset = root in ("action", "reward")
        self.is_single = inputs.rows == 1 and not (self.is_batched or self.is_blank_at_reset)
        self.is_common = in_env and team is not None and not names_agent
        # Before its first turn, an agent may have been rewarded for the turns of others.
        is_rewarded_early = root == "reward" and inputs.in_turns
        self._skips_resets = self.is_blank_at_reset and not is_rewarded_early
        self._team = team if root in STEP_FIELDS and not names_agent else None
        # The agents of a PettingZoo env share the head of a path, up to where it names one of them.
        self._shared = inputs.shared if in_env else None
        self._head, self._head_length = ".".join([root, *head]), len(head)
        self._keys = [_fill_in(parts, None, 0)] * len(inputs.steps)  # for each agent of a world
        if names_agent:
            self._keys = [_fill_in(parts, step.agent, step.row) for step in inputs.steps]
        self.space = inputs.spaces.get(root)
        if root == AGENT:
            self.space = spaces.Discrete(len(inputs.places))
            self._places = np.tile([step.row for step in inputs.steps], inputs.roster.world_count)
        try:
            for part, index in self._keys[0]:
                self.space = _subspace(self.space, part, index)
        except PathError as error:
            raise self._failure(error) from None

    def each(self) -> Iterator[tuple[int, Any]]:
        """Each row of the batch that has a value, with that value.

        Use one before you take the next, since a function may give the same buffer again. A source
        that `is_blank_at_reset` leaves out the rows that begin an episode, and one that
        `is_common` gives only the first row.
        """
        if self.is_batched:
            rows, (values,) = self.columns() or ((), ((),))
            yield from zip(rows, values, strict=True)
        else:
            live = self._inputs.live
            for row in self._rows():
                yield row, self.read_row(live[row])

    def columns(self, parts: Sequence[Keys] = ((),)) -> tuple[Sequence[int], list[Any]] | None:
        """The rows that have a value, and for each part its values in all those rows at once.

        The values are an array where they are plain numbers. It returns None unless the source is
        batched, or many agents of a PettingZoo env gave such numbers. Then use `each`.

        Args:
            parts: The ways into the source's value. By default the one part is the whole value.
        """
        inputs = self._inputs
        if not (self.is_batched or (self._team and len(inputs.live) >= _MANY)):
            return None
        if not len(rows := self._rows()):
            return None
        index: Any = inputs.live_index
        if len(rows) < len(inputs.live):
            index = np.arange(inputs.rows)[index][rows]
        if self.is_batched:
            whole = self._read_batch()
            return rows, [self._rows_of(whole, keys, index) for keys in parts]
        env_rows = inputs.live if len(rows) == len(inputs.live) else index.tolist()
        tables = self._tables(env_rows, parts)
        return (rows, tables) if tables else None

    def table(self) -> Array | None:
        """Like `columns`, but only if the whole value is one array of numbers for every row."""
        rows, (values,) = self.columns() or ((), (None,))
        is_table = isinstance(values, np.ndarray) and values.dtype.kind in "biuf"
        return values if is_table and len(rows) == len(self._inputs.live) else None

    def read_row(self, row: int) -> Any:
        """The value for one row of the env, for a source that is not batched."""
        inputs, root = self._inputs, self._root
        if self._is_step_field:
            return getattr(inputs.step(row), root)
        if not root:
            return self._call(row)
        keys = self._keys[row]
        try:
            if self._shared is not None:
                value, keys = self._read_head(self._shared), keys[self._head_length :]
            else:
                value = inputs.render() if root == "render" else getattr(inputs.step(row), root)
            for part, index in keys:
                value = child(value, part, index)
        except PathError as error:
            raise self._failure(error, row) from error.__cause__
        return value

    def _read_batch(self) -> Any:
        if self._head_length < len(self._keys[0]):  # The path names the agent.
            return ByAgent([self._follow_in_batch(keys) for keys in self._keys])
        return self._follow_in_batch(self._keys[0])

    def peek(self) -> list[Any]:
        """The values that the env has before its first reset. Raises if no row has one."""
        if self.is_batched:
            whole, roster = self._read_batch(), self._inputs.roster
            batches = whole.batches if isinstance(whole, ByAgent) else [whole]
            return [
                value
                for own in batches
                for value in (
                    as_rows(own, roster, self._what)
                    if isinstance(own, MutableSequence | np.ndarray)
                    else [own]
                )
            ]
        found, problem = [], None
        for row in range(self._inputs.rows if self._inputs.batched_step is None else 1):
            try:
                found.append(self.read_row(row))
            except (AttributeError, LookupError, TypeError, ValueError) as error:
                problem = error
        if problem and all(value is None for value in found):
            raise problem
        return found

    def _rows(self) -> Any:
        """The rows of the batch that have a value."""
        if self._skips_resets and self._inputs.any_began:
            return np.flatnonzero(~self._inputs.began)
        return self._inputs.batch_rows[:1] if self.is_common else self._inputs.batch_rows

    def _call(self, row: int) -> Any:
        try:
            return self.source(self._inputs.step(row))  # type: ignore[operator]
        except Exception as error:
            error.add_note(
                f"This came from the source of {self._owner}{self._inputs.where(row)}. It is "
                "called with a Step, which has env, obs, action, reward, info, agent and row."
            )
            raise

    def _read_head(self, shared: SharedValues) -> Any:
        if self._head in shared:
            return shared[self._head]
        value = self._inputs.render() if self._root == "render" else self._inputs.unwrapped
        for part, index in self._keys[0][: self._head_length]:
            value = child(value, part, index)
        if not isinstance(value, Iterator):  # The first to go through one would use it up.
            shared[self._head] = value
        return value

    def _tables(self, rows: Sequence[int], parts: Sequence[Keys]) -> list[Any]:
        """Each part as one array for all these agents. It is empty unless all are plain numbers."""
        tables = []
        for keys in parts:
            values = self._team.column(self._root, rows) if self._team else []
            try:
                for part, index in (*self._keys[0], *keys):
                    values = [child(value, part, index) for value in values]
                table = np.array(values) if _PLAIN.issuperset(map(type, values)) else None
            except ValueError:  # Read one by one, the error can name the agent.
                return []
            if table is None or table.dtype.kind not in "biuf":
                return []
            tables.append(table)
        return tables

    def _follow_in_batch(self, keys: Keys) -> Any:
        inputs, root = self._inputs, self._root
        if root == AGENT:
            return self._places
        value = inputs.render() if root == "render" else getattr(inputs.batched_step, root)
        try:
            for part, index in keys:
                if root == "info" and isinstance(value, Mapping) and f"_{part}" in value:
                    lacking = to_numpy(value[f"_{part}"], self._what) < (inputs.mode != HOLD)
                    if lacking.any():
                        raise PathError(f"the info of row {lacking.argmax()} has no key {part!r}")
                value = batch_child(value, part, index)
                value = to_host(value) if inputs.copies_tensors and is_tensor(value) else value
        except PathError as error:
            raise self._failure(error) from error.__cause__
        return value

    def _rows_of(self, value: Any, keys: Keys, rows: Any) -> Any:
        """One part of a batched value, with an entry for each row of this index."""
        try:
            for part, index in keys:
                value = follow(value, part, index)
        except PathError as error:
            raise ValueError(f"{self._owner}: {path_of(keys)!r}: {error}") from error.__cause__
        values = as_rows(value, self._inputs.roster, self._what)
        if isinstance(rows, slice):
            return values
        return values[rows] if isinstance(values, np.ndarray) else [values[row] for row in rows]

    def _failure(self, error: PathError, row: int | None = None) -> PathError:
        where = "" if row is None else self._inputs.where(row)
        return PathError(f"{self._owner} cannot read {self.source!r}{where}: {error}")


def path_of(keys: Keys) -> str:
    """The keys as a dotted path."""
    return ".".join(str(key) for key, _ in keys)


def keys_of(reader: Reader) -> Keys:
    """The way from a path's root to its value, for the first agent."""
    return reader._keys[0]


def batched_value(reader: Reader) -> Any:
    """What a batched source gives for all rows of the env, before it is split into rows."""
    return reader._read_batch()


def value_at_reset(reader: Reader) -> Any:
    """The zeros that stand for the action or the reward, or a part of one, at reset."""
    value = 0.0 if reader._root == "reward" else reader._inputs.no_action
    for part, index in reader._keys[0] if reader._root == "action" else ():
        value = child(value, part, index)
    return value


def removed_rows(reader: Reader, rows: Sequence[int]) -> list[int]:
    """Those of these rows whose path no longer resolves, because a game has removed something."""
    if reader._root not in reader._inputs.removable_roots or not reader._keys[0]:
        return []
    if reader.is_batched:
        return [] if _resolves(reader._read_batch) else list(rows)
    return [row for row in rows if not _resolves(reader.read_row, row)]


def _resolves(read: Callable[..., object], *args: int) -> bool:
    try:
        read(*args)
    except PathError:
        return False
    return True


def _why_no_agents(inputs: StepInputs, root: str) -> str:
    hint = " For an attribute of the env, write 'env.agent'." if root == AGENT else ""
    return inputs.refusals.get(
        AGENT, f"only a PettingZoo env has agents, or a batch of teams.{hint}"
    )


def _fill_in(parts: list[str], agent: Any, place: int) -> list[tuple[Any, Index]]:
    parts = [part.replace("{index}", str(place)) for part in parts]
    named = [agent if part == "{agent}" else part.replace("{agent}", str(agent)) for part in parts]
    return [(part, as_index(part)) for part in named]


def _subspace(space: Any, part: Any, index: Index) -> Any:
    if space is None:
        return None
    if isinstance(space, spaces.Tuple) and isinstance(index, slice):
        return spaces.Tuple(space.spaces[index])
    if isinstance(space, spaces.Dict | spaces.Tuple):
        return child(space.spaces, part, index)
    if index is None or not space.shape:
        raise PathError(f"its space is {space}, which has no part {part!r}")
    if child(range(space.shape[0]), part, index) == []:
        raise PathError(f"its space is {space}, of which the slice {part!r} is empty")
    if isinstance(space, spaces.MultiDiscrete):
        return space[index,]  # type: ignore[index]
    if isinstance(space, spaces.MultiBinary):
        return spaces.MultiBinary(np.broadcast_to(0, space.shape)[index].shape or 1)
    low: Array = np.asarray(space.low[index])
    return spaces.Box(low, np.asarray(space.high[index]), low.shape, space.dtype)

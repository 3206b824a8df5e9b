"""What the rows of a batch have at the current step, and how sources read it."""

import copy
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import numpy as np
from gymnasium import spaces

from sensorgym import _checks
from sensorgym._kernels import Array, runner
from sensorgym.sources import PathError, Source, Step, as_index, batch_child, child

# What an update does to a row. This one array serves every autoreset mode, and agents that leave.
HOLD, ADVANCE, RESET = 0, 1, 2


def row_of(space: spaces.Space[Any] | None, batch: Any, row: int) -> Any:
    """One row of a batch of values from this space."""
    if isinstance(space, spaces.Dict):
        return {key: row_of(part, batch[key], row) for key, part in space.items()}
    if isinstance(space, spaces.Tuple):
        return tuple(row_of(part, item, row) for part, item in zip(space, batch, strict=True))
    return batch[row]


def snapshot(action: Any) -> Any:
    """An action that stays as it is, even if the env changes the original in place."""
    if isinstance(action, np.ndarray):
        return action.copy()
    return copy.deepcopy(action) if isinstance(action, dict | list | tuple) else action


def info_rows(info: Mapping[str, Any] | list[dict[str, Any]], rows: int) -> list[dict[str, Any]]:
    """Each row of a vector env's info, in which ``_key`` says which rows have ``key``."""
    if isinstance(info, list):  # from DictInfoToList
        return info
    found: list[dict[str, Any]] = [{} for _ in range(rows)]
    for key, values in info.items():
        if str(key).startswith("_") and key[1:] in info:
            continue
        if isinstance(values, Mapping):
            values = info_rows(values, rows)
        elif not _has_rows(values, rows):
            values = [values] * rows
        for row in np.flatnonzero(info[f"_{key}"]) if f"_{key}" in info else range(rows):
            found[row][key] = values[row]
    return found


def _has_rows(values: Any, rows: int) -> bool:
    if isinstance(values, np.ndarray):
        return values.ndim > 0 and len(values) == rows
    return isinstance(values, list | tuple) and len(values) == rows


class Feed:
    """The observers of one suite, each with a `Step` of its own: one env, or some agents.

    Attributes:
        env: The env that is wrapped, or None.
        mode: HOLD, ADVANCE or RESET for each row.
        live: The rows that are not on hold.
        run: Calls a kernel on a range of rows, in as many threads as were asked for.
        seeds: A seed or None for each row, during a reset that has seeds.
        refusals: Why a root of paths cannot be read here, for those that cannot.
    """

    batch: Step | None = None

    def __init__(
        self,
        env: Any,
        observation_space: spaces.Space[Any] | None,
        action_space: spaces.Space[Any] | None,
        steps: list[Step],
    ) -> None:
        self.env = env
        self.unwrapped = getattr(env, "unwrapped", env)
        self.spaces = {"obs": observation_space, "action": action_space}
        self.no_action = _zeros(action_space)
        self.steps = steps
        for step in steps:
            step.env = self.unwrapped
        self.rows = len(steps)
        self.run = runner(1)
        self.mode = np.full(self.rows, RESET, np.int8)
        self.live: Sequence[int] = range(self.rows)
        self.seeds: Sequence[int | None] | None = None
        self.frame: Any = None
        self.refusals: dict[str, str] = {}
        if env is None:
            self.refusals = dict.fromkeys(("env", "render"), "the suite was made without env=")
        elif getattr(env, "render_mode", None) != "rgb_array":
            self.refusals["render"] = (
                "the env must be made with render_mode='rgb_array', "
                f"found {getattr(env, 'render_mode', None)!r}"
            )

    def set_modes(self, mode: Any) -> None:
        """Say what the next update does to each row."""
        self.mode[:] = mode
        self.live = range(self.rows) if self.mode.all() else np.flatnonzero(self.mode).tolist()

    def step(self, row: int) -> Step:
        """The step of one row."""
        return self.steps[row]

    def where(self, row: int) -> str:
        """Words that name a row in a message; they start with a space."""
        agent = self.steps[row].agent
        return "" if agent is None else f" for agent {agent!r}"

    def render(self) -> Any:
        """The env's frame, drawn at most once in an update."""
        if self.frame is None:
            self.frame = self.env.render()
        return self.frame


class VectorFeed(Feed):
    """The rows of a vector env. `batch` holds them all; a row's step is cut from it on demand."""

    batch: Step

    def __init__(self, env: Any) -> None:
        super().__init__(env, env.single_observation_space, env.single_action_space, [Step()])
        self.batch = Step(self.unwrapped)
        self.rows = env.num_envs
        self.mode = np.full(self.rows, RESET, np.int8)
        self.live = range(self.rows)
        self._infos: list[dict[str, Any]] = []

    def set_modes(self, mode: Any) -> None:
        super().set_modes(mode)
        self._infos = []

    def step(self, row: int) -> Step:
        step, batch, fresh = self.steps[0], self.batch, self.mode[row] == RESET
        self._infos = self._infos or info_rows(batch.info, self.rows)
        step.row, step.info = row, self._infos[row]
        step.obs = row_of(self.spaces["obs"], batch.obs, row)
        step.action = self.no_action if fresh else row_of(self.spaces["action"], batch.action, row)
        step.reward = 0.0 if fresh else batch.reward[row]
        return step

    def where(self, row: int) -> str:
        return f" in row {row}"


def _zeros(space: spaces.Space[Any] | None) -> Any:
    if isinstance(space, spaces.Dict):
        return {key: _zeros(part) for key, part in space.items()}
    if isinstance(space, spaces.Tuple):
        return tuple(map(_zeros, space))
    return None if space is None or space.shape is None else np.zeros(space.shape, space.dtype)[()]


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
        if not _has_rows(values, rows):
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

"""What the rows of a batch have at the current step."""

import copy
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from gymnasium import spaces

from sensorgym._kernels import runner
from sensorgym.sources import Step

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
        elif not has_rows(values, rows):
            values = [values] * rows
        for row in np.flatnonzero(info[f"_{key}"]) if f"_{key}" in info else range(rows):
            found[row][key] = values[row]
    return found


def has_rows(values: Any, rows: int) -> bool:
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

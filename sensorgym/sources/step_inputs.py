"""`StepInputs`: the values that sensors read, and what an update does to each row."""

import contextlib
import copy
from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import Any, Final

import numpy as np
from gymnasium import spaces

from sensorgym._base.array_conversion import is_sequence
from sensorgym._base.arrays import Array
from sensorgym._base.calls import Call
from sensorgym._base.threads import runner
from sensorgym.core.random import RowRandom
from sensorgym.sources.info_casts import Keys, refusing
from sensorgym.sources.paths import Step
from sensorgym.sources.roster import Roster
from sensorgym.sources.vector_rows import info_rows, row_of

# What an update does to a row. This one array serves every autoreset mode, and agents that leave.
HOLD, ADVANCE, RESET = 0, 1, 2


def snapshot(action: Any) -> Any:
    """A copy of an action or a reward, in case the env changes the original in place."""
    if isinstance(action, np.ndarray):
        return action.copy()
    if isinstance(action, int | np.generic):
        return action
    if isinstance(action, dict | list | tuple):
        return copy.deepcopy(action)
    if hasattr(type(action), "__array__"):  # It stays in its library, and on its device.
        return action.clone() if hasattr(action, "clone") else copy.copy(action)
    if isinstance(action, Mapping):
        return {key: snapshot(part) for key, part in action.items()}
    return [snapshot(part) for part in action] if is_sequence(action) else action


class StepInputs:
    """What the rows of one suite read from. Each row has a `Step`.

    Attributes:
        env: The env that is wrapped, or None.
        roster: The world and the agent of each row.
        rows: How many rows there are.
        steps: A `Step` for each agent of a world, whose ``row`` is the agent's index.
        batch: One `Step` whose values hold all rows, if the env gives them that way.
        mode: HOLD, ADVANCE or RESET for each row.
        live: The rows that are not on hold.
        run: Calls a kernel on a range of rows, in as many threads as were asked for.
        seeds: A seed or None for each row, during a reset that has seeds.
        corruption: Whether sensors add their random errors. None is for all but supplied ones.
        refusals: For each root of a path that cannot be read here, the reason.
    """

    batch: Step | None = None

    def __init__(
        self,
        env: Any,
        observation_space: spaces.Space[Any] | None,
        action_space: spaces.Space[Any] | None,
        roster: Roster,
    ) -> None:
        self.env = env
        self.unwrapped = getattr(env, "unwrapped", env)
        self.spaces = {"obs": observation_space, "action": action_space}
        self.no_action = zeros_of(action_space)
        self.roster, self.rows = roster, len(roster.agents)
        self.steps = [
            Step(self.unwrapped, info={}, agent=name, row=i) for i, name in enumerate(roster.names)
        ]
        self.run = runner(1)
        self.mode: Final = np.full(self.rows, RESET, np.int8)
        self.live: Sequence[int] = range(self.rows)
        self.seeds: Sequence[int | None] | None = None
        self.corruption: bool | None = True
        self.frame: Any = None
        self.refusals: dict[str, str] = {}
        mode = getattr(env, "render_mode", None)
        if env is None:
            self.refusals = dict.fromkeys(("env", "render"), "the suite was made without env=")
        elif mode in (None, "human", "ansi") or str(mode).endswith("_list"):
            self.refusals["render"] = (
                "the env must be made with render_mode='rgb_array', or another mode that "
                f"returns the current frame, found {mode!r}"
            )

    def call(self, kernel: Callable[..., None], *args: Any) -> Call:
        """``kernel(start, stop, mode, *args)`` for all rows, to run at each update."""
        return Call(kernel, (0, self.rows, self.mode, *args), self.run)

    def corrupts(self, is_supplied: bool) -> bool:
        """Whether a sensor adds its random errors. Real readings already have errors."""
        return not is_supplied if self.corruption is None else self.corruption

    def set_modes(self, mode: Any) -> None:
        """Say what the next update does to each row."""
        self.mode[:] = mode
        self.live = range(self.rows) if self.mode.all() else np.flatnonzero(self.mode).tolist()

    @contextlib.contextmanager
    def narrowed(self, mode: Any) -> Iterator[None]:
        """Put more rows on hold, for a part of an update."""
        before, live = self.mode.copy(), self.live
        self.set_modes(mode)
        try:
            yield
        finally:
            self.mode[:], self.live = before, live

    def resets_any(self) -> bool:
        """Whether this update begins an episode in some row."""
        return RESET in self.mode.tobytes()

    def restart(self, random: RowRandom) -> Array:
        """Begin an episode in the random streams of the rows that reset, and return those rows."""
        rows = np.flatnonzero(self.mode == RESET)
        random.restart(rows, self.seeds)
        return rows

    def step(self, row: int) -> Step:
        """The step of one row."""
        return self.steps[row]

    def where(self, row: int) -> str:
        """Words that name a row in a message. They start with a space."""
        return f" for agent {self.roster.agents[row]!r}" if self.roster.has_names else ""

    def render(self) -> Any:
        """The env's frame, drawn at most once in an update."""
        if self.frame is None:
            self.frame = self.env.render()
        return self.frame


class VectorInputs(StepInputs):
    """The rows of a vector env. `batch` holds them all; a row's step is cut from it on demand."""

    batch: Step

    def __init__(self, env: Any, roster: Roster) -> None:
        super().__init__(env, env.single_observation_space, env.single_action_space, roster)
        self.batch, self._cut = Step(self.unwrapped), Step(self.unwrapped)
        self._infos: list[dict[str, Any]] = []
        self._casts: Mapping[Keys, str] = {}

    def set_info(self, info: Any, casts: Mapping[Keys, str]) -> None:
        """Take the info of all rows. A sensor that reads one of these entries gets an error."""
        self.batch.info, self._casts, self._infos = refusing(info, casts), casts, []

    def set_modes(self, mode: Any) -> None:
        super().set_modes(mode)
        self._infos = []

    def render(self) -> Any:
        frames = super().render()  # A path would take a tuple for the parts of a frame.
        return list(frames) if isinstance(frames, tuple) else frames

    def step(self, row: int) -> Step:
        step, batch, fresh = self._cut, self.batch, self.mode[row] == RESET
        if batch.info is None:  # Nothing has been reset yet, so only the env can be read.
            return Step(self.unwrapped, info={}, agent=self.roster.agents[row], row=row)
        self._infos = self._infos or refusing(info_rows(batch.info, self.rows), self._casts)
        step.row, step.agent, step.info = row, self.roster.agents[row], self._infos[row]
        step.obs = row_of(self.spaces["obs"], batch.obs, row)
        step.action = self.no_action if fresh else row_of(self.spaces["action"], batch.action, row)
        step.reward = 0.0 if fresh else batch.reward[row]
        return step

    def where(self, row: int) -> str:
        return f"{super().where(row)} in row {row}"


def zeros_of(space: spaces.Space[Any] | None) -> Any:
    """The value of a space that is all zeros."""
    if isinstance(space, spaces.Dict):
        return {key: zeros_of(part) for key, part in space.items()}
    if isinstance(space, spaces.Tuple):
        return tuple(map(zeros_of, space))
    return None if space is None or space.shape is None else np.zeros(space.shape, space.dtype)[()]

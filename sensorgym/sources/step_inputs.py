"""`StepInputs`: what the env gave at this step, and which rows take a reading of it."""

import contextlib
import copy
from collections.abc import Iterator, Mapping, Sequence
from typing import Any, Final

import numpy as np
from gymnasium import spaces

from sensorgym._base.array_conversion import is_sequence
from sensorgym._base.arrays import Array
from sensorgym._base.threads import runner
from sensorgym.sources.paths import Step
from sensorgym.sources.roster import Roster

# The mode of a row says what an update does to it: leave it as it is, advance its time by one step,
# or begin a new episode. These three cover every autoreset mode, and agents that come and go.
HOLD, ADVANCE, RESET = 0, 1, 2


class SharedValues(dict[str, Any]):
    """What agents have read from the env at this step, by path. A copy starts empty."""

    def __reduce__(self) -> tuple[Any, ...]:
        return SharedValues, ()


class StepInputs:
    """The observation, action, reward and info of each row. This class serves one env.

    Attributes:
        env: The env that is wrapped, or None.
        roster: The world and the agent of each row.
        places: Each agent's place among all that the env can have.
        rows: How many rows there are.
        steps: A `Step` for each agent of a world, whose ``row`` is the agent's index.
        batched_step: One `Step` whose values hold all rows, if the env gives them that way.
        shared: In an env of several agents, what its paths have given at this step.
        mode: HOLD, ADVANCE or RESET for each row. Change it with `set_modes`.
        live: The rows that are not on hold.
        live_index: The same rows, as an index for NumPy.
        batch_rows: The number that each of them has in a batch, which holds the live rows alone.
        all_live: Whether no row is on hold.
        began: For each live row, whether it begins an episode.
        any_began: Whether any row does.
        run: Calls a kernel on a range of rows, in as many threads as were asked for.
        seeds: A seed or None for each row, during a reset that has seeds.
        corruption: Whether sensors add random errors. With None, all but supplied sensors do.
        in_turns: Whether the rows are agents that act one after another.
        names_rows: Whether messages name a vector env's row. A device checks all rows together.
        copies_tensors: Whether a vector env's paths copy the tensors that they meet to NumPy.
        refusals: For each root of a path that cannot be read here, and for "scene", the reason.
    """

    batched_step: Step | None = None
    shared: SharedValues | None = None
    in_turns, names_rows, copies_tensors = False, True, False
    live: Sequence[int]
    live_index: Any
    # The roots of the paths that may stop resolving at an episode's last step, when a game has
    # removed the observer.
    removable_roots: tuple[str, ...] = ("env",)

    def __init__(
        self,
        env: Any,
        observation_space: spaces.Space[Any] | None = None,
        action_space: spaces.Space[Any] | None = None,
        roster: Roster | None = None,
        places: Mapping[Any, int] | None = None,
    ) -> None:
        self.env, self.unwrapped = env, getattr(env, "unwrapped", env)
        self.spaces = {
            "obs": _space_of(env, "observation_space", observation_space),
            "action": _space_of(env, "action_space", action_space),
        }
        self.no_action = zeros_of(self.spaces["action"])
        self.roster = roster or Roster()
        self.rows = len(self.roster.agents)
        self.places = places or {name: i for i, name in enumerate(self.roster.names)}
        self.steps = [
            Step(self.unwrapped, info={}, agent=name, row=self.places[name])
            for name in self.roster.names
        ]
        self.mode: Final = np.zeros(self.rows, np.int8)
        self.set_modes(RESET)
        self.run = runner(1)
        self.seeds: Sequence[int | None] | None = None
        self.corruption: bool | None = True
        self.frame: Any = None
        self.refusals = _refusals(env)

    def begin(self, obs: Any, info: Any, seed: int | None) -> None:
        """Take what the one env gave at reset."""
        self.advance(obs, self.no_action, 0.0, info)
        self.set_modes(RESET)
        self.seeds = [seed]

    def advance(self, obs: Any, action: Any, reward: Any, info: Any) -> None:
        """Take what the one env gave at a step."""
        step = self.steps[0]
        step.obs, step.action, step.reward = obs, action, reward
        step.info = info if type(info) is dict else info or {}
        if self.any_began:
            self.set_modes(ADVANCE)

    def set_modes(self, mode: Any) -> None:
        """Say what the next update does to each row."""
        self.mode[:] = mode
        codes = self.mode.tobytes()  # Bytes are searched much faster than a small array.
        self.all_live, self.any_began = HOLD not in codes, RESET in codes
        self.live_index = slice(None) if self.all_live else np.flatnonzero(self.mode)
        self.live = range(self.rows) if self.all_live else self.live_index.tolist()
        self.batch_rows = range(len(self.live))
        self.began: Array = self.mode[self.live_index] == RESET
        self.began.flags.writeable = False

    @contextlib.contextmanager
    def holding(self, rows: Any) -> Iterator[None]:
        """Put these rows on hold too, for the time of a block. ``rows`` is a mask or an index."""
        before, mode = self.mode.copy(), self.mode.copy()
        mode[rows] = HOLD
        self.set_modes(mode)
        try:
            yield
        finally:
            self.set_modes(before)

    def step(self, row: int) -> Step:
        """The step of one row."""
        return self.steps[row]

    def departed(self) -> list[int]:
        """The rows whose episodes ended before this step, and that have not begun another."""
        return []

    def where(self, row: int) -> str:
        """Words that name a row in a message. They start with a space."""
        return f" for agent {self.roster.agents[row]!r}" if self.roster.has_names else ""

    def render(self) -> Any:
        """The env's frame, which is drawn at most once in an update."""
        if self.frame is None:
            self.frame = self.env.render()
        return self.frame


def _space_of(env: Any, name: str, given: Any) -> spaces.Space[Any] | None:
    """The space that is given, or else the env's. A PettingZoo env has a method by that name."""
    found = getattr(env, name, None) if given is None else given
    return None if callable(found) else found


def _refusals(env: Any) -> dict[str, str]:
    if env is None:
        return dict.fromkeys(("env", "render"), "the suite was made without env=")
    mode = getattr(env, "render_mode", None)
    if mode in (None, "human", "ansi") or str(mode).endswith("_list"):
        return {
            "render": "the env must be made with render_mode='rgb_array', or another mode that "
            f"returns the current frame, found {mode!r}"
        }
    return {}


def zeros_of(space: spaces.Space[Any] | None) -> Any:
    """The value of a space that is all zeros."""
    if isinstance(space, spaces.Dict):
        return {key: zeros_of(part) for key, part in space.items()}
    if isinstance(space, spaces.Tuple):
        return tuple(map(zeros_of, space))
    return None if space is None or space.shape is None else np.zeros(space.shape, space.dtype)[()]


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

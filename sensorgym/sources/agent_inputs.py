"""`AgentInputs`: the inputs of the agents of a PettingZoo env."""

import contextlib
import warnings
from collections.abc import Collection, Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np

from sensorgym._base.arrays import Array
from sensorgym.sources.paths import ROOTS, Step
from sensorgym.sources.roster import Roster
from sensorgym.sources.step_inputs import ADVANCE, HOLD, RESET, SharedValues, StepInputs

STEP_FIELDS = ("obs", "action", "reward", "info")


class AgentStep(NamedTuple):
    """What an env gave at one time, by agent. Time advances for the agents in ``obs``.

    Attributes:
        leaving: The agents whose last step this is.
        provisional: Whether the readings are only for looking at. No episode begins or ends with
            them. An agent of a turn-based env gets such readings before its first turn.
        gone: The agents whose episodes have ended by now, perhaps with no last observation.
    """

    obs: Mapping[Any, Any]
    actions: Mapping[Any, Any]
    rewards: Mapping[Any, Any]
    infos: Mapping[Any, Any]
    leaving: Collection[Any] = ()
    provisional: bool = False
    gone: Collection[Any] = ()


class AgentInputs(StepInputs):
    """A row for each of some agents that have the same spaces. An episode begins when one joins.

    Args:
        places: Each agent's place in ``possible_agents``.
        shared: One object for all the teams of an env. Empty it before each step.
    """

    removable_roots = ROOTS

    def __init__(
        self,
        env: Any,
        agents: Sequence[Any],
        places: Mapping[Any, int],
        shared: SharedValues,
        in_turns: bool = False,
    ) -> None:
        own_spaces = observation_space_of(env, agents[0]), env.action_space(agents[0])
        super().__init__(env, *own_spaces, Roster(1, agents), places)
        self.shared: SharedValues = shared
        self.in_turns = in_turns
        self._given, self._given_modes = AgentStep({}, {}, {}, {}), self.mode.copy()
        self._steps_are_filled = True
        self._next_mode = np.full(self.rows, RESET, np.int8)  # for each agent, when it next appears
        self._seeds: list[int | None] = []  # for each agent, until it has joined; empty if all have

    def restart(self, seed: int | None) -> None:
        """Let every agent begin an episode when it next appears."""
        self._next_mode[:] = RESET
        if seed is not None:
            self._seeds = [seed] * self.rows

    def take(self, given: AgentStep) -> Array | bool:
        """Take what the env gave. Returns a mask of the rows whose last step it is, or False."""
        seen = self._among(given.obs)
        self._given, self._given_modes = given, self._next_mode * seen  # HOLD is 0.
        self._steps_are_filled = False
        self.set_modes(self._given_modes)
        self.seeds = self._seeds or None
        if not given.provisional:
            self._next_mode[self.live_index] = ADVANCE
            if given.leaving or given.gone:
                self._next_mode[self._among({*given.leaving, *given.gone})] = RESET
            if self._seeds and self.any_began:
                left = [None if it else seed for it, seed in zip(seen, self._seeds, strict=True)]
                self._seeds = left if left.count(None) < self.rows else []
        return self._among(given.leaving) if given.leaving else False

    def step(self, row: int) -> Step:
        if not self._steps_are_filled:  # Many suites never ask, and it costs as much as a few rays.
            self._fill_steps()
        return self.steps[row]

    def departed(self) -> list[int]:
        is_out = (self._given_modes == HOLD) & (self._next_mode == RESET)
        rows: list[int] = np.flatnonzero(is_out).tolist()
        return rows

    def column(self, field: str, rows: Sequence[int]) -> list[Any]:
        """One of the `STEP_FIELDS` of each of these rows."""
        if field != "obs":
            return [getattr(self.step(row), field) for row in rows]
        obs, agents = self._given.obs, self.roster.agents
        return [obs[agents[row]] for row in rows]

    def _among(self, agents: Collection[Any]) -> Array:
        """For each row, whether its agent is one of these."""
        return np.frombuffer(bytes(map(agents.__contains__, self.roster.agents)), bool)

    def _fill_steps(self) -> None:
        obs, actions, rewards, infos, *_ = self._given
        for step, mode in zip(self.steps, self._given_modes.tolist(), strict=True):
            if mode != HOLD:
                agent, has_acted = step.agent, mode == ADVANCE
                step.obs, step.info = obs[agent], infos.get(agent, {})
                step.action = actions.get(agent, self.no_action) if has_acted else self.no_action
                step.reward = rewards.get(agent, 0.0) if has_acted or self.in_turns else 0.0
        self._steps_are_filled = True


def observation_space_of(env: Any, agent: Any) -> Any:
    """An agent's observation space in a PettingZoo env, or None if the env declares none."""
    own = env.unwrapped
    is_inherited = getattr(own.observation_space, "__module__", "") == "pettingzoo.utils.env"
    if is_inherited and not hasattr(own, "observation_spaces"):
        with warnings.catch_warnings(action="ignore"), contextlib.suppress(AttributeError):
            return env.observation_space(agent)  # A wrapper may have given it one.
        return None
    return env.observation_space(agent)

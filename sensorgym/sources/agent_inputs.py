"""The feed of some agents of a PettingZoo env."""

from collections.abc import Collection, Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np

from sensorgym._base.arrays import Array
from sensorgym.sources.paths import Step
from sensorgym.sources.roster import Roster
from sensorgym.sources.step_inputs import ADVANCE, HOLD, RESET, StepInputs

STEP_FIELDS = ("obs", "action", "reward", "info")


class AgentStep(NamedTuple):
    """What an env gave at one time, by agent. Time advances for the agents in ``obs``.

    Attributes:
        leaving: The agents whose last step this is.
        provisional: Whether these readings only serve until the agents' first turns, at which
            their histories begin.
        gone: The agents whose episodes have ended by now, perhaps with no last observation.
    """

    obs: Mapping[Any, Any]
    actions: Mapping[Any, Any]
    rewards: Mapping[Any, Any]
    infos: Mapping[Any, Any]
    leaving: Collection[Any] = ()
    provisional: bool = False
    gone: Collection[Any] = ()


class SharedValues(dict[str, Any]):
    """What agents have read from the env at this step, by path. A copy starts empty."""

    def __reduce__(self) -> tuple[Any, ...]:
        return SharedValues, ()


class AgentInputs(StepInputs):
    """Agents that have the same spaces. Each one's episode begins when it joins.

    Args:
        places: Each agent's place in ``possible_agents``.
        shared: One object for all the feeds of an env. Empty it before each moment.
        in_turns: Whether the agents act one after another.
    """

    def __init__(
        self,
        env: Any,
        agents: Sequence[Any],
        places: Mapping[Any, int],
        shared: SharedValues,
        in_turns: bool = False,
    ) -> None:
        own_spaces = env.observation_space(agents[0]), env.action_space(agents[0])
        super().__init__(env, *own_spaces, Roster(1, agents))
        self.places, self.shared, self.in_turns = places, shared, in_turns
        self.agent_count = len(places)
        for step in self.steps:
            step.row = places[step.agent]
        self._moment, self._modes = AgentStep({}, {}, {}, {}), self.mode.copy()
        self._filled = True

    def among(self, agents: Collection[Any]) -> Array:
        """For each row, whether its agent is one of these."""
        return np.fromiter(map(agents.__contains__, self.roster.agents), bool, self.rows)

    def take(self, moment: AgentStep, present: Array) -> Array:
        """Take what the rows read next, and return the mode of each.

        Args:
            present: For each row, whether its episode was running before this moment.
        """
        self._moment, self._filled = moment, False
        self._modes = np.where(self.among(moment.obs), np.where(present, ADVANCE, RESET), HOLD)
        return self._modes

    def take_again(self, moment: AgentStep) -> bool:
        """Like `take`, but keep the modes. If a row is missing, return False: then call `take`."""
        self._moment, self._filled = moment, False
        return all(map(moment.obs.__contains__, self.roster.agents))

    def step(self, row: int) -> Step:
        if not self._filled:  # Many suites never ask, and it costs as much as a few rays.
            self._fill()
        return self.steps[row]

    def column(self, field: str, rows: Sequence[int]) -> list[Any]:
        """One of the `STEP_FIELDS` of these rows."""
        if field != "obs":
            return [getattr(self.step(row), field) for row in rows]
        obs, agents = self._moment.obs, self.roster.agents
        return [obs[agents[row]] for row in rows]

    def _fill(self) -> None:
        obs, actions, rewards, infos, *_ = self._moment
        for step, mode in zip(self.steps, self._modes.tolist(), strict=True):
            if mode != HOLD:
                agent, known = step.agent, mode == ADVANCE
                step.obs, step.info = obs[agent], infos.get(agent, {})
                step.action = actions.get(agent, self.no_action) if known else self.no_action
                step.reward = rewards.get(agent, 0.0) if known or self.in_turns else 0.0
        self._filled = True

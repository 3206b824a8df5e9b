"""The suite of the agents of a PettingZoo env that have the same sensors and spaces."""

import contextlib
from collections.abc import Iterable, Iterator, Sequence
from itertools import compress, repeat
from typing import Any

import numpy as np

from sensorgym.core.binding import SceneSource
from sensorgym.core.suite import SensorSource, Suite
from sensorgym.sources.agent_inputs import AgentInputs, AgentStep, SharedValues
from sensorgym.sources.reader import Reader
from sensorgym.sources.step_inputs import ADVANCE, HOLD
from sensorgym.wrappers.leaving import update_leaving


class TeamSuite(Suite):
    """A suite with a row for each agent, which follows the env moment by moment.

    ``has_reading`` marks the agents that the last moment was for.
    """

    inputs: AgentInputs

    def __init__(
        self, inputs: AgentInputs, sensors: SensorSource, flatten: bool, scene: SceneSource
    ) -> None:
        super().__init__(inputs, sensors, flatten, scene)
        self._present = np.zeros(inputs.rows, bool)  # whose episode is running
        self._unseeded = np.zeros(inputs.rows, bool)  # who has not joined since the seed
        self._steady = False  # whether every row advanced at the last moment, and none left
        self._seed: int | None = None
        self._readers: dict[str, Reader] = {}

    def beside(self, sensors: SensorSource, scene: SceneSource) -> "TeamSuite":
        """A suite of other sensors for the same agents."""
        own = self.inputs
        inputs = AgentInputs(own.env, own.roster.agents, own.places, SharedValues(), own.in_turns)
        return TeamSuite(inputs, sensors, False, scene)

    def begin(self, seed: int | None) -> None:
        """Let every agent begin an episode when it next appears."""
        self._present[:] = self._steady = False
        if seed is not None:
            self._seed, self._unseeded[:] = seed, True

    def follow(self, moment: AgentStep) -> None:
        """Update the agents that a moment is for."""
        inputs = self.inputs
        if self._steady and not (moment.leaving or moment.gone) and inputs.take_again(moment):
            self.update()
            return
        mode = inputs.take(moment, self._present)
        seen = mode != HOLD
        inputs.seeds = None
        if (seeded := self._unseeded & seen).any():
            inputs.seeds = [self._seed if it else None for it in seeded.tolist()]
        last = inputs.among(moment.leaving) if moment.leaving else None
        inputs.set_modes(mode if last is None else np.where(last, HOLD, mode))
        if inputs.live:
            self.update()
        if not moment.provisional:
            self._present |= seen
            self._unseeded ^= seeded
        if last is not None and last.any():
            update_leaving(self, np.flatnonzero(last).tolist(), mode, self._readers)
            self._present &= ~last
        if moment.gone:
            self._present &= ~inputs.among(moment.gone)
        self.has_reading[:] = seen
        self._steady = last is None and not moment.gone and bool((mode == ADVANCE).all())

    def preview(self, moment: AgentStep, row: int) -> Any:
        """The observation that a moment for one agent would give it. Time does not advance."""
        flags = (self._present, self._unseeded, self.has_reading)
        before = [it.copy() for it in flags]
        self.inputs.shared.clear()
        self._steady = False
        try:
            with contextlib.ExitStack() as stack:
                for runtime in self.walk():
                    stack.enter_context(runtime.restoring(row))
                self.follow(moment)
                return self.read(row)
        finally:
            self._steady = False
            for array, values in zip(flags, before, strict=True):
                array[:] = values

    def observations(self) -> Iterator[tuple[Any, Any]]:
        """Each agent of the last moment, with its observation.

        One fresh array is made for each sensor, and each agent gets a row of it.
        """
        agents: Iterable[Any] = self.inputs.roster.agents
        if self._steady:
            batch = self.read(slice(None))
        else:
            batch = self.read(np.flatnonzero(self.has_reading))
            agents = compress(agents, self.has_reading.tolist())
        if self.form == "dict":
            rows = zip(*batch.values(), strict=False)
            batch = map(dict, map(zip, repeat(tuple(batch)), rows))
        return zip(agents, batch, strict=False)


def follow(suites: Sequence[TeamSuite], moment: AgentStep) -> None:
    """Update some suites. What they share of the env is read once."""
    for suite in suites:
        suite.inputs.shared.clear()
    for suite in suites:
        suite.follow(moment)

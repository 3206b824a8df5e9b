"""`SensorObservation` for PettingZoo's parallel API."""

from collections.abc import Mapping
from typing import TYPE_CHECKING, Any

import numpy as np
from gymnasium import spaces

from sensorgym import _checks
from sensorgym._extras import require
from sensorgym._feed import ADVANCE, HOLD, RESET, Feed, snapshot
from sensorgym.sensors import ObservationSpec, Statistics
from sensorgym.sensors.suite import SceneSource, Sensors, Suite
from sensorgym.sources import Step
from sensorgym.wrappers.rendering import Rendering
from sensorgym.wrappers.single import check_kind

__all__ = ["SensorObservation"]

pettingzoo = require("pettingzoo", "pettingzoo")
if TYPE_CHECKING:
    BaseParallelWrapper = object
else:
    from pettingzoo.utils import BaseParallelWrapper


class SensorObservation(BaseParallelWrapper):
    """Gives each agent of a parallel env its own readings and its own history.

    An agent's history begins when it joins. In a path, ``{agent}`` stands for its name. If an
    agent's path no longer resolves at its last step, that sensor keeps its reading. ``flatten``,
    ``scene`` and ``overlay`` are as for a single env.

    Args:
        env: A parallel env that lists its ``possible_agents``.
        sensors: As for a single env, for all agents; or a dict of that for each agent.

    Attributes:
        sensors: For each agent, its sensors in list order.
        specs: For each agent, each sensor's spec by name.
        statistics: The running statistics. Agents with the same sensors and spaces share theirs.
    """

    env: Any

    def __init__(
        self,
        env: Any,
        sensors: Sensors | Mapping[Any, Sensors] | None = None,
        *,
        flatten: bool = False,
        scene: SceneSource = None,
        overlay: bool = True,
    ) -> None:
        check_kind(env, pettingzoo.ParallelEnv)
        super().__init__(env)  # type: ignore[call-arg]
        self.possible_agents = list(env.possible_agents)
        self._numbers = {agent: i for i, agent in enumerate(self.possible_agents)}
        self._suites: list[Suite] = []
        self._places: dict[Any, tuple[int, int]] = {}  # each agent's suite and row
        for (own, *agent_spaces), agents in self._teams(sensors):
            steps = [Step(agent=agent, row=self._numbers[agent]) for agent in agents]
            self._places |= {agent: (len(self._suites), row) for row, agent in enumerate(agents)}
            self._suites.append(Suite(Feed(env, *agent_spaces, steps), own, flatten, scene))  # type: ignore[call-arg]
        self._rendering = Rendering(env, self._suites, overlay)
        self.observation_spaces = {
            a: self._suite(a).observation_space for a in self.possible_agents
        }
        self.specs: dict[Any, dict[str, ObservationSpec]] = {
            agent: dict(self._suite(agent).specs) for agent in self.possible_agents
        }
        self.sensors = {agent: self._suite(agent).sensors for agent in self.possible_agents}
        self.statistics = Statistics({})
        for suite in self._suites:
            prefix = f"{suite._feed.steps[0].agent}/" if len(self._suites) > 1 else ""
            self.statistics._include(suite.statistics, prefix)
        self._present: set[Any] = set()
        self._seed: int | None = None
        self._unseeded: set[Any] = set()  # the agents that have not appeared since the seed

    def __getattr__(self, name: str) -> Any:
        if name.startswith("_") or name == "env":  # Unpickling asks before there is an env.
            raise AttributeError(name)
        return getattr(self.env, name)

    def observation_space(self, agent: Any) -> spaces.Space[Any]:
        """The space of an agent's observations."""
        return self._suite(agent).observation_space

    def describe(self) -> str:
        """Each sensor's shape, bounds and labels, under the agents that have it."""
        return "\n".join(
            f"{', '.join(str(step.agent) for step in suite._feed.steps)}\n{suite.describe()}"
            for suite in self._suites
        )

    def explain(self, obs: Mapping[Any, Any]) -> dict[Any, dict[str, Any]]:
        """The observations of some agents, each as ``"sensor.label"`` → value."""
        return {agent: self._suite(agent).explain(own) for agent, own in obs.items()}

    def reset(self, seed: int | None = None, options: dict[str, Any] | None = None) -> Any:
        if self._rendering.human:
            self._rendering.mute()
        obs, infos = self.env.reset(seed=seed, options=options)
        self._present.clear()
        if seed is not None:
            self._seed, self._unseeded = seed, set(self.possible_agents)
        return self._observe(obs, {}, {}, infos, set()), infos

    def step(self, actions: Mapping[Any, Any]) -> Any:
        if self._rendering.human:
            self._rendering.mute()
        taken = {agent: snapshot(action) for agent, action in actions.items()}
        obs, rewards, terminated, truncated, infos = self.env.step(actions)
        leaving = {agent for agent in obs if terminated.get(agent) or truncated.get(agent)}
        readings = self._observe(obs, taken, rewards, infos, leaving)
        return readings, rewards, terminated, truncated, infos

    def render(self) -> Any:
        """What the env renders, with the sensors drawn if ``overlay`` is on."""
        return self._rendering.render()

    def close(self) -> None:
        self._rendering.close()
        self.env.close()

    def _suite(self, agent: Any) -> Suite:
        self._check_agent(agent)
        return self._suites[self._places[agent][0]]

    def _check_agent(self, agent: Any) -> None:
        if agent not in self._numbers:
            raise ValueError(
                f"SensorObservation: there is no agent {agent!r}. Use the names in "
                f"env.possible_agents.{_checks.closest(agent, self.possible_agents)}"
            )

    def _teams(self, sensors: Any) -> list[tuple[tuple[Any, ...], list[Any]]]:
        """The agents, grouped by their sensors and spaces."""
        per_agent = isinstance(sensors, Mapping) and not isinstance(sensors.get("type"), str)
        for agent in sensors if per_agent else ():
            self._check_agent(agent)
        teams: list[tuple[tuple[Any, ...], list[Any]]] = []
        for agent in self.possible_agents:
            if per_agent and agent not in sensors:
                raise ValueError(
                    f"SensorObservation: sensors must have an entry for agent {agent!r}, found "
                    f"{list(sensors)}. RawSensor() passes an observation through."
                )
            own = sensors[agent] if per_agent else sensors
            key = (own, self.env.observation_space(agent), self.env.action_space(agent))
            team = next((agents for other, agents in teams if other == key), None)
            if team is None:
                teams.append((key, team := []))
            team.append(agent)
        return teams

    def _observe(
        self, obs: Any, actions: Any, rewards: Any, infos: Any, leaving: set[Any]
    ) -> dict[Any, Any]:
        for agent in obs:
            self._check_agent(agent)
        for suite, shown in zip(self._suites, self._rendering.shown, strict=True):
            feed = suite._feed
            agents = [step.agent for step in feed.steps]
            mode = np.full(feed.rows, HOLD)
            for row, step in enumerate(feed.steps):
                if (agent := step.agent) in obs:
                    known = agent in self._present
                    mode[row] = ADVANCE if known else RESET
                    step.obs, step.info = obs[agent], infos.get(agent, {})
                    step.action = actions.get(agent, feed.no_action) if known else feed.no_action
                    step.reward = rewards.get(agent, 0.0) if known else 0.0
            feed.seeds = [self._seed if agent in self._unseeded else None for agent in agents]
            last = np.array([agent in leaving for agent in agents])
            feed.set_modes(np.where(last, HOLD, mode))
            if feed.live:
                suite._update()
            for row in np.flatnonzero(last).tolist():
                feed.set_modes(np.where(np.arange(feed.rows) == row, mode, HOLD))
                suite._update_what_resolves()
            shown[:] = mode != HOLD
        self._present = (self._present | obs.keys()) - leaving
        self._unseeded -= obs.keys()
        if self._rendering.human:
            self._rendering.show()
        return {agent: self._suite(agent)._read(self._places[agent][1]) for agent in obs}

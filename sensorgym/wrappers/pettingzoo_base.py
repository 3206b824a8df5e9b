"""What the two PettingZoo wrappers share."""

from collections.abc import Mapping, Sequence
from functools import cached_property
from typing import Any

from gymnasium import spaces

from sensorgym._base import checks
from sensorgym._base.text import printable
from sensorgym.core.describe import describe
from sensorgym.core.flat import flat_labels, slices
from sensorgym.core.sensor_api import SensorAPI, suites_of
from sensorgym.core.splitting import explain
from sensorgym.core.statistics import StatisticsSource
from sensorgym.core.suite import SensorSource, Suite
from sensorgym.core.world_access import SceneSource
from sensorgym.sensors import ObservationSpec, Sensor
from sensorgym.sources.agent_inputs import AgentInputs, AgentStep, observation_space_of
from sensorgym.sources.step_inputs import SharedValues
from sensorgym.wrappers.chain import find_sensors
from sensorgym.wrappers.outer_settings import refuse_outer_settings
from sensorgym.wrappers.rendering import Rendering
from sensorgym.wrappers.single import check_kind
from sensorgym.wrappers.state import state_suite
from sensorgym.wrappers.teams import agents_of, step_teams


class PettingZooBase(SensorAPI):
    """The sensors of every agent of a PettingZoo env. A subclass says when time advances."""

    env: Any
    _kind: type  # of the envs that it wraps
    _wrapper: type  # the base class of their wrappers
    _in_turns = False
    _listed: Sequence[Any] = ()  # env.agents, as it was last seen
    _extras: frozenset[Any] = frozenset()  # the keys that were passed through

    def __init__(
        self,
        env: Any,
        sensors: SensorSource | Mapping[Any, SensorSource] = None,
        *,
        flatten: bool = False,
        scene: SceneSource = None,
        overlay: bool = True,
        corruption: bool = True,
        statistics: StatisticsSource | None = None,
        learn_statistics: bool = False,
        state: SensorSource = None,
    ) -> None:
        check_kind(env, self._kind)
        super().__init__(env)  # type: ignore[call-arg]
        self.possible_agents = list(env.possible_agents)
        self._numbers = {agent: i for i, agent in enumerate(self.possible_agents)}
        self._places: dict[Any, tuple[Suite, int]] = {}  # each agent's suite and row
        suites, shared = [], SharedValues()
        for (own, *_), agents in self._teams(sensors):
            inputs = AgentInputs(env, agents, self._numbers, shared, self._in_turns)
            suites.append(Suite(inputs, own, flatten, scene))
            self._places |= {agent: (suites[-1], row) for row, agent in enumerate(agents)}
        self._state = None if state is None else state_suite(env, state)
        if self._state is not None:
            self.state_space = self._state.observation_space
        self._set_suites(suites, corruption, statistics, learn_statistics)
        self._rendering = Rendering(env, suites, overlay)
        by_agent = {agent: self._places[agent][0] for agent in self.possible_agents}
        self.observation_spaces = {a: suite.observation_space for a, suite in by_agent.items()}
        self._agent_steps: list[AgentStep] = []  # of the last reset or step

    def __getattr__(self, name: str) -> Any:
        # Unpickling looks up attributes before `env` is set. Of the env's private attributes,
        # only the rewards are forwarded, because PettingZoo's last() reads them.
        if name == "env" or (name.startswith("_") and name != "_cumulative_rewards"):
            raise AttributeError(name)
        return getattr(self.env, name)

    def observation_space(self, agent: Any) -> spaces.Space[Any]:
        """The space of an agent's observations."""
        return self._place(agent)[0].observation_space

    @cached_property
    def sensors(self) -> dict[Any, tuple[Sensor, ...]]:  # type: ignore[override]
        """For each agent, its sensors in list order."""
        return {agent: self._places[agent][0].sensors for agent in self.possible_agents}

    @cached_property
    def specs(self) -> dict[Any, dict[str, ObservationSpec]]:  # type: ignore[override]
        """For each agent, each sensor's spec by name."""
        return {agent: dict(self._places[agent][0].specs) for agent in self.possible_agents}

    @cached_property
    def flat_labels(self) -> dict[Any, tuple[str, ...]]:  # type: ignore[override]
        """For each agent, a unique name for each element of its vector under ``flatten=True``."""
        of_teams = {suite: flat_labels(suite.specs) for suite in self._suites}
        return {agent: of_teams[self._places[agent][0]] for agent in self.possible_agents}

    @cached_property
    def slices(self) -> dict[Any, dict[str, slice]]:  # type: ignore[override]
        """For each agent, each sensor's slice of its vector under ``flatten=True``."""
        return {agent: slices(specs) for agent, specs in self.specs.items()}

    def describe(self, *, labels: bool = False) -> str:
        """Each sensor's shape, bounds and structure, under the agents that have it, or the state.

        Args:
            labels: Whether to list every label instead of the structure.
        """
        parts = [(", ".join(map(str, it.inputs.roster.agents)), it.specs) for it in self._suites]
        if self._state is not None:
            parts.append(("state()", self._state.specs))
        return "\n".join(f"{printable(title)}\n{describe(specs, labels)}" for title, specs in parts)

    def explain(self, obs: Mapping[Any, Any]) -> dict[Any, dict[str, Any]]:
        """The observations of some agents, each as ``"sensor.label"`` → value."""
        if not isinstance(obs, Mapping):
            raise TypeError(f"explain takes {{agent: observation}}, found {checks.show(obs)}")
        agents = (agent for agent in obs if agent not in self._extras)
        teams = {agent: self._place(agent)[0] for agent in agents}
        return {agent: explain(it.specs, obs[agent], it.form) for agent, it in teams.items()}

    def state(self) -> Any:
        """The current reading of the sensors of ``state=``, or without those the env's state."""
        if self._state is None:
            return self.env.state()
        if not self._suites[0].running:
            raise self._suites[0].reset_needed("state()")
        return self._state.current()

    def render(self) -> Any:
        """What the env renders, with the sensors drawn if ``overlay`` is on."""
        return self._rendering.render()

    def close(self) -> None:
        """Close the env, and any window of the overlays."""
        self._rendering.close()
        self.env.close()

    def _place(self, agent: Any) -> tuple[Suite, int]:
        self._check_agent(agent)
        return self._places[agent]

    def _check_agent(self, agent: Any) -> None:
        if agent not in self._numbers:
            raise ValueError(
                f"SensorObservation: there is no agent {agent!r}. Use the names in "
                f"env.possible_agents.{checks.closest(agent, self.possible_agents)}"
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
            key = (own, observation_space_of(self.env, agent), self.env.action_space(agent))
            team = next((agents for other, agents in teams if other == key), None)
            if team is None:
                teams.append((key, team := []))
            team.append(agent)
        return teams

    def _reset_env(self, seed: int | None, options: dict[str, Any] | None) -> Any:
        """Reset the env. The sensors count as failed until `_start`."""
        refuse_outer_settings(self._statistics, self._wrapper)
        self._require_statistics()
        self._invalidate()
        self._agent_steps, self._listed = [], []
        result = self._rendering.muted(self.env.reset)(seed=seed, options=options)
        for suite in self._suites:
            agents_of(suite).restart(seed)
        return result

    def _start(self, seed: int | None) -> None:
        """End a reset, once the agents have their readings."""
        if self._state is not None:
            self._state.reset(None, None, seed)
        for suite in self._suites:
            suite.start()
        self._show()

    def _step_env(self, action: Any) -> Any:
        first = self._suites[0]
        if first.failed:
            raise first.reset_needed("step()")
        if first.interrupted:
            first.resume()
        self._agent_steps = []
        try:
            return self._rendering.muted(self.env.step)(action)
        except BaseException:
            first.interrupted = True
            raise

    def _changes_of_agents(self) -> tuple[list[Any], set[Any]]:
        """The agents that have joined ``env.agents`` since the last call, and those that left."""
        before, self._listed = self._listed, list(self.env.agents)
        if before == self._listed:
            return [], set()
        known = set(before)
        return [agent for agent in self._listed if agent not in known], known - {*self._listed}

    def _step_teams(self, given: AgentStep) -> None:
        step_teams(self._suites, given)
        self._agent_steps.append(given)

    def _advance_state(self) -> None:
        if self._state is not None:
            self._state.step(None, None, 0.0, None)

    def _show(self) -> None:
        if self._rendering.each_step:
            self._rendering.show()

    def _invalidate(self) -> None:
        for suite in self._suites:
            suite.invalidate()


def place_of(wrapper: PettingZooBase, agent: Any) -> tuple[Suite, int]:
    """An agent's suite, and its row there."""
    return wrapper._place(agent)


def find_place(env: Any, agent: Any) -> tuple[Suite, int]:
    """Like `place_of`, for a wrapped env of any kind. A single env has one suite and one row."""
    wrapper = find_sensors(env)
    return (
        wrapper._place(agent) if isinstance(wrapper, PettingZooBase) else (suites_of(wrapper)[0], 0)
    )


def agent_steps_of(wrapper: PettingZooBase) -> Sequence[AgentStep]:
    """The moments of the last reset or step, which the inspector replays to its own suites."""
    return wrapper._agent_steps

"""Steps the suites of a PettingZoo env. A *team* is the agents that share sensors and spaces."""

from collections.abc import Iterable, Iterator, Sequence
from itertools import compress, repeat
from typing import Any, cast

from sensorgym.core.suite import SensorSource, Suite
from sensorgym.core.world_access import SceneSource
from sensorgym.sources.agent_inputs import AgentInputs, AgentStep
from sensorgym.sources.step_inputs import SharedValues


def agents_of(team: Suite) -> AgentInputs:
    """The inputs of a team's suite."""
    return cast(AgentInputs, team.inputs)


def step_teams(teams: Sequence[Suite], given: AgentStep) -> None:
    """Update the agents that a step is for. What teams share of the env is read once."""
    for team in teams:
        agents_of(team).shared.clear()
    for team in teams:
        inputs = agents_of(team)
        done = inputs.take(given)
        if inputs.live:
            team.update(done)
        team.has_reading[:] = inputs.mode


def preview(team: Suite, given: AgentStep, row: int) -> Any:
    """The observation that a step for one agent would give it. Time does not advance."""
    has_reading = team.has_reading.copy()
    try:
        with team.restoring(row):
            step_teams([team], given._replace(provisional=True))
            return team.read(row)
    finally:
        team.has_reading[:] = has_reading


def observations(team: Suite) -> Iterator[tuple[Any, Any]]:
    """Each agent of the last step, with its observation.

    One fresh array is made for each sensor, and each agent gets a row of it.
    """
    inputs = team.inputs
    agents: Iterable[Any] = inputs.roster.agents
    if not inputs.all_live:
        agents = compress(agents, inputs.mode.tolist())
    batch = team.read(inputs.live_index)
    if team.form == "dict":
        rows = zip(*batch.values(), strict=False)
        batch = map(dict, map(zip, repeat(tuple(batch)), rows))
    return zip(agents, batch, strict=False)


def with_other_sensors(team: Suite, sensors: SensorSource, scene: SceneSource) -> Suite:
    """A second suite for the same agents."""
    own = agents_of(team)
    inputs = AgentInputs(own.env, own.roster.agents, own.places, SharedValues(), own.in_turns)
    return Suite(inputs, sensors, scene=scene)

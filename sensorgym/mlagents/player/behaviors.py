"""Assigns an env's agents to ML-Agents' behaviors, teams and groups."""

import re
from collections.abc import Hashable, Mapping, Sequence
from typing import Any, NamedTuple, TypeAlias

import gymnasium as gym
from gymnasium.vector import AsyncVectorEnv, VectorEnv

from sensorgym._base import checks
from sensorgym._base.layers import find_layer
from sensorgym.core.sensor_api import SensorAPI
from sensorgym.mlagents.wire.actions import ActionSpec
from sensorgym.mlagents.wire.masks import MaskFinder
from sensorgym.mlagents.wire.sensors import SensorsEncoder
from sensorgym.sensors import ObservationSpec, Sensor
from sensorgym.sources.roster import Roster
from sensorgym.wrappers.chain import find_suites

Names: TypeAlias = str | Mapping[Any, str] | None
Teams: TypeAlias = Mapping[Any, Hashable] | None
# The trainer parses a behavior's name as a URL, and makes a folder and a file of it.
_VALID_NAME = re.compile(r"\w([\w .+-]{0,98}\w)?")


class AgentType(NamedTuple):
    """An agent's sensors and actions. Only agents of the same type can share a behavior."""

    specs: Mapping[str, ObservationSpec]
    sensors: Sequence[Sensor]
    action_space: gym.Space[Any]


class Behavior:
    """ML-Agents' name for a set of agents that share a policy."""

    def __init__(self, name: str, agent_type: AgentType, png: bool, agents: int) -> None:
        self.name, self.specs = name, agent_type.specs
        self.actions = ActionSpec(agent_type.action_space, rescale=True)
        self.encoder = SensorsEncoder(agent_type.specs, agent_type.sensors, png, agents=agents)
        self.masks = MaskFinder(self.actions, agent_type.specs, agent_type.sensors)


class AgentSlot(NamedTuple):
    """One agent in one world, as the trainer knows it.

    Attributes:
        agent: Its name in the env. An env's only agent has the name None.
        full_name: The behavior's name with the team, such as ``Soccer?team=1``.
        team: The team's number, from 0.
        group: An id from 1 that team-mates in the same world share, or 0 if there are no teams.
    """

    agent: Any
    behavior: Behavior
    full_name: str
    team: int
    group: int


def agent_slots(env: Any, names: Names, teams: Teams, png: bool) -> list[AgentSlot]:
    """A slot for each row of a single or vector env, or for each agent of a parallel env."""
    roster, types = _find_agents(env)
    name_of = _behavior_names(env, names, types)
    behaviors: dict[str, Behavior] = {}
    for agent, name in name_of.items():
        if name not in behaviors:
            behaviors[name] = Behavior(name, types[agent], png, len(roster.agents))
    if teams is None and roster.has_names:
        env_teams = getattr(env.unwrapped, "teams", None)
        is_complete = isinstance(env_teams, Mapping) and env_teams.keys() >= set(roster.names)
        teams = env_teams if is_complete else None
    team_of = {} if teams is None else _check_per_agent("teams", teams, roster.names)
    team_order = list(dict.fromkeys(team_of.values()))
    slots = []
    for world, agent in zip(roster.worlds.tolist(), roster.agents, strict=True):
        team = team_order.index(team_of[agent]) if team_of else 0
        group = 1 + world * len(team_order) + team if team_of else 0
        name = name_of[agent]
        slots.append(AgentSlot(agent, behaviors[name], f"{name}?team={team}", team, group))
    return slots


def _find_agents(env: Any) -> tuple[Roster, dict[Any, AgentType]]:
    wrapper: Any = find_layer(env, SensorAPI)
    if isinstance(env, VectorEnv):
        inner, space = env.unwrapped, env.single_action_space
        if wrapper is None and isinstance(inner, AsyncVectorEnv):
            if not all(inner.call("has_wrapper_attr", "specs")):
                raise _no_sensors_error(env)
            agent_type = AgentType(inner.get_attr("specs")[0], inner.get_attr("sensors")[0], space)
            return Roster(env.num_envs), {None: agent_type}
    if wrapper is None:
        raise _no_sensors_error(env)
    if isinstance(env, VectorEnv):
        roster = find_suites(env)[0].inputs.roster if isinstance(wrapper, VectorEnv) else None
        roster = roster or Roster(env.num_envs)
        return roster, dict.fromkeys(roster.names, AgentType(wrapper.specs, wrapper.sensors, space))
    if isinstance(env, gym.Env):
        return Roster(), {None: AgentType(wrapper.specs, wrapper.sensors, env.action_space)}
    if not _is_parallel(env):
        raise TypeError(
            "serve: env must be a Gymnasium env, a vector env or a PettingZoo parallel env, "
            f"found {checks.show(env)}. The trainer cannot play a turn-based env."
        )
    agents = list(env.possible_agents)
    specs, sensors = wrapper.specs, wrapper.sensors
    types = {a: AgentType(specs[a], sensors[a], env.action_space(a)) for a in agents}
    return Roster(1, agents), types


def _is_parallel(env: Any) -> bool:
    try:
        from pettingzoo import ParallelEnv
    except ImportError:
        return False
    return isinstance(env, ParallelEnv)


def _no_sensors_error(env: Any) -> TypeError:
    return TypeError(
        f"serve: env must be wrapped in a SensorObservation, found {checks.show(env)}. "
        "SensorObservation(env, [VectorSensor()]) serves the env's own observation."
    )


def _behavior_names(env: Any, names: Names, types: Mapping[Any, AgentType]) -> dict[Any, str]:
    """Each agent's behavior name. With several types, each type's first agent is appended."""
    distinct: list[Any] = []
    first: dict[Any, Any] = {}  # for each agent, the first agent of its type
    for agent, agent_type in types.items():
        matches = (it for it in distinct if _is_same_type(types[it], agent_type))
        first[agent] = next(matches, agent)
        if first[agent] == agent:
            distinct.append(agent)
    if isinstance(names, Mapping):
        name_of = _check_per_agent("behavior", names, tuple(types))
    else:
        base = _safe_name(_env_name(env)) if names is None else names
        name_of = {a: f"{base}_{_safe_name(first[a])}" if distinct[1:] else base for a in types}
    first_user: dict[str, Any] = {}
    for agent, name in name_of.items():
        if not isinstance(name, str) or not _VALID_NAME.fullmatch(name):
            raise ValueError(
                "serve: a behavior's name must be up to 100 letters, digits or '_', with spaces, "
                f"'.', '+' or '-' between them, found {checks.show(name)}"
            )
        if first[first_user.setdefault(name, agent)] != first[agent]:
            raise ValueError(
                f"serve: {first_user[name]!r} and {agent!r} differ in their sensors or actions, "
                f"and so cannot share the behavior {name!r}"
            )
    return name_of


def _is_same_type(one: AgentType, other: AgentType) -> bool:
    same_specs = list(one.specs.items()) == list(other.specs.items())
    return same_specs and one.action_space == other.action_space


def _env_name(env: Any) -> str:
    inner = env.unwrapped
    spec = getattr(inner, "spec", None)
    known = spec.name if isinstance(spec, gym.envs.registration.EnvSpec) else None
    return known or getattr(inner, "metadata", {}).get("name") or type(inner).__name__


def _safe_name(name: Any) -> str:
    return re.sub(r"\W+", "_", str(name))[:45] or "_"


def _check_per_agent(field: str, given: Any, agents: tuple[Any, ...]) -> dict[Any, Any]:
    if agents == (None,):
        raise ValueError(f"serve: {field} lists agents, but this env has only one in each world")
    if not isinstance(given, Mapping) or set(given) != set(agents):
        raise ValueError(
            f"serve: {field} must be a dict with an entry for each of the agents "
            f"{checks.show(list(agents))}, found {checks.show(given)}"
        )
    return {agent: given[agent] for agent in agents}

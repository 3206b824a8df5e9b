"""Who plays in an env, as the trainer knows them: behaviours, teams and groups."""

import re
from collections.abc import Hashable, Mapping, Sequence
from typing import Any, NamedTuple, TypeAlias

import gymnasium as gym
from gymnasium.vector import AsyncVectorEnv, VectorEnv

from sensorgym._base import checks
from sensorgym.core.sensor_api import SuiteHolder
from sensorgym.mlagents.wire.actions import Actions
from sensorgym.mlagents.wire.masks import Masks
from sensorgym.mlagents.wire.sensors import SensorsEncoder
from sensorgym.sensors import ObservationSpec, Sensor
from sensorgym.sources.roster import Roster
from sensorgym.wrappers.chain import find_layer, find_suites

Names: TypeAlias = str | Mapping[Any, str] | None
Teams: TypeAlias = Mapping[Any, Hashable] | None
# The trainer parses a behaviour's name as a URL, and makes a folder and a file of it.
_NAME = re.compile(r"\w([\w .+-]{0,98}\w)?")


class Kind(NamedTuple):
    """What an agent senses and does."""

    specs: Mapping[str, ObservationSpec]
    sensors: Sequence[Sensor]
    action_space: gym.Space[Any]


class Behavior:
    """The agents that share a policy."""

    def __init__(self, name: str, kind: Kind, png: bool, agents: int) -> None:
        self.name, self.specs = name, kind.specs
        self.actions = Actions(kind.action_space, rescale=True)
        self.encoder = SensorsEncoder(kind.specs, kind.sensors, png, agents=agents)
        self.masks = Masks(self.actions, kind.specs, kind.sensors)


class Role(NamedTuple):
    """One agent in one world.

    Attributes:
        agent: Its name in the env. An env's only agent has the name None.
        behavior: Its behaviour.
        address: The behaviour's name with the team, under which its rows are sent.
        team: The team's number, from 0.
        group: The number of its team in its world, from 1; or 0 where there are no teams.
    """

    agent: Any
    behavior: Behavior
    address: str
    team: int
    group: int


def cast(env: Any, names: Names, teams: Teams, png: bool) -> list[Role]:
    """The role of each row of a single or vector env, or of each agent of a parallel one."""
    roster, kinds = _agents(env)
    named = _behavior_names(env, names, kinds)
    behaviors: dict[str, Behavior] = {}
    for agent, name in named.items():
        if name not in behaviors:
            behaviors[name] = Behavior(name, kinds[agent], png, len(roster.agents))
    if teams is None and roster.has_names:
        own = getattr(env.unwrapped, "teams", None)
        teams = own if isinstance(own, Mapping) and own.keys() >= set(roster.names) else None
    labels = {} if teams is None else _for_each("teams", teams, roster.names)
    order = list(dict.fromkeys(labels.values()))
    roles = []
    for world, agent in zip(roster.worlds.tolist(), roster.agents, strict=True):
        team = order.index(labels[agent]) if labels else 0
        group = 1 + world * len(order) + team if labels else 0
        name = named[agent]
        roles.append(Role(agent, behaviors[name], f"{name}?team={team}", team, group))
    return roles


def _agents(env: Any) -> tuple[Roster, dict[Any, Kind]]:
    holder: Any = find_layer(env, SuiteHolder)
    if isinstance(env, VectorEnv):
        inner, space = env.unwrapped, env.single_action_space
        if holder is None and isinstance(inner, AsyncVectorEnv):
            if not all(inner.call("has_wrapper_attr", "specs")):
                raise _unwrapped(env)
            kind = Kind(inner.get_attr("specs")[0], inner.get_attr("sensors")[0], space)
            return Roster(env.num_envs), {None: kind}
    if holder is None:
        raise _unwrapped(env)
    if isinstance(env, VectorEnv):
        roster = find_suites(env)[0].inputs.roster if isinstance(holder, VectorEnv) else None
        roster = roster or Roster(env.num_envs)
        return roster, dict.fromkeys(roster.names, Kind(holder.specs, holder.sensors, space))
    if isinstance(env, gym.Env):
        return Roster(), {None: Kind(holder.specs, holder.sensors, env.action_space)}
    if not _is_parallel(env):
        raise TypeError(
            "serve: env must be a Gymnasium env, a vector env or a PettingZoo parallel env, "
            f"found {checks.show(env)}. The trainer cannot play a turn-based env."
        )
    agents = list(env.possible_agents)
    kinds = {a: Kind(holder.specs[a], holder.sensors[a], env.action_space(a)) for a in agents}
    return Roster(1, agents), kinds


def _is_parallel(env: Any) -> bool:
    try:
        from pettingzoo import ParallelEnv
    except ImportError:
        return False
    return isinstance(env, ParallelEnv)


def _unwrapped(env: Any) -> TypeError:
    return TypeError(
        f"serve: env must be wrapped in a SensorObservation, found {checks.show(env)}. "
        "SensorObservation(env, [VectorSensor()]) serves the env's own observation."
    )


def _behavior_names(env: Any, names: Names, kinds: Mapping[Any, Kind]) -> dict[Any, str]:
    """A name for each kind of agent. With several kinds, each has its first agent's name added."""
    firsts: list[Any] = []
    like: dict[Any, Any] = {}
    for agent, kind in kinds.items():
        like[agent] = next((first for first in firsts if _alike(kinds[first], kind)), agent)
        if like[agent] == agent:
            firsts.append(agent)
    if isinstance(names, Mapping):
        named = _for_each("behavior", names, tuple(kinds))
    else:
        base = _plain(_env_name(env)) if names is None else names
        named = {a: f"{base}_{_plain(like[a])}" if firsts[1:] else base for a in kinds}
    owners: dict[str, Any] = {}
    for agent, name in named.items():
        if not isinstance(name, str) or not _NAME.fullmatch(name):
            raise ValueError(
                "serve: a behavior's name must be up to 100 letters, digits or '_', with spaces, "
                f"'.', '+' or '-' between them, found {checks.show(name)}"
            )
        if like[owners.setdefault(name, agent)] != like[agent]:
            raise ValueError(
                f"serve: {owners[name]!r} and {agent!r} differ in their sensors or actions, and "
                f"so cannot share the behavior {name!r}"
            )
    return named


def _alike(one: Kind, other: Kind) -> bool:
    same_specs = list(one.specs.items()) == list(other.specs.items())
    return same_specs and one.action_space == other.action_space


def _env_name(env: Any) -> str:
    inner = env.unwrapped
    spec = getattr(inner, "spec", None)
    known = spec.name if isinstance(spec, gym.envs.registration.EnvSpec) else None
    return known or getattr(inner, "metadata", {}).get("name") or type(inner).__name__


def _plain(name: Any) -> str:
    return re.sub(r"\W+", "_", str(name))[:45] or "_"


def _for_each(field: str, given: Any, agents: tuple[Any, ...]) -> dict[Any, Any]:
    if agents == (None,):
        raise ValueError(f"serve: {field} lists agents, but this env has only one in each world")
    if not isinstance(given, Mapping) or set(given) != set(agents):
        raise ValueError(
            f"serve: {field} must be a dict with an entry for each of the agents "
            f"{checks.show(list(agents))}, found {checks.show(given)}"
        )
    return {agent: given[agent] for agent in agents}

"""Plays an exported agent, for ``--policy FILE.onnx``."""

import argparse
from typing import Any

from sensorgym._base import checks
from sensorgym.cli.user_imports import resolve_policy


def names_onnx(argument: str | None) -> bool:
    """Whether an argument is the path of an ONNX file."""
    return (argument or "").lower().endswith(".onnx")


def read_manifest(path: str) -> Any:
    """What an exported agent's file says of itself."""
    from sensorgym.deploy import agent_file

    with checks.naming(path):
        return agent_file.read(path)[0]


def policy_for(args: argparse.Namespace, env: Any) -> Any:
    """What ``--policy`` names. In a team, agents that the file is not for play at random."""
    from sensorgym.inspector.wrapping import is_team

    if not names_onnx(args.policy):
        return resolve_policy(args.policy)
    manifest = read_manifest(args.policy)
    if manifest.output != "action":
        raise ValueError(f"{args.policy}: expected an agent, found one exported without a policy")
    if not is_team(env):
        return _AgentPlayer(args.policy, manifest, env, None)
    team = [it for it in env.possible_agents if manifest.agent is None or it in manifest.team]
    if not team:
        raise ValueError(
            f"{args.policy}: it plays {checks.show(manifest.team)}, found the agents "
            f"{checks.show(env.possible_agents)}"
        )
    players = {agent: _AgentPlayer(args.policy, manifest, env, agent) for agent in team}
    return dict.fromkeys(env.possible_agents, "random") | players


def sensors_to_show(path: str, env: Any) -> tuple[list[Any], Any]:
    """The measuring sensors in an agent's file, and its adapter. None are given unless all fit."""
    from sensorgym._base.layers import find_layer
    from sensorgym.core.sensor_api import SensorAPI
    from sensorgym.deploy.measuring import held_adapter, held_sensor

    manifest = read_manifest(path)
    is_for_all = getattr(env, "possible_agents", [None]) == manifest.team
    lacks_some = manifest.without_sensor or manifest.lacks_scene
    if lacks_some or not is_for_all or find_layer(env, SensorAPI):
        return [], None
    with checks.naming(path):
        return [held_sensor(manifest, it) for it in manifest.measurements], held_adapter(manifest)


class _AgentPlayer:
    """Gives an `Agent` what the env gave, before the sensors that are shown."""

    def __init__(self, path: str, manifest: Any, env: Any, agent: Any) -> None:
        from sensorgym.core.sensor import chains_of, name_of
        from sensorgym.deploy import Agent
        from sensorgym.wrappers.pettingzoo_base import find_place

        suite, self._row = find_place(env, agent)
        self._inputs, self._has_begun = suite.inputs, False
        if (space := suite.inputs.spaces["action"]) != manifest.action_space:
            raise ValueError(f"{path}: its actions are {manifest.action_space}, found {space}")
        # What the file cannot hold comes from the env's own sensors.
        own = {name_of(chain[-1]): chain[-1] for chain in chains_of(suite.sensors)}
        self._agent = Agent(
            path,
            env=suite.inputs.env,
            scene=None if manifest.scene else suite.worlds.given,
            sensors=[own[name] for name in manifest.without_sensor if name in own] or None,
            agent=agent,
        )

    def __call__(self, obs: Any) -> Any:
        from sensorgym.sources.step_inputs import RESET

        step = self._inputs.step(self._row)
        if self._has_begun and self._inputs.mode[self._row] != RESET:
            return self._agent.step(
                step.obs, reward=step.reward, info=step.info, action=step.action
            )
        self._has_begun = True
        return self._agent.reset(step.obs, info=step.info)

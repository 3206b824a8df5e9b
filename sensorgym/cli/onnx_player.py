"""Plays a model exported by ML-Agents, for ``--policy FILE.onnx``."""

import argparse
from collections.abc import Mapping
from typing import Any

from sensorgym.cli import arguments
from sensorgym.cli.agent_player import names_onnx


def add_onnx_arguments(parser: argparse.ArgumentParser) -> None:
    """Add the options of `OnnxPolicy`."""
    parser.add_argument(
        "--deterministic", action="store_true", help="a model takes its likeliest action"
    )
    arguments.add_rescale(parser, "a model's -1..1 stands for the bounds of the actions")


def onnx_players(args: argparse.Namespace, env: Any) -> Any:
    """A player for the model, or a dict with one per agent. None if the policy is no model."""
    from sensorgym.deploy.agent_file import is_agent_file
    from sensorgym.inspector.wrapping import is_team

    if not names_onnx(args.policy):
        if args.deterministic or args.rescale is not None:
            raise ValueError("--deterministic and --rescale are for --policy FILE.onnx")
        return None
    if is_agent_file(args.policy):
        raise ValueError(
            f"{args.policy} is an exported agent, which holds its sensors. importance replaces "
            "what a policy observes, so it needs the policy alone, as module:function."
        )
    if is_team(env):
        return {agent: _OnnxPlayer(args, env, agent) for agent in env.possible_agents}
    return _OnnxPlayer(args, env, None)


class _OnnxPlayer:
    """Plays one agent, with its own recurrent memory, and obeys its action mask."""

    def __init__(self, args: argparse.Namespace, env: Any, agent: Any) -> None:
        from sensorgym.mlagents import OnnxPolicy
        from sensorgym.wrappers.pettingzoo_base import find_place

        self._suite, self._row = find_place(env, agent)
        space = env.action_space(agent) if callable(env.action_space) else env.action_space
        self._policy = OnnxPolicy(
            args.policy,
            self._suite.specs,
            space,
            deterministic=args.deterministic,
            rescale=args.rescale is not False,
        )

    def reset(self, seed: int) -> None:
        self._policy.reset(seed=seed)

    def __call__(self, obs: Any) -> Any:
        return self._policy(obs, self._mask())

    def _mask(self) -> Any:
        """The true mask. The observation's copy is not used, since `importance` may replace it."""
        from sensorgym.mlagents.wire.masks import MASK

        info, sensor = self._suite.inputs.step(self._row).info, self._suite.outputs.get(MASK)
        if isinstance(info, Mapping) and info.get(MASK) is not None:
            return info[MASK]
        return None if sensor is None else sensor.out[self._row].ravel()

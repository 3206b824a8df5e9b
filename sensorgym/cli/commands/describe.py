"""Print each sensor's shape, bounds and structure, or what an exported agent takes and gives."""

import argparse
from collections.abc import Mapping

from sensorgym.cli import arguments, env_setup
from sensorgym.cli.agent_player import names_onnx, read_manifest
from sensorgym.cli.output import print_escaped
from sensorgym.core.describe import describe
from sensorgym.sensors import ObservationSpec


def add_arguments(parser: argparse.ArgumentParser) -> None:
    arguments.add_env(parser, f"{arguments.OR_PETTINGZOO}; or an agent's .onnx file")
    parser.add_argument("--labels", action="store_true", help="list every label")


def run(args: argparse.Namespace) -> None:
    if not names_onnx(args.env):
        _describe_env(args)
        return
    from sensorgym.deploy.describing import describe_agent

    if args.sensors:
        raise ValueError("an exported agent holds its own sensors: leave out --sensors")
    print(describe_agent(read_manifest(args.env), args.labels))


def _describe_env(args: argparse.Namespace) -> None:
    from sensorgym.core.sensor_api import state_of, suites_of
    from sensorgym.inspector.wrapping import is_team
    from sensorgym.wrappers.chain import find_sensors

    with env_setup.headless(), env_setup.open_env(args, multi_agent=True) as env:
        wrapper = find_sensors(env)
        for suite in suites_of(wrapper):
            agents, space = suite.inputs.roster.agents, env.action_space
            if is_team(env):
                print_escaped(", ".join(map(str, agents)))
                space = space(agents[0])
            _describe("observation", suite.specs, args.labels)
            print_escaped(f"action space: {space}")
        if (state := state_of(wrapper)) is not None:
            print("state()")
            _describe("state", state.specs, args.labels)


def _describe(what: str, specs: Mapping[str, ObservationSpec], labels: bool) -> None:
    print(describe(specs, labels))
    print(f"{what} size: {sum(spec.size for spec in specs.values()):,}")

"""List the example scenes, and the sensors that they show."""

import argparse

import gymnasium as gym
from gymnasium.envs.registration import load_env_creator

from sensorgym._base.descriptions import to_record
from sensorgym.cli.output import print_escaped
from sensorgym.cli.user_imports import import_module


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "module", metavar="MODULE", nargs="?", help="list the envs that this module registers"
    )


def run(args: argparse.Namespace) -> None:
    if args.module is not None:
        before = set(gym.registry)
        import_module(args.module)
        for env_id, spec in gym.registry.items():
            if env_id not in before or str(spec.entry_point).startswith(args.module):
                print_escaped(f"{args.module}:{env_id}")
        return
    scenes = {key: spec for key, spec in gym.registry.items() if spec.namespace == "sensorgym"}
    for env_id, spec in scenes.items():
        creator = load_env_creator(str(spec.entry_point))
        types = (to_record(sensor)["type"] for sensor in getattr(creator, "default_sensors", ()))
        print(f"{env_id:{max(map(len, scenes))}}  {', '.join(dict.fromkeys(types))}")

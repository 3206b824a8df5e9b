"""Open a window to watch, play and edit an env's sensors."""

import argparse

from sensorgym._commands import shared


def add_arguments(parser: argparse.ArgumentParser) -> None:
    shared.add_env(parser)
    shared.add_policy(parser, "the expert, else random", "keyboard")


def run(args: argparse.Namespace) -> None:
    from sensorgym.inspector import inspect

    with shared.opened(args) as env:
        inspect(env, shared.policy(args.policy), seed=args.seed)

"""Print each sensor's shape, bounds and labels."""

import argparse

from sensorgym._commands import shared


def add_arguments(parser: argparse.ArgumentParser) -> None:
    shared.add_env(parser)


def run(args: argparse.Namespace) -> None:
    from sensorgym.files.suites import find_suites

    with shared.headless(), shared.opened(args) as env:
        (suite,) = find_suites(env)
        print(suite.describe())
        print(f"observation size: {sum(spec.size for spec in suite.specs.values()):,}")
        print(f"action space: {env.action_space}")

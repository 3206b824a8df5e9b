"""Open a window to watch, play and edit an env's sensors, or to replay a recording."""

import argparse

from sensorgym._commands import shared
from sensorgym._extras import require


def add_arguments(parser: argparse.ArgumentParser) -> None:
    shared.add_env(parser, "; or a .demo file")
    shared.add_policy(parser, "the expert, else random", "keyboard")


def run(args: argparse.Namespace) -> None:
    require("pygame_gui", "inspector")
    if args.env.lower().endswith(".demo"):
        from sensorgym.inspector.replay import ReplayWindow

        if args.sensors or args.policy:
            raise ValueError(
                "a recording is shown as it was made: leave out --sensors and --policy"
            )
        ReplayWindow(args.env).run()
        return
    from sensorgym.inspector import inspect

    with shared.opened(args) as env:
        inspect(env, shared.policy(args.policy), seed=args.seed)

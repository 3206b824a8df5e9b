"""Open a window to watch, play and edit an env's sensors, or to replay a recording."""

import argparse

from sensorgym._base.extras import require_widgets
from sensorgym.cli import shared


def add_arguments(parser: argparse.ArgumentParser) -> None:
    shared.add_env(parser, f"{shared.OR_TEAM}; or a .demo file")
    shared.add_policy(parser, "the expert, else random", "keyboard")
    shared.add_image_order(parser)


def run(args: argparse.Namespace) -> None:
    require_widgets()
    if args.env.lower().endswith(".demo"):
        from sensorgym.inspector.window.replay import ReplayWindow

        if args.sensors or args.policy or args.statistics:
            raise ValueError(
                "a recording is shown as it was made: "
                "leave out --sensors, --policy and --statistics"
            )
        ReplayWindow(args.env, image_order=args.image_order).run()
        return
    if args.image_order:
        raise ValueError("--image-order is for a recording, found an env")
    from sensorgym.inspector import inspect

    with shared.opened(args, teams=True, only_shown=True) as env:
        inspect(env, shared.policy(args.policy), seed=args.seed)

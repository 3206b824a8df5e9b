"""Open a window to watch, play and edit an env's sensors, or to replay a recording."""

import argparse

from sensorgym._base.extras import require_widgets
from sensorgym.cli import arguments, env_setup
from sensorgym.cli.agent_player import policy_for


def add_arguments(parser: argparse.ArgumentParser) -> None:
    arguments.add_env(parser, f"{arguments.OR_PETTINGZOO}; or a .demo file")
    arguments.add_policy(parser, "the expert, else random", "keyboard")
    arguments.add_image_order(parser)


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

    with env_setup.open_env(args, multi_agent=True, view_only=True) as env:
        inspect(env, policy_for(args, env), seed=args.seed)

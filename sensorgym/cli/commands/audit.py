"""Play some episodes, and report what looks wrong in the observations.

It finds elements that never change, are clipped, are badly scaled or repeat another, and tags
and features that were never seen. It also gives each sensor's time per step.
"""

import argparse
import dataclasses
import json
import warnings

from sensorgym._base.warnings import ClippingWarning
from sensorgym.cli import arguments, env_setup
from sensorgym.cli.agent_player import policy_for


def add_arguments(parser: argparse.ArgumentParser) -> None:
    arguments.add_env(parser, arguments.OR_PETTINGZOO)
    arguments.add_policy(parser, "the expert and random in turn")
    arguments.add_count(parser, "--episodes", 10, "default: 10")
    arguments.add_max_steps(parser, 1000)
    parser.add_argument("--json", action="store_true", help="print the report as JSON")


def run(args: argparse.Namespace) -> None:
    from sensorgym.inspector import audit

    warnings.simplefilter("ignore", ClippingWarning)  # The report lists the clipping itself.
    with env_setup.headless(), env_setup.open_env(args, multi_agent=True, view_only=True) as env:
        policy = policy_for(args, env)
        report = audit(
            env, policy, episodes=args.episodes, max_steps=args.max_steps, seed=args.seed
        )
    print(json.dumps(dataclasses.asdict(report), indent=2) if args.json else report)

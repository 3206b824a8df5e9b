"""Play some episodes, and report what looks wrong in the observations.

It finds elements that never change, are clipped, are badly scaled or repeat another, and tags
and features that were never seen. It also gives each sensor's time per step.
"""

import argparse
import dataclasses
import json
import warnings

from sensorgym._base.warnings import ClippingWarning
from sensorgym.cli import shared


def add_arguments(parser: argparse.ArgumentParser) -> None:
    shared.add_env(parser, shared.OR_TEAM)
    shared.add_policy(parser, "the expert and random in turn")
    parser.add_argument(
        "--episodes", type=shared.count, default=10, metavar="N", help="default: 10"
    )
    shared.add_max_steps(parser, 1000)
    parser.add_argument("--json", action="store_true", help="print the report as JSON")


def run(args: argparse.Namespace) -> None:
    from sensorgym.inspector import audit

    warnings.simplefilter("ignore", ClippingWarning)  # The report has them.
    with shared.headless(), shared.opened(args, teams=True, only_shown=True) as env:
        policy = shared.policy(args.policy)
        report = audit(
            env, policy, episodes=args.episodes, max_steps=args.max_steps, seed=args.seed
        )
    print(json.dumps(dataclasses.asdict(report), indent=2) if args.json else report)

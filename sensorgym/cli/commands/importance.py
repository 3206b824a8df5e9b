"""Measure how much return a policy loses without each group of its inputs.

One group at a time is replaced by readings from other moments. All runs share their seeds, so an
input that the policy ignores loses exactly 0.
"""

import argparse
import dataclasses
import json
import sys
from pathlib import Path

from sensorgym._base.text import printable
from sensorgym.cli import arguments, env_setup, user_imports
from sensorgym.cli.onnx_player import add_onnx_arguments, onnx_players


def add_arguments(parser: argparse.ArgumentParser) -> None:
    arguments.add_env(parser, arguments.OR_PETTINGZOO)
    arguments.add_policy(parser, "expert", file="a Unity model")
    parser.add_argument(
        "--by",
        nargs="+",
        default=["sensor"],
        metavar="GROUP",
        help="sensor, tag, frame, or patterns of labels such as 'rays.*.food*' (default: sensor)",
    )
    arguments.add_count(parser, "--episodes", 20, "a group (default: 20)")
    arguments.add_max_steps(parser, 1000)
    parser.add_argument("--agent", help="in a team, whose inputs to replace (default: the first)")
    add_onnx_arguments(parser)
    parser.add_argument("--json", action="store_true", help="print the report as JSON")
    parser.add_argument("-o", "--output", metavar="FILE", help="also save a chart, as a .png file")


def run(args: argparse.Namespace) -> None:
    from sensorgym.inspector import importance
    from sensorgym.inspector.reports.bars import check_png
    from sensorgym.inspector.reports.groups import WAYS

    if args.output is not None:  # Check the path before the episodes, which take long.
        check_png(args.output)
        if not (folder := Path(args.output).parent).is_dir():
            raise FileNotFoundError(f"there is no folder {str(folder)!r} to save the chart in")
    with env_setup.headless(), env_setup.open_env(args, multi_agent=True) as env:
        report = importance(
            env,
            onnx_players(args, env) or user_imports.resolve_policy(args.policy or "expert"),
            by=args.by[0] if len(args.by) == 1 and args.by[0] in WAYS else args.by,
            episodes=args.episodes,
            seed=args.seed,
            max_steps=args.max_steps,
            agent=env_setup.find_agent(env, args.agent),
            progress=True,
        )
    print(json.dumps(dataclasses.asdict(report), indent=2) if args.json else report)
    if args.output is not None:
        report.save_chart(args.output)
        print(printable(f"Saved {args.output}"), file=sys.stderr if args.json else sys.stdout)

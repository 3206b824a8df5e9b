"""Summarise an ML-Agents .demo file or a folder of them, and export it to Minari."""

import argparse

from sensorgym.cli import arguments
from sensorgym.cli.output import print_escaped


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("file", metavar="FILE", help="a .demo file, or a folder of them")
    parser.add_argument(
        "--minari",
        metavar="ID",
        help="save it as this local Minari dataset, such as food/expert-v0",
    )
    parser.add_argument(
        "--partial",
        action="store_true",
        help="of a damaged file, take the records before the damage",
    )
    arguments.add_image_order(parser)


def run(args: argparse.Namespace) -> None:
    from sensorgym.mlagents import describe_demo, export_minari

    try:
        print(describe_demo(args.file, partial=args.partial, image_order=args.image_order))
    except ValueError as error:
        raise ValueError(str(error).replace("partial=True", "--partial")) from error
    if args.minari is not None:
        dataset = export_minari(
            args.file, args.minari, partial=args.partial, image_order=args.image_order
        )
        print_escaped(
            f"Saved the Minari dataset {args.minari}. Episodes: {dataset.total_episodes:,}, "
            f"steps: {dataset.total_steps:,}, in {dataset.storage.data_path.parent}"
        )

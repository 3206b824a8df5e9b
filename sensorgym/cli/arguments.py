"""The command-line arguments that several commands share."""

import argparse
import contextlib
import functools

OR_PETTINGZOO = (
    "; or a PettingZoo id; or module:function, which makes a Gymnasium or PettingZoo env"
)


def add_env(parser: argparse.ArgumentParser, more_help: str = "") -> None:
    """Add ENV, ``--sensors`` and ``--import``."""
    parser.add_argument(
        "env",
        metavar="ENV",
        help=f"a Gymnasium id, or module:Id to import a module first{more_help}",
    )
    parser.add_argument(
        "--sensors",
        metavar="FILE",
        help="a sensor file (default: the env's default_sensors, else its own observation)",
    )
    parser.add_argument(
        "--import",
        dest="imports",
        action="append",
        default=[],
        metavar="MODULE",
        help="import this first, so that the sensor file may name its classes; may be repeated",
    )


def add_policy(
    parser: argparse.ArgumentParser,
    default: str,
    *more_choices: str,
    file: str = "an exported agent",
) -> None:
    """Add ``--policy``, ``--statistics`` and ``--seed``."""
    names = ", ".join((*more_choices, "random", "expert", f"{file} FILE.onnx"))
    parser.add_argument("--policy", help=f"{names}, or module:function (default: {default})")
    add_statistics(parser)
    seed = functools.partial(_int_at_least, minimum=0)
    parser.add_argument("--seed", type=seed, default=0, help="of the first episode (default: 0)")


def add_statistics(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--statistics", metavar="FILE", help="the policy's statistics, for sensors with normalize"
    )


def add_count(parser: argparse.ArgumentParser, option: str, default: int | None, text: str) -> None:
    """Add an option that takes a whole number of at least 1. ``text`` is its help."""
    parser.add_argument(option, type=positive_int, default=default, metavar="N", help=text)


def add_max_steps(parser: argparse.ArgumentParser, default: int, when: str = "") -> None:
    help_text = f"where to cut an episode short{when} (default: {default})"
    add_count(parser, "--max-steps", default, help_text)


def add_image_order(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--image-order",
        choices=("chw", "hwc"),
        help="how a recording stores uncompressed images: chw from Unity's package 4.0.1 on, "
        "hwc from 3.0 to 4.0.0",
    )


def add_rescale(parser: argparse.ArgumentParser, help_text: str) -> None:
    """Add ``--rescale`` and ``--no-rescale``. With neither, the value is None."""
    help_text += " (default: yes, as serve has them)"
    parser.add_argument("--rescale", action=argparse.BooleanOptionalAction, help=help_text)


def positive_int(text: str) -> int:
    return _int_at_least(text, 1)


def _int_at_least(text: str, minimum: int) -> int:
    with contextlib.suppress(ValueError):
        if int(text) >= minimum:
            return int(text)
    raise argparse.ArgumentTypeError(
        f"must be a whole number of at least {minimum}, found {text!r}"
    )

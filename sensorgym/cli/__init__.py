"""The ``sensorgym`` command line.

The package ``commands`` has one module for each command. The other modules are their helpers.
"""

import argparse
import contextlib
import io
import os
import sys
import warnings
from collections.abc import Sequence
from typing import NoReturn

import gymnasium as gym

from sensorgym import __version__
from sensorgym._base import checks
from sensorgym._base.text import printable
from sensorgym.cli.commands import COMMANDS
from sensorgym.cli.output import print_problem

# The errors that bad input causes. Any other error is a bug, and is shown with its traceback.
_BAD_INPUT = (ValueError, TypeError, OSError, ImportError, RuntimeError, gym.error.Error)


class _Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        self.exit(2, f"{self.prog}: error: {printable(message)}\nSee '{self.prog} --help'.\n")


def main(argv: Sequence[str] | None = None) -> int:
    """Run a command, and return its exit status: 0, 1 for bad input, or 2 for bad usage."""
    try:
        args = _parse(sys.argv[1:] if argv is None else list(argv))
    except SystemExit as exit_request:
        return int(exit_request.code or 0)
    os.environ.setdefault("PYGAME_HIDE_SUPPORT_PROMPT", "1")
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")
    try:
        with warnings.catch_warnings():
            warnings.showwarning = lambda message, *_, **__: print_problem("warning", message)
            args.run(args)
            sys.stdout.flush()
    except KeyboardInterrupt:
        return 130
    except BrokenPipeError:  # The output was piped to a program that stopped reading, like head.
        with contextlib.suppress(OSError):
            sys.stdout.close()
    except (*_BAD_INPUT, MemoryError) as error:
        if args.traceback:
            raise
        has_file = isinstance(error, OSError) and error.filename is not None
        print_problem("error", f"{error.filename}: {error.strerror}" if has_file else error)  # type: ignore[union-attr]
        return 1
    return 0


def _parse(argv: list[str]) -> argparse.Namespace:
    parser = _Parser(prog="sensorgym", description="See what an agent's sensors see.")
    parser.add_argument("--version", action="version", version=f"sensorgym {__version__}")
    commands = parser.add_subparsers(dest="command", required=True, metavar="COMMAND")
    for name, module in COMMANDS.items():
        summary = module.__doc__ or ""
        subparser = commands.add_parser(name, help=summary.splitlines()[0], description=summary)
        module.add_arguments(subparser)
        subparser.add_argument("--traceback", action="store_true", help="show where an error arose")
        subparser.set_defaults(run=module.run)
    if argv and argv[0] not in COMMANDS and not argv[0].startswith("-"):
        parser.error(f"there is no command {argv[0]!r}.{checks.closest(argv[0], COMMANDS)}")
    args, unknown = parser.parse_known_args(argv or ["--help"])
    for argument in unknown:
        subparser = commands.choices[args.command]
        if argument.startswith("-"):
            hint = checks.closest(argument.partition("=")[0], subparser._option_string_actions)
            subparser.error(f"there is no option {argument!r}.{hint}")
        subparser.error(f"unexpected argument {argument!r}")
    return args

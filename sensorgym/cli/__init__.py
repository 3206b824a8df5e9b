"""The command line, ``sensorgym``."""

import argparse
import contextlib
import io
import os
import re
import sys
import warnings
from collections.abc import Sequence
from typing import Any, NoReturn

import gymnasium as gym

from sensorgym import __version__
from sensorgym._base import checks
from sensorgym._base.text import printable
from sensorgym.cli.commands import COMMANDS

# What bad input raises. Anything else is a fault in some code, and keeps its traceback.
_BAD_INPUT = (ValueError, TypeError, OSError, ImportError, RuntimeError, gym.error.Error)


class _Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        self.exit(2, f"{self.prog}: error: {printable(message)}\nSee '{self.prog} --help'.\n")


def main(argv: Sequence[str] | None = None) -> int:
    """Run a command, and return its exit status: 0, 1 for bad input, or 2 for bad usage."""
    try:
        args = _parse(sys.argv[1:] if argv is None else list(argv))
    except SystemExit as stop:
        return int(stop.code or 0)
    os.environ.setdefault("PYGAME_HIDE_SUPPORT_PROMPT", "1")
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")
    try:
        with warnings.catch_warnings():
            warnings.showwarning = _show_warning
            args.run(args)
            sys.stdout.flush()
    except KeyboardInterrupt:
        return 130
    except BrokenPipeError:  # The reader has seen enough, as head does.
        with contextlib.suppress(OSError):
            sys.stdout.close()
    except (*_BAD_INPUT, MemoryError) as error:
        if args.traceback:
            raise
        named = isinstance(error, OSError) and error.filename is not None
        _say("error", f"{error.filename}: {error.strerror}" if named else error)  # type: ignore[union-attr]
        return 1
    return 0


def _parse(argv: list[str]) -> argparse.Namespace:
    parser = _Parser(prog="sensorgym", description="See what an agent's sensors see.")
    parser.add_argument("--version", action="version", version=f"sensorgym {__version__}")
    commands = parser.add_subparsers(dest="command", required=True, metavar="COMMAND")
    for name, module in COMMANDS.items():
        summary = module.__doc__ or ""
        own = commands.add_parser(name, help=summary.splitlines()[0], description=summary)
        module.add_arguments(own)
        own.add_argument("--traceback", action="store_true", help="show where an error arose")
        own.set_defaults(run=module.run)
    if argv and argv[0] not in COMMANDS and not argv[0].startswith("-"):
        parser.error(f"there is no command {argv[0]!r}.{checks.closest(argv[0], COMMANDS)}")
    args, unknown = parser.parse_known_args(argv or ["--help"])
    for word in unknown:
        own = commands.choices[args.command]
        if word.startswith("-"):
            hint = checks.closest(word.partition("=")[0], own._option_string_actions)
            own.error(f"there is no option {word!r}.{hint}")
        own.error(f"unexpected argument {word!r}")
    return args


def _show_warning(message: Warning | str, *_: Any, **__: Any) -> None:
    _say("warning", message)


def _say(kind: str, message: object) -> None:
    words = re.sub(r"\x1b\[\d+m(WARN: )?", "", str(message))  # Gymnasium colours its warnings.
    line = printable(" ".join(words.split())) or type(message).__name__
    print(f"sensorgym: {kind}: {line}", file=sys.stderr)

"""Prints text that may hold names from the user's files, with control characters escaped."""

import re
import sys

from sensorgym._base.text import printable


def print_escaped(line: str) -> None:
    print(printable(line))


def print_problem(kind: str, message: object) -> None:
    """Print an error or a warning to stderr, on one line."""
    text = re.sub(r"\x1b\[\d+m(WARN: )?", "", str(message))  # Gymnasium colours its warnings.
    line = printable(" ".join(text.split())) or type(message).__name__
    print(f"sensorgym: {kind}: {line}", file=sys.stderr)

"""Finds the frames of a stack, and the rows of a table, in a spec's labels."""

import re
from collections.abc import Sequence

_TIME = re.compile(r"(.*?)((?:\[t(?:-\d+)?\])+)", re.DOTALL)


def split_frames(labels: Sequence[str]) -> tuple[list[str], list[str]]:
    """The times of the frames, oldest first, and the labels of one frame.

    Labels that are not those of a stack make one frame, whose time is empty.
    """
    matches = [match for label in labels if (match := _TIME.fullmatch(label))]
    pairs = [(match[2], match[1]) for match in matches]
    times, names = (len(pairs) == len(labels) and _product(pairs)) or ([""], list(labels))
    return [time[1:-1].replace("][", ", ") for time in times], names


def split_table(labels: Sequence[str]) -> tuple[list[str], list[str]] | None:
    """The rows and columns, if the labels read ``row.column`` as those of tagged rays do."""
    # A ray's name may hold a decimal point.
    parts = [re.fullmatch(r"(.+?)\.(?!\d+(?:[.#_]|$))(.+)", label, re.DOTALL) for label in labels]
    pairs = [(match[1], match[2]) for match in parts if match]
    found = _product(pairs) if len(pairs) == len(labels) else None
    return found if found and len(found[1]) > 1 else None


def _product(pairs: list[tuple[str, str]]) -> tuple[list[str], list[str]] | None:
    outer, inner = (list(dict.fromkeys(side)) for side in zip(*pairs, strict=True))
    fits = len(pairs) == len(outer) * len(inner) and pairs == [(a, b) for a in outer for b in inner]
    return (outer, inner) if fits else None

"""Text that is safe to print."""

from collections.abc import Sequence


def printable(text: str) -> str:
    """One line of text with its control characters escaped, as in ``\\n`` and ``\\x1b``.

    A name from a file or an env must not act on the terminal, or pass for a line of ours.
    """
    if text.isprintable():
        return text
    return "".join(c if c.isprintable() else ascii(c)[1:-1] for c in text)


def rounded(value: float, digits: int) -> str:
    """A number with so many significant digits, and no exponent unless it is extreme."""
    return f"{float(f'{value:.{digits}g}'):.12g}"


def table(rows: Sequence[Sequence[str]]) -> list[str]:
    """The lines of a table whose first column has names, and whose others have numbers."""
    first, *others = (max(map(len, column)) for column in zip(*rows, strict=True))
    return ["  ".join([name.ljust(first), *map(str.rjust, cells, others)]) for name, *cells in rows]

"""`Declared`, the base of all declarations, and those of maps: `Segments`, `Tiles`, `Pixels`."""

import enum
from collections.abc import Iterable, Sequence, Set
from dataclasses import KW_ONLY, dataclass
from typing import Any

from sensorgym._base import checks
from sensorgym._base.descriptions import Description
from sensorgym.scene.adapters.arguments import is_pair
from sensorgym.scene.colors import check_color
from sensorgym.sources.paths import check_source


def _check_origin(owner: str, field: str, value: Any) -> tuple[float, ...]:
    if not is_pair(value):
        raise TypeError(f"{owner}: {field} must be (x, y), found {checks.show(value)}")
    return tuple(checks.number(owner, field, part) for part in value)


def tile_value(value: Any) -> Any:
    """Normalise a tile or a field for comparison: an Enum becomes its value, and bytes text."""
    value = value.value if isinstance(value, enum.Enum) else value
    return value.decode() if isinstance(value, bytes) else value


def plain_values(values: Any) -> tuple[Any, ...]:
    """Apply `tile_value` to one value, or to a tuple or set of them, and return a tuple."""
    if isinstance(values, Set):
        values = tuple(sorted(values, key=repr))
    return tuple(map(tile_value, values if type(values) is tuple else [values]))


def is_path(value: Any) -> bool:
    """Whether a value is a path, such as ``"env.team"``, and not literal text."""
    return isinstance(value, str) and value.startswith(("env.", "info.", "obs."))


def check_values(owner: str, field: str, given: Any) -> tuple[Any, ...]:
    """Check one or more values that a tile or a field will be compared with."""
    values = plain_values(given)
    checks.count(owner, f"the number of items in {field}", len(values))
    for value in values:
        is_container = isinstance(value, Iterable) and not isinstance(value, str | tuple)
        if callable(value) or is_container:
            raise TypeError(
                f"{owner}: {field} must be a value or a list of them, found {checks.show(given)}"
            )
    return values


@dataclass(frozen=True, repr=False)
class Declared(Description, abstract=True):
    """A source of plain data, and the shapes that it stands for."""

    read: Any

    def __post_init__(self) -> None:
        super().__post_init__()
        self._check_read()

    def _check_read(self) -> None:
        self._check(check_source, "read")


@dataclass(frozen=True, repr=False)
class Segments(Declared):
    """Thin lines. A line is a list of two or more points, or ``(x1, y1, x2, y2)``.

    Args:
        read: The source of one line or of a list of lines.
        closed: Whether each line runs on from its last point to its first.
    """

    _: KW_ONLY
    closed: bool = False

    def __post_init__(self) -> None:
        super().__post_init__()
        self._check(checks.flag, "closed")


@dataclass(frozen=True, repr=False)
class Tiles(Declared):
    """The cells of a tile map that hold certain values. A change is seen at once.

    Args:
        read: The source of ``tiles[row][column]``: an array, lists, or lines of text.
        values: The value, or the values, of the solid cells. A cell of text that spells a number,
            as from ``csv.reader``, is that number too. In lines of text, each character of a
            value is a value, but a word in a list of values is never split.
        cell_size: The side of a cell.
        origin: Where the anchor of the first cell is.
        axes: ``"yx"`` for ``tiles[row][column]``, or ``"xy"`` for ``grid[x, y]``.
        anchor: ``"topleft"``, a cell's corner of least x and y, or its ``"center"``, which suits
            positions that are indices of cells.
    """

    values: Any
    cell_size: float
    _: KW_ONLY
    origin: Sequence[float] = (0, 0)
    axes: str = "yx"
    anchor: str = "topleft"

    def __post_init__(self) -> None:
        super().__post_init__()
        self._check(check_values, "values")
        for path in filter(is_path, self.values):
            raise TypeError(
                f"{self._owner}: values must be the tiles' values themselves, such as 1 or '#', "
                f"found the path {path!r}"
            )
        self._check(checks.positive, "cell_size")
        self._check(_check_origin, "origin")
        self._check(checks.choice, "axes", options=("yx", "xy"))
        self._check(checks.choice, "anchor", options=("center", "topleft"))


@dataclass(frozen=True, repr=False)
class Pixels(Declared):
    """The pixels of a Surface that have one colour, and are not wholly transparent.

    A change is seen at once, because the Surface is compared with a copy at every step.

    Args:
        read: The source of the Surface.
        color: Red, green and blue from 0 to 255, ``"#rrggbb"`` or one of pygame's names.
        tolerance: How far each channel may differ, as in a JPEG.
        origin: The Surface's top left corner.
        static: Whether it is read only at reset, which saves that comparison.
    """

    color: Any
    _: KW_ONLY
    tolerance: int = 0
    origin: Sequence[float] = (0, 0)
    static: bool = False

    def __post_init__(self) -> None:
        super().__post_init__()
        if isinstance(self.color, str):  # pygame's green, gray and purple are not those of CSS.
            import pygame

            with checks.naming(f"{self._owner}: color must be pygame's, found {self.color!r}"):
                self._set("color", tuple(pygame.Color(self.color)))
        self._check(check_color, "color")
        self._check(checks.count, "tolerance", least=0)
        self._check(checks.flag, "static")
        self._check(_check_origin, "origin")

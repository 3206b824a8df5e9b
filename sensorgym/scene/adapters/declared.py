"""Says what shapes a game's plain data stands for, for `PygameScene`."""

import enum
from collections.abc import Sequence
from dataclasses import KW_ONLY, dataclass
from typing import Any

from sensorgym import _checks
from sensorgym._descriptions import Description
from sensorgym.scene.adapters.inputs import Value, check_place, check_value
from sensorgym.scene.colors import check_color
from sensorgym.sources import Source, check_source


def _check_extent(owner: str, field: str, value: Any, pair: bool = True) -> Any:
    value = check_value(owner, field, value, pair)
    for part in value if isinstance(value, tuple) else (value,):
        if isinstance(part, float):
            _checks.positive(owner, field, part)
    return value


def _check_origin(owner: str, field: str, value: Any) -> tuple[float, ...]:
    if not hasattr(value, "__len__") or len(value) != 2:
        raise TypeError(f"{owner}: {field} must be (x, y), found {_checks.show(value)}")
    return tuple(_checks.number(owner, field, part) for part in value)


def tile_value(value: Any) -> Any:
    """What a tile is compared by: an Enum's value, and bytes as text."""
    value = value.value if isinstance(value, enum.Enum) else value
    return value.decode() if isinstance(value, bytes) else value


@dataclass(frozen=True, repr=False)
class Declared(Description, abstract=True):
    """A source of plain data, and the shapes that it stands for."""

    read: Any

    def __post_init__(self) -> None:
        super().__post_init__()
        self._check(check_place if isinstance(self, Circles | Boxes) else check_source, "read")


@dataclass(frozen=True, repr=False)
class Circles(Declared):
    """A circle about each point.

    A point is a pair of numbers, a vector, or a dict or object with ``x`` and ``y``.

    Args:
        read: The source of one point or of many, or a pair of sources for x and y.
        radius: A number, or the source of one radius or of one for each point.
    """

    radius: float | Source

    def __post_init__(self) -> None:
        super().__post_init__()
        self._check(_check_extent, "radius", pair=False)


@dataclass(frozen=True, repr=False)
class Boxes(Declared):
    """An upright box at each point. Points are as for `Circles`.

    Args:
        read: The source of one point or of many, or a pair of sources for x and y.
        size: A side, or (width, height); or the source of that, or of a pair for each point.
        anchor: Whether a point is the box's ``"center"`` or its ``"topleft"``.
    """

    size: Value
    _: KW_ONLY
    anchor: str = "center"

    def __post_init__(self) -> None:
        super().__post_init__()
        self._check(_check_extent, "size")
        self._check(_checks.choice, "anchor", options=("center", "topleft"))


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
        self._check(_checks.flag, "closed")


@dataclass(frozen=True, repr=False)
class Tiles(Declared):
    """The cells of a tile map that hold certain values. A change is seen at once.

    Args:
        read: The source of ``tiles[row][column]``: an array, lists, or lines of text.
        values: The value, or the values, of the solid cells. In text, each character counts.
        cell_size: The side of a cell.
        origin: The map's top left corner.
    """

    values: Any
    cell_size: float
    _: KW_ONLY
    origin: Sequence[float] = (0, 0)

    def __post_init__(self) -> None:
        super().__post_init__()
        values = self.values
        if isinstance(values, set | frozenset):
            values = tuple(sorted(values, key=repr))
        self._set("values", tuple(map(tile_value, values if type(values) is tuple else [values])))
        _checks.count(self._owner, "the number of values", len(self.values))
        self._check(_checks.positive, "cell_size")
        self._check(_check_origin, "origin")


@dataclass(frozen=True, repr=False)
class Pixels(Declared):
    """The pixels of a Surface that have one colour, and are not wholly transparent.

    Another Surface is seen at once. Drawing on the same one is seen at the next reset.

    Args:
        read: The source of the Surface.
        color: Red, green and blue from 0 to 255, ``"#rrggbb"`` or one of pygame's names.
        tolerance: How far each channel may differ, as in a JPEG.
        origin: The Surface's top left corner.
    """

    color: Any
    _: KW_ONLY
    tolerance: int = 0
    origin: Sequence[float] = (0, 0)

    def __post_init__(self) -> None:
        super().__post_init__()
        if isinstance(self.color, str):  # pygame's green, gray and purple are not those of CSS.
            import pygame

            with _checks.naming(f"{self._owner}: color must be pygame's, found {self.color!r}"):
                self._set("color", tuple(pygame.Color(self.color)))
        self._check(check_color, "color")
        self._check(_checks.count, "tolerance", least=0)
        self._check(_check_origin, "origin")

"""`Declared`, the base of all declarations, and those of maps: `Tiles` and `Pixels`."""

import enum
from collections.abc import Iterable, Sequence, Set
from dataclasses import KW_ONLY, dataclass
from typing import Any

from sensorgym._base import checks
from sensorgym._base.descriptions import Description
from sensorgym.scene.adapters.arguments import Value, check_position, is_pair
from sensorgym.scene.colors import check_color
from sensorgym.sources.fields import is_field
from sensorgym.sources.paths import check_source

_BUILT_IN = {"velocity": "velocity=", "relative_velocity": "velocity=", "heading": "angle="}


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


def _check_tile_values(owner: str, field: str, given: Any) -> tuple[Any, ...]:
    values = check_values(owner, field, given)
    for path in filter(is_path, values):
        raise TypeError(
            f"{owner}: {field} must be the tiles' values themselves, such as 1 or '#', found the "
            f"path {path!r}"
        )
    return values


def _check_cell_size(owner: str, field: str, value: Any) -> float | tuple[float, ...]:
    if is_pair(value):
        return tuple(checks.positive(owner, f"each side of {field}", side) for side in value)
    return checks.positive(owner, field, value)


def check_feature_name(owner: str, field: str, name: Any) -> str:
    """Check the name of a feature that the user declares."""
    if not (name and isinstance(name, str)) or is_field(name):
        raise TypeError(f"{owner}: {field} must be a name, found {name!r}")
    if name in _BUILT_IN:
        raise ValueError(
            f"{owner}: the feature {name!r} is built in. Declare it with {_BUILT_IN[name]}"
        )
    return name


@dataclass(frozen=True, repr=False)
class Declared(Description, abstract=True):
    """A source of plain data, and the shapes that it stands for."""

    read: Any
    _: KW_ONLY
    static: bool = False

    def __post_init__(self) -> None:
        super().__post_init__()
        self._check(checks.flag, "static")
        self._check_read()

    def _check_read(self) -> None:
        self._check(check_source, "read")


@dataclass(frozen=True, repr=False)
class Tiles(Declared):
    """The solid cells of a tile map. A change is seen at once.

    Args:
        read: The source of ``tiles[row][column]``: an array, lists, or lines of text. It may also
            give a dict from (x, y), a set of those, or a tile layer of pytmx.
        values: The value, or the values, of the solid cells. A cell of text that spells a number,
            as from ``csv.reader``, is that number too. If the map is lines of text, ``"#X"`` means
            ``#`` or ``X``.
        cell_size: The side of a cell, or its (width, height). It must be given.
        empty: Without ``values``, a cell is empty if it holds this, None or only spaces. All
            other cells are solid. By default it is 0, and a map that holds −1 or text raises.
        origin: Where the anchor of the cell (0, 0) is. For a map that scrolls, it is a source or a
            pair for x and y.
        axes: ``"yx"`` for ``tiles[row][column]``, or ``"xy"`` for ``grid[x, y]``.
        anchor: ``"topleft"``, a cell's corner of least x and y, or its ``"center"``, which suits
            positions that are indices of cells.
        feature: A name under which sensors read the number that each solid cell holds.
        static: Whether the cells are read only at reset. The origin is still read at every step.

    Examples:
        >>> from sensorgym.scene import PygameScene, Tiles
        >>> from sensorgym.sensors import GridSensor, SensorSuite
        >>> food = Tiles("info.food", cell_size=1, anchor="center", feature="level")
        >>> grid = GridSensor(["food"], 1, 3, cell_size=1, rotate=False, features=["level"])
        >>> suite = SensorSuite(grid, scene=PygameScene("info.me", {"food": food}))
        >>> suite.reset(info={"me": (1, 0), "food": [[2, 0, 5]]})[..., 1]
        array([[2., 0., 5.]], dtype=float32)
    """

    values: Any = None
    cell_size: Any = None
    _: KW_ONLY
    empty: Any = None
    origin: Value = (0, 0)
    axes: str = "yx"
    anchor: str = "topleft"
    feature: str | None = None

    def __post_init__(self) -> None:
        super().__post_init__()
        self._check(_check_tile_values, "values", "empty")
        if self.values is not None and self.empty is not None:
            raise ValueError(
                f"{self._owner}: values says which cells are solid, so empty must be left out, "
                f"found values={self.values} and empty={self.empty}"
            )
        if self.cell_size is None:
            raise TypeError(
                f"{self._owner} needs cell_size=, the side of a cell. The argument after the "
                "source is values, which may be left out: Tiles('env.level', cell_size=32)."
            )
        self._check(_check_cell_size, "cell_size")
        self._check(check_position, "origin")
        self._check(check_feature_name, "feature")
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

    def __post_init__(self) -> None:
        super().__post_init__()
        if isinstance(self.color, str):  # pygame's green, gray and purple are not those of CSS.
            import pygame

            with checks.naming(f"{self._owner}: color must be pygame's, found {self.color!r}"):
                self._set("color", tuple(pygame.Color(self.color)))
        self._check(check_color, "color")
        self._check(checks.count, "tolerance", least=0)
        self._check(_check_origin, "origin")

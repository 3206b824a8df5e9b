"""The declarations of a game's objects: `Circles`, `Boxes`, `Polygons`, `Sprites`, `Segments`."""

from collections.abc import Mapping
from dataclasses import KW_ONLY, dataclass
from numbers import Real
from typing import Any

from sensorgym._base import checks
from sensorgym._base.descriptions import FrozenDict
from sensorgym.scene.adapters.arguments import Value, check_position, check_value, is_pair, listed
from sensorgym.scene.adapters.pygame.declared_maps import check_feature_name
from sensorgym.scene.adapters.pygame.declared_selection import Selected, check_dict
from sensorgym.scene.arguments import show_with_shape
from sensorgym.sources.fields import check_field, is_field
from sensorgym.sources.paths import ROOTS, Source, check_source


def _check_column(owner: str, field: str, value: Any, pair: bool = False) -> Any:
    """Check a field, a source, a number, or a pair of those."""
    if pair and is_pair(value):
        return tuple(_check_column(owner, field, part) for part in value)
    if is_field(value) or (isinstance(value, str) and value.isidentifier() and value not in ROOTS):
        return check_field(owner, field, value)
    if not (isinstance(value, str | Real) or callable(value)):
        raise TypeError(
            f"{owner}: {field} must be a path (a field of each thing, such as '.{field}', or a "
            f"source), a number{' or a pair of those' if pair else ''}, found {checks.show(value)}"
        )
    return check_value(owner, field, value, pair=False)


def _check_vector(owner: str, field: str, value: Any) -> Any:
    if isinstance(value, Real):
        raise TypeError(f"{owner}: {field} must be a path, or a pair for x and y, found {value}")
    return _check_column(owner, field, value, pair=True)


def _check_features(owner: str, field: str, value: Any) -> FrozenDict:
    for name in check_dict(owner, field, value, "{'hp': '.hp'}"):
        check_feature_name(owner, f"each key of {field}", name)
    return FrozenDict({n: _check_column(owner, f"{field}[{n!r}]", it) for n, it in value.items()})


@dataclass(frozen=True, repr=False, kw_only=True)
class Things(Selected, abstract=True):
    """The arguments that all declarations of things share. `Circles` describes them."""

    position: Value | None = None
    angle: float | Source | None = None
    velocity: Value | None = None
    features: Mapping[str, float | Source] | None = None

    def __post_init__(self) -> None:
        super().__post_init__()
        self._check(_check_vector, "position", "velocity")
        self._check(_check_column, "angle", pair=True)
        self._check(_check_features, "features")


@dataclass(frozen=True, repr=False)
class _AtPoints(Things, abstract=True):
    def _check_read(self) -> None:
        self._check(check_position if self.position is None else check_source, "read")


@dataclass(frozen=True, repr=False)
class Circles(_AtPoints):
    """A circle around each thing.

    Without ``position``, a thing is a point: a pair of numbers, a vector, or a dict or object with
    ``x`` and ``y``. Each argument after ``read`` is a field of every thing, such as ``".pos"``; a
    constant; or a source, of one value for all things or of a list with one for each.

    Args:
        read: The source of one thing or of many, or a pair of sources for x and y.
        radius: The radius. 0 makes a point, but a 0 that comes from a source hides the circle.
        position: Where a thing is: a point, or a pair for x and y.
        angle: Which way it faces, in any form that the adapter's ``heading`` may have.
        velocity: A vector in the world's axes, or a pair for x and y.
        features: For each name, the number that sensors read under it.
        where: For each field, the value or values of the things to keep. Text that starts with
            ``env.``, ``info.`` or ``obs.`` is a source of those values. In other text,
            ``{agent}`` and ``{index}`` stand for the agent's name and index.
        of_class: A class, its name, or a list of those. It keeps the things of such a class or of a
            subclass. Classes are compared by name.
        same: A field. It keeps the things in which that equals the observer's own.
        other: A field. It keeps the things in which that differs from the observer's own.
        static: Whether they are read only at reset, for things that never move, change, come or go
            within an episode.

    Examples:
        >>> from sensorgym.scene import Circles, PygameScene
        >>> from sensorgym.sensors import LidarSensor, SensorSuite
        >>> rocks = Circles("info.rocks", ".radius", position=".pos", features={"hp": ".hp"})
        >>> scene = PygameScene("info.me", {"rock": rocks})
        >>> suite = SensorSuite(LidarSensor(1, length=10, features=["hp"]), scene=scene)
        >>> info = {"me": (0, 0), "rocks": [{"pos": (7, 0), "radius": 2, "hp": 3}]}
        >>> suite.explain(suite.reset(info=info))
        {'lidar.ahead.fraction': 0.5, 'lidar.ahead.hp': 3.0}
    """

    radius: float | Source

    def __post_init__(self) -> None:
        super().__post_init__()
        self._check(_check_column, "radius")
        if isinstance(self.radius, float):
            self._check(checks.number, "radius", least=0)


@dataclass(frozen=True, repr=False)
class Boxes(_AtPoints):
    """A box at each thing. Things, and the other arguments, are as for `Circles`.

    Args:
        read: The source of one thing or of many, or a pair of sources for x and y.
        size: A side, or (width, height). With ``angle``, it is (along that direction, across it).
        anchor: Whether a position is the box's ``"center"`` or its ``"topleft"``, the corner of
            least x and y. Either way, a box rotates around its centre.
    """

    size: Value
    _: KW_ONLY
    anchor: str = "center"

    def __post_init__(self) -> None:
        super().__post_init__()
        self._check(_check_column, "size", pair=True)
        for side in listed(self.size):
            if isinstance(side, float):
                checks.positive(self._owner, "size", side)
        self._check(checks.choice, "anchor", options=("center", "topleft"))


def _check_outline(owner: str, field: str, value: Any) -> Any:
    if isinstance(value, str) or callable(value):
        return _check_column(owner, field, value)
    if not isinstance(value, tuple) or len(value) < 3 or not all(map(is_pair, value)):
        raise TypeError(
            f"{owner}: {field} must be a path, or three or more points, "
            f"found {show_with_shape(value)}"
        )
    return tuple(tuple(checks.number(owner, field, part) for part in point) for point in value)


@dataclass(frozen=True, repr=False)
class Polygons(Things):
    """A solid polygon, convex or not, for each thing. Other arguments are as for `Circles`.

    Without ``outline``, the corners are in the world: a thing is a list of them, or ``position``
    gives that list. An ``angle`` is then only a heading, and turns nothing.

    Args:
        read: The source of one thing or of many.
        outline: The corners relative to a thing's position, with x along its ``angle``.
    """

    _: KW_ONLY
    outline: Any = None

    def __post_init__(self) -> None:
        super().__post_init__()
        self._check(_check_outline, "outline")
        if self.outline is None and isinstance(self.position, tuple):
            raise ValueError(
                f"{self._owner}: a position of x and y needs outline=, the corners around it, "
                f"found only position={self.position}"
            )


@dataclass(frozen=True, repr=False)
class Sprites(Things):
    """Sprites and Rects that have extra data. Other arguments are as for `Circles`.

    A game turns a sprite's picture itself, so ``angle`` is only a heading, and turns nothing.
    ``position`` moves the centre of a sprite's rect, for a game that keeps a more exact one.

    Args:
        read: The source of a sprite, or of a list, dict or Group of them.
        mask: Whether a sprite's shape is its ``mask``, or else the opaque part of its ``image``,
            as in ``pygame.sprite.collide_mask``.
        rect: The field that holds the box on which the game collides, such as ``".hitbox"``: a
            Rect, or (x, y, width, height). It takes the place of ``rect`` and ``radius``.
    """

    mask: bool = False
    _: KW_ONLY
    rect: str | None = None

    def __post_init__(self) -> None:
        super().__post_init__()
        self._check(checks.flag, "mask")
        self._check(check_field, "rect")
        if self.mask and self.rect:
            raise ValueError(
                f"{self._owner}: a sprite's shape is either its mask or a box, found mask=True and "
                f"rect={self.rect!r}"
            )


def _check_line(owner: str, field: str, value: Any) -> Any:
    if isinstance(value, tuple) and len(value) in (2, 4):
        return tuple(check_field(owner, f"each part of {field}", part) for part in value)
    return check_field(owner, field, value)


@dataclass(frozen=True, repr=False)
class Segments(Selected):
    """Thin lines. A line is a list of two or more points, or ``(x1, y1, x2, y2)``.

    ``where``, ``of_class``, ``same``, ``other`` and ``static`` are as for `Circles`.

    Args:
        read: The source of one line or of a list of lines; with ``position``, of things.
        closed: Whether each line runs on from its last point to its first.
        position: The field that holds each thing's line; or the fields of its two ends, or of its
            four numbers. The line of the observer's own object is a part of its body.
    """

    _: KW_ONLY
    closed: bool = False
    position: str | tuple[str, ...] | None = None

    def __post_init__(self) -> None:
        super().__post_init__()
        self._check(checks.flag, "closed")
        self._check(_check_line, "position")

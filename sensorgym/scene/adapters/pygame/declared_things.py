"""The declarations of a game's objects: `Circles`, `Boxes`, `Polygons` and `Sprites`."""

from collections.abc import Mapping
from dataclasses import KW_ONLY, dataclass, fields
from numbers import Real
from typing import Any

from sensorgym._base import checks
from sensorgym._base.descriptions import FrozenDict
from sensorgym.scene.adapters.arguments import Value, check_position, check_value, is_pair, listed
from sensorgym.scene.adapters.pygame.declared_maps import Declared, check_values, is_path
from sensorgym.scene.arguments import show_with_shape
from sensorgym.sources.fields import check_field, is_field
from sensorgym.sources.paths import ROOTS, Source, check_source

_BUILT_IN = {"velocity": "velocity=", "relative_velocity": "velocity=", "heading": "angle="}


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


def _check_dict(owner: str, field: str, value: Any, example: str) -> Mapping[Any, Any]:
    if not isinstance(value, Mapping):
        raise TypeError(
            f"{owner}: {field} must be a dict such as {example}, found {checks.show(value)}"
        )
    return value


def _check_features(owner: str, field: str, value: Any) -> FrozenDict:
    for name in _check_dict(owner, field, value, "{'hp': '.hp'}"):
        if not (name and isinstance(name, str)) or is_field(name):
            raise TypeError(f"{owner}: each key of {field} must be a name, found {name!r}")
        if name in _BUILT_IN:
            raise ValueError(
                f"{owner}: the feature {name!r} is built in. Declare it with {_BUILT_IN[name]}"
            )
    return FrozenDict({n: _check_column(owner, f"{field}[{n!r}]", it) for n, it in value.items()})


def _check_where(owner: str, field: str, value: Any) -> FrozenDict:
    checked = {}
    for key, wanted in _check_dict(owner, field, value, "{'.kind': 'rock'}").items():
        if isinstance(key, str) and key.partition(".")[0] in ROOTS:
            check_source(owner, f"each key of {field}", key)
        else:
            check_field(owner, f"each key of {field}", key)
        values = check_values(owner, f"{field}[{key!r}]", wanted)
        for path in filter(is_path, values):
            check_source(owner, f"{field}[{key!r}]", path)
        checked[key] = values[0] if len(values) == 1 and type(values[0]) is not tuple else values
    return FrozenDict(checked)


@dataclass(frozen=True, repr=False, kw_only=True)
class Things(Declared, abstract=True):
    """The arguments that all declarations of things share. `Circles` describes them."""

    position: Value | None = None
    angle: float | Source | None = None
    velocity: Value | None = None
    features: Mapping[str, float | Source] | None = None
    where: Mapping[str, Any] | None = None

    def __post_init__(self) -> None:
        super().__post_init__()
        self._check(_check_vector, "position", "velocity")
        self._check(_check_column, "angle", pair=True)
        self._check(_check_features, "features")
        self._check(_check_where, "where")

    def _settings(self) -> dict[str, Any]:
        """The settings in the order of the signature: positional ones, then keyword-only ones."""
        keyword_only = {field.name for field in fields(self) if field.kw_only}
        return dict(sorted(super()._settings().items(), key=lambda item: item[0] in keyword_only))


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
        static: Whether they are read only at reset, for sprites that never move, change, come or
            go within an episode.
    """

    mask: bool = False
    _: KW_ONLY
    static: bool = False

    def __post_init__(self) -> None:
        super().__post_init__()
        self._check(checks.flag, "mask", "static")

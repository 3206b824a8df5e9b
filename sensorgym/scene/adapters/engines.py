"""The adapters, as descriptions. Binding one imports its engine."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import KW_ONLY, dataclass
from typing import Any

from sensorgym import _checks
from sensorgym._descriptions import FrozenDict
from sensorgym._extras import require
from sensorgym._feed import Feed
from sensorgym.scene.adapters.declared import Boxes, Circles, Declared
from sensorgym.scene.adapters.inputs import Value, check_place, check_value
from sensorgym.scene.worlds import SceneAdapter, World
from sensorgym.sources import Source, check_source

_NO_TAGS = FrozenDict({})


def listed(value: Any) -> tuple[Any, ...]:
    """An argument that is one item or a list of them, as a tuple."""
    return value if isinstance(value, tuple) else (value,)


def _check_each(owner: str, field: str, value: Any, each: Callable[..., Any]) -> Any:
    checked = tuple(each(owner, field, item) for item in listed(value))
    return checked if isinstance(value, tuple) else checked[0]


def _check_tags(owner: str, field: str, value: Any, each: Callable[..., Any]) -> FrozenDict:
    if not isinstance(value, Mapping) or not all(tag and isinstance(tag, str) for tag in value):
        raise TypeError(
            f"{owner}: {field} must be a dict from each tag's name to the things that carry it, "
            f"found {_checks.show(value)}"
        )
    return FrozenDict(
        {tag: _check_each(owner, f"{field}[{tag!r}]", item, each) for tag, item in value.items()}
    )


def _check_things(owner: str, field: str, value: Any) -> Any:
    if isinstance(value, Declared | Mapping):
        return Declared._from_record(value)
    return check_source(owner, field, value)


def _check_name(owner: str, field: str, value: Any) -> str:
    if not isinstance(value, str):
        raise TypeError(f"{owner}: {field} must be a name, found {_checks.show(value)}")
    return value


@dataclass(frozen=True, repr=False)
class PygameScene(SceneAdapter):
    """The world of a pygame game, with y down. Only the things under ``tags`` are in it.

    Things are Rects, sprites (anything with a ``rect``; a circle if it has a ``radius``), Masks,
    and lists, dicts and Groups of them. Plain data is declared with `Circles`, `Boxes`,
    `Segments`, `Tiles` or `Pixels`. Another Mask is seen at once, and a change to the same one
    at the next reset.

    Args:
        observer: The source of a Rect, a sprite or a point; a pair of sources for x and y; or
            `Circles` or `Boxes` of one point. Where that very object is among the tagged
            things, it is the observer's own body.
        tags: For each tag, the source of its things, or a list of sources.
        heading: The source of a direction vector, of degrees anticlockwise on screen from +x, or
            of an Enum or string such as ``UP``. A zero vector keeps the last heading.
        clockwise: Whether the angle turns clockwise.
        radians: Whether the angle is in radians.
        zero: Where the angle 0 points: ``"right"``, ``"up"``, ``"left"`` or ``"down"``.
    """

    observer: Value | Circles | Boxes
    tags: Mapping[str, Source | Declared | Sequence[Source | Declared]] = _NO_TAGS
    heading: Value | None = None
    _: KW_ONLY
    clockwise: bool = False
    radians: bool = False
    zero: str = "right"

    def __post_init__(self) -> None:
        super().__post_init__()
        declared = isinstance(self.observer, Declared | Mapping)
        self._check(_check_things if declared else check_place, "observer")
        if declared and not isinstance(self.observer, Circles | Boxes):
            raise TypeError(
                f"{self._owner}: observer must be a source, Circles or Boxes, found {self.observer}"
            )
        self._check(_check_tags, "tags", each=_check_things)
        self._check(check_value, "heading")
        self._check(_checks.flag, "clockwise", "radians")
        self._check(_checks.choice, "zero", options=("right", "up", "left", "down"))

    def _bind(self, feed: Feed) -> World:
        from sensorgym.scene.adapters.pygame_world import PygameWorld

        return PygameWorld(feed, self)


@dataclass(frozen=True, repr=False)
class PhysicsScene(SceneAdapter, abstract=True):
    """The options that `PymunkScene` and `Box2DScene` share."""

    _: KW_ONLY
    exclude: Source | Sequence[Source] = ()
    y_down: bool = False

    def __post_init__(self) -> None:
        super().__post_init__()
        self._check(check_source, "observer")
        self._check(_check_tags, "tags", each=check_source)
        self._check(_check_each, "exclude", each=check_source)
        self._check(_checks.flag, "y_down")


@dataclass(frozen=True, repr=False)
class PymunkScene(PhysicsScene):
    """Every shape of a pymunk space, tagged or not.

    Things are bodies, shapes, anything with a ``shape`` or else a ``body``, and lists and dicts of
    them.

    Args:
        space: The source of the space.
        observer: The source of a body. Sensors look along its +x. It and the dynamic bodies
            jointed to it, directly or through each other, are the observer's own body.
        tags: For each tag, the source of its things, or a list of sources. A shape's tag goes
            before its body's, and an earlier tag before a later one.
        exclude: The source, or the sources, of things that no sensor sees.
        y_down: True if the game draws y down the screen. It mirrors left and right.
    """

    space: Source
    observer: Source
    tags: Mapping[str, Source | Sequence[Source]] = _NO_TAGS

    def __post_init__(self) -> None:
        super().__post_init__()
        self._check(check_source, "space")

    def _bind(self, feed: Feed) -> World:
        require("pymunk", "pymunk")
        from sensorgym.scene.adapters.bodies import BodyWorld
        from sensorgym.scene.adapters.pymunk_world import PymunkSurvey

        return BodyWorld(feed, self, self.space, PymunkSurvey)


@dataclass(frozen=True, repr=False)
class Box2DScene(PhysicsScene):
    """Every fixture of the active bodies of a Box2D world, tagged or not.

    It takes the arguments of `PymunkScene`, with fixtures in place of shapes.

    Args:
        world: The source of the ``b2World``.
    """

    world: Source
    observer: Source
    tags: Mapping[str, Source | Sequence[Source]] = _NO_TAGS

    def __post_init__(self) -> None:
        super().__post_init__()
        self._check(check_source, "world")

    def _bind(self, feed: Feed) -> World:
        require("Box2D", "box2d")
        from sensorgym.scene.adapters.bodies import BodyWorld
        from sensorgym.scene.adapters.box2d_world import Box2DSurvey

        return BodyWorld(feed, self, self.world, Box2DSurvey)


@dataclass(frozen=True, repr=False)
class MujocoScene(SceneAdapter):
    """Every visible geom of a MuJoCo model, for rays and lidar in 3-D.

    Args:
        observer: A body's name, in which ``{agent}`` stands for the agent's; or a function of a
            `Step` that gives it. Ahead is the body's +x and up its +z. Its whole kinematic tree
            is the observer's own body.
        tags: For each tag, the name of a geom or body, or a list of names. A body stands for
            its geoms and those of the bodies below it, unless they have a tag of their own.
        data: The source of the ``MjData``.
    """

    observer: Source
    tags: Mapping[str, str | Sequence[str]] = _NO_TAGS
    _: KW_ONLY
    data: Source = "env.data"

    def __post_init__(self) -> None:
        super().__post_init__()
        if not callable(self.observer):
            self._check(_check_name, "observer")
        self._check(_check_tags, "tags", each=_check_name)
        self._check(check_source, "data")

    def _bind(self, feed: Feed) -> World:
        require("mujoco", "mujoco")
        from sensorgym.scene.adapters.mujoco_world import MujocoWorld

        return MujocoWorld(feed, self)

"""`PygameScene`."""

from collections.abc import Mapping, Sequence
from dataclasses import KW_ONLY, dataclass
from typing import Any

from sensorgym._base import checks
from sensorgym._base.descriptions import from_record
from sensorgym.scene._geometry.storage.bounds import check_bounds, check_edges
from sensorgym.scene.adapter import SceneAdapter
from sensorgym.scene.adapters.arguments import (
    NO_TAGS,
    Value,
    check_position,
    check_tagged,
    check_value,
    is_constant,
    is_pair,
)
from sensorgym.scene.adapters.pygame.declared_maps import Declared
from sensorgym.scene.adapters.pygame.declared_things import Things
from sensorgym.scene.adapters.pygame.headings import AngleConvention
from sensorgym.scene.arguments import show_with_shape
from sensorgym.scene.world import World
from sensorgym.scene.world2d import MOUNT_IS_COVERED
from sensorgym.sources.paths import Source, check_source
from sensorgym.sources.step_inputs import StepInputs

_OBSERVER_IS_COVERED = (
    "PygameScene: the observer starts inside a tagged thing, so every ray hits that at distance 0. "
    "Rays stop at all tags, listed or not. If it is a floor or the like, list its tag in the "
    "sensor's ignore=. If it is a tile map, give Tiles the values of the solid cells."
)


def _check_things(owner: str, field: str, value: Any) -> Any:
    if isinstance(value, Declared | Mapping):
        return from_record(Declared, value)
    return check_source(owner, field, value)


def _may_be_corner(value: Any) -> bool:
    return isinstance(value, str) or callable(value) or is_pair(value)


def _check_corners(owner: str, field: str, value: Any) -> Any:
    if isinstance(value, str) or callable(value):
        return check_source(owner, field, value)
    if not is_pair(value) or not all(map(_may_be_corner, value)):
        raise TypeError(
            f"{owner}: {field} must be two corners, such as ((0, 0), (width, height)), or a "
            f"source, found {show_with_shape(value)}"
        )
    return tuple(check_position(owner, field, corner) for corner in value)


@dataclass(frozen=True, repr=False)
class PygameScene(SceneAdapter):
    """The world of a pygame game, or of plain data. Only the things under ``tags`` are in it.

    Things are Rects, sprites (anything with a ``rect``; a circle if it has a ``radius``), Masks,
    and lists, dicts and Groups of them. Anything else is declared with `Circles`, `Boxes`,
    `Polygons`, `Sprites`, `Segments`, `Tiles` or `Pixels`. Every change is seen at once, unless
    a declaration has ``static=True``.

    Args:
        observer: The source of a Rect, a sprite, a GroupSingle or a point; a pair of sources for x
            and y; or `Circles`, `Boxes`, `Polygons` or `Sprites` of one thing. If the same object
            is also among the tagged things, only a sensor with ``see_self=True`` sees it.
        tags: For each tag, the source of its things, or a list of sources.
        heading: The source of a direction vector, of degrees anticlockwise on screen from +x, or
            of an Enum or string such as ``UP``. A zero vector keeps the last heading. By default
            it is the ``angle`` that is declared for the observer.
        clockwise: Whether the angle turns clockwise.
        radians: Whether the angle is in radians.
        zero: Where the angle 0 points: ``"right"``, ``"up"``, ``"left"`` or ``"down"``.
        y_down: Whether y points down the screen.
        bounds: The world's corners of least and of greatest x and y. Any part may be a source,
            and a source of the whole may also give a Rect. It needs ``edge`` or ``wrap``.
        edge: The tag of the solid outside.
        wrap: Whether each side is joined to the opposite one.

    Examples:
        >>> from types import SimpleNamespace
        >>> from pygame import Rect
        >>> from sensorgym.scene import PygameScene
        >>> from sensorgym.sensors import LidarSensor, SensorSuite
        >>> game = SimpleNamespace(player=Rect(0, 0, 20, 20), walls=[Rect(60, 0, 20, 20)])
        >>> scene = PygameScene("env.player", {"wall": "env.walls"})
        >>> SensorSuite(LidarSensor(2, length=100), env=game, scene=scene).reset()
        array([0.5, 1. ], dtype=float32)
    """

    observer: Value | Things
    tags: Mapping[str, Source | Declared | Sequence[Source | Declared]] = NO_TAGS
    heading: Value | None = None
    _: KW_ONLY
    clockwise: bool = False
    radians: bool = False
    zero: str = "right"
    y_down: bool = True
    bounds: Any = None
    edge: str | None = None
    wrap: bool = False

    def __post_init__(self) -> None:
        super().__post_init__()
        declared = isinstance(self.observer, Declared | Mapping)
        self._check(_check_things if declared else check_position, "observer")
        if declared and not isinstance(self.observer, Things):
            raise TypeError(
                f"{self._owner}: observer must be a source, Circles or Boxes, Polygons or "
                f"Sprites, found {self.observer}"
            )
        if isinstance(self.observer, Things) and self.observer.static:
            raise ValueError(
                f"{self._owner}: the observer is read at every step, so leave static=True out of "
                f"{self.observer}"
            )
        if isinstance(self.observer, Things) and (self.observer.same or self.observer.other):
            raise ValueError(
                f"{self._owner}: same and other compare things with the observer, so they belong "
                f"under tags, found them in the observer {self.observer}"
            )
        self._check(check_tagged, "tags", each=_check_things)
        self._check(check_value, "heading")
        self._check(checks.flag, "clockwise", "radians", "y_down", "wrap")
        self._check(checks.choice, "zero", options=("right", "up", "left", "down"))
        self._check(_check_corners, "bounds")
        check = check_bounds if is_constant(self.bounds) else check_edges
        check(self._owner, self.bounds, self.edge, self.wrap)

    def _bind(self, inputs: StepInputs, owner: str, on: Any = None, first: Any = None) -> World:
        from sensorgym.scene.adapters.pygame.pygame_world import PygameWorld, Settings

        convention = AngleConvention(self.zero, self.clockwise, self.radians, self.y_down)
        observer, heading = (self.observer, self.heading) if on is None else (on, None)
        edges = (self.bounds, self.edge, self.wrap)
        settings = Settings(observer, self.tags, heading, self.y_down, *edges)
        world = PygameWorld(inputs, owner, settings, convention)
        world.cover_warning = _OBSERVER_IS_COVERED if on is None else MOUNT_IS_COVERED
        turns = self.heading is not None or getattr(self.observer, "angle", None) is not None
        world.needs_angle = on is not None and turns
        return world

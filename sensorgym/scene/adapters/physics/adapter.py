"""`PymunkScene` and `Box2DScene`."""

from collections.abc import Mapping, Sequence
from dataclasses import KW_ONLY, dataclass
from typing import Any

from sensorgym._base import checks
from sensorgym._base.extras import require
from sensorgym._rows.feed import Feed
from sensorgym.scene.adapter import SceneAdapter
from sensorgym.scene.adapters.arguments import NO_TAGS, check_each, check_tagged
from sensorgym.scene.adapters.physics.bound import BoundPhysics, Sources
from sensorgym.scene.adapters.physics.carrying import NOSES
from sensorgym.scene.adapters.physics.survey import Survey
from sensorgym.scene.bound import BoundScene
from sensorgym.sources import Source, check_source


@dataclass(frozen=True, repr=False)
class PhysicsScene(SceneAdapter, abstract=True):
    """The options that `PymunkScene` and `Box2DScene` share."""

    _: KW_ONLY
    exclude: Source | Sequence[Source] = ()
    y_down: bool = False
    zero: str = "right"

    def __post_init__(self) -> None:
        super().__post_init__()
        self._check(check_source, "observer")
        self._check(check_tagged, "tags", each=check_source)
        self._check(check_each, "exclude", each=check_source)
        self._check(checks.flag, "y_down")
        self._check(checks.choice, "zero", options=tuple(NOSES))

    def _bound(
        self,
        feed: Feed,
        engine: type[Survey],
        world: Source,
        observer: Source,
        tags: Mapping[str, Any],
    ) -> BoundScene:
        sources = Sources(world, observer, tags, self.exclude)
        return BoundPhysics(feed, self._owner, engine, sources, self.y_down, self.zero)


@dataclass(frozen=True, repr=False)
class PymunkScene(PhysicsScene):
    """Every shape of a pymunk space. A trigger (``shape.sensor``) is seen only if it has a tag.

    Things are bodies, shapes, anything with a ``shape`` or else a ``body``, and lists and dicts of
    them. Velocities are the engine's.

    Args:
        space: The source of the space.
        observer: The source of a body. Sensors look along its nose. It and the dynamic bodies
            jointed to it, directly or through each other, are the observer's own body.
        tags: For each tag, the source of its things, or a list of sources. A shape's tag goes
            before its body's, and an earlier tag before a later one.
        exclude: The source, or the sources, of things that no sensor sees.
        y_down: True if the game draws y down the screen. It mirrors left and right.
        zero: Where on the screen a body's nose points at the angle 0: ``"right"``, which is +x,
            ``"up"``, ``"left"`` or ``"down"``. It holds for every body's heading.
    """

    space: Source
    observer: Source
    tags: Mapping[str, Source | Sequence[Source]] = NO_TAGS

    def __post_init__(self) -> None:
        super().__post_init__()
        self._check(check_source, "space")

    def _bind(self, feed: Feed) -> BoundScene:
        require("pymunk", "pymunk")
        from sensorgym.scene.adapters.physics.pymunk import PymunkSurvey

        return self._bound(feed, PymunkSurvey, self.space, self.observer, self.tags)


@dataclass(frozen=True, repr=False)
class Box2DScene(PhysicsScene):
    """Every fixture of the active bodies of a Box2D world, but the triggers that have no tag.

    It takes the arguments of `PymunkScene`, with fixtures in place of shapes.

    Args:
        world: The source of the ``b2World``.
    """

    world: Source
    observer: Source
    tags: Mapping[str, Source | Sequence[Source]] = NO_TAGS

    def __post_init__(self) -> None:
        super().__post_init__()
        self._check(check_source, "world")

    def _bind(self, feed: Feed) -> BoundScene:
        require("Box2D", "box2d")
        from sensorgym.scene.adapters.physics.box2d import survey_class

        return self._bound(feed, survey_class(), self.world, self.observer, self.tags)

"""`PymunkScene` and `Box2DScene`."""

from collections.abc import Mapping, Sequence
from dataclasses import KW_ONLY, dataclass
from typing import Any

from sensorgym._base import checks
from sensorgym._base.extras import require
from sensorgym.scene.adapter import SceneAdapter
from sensorgym.scene.adapters.arguments import NO_TAGS, check_each, check_tagged
from sensorgym.scene.adapters.physics.body_frames import NOSES
from sensorgym.scene.adapters.physics.physics_world import PhysicsWorld, Sources
from sensorgym.scene.world import World
from sensorgym.sources.paths import Source, check_source
from sensorgym.sources.step_inputs import StepInputs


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


@dataclass(frozen=True, repr=False)
class PymunkScene(PhysicsScene):
    """Every shape of a pymunk space. A trigger (``shape.sensor``) is seen only if it has a tag.

    Things are bodies, shapes, anything with a ``shape`` or else a ``body``, and lists and dicts of
    them. Velocities are the engine's.

    Args:
        space: The source of the space.
        observer: The source of a body. Sensors look along its nose. It and the dynamic bodies
            jointed to it, directly or through each other, are the observer's own body.
        tags: For each tag, the source of its things, or a list of sources. A shape's tag overrides
            its body's, and an earlier tag overrides a later one.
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

    def _bind(self, inputs: StepInputs, owner: str, on: Any = None, first: Any = None) -> World:
        require("pymunk", "pymunk")
        from sensorgym.scene.adapters.physics.pymunk import PymunkReader

        sources = Sources(self.space, on or self.observer, self.tags, self.exclude)
        return PhysicsWorld(inputs, owner, PymunkReader, sources, self.y_down, self.zero)


@dataclass(frozen=True, repr=False)
class Box2DScene(PhysicsScene):
    """Every fixture of the active bodies of a Box2D world, except triggers that have no tag.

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

    def _bind(self, inputs: StepInputs, owner: str, on: Any = None, first: Any = None) -> World:
        require("Box2D", "box2d")
        from sensorgym.scene.adapters.physics.box2d import best_reader_class

        sources = Sources(self.world, on or self.observer, self.tags, self.exclude)
        return PhysicsWorld(inputs, owner, best_reader_class(), sources, self.y_down, self.zero)

"""`WorldAccess`: how the sensors of a suite get their `World`."""

from collections.abc import Collection, Mapping
from typing import Any, TypeAlias

from sensorgym._base.descriptions import from_record
from sensorgym.scene.adapter import SceneAdapter, bind_world
from sensorgym.scene.scene import Scene
from sensorgym.scene.top_view import TopView
from sensorgym.scene.world import World
from sensorgym.sources.step_inputs import StepInputs

SceneSource: TypeAlias = SceneAdapter | Scene | Mapping[str, Any] | None


class WorldAccess:
    """Makes a suite's world when the first sensor asks for it. A suite of plain values has none.

    Attributes:
        given: What was passed as ``scene=``.
        world: The world, or None until a sensor has asked.
    """

    def __init__(self, inputs: StepInputs, scene: SceneSource) -> None:
        if isinstance(scene, Scene) and scene is getattr(inputs.unwrapped, "scene", None):
            scene = None  # The env may make a new scene at reset, or be rebuilt from its spec.
        is_ready = scene is None or isinstance(scene, Scene)
        self.given: Any = scene if is_ready else from_record(SceneAdapter, scene)
        self.world: World | None = None
        self._inputs = inputs

    @property
    def has_scene(self) -> bool:
        """Whether a scene was passed, or the env already has one."""
        own = getattr(self._inputs.unwrapped, "scene", None)
        return self.given is not None or isinstance(own, Scene)

    def top_view(self, row: int) -> TopView | None:
        """What lies around a row's observer, if any sensor uses the world."""
        return self.world.top_view(row) if self.world else None

    def get(
        self, owner: str, tags: Collection[str], dimensions: int | None, for_spec: bool = False
    ) -> World:
        """The world, for the sensor ``owner``. The other arguments are those of `Batch.world`."""
        if reason := self._inputs.refusals.get("scene"):
            raise ValueError(f"{owner} looks from an observer, but {reason}")
        if dimensions == 3 and self.given is None:
            raise ValueError(f"{owner} needs a 3-D scene, as scene=MujocoScene(...), found none")
        if self.world is None:
            self.world = bind_world(self.given, self._inputs, owner)
        if dimensions not in (None, self.world.dimensions):
            found = type(self.given).__name__
            raise ValueError(
                f"{owner} needs a 3-D scene, as scene=MujocoScene(...), found a 2-D {found}"
                if dimensions == 3
                else f"{owner} needs a 2-D scene, found {found}, which is 3-D. Use rays, a "
                "HeightScanSensor or a FirstPersonSensor."
            )
        self.world.expect_tags(owner, tags)
        return self.world

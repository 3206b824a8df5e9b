"""`WorldAccess`: how the sensors of a suite get their worlds."""

from collections.abc import Collection, Mapping
from typing import Any, TypeAlias

from sensorgym._base.descriptions import from_record
from sensorgym.scene.adapter import SceneAdapter, bind_world
from sensorgym.scene.scene import Scene
from sensorgym.scene.world import World
from sensorgym.sources.step_inputs import StepInputs

SceneSource: TypeAlias = SceneAdapter | Scene | Mapping[str, Any] | None


class WorldAccess:
    """Makes a suite's worlds when sensors ask for them. A suite of plain values has none.

    A `World` is the scene as seen from one observer. So there is one for the scene's own observer,
    and one more for each thing that sensors are mounted ``on``.

    Attributes:
        given: What was passed as ``scene=``.
        made: The worlds so far, by what they are seen from. None is the scene's own observer.
    """

    def __init__(self, inputs: StepInputs, scene: SceneSource) -> None:
        if isinstance(scene, Scene) and scene is getattr(inputs.unwrapped, "scene", None):
            scene = None  # The env may make a new scene at reset, or be rebuilt from its spec.
        is_ready = scene is None or isinstance(scene, Scene)
        self.given: Any = scene if is_ready else from_record(SceneAdapter, scene)
        self.made: dict[Any, World] = {}
        self._inputs = inputs

    @property
    def first(self) -> World | None:
        """The first world that a sensor asked for, if any has."""
        return next(iter(self.made.values()), None)

    @property
    def has_scene(self) -> bool:
        """Whether a scene was passed, or the env already has one."""
        own = getattr(self._inputs.unwrapped, "scene", None)
        return self.given is not None or isinstance(own, Scene)

    def get(
        self,
        owner: str,
        tags: Collection[str] = (),
        dimensions: int | None = None,
        for_spec: bool = False,
        on: Any = None,
    ) -> World:
        """The world, for the sensor ``owner``. The other arguments are those of `Batch.world`."""
        if reason := self._inputs.refusals.get("scene"):
            raise ValueError(f"{owner} looks from an observer, but {reason}")
        if dimensions == 3 and self.given is None:
            raise ValueError(f"{owner} needs a 3-D scene, as scene=MujocoScene(...), found none")
        if on == getattr(self.given, "observer", None):
            on = None
        if on not in self.made:
            self.made[on] = bind_world(self.given, self._inputs, owner, on, self.first)
        world = self.made[on]
        if dimensions not in (None, world.dimensions):
            found = type(self.given).__name__
            raise ValueError(
                f"{owner} needs a 3-D scene, as scene=MujocoScene(...), found a 2-D {found}"
                if dimensions == 3
                else f"{owner} needs a 2-D scene, found {found}, which is 3-D. Use rays, a "
                "HeightScanSensor or a FirstPersonSensor."
            )
        world.expect_tags(owner, tags)
        return world

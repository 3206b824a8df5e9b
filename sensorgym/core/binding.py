"""How a sensor gets its runtime."""

from collections import Counter
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, ClassVar, TypeAlias

from sensorgym._base import checks
from sensorgym._base.descriptions import from_record
from sensorgym.core.custom import CustomRuntime
from sensorgym.core.random import RowRandom
from sensorgym.core.runtime import Runtime
from sensorgym.core.sensor import Sensor, has_overlay
from sensorgym.scene.adapter import SceneAdapter, bind_world
from sensorgym.scene.scene import Scene
from sensorgym.scene.world import World, World2D
from sensorgym.scene.world3d import World3D
from sensorgym.sources.step_inputs import StepInputs

SceneSource: TypeAlias = SceneAdapter | Scene | Mapping[str, Any] | None


@dataclass(frozen=True, repr=False, kw_only=True)
class RuntimeSensor(Sensor, abstract=True):
    """A sensor that makes its own runtime, which serves all rows at once."""

    _asks_for_spec: ClassVar[bool] = False  # Whether its runtime calls spec().
    _labelled_by_scene: ClassVar[bool] = False  # Whether its spec depends on the scene.

    def _bind(self, context: "Context") -> Runtime:
        raise NotImplementedError


class Context:
    """What the sensors of one suite are bound to.

    Attributes:
        feed: The rows.
        given: What was passed as ``scene=``.
        scene: The bound scene. It is None until a sensor asks for it.
    """

    def __init__(self, inputs: StepInputs, scene: SceneSource) -> None:
        self.inputs = inputs
        if isinstance(scene, Scene) and scene is getattr(inputs.unwrapped, "scene", None):
            scene = None  # The env may make a new scene at reset, or be rebuilt from its spec.
        self.given = (
            scene if scene is None or isinstance(scene, Scene) else from_record(SceneAdapter, scene)
        )
        self.scene: World | None = None
        self._name = ""  # of the suite's sensor that is being bound
        self._streams: Counter[str] = Counter()

    def bind_all(self, sensors: Sequence[Sensor]) -> dict[str, Runtime]:
        """The runtimes of the suite's own sensors, by name."""
        runtimes = {}
        for sensor in sensors:
            self._name, self._streams = sensor._name, Counter()
            with checks.within_memory(sensor._owner):
                runtimes[sensor._name] = self.bind(sensor)
        return runtimes

    def bind(self, sensor: Sensor) -> Runtime:
        """The runtime of a sensor. One that defines ``write`` is called for each row."""
        own_scene = getattr(self.inputs.unwrapped, "scene", None) if has_overlay(sensor) else None
        if has_overlay(sensor) and (self.given is not None or isinstance(own_scene, Scene)):
            self.use_scene(sensor._owner)  # The overlay is drawn about the observer.
        if isinstance(sensor, RuntimeSensor) and type(sensor).write is Sensor.write:
            spec = type(sensor).spec
            if callable(spec) and spec is not Sensor.spec and not sensor._asks_for_spec:
                raise TypeError(
                    f"{sensor._owner} defines spec(), which its built-in base class does not use. "
                    "Define write() too, or change the reading in a Modifier."
                )
            return sensor._bind(self)
        sensor._check_subclass()
        return CustomRuntime(sensor, self.inputs)

    def keeps_delay(self, steps: int) -> bool:
        """Whether the delay that is being bound, on a supplied sensor, is to be applied."""
        return True

    def random(self, kind: str = "") -> RowRandom:
        """A random stream for each row. Adding a sensor or another kind of stream leaves it as is.

        The rows of a vector env differ by their seeds. Agents share a seed, and differ by name.
        """
        self._streams[kind] += 1
        stream = f"{self._name}.{kind}{self._streams[kind]}"
        return RowRandom([f"{stream}.{agent}" for agent in self.inputs.roster.agents])

    def use_scene(self, owner: str, tags: Collection[str] = ()) -> World:
        """Return the scene, which is bound at the first call, and note the tags to expect in it."""
        if self.scene is None:
            self.scene = bind_world(self.given, self.inputs, owner)
        self.scene.expect(owner, tags)
        return self.scene

    def use_flat_scene(self, owner: str, tags: Collection[str] = ()) -> World2D:
        """The scene, for a sensor that works in 2-D only."""
        scene = self.use_scene(owner, tags)
        if not isinstance(scene, World2D):
            raise ValueError(
                f"{owner} needs a 2-D scene, found {type(self.given).__name__}, "
                "which is 3-D. Use rays, a HeightScanSensor or a FirstPersonSensor."
            )
        return scene

    def use_solid_scene(self, owner: str, tags: Collection[str] = ()) -> World3D:
        """The scene, for a sensor that works in 3-D only."""
        scene = self.use_scene(owner, tags) if self.given is not None else None
        if not isinstance(scene, World3D):
            found = "none" if self.given is None else f"a 2-D {type(self.given).__name__}"
            raise ValueError(f"{owner} needs a 3-D scene, as scene=MujocoScene(...), found {found}")
        return scene

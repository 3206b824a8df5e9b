"""The base of the adapters, and the binding of whatever is given as ``scene=``."""

from dataclasses import dataclass

from sensorgym._base.descriptions import Description
from sensorgym.scene.scene import Scene
from sensorgym.scene.scene_world import SceneWorld
from sensorgym.scene.world import World
from sensorgym.sources.step_inputs import StepInputs


@dataclass(frozen=True, repr=False)
class SceneAdapter(Description, abstract=True):
    """Describes how to read the world of another engine."""

    def _bind(self, inputs: StepInputs) -> World:
        """The world that this adapter finds in the env."""
        raise NotImplementedError


def bind_world(given: SceneAdapter | Scene | None, inputs: StepInputs, owner: str) -> World:
    """Bind an adapter, a scene, or else the env's own scene. ``owner`` is the sensor that asks."""
    if isinstance(given, SceneAdapter):
        return given._bind(inputs)
    if given is None and "env" in inputs.refusals:
        raise ValueError(f"{owner} needs a scene, but {inputs.refusals['env']}")
    return SceneWorld(inputs, owner, given)

"""The base of the adapters, and the binding of whatever is given as ``scene=``."""

from dataclasses import dataclass, replace
from typing import Any, ClassVar

from sensorgym._base import checks
from sensorgym._base.descriptions import Description
from sensorgym.scene.scene import Scene
from sensorgym.scene.scene_world import SceneWorld
from sensorgym.scene.shape_world import ShapeWorld
from sensorgym.scene.world import World
from sensorgym.sources.step_inputs import StepInputs


@dataclass(frozen=True, repr=False)
class SceneAdapter(Description, abstract=True):
    """Describes how to read the world of another engine. Each has a field ``observer``."""

    dimensions: ClassVar[int] = 2

    def _bind(self, inputs: StepInputs, owner: str, on: Any = None, first: Any = None) -> World:
        """The world that this adapter finds in the env. The arguments are those of `bind_world`."""
        raise NotImplementedError


def bind_world(
    given: SceneAdapter | Scene | None,
    inputs: StepInputs,
    owner: str,
    on: Any = None,
    first: World | None = None,
) -> World:
    """Bind an adapter, a scene, or else the env's own scene.

    Args:
        owner: The sensor that asks.
        on: What to look from, in place of the observer.
        first: A world of the same scene that is refreshed before this one, and may share its work.
    """
    if isinstance(given, SceneAdapter):
        if on is None:
            return given._bind(inputs, given._owner, None, first)
        with checks.naming(owner):
            checked: Any = replace(given, observer=on)  # type: ignore[call-arg]
        return given._bind(inputs, owner, checked.observer, first)
    if given is None and "env" in inputs.refusals:
        raise ValueError(f"{owner} needs a scene, but {inputs.refusals['env']}")
    return SceneWorld(inputs, owner, given) if on is None else ShapeWorld(inputs, owner, given, on)

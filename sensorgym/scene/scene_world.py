"""Binds a `Scene`, which needs no adapter."""

import contextlib
from typing import Any

from sensorgym._base import checks
from sensorgym.scene._geometry.storage.tables import COS, SIN, X, Y
from sensorgym.scene.adapters.env_reader import GoneError
from sensorgym.scene.scene import Scene
from sensorgym.scene.top_view import Pose, TopView
from sensorgym.scene.world2d import World2D
from sensorgym.sources.step_inputs import StepInputs


class SceneWorld(World2D):
    """The `Scene` that was given, or else the one that the env keeps as its attribute ``scene``."""

    def __init__(self, inputs: StepInputs, owner: str, scene: Scene | None) -> None:
        super().__init__(inputs)
        self._owner, self._given = owner, scene
        self.is_unknown = scene is None and inputs.env is None
        self._scene: Scene | None = None
        self._bodies: dict[Any, int] = {}
        # Whether there was an observer without a name. No named one replaces it once it is removed.
        self._had_unnamed = False
        found = scene or getattr(inputs.unwrapped, "scene", None)
        # An env may still make its scene in reset, but none of Gymnasium's own does.
        if found is not None or type(inputs.unwrapped).__module__.startswith("gymnasium."):
            self._check(found)

    def _check(self, scene: Any) -> Scene:
        inputs = self.inputs
        if not isinstance(scene, Scene):
            raise ValueError(
                f"{self._owner} needs a scene: give the env a Scene as its attribute 'scene', or "
                "pass an adapter such as scene=PygameScene(...). "
                f"Found {'none' if scene is None else checks.show(scene)} on "
                f"{type(inputs.unwrapped).__name__}."
            )
        worlds = inputs.roster.world_count
        if scene.worlds != worlds:
            agents = len(scene._store.observers)
            if inputs.batched_step is not None and agents > 1:
                raise ValueError(
                    f"{self._owner}: num_envs must be the scene's {scene.worlds} worlds × its "
                    f"{agents} observers, found {inputs.rows}, as {worlds} worlds × "
                    f"{len(inputs.roster.names)}. Make the scene and its observers before the env "
                    "is wrapped."
                )
            raise ValueError(
                f"{self._owner}: the scene has {scene.worlds} worlds and the env has {worlds}. "
                f"Make it with Scene(worlds={worlds})."
            )
        return scene

    def read_env(self) -> None:
        inputs = self.inputs
        scene: Any = self._given or getattr(inputs.unwrapped, "scene", None)
        known = self._scene
        if known is None or scene is not known or known._store.observers is not self._bodies:
            self._scene = self._check(scene)
            self._bodies = scene._store.observers
            self._had_unnamed = None in self._bodies or (self._had_unnamed and scene is known)
            self.stores = [scene._store]
            self.observers[:, 0] = inputs.roster.worlds
            self.observers[:, 1] = [self._observer(agent) for agent in inputs.roster.agents]
            self._complete = bool(self.observers.min() >= 0)
        if not self._complete:
            for row in inputs.live:
                if self.observers[row, 1] < 0:
                    raise self._no_observer(inputs.roster.agents[row])

    def top_view(self, row: int) -> TopView:
        if self._scene and self._scene._store.observers is not self._bodies:
            with contextlib.suppress(GoneError):  # Shapes were removed since the last reading.
                self.read_env()
        world, observer = self.observers[row].tolist()
        if observer >= 0 or not (self._scene and self._scene._store.last_observer_poses):
            return super().top_view(row)
        store = self._scene._store  # The last reading of an episode may outlive its observer.
        poses = store.last_observer_poses.get(self.inputs.roster.agents[row])
        pose = ([*store.last_observer_poses.values()][-1] if poses is None else poses)[world]
        return TopView(store, world, [Pose(pose[[X, Y]], pose[[COS, SIN]], 0.0)])

    def _observer(self, agent: Any) -> int:
        if agent is None and len(self._bodies) == 1 and not self._had_unnamed:
            return next(iter(self._bodies.values()))
        return self._bodies.get(agent, -1)

    def _no_observer(self, agent: Any) -> GoneError:
        call = "shape" if agent is None else f"shape, agent={agent!r}"
        return GoneError(
            f"{self._owner} needs an observer: call scene.add_observer({call}). "
            f"Found observers for {list(self._bodies)}."
        )


def top_view_of(scene: Scene, world: int) -> TopView:
    """What to draw for one world of a scene, with all its observers."""
    return TopView(scene._store, world, list(scene._store.observers.values()))

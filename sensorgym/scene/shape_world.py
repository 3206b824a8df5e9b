"""`ShapeWorld`: a `Scene`, as seen from a shape that a sensor is mounted ``on``."""

from typing import Any

import numpy as np

from sensorgym._base import checks
from sensorgym._base.arrays import Array
from sensorgym.scene._geometry.storage.tables import COS, SIN, X, Y
from sensorgym.scene.adapters.env_reader import GoneError
from sensorgym.scene.handles import Handle
from sensorgym.scene.scene import Scene
from sensorgym.scene.scene_world import SceneWorld
from sensorgym.scene.top_view import Pose, TopView
from sensorgym.scene.world2d import MOUNT_IS_COVERED
from sensorgym.sources.paths import check_source
from sensorgym.sources.reader import Reader, batched_value
from sensorgym.sources.step_inputs import StepInputs
from sensorgym.sources.vector_rows import ByAgent


class ShapeWorld(SceneWorld):
    """Each row's observer is the `Shape` that a source gives."""

    def __init__(self, inputs: StepInputs, owner: str, scene: Scene | None, on: Any) -> None:
        super().__init__(inputs, owner, scene)
        self.cover_warning = MOUNT_IS_COVERED
        if not self.is_unknown:  # Otherwise its readings are supplied, and it may be any name.
            self._on = Reader(check_source(owner, "in a Scene, it", on), inputs, owner)
        self.observers[:, 0] = inputs.roster.worlds
        self._poses = np.zeros((inputs.rows, 4))  # An overlay may outlive the shape.

    def read_env(self) -> None:
        inputs, (worlds, shapes) = self.inputs, self.observers.T
        scene = self._check(self._given or getattr(inputs.unwrapped, "scene", None))
        self.stores = [scene._store]
        if self._on.is_batched:
            value = batched_value(self._on)
            handles = value.batches if isinstance(value, ByAgent) else [value]
            shapes[:] = np.column_stack([self._by_world(scene, it) for it in handles])[
                worlds, np.arange(inputs.rows) % len(handles)
            ]
        else:
            for row in inputs.live:
                shapes[row] = self._by_world(scene, self._on.read_row(row))[worlds[row]]
        live = inputs.live_index
        if shapes[live].min() < 0:
            raise ValueError(f"{self._owner}: the Shape must be in every world, found it in some")
        poses = scene._store.t.pose[worlds[live], :, shapes[live]]
        self._poses[live] = poses[:, [X, Y, COS, SIN]]

    def top_view(self, row: int) -> TopView:
        pose = Pose(self._poses[row, :2], self._poses[row, 2:], 0.0)
        return TopView(self.stores[0], int(self.observers[row, 0]), [pose])

    def _by_world(self, scene: Scene, handle: Any) -> Array:
        """The number of a handle's shape in each world, or -1."""
        if not (isinstance(handle, Handle) and handle._store is scene._store and handle._refresh()):
            kind = GoneError if handle is None or isinstance(handle, Handle) else TypeError
            raise kind(f"{self._owner}: expected a Shape in the scene, found {checks.show(handle)}")
        numbers = np.full(scene.worlds, -1)
        numbers[handle._worlds] = handle._numbers()
        if (numbers[handle._worlds] != handle._numbers()).any():
            raise ValueError(f"{self._owner}: expected one Shape, found a group of several")
        return numbers

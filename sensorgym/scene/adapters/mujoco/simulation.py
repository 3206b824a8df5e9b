"""Computes the current poses and velocities of an env's model, without changing the env."""

from collections.abc import Mapping
from typing import Any

import mujoco
import numpy as np

from sensorgym._base.arrays import Array
from sensorgym.scene.adapters.mujoco.appearance import Appearance
from sensorgym.scene.adapters.mujoco.flexes import Flexes
from sensorgym.scene.adapters.mujoco.names import named_by_tags, shape_tags
from sensorgym.scene.adapters.mujoco.primitives import HEIGHT_FIELD, MESH

_SLEEP = int(getattr(mujoco.mjtEnableBit, "mjENBL_SLEEP", 0))  # Older versions have no sleep.
_STATE = ("qpos", "qvel", "mocap_pos", "mocap_quat")
_STEADY_MOVES = 3  # A mocap body that moves in fewer consecutive steps was only teleported.


class Simulation:
    """A private ``MjData`` that follows the env's. Observers in the same data share one.

    The poses in the env's own data date from before the last physics step, or before ``qpos`` was
    set by hand. They are recomputed in this copy, because reading must not change the env.

    A *shape* is a geom or a flex. The flexes are numbered after the geoms.

    Attributes:
        source: The env's ``MjData``, which is only read.
        data: The private one.
        named: The tag of each body, geom and flex that the adapter names, by its kind and id.
        tags: The tag of each shape.
        sdfs: The geoms that are signed distance fields.
        geom_arrays: The geoms' arrays, for kernels. Getting each one from MuJoCo is slow.
        field_arrays: The same for height fields.
        mesh_arrays: The same for meshes.
    """

    def __init__(self, model: Any, source: Any, tags: Mapping[str, Any]) -> None:
        self.model, self.source, self.data = model, source, mujoco.MjData(model)
        data, self._options = self.data, model.opt
        self.flexes = Flexes(model, data)
        self.named = named_by_tags(model, tags)
        self.tags = shape_tags(model, self.named, self.flexes.bodies)
        self.appearance = Appearance(model)
        self.has_fields = bool((model.geom_type == HEIGHT_FIELD).any())
        self.has_meshes = bool((model.geom_type >= MESH).any())
        self.sdfs: list[int] = np.flatnonzero(model.geom_type > MESH).tolist()
        pairs = [(getattr(data, it), getattr(source, it)) for it in _STATE]
        self._state = [(own, theirs) for own, theirs in pairs if own.size]
        self._field_range = np.array([0.0, 1.0])
        self._mocap_poses = np.zeros((model.nmocap, 7))
        self._mocap_moves = np.zeros(model.nmocap, np.int64)
        self.geom_arrays = (model.geom_type, model.geom_size, data.geom_xpos, data.geom_xmat)
        self.field_arrays = (
            *(model.geom_dataid, model.hfield_size, self._field_range, model.hfield_nrow),
            *(model.hfield_ncol, model.hfield_adr, model.hfield_data),
        )
        self.mesh_arrays = (
            *(model.geom_dataid, model.mesh_bvhadr, model.bvh_aabb, model.bvh_child),
            *(model.bvh_nodeid, model.mesh_faceadr, model.mesh_face, model.mesh_vertadr),
            model.mesh_vert,
        )
        self.begin()
        self.update()

    def follows(self, model: Any, source: Any) -> bool:
        """Whether it was made for this model and this data of the env."""
        return self.model is model and self.source is source

    def begin(self) -> None:
        """Begin an episode, for which the env may have made new terrain."""
        self._mocap_moves[:] = -1  # The move to where the episode starts does not count.
        if self.has_fields:  # MuJoCo asks for heights from 0 to 1, but does not check them.
            heights = self.model.hfield_data
            self._field_range[:] = heights.min(initial=0), heights.max(initial=1)

    def update(self) -> None:
        """Compute the poses and velocities that follow from the env's state."""
        model, data = self.model, self.data
        if self.may_sleep():  # Then MuJoCo keeps the poses of what is at rest.
            mujoco.mj_copyData(data, model, self.source)
        for own, theirs in self._state:
            own[:] = theirs
        mujoco.mj_kinematics(model, data)
        mujoco.mj_comPos(model, data)
        mujoco.mj_camlight(model, data)
        mujoco.mj_comVel(model, data)
        if self.flexes.bodies:
            mujoco.mj_flex(model, data)

    def may_sleep(self) -> bool:
        """Whether MuJoCo stops simulating what is at rest."""
        return bool(self._options.enableflags & _SLEEP)

    def watch_mocap(self) -> None:
        """Count the consecutive steps in which each mocap body has moved."""
        if len(self._mocap_moves):
            poses = np.hstack([self.source.mocap_pos, self.source.mocap_quat])
            moved = (poses != self._mocap_poses).any(axis=1)
            self._mocap_poses, self._mocap_moves = poses, (self._mocap_moves + 1) * moved

    def driven_mocap(self, bodies: Array | int) -> int | None:
        """A mocap body that moves at every step and is the root of one of these, or None."""
        if not len(self._mocap_moves):
            return None
        roots = np.atleast_1d(self.model.body_rootid[bodies])
        mocaps = self.model.body_mocapid[roots]
        driven = roots[(mocaps >= 0) & (self._mocap_moves[mocaps] >= _STEADY_MOVES)]
        return int(driven[0]) if len(driven) else None

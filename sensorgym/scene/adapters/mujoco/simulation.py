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
_WHOLE_STATE = int(mujoco.mjtState.mjSTATE_INTEGRATION)
_DERIVED = ("xpos", "xquat", "cvel")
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
        self._solved: Any = None
        self.begin()
        self.update()

    def follows(self, model: Any, source: Any) -> bool:
        """Whether it was made for this model and this data of the env."""
        return self.model is model and self.source is source

    def begin(self) -> None:
        """Begin an episode, for which the env may have made new terrain."""
        self._begins = True
        self._mocap_moves[:] = -1  # The move to where the episode starts does not count.
        if self.has_fields:  # MuJoCo asks for heights from 0 to 1, but does not check them.
            heights = self.model.hfield_data
            self._field_range[:] = heights.min(initial=0), heights.max(initial=1)

    def update(self) -> None:
        """Compute the poses and velocities that follow from the env's state."""
        model, data = self.model, self.data
        self._is_solved = False
        self._is_first, self._begins = self._begins, False
        if self._options.enableflags & _SLEEP:  # Then MuJoCo keeps the poses of what is at rest.
            mujoco.mj_copyData(data, model, self.source)
        for own, theirs in self._state:
            own[:] = theirs
        mujoco.mj_kinematics(model, data)
        mujoco.mj_comPos(model, data)
        mujoco.mj_camlight(model, data)
        mujoco.mj_comVel(model, data)
        if self.flexes.bodies:
            mujoco.mj_flex(model, data)

    def results(self, with_forces: bool = False) -> Any:
        """The ``MjData`` that has the contacts, efforts and sensor values of the last physics step.

        That is the env's own, unless it lacks them. They are then solved for in a copy.
        """
        lacks_them = (self._is_first and self._is_stale()) or self._has_sleepers()
        if not (lacks_them or (with_forces and not self._has_forces())):
            return self.source
        if not self._is_solved:
            self._solve()
        return self._solved

    def _is_stale(self) -> bool:
        """Whether the env's poses and velocities are those of an earlier state."""
        pairs = ((getattr(self.data, it), getattr(self.source, it)) for it in _DERIVED)
        return not all(np.array_equal(*pair) for pair in pairs)

    def _has_sleepers(self) -> bool:
        """Whether some bodies are asleep. MuJoCo lists no contacts for those."""
        return bool(self._options.enableflags & _SLEEP) and bool(
            (self.source.tree_asleep >= 0).any()
        )

    def _has_forces(self) -> bool:
        """Whether the solver's forces belong to the contacts that are listed.

        After ``mj_step1``, with which dm_control ends its step, they are whatever the memory held.
        """
        source, total = self.source, np.zeros(self.model.nv)
        if not source.nefc:
            return True
        mujoco.mj_mulJacTVec(self.model, source, total, source.efc_force)
        if not (total.any() or source.qfrc_constraint.any()):
            return self._is_stale()  # mj_step leaves its poses stale, and mj_step1 does not.
        return bool(abs(total - source.qfrc_constraint).max() < 1e-6 * abs(total).max())

    def _solve(self) -> None:
        self._solved = solved = self._solved or mujoco.MjData(self.model)
        state = np.empty(mujoco.mj_stateSize(self.model, _WHOLE_STATE))
        mujoco.mj_getState(self.model, self.source, state, _WHOLE_STATE)
        mujoco.mj_setState(self.model, solved, state, _WHOLE_STATE)
        solved.qvel[solved.qvel == 0] = -0.0  # This is MuJoCo's way to wake what is asleep.
        mujoco.mj_forward(self.model, solved)
        self._is_solved = True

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

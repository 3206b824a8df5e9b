"""One observer in one ``MjData``: its axes, its tree, and what each geom is to it."""

import functools
import math
from collections.abc import Mapping, Sequence
from typing import Any

import mujoco
import numpy as np

from sensorgym._base.arrays import Array
from sensorgym.scene.adapters.mujoco.names import find_observer, geom_tags, name_of
from sensorgym.scene.patterns import YAW, Rotate
from sensorgym.scene.tags import IGNORED, MISSED, TagFilter

Axes = tuple[float, ...]  # the x, y and z of ahead, then of left, then of up
_WORLD = (1.0, 0.0, 0.0, 0.0, 1.0, 0.0, 0.0, 0.0, 1.0)
_SCALAR_JOINTS = (int(mujoco.mjtJoint.mjJNT_HINGE), int(mujoco.mjtJoint.mjJNT_SLIDE))


class Observer:
    """A body, site or camera. It keeps views of MuJoCo's arrays, so it sees changes in place.

    Attributes:
        kind: ``"body"``, ``"site"`` or ``"camera"``.
        body: The body that it is, or is fixed to.
        position: Where it is in the world.
        tags: The tag of each geom.
        geom_arrays: What kernels take of the geoms. MuJoCo is slow to hand out each array.
        field_arrays: What they take of height fields.
        mesh_arrays: What they take of meshes.
    """

    def __init__(
        self, data: Any, name: str, tags: Mapping[str, Any], groups: Sequence[int] | None
    ) -> None:
        self.data, self.model, self.name, self._groups = data, data.model, name, groups
        model = self.model
        self.kind, self._number = find_observer(model, name)
        places, matrices, bodies = {
            "body": (data.xpos, data.xmat, range(model.nbody)),
            "site": (data.site_xpos, data.site_xmat, model.site_bodyid),
            "camera": (data.cam_xpos, data.cam_xmat, model.cam_bodyid),
        }[self.kind]
        self.body = int(bodies[self._number])
        self.position, self._matrix = places[self._number], matrices[self._number]
        self.tags = geom_tags(model, tags)
        # What is only fixed to the world does not own the floor and the walls.
        self._in_tree = model.body_rootid == model.body_rootid[self.body]
        self._in_tree[0] &= self.kind == "body"
        self._slots: dict[TagFilter, Array] = {}
        self._grouping = b""
        self.geom_arrays = (
            *(model.geom_type, model.geom_size, data.geom_xpos, data.geom_xmat),
            *(model.geom_rgba, model.geom_matid, model.mat_rgba),
        )
        self.field_arrays = (
            *(model.geom_dataid, model.hfield_size, model.hfield_nrow, model.hfield_ncol),
            *(model.hfield_adr, model.hfield_data),
        )
        self.mesh_arrays = (
            *(model.geom_dataid, model.mesh_bvhadr, model.bvh_aabb, model.bvh_child),
            *(model.bvh_nodeid, model.mesh_faceadr, model.mesh_face, model.mesh_vertadr),
            model.mesh_vert,
        )

    def in_groups(self) -> Array:
        """Whether each geom is in one of the groups that are seen."""
        groups = self.model.geom_group.clip(0, mujoco.mjNGROUP - 1)
        return np.isin(groups, self._groups or range(mujoco.mjNGROUP))

    def slots(self, tags: TagFilter) -> Array:
        """The slot of each geom. MISSED comes last, where NO_SHAPE finds it."""
        if self._groups and (grouping := self.model.geom_group.tobytes()) != self._grouping:
            self._slots, self._grouping = {}, grouping
        if tags not in self._slots:
            seen = self.in_groups() & ~self._in_tree[self.model.geom_bodyid]
            self._slots[tags] = np.append(np.where(seen, tags.slots(self.tags), IGNORED), MISSED)
        return self._slots[tags]

    def axes(self, rotate: Rotate) -> Axes:
        """The directions ahead, left and up, in the world."""
        if not rotate:
            return _WORLD
        xx, yx, zx, xy, yy, zy, xz, yz, zz = self._matrix.tolist()
        own = (xx, xy, xz, yx, yy, yz, zx, zy, zz)
        if self.kind == "camera":
            own = (-zx, -zy, -zz, -xx, -xy, -xz, yx, yy, yz)
        if rotate != YAW:
            return own
        x, y = own[0], own[1]
        if math.hypot(x, y) < 1e-6:  # It faces straight down or up. Pitch it back to level.
            x, y = -own[2] * own[6], -own[2] * own[7]
        size = math.hypot(x, y) or 1.0
        return (x / size, y / size, 0.0, -y / size, x / size, 0.0, 0.0, 0.0, 1.0)

    def frame(self, rotate: Rotate) -> Array:
        """A matrix whose columns are ahead, left and up."""
        if rotate is True and self.kind != "camera":
            matrix: Array = self._matrix.reshape(3, 3)
            return matrix
        return np.array(self.axes(rotate)).reshape(3, 3).T

    def is_placed(self) -> bool:
        """Whether its pose has been computed, and is finite."""
        return math.isfinite(sum(self.position.tolist())) and 2 < self._matrix.dot(self._matrix) < 4

    def is_rigid(self) -> bool:
        """Whether it moves as a point of its body does. A camera that tracks or aims does not."""
        return self.kind != "camera" or not self.model.cam_mode[self._number]

    def orientation(self) -> Array:
        """The quaternion that turns the world's x, y and z into ahead, left and up."""
        quaternion: Array = self.data.xquat[self.body]
        if self.kind == "site":
            of_body, quaternion = quaternion, np.empty(4)
            mujoco.mju_mulQuat(quaternion, of_body, self.model.site_quat[self._number])
        elif self.kind == "camera":
            mujoco.mju_mat2Quat(quaternion := np.empty(4), self.frame(True).ravel())
        return quaternion

    @functools.cached_property
    def parts(self) -> Array:
        """The bodies of its tree, apart from itself."""
        bodies = np.flatnonzero(self._in_tree)
        return bodies[bodies != self.body] if self.kind == "body" else bodies

    @functools.cached_property
    def joints(self) -> Array:
        """The hinge and slide joints of its tree."""
        model = self.model
        is_scalar = np.isin(model.jnt_type, _SCALAR_JOINTS)
        return np.flatnonzero(is_scalar & self._in_tree[model.jnt_bodyid])

    def names(self, kind: str) -> list[str]:
        """The names of its ``"body"`` parts or its joints. One without is called by its place."""
        numbers = (self.parts if kind == "body" else self.joints).tolist()
        return [name_of(self.model, kind, n) or f"{kind}#{i}" for i, n in enumerate(numbers)]

"""One observer in one ``MjData``: its axes, its tree of bodies, and the shapes that it sees."""

import functools
import math
from collections.abc import Sequence
from typing import Any, NamedTuple

import mujoco
import numpy as np

from sensorgym._base.arrays import Array
from sensorgym.scene.adapters.mujoco.containment import geoms_around
from sensorgym.scene.adapters.mujoco.names import find_observer
from sensorgym.scene.adapters.mujoco.primitives import HEIGHT_FIELD, PLANE
from sensorgym.scene.adapters.mujoco.simulation import Simulation
from sensorgym.scene.patterns import YAW, Rotate
from sensorgym.scene.tags import IGNORED, MISSED, TagFilter

Axes = tuple[float, ...]  # the x, y and z of ahead, then of left, then of up
_WORLD = (1.0, 0.0, 0.0, 0.0, 1.0, 0.0, 0.0, 0.0, 1.0)


class Visibility(NamedTuple):
    """How one sensor sees each geom, and then each flex.

    Attributes:
        slots: Its tag's slot, or IGNORED. A last entry is MISSED, so ``slots[NO_SHAPE]`` works.
        collides: Whether it can take part in a contact. A plane that can is infinite.
    """

    slots: Array
    collides: Array


def _own_bodies(model: Any, body: int, is_mounted: bool) -> Array:
    """A mask of the bodies that belong to an observer that is ``body``, or is mounted on it.

    They are its topmost ancestor that can move (or ``body``, if none can) and all below that. A
    site or camera on the world, or on a fixed body that holds the ground, has no bodies.
    """
    parents = model.body_parentid.tolist()
    moves = (model.body_jntnum > 0) | (model.body_mocapid >= 0)
    top = ancestor = body
    while ancestor:
        top, ancestor = ancestor if moves[ancestor] else top, parents[ancestor]
    own: Array = np.arange(model.nbody) == top
    for i in range(top + 1, model.nbody) if top else ():  # Parents come first.
        own[i] = own[parents[i]]
    holds_ground = own[model.geom_bodyid[np.isin(model.geom_type, (PLANE, HEIGHT_FIELD))]].any()
    if is_mounted and not moves[top] and (holds_ground or not top):
        own[:] = False
    return own


class Observer:
    """A body, site or camera. It keeps views of MuJoCo's arrays, so it sees changes in place.

    Attributes:
        kind: ``"body"``, ``"site"`` or ``"camera"``.
        body: The body that it is, or is fixed to.
        position: Where it is in the world.
        in_tree: For each body, whether it is in its tree, which starts at a child of the world.
        own_bodies: For each body, whether it belongs to its own body, which it does not see.
        own_shapes: The same for each geom and flex.
    """

    def __init__(
        self, simulation: Simulation, what: str, name: str, groups: Sequence[int] | None
    ) -> None:
        self.simulation, self.name, self._groups = simulation, name, groups
        self.model, self.data = model, data = simulation.model, simulation.data
        self.kind, self._number = find_observer(model, what, name)
        positions, matrices, bodies = {
            "body": (data.xpos, data.xmat, range(model.nbody)),
            "site": (data.site_xpos, data.site_xmat, model.site_bodyid),
            "camera": (data.cam_xpos, data.cam_xmat, model.cam_bodyid),
        }[self.kind]
        self.body = int(bodies[self._number])
        self.position, self._matrix = positions[self._number], matrices[self._number]
        self.in_tree = model.body_rootid == model.body_rootid[self.body]
        self.in_tree[0] &= self.kind == "body"
        self.own_bodies = own = _own_bodies(model, self.body, self.kind != "body")
        flexes = [own[bodies].any() for bodies in simulation.flexes.bodies]
        self.own_shapes = np.append(own[model.geom_bodyid], np.array(flexes, bool))
        self._own_geoms = np.flatnonzero(own[model.geom_bodyid])
        self._tagged = np.array([tag is not None for tag in simulation.tags], bool)
        self._sights: dict[tuple[TagFilter, bool], Visibility] = {}
        self._version = 0

    def shown(self, in_color: bool = False) -> Array:
        """Whether each shape can be seen, those of its own body included."""
        return self.simulation.appearance.seen(self._groups, self._tagged, in_color)

    def sight(self, tags: TagFilter, in_color: bool = False) -> Visibility:
        """How a sensor with these tags sees each shape, as the model is now."""
        appearance = self.simulation.appearance
        appearance.refresh()
        if self._version != appearance.version:
            self._sights, self._version = {}, appearance.version
        if (sight := self._sights.get((tags, in_color))) is None:
            seen = self.shown(in_color) & (tags.see_self | ~self.own_shapes)
            slots = np.append(np.where(seen, tags.slots(self.simulation.tags), IGNORED), MISSED)
            sight = self._sights[tags, in_color] = Visibility(slots, appearance.collides)
        return sight

    def sight_from(self, origin: Array, tags: TagFilter, in_color: bool = False) -> Visibility:
        """`sight` for rays that start at a point. They do not see its own geoms around that."""
        sight = self.sight(tags, in_color)
        if not tags.see_self:
            return sight
        slots = sight.slots.copy()
        slots[self._own_geoms[self.own_geoms_around(origin[None])[0]]] = IGNORED
        return sight._replace(slots=slots)

    def own_geoms_around(self, points: Array) -> Array:
        """For each point, whether it lies in each geom of its own body."""
        return geoms_around(self.simulation, self._own_geoms, points)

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

    def turned_frame(self, rotate: Rotate, turn: tuple[float, float]) -> Array:
        """`frame`, turned left by the angle that has this cos and sin."""
        cos, sin = turn
        turned: Array = self.frame(rotate) @ np.array([[cos, -sin, 0], [sin, cos, 0], [0, 0, 1]])
        return turned

    def is_placed(self) -> bool:
        """Whether its pose is finite."""
        return math.isfinite(sum(self.position.tolist()) + sum(self._matrix.tolist()))

    def is_rigid(self) -> bool:
        """Whether it is fixed to its body. A camera that tracks or aims at a target is not."""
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
        bodies = np.flatnonzero(self.in_tree)
        return bodies[bodies != self.body] if self.kind == "body" else bodies

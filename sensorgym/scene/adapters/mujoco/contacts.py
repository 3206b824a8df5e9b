"""`ContactsProbe`: what the parts of a MuJoCo model touch, as its last physics step left it."""

import warnings
from collections.abc import Collection
from typing import Any

import mujoco
import numpy as np

from sensorgym._base.arrays import Array
from sensorgym._base.warnings import SensorWarning
from sensorgym._jit import light_kernel
from sensorgym.scene.adapters.mujoco.names import name_of
from sensorgym.scene.adapters.mujoco.observer import Observer
from sensorgym.scene.adapters.mujoco.probes import Found, ModelProbe
from sensorgym.scene.adapters.mujoco.simulation import Simulation
from sensorgym.scene.probes import ONLY_MOVING, Names
from sensorgym.sources.step_inputs import StepInputs

_OWN, _COUNTS = 1, 2  # What a shape is to a part. At 0, a contact with it does not count.


class ContactsProbe(ModelProbe):
    """A part is a geom, or the geoms of one body."""

    things = field = "parts"

    def __init__(
        self,
        owner: str,
        inputs: StepInputs,
        parts: Names,
        tags: Collection[str] | None,
        with_force: bool,
    ) -> None:
        super().__init__(owner, inputs, parts)
        self._tags, self._with_force = tags, with_force

    def search(self, observer: Observer, row: int) -> Found:
        model, simulation, parts = observer.model, observer.simulation, dict[str, set[int]]()
        bodies = {"body": np.arange(model.nbody), "geom": model.geom_bodyid}
        for label, matched in self.matches(observer, row, ("body", "geom"), bodies):
            for kind, number in matched:
                if kind == "geom" and ("body", model.geom_bodyid[number]) in matched:
                    continue  # It is in that body's part.
                geoms = np.flatnonzero(model.geom_bodyid == number) if kind == "body" else [number]
                parts.setdefault(label or name_of(model, kind, number), set()).update(geoms)
        counts = [self._tags is None or tag in self._tags for tag in simulation.tags]
        # For each part, what each geom and then each flex is to it.
        roles = np.tile(np.array(counts, np.int8) * _COUNTS, (len(parts), 1))
        for role, (label, own) in zip(roles, parts.items(), strict=True):
            role[list(own)] = _OWN
            self._check_part(simulation, label, role[: model.ngeom])
        return Found(list(parts), (simulation, roles))

    def read(self, table: Array) -> None:
        for i, row in enumerate(self.inputs.live):
            simulation, roles = self.arrays[row]
            model, data = simulation.model, simulation.results(self._with_force)
            contact = data.contact
            shapes = contact.geom
            if simulation.flexes.bodies:
                shapes = np.where(shapes >= 0, shapes, model.ngeom + contact.flex).astype(np.int32)
            sides = np.empty((len(roles), len(shapes)))
            _find_sides(shapes, contact.efc_address, roles, data.time, sides, table, i)
            if self._with_force:
                table[i, 1] = _net_forces(model, data, sides)

    def points(self, row: int) -> list[tuple[float, float]]:
        if row not in self.arrays:
            return []
        simulation, roles = self.arrays[row]
        centers = simulation.data.geom_xpos[:, :2]
        return [tuple(centers[np.flatnonzero(role == _OWN)].mean(axis=0)) for role in roles]

    def _check_part(self, simulation: Simulation, label: str, role: Array) -> None:
        model, is_own = simulation.model, role == _OWN
        if not is_own.any():
            raise ValueError(
                f"{self.owner}: each of parts must have a geom, found the body {label!r}, which "
                "has none of its own. Name the geoms or the bodies below it."
            )
        if self.labels:  # The first model has given its warnings.
            return
        collides, bodies = simulation.appearance.collides[: model.ngeom], model.geom_bodyid
        is_fixed = model.body_jntnum[model.body_weldid[bodies]] == 0
        is_mocap = is_fixed & (model.body_mocapid[model.body_rootid[bodies]] >= 0)
        problem = ""
        if not collides[is_own].any():
            problem = "has no geom that collides, so it touches nothing"
        elif is_mocap[is_own].any() and (is_fixed & collides & (role == _COUNTS)).any():
            problem = f"is on a mocap body, {ONLY_MOVING}"
        if problem:
            warnings.warn(f"{self.owner}: {label!r} {problem}", SensorWarning, stacklevel=2)


@light_kernel
def _find_sides(
    shapes: Array, rows: Array, roles: Array, time: float, sides: Array, table: Array, row: int
) -> None:
    """Write whether each part touches, and the time.

    ``sides`` gets, for each part and contact, 1 if the contact pushes the part along its normal, -1
    if the other way, and 0 if it does not count. One that has no row in the solver is too far off.
    """
    for part in range(len(roles)):
        table[row, 0, part], table[row, 2, part] = 0, time
        for i in range(len(shapes)):
            first, second = roles[part, shapes[i, 0]], roles[part, shapes[i, 1]]
            sides[part, i] = 0
            if rows[i] >= 0 and first + second == _OWN + _COUNTS:
                sides[part, i], table[row, 0, part] = 1 if second == _OWN else -1, 1


def _net_forces(model: Any, data: Any, sides: Array) -> Array:
    """The size of the sum of the contact forces on each part."""
    own = np.zeros((sides.shape[1], 6))  # in each contact's axes
    for i in np.flatnonzero(sides.any(axis=0)).tolist():
        mujoco.mj_contactForce(model, data, i, own[i])
    in_world = np.einsum("ci,cij->cj", own[:, :3], data.contact.frame.reshape(-1, 3, 3))
    sizes: Array = np.linalg.norm(sides @ in_world, axis=1)
    return sizes

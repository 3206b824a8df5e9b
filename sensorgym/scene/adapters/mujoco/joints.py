"""`JointsProbe`: the positions, velocities and efforts of a MuJoCo model's joints."""

import warnings

import mujoco
import numpy as np

from sensorgym._base import checks
from sensorgym._base.arrays import Array
from sensorgym._base.warnings import SensorWarning
from sensorgym._jit import light_kernel
from sensorgym.scene.adapters.mujoco.names import name_of
from sensorgym.scene.adapters.mujoco.observer import Observer
from sensorgym.scene.adapters.mujoco.probes import Found, ModelProbe, names_in_order
from sensorgym.scene.probes import Names
from sensorgym.sources.step_inputs import StepInputs

_FREE, _BALL = int(mujoco.mjtJoint.mjJNT_FREE), int(mujoco.mjtJoint.mjJNT_BALL)


class JointsProbe(ModelProbe):
    """The joints that are named, or else the hinge and slide joints of the observer's tree."""

    def __init__(
        self, owner: str, inputs: StepInputs, names: Names | None, with_effort: bool
    ) -> None:
        super().__init__(owner, inputs, names)
        self._with_effort = with_effort
        self.things = "joints" if names else "hinge or slide joints"

    def search(self, observer: Observer, row: int) -> Found:
        model = observer.model
        joints = self._named(observer, row) if self.names else self._of_tree(observer)
        balls = [label for label, joint in joints.items() if model.jnt_type[joint] == _BALL]
        numbers = list(joints.values())
        places = np.column_stack(
            [
                model.jnt_qposadr[numbers],
                model.jnt_dofadr[numbers],
                model.jnt_type[numbers] == _BALL,
            ]
        )
        return Found(list(joints), (observer.simulation, places), balls)

    def read(self, table: Array) -> None:
        for i, row in enumerate(self.inputs.live):
            simulation, places = self.arrays[row]
            data = simulation.results() if self._with_effort else simulation.source
            _copy_joints(table, i, data.qpos, data.qvel, data.qfrc_actuator, places)

    def _of_tree(self, observer: Observer) -> dict[str, int]:
        model = observer.model
        kinds, in_tree = model.jnt_type, observer.in_tree[model.jnt_bodyid]
        if not self.labels and (balls := np.flatnonzero(in_tree & (kinds == _BALL)).tolist()):
            warnings.warn(
                f"{self.owner} leaves out the ball joints "
                f"{checks.show(names_in_order(model, 'joint', balls))}. To read them too, list "
                "the joints in names=. names=['*'] is every joint that has a name.",
                SensorWarning,
                stacklevel=2,
            )
        numbers = np.flatnonzero(in_tree & (kinds != _FREE) & (kinds != _BALL)).tolist()
        return dict(zip(names_in_order(model, "joint", numbers), numbers, strict=True))

    def _named(self, observer: Observer, row: int) -> dict[str, int]:
        model, joints = observer.model, dict[str, int]()
        for label, matched in self.matches(observer, row, ("joint",), {"joint": model.jnt_bodyid}):
            numbers = [number for _, number in matched if model.jnt_type[number] != _FREE]
            if not numbers:
                raise ValueError(
                    f"{self.owner}: names must be hinge, slide or ball joints, found the free "
                    f"joint {name_of(model, *matched[0])!r}. Read its body with BodySensor(on=...)."
                )
            if label and len(numbers) > 1:
                raise ValueError(
                    f"{self.owner}: names[{label!r}] must match one joint, found "
                    f"{checks.show(names_in_order(model, 'joint', numbers))}"
                )
            joints |= {label or name_of(model, "joint", number): number for number in numbers}
        return joints


@light_kernel
def _copy_joints(
    table: Array, row: int, positions: Array, velocities: Array, efforts: Array, places: Array
) -> None:
    """``places`` has each joint's first position, its first velocity, and whether it is a ball."""
    at = at_speed = 0
    for i in range(len(places)):
        start, start_speed, is_ball = places[i, 0], places[i, 1], places[i, 2]
        norm = 0.0 if is_ball else 1.0
        for j in range(4 * is_ball):  # MuJoCo too takes a quaternion of any length.
            norm += positions[start + j] ** 2
        for j in range(1 + 3 * is_ball):
            table[row, 0, at] = positions[start + j] / norm**0.5
            at += 1
        for j in range(1 + 2 * is_ball):
            table[row, 1, at_speed] = velocities[start_speed + j]
            table[row, 2, at_speed] = efforts[start_speed + j]
            at_speed += 1

"""`JointSensor`."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import ClassVar

from sensorgym.core.binding import Context, RuntimeSensor
from sensorgym.core.runtime import Runtime
from sensorgym.scene.bodies import POSITION, VELOCITY
from sensorgym.sensors._states import StatesRuntime, check_fields

_FIELDS = (POSITION, VELOCITY)


@dataclass(frozen=True, repr=False)
class JointSensor(RuntimeSensor):
    """The hinge and slide joints of the observer's MuJoCo tree, in radians and in its lengths.

    The reading has one field for all joints, in the model's order, and then the next field. A label
    is the joint's name and the field, as ``knee.velocity``.

    Args:
        fields: ``"position"``, ``"velocity"`` or both.

    Examples:
        >>> import gymnasium as gym
        >>> from sensorgym.scene import MujocoScene
        >>> from sensorgym.sensors import JointSensor
        >>> from sensorgym.wrappers import SensorObservation
        >>> env = gym.make("InvertedPendulum-v5")
        >>> env = SensorObservation(env, JointSensor(), scene=MujocoScene("cart"))
        >>> env.specs["joints"].labels
        ('slider.position', 'hinge.position', 'slider.velocity', 'hinge.velocity')
    """

    fields: Sequence[str] = _FIELDS

    _labelled_by_scene: ClassVar[bool] = True

    def __post_init__(self) -> None:
        super().__post_init__()
        self._check(check_fields, "fields", options=_FIELDS)

    def _default_name(self) -> str:
        return "joints"

    def _bind(self, context: Context) -> Runtime:
        return _JointsRuntime(self, context)


class _JointsRuntime(StatesRuntime):
    def __init__(self, sensor: JointSensor, context: Context) -> None:
        self._scene = context.use_solid_scene(sensor._owner)
        names = self._scene.expect_joints(sensor._owner)
        places = {
            f"{name}.{field}": (_FIELDS.index(field), joint)
            for field in sensor.fields
            for joint, name in enumerate(names)
        }
        super().__init__(sensor, context.inputs, places, (len(_FIELDS), len(names)))

    def update(self) -> None:
        self._scene.joint_states(self.states)
        self.pick()

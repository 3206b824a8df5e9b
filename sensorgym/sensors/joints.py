"""`JointSensor`."""

from collections.abc import Sequence
from dataclasses import dataclass

from sensorgym._base.arrays import Array
from sensorgym.core.batch import Batch
from sensorgym.core.spec import ObservationSpec
from sensorgym.scene.bodies import POSITION, VELOCITY
from sensorgym.sensors._states import StateSensor, check_fields

_FIELDS = (POSITION, VELOCITY)


@dataclass(frozen=True, repr=False)
class JointSensor(StateSensor):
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

    def __post_init__(self) -> None:
        super().__post_init__()
        self._check(check_fields, "fields", options=_FIELDS)

    def _default_name(self) -> str:
        return "joints"

    def prepare_batch(self, batch: Batch) -> ObservationSpec:
        world = batch.prepared.world = batch.world(dimensions=3, for_spec=True)
        names = world.expect_joints(self._owner)
        places = {
            f"{name}.{field}": (_FIELDS.index(field), joint)
            for field in self.fields
            for joint, name in enumerate(names)
        }
        return self._prepare_table(batch, places, (len(_FIELDS), len(names)))

    def write_batch(self, batch: Batch, out: Array) -> None:
        batch.prepared.world.joint_states(batch.prepared.states)
        self._pick(batch, out)

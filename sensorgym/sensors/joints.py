"""`JointSensor`."""

from collections.abc import Sequence
from dataclasses import KW_ONLY, dataclass
from typing import Any

import numpy as np

from sensorgym._base.arrays import Array
from sensorgym.core.batch import Batch
from sensorgym.core.spec import ObservationSpec
from sensorgym.scene.probes import JOINT_FIELDS, POSITION, VELOCITY, Names, check_names
from sensorgym.sensors._mounted import check_on
from sensorgym.sensors._states import StateSensor, check_fields


@dataclass(frozen=True, repr=False)
class JointSensor(StateSensor):
    """The joints of a robot in MuJoCo or Box2D, in radians and in the world's lengths.

    The reading has one field for all joints, and then the next field. A label is the joint's name
    and the field, as ``knee.velocity``.

    Args:
        fields: Some of ``"position"``, ``"velocity"`` and ``"effort"``, which is the force or
            torque of the actuators in the last physics step.
        names: The joints to read, in order: in MuJoCo their names, in which ``*`` stands for any
            text, and in Box2D their paths. A dict gives each a label of your own. A ball joint has
            a quaternion and three velocities. By default they are the observer's hinge and slide
            joints, in the model's order.
        on: A body whose joints to read, instead of the observer's. Name it as you name the
            observer.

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

    fields: Sequence[str] = (POSITION, VELOCITY)
    _: KW_ONLY
    names: Names | None = None
    on: Any = None

    def __post_init__(self) -> None:
        super().__post_init__()
        self._check(check_fields, "fields", options=JOINT_FIELDS)
        self._check(check_names, "names")
        self._check(check_on, "on")

    def _default_name(self) -> str:
        return "joints"

    def prepare_batch(self, batch: Batch) -> ObservationSpec:
        world = batch.world(on=self.on, for_spec=True)
        probe = batch.prepared.probe = world.joints(self._owner, self.names, self.fields)
        places: dict[str, tuple[int, int]] = {}
        bounds: list[float] = []
        for field in self.fields:
            start = len(places)
            for joint in probe.labels:
                axes = "" if joint not in probe.balls else "wxyz" if field == POSITION else "xyz"
                for label in [f"{joint}.{field}_{axis}" for axis in axes] or [f"{joint}.{field}"]:
                    places[label] = (JOINT_FIELDS.index(field), len(places) - start)
                    bounds.append(1 if len(axes) == 4 else np.inf)
        table = (len(JOINT_FIELDS), len(probe.labels) + 3 * len(probe.balls))
        return self._prepare_table(batch, places, table, low=np.negative(bounds), high=bounds)

    def write_batch(self, batch: Batch, out: Array) -> None:
        batch.prepared.probe.read(batch.prepared.states)
        self._pick(batch, out)

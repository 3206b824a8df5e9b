"""`MujocoSensor`."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from sensorgym._base.arrays import Array
from sensorgym.core.batch import Batch
from sensorgym.core.spec import ObservationSpec
from sensorgym.scene.probes import check_names
from sensorgym.sensors._states import StateSensor


@dataclass(frozen=True, repr=False)
class MujocoSensor(StateSensor):
    """The model's own ``<sensor>`` elements, as the last physics step left them.

    A sensor of one number has its name as the label. A vector's labels end in ``.x``, ``.y`` and
    ``.z``, and a quaternion has ``.w`` before those. The labels of other sensors are numbered.

    Args:
        names: The sensors to read, in order. In a name, ``*`` stands for any text.

    Examples:
        >>> from types import SimpleNamespace
        >>> import mujoco
        >>> from sensorgym.scene import MujocoScene
        >>> from sensorgym.sensors import MujocoSensor, SensorSuite
        >>> model = mujoco.MjModel.from_xml_string(
        ...     '<mujoco><worldbody><site name="imu"/></worldbody>'
        ...     '<sensor><gyro name="gyro" site="imu"/></sensor></mujoco>'
        ... )
        >>> env = SimpleNamespace(data=mujoco.MjData(model))
        >>> suite = SensorSuite(MujocoSensor(["gyro"]), env=env, scene=MujocoScene("imu"))
        >>> suite.specs["mujoco"].labels
        ('gyro.x', 'gyro.y', 'gyro.z')
    """

    names: Sequence[str]

    def __post_init__(self) -> None:
        super().__post_init__()
        if isinstance(self.names, Mapping):
            raise TypeError(f"{self._owner}: names must be a list of names, found a dict")
        self._check(check_names, "names")

    def prepare_batch(self, batch: Batch) -> ObservationSpec:
        world = batch.world(dimensions=3, for_spec=True)
        probe = batch.prepared.probe = world.own_sensors(self._owner, self.names)
        places = {label: (0, i) for i, label in enumerate(probe.labels)}
        return self._prepare_table(batch, places, (1, len(places)))

    def write_batch(self, batch: Batch, out: Array) -> None:
        batch.prepared.probe.read(batch.prepared.states)
        self._pick(batch, out)

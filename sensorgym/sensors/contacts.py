"""`ContactSensor`."""

from collections.abc import Sequence
from dataclasses import KW_ONLY, dataclass
from typing import ClassVar

import numpy as np

from sensorgym._base import checks
from sensorgym._base.arrays import Array
from sensorgym._jit import light_kernel
from sensorgym.core.batch import Batch
from sensorgym.core.spec import ObservationSpec
from sensorgym.core.tags import check_tags
from sensorgym.scene.probes import AIR_TIME, CONTACT_FIELDS, TOUCHING, Names, check_names
from sensorgym.sensors._states import StateSensor, check_fields


@dataclass(frozen=True, repr=False)
class ContactSensor(StateSensor):
    """What some parts touch, as the last physics step left it. It serves MuJoCo, pymunk and Box2D.

    The reading has one field for all parts, and then the next field. A label is the part's name and
    the field, as ``foot.touching``.

    Args:
        parts: In MuJoCo the names of bodies or geoms, in which ``*`` stands for any text. A body
            is its own geoms, without those below it. In pymunk and Box2D, the path of each body or
            shape. A dict gives each part a label of your own, and its part may be several things.
        fields: Some of ``"touching"``, which is 0 or 1; ``"force"``, the size of the sum of the
            contact forces; and ``"air_time"``, the seconds since the part last touched, or since
            the episode began.
        tags: Only contacts with these tags count. By default those with anything else do, the
            robot's other parts included.
        dt: The seconds that one step of the env takes. ``"air_time"`` needs it in pymunk and Box2D,
            which have no clock.

    Examples:
        >>> import gymnasium as gym
        >>> from sensorgym.scene import MujocoScene
        >>> from sensorgym.sensors import ContactSensor
        >>> from sensorgym.wrappers import SensorObservation
        >>> feet = ContactSensor(["foot", "foot_left"], ["touching", "air_time"])
        >>> env = SensorObservation(gym.make("Walker2d-v5"), feet, scene=MujocoScene("torso"))
        >>> env.specs["contacts"].labels
        ('foot.touching', 'foot_left.touching', 'foot.air_time', 'foot_left.air_time')
    """

    parts: Names
    fields: Sequence[str] = (TOUCHING,)
    tags: Sequence[str] | None = None
    _: KW_ONLY
    dt: float | None = None

    skippable: ClassVar[bool] = False  # A touch in a step that is left out would be missed.

    def __post_init__(self) -> None:
        super().__post_init__()
        self._check(check_names, "parts")
        self._check(check_fields, "fields", options=CONTACT_FIELDS)
        self._check(check_tags, "tags")
        if self.tags is not None:
            checks.count(self._owner, "the number of tags", len(self.tags))
        self._check(checks.positive, "dt")

    def _default_name(self) -> str:
        return "contacts"

    def prepare_batch(self, batch: Batch) -> ObservationSpec:
        world = batch.world(self.tags or (), for_spec=True)
        probe = world.contacts(self._owner, self.parts, self.fields, self.tags)
        if AIR_TIME in self.fields and not (self.dt or world.has_clock or world.is_unknown):
            raise batch.error(
                "this engine has no clock, so 'air_time' needs dt=, the seconds that one step of "
                "the env takes, found none"
            )
        batch.prepared.probe = probe
        places = {
            f"{part}.{field}": (CONTACT_FIELDS.index(field), i)
            for field in self.fields
            for i, part in enumerate(probe.labels)
        }
        is_flag = np.repeat([field == TOUCHING for field in self.fields], len(probe.labels))
        fields = {"low": 0, "high": np.where(is_flag, 1, np.inf), "continuous": ~is_flag}
        return self._prepare_table(batch, places, (3, len(probe.labels)), **fields)

    def write_batch(self, batch: Batch, out: Array) -> None:
        table = batch.prepared.states
        batch.prepared.probe.read(table)
        if AIR_TIME in self.fields:
            times = batch.state("times", (2, table.shape[2]))
            _count_air_time(batch.began, float(self.dt or 0), times, table)
        self._pick(batch, out)


@light_kernel
def _count_air_time(began: Array, dt: float, times: Array, table: Array) -> None:
    """Replace the clock in the table by the air time. ``times`` keeps the last of both."""
    for row in range(len(times)):
        for part in range(times.shape[2]):
            now = table[row, 2, part]
            air_time = times[row, 1, part] + (dt if dt else max(now - times[row, 0, part], 0.0))
            table[row, 2, part] = 0 if began[row] or table[row, 0, part] else air_time
            times[row, 0, part], times[row, 1, part] = now, table[row, 2, part]

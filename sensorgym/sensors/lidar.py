"""`LidarSensor`."""

from dataclasses import KW_ONLY, dataclass

import numpy as np

from sensorgym import _checks
from sensorgym.sensors.mounted import FanRuntime, MountedSensor
from sensorgym.sensors.runtime import Context, Runtime
from sensorgym.sensors.spec import ObservationSpec


@dataclass(frozen=True, repr=False)
class LidarSensor(MountedSensor):
    """The hit fraction of each ray: 0 at the sensor, and 1 for a miss.

    A full circle starts ahead and turns left. A fan runs from its right edge to its left, both
    included. A single ray points ahead. It takes the mount options of `RayPerceptionSensor`.

    Args:
        rays: How many rays.
        length: How far they reach.
        fov_degrees: The whole angle that they cover.
    """

    rays: int
    length: float
    _: KW_ONLY
    fov_degrees: float = 360

    def __post_init__(self) -> None:
        super().__post_init__()
        self._check(_checks.count, "rays")
        self._check(_checks.positive, "fov_degrees", most=360)
        self._check_size(self.rays)

    def _bind(self, context: Context) -> Runtime:
        if self.fov_degrees == 360 or self.rays == 1:
            degrees = np.linspace(0, 360, self.rays, endpoint=False)
        else:
            degrees = np.linspace(-self.fov_degrees / 2, self.fov_degrees / 2, self.rays)
        fan, names = self._fan(degrees, self.length, ())
        spec = ObservationSpec.vector(len(names), low=0, high=1, labels=names)
        return FanRuntime(self, context, fan, spec)

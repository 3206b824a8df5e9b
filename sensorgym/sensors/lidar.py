"""`LidarSensor`."""

from dataclasses import KW_ONLY, dataclass

import numpy as np

from sensorgym._base import checks
from sensorgym._base.arrays import Array
from sensorgym._base.calls import Call
from sensorgym._base.descriptions import drop_defaults
from sensorgym._numba import kernel
from sensorgym.core.binding import Context, RuntimeSensor
from sensorgym.core.runtime import Runtime
from sensorgym.core.spec import ObservationSpec
from sensorgym.sensors._casting import (
    FRACTION,
    EncodedRays,
    RayRuntime,
    RaySensor,
    table_spec,
)
from sensorgym.sensors._columns import Columns, feature_width
from sensorgym.sources.step_inputs import HOLD


@dataclass(frozen=True, repr=False)
class _Required(RuntimeSensor, abstract=True):
    """The required settings. As the last base, it lets a subclass give any option a default."""

    rays: int | None
    length: float


@dataclass(frozen=True, repr=False)
class LidarSensor(RaySensor, _Required):
    """The hit fraction of each ray: 0 at the sensor, and 1 for a miss.

    A full circle starts ahead and turns left. A fan runs from its right edge to its left, both
    included. A single ray points ahead. It takes the mount options and the ``features`` of
    `RayPerceptionSensor`.

    Args:
        rays: How many rays.
        length: How far they reach.
        fov_degrees: The whole angle that they cover.
        angles_degrees: The angle of each ray, in place of ``rays`` and ``fov_degrees``.

    Examples:
        >>> from sensorgym.scene import Scene
        >>> from sensorgym.sensors import LidarSensor, SensorSuite
        >>> scene = Scene()
        >>> scene.add_observer(scene.add_circle((0, 0), 0.5))
        >>> wall = scene.add_segment((-9, 4), (9, 4))
        >>> suite = SensorSuite(LidarSensor(4, length=8), scene=scene)
        >>> suite.explain(suite.reset())
        {'lidar.ahead': 1.0, 'lidar.left90': 0.5, 'lidar.left180': 1.0, 'lidar.right90': 1.0}
    """

    rays: int | None = None
    length: float = None  # type: ignore[assignment]  # It is required, but follows ``rays``.
    _: KW_ONLY
    fov_degrees: float = 360

    def __post_init__(self) -> None:
        super().__post_init__()
        self._check(checks.count, "rays")
        if self.rays is None and self.angles_degrees is None:
            raise TypeError(f"{self._owner} needs the option 'rays', or else 'angles_degrees'")
        self._check(checks.positive, "fov_degrees", most=360)
        self._check_spacing("rays", "fov_degrees")
        rays = self.rays or len(self.angles_degrees or ())
        self._check_rays(rays, 1 + feature_width(self.features))

    def _degrees(self) -> Array:
        if self.rays is None:
            return np.array(self.angles_degrees)
        if self.fov_degrees == 360 or self.rays == 1:
            return np.linspace(0, 360, self.rays, endpoint=False)
        return np.linspace(-self.fov_degrees / 2, self.fov_degrees / 2, self.rays)

    def _bind(self, context: Context) -> Runtime:
        pattern, names = self._pattern(self._degrees(), self.length)
        columns = Columns((), self.features, before=[FRACTION])
        if self.features:
            return _FeaturedLidar(self, context, table_spec(names, columns), pattern, columns)
        spec = ObservationSpec.vector(len(names), low=0, high=1, labels=names)
        return RayRuntime(self, context, spec, pattern, columns)


drop_defaults(LidarSensor, "rays", "length")


@kernel
def _spread(start: int, stop: int, mode: Array, fractions: Array, out: Array) -> None:
    """Clear each reading, and write each ray's fraction into its first column."""
    width = out.shape[1] // fractions.shape[1]
    for row in range(start, stop):
        if mode[row] != HOLD:
            out[row] = 0
            for ray in range(fractions.shape[1]):
                out[row, np.uint64(ray * width)] = fractions[row, ray]


class _FeaturedLidar(EncodedRays):
    def encoding(self) -> Call:
        return self.inputs.call(_spread, self._hits.distance, self.out)

"""`LidarSensor`."""

from dataclasses import KW_ONLY, dataclass

import numpy as np

from sensorgym._base import checks
from sensorgym._base.arrays import Array
from sensorgym.core.batch import Batch
from sensorgym.core.spec import ObservationSpec
from sensorgym.scene.queries import QueryResults
from sensorgym.sensors._columns import Columns, feature_width
from sensorgym.sensors._ray_sensor import (
    FRACTION,
    RaySensor,
    table_spec,
)


@dataclass(frozen=True, repr=False)
class LidarSensor(RaySensor):
    """The hit fraction of each ray: 0 at the sensor, and 1 for a miss.

    A full circle starts ahead and turns left. A fan runs from its right edge to its left, both
    included. A single ray points ahead. Its other arguments, such as ``ignore``, ``radius`` and
    ``features``, are those of `RayPerceptionSensor`.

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
        if self.length is None:
            raise TypeError(f"{self._owner} needs the option 'length'")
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

    def prepare_batch(self, batch: Batch) -> ObservationSpec:
        pattern, names = self._pattern(self._degrees(), self.length)
        columns = Columns((), self.features, before=[FRACTION])
        if self.features:
            self._prepare_rays(batch, pattern, columns, "distance")
            return table_spec(names, columns)
        self._prepare_rays(batch, pattern, columns)
        return ObservationSpec.vector(len(names), low=0, high=1, labels=names)

    def miss_marks(self, spec: ObservationSpec) -> Array | None:
        return self._marks(spec, 1 + feature_width(self.features), 0)

    def write_batch(self, batch: Batch, out: Array) -> None:
        prepared, hits = batch.prepared, batch.prepared.hits
        if not prepared.features:  # The fractions are the whole reading.
            prepared.world.cast_rays(
                prepared.pattern, prepared.tags, QueryResults(out, hits.shape, hits.slot)
            )
            return
        prepared.world.cast_rays(prepared.pattern, prepared.tags, hits)
        out[...] = 0
        out[:, :: prepared.columns.width] = hits.distance[: len(out)]
        prepared.world.write_features(prepared.features, hits.shape, out)

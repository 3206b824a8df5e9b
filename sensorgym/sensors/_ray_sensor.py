"""What the two ray sensors share: their options, and the directions and names of their rays."""

import math
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, ClassVar

import numpy as np

from sensorgym._base import checks
from sensorgym._base.arrays import Array
from sensorgym.core.batch import Batch
from sensorgym.core.labels import Table
from sensorgym.core.sensor import Sensor
from sensorgym.core.spec import ObservationSpec
from sensorgym.scene.arguments import check_reach
from sensorgym.scene.queries import QueryResults, RayPattern
from sensorgym.sensors._columns import Column, Columns, check_features, prepare_columns
from sensorgym.sensors._mounted import MountedSensor, filter_of, world_of

FRACTION = Column("fraction", continuous=True)
_MOST_RAYS = 2**20  # Each has a name and a direction: some hundred bytes.


def _check_angles(owner: str, field: str, value: Any) -> tuple[float, ...]:
    angles = checks.items(owner, field, value, "angles")
    checks.count(owner, f"the number of {field}", len(angles))
    return tuple(checks.number(owner, f"each of {field}", angle) for angle in angles)


@dataclass(frozen=True, repr=False, kw_only=True)
class RaySensor(MountedSensor, abstract=True):
    """The options that `RayPerceptionSensor` and `LidarSensor` share."""

    radius: float = 0
    pitch_degrees: float | Sequence[float] | None = None
    angles_degrees: Sequence[float] | None = None
    features: Sequence[str] = ()

    _offset_sizes: ClassVar[tuple[int, ...]] = (2, 3)

    def __post_init__(self) -> None:
        super().__post_init__()
        self._check(check_reach, "length")
        self._check(checks.number, "radius", least=0)
        self._check(_check_angles, "angles_degrees")
        self._check(check_features, "features")
        if self.pitch_degrees is not None:
            pitches = self._pitches()
            if not pitches or len(set(pitches)) < len(pitches):
                raise ValueError(
                    f"{self._owner}: pitch_degrees must be one or more different angles, "
                    f"found {self.pitch_degrees}"
                )

    def _marks(self, spec: ObservationSpec, width: int, column: int) -> Array | None:
        """`miss_marks` for rays of ``width`` elements, in which ``column`` shows a miss."""
        is_own = type(self).write is Sensor.write  # A subclass may write something else.
        return np.arange(spec.size) // width * width + column if is_own else None

    def _pitches(self) -> list[float]:
        given = self.pitch_degrees
        pitches = given if isinstance(given, tuple) else () if given is None else (given,)
        return [checks.number(self._owner, "pitch_degrees", p, -90, 90) for p in pitches]

    def _check_spacing(self, *fields: str) -> None:
        """Refuse the settings that space the rays evenly, if their angles are listed."""
        for field in fields if self.angles_degrees else ():
            if field in self._settings():
                raise ValueError(
                    f"{self._owner}: angles_degrees places every ray, so {field} must be left "
                    f"out, found {getattr(self, field)!r}"
                )

    def _check_rays(self, level: int, values: int) -> None:
        """Check the size of a sensor with ``level`` rays at each pitch, and ``values`` a ray."""
        rays = level * max(len(self._pitches()), 1)
        self._check_size(rays * values)
        if rays > _MOST_RAYS:
            raise ValueError(f"{self._owner} may have at most {_MOST_RAYS:,} rays, found {rays:,}")

    def _pattern(self, degrees: Array, length: float) -> tuple[RayPattern, list[str]]:
        """The rays at these angles, once for each pitch, and a name for each ray."""
        degrees = degrees + self.direction_degrees
        names = _ray_names(degrees)
        pitches = self._pitches()
        if len(pitches) > 1:
            names = [f"{name}_pitch{pitch:g}" for pitch in pitches for name in names]
        directions = np.column_stack([np.cos(np.radians(degrees)), np.sin(np.radians(degrees))])
        if pitches:
            up = np.repeat(np.radians(pitches), len(degrees))
            level = np.tile(directions, (len(pitches), 1)) * np.cos(up)[:, None]
            directions = np.column_stack([level, np.sin(up)])
        origin = np.array([self.offset], np.float64)
        return RayPattern.of(origin, directions, length, self.radius, self.rotate), names

    def _prepare_rays(
        self, batch: Batch, pattern: RayPattern, columns: Columns, *results: str
    ) -> None:
        """Keep the world, the rays, and room for these `QueryResults` in ``batch.prepared``."""
        prepared = batch.prepared
        prepared.world = world_of(self, batch, columns.tags)
        prepared.world.check_rays(self._owner, pattern)
        prepare_columns(self, batch, columns)
        prepared.pattern, prepared.reach = pattern, pattern.reach
        prepared.tags = filter_of(self, columns.tags)
        fields = (*results, "shape") if self.features else results
        prepared.hits = QueryResults.empty(len(batch), len(pattern.directions), fields=fields)


def _ray_names(degrees: Array) -> list[str]:
    """Names such as ``ahead``, ``left30`` and ``right23.3``, with the digits to tell them apart."""
    for digits in range(1, 7):
        turns = [round(math.remainder(angle, 360), digits) for angle in degrees.tolist()]
        if len(set(turns)) == len(turns):
            break
    names = [f"{'left' if t > 0 else 'right'}{abs(t):.10g}" if t else "ahead" for t in turns]
    seen: Counter[str] = Counter()
    for i, name in enumerate(names):
        seen[name] += 1
        names[i] = name if seen[name] == 1 else f"{name}#{seen[name]}"
    return names


def table_spec(names: list[str], columns: Columns) -> ObservationSpec:
    """The spec of a vector that has these columns for each named ray."""
    fields = columns.fields(len(names))
    fields["labels"] = Table(tuple(names), fields["labels"])
    return ObservationSpec.vector(len(names) * columns.width, **fields)

"""`NearestSensor`."""

import math
from collections.abc import Sequence
from dataclasses import KW_ONLY, dataclass

import numpy as np

from sensorgym._base import checks
from sensorgym._base.arrays import Array
from sensorgym._numba import kernel
from sensorgym.core.binding import Context, RuntimeSensor
from sensorgym.core.runtime import Runtime
from sensorgym.core.spec import ObservationSpec
from sensorgym.core.tags import check_listed_and_ignored, check_tags
from sensorgym.scene.arguments import check_reach
from sensorgym.scene.hits import QueryResults
from sensorgym.scene.patterns import Ranking, Sector
from sensorgym.scene.tags import MISSED, TagFilter
from sensorgym.sensors._columns import (
    Column,
    Columns,
    ColumnsRuntime,
    check_features,
    feature_width,
)
from sensorgym.sensors._mounted import MountedSensor, mount_of, reach_of
from sensorgym.sources.step_inputs import HOLD

_HEAD = (Column("present"), Column("ahead", -1, 1, True), Column("left", -1, 1, True))


@dataclass(frozen=True, repr=False)
class _Required(RuntimeSensor, abstract=True):
    """The required settings. As the last base, it lets a subclass give any option a default."""

    tags: Sequence[str]
    max_entities: int
    max_distance: float


@dataclass(frozen=True, repr=False)
class NearestSensor(MountedSensor, _Required):
    """A row for each of the nearest tagged shapes, by their centres, nearest first.

    A row is 1 (present), ahead and left as fractions of ``max_distance``, the tag's one-hot, and
    the features. The other rows are zero. Each solid cell of a bitmap is an entity.

    Args:
        tags: The tags to list.
        max_entities: How many rows there are.
        max_distance: How far to look.
        rotate: Whether ahead turns with the observer. If not, it is +x.
        offset: Where entities are measured from, as (ahead, left) of the observer.
        direction_degrees: Which direction is ahead for the sensor; left is positive.
        fov_degrees: The whole angle about that direction in which centres are listed.
        occlusion: Whether an entity is left out if the line from the observer to its centre meets
            another shape first.
        ignore: Tags that hide nothing.
        order: ``"distance"``, or ``"scene"``, in which each thing keeps its row: by tag as listed,
            then in the order of the things. The row of a thing out of sight is zero. A thing
            in sight that has no row raises.
        features: More columns: ``"velocity"``, ``"relative_velocity"``, ``"heading"``, or a name
            of the scene's own.

    Examples:
        >>> from sensorgym.scene import Scene
        >>> from sensorgym.sensors import NearestSensor, SensorSuite
        >>> scene = Scene()
        >>> scene.add_observer(scene.add_circle((0, 0), 0.5))
        >>> food = scene.add_circle((5, -2), 0.3, tag="food")
        >>> sensor = NearestSensor(["food"], max_entities=2, max_distance=10)
        >>> SensorSuite(sensor, scene=scene).reset()  # present, ahead, left, food
        array([[ 1. ,  0.5, -0.2,  1. ],
               [ 0. ,  0. ,  0. ,  0. ]], dtype=float32)
    """

    _: KW_ONLY
    fov_degrees: float = 360
    occlusion: bool = False
    order: str = "distance"
    features: Sequence[str] = ()

    def __post_init__(self) -> None:
        super().__post_init__()
        self._check(check_tags, "tags")
        checks.count(self._owner, "the number of tags", len(self.tags))
        self._check(checks.count, "max_entities")
        self._check(check_reach, "max_distance")
        self._check(checks.positive, "fov_degrees", most=360)
        self._check(checks.flag, "occlusion")
        self._check(checks.choice, "order", options=("distance", "scene"))
        self._check(check_features, "features")
        check_listed_and_ignored(self._owner, self.tags, self.ignore)
        self._check_size(self.max_entities * (3 + len(self.tags) + feature_width(self.features)))

    def _bind(self, context: Context) -> Runtime:
        return _NearestRuntime(self, context)


@kernel
def _encode(start: int, stop: int, mode: Array, slots: Array, points: Array, out: Array) -> None:
    width = out.shape[1] // slots.shape[1]
    for row in range(start, stop):
        if mode[row] == HOLD:
            continue
        for i in range(out.shape[1]):
            out[row, i] = 0
        for i in range(slots.shape[1]):
            if slots[row, i] != MISSED:
                at = i * width
                out[row, np.uint64(at)] = out[row, np.uint64(at + 3 + slots[row, i])] = 1
                for axis in range(2):
                    out[row, np.uint64(at + 1 + axis)] = points[row, i, axis]


class _NearestRuntime(ColumnsRuntime):
    sensor: NearestSensor

    def __init__(self, sensor: NearestSensor, context: Context) -> None:
        columns = Columns(sensor.tags, sensor.features, before=_HEAD)
        spec = ObservationSpec.variable_length(
            sensor.max_entities, columns.width, **columns.fields()
        )
        self._scene = context.use_flat_scene(sensor._owner, (*sensor.tags, *sensor.ignore))
        super().__init__(sensor, self._scene, spec, columns)
        self.reach = reach_of(sensor, sensor.max_distance)
        least_cos = math.cos(math.radians(sensor.fov_degrees / 2))
        sector = Sector(mount_of(sensor), sensor.max_distance, least_cos, sensor.occlusion)
        self._tags = TagFilter(columns.tags, tuple(sensor.ignore) if sensor.occlusion else None)
        places = (self.inputs.rows, sensor.max_entities)
        self._hits, points = QueryResults.empty(*places), np.zeros((*places, 2), np.float32)
        self._ranking = None
        if sensor.order == "scene":
            self._ranking = Ranking(np.zeros(places, np.int64), np.zeros(self.inputs.rows, bool))
        self._query = self._scene.entity_query(
            sector, self._ranking, self._tags, self._hits, points
        )
        self._encoding = self.inputs.call(_encode, self._hits.slot, points, self.out)

    def update(self) -> None:
        if ranking := self._ranking:
            self._scene.rank(ranking, self._tags)
        self._query.run()
        self._encoding.run()
        if self._features:
            self._scene.write_features(self._features, self._hits.shape, self.out)
        if ranking and (row := ranking.crowded.tobytes().find(1)) >= 0:
            raise self.error(
                row,
                f"with order='scene' every thing of the listed tags keeps a row, and one in sight "
                f"has none. Raise max_entities from {self.sensor.max_entities}, or use "
                "order='distance', which keeps the nearest.",
            )

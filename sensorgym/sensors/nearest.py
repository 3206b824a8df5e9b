"""`NearestSensor`."""

import math
from collections.abc import Sequence
from dataclasses import KW_ONLY, dataclass
from typing import ClassVar

import numpy as np

from sensorgym._base import checks
from sensorgym._base.arrays import Array
from sensorgym._jit import kernel
from sensorgym.core.batch import Batch
from sensorgym.core.spec import ObservationSpec
from sensorgym.core.tags import check_listed_and_ignored, check_tags
from sensorgym.scene.arguments import check_reach
from sensorgym.scene.queries import MISSED, Cone, QueryResults, Sector
from sensorgym.sensors._columns import (
    Column,
    Columns,
    check_features,
    feature_width,
    prepare_columns,
)
from sensorgym.sensors._mounted import (
    MountedSensor,
    filter_of,
    mount_of,
    offset_in_3d,
    reach_of,
    world_of,
)

_HEAD = (Column("present"), *(Column(axis, -1, 1, True) for axis in ("ahead", "left", "up")))


@dataclass(frozen=True, repr=False)
class NearestSensor(MountedSensor):
    """A row for each of the nearest tagged shapes, by their centres, nearest first.

    A row is 1 (present), ahead and left as fractions of ``max_distance``, the tag's one-hot, and
    the features. The other rows are zero. Each solid cell of a bitmap is an entity.

    In MuJoCo an entity is a body that the tags name, or a geom or flex that they name by itself.
    Its place and its velocities then have ``up`` after ``left``.

    Args:
        tags: The tags to list.
        max_entities: How many rows there are.
        max_distance: How far to look.
        rotate: Whether ahead turns with the observer. If not, it is +x.
        offset: Where entities are measured from, as (ahead, left) of the observer; in 3-D also up.
        direction_degrees: Which direction is ahead for the sensor; left is positive.
        fov_degrees: The whole angle around that direction in which centres are listed. In 3-D
            it is that of a cone.
        occlusion: Whether an entity is left out if the line from the observer to its centre meets
            another shape first.
        ignore: Tags that hide nothing.
        see_self: Whether the observer's own shapes are listed too, under the tags that they have.
        on: An object to mount it on, instead of the observer. Name it as you name the observer.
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

    tags: Sequence[str]
    max_entities: int
    max_distance: float
    _: KW_ONLY
    fov_degrees: float = 360
    occlusion: bool = False
    order: str = "distance"
    features: Sequence[str] = ()

    _offset_sizes: ClassVar[tuple[int, ...]] = (2, 3)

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

    def prepare_batch(self, batch: Batch) -> ObservationSpec:
        prepared = batch.prepared
        prepared.world = world_of(self, batch, self.tags)
        axes = prepared.world.dimensions
        columns = Columns(self.tags, self.features, before=_HEAD[: 1 + axes], has_up=axes == 3)
        prepare_columns(self, batch, columns)
        prepared.reach = reach_of(self, self.max_distance)
        least_cos = math.cos(math.radians(self.fov_degrees / 2))
        mount, limits = mount_of(self), (self.max_distance, least_cos, self.occlusion)
        if axes == 3:
            prepared.region = Cone(offset_in_3d(self), mount.turn, self.rotate, *limits)
        elif len(self.offset) == 2:
            prepared.region = Sector(mount, *limits)
        else:
            raise batch.error("an offset of three numbers needs a 3-D scene (MujocoScene)")
        prepared.tags = filter_of(self, columns.tags, self.occlusion)
        prepared.hits = QueryResults.empty(len(batch), self.max_entities)
        prepared.points = np.zeros((len(batch), self.max_entities, axes), np.float32)
        return ObservationSpec.variable_length(self.max_entities, columns.width, **columns.fields())

    def write_batch(self, batch: Batch, out: Array) -> None:
        prepared = batch.prepared
        no_room = np.zeros(len(out), bool) if self.order == "scene" else None
        world = prepared.world
        find = world.find_in_cone if world.dimensions == 3 else world.find_in_sector
        find(prepared.region, prepared.tags, prepared.hits, prepared.points, no_room)
        batch.run(_encode, prepared.hits.slot, prepared.points, out)
        if prepared.features:
            prepared.world.write_features(
                prepared.features, prepared.hits.shape, out.reshape(len(out), -1)
            )
        if no_room is not None and np.count_nonzero(no_room):
            raise batch.error(
                f"with order='scene' every thing of the listed tags keeps a row, and one in sight "
                f"has none. Raise max_entities from {self.max_entities}, or use "
                "order='distance', which keeps the nearest.",
                int(no_room.argmax()),
            )


@kernel
def _encode(start: int, stop: int, slots: Array, points: Array, out: Array) -> None:
    """Clear each list, and write the flag, the place and the tag of each entity."""
    out[start:stop].reshape(-1)[:] = 0
    for row in range(start, stop):
        for i in range(slots.shape[1]):
            if slots[row, i] != MISSED:
                out[row, i, 0] = out[row, i, np.uint64(1 + points.shape[2] + slots[row, i])] = 1
                for axis in range(points.shape[2]):
                    out[row, i, 1 + axis] = points[row, i, axis]

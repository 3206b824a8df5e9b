"""`NearestSensor`."""

from collections.abc import Sequence
from dataclasses import KW_ONLY, dataclass

from sensorgym import _checks
from sensorgym.scene.neighbours import list_nearest
from sensorgym.sensors.base import Sensor
from sensorgym.sensors.runtime import Context, Runtime
from sensorgym.sensors.spec import ObservationSpec
from sensorgym.sensors.tags import check_tags, tag_labels


@dataclass(frozen=True, repr=False)
class NearestSensor(Sensor):
    """A row for each of the nearest tagged shapes, by their centres, nearest first.

    A row is 1 (present), ahead and left as fractions of ``max_distance``, and the tag's one-hot.
    The other rows are zero. Each solid cell of a bitmap is an entity. Nothing hides an entity.

    Args:
        tags: The tags to list.
        max_entities: How many rows there are.
        max_distance: How far to look.
        rotate: Whether ahead turns with the observer. If not, it is +x.
    """

    tags: Sequence[str]
    max_entities: int
    max_distance: float
    _: KW_ONLY
    rotate: bool = True

    def __post_init__(self) -> None:
        super().__post_init__()
        self._check(check_tags, "tags")
        _checks.count(self._owner, "the number of tags", len(self.tags))
        self._check(_checks.count, "max_entities")
        self._check(_checks.positive, "max_distance")
        self._check(_checks.flag, "rotate")
        self._check_size(self.max_entities * (3 + len(self.tags)))

    def _bind(self, context: Context) -> Runtime:
        return _NearestRuntime(self, context)


class _NearestRuntime(Runtime):
    sensor: NearestSensor

    def __init__(self, sensor: NearestSensor, context: Context) -> None:
        head, n = ["present", "ahead", "left"], len(sensor.tags)
        spec = ObservationSpec.variable_length(
            sensor.max_entities,
            3 + n,
            low=[0, -1, -1] + [0] * n,
            high=1,
            labels=head + tag_labels(sensor.tags, head),
            continuous=[False, True, True] + [False] * n,
        )
        super().__init__(sensor, context.feed, spec)
        self.world = context.flat_world(sensor._owner, sensor.tags)

    def update(self) -> None:
        sensor, out = self.sensor, self.out.reshape(-1, *self.spec.shape)
        self.world.query(
            list_nearest, tuple(sensor.tags), None, sensor.rotate, sensor.max_distance, out
        )

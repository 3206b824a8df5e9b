"""`RayPerceptionSensor`."""

from collections.abc import Sequence
from dataclasses import KW_ONLY, dataclass

import numpy as np

from sensorgym._base import checks
from sensorgym._base.arrays import Array
from sensorgym._jit import kernel
from sensorgym.core.batch import Batch
from sensorgym.core.spec import ObservationSpec
from sensorgym.core.tags import check_listed_and_ignored, check_tags
from sensorgym.scene.queries import MISSED
from sensorgym.sensors._columns import Column, Columns, feature_width
from sensorgym.sensors._ray_sensor import FRACTION, RaySensor, table_spec

MISSED_LABEL = "missed"


@dataclass(frozen=True, repr=False)
class RayPerceptionSensor(RaySensor):
    """A fan of rays that tell what they hit. Per ray: tag one-hot, missed flag, hit fraction.

    The nearest hit wins. A shape whose tag is not listed blocks the ray and sets no tag. A miss
    has fraction 1, and a ray that starts inside a shape hits at 0.

    Args:
        tags: The tags to tell apart.
        length: How far the rays reach.
        rays_per_direction: How many rays lie to each side of the middle one; it may be 0.
        max_degrees: The angle from the middle ray to each outermost one.
        order: ``"alternating"`` (ahead, first right, first left, second right, ...),
            ``"left_to_right"`` or ``"right_to_left"``.
        radius: Makes each ray a moving circle of this radius. The fraction is then how far the
            circle's centre moves before it hits.
        offset: Where the rays start, as (ahead, left) of the observer; in 3-D also up.
        direction_degrees: Where the middle ray points; left is positive.
        rotate: Whether the rays turn with the observer. If not, ahead is +x.
        ignore: Tags that the rays pass through.
        see_self: Whether a ray hits the observer's own body, except a shape that it starts in.
        on: An object to mount it on, instead of the observer. Name it as you name the observer.
        pitch_degrees: In 3-D, the angle above the horizon. A list gives a fan for each.
        angles_degrees: The angle of each ray from ``direction_degrees``, in place of
            ``rays_per_direction``, ``max_degrees`` and ``order``.
        features: What else each ray tells of the shape that it hits, after the fraction:
            ``"velocity"``, ``"relative_velocity"``, ``"heading"``, or a name of the scene's own.

    Examples:
        >>> from sensorgym.scene import Scene
        >>> from sensorgym.sensors import RayPerceptionSensor, SensorSuite
        >>> scene = Scene()
        >>> scene.add_observer(scene.add_circle((0, 0), 0.5))
        >>> food = scene.add_circle((6, 0), 1, tag="food")
        >>> sensor = RayPerceptionSensor(["food"], length=10, rays_per_direction=1)
        >>> SensorSuite(sensor, scene=scene).reset().reshape(3, 3)  # food, missed, fraction
        array([[1. , 0. , 0.5],
               [0. , 1. , 1. ],
               [0. , 1. , 1. ]], dtype=float32)
    """

    tags: Sequence[str]
    length: float
    _: KW_ONLY
    rays_per_direction: int = 3
    max_degrees: float = 70
    order: str = "alternating"

    def __post_init__(self) -> None:
        super().__post_init__()
        self._check(check_tags, "tags")
        self._check(checks.count, "rays_per_direction", least=0)
        self._check(checks.number, "max_degrees", least=0, most=180)
        orders = ("alternating", "left_to_right", "right_to_left")
        self._check(checks.choice, "order", options=orders)
        self._check_spacing("rays_per_direction", "max_degrees", "order")
        rays = len(self.angles_degrees or ()) or 2 * self.rays_per_direction + 1
        self._check_rays(rays, len(self.tags) + 2 + feature_width(self.features))
        check_listed_and_ignored(self._owner, self.tags, self.ignore)

    def _default_name(self) -> str:
        return "rays"

    def _degrees(self) -> Array:
        if self.angles_degrees:
            return np.array(self.angles_degrees)
        n = self.rays_per_direction
        steps = np.arange(-n, n + 1)
        if self.order == "left_to_right":
            steps = steps[::-1]
        elif self.order == "alternating":
            steps = steps[np.argsort(abs(steps), kind="stable")]
        return steps * self.max_degrees / max(n, 1)

    def prepare_batch(self, batch: Batch) -> ObservationSpec:
        pattern, names = self._pattern(self._degrees(), self.length)
        columns = Columns(self.tags, self.features, after=[Column(MISSED_LABEL), FRACTION])
        self._prepare_rays(batch, pattern, columns, "distance", "slot")
        return table_spec(names, columns)

    def miss_marks(self, spec: ObservationSpec) -> Array | None:
        return self._marks(spec, len(self.tags) + 2 + feature_width(self.features), len(self.tags))

    def write_batch(self, batch: Batch, out: Array) -> None:
        prepared, hits = batch.prepared, batch.prepared.hits
        prepared.world.cast_rays(prepared.pattern, prepared.tags, hits)
        batch.run(_encode, len(self.tags) + 1, hits.distance, hits.slot, out)
        if prepared.features:
            prepared.world.write_features(prepared.features, hits.shape, out)


@kernel
def _encode(start: int, stop: int, last: int, fractions: Array, slots: Array, out: Array) -> None:
    """Clear each reading, and write its one-hots and, in the column ``last``, its fractions."""
    width = out.shape[1] // slots.shape[1]
    for row in range(start, stop):
        out[row] = 0
        for ray in range(slots.shape[1]):
            slot, at = slots[row, ray], ray * width
            # UNLISTED and MISSED are above `last`. So a miss marks the column before it, which is
            # "missed", and an unlisted tag marks `last`, where the fraction then replaces the mark.
            out[row, np.uint64(at + min(slot, last) - (slot == MISSED))] = 1
            out[row, np.uint64(at + last)] = fractions[row, ray]

"""`RayPerceptionSensor`."""

from collections.abc import Sequence
from dataclasses import KW_ONLY, dataclass

import numpy as np

from sensorgym import _checks
from sensorgym._kernels import Array, kernel
from sensorgym.scene.fans import Fan
from sensorgym.scene.tables import MISSED
from sensorgym.sensors.base import Sensor
from sensorgym.sensors.mounted import FanRuntime, MountedSensor
from sensorgym.sensors.runtime import Context, Runtime
from sensorgym.sensors.spec import ObservationSpec
from sensorgym.sensors.tags import check_tags, tag_labels


@dataclass(frozen=True, repr=False)
class RayPerceptionSensor(MountedSensor):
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
        radius: The thickness of a ray. The fraction is then the travel of its circle's centre.
        offset: Where the rays start, as (ahead, left) of the observer; in 3-D also up.
        direction_degrees: Where the middle ray points; left is positive.
        rotate: Whether the rays turn with the observer. If not, ahead is +x.
        ignore: Tags that the rays pass through.
        pitch_degrees: In 3-D, the angle above the horizon. A list gives a fan for each.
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
        self._check(_checks.count, "rays_per_direction", least=0)
        self._check(_checks.number, "max_degrees", least=0, most=180)
        orders = ("alternating", "left_to_right", "right_to_left")
        self._check(_checks.choice, "order", options=orders)
        self._check_size((2 * self.rays_per_direction + 1) * (len(self.tags) + 2))
        for tag in set(self.tags) & set(self.ignore) - {""}:
            raise ValueError(f"{self._owner}: {tag!r} must not be in both tags and ignore")

    def _default_name(self) -> str:
        return "rays"

    def _bind(self, context: Context) -> Runtime:
        n = self.rays_per_direction
        steps = np.arange(-n, n + 1)
        if self.order == "left_to_right":
            steps = steps[::-1]
        elif self.order == "alternating":
            steps = steps[np.argsort(abs(steps), kind="stable")]
        fan, names = self._fan(steps * self.max_degrees / max(n, 1), self.length, self.tags)
        parts = [*tag_labels(self.tags, ("missed", "fraction")), "missed", "fraction"]
        spec = ObservationSpec.vector(
            len(names) * len(parts),
            low=0,
            high=1,
            labels=[f"{name}.{part}" for name in names for part in parts],
            continuous=[part == "fraction" for part in parts] * len(names),
        )
        return _RayRuntime(self, context, fan, spec)


@kernel
def _encode(start: int, stop: int, fractions: Array, slots: Array, out: Array) -> None:
    width = out.shape[1] // slots.shape[1]
    for row in range(start, stop):
        out[row] = 0
        for ray in range(slots.shape[1]):
            slot, at = slots[row, ray], ray * width
            # An unlisted tag lands on the fraction, which is written over it.
            out[row, np.uint64(at + (width - 2 if slot == MISSED else min(slot, width - 1)))] = 1
            out[row, np.uint64(at + width - 1)] = fractions[row, ray]


class _RayRuntime(FanRuntime):
    def __init__(self, sensor: Sensor, context: Context, fan: Fan, spec: ObservationSpec) -> None:
        super().__init__(sensor, context, fan, spec)
        self._fractions = np.ones(self.slots.shape, np.float32)

    def update(self) -> None:
        self.world.cast(self.fan, self._fractions, self.slots)
        self.feed.run(_encode, 0, self.feed.rows, self._fractions, self.slots, self.out)

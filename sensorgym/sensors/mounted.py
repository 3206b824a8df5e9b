"""What the two ray sensors share: where they are mounted, and the casting of their rays."""

import math
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from sensorgym import _checks
from sensorgym._kernels import Array
from sensorgym.scene.fans import Fan
from sensorgym.sensors.base import Sensor
from sensorgym.sensors.runtime import Context, Runtime
from sensorgym.sensors.spec import ObservationSpec
from sensorgym.sensors.tags import check_tags


@dataclass(frozen=True, repr=False, kw_only=True)
class MountedSensor(Sensor, abstract=True):
    """The options of `RayPerceptionSensor` and `LidarSensor` that place their rays."""

    radius: float = 0
    offset: Sequence[float] = (0, 0)
    direction_degrees: float = 0
    rotate: bool = True
    ignore: Sequence[str] = ()
    pitch_degrees: float | Sequence[float] | None = None

    def __post_init__(self) -> None:
        super().__post_init__()
        self._check(_checks.positive, "length")
        self._check(_checks.number, "radius", least=0)
        self._check(_checks.number, "direction_degrees")
        self._check(_checks.flag, "rotate")
        self._check(check_tags, "ignore")
        self._check(_checks.items, "offset", of="2 or 3 numbers")
        if len(self.offset) not in (2, 3):
            raise ValueError(f"{self._owner}: offset must be (ahead, left), found {self.offset}")
        for part in self.offset:
            _checks.number(self._owner, "each part of offset", part)
        if self.pitch_degrees is not None:
            pitches = self._pitches()
            if not pitches or len(set(pitches)) < len(pitches):
                raise ValueError(
                    f"{self._owner}: pitch_degrees must be one or more different angles, "
                    f"found {self.pitch_degrees}"
                )

    def _pitches(self) -> list[float]:
        given = self.pitch_degrees
        pitches = given if isinstance(given, tuple) else () if given is None else (given,)
        return [_checks.number(self._owner, "pitch_degrees", p, -90, 90) for p in pitches]

    def _check_size(self, size: int) -> None:
        super()._check_size(size * max(len(self._pitches()), 1))

    def _fan(self, degrees: Array, length: float, tags: Sequence[str]) -> tuple[Fan, list[str]]:
        """The rays at these angles, once for each pitch, and a name for each ray."""
        degrees = degrees + self.direction_degrees
        names = _ray_names(degrees)
        pitches = self._pitches()
        if len(pitches) > 1:
            names = [f"{name}_pitch{pitch:g}" for pitch in pitches for name in names]
        fan = Fan(
            angles=np.tile(np.radians(degrees), max(len(pitches), 1)),
            pitches=np.repeat(np.radians(pitches), len(degrees)) if pitches else None,
            offset=tuple(map(float, self.offset)),
            rotate=self.rotate,
            length=length,
            radius=self.radius,
            tags=tuple(tags),
            ignore=tuple(self.ignore),
        )
        return fan, names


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


class FanRuntime(Runtime):
    """Casts a fan. Its output is the hit fractions, unless a subclass makes more of them."""

    def __init__(self, sensor: Sensor, context: Context, fan: Fan, spec: ObservationSpec) -> None:
        super().__init__(sensor, context.feed, spec)
        self.fan = fan
        self.world = context.world(sensor._owner, fan.tags + fan.ignore)
        self.world.check_fan(sensor._owner, fan)
        self.slots = np.zeros((context.feed.rows, len(fan.angles)), np.int32)

    def update(self) -> None:
        self.world.cast(self.fan, self.out, self.slots)

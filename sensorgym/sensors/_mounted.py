"""Where a spatial sensor sits on its observer, and what it looks through."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, ClassVar

from sensorgym._base import checks
from sensorgym._base.descriptions import from_record
from sensorgym.core.batch import Batch
from sensorgym.core.batch_sensor import BatchSensor
from sensorgym.core.tags import check_tags
from sensorgym.scene.adapters.pygame.declared_maps import Declared
from sensorgym.scene.arguments import check_reach
from sensorgym.scene.patterns import Rotate, check_rotate
from sensorgym.scene.queries import Mount, TagFilter

_MOST_ASPECT = 1e3  # Beyond it, the depth by which a shape must enter a cell is lost in rounding.


@dataclass(frozen=True, repr=False, kw_only=True)
class MountedSensor(BatchSensor, abstract=True):
    """The options that all spatial sensors take.

    A subclass keeps how far from the observer it looks in ``batch.prepared.reach``, for the viewer.
    """

    offset: Sequence[float] = (0, 0)
    direction_degrees: float = 0
    rotate: Rotate = True
    ignore: Sequence[str] = ()
    see_self: bool = False
    on: Any = None

    skippable: ClassVar[bool] = True
    unchecked: ClassVar[bool] = True
    _offset_sizes: ClassVar[tuple[int, ...]] = (2,)

    def __post_init__(self) -> None:
        super().__post_init__()
        self._check(checks.number, "direction_degrees")
        self._check(check_rotate, "rotate")
        self._check(check_tags, "ignore")
        self._check(checks.flag, "see_self")
        self._check(check_on, "on")
        sizes = " or ".join(map(str, self._offset_sizes))
        self._check(checks.items, "offset", of=f"{sizes} numbers")
        if len(self.offset) not in self._offset_sizes:
            raise ValueError(f"{self._owner}: offset must be (ahead, left), found {self.offset}")
        for part in self.offset:
            checks.number(self._owner, "each part of offset", part, -1e30, 1e30)


def check_on(owner: str, field: str, value: Any) -> Any:
    """A thing, in any form that an adapter takes as its observer. The adapter checks the rest."""
    if isinstance(value, Mapping):
        return from_record(Declared, value)
    if not (isinstance(value, str | tuple | Declared) or callable(value)):
        raise TypeError(
            f"{owner}: {field} must be given as the scene's observer is, such as 'wrist' in MuJoCo "
            f"or 'env.turret' elsewhere, found {checks.show(value)}"
        )
    return value


def world_of(
    sensor: MountedSensor, batch: Batch, tags: Sequence[str] = (), dimensions: int | None = None
) -> Any:
    """The world, as seen from what a sensor is mounted on. ``tags`` are those that it lists."""
    world = batch.world((*tags, *sensor.ignore), on=sensor.on, dimensions=dimensions)
    if sensor.rotate:
        world.expect_heading(f"{sensor._owner} with on={sensor.on!r}")
    return world


def offset_in_3d(sensor: MountedSensor) -> tuple[float, float, float]:
    """A sensor's offset, as (ahead, left, up)."""
    ahead, left, up, *_ = (*map(float, sensor.offset), 0.0)
    return ahead, left, up


def mount_of(sensor: MountedSensor) -> Mount:
    """A sensor's mount, seen from above."""
    ahead, left, *_ = sensor.offset
    return Mount.of(ahead, left, sensor.direction_degrees, sensor.rotate)


def filter_of(sensor: MountedSensor, listed: Sequence[str] = (), others: bool = True) -> TagFilter:
    """What a sensor sees: its listed tags, and with ``others`` all that it does not ignore."""
    return TagFilter(listed, sensor.ignore if others else None, sensor.see_self)


def reach_of(sensor: MountedSensor, from_mount: float) -> float:
    """How far from its observer a sensor looks, if it looks this far from its mount."""
    return from_mount + math.hypot(*sensor.offset[:2])


def check_cell_size(owner: str, field: str, value: Any) -> float | tuple[float, ...]:
    """The side of a cell, or its two sides."""
    if not isinstance(value, tuple):
        return check_reach(owner, field, value)
    if len(value) != 2:
        raise ValueError(f"{owner}: {field} must be a number or (ahead, across), found {value}")
    sides = tuple(check_reach(owner, f"each side of {field}", side) for side in value)
    checks.number(owner, f"the ratio of {field}'s sides", max(sides) / min(sides), 1, _MOST_ASPECT)
    return sides


def sides_of(size: float | Sequence[float]) -> tuple[float, float]:
    """The sides of a cell: ahead and across."""
    return (size[0], size[1]) if isinstance(size, Sequence) else (size, size)

"""`BodySensor`."""

import itertools
import math
from collections.abc import Sequence
from dataclasses import KW_ONLY, dataclass
from typing import ClassVar

import numpy as np

from sensorgym._base import checks
from sensorgym._base.warnings import SensorWarning
from sensorgym._rows.feed import ADVANCE
from sensorgym.scene.bodies import (
    ANGULAR_VELOCITY,
    FIELDS,
    GRAVITY,
    ORIENTATION,
    POSITION,
    VELOCITY,
    WIDTHS,
)
from sensorgym.scene.patterns import Rotate, check_rotate
from sensorgym.sensors.binding import Context, RuntimeSensor
from sensorgym.sensors.runtime import Runtime
from sensorgym.sensors.spatial.states import StatesRuntime, check_fields

_OWN_AXES, _WORLD_AXES = ("ahead", "left", "up"), ("x", "y", "z")
_MOVES = 3  # One or two may be jumps, or come before the env sets a velocity.
_NO_VELOCITY = (
    "the observer moves, but its velocity has always been 0. A Scene has only what the env sets as "
    "shape.velocity, and an engine has none for a body that is placed by hand."
)


@dataclass(frozen=True, repr=False)
class BodySensor(RuntimeSensor):
    """The pose and the motion of the observer itself, in the world's units and in radians.

    Args:
        fields: What to read, in order. ``"position"`` and ``"orientation"`` are in the world; the
            latter is a cos and a sin, or in 3-D a quaternion w, x, y, z. ``"velocity"``,
            ``"angular_velocity"`` and ``"gravity"``, a unit vector that only 3-D has, are in the
            observer's axes. A field that the world lacks raises.
        parts: Whether every other body of the observer's MuJoCo tree follows, with the same fields
            but gravity. Their poses are relative to the observer, and vectors are in its axes.
        rotate: Whether those axes turn with the observer. If not, they are the world's; with
            ``"yaw"`` they turn and stay level.

    Examples:
        >>> from sensorgym.scene import Scene
        >>> from sensorgym.sensors import BodySensor, SensorSuite
        >>> scene = Scene()
        >>> scene.add_observer(me := scene.add_circle((0, 0), 0.5))
        >>> me.velocity = (3, 4)
        >>> suite = SensorSuite(BodySensor(["velocity"]), scene=scene)
        >>> suite.explain(suite.reset())
        {'body.velocity_ahead': 3.0, 'body.velocity_left': 4.0}
    """

    fields: Sequence[str]
    _: KW_ONLY
    parts: bool = False
    rotate: Rotate = True

    _labelled_by_scene: ClassVar[bool] = True

    def __post_init__(self) -> None:
        super().__post_init__()
        self._check(check_fields, "fields", options=FIELDS)
        self._check(checks.flag, "parts")
        self._check(check_rotate, "rotate")
        if self.parts and self.fields == (GRAVITY,):
            raise ValueError(f"{self._owner}: parts=True needs a field other than 'gravity'")

    def _bind(self, context: Context) -> Runtime:
        return BodyRuntime(self, context)


def _labels(field: str, dimensions: int, axes: Sequence[str]) -> list[str]:
    if field == ORIENTATION:
        axes = ("cos", "sin") if dimensions == 2 else ("w", "x", "y", "z")
    elif field == ANGULAR_VELOCITY and dimensions == 2:
        return [field]
    else:
        axes = axes[:dimensions]
    return [f"{field}_{axis}" for axis in axes]


class BodyRuntime(StatesRuntime):
    """A bound `BodySensor`.

    Attributes:
        spans: For each field, its elements in the reading: the observer's, then each part's.
    """

    sensor: BodySensor

    def __init__(self, sensor: BodySensor, context: Context) -> None:
        owner, axes = sensor._owner, _OWN_AXES if sensor.rotate else _WORLD_AXES
        parts = []
        if sensor.parts:
            parts = context.use_solid_scene(f"{owner} with parts=True").expect_parts(owner)
        self._scene = scene = context.use_scene(owner)
        scene.expect_body(owner, sensor.fields)
        widths = WIDTHS[scene.dimensions]
        starts = dict(zip(FIELDS, itertools.accumulate(widths, initial=0), strict=False))
        places: dict[str, tuple[int, int]] = {}
        bounds: list[float] = []
        self.spans: dict[str, list[slice]] = {field: [] for field in sensor.fields}
        for body, prefix in enumerate(["", *(f"{name}." for name in parts)]):
            for field in (field for field in sensor.fields if not body or field != GRAVITY):
                in_world = field == POSITION and not body
                labels = _labels(field, scene.dimensions, _WORLD_AXES if in_world else axes)
                self.spans[field].append(slice(len(places), len(places) + len(labels)))
                places |= {prefix + it: (body, starts[field] + i) for i, it in enumerate(labels)}
                bounds += [1 if field in (ORIENTATION, GRAVITY) else math.inf] * len(labels)
        table = (1 + len(parts), sum(widths))
        super().__init__(sensor, context.feed, places, table, np.array(bounds))
        self._position = slice(0, scene.dimensions)
        self._velocity = slice(starts[VELOCITY], starts[VELOCITY] + scene.dimensions)
        self._doubts, self._moves = VELOCITY in sensor.fields, 0
        self._last = np.zeros((context.feed.rows, scene.dimensions))

    def update(self) -> None:
        self._scene.body_states(self.sensor.rotate, self.states)
        self.pick()
        if self._doubts:
            self._watch_velocity()

    def _watch_velocity(self) -> None:
        """Warn if the observer moves and its velocity stays 0. Any velocity ends the watch."""
        own = self.states[:, 0]
        if own[:, self._velocity].any():
            self._doubts = False
            return
        moved = (own[:, self._position] != self._last).any(axis=1) & (self.feed.mode == ADVANCE)
        self._last[:] = own[:, self._position]
        self._moves += bool(moved.any())
        if self._moves == _MOVES:
            self._doubts = False
            self.warn(int(moved.argmax()), _NO_VELOCITY, SensorWarning)

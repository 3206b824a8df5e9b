"""`BodySensor`."""

import itertools
import math
from collections.abc import Sequence
from dataclasses import KW_ONLY, dataclass

import numpy as np

from sensorgym._base import checks
from sensorgym._base.arrays import Array
from sensorgym.core.binding import Context, RuntimeSensor
from sensorgym.core.runtime import Runtime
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
from sensorgym.scene.world import World
from sensorgym.sensors._states import StatesRuntime, check_fields
from sensorgym.sources.step_inputs import ADVANCE

_OWN_AXES, _WORLD_AXES = ("ahead", "left", "up"), ("x", "y", "z")
_MOVES = 3  # One or two may be jumps, or come before the env sets a velocity.
_NO_MOTION = {
    VELOCITY: (
        "the observer moves, but its velocity has always been 0. A Scene has only what the env "
        "sets as shape.velocity, and an engine has none for a body that is placed by hand. Set "
        "the velocity in the env, or leave 'velocity' out of the fields."
    ),
    ANGULAR_VELOCITY: (
        "the observer turns, but its angular velocity has always been 0. An engine has none for a "
        "body that is turned by hand. Set it in the env, or leave 'angular_velocity' out of the "
        "fields."
    ),
}


@dataclass(frozen=True, repr=False)
class BodySensor(RuntimeSensor):
    """The pose and the motion of the observer itself, in the world's units and in radians.

    Args:
        fields: What to read, in order. ``"position"`` and ``"orientation"`` are in the world; the
            latter is a cos and a sin, or in 3-D a quaternion w, x, y, z. ``"velocity"``,
            ``"angular_velocity"`` and ``"gravity"``, a unit vector that only 3-D has, are in the
            observer's axes. A field that the world lacks raises, and so does a velocity that stays
            0 while the observer moves.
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

    @property
    def _labelled_by_scene(self) -> bool:  # type: ignore[override]
        """Only 3-D has gravity, so that field tells the labels without a scene."""
        return self.parts or GRAVITY not in self.fields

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


def _use_scene(sensor: BodySensor, context: Context) -> tuple[World, int]:
    """The scene, which has the sensor's fields, and the number of dimensions."""
    owner, fields = sensor._owner, sensor.fields
    if GRAVITY in fields:
        scene: World = context.use_solid_scene(f"{owner} with 'gravity'")
        if scene.dimensions == 3:  # What stands in for the scene of a supplied sensor has 2.
            scene.expect_body(owner, fields)
        return scene, 3
    scene = context.use_scene(owner)
    if ANGULAR_VELOCITY in fields and context.given is None and context.inputs.env is None:
        raise ValueError(
            f"{owner}: 'angular_velocity' is one number in 2-D and three in 3-D. Say which with "
            "the scene= of the training, such as MujocoScene('torso'). It needs no env."
        )
    scene.expect_body(owner, fields)
    return scene, scene.dimensions


class _MotionWatch:
    """Notices a pose that changes while its velocity stays 0. Any velocity ends the watch."""

    def __init__(self, field: str, pose: slice, velocity: slice, rows: int) -> None:
        self.field, self.is_over = field, False
        self._pose, self._velocity, self._moves = pose, velocity, 0
        self._last, self._strides = np.zeros((rows, pose.stop - pose.start)), np.zeros(rows)

    def row_without_velocity(self, states: Array, advances: Array) -> int | None:
        """Take the observers' next states. Returns a row whose velocity is missing, if any is."""
        if states[:, self._velocity].any():
            self.is_over = True
            return None
        strides = np.linalg.norm(states[:, self._pose] - self._last, axis=1) * advances
        # An engine pushes bodies that overlap apart with no velocity, in ever shorter strides.
        moved = (strides > 1e-12) & (strides >= 0.9999 * self._strides)
        self._last[:], self._strides = states[:, self._pose], strides
        self._moves += bool(moved.any())
        return int(moved.argmax()) if moved.any() and self._moves >= _MOVES else None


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
        self._scene, dimensions = _use_scene(sensor, context)
        widths = WIDTHS[dimensions]
        starts = dict(zip(FIELDS, itertools.accumulate(widths, initial=0), strict=False))
        places: dict[str, tuple[int, int]] = {}
        bounds: list[float] = []
        self.spans: dict[str, list[slice]] = {field: [] for field in sensor.fields}
        for body, prefix in enumerate(["", *(f"{name}." for name in parts)]):
            for field in (field for field in sensor.fields if not body or field != GRAVITY):
                in_world = field == POSITION and not body
                labels = _labels(field, dimensions, _WORLD_AXES if in_world else axes)
                self.spans[field].append(slice(len(places), len(places) + len(labels)))
                places |= {prefix + it: (body, starts[field] + i) for i, it in enumerate(labels)}
                bounds += [1 if field in (ORIENTATION, GRAVITY) else math.inf] * len(labels)
        table = (1 + len(parts), sum(widths))
        super().__init__(sensor, context.inputs, places, table, np.array(bounds))
        columns = {
            field: slice(starts[field], starts[field] + width)
            for field, width in zip(FIELDS, widths, strict=True)
        }
        self._watches = [
            _MotionWatch(field, columns[pose], columns[field], context.inputs.rows)
            for pose, field in ((POSITION, VELOCITY), (ORIENTATION, ANGULAR_VELOCITY))
            if field in sensor.fields
        ]

    def update(self) -> None:
        self._scene.body_states(self.sensor.rotate, self.states)
        self.pick()
        if self._watches:
            self._watch_motion()

    def _watch_motion(self) -> None:
        for watch in self._watches:
            row = watch.row_without_velocity(self.states[:, 0], self.inputs.mode == ADVANCE)
            if row is not None:
                raise self.error(row, _NO_MOTION[watch.field])
        self._watches = [watch for watch in self._watches if not watch.is_over]

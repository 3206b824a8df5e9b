"""`BodySensor`."""

import itertools
import math
from collections.abc import Sequence
from dataclasses import KW_ONLY, dataclass
from typing import Any

import numpy as np

from sensorgym._base import checks
from sensorgym._base.arrays import Array
from sensorgym.core.batch import Batch
from sensorgym.core.spec import ObservationSpec
from sensorgym.scene.bodies import (
    ANGULAR_VELOCITY,
    EULER,
    FIELDS,
    GRAVITY,
    ORIENTATION,
    POSITION,
    VELOCITY,
    WIDTHS,
)
from sensorgym.scene.patterns import YAW, Rotate, check_rotate
from sensorgym.sensors._frames import make_relative_2d, make_relative_3d, write_euler
from sensorgym.sensors._mounted import check_on
from sensorgym.sensors._states import StateSensor, check_fields

_OWN_AXES, _WORLD_AXES = ("ahead", "left", "up"), ("x", "y", "z")
_BOUNDS = {ORIENTATION: 1, GRAVITY: 1, EULER: math.pi}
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
class BodySensor(StateSensor):
    """The pose and the motion of the observer or another thing, in world units and radians.

    Args:
        fields: Some of ``"position"``, ``"orientation"``, ``"euler"``, ``"velocity"``,
            ``"angular_velocity"`` and ``"gravity"``, in the order wanted. The last three are in the
            observer's axes. A field that the world lacks raises when the env is wrapped.
        parts: Whether every other body of the observer's MuJoCo tree follows, with the same fields
            except gravity. Their poses are relative to the observer, and vectors are in its axes.
        rotate: Whether those axes turn with the observer. If not, they are the world's; with
            ``"yaw"`` they turn and stay level.
        on: An object to read, instead of the observer. Name it as you name the observer.
        relative_to: A reference object, named as for ``on``. The pose and the velocities are
            measured in its frame, and ``rotate`` applies to that frame.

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
    on: Any = None
    relative_to: Any = None

    def __post_init__(self) -> None:
        super().__post_init__()
        self._check(check_fields, "fields", options=FIELDS)
        self._check(checks.flag, "parts")
        self._check(check_rotate, "rotate")
        if self.parts and self.fields == (GRAVITY,):
            raise ValueError(f"{self._owner}: parts=True needs a field other than 'gravity'")
        self._check(check_on, "on", "relative_to")
        if self.relative_to is not None and (self.parts or GRAVITY in self.fields):
            raise ValueError(
                f"{self._owner}: relative_to goes with neither parts=True nor 'gravity'. Read "
                "those with another BodySensor."
            )

    def prepare_batch(self, batch: Batch) -> ObservationSpec:
        prepared, axes = batch.prepared, _OWN_AXES if self.rotate else _WORLD_AXES
        prepared.frame = None if self.relative_to is None else self._frame(batch)
        prepared.world = self._world(batch, "on")
        is_3d = GRAVITY in self.fields or EULER in self.fields
        dimensions = 3 if is_3d else prepared.world.dimensions
        parts = prepared.world.expect_parts(self._owner) if self.parts else []
        prepared.world.expect_body(self._owner, self.fields)
        if self.rotate and VELOCITY in self.fields and not prepared.frame:
            prepared.world.expect_heading(f"{self._owner} with on={self.on!r}")
        edges = itertools.pairwise(itertools.accumulate(WIDTHS[dimensions], initial=0))
        columns = {field: slice(*edge) for field, edge in zip(FIELDS, edges, strict=True)}
        places: dict[str, tuple[int, int]] = {}
        bounds: list[float] = []
        # For each field, its elements in the reading: the observer's, then each part's.
        prepared.spans = {field: [] for field in self.fields}
        for body, prefix in enumerate(["", *(f"{name}." for name in parts)]):
            for field in (field for field in self.fields if not body or field != GRAVITY):
                in_world = field == EULER or (field == POSITION and not (body or prepared.frame))
                labels = _labels(field, dimensions, _WORLD_AXES if in_world else axes)
                prepared.spans[field].append(slice(len(places), len(places) + len(labels)))
                start = columns[field].start
                places |= {prefix + it: (body, start + i) for i, it in enumerate(labels)}
                bounds += [_BOUNDS.get(field, math.inf)] * len(labels)
        prepared.watches = [
            _MotionWatch(field, columns[pose], columns[field], of_frame)
            for pose, field in ((POSITION, VELOCITY), (ORIENTATION, ANGULAR_VELOCITY))
            for of_frame in (False, True)
            if field in self.fields and (prepared.frame or not of_frame)
        ]
        table = (1 + len(parts), sum(WIDTHS[dimensions]))
        prepared.frames = np.zeros((len(batch), *table)) if prepared.frame else None
        return self._prepare_table(batch, places, table, low=np.negative(bounds), high=bounds)

    def write_batch(self, batch: Batch, out: Array) -> None:
        prepared = batch.prepared
        states, frame = prepared.states, prepared.frame
        prepared.world.body_states(self.rotate if frame is None else False, states)
        if frame:
            frame.body_states(False, prepared.frames)
        if prepared.watches:
            prepared.watches = [watch for watch in prepared.watches if watch.goes_on(batch)]
        if frame and frame.dimensions == 3:
            make_relative_3d(states, prepared.frames, bool(self.rotate), self.rotate == YAW)
        elif frame:
            edges = (frame.stores[0].mirror, frame.periods())
            make_relative_2d(states, prepared.frames, bool(self.rotate), *edges)
        if EULER in self.fields:
            write_euler(states)
        self._pick(batch, out)

    def _world(self, batch: Batch, setting: str) -> Any:
        """The world, as seen from the thing that a setting names."""
        on = getattr(self, setting)
        reason = "" if on is None else f"with {setting}={on!r}"
        if self.parts:
            reason = reason or "with parts=True"
            return batch.world(on=on, dimensions=3, for_spec=True, reason=reason)
        for field in (GRAVITY, EULER):
            if field in self.fields:  # Only 3-D has these, so the labels are known without a world.
                reason = f"{reason} and {field!r}" if reason else f"with {field!r}"
                return batch.world(on=on, dimensions=3, reason=reason)
        world = batch.world(on=on, for_spec=True, reason=reason)
        if ANGULAR_VELOCITY in self.fields and world.is_unknown:
            raise batch.error(
                "'angular_velocity' is one number in 2-D and three in 3-D. Say which with the "
                "scene= of the training, such as MujocoScene('torso'). It needs no env."
            )
        return world

    def _frame(self, batch: Batch) -> Any:
        frame, owner = self._world(batch, "relative_to"), f"{self._owner} with relative_to"
        frame.expect_body(owner, self.fields)
        if self.rotate:
            frame.expect_heading(owner)
        if self.rotate and VELOCITY in self.fields and not frame.is_unknown:
            owner += ", whose velocity depends on how that turns unless rotate=False"
            frame.expect_body(owner, [ANGULAR_VELOCITY])
        return frame


def _labels(field: str, dimensions: int, axes: Sequence[str]) -> list[str]:
    if field == ORIENTATION:
        axes = ("cos", "sin") if dimensions == 2 else ("w", "x", "y", "z")
    elif field == ANGULAR_VELOCITY and dimensions == 2:
        return [field]
    else:
        axes = axes[:dimensions]
    return [f"{field}_{axis}" for axis in axes]


class _MotionWatch:
    """Raises if a pose keeps changing while its velocity stays 0."""

    def __init__(self, field: str, pose: slice, velocity: slice, of_frame: bool) -> None:
        self._field, self._pose, self._velocity, self._moves = field, pose, velocity, 0
        self._of_frame = of_frame

    def goes_on(self, batch: Batch) -> bool:
        """Look at the next states. Any velocity ends the watch, and gives False."""
        prepared, name = batch.prepared, (self._field, self._of_frame)
        states = (prepared.frames if self._of_frame else prepared.states)[: len(batch), 0]
        if states[:, self._velocity].any():
            return False
        pose = states[:, self._pose]
        last = batch.state(f"pose for {name}", pose.shape[1:])
        last_stride = batch.state(f"stride for {name}")
        stride = np.linalg.norm(pose - last, axis=1) * ~batch.began
        # An engine pushes bodies that overlap apart with no velocity, in ever shorter strides.
        moved = (stride > 1e-12) & (stride >= 0.9999 * last_stride)
        last[...], last_stride[...] = pose, stride
        self._moves += bool(moved.any())
        if moved.any() and self._moves >= _MOVES:
            raise batch.error(_NO_MOTION[self._field], int(moved.argmax()))
        return True

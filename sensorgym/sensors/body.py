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
    FIELDS,
    GRAVITY,
    ORIENTATION,
    POSITION,
    VELOCITY,
    WIDTHS,
)
from sensorgym.scene.patterns import Rotate, check_rotate
from sensorgym.sensors._states import StateSensor, check_fields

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
class BodySensor(StateSensor):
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

    def __post_init__(self) -> None:
        super().__post_init__()
        self._check(check_fields, "fields", options=FIELDS)
        self._check(checks.flag, "parts")
        self._check(check_rotate, "rotate")
        if self.parts and self.fields == (GRAVITY,):
            raise ValueError(f"{self._owner}: parts=True needs a field other than 'gravity'")

    def prepare_batch(self, batch: Batch) -> ObservationSpec:
        prepared, axes = batch.prepared, _OWN_AXES if self.rotate else _WORLD_AXES
        prepared.world = self._world(batch)
        dimensions = 3 if GRAVITY in self.fields else prepared.world.dimensions
        parts = prepared.world.expect_parts(self._owner) if self.parts else []
        prepared.world.expect_body(self._owner, self.fields)
        edges = itertools.pairwise(itertools.accumulate(WIDTHS[dimensions], initial=0))
        columns = {field: slice(*edge) for field, edge in zip(FIELDS, edges, strict=True)}
        places: dict[str, tuple[int, int]] = {}
        bounds: list[float] = []
        # For each field, its elements in the reading: the observer's, then each part's.
        prepared.spans = {field: [] for field in self.fields}
        for body, prefix in enumerate(["", *(f"{name}." for name in parts)]):
            for field in (field for field in self.fields if not body or field != GRAVITY):
                in_world, start = field == POSITION and not body, columns[field].start
                labels = _labels(field, dimensions, _WORLD_AXES if in_world else axes)
                prepared.spans[field].append(slice(len(places), len(places) + len(labels)))
                places |= {prefix + it: (body, start + i) for i, it in enumerate(labels)}
                bounds += [1 if field in (ORIENTATION, GRAVITY) else math.inf] * len(labels)
        prepared.watches = [
            _MotionWatch(field, columns[pose], columns[field])
            for pose, field in ((POSITION, VELOCITY), (ORIENTATION, ANGULAR_VELOCITY))
            if field in self.fields
        ]
        table = (1 + len(parts), sum(WIDTHS[dimensions]))
        return self._prepare_table(batch, places, table, np.array(bounds))

    def write_batch(self, batch: Batch, out: Array) -> None:
        prepared = batch.prepared
        prepared.world.body_states(self.rotate, prepared.states)
        self._pick(batch, out)
        if prepared.watches:
            observers = prepared.states[: len(out), 0]
            prepared.watches = [
                watch for watch in prepared.watches if watch.goes_on(batch, observers)
            ]

    def _world(self, batch: Batch) -> Any:
        if self.parts:
            return batch.world(dimensions=3, for_spec=True, reason="with parts=True")
        if GRAVITY in self.fields:  # Only 3-D has gravity, so the labels are known without a world.
            return batch.world(dimensions=3, reason="with 'gravity'")
        world = batch.world(for_spec=True)
        if ANGULAR_VELOCITY in self.fields and world.is_unknown:
            raise batch.error(
                "'angular_velocity' is one number in 2-D and three in 3-D. Say which with the "
                "scene= of the training, such as MujocoScene('torso'). It needs no env."
            )
        return world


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

    def __init__(self, field: str, pose: slice, velocity: slice) -> None:
        self._field, self._pose, self._velocity, self._moves = field, pose, velocity, 0

    def goes_on(self, batch: Batch, states: Array) -> bool:
        """Take the observers' next states. Any velocity ends the watch, and gives False."""
        if states[:, self._velocity].any():
            return False
        pose = states[:, self._pose]
        last = batch.state(f"pose for {self._field}", pose.shape[1:])
        last_stride = batch.state(f"stride for {self._field}")
        stride = np.linalg.norm(pose - last, axis=1) * ~batch.began
        # An engine pushes bodies that overlap apart with no velocity, in ever shorter strides.
        moved = (stride > 1e-12) & (stride >= 0.9999 * last_stride)
        last[...], last_stride[...] = pose, stride
        self._moves += bool(moved.any())
        if moved.any() and self._moves >= _MOVES:
            raise batch.error(_NO_MOTION[self._field], int(moved.argmax()))
        return True

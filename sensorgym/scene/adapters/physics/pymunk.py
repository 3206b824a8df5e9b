"""Reads a pymunk space. Poses come from the bodies, not from pymunk's index, which can be stale."""

import functools
import math
import threading
from collections.abc import Iterator
from typing import Any

import numpy as np
import pymunk
from pymunk import batch

from sensorgym._base.arrays import Array
from sensorgym._jit import kernel
from sensorgym.scene.adapters.physics.engine_reader import EngineReader, Touch, Wanted
from sensorgym.scene.adapters.physics.pymunk_watch import watch_class

_ID_AND_POSE = batch.BodyFields.BODY_ID | batch.BodyFields.POSITION | batch.BodyFields.ANGLE
_MOTION = batch.BodyFields.VELOCITY | batch.BodyFields.ANGULAR_VELOCITY


class _Scratch(threading.local):
    """One buffer for each thread, because pymunk never frees one."""

    def __init__(self) -> None:
        self.buffer = batch.Buffer()


_SCRATCH = _Scratch()


def _read(space: pymunk.Space, fields: batch.BodyFields) -> batch.Buffer:
    buffer = _SCRATCH.buffer
    buffer.clear()
    batch.get_space_bodies(space, fields, buffer)
    return buffer


@functools.cache
def _columns(fields: batch.BodyFields) -> Array:
    """For each of a body's three numbers, whether it is x, y or angle. Releases differ in this."""
    space, body = pymunk.Space(), pymunk.Body(1, 1)
    body.position = body.velocity = (0, 1)
    body.angle = body.angular_velocity = 2
    space.add(body)
    return np.frombuffer(_read(space, fields).float_buf())[:3].astype(np.int64)


@kernel
def _unpack(numbers: Array, order: Array, columns: Array, out: Array) -> None:
    """Copy three numbers for each body to its row of ``out``."""
    for i, body in enumerate(order):
        for j in range(3):
            out[body, columns[j]] = numbers[3 * i + j]


def _copy_of(shape: Any) -> tuple[pymunk.Body, pymunk.Shape]:
    """A shape that lies where this one does, and its body, which must be kept as long.

    A query with the shape itself would update it.
    """
    body = pymunk.Body(body_type=pymunk.Body.KINEMATIC)
    body.position, body.angle = shape.body.position, shape.body.angle
    copy: pymunk.Shape
    if isinstance(shape, pymunk.Circle):
        copy = pymunk.Circle(body, shape.radius, shape.offset)
    elif isinstance(shape, pymunk.Segment):
        copy = pymunk.Segment(body, shape.a, shape.b, shape.radius)
    else:
        copy = pymunk.Poly(body, shape.get_vertices(), radius=shape.radius)
    copy.filter = shape.filter
    return body, copy


def _overlapping(space: pymunk.Space, shape: pymunk.Shape) -> list[Any]:
    _body, copy = _copy_of(shape)
    return [hit.shape for hit in space.shape_query(copy)]


def _overlap(shape: pymunk.Shape, other: pymunk.Shape) -> bool:
    """Whether they overlap where their bodies are now, which the space's index may not know."""
    space = pymunk.Space()
    space.add(*_copy_of(other))
    return bool(_overlapping(space, shape))


class PymunkReader(EngineReader):
    """The shapes of a space. It keeps them and their bodies alive, so that no id is reused."""

    types = (pymunk.Space, pymunk.Body, pymunk.Shape)
    key = staticmethod(id)

    def __init__(self, world: pymunk.Space) -> None:
        super().__init__(world)
        self._pose_columns, self._motion_columns = _columns(_ID_AND_POSE), _columns(_MOTION)
        self._ids: bytes | None = None
        self._contents, self._watch = self._list_contents(), watch_class()(world.shapes)
        bodies = [*world.bodies, *(shape.body for shape in world.shapes), world.static_body]
        self._bodies = list(dict.fromkeys(bodies))
        self.bodies = {id(body): number for number, body in enumerate(self._bodies)}
        self._poses = np.empty((len(self._bodies), 3))
        for shape in world.shapes:
            keys = (id(shape), id(shape.body))
            if shape.sensor:
                self.triggers.add(id(shape))
            if isinstance(shape, pymunk.Circle):
                self.add_circle(keys, shape.offset, shape.radius)
            elif isinstance(shape, pymunk.Segment):
                self.add_segment(keys, shape.a, shape.b, shape.radius)
            elif isinstance(shape, pymunk.Poly):
                self.add_polygon(keys, shape.get_vertices(), shape.radius)

    def is_current(self) -> bool:
        return self._list_contents() == self._contents and self._watch.is_unchanged()

    def poses(self) -> Array:
        buffer = _read(self.world, _ID_AND_POSE)
        ids = bytes(buffer.int_buf())
        if ids != self._ids:  # The order changes when a body falls asleep or wakes.
            numbers = {body.id: number for number, body in enumerate(self._bodies)}
            order = [numbers.pop(each) for each in np.frombuffer(ids, np.uintp).tolist()]
            self._ids, self._order = ids, np.array(order, np.int64)
            self._unlisted = list(numbers.values())
        poses = self._poses
        _unpack(np.frombuffer(buffer.float_buf()), self._order, self._pose_columns, poses)
        for number in self._unlisted:
            body = self._bodies[number]
            poses[number] = (*body.position, body.angle)
        return poses

    def motions(self) -> Array:
        buffer, motions = _read(self.world, _MOTION), np.empty((len(self._bodies), 3))
        _unpack(np.frombuffer(buffer.float_buf()), self._order, self._motion_columns, motions)
        for number in self._unlisted:
            body = self._bodies[number]
            motions[number] = (*body.velocity, body.angular_velocity)
        for number in motions[:, 2].nonzero()[0].tolist():
            body = self._bodies[number]
            if body.center_of_gravity != (0, 0):  # pymunk's velocity is that of this point.
                motions[number, :2] = body.velocity_at_local_point((0, 0))
        return motions

    def motion(self, number: int) -> tuple[float, float, float]:
        body = self._bodies[number]
        x, y = body.velocity_at_local_point((0, 0))
        return x, y, body.angular_velocity

    def has_joints(self) -> bool:
        return bool(self.world.constraints)

    def jointed(self, body: pymunk.Body) -> Iterator[Any]:
        for joint in body.constraints:
            other = joint.b if joint.a is body else joint.a
            if other.body_type == pymunk.Body.DYNAMIC and joint in self.world.constraints:
                yield other

    def contacts(self, body: pymunk.Body, wanted: Wanted) -> Iterator[Touch]:
        found: list[Any] = []

        def note(arbiter: pymunk.Arbiter) -> None:  # Its first shape is this body's.
            found.append((*arbiter.shapes, *(arbiter.total_impulse if wanted.impulses else (0, 0))))

        body.each_arbiter(note)
        # There is no arbiter for a trigger, nor between two bodies that the physics does not move.
        is_driven = body.body_type == pymunk.Body.KINEMATIC
        for own in body.shapes if wanted.triggers or is_driven else ():
            for other in _overlapping(self.world, own):
                is_unlisted = is_driven and other.body.body_type != pymunk.Body.DYNAMIC
                if other.body is not body and (own.sensor or other.sensor or is_unlisted):
                    found.append((own, other, 0, 0))
        for own, other, x, y in found:
            if not wanted.only_present or _overlap(own, other):
                yield id(own), id(other), x, y

    def steps_per_second(self) -> float:
        return 1 / (self.world.current_time_step or math.inf)

    def _list_contents(self) -> list[Any]:
        return [*self.world.shapes, *self.world.bodies]

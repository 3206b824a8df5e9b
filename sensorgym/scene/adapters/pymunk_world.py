"""Reads a pymunk space. It asks bodies for their poses, so no index of pymunk's can be stale."""

import threading
from collections.abc import Iterator
from operator import attrgetter
from typing import Any

import numpy as np
import pymunk
from pymunk import batch

from sensorgym._kernels import Array, kernel
from sensorgym.scene.adapters.bodies import Survey

_RADIUS = attrgetter("radius")
_ID_AND_POSITION = batch.BodyFields.BODY_ID | batch.BodyFields.POSITION


class _Scratch(threading.local):
    """One buffer for each thread, because pymunk never frees one."""

    def __init__(self) -> None:
        self.buffer = batch.Buffer()


_SCRATCH = _Scratch()


@kernel
def _unpack(numbers: Array, order: Array, poses: Array) -> None:
    """The numbers are the bodies' positions, then their angles."""
    for i, body in enumerate(order):
        poses[body, 0], poses[body, 1] = numbers[2 * i], numbers[2 * i + 1]
        poses[body, 2] = numbers[2 * len(order) + i]


class PymunkSurvey(Survey):
    """The shapes of a space. It keeps them and their bodies, so their ids stay theirs."""

    types = (pymunk.Space, pymunk.Body, pymunk.Shape)
    key = staticmethod(id)

    def __init__(self, world: pymunk.Space) -> None:
        super().__init__(world)
        self._ids: bytes | None = None
        self._circles = [shape for shape in world.shapes if isinstance(shape, pymunk.Circle)]
        self._contents = self._list_contents()
        carriers = (shape.body for shape in world.shapes)
        self._bodies: list[Any] = list(dict.fromkeys([*world.bodies, *carriers, world.static_body]))
        self.bodies = {id(body): number for number, body in enumerate(self._bodies)}
        for shape in world.shapes:
            keys = (id(shape), id(shape.body))
            if isinstance(shape, pymunk.Circle):
                self.add_circle(keys, shape.offset, shape.radius)
            elif isinstance(shape, pymunk.Segment):
                self.add_segment(keys, shape.a, shape.b, shape.radius)
            elif isinstance(shape, pymunk.Poly):
                self.add_polygon(keys, shape.get_vertices(), shape.radius)

    def holds(self) -> bool:
        return self._list_contents() == self._contents

    def poses(self) -> Array:
        buffer = _SCRATCH.buffer
        buffer.clear()
        batch.get_space_bodies(self.world, _ID_AND_POSITION, buffer)
        batch.get_space_bodies(self.world, batch.BodyFields.ANGLE, buffer)
        ids = bytes(buffer.int_buf())
        if ids != self._ids:  # The order changes when a body falls asleep or wakes.
            numbers = {body.id: number for number, body in enumerate(self._bodies)}
            order = [numbers.pop(each) for each in np.frombuffer(ids, np.uintp).tolist()]
            self._ids, self._order = ids, np.array(order, np.int64)
            self._unlisted = list(numbers.values())
        poses = np.empty((len(self._bodies), 3))
        _unpack(np.frombuffer(buffer.float_buf()), self._order, poses)
        for number in self._unlisted:
            body = self._bodies[number]
            poses[number] = (*body.position, body.angle)
        return poses

    def jointed(self, body: pymunk.Body) -> Iterator[Any]:
        for joint in body.constraints if self.world.constraints else ():
            other = joint.b if joint.a is body else joint.a
            if other.body_type == pymunk.Body.DYNAMIC and joint in self.world.constraints:
                yield other

    def _list_contents(self) -> list[Any]:
        return [*self.world.shapes, *self.world.bodies, *map(_RADIUS, self._circles)]

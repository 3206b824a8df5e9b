"""Reads a pymunk space. It asks bodies for their poses, so no index of pymunk's can be stale."""

from collections.abc import Hashable, Iterator
from itertools import chain
from operator import attrgetter
from typing import Any

import numpy as np
import pymunk

from sensorgym._kernels import Array
from sensorgym.scene.adapters.bodies import Survey

_POSITION, _ANGLE, _RADIUS = map(attrgetter, ("position", "angle", "radius"))


class PymunkSurvey(Survey):
    """The shapes of a space. It keeps them and their bodies, so their ids stay theirs."""

    types = (pymunk.Space, pymunk.Body, pymunk.Shape)

    def __init__(self, world: pymunk.Space) -> None:
        super().__init__(world)
        self._circles = [shape for shape in world.shapes if isinstance(shape, pymunk.Circle)]
        self._contents = self._list_contents()
        carriers = (shape.body for shape in world.shapes)
        self._bodies = list(dict.fromkeys([*world.bodies, *carriers, world.static_body]))
        self.bodies = {id(body): number for number, body in enumerate(self._bodies)}
        for shape in world.shapes:
            keys = (id(shape), id(shape.body))
            if isinstance(shape, pymunk.Circle):
                self.add_circle(keys, shape.offset, shape.radius)
            elif isinstance(shape, pymunk.Segment):
                self.add_segment(keys, shape.a, shape.b, shape.radius)
            elif isinstance(shape, pymunk.Poly):
                self.add_polygon(keys, shape.get_vertices(), shape.radius)

    @staticmethod
    def key(thing: Any) -> Hashable:
        return id(thing)

    def holds(self) -> bool:
        return self._list_contents() == self._contents

    def poses(self) -> Array:
        bodies, poses = self._bodies, np.empty((len(self._bodies), 3))
        positions = np.fromiter(chain.from_iterable(map(_POSITION, bodies)), np.float64)
        poses[:, :2], poses[:, 2] = positions.reshape(-1, 2), list(map(_ANGLE, bodies))
        return poses

    def jointed(self, body: pymunk.Body) -> Iterator[Any]:
        for joint in body.constraints:
            other = joint.b if joint.a is body else joint.a
            if other.body_type == pymunk.Body.DYNAMIC and joint in self.world.constraints:
                yield other

    def _list_contents(self) -> list[Any]:
        return [*self.world.shapes, *self.world.bodies, *map(_RADIUS, self._circles)]

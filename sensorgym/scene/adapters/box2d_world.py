"""Reads a Box2D world.

Box2D gives a new fixture the address of the last one destroyed, so only its contents tell that it
is new, and asking for those through the bindings costs more than a step of the physics. So a
survey keeps read-only watch on the bytes of each fixture and shape. Those lie in blocks that the
world keeps until it is itself destroyed, and the survey keeps the world.
"""

import ctypes
from collections.abc import Hashable, Iterator
from itertools import pairwise
from typing import Any

import Box2D
import numpy as np

from sensorgym._kernels import Array
from sensorgym.scene.adapters.bodies import Survey

_POINTER, _POINT = ctypes.sizeof(ctypes.c_void_p), 8
_FIXTURE = 5 * _POINTER + 12  # up to its count of proxies, which is 0 on an inactive body
_SHAPE = _POINTER + 8  # what all shapes begin with: class, type and radius


def _memory(thing: Any, size: int) -> memoryview:
    return memoryview((ctypes.c_char * size).from_address(int(thing.this))).toreadonly()


class Box2DSurvey(Survey):
    """The fixtures of a world."""

    types = (Box2D.b2World, Box2D.b2Body, Box2D.b2Fixture)

    def __init__(self, world: Any) -> None:
        super().__init__(world)
        self._transforms: list[memoryview] = []
        self._blocks: list[memoryview] = []
        self._chains: list[memoryview] = []  # on the heap: read them only if no block has changed
        self._bare = False  # whether a body has no fixture to watch it by
        for body in world.bodies:
            self.bodies[self.key(body)] = len(self.bodies)
            self._transforms.append(_memory(body.transform, 16))
            fixtures = body.fixtures
            self._bare |= not fixtures
            for fixture in fixtures:
                self._blocks.append(_memory(fixture, _FIXTURE))
                if body.active:
                    self._add_shape((self.key(fixture), self.key(body)), fixture.shape)
        self._outline = self._read_outline()
        self._block_bytes, self._chain_bytes = b"".join(self._blocks), b"".join(self._chains)

    @staticmethod
    def key(thing: Any) -> Hashable:
        return int(thing.this)

    def holds(self) -> bool:
        return (
            self._read_outline() == self._outline
            and b"".join(self._blocks) == self._block_bytes
            and b"".join(self._chains) == self._chain_bytes
        )

    def poses(self) -> Array:
        transforms = np.frombuffer(b"".join(self._transforms), np.float32).reshape(-1, 4)
        poses = transforms[:, :3].astype(np.float64)  # A transform is x, y, sine and cosine.
        np.arctan2(poses[:, 2], transforms[:, 3], out=poses[:, 2])
        return poses

    def jointed(self, body: Any) -> Iterator[Any]:
        if self.world.jointCount:
            for edge in body.joints:
                if (other := edge.other).type == Box2D.b2_dynamicBody:
                    yield other

    def _read_outline(self) -> tuple[Any, ...]:
        """What changes when something is added. A new body goes to the head of the list."""
        world = self.world
        newest = next(iter(world.bodies_gen)) if self._bare and world.bodyCount else None
        return world.bodyCount, world.proxyCount, newest and self.key(newest)

    def _add_shape(self, keys: tuple[Hashable, Hashable], shape: Any) -> None:
        """Polygons and edges have a thin skin, which Box2D's own rays ignore too."""
        if isinstance(shape, Box2D.b2CircleShape):
            self.add_circle(keys, shape.pos, shape.radius)
            self._blocks.append(_memory(shape, _SHAPE + _POINT))
            return
        points = shape.vertices
        if isinstance(shape, Box2D.b2PolygonShape):
            self.add_polygon(keys, points, 0)
            spare = _POINT * Box2D.b2_maxPolygonVertices  # centroid, vertices, normals, count
            self._blocks.append(_memory(shape, _SHAPE + _POINT + 2 * spare + 4))
            return
        for a, b in pairwise(points):
            self.add_segment(keys, a, b, 0)
        if isinstance(shape, Box2D.b2EdgeShape):
            self._blocks.append(_memory(shape, _SHAPE + 2 * _POINT))
        else:
            self._blocks.append(_memory(shape, _SHAPE + _POINTER + 4))
            self._chains.append(_memory(shape._b2ChainShape__get_vertex(0), _POINT * len(points)))

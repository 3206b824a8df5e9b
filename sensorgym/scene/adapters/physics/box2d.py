"""Reads a Box2D world.

Box2D gives a new fixture the address of the last one destroyed, so only its contents show that it
is new, and reading those through the bindings costs more than a physics step. So the reader keeps
read-only views of the bytes of each fixture and shape, and compares them at every step. That memory
stays valid until the world is destroyed, and the reader keeps the world alive.

The layout of those bytes depends on how Box2D was built. It is checked once on a test world, and a
build that differs is read through the bindings alone.
"""

import ctypes
import functools
import math
import struct
from collections.abc import Hashable, Iterator
from itertools import pairwise
from typing import Any

import Box2D
import numpy as np

from sensorgym._base.arrays import Array
from sensorgym.scene.adapters.physics.engine_reader import EngineReader, Touch, Wanted

_ORIGIN = Box2D.b2Vec2(0, 0)
_POINTER, _POINT = ctypes.sizeof(ctypes.c_void_p), 8
# Sizes in bytes. A fixture's covers its proxy count (0 if inactive), filter and sensor flag.
_FIXTURE = 5 * _POINTER + 19
_SHAPE = _POINTER + 8  # what all shapes begin with: class, type and radius
_TRANSFORM = 16  # x, y, sine and cosine
_MOST_TO_STEP_RATE = 224  # A world of Box2D 2.3 ends there, and has its step rate at 184.
_CORNERS = _POINT * Box2D.b2_maxPolygonVertices
_SIZES = {
    Box2D.b2CircleShape: _SHAPE + _POINT,
    Box2D.b2EdgeShape: _SHAPE + 2 * _POINT,
    Box2D.b2PolygonShape: _SHAPE + _POINT + 2 * _CORNERS + 4,  # centroid, vertices, normals, count
    Box2D.b2ChainShape: _SHAPE + _POINTER + 4,  # the vertices' address and their count
}


def _memory(obj: Any, size: int) -> memoryview:
    return memoryview((ctypes.c_char * size).from_address(int(obj.this))).toreadonly()


def _float_at(obj: Any, offset: int) -> float:
    return ctypes.c_float.from_address(int(obj.this) + offset).value


def _shape_memory(shape: Any) -> memoryview:
    size = next(size for kind, size in _SIZES.items() if isinstance(shape, kind))
    return _memory(shape, size)


def _chain_memory(shape: Any) -> memoryview:
    return _memory(shape._b2ChainShape__get_vertex(0), _POINT * shape.vertexCount)


def _overlaps(contact: Any) -> bool:
    a, b = contact.fixtureA, contact.fixtureB
    shapes = (a.shape, contact.childIndexA, b.shape, contact.childIndexB)
    return bool(Box2D.b2TestOverlap(*shapes, a.body.transform, b.body.transform))


def _impulse_on_second(contact: Any) -> tuple[float, float]:
    """The impulse on a contact's second fixture. A trigger's contact has no points."""
    if not (points := contact.manifold.points):
        return 0, 0
    in_world = contact.worldManifold  # Its normal points into it, so it must be kept meanwhile.
    x, y = in_world.normal
    along, across = sum(it.normalImpulse for it in points), sum(it.tangentImpulse for it in points)
    return along * x + across * y, along * y - across * x


@functools.cache
def _step_rate_offset() -> int:
    """How far after its contact manager a world keeps 1 over its last time step.

    Box2D gives impulses, and has no call that tells which time step they are from.
    """
    world = Box2D.b2World()

    def holds(offset: int, rate: int) -> bool:
        world.Step(1 / rate, 1, 1)
        return _float_at(world.contactManager, offset) == rate

    for offset in range(0, _MOST_TO_STEP_RATE, 4):
        if holds(offset, 1024) and holds(offset, 64):
            return offset
    raise ValueError(
        "this build of Box2D does not show its time step, so 'force' and 'effort' cannot be read"
    )


class Box2DReader(EngineReader):
    """Reads the fixtures through the bindings. It cannot detect changes, so it lasts one step."""

    types = (Box2D.b2World, Box2D.b2Body, Box2D.b2Fixture)
    joint_types = (Box2D.b2RevoluteJoint, Box2D.b2PrismaticJoint, Box2D.b2WheelJoint)

    def __init__(self, world: Any) -> None:
        super().__init__(world)
        self._bodies = world.bodies
        for body in self._bodies:
            self.bodies[self.key(body)] = len(self.bodies)
            self._add_body(body, body.fixtures)

    @staticmethod
    def key(obj: Any) -> Hashable:
        return int(obj.this)

    def is_current(self) -> bool:
        return False

    def poses(self) -> Array:
        return np.reshape([(*body.position, body.angle) for body in self.world.bodies], (-1, 3))

    def motions(self) -> Array:
        numbers: list[float] = []
        for number in range(len(self._bodies)):
            numbers += self.motion(number)
        return np.array(numbers).reshape(-1, 3)

    def motion(self, number: int) -> tuple[float, float, float]:
        body = self._bodies[number]
        velocity = body.GetLinearVelocityFromLocalPoint(_ORIGIN)
        return velocity.x, velocity.y, body.angularVelocity

    def has_joints(self) -> bool:
        return bool(self.world.jointCount)

    def jointed(self, body: Any) -> Iterator[Any]:
        for edge in body.joints:
            if (other := edge.other).type == Box2D.b2_dynamicBody:
                yield other

    def contacts(self, body: Any, wanted: Wanted) -> Iterator[Touch]:
        for edge in body.contacts:
            if (contact := edge.contact).touching and contact.enabled:
                if wanted.only_present and not _overlaps(contact):
                    continue
                first, second = contact.fixtureA, contact.fixtureB
                x, y = _impulse_on_second(contact) if wanted.impulses else (0, 0)
                if second.body == body:
                    yield self.key(second), self.key(first), x, y
                else:
                    yield self.key(first), self.key(second), -x, -y

    def misses(self, body: Any, other: Any) -> bool:
        return bool(body.type == Box2D.b2_kinematicBody and other.type != Box2D.b2_dynamicBody)

    def steps_per_second(self) -> float:
        return _float_at(self.world.contactManager, _step_rate_offset())

    def joints(self) -> dict[Hashable, Any]:
        return {self.key(it): it for it in self.world.joints if isinstance(it, self.joint_types)}

    def joint_state(self, joint: Any, steps_per_second: float) -> tuple[float, float, float]:
        if isinstance(joint, Box2D.b2PrismaticJoint):
            return joint.translation, joint.speed, joint.GetMotorForce(steps_per_second)
        is_wheel = isinstance(joint, Box2D.b2WheelJoint)
        angle = joint.bodyB.angle - joint.bodyA.angle if is_wheel else joint.angle
        speed = joint.bodyB.angularVelocity - joint.bodyA.angularVelocity
        return angle, speed, joint.GetMotorTorque(steps_per_second)

    def _add_body(self, body: Any, fixtures: list[Any]) -> None:
        for fixture in fixtures if body.active else ():
            self._add_shape((self.key(fixture), self.key(body)), fixture.shape)
            if fixture.sensor:
                self.triggers.add(self.key(fixture))

    def _add_shape(self, keys: tuple[Hashable, Hashable], shape: Any) -> None:
        """Add a fixture's shape, without the thin skin that Box2D's own rays ignore too."""
        if isinstance(shape, Box2D.b2CircleShape):
            self.add_circle(keys, shape.pos, shape.radius)
        elif isinstance(shape, Box2D.b2PolygonShape):
            self.add_polygon(keys, shape.vertices, 0)
        else:
            for a, b in pairwise(shape.vertices):
                self.add_segment(keys, a, b, 0)


class WatchingBox2DReader(Box2DReader):
    """A reader that watches Box2D's memory, and stays valid until that changes."""

    def __init__(self, world: Any) -> None:
        self._transforms: list[memoryview] = []
        self._blocks: list[memoryview] = []
        self._chains: list[memoryview] = []  # on the heap: read them only if no block has changed
        self._has_empty_body = False  # whether some body has no fixture that could be watched
        super().__init__(world)
        self._counts = self._read_counts()
        self._block_bytes, self._chain_bytes = b"".join(self._blocks), b"".join(self._chains)
        self._poses = np.empty((len(self._transforms), 4))  # x, y, sine and cosine, at first
        self._sines, self._cosines = self._poses[:, 2], self._poses[:, 3]
        self._copied = np.empty(self._poses.size, np.float32)
        self._copied_bytes, self._flat = self._copied.data.cast("B"), self._poses.reshape(-1)

    def is_current(self) -> bool:
        return (
            self._read_counts() == self._counts
            and b"".join(self._blocks) == self._block_bytes
            and b"".join(self._chains) == self._chain_bytes
        )

    def poses(self) -> Array:
        self._copied_bytes[:] = b"".join(self._transforms)
        self._flat[...] = self._copied
        np.arctan2(self._sines, self._cosines, self._sines)
        return self._poses

    def _read_counts(self) -> tuple[Any, ...]:
        """The counts, and the newest body, which change when something is added to the world."""
        world = self.world
        newest = world._b2World__GetBodyList_internal() if self._has_empty_body else None
        return world.bodyCount, world.proxyCount, newest and self.key(newest)

    def _add_body(self, body: Any, fixtures: list[Any]) -> None:
        super()._add_body(body, fixtures)
        self._transforms.append(_memory(body.transform, _TRANSFORM))
        self._blocks += [_memory(fixture, _FIXTURE) for fixture in fixtures]
        self._has_empty_body |= not fixtures

    def _add_shape(self, keys: tuple[Hashable, Hashable], shape: Any) -> None:
        super()._add_shape(keys, shape)
        self._blocks.append(_shape_memory(shape))
        if isinstance(shape, Box2D.b2ChainShape):
            self._chains.append(_chain_memory(shape))


def _layout_checks() -> Iterator[bool]:
    """Check, on a test world, that each watched value is at the expected offset."""
    world = Box2D.b2World()
    body = world.CreateDynamicBody(position=(3, 5), angle=0.5)
    yield world._b2World__GetBodyList_internal() == body
    first, second = body.transform, body.transform
    yield int(first.this) == int(second.this)  # Else they are copies, which would be freed.
    pose = struct.unpack("4f", _memory(first, _TRANSFORM))
    yield np.allclose(pose, (3, 5, math.sin(0.5), math.cos(0.5)))

    def made(shape: Any) -> Any:
        return body.CreateFixture(shape=shape).shape

    def packed(points: Any) -> bytes:
        return np.array(points, np.float32).tobytes()

    points = [(1, 2), (7, 3), (4, 9)]
    circle = made(Box2D.b2CircleShape(radius=6, pos=(1, 2)))
    yield bytes(_shape_memory(circle)).endswith(packed([6, 1, 2]))
    edge = made(Box2D.b2EdgeShape(vertices=points[:2]))
    yield bytes(_shape_memory(edge)).endswith(packed(points[:2]))
    polygon = made(Box2D.b2PolygonShape(vertices=points))
    block = bytes(_shape_memory(polygon))
    yield packed(polygon.vertices) in block and block.endswith(struct.pack("i", 3))
    fixture = body.CreateFixture(shape=Box2D.b2ChainShape(vertices_chain=points), isSensor=True)
    chain = fixture.shape
    corner = chain._b2ChainShape__get_vertex(0)
    yield bytes(_shape_memory(chain)).endswith(struct.pack("Pi", int(corner.this), 3))
    yield bytes(_chain_memory(chain)) == packed(points)
    block = bytes(_memory(fixture, _FIXTURE))
    yield struct.pack("PP", int(body.this), int(chain.this)) in block
    yield block.endswith(struct.pack("iHHh?", 2, 1, 0xFFFF, 0, True))  # a proxy for each edge


@functools.cache
def best_reader_class() -> type[Box2DReader]:
    """The quickest reader that works with this build of Box2D."""
    try:
        return WatchingBox2DReader if all(_layout_checks()) else Box2DReader
    except (AttributeError, TypeError):  # Other bindings may not give addresses.
        return Box2DReader

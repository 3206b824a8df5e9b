"""Notices when a pymunk shape is edited in place.

pymunk keeps no count of such edits, and asking one shape for its geometry takes several
microseconds. So a watch compares the bytes that hold each shape's body, sensor flag and geometry.
It only reads them, and it keeps the shapes alive.

The layout of those bytes depends on how pymunk was built. It is checked once on test shapes, and
a build that differs is read through pymunk's public API alone.
"""

import functools
import struct
from collections.abc import Iterable, Iterator
from typing import Any

import pymunk

# Parts of Chipmunk's structs, as (offset, size). The bytes between them change as a shape moves.
_BODY, _SENSOR = (16, 8), (96, 1)
_CIRCLE = ((192, 16), (224, 8))  # the offset, and the radius
_SEGMENT = ((192, 32), (288, 8))  # the two ends, and the radius
_RADIUS_AND_COUNT, _PLANES = (192, 12), (208, 8)  # of a polygon; the latter is an address
_PLANE = 32  # a corner and a normal


class ShapeWatch:
    """Remembers the state of some shapes, and detects changes through pymunk's public API."""

    def __init__(self, shapes: Iterable[pymunk.Shape]) -> None:
        self._shapes = list(shapes)
        self._first = self._read()

    def is_unchanged(self) -> bool:
        """Whether each shape still has the same body, sensor flag and geometry."""
        return self._read() == self._first

    def _read(self) -> object:
        return [(shape.body, shape.sensor, _geometry(shape)) for shape in self._shapes]


class MemoryWatch(ShapeWatch):
    """A faster watch, which compares the shapes' memory."""

    def __init__(self, shapes: Iterable[pymunk.Shape]) -> None:
        shapes = list(shapes)
        self._parts = [_memory(shape, *part) for shape in shapes for part in _parts(shape)]
        self._planes = [_planes(shape) for shape in shapes if isinstance(shape, pymunk.Poly)]
        self._plane_bytes = b"".join(self._planes)
        super().__init__(shapes)

    def is_unchanged(self) -> bool:
        # Planes may have been freed, so read them only if no address or count has changed.
        return super().is_unchanged() and b"".join(self._planes) == self._plane_bytes

    def _read(self) -> object:
        return b"".join(self._parts)


def _geometry(shape: Any) -> tuple[Any, ...]:
    if isinstance(shape, pymunk.Circle):
        return shape.offset, shape.radius
    if isinstance(shape, pymunk.Segment):
        return shape.a, shape.b, shape.radius
    return shape.get_vertices(), shape.radius


def _parts(shape: pymunk.Shape) -> tuple[tuple[int, int], ...]:
    if isinstance(shape, pymunk.Poly):
        return _BODY, _SENSOR, _RADIUS_AND_COUNT, _PLANES
    return _BODY, _SENSOR, *(_CIRCLE if isinstance(shape, pymunk.Circle) else _SEGMENT)


def _address(obj: Any, name: str) -> int:
    return int(pymunk.ffi.cast("uintptr_t", vars(obj)[name]))


def _bytes_at(address: int, size: int) -> memoryview:
    return memoryview(pymunk.ffi.buffer(pymunk.ffi.cast("char *", address), size)).toreadonly()


def _memory(shape: pymunk.Shape, offset: int, size: int) -> memoryview:
    return _bytes_at(_address(shape, "_shape") + offset, size)


def _planes(polygon: pymunk.Poly) -> memoryview:
    """A polygon's corners in its body's frame. They are stored after those in the world's frame."""
    _, count = struct.unpack("di", _memory(polygon, *_RADIUS_AND_COUNT))
    (address,) = struct.unpack("P", _memory(polygon, *_PLANES))
    return _bytes_at(address + _PLANE * count, _PLANE * count)


def _layout_checks() -> Iterator[bool]:
    """Check, on test shapes, that each watched value is at the expected offset."""
    yield struct.calcsize("P") == _BODY[1]
    body = pymunk.Body(1, 1)

    def watched(shape: pymunk.Shape) -> bytes:
        return b"".join(_memory(shape, *part) for part in _parts(shape))

    def expected(is_sensor: bool, layout: str, *numbers: float) -> bytes:
        return struct.pack(f"=Q?{layout}", _address(body, "_body"), is_sensor, *numbers)

    circle = pymunk.Circle(body, 6, (1, 2))
    yield watched(circle) == expected(False, "3d", 1, 2, 6)
    segment = pymunk.Segment(body, (1, 2), (7, 3), 5)
    segment.sensor = True
    yield watched(segment) == expected(True, "5d", 1, 2, 7, 3, 5)
    polygon = pymunk.Poly(body, [(1, 2), (7, 3), (4, 9)], radius=5)
    inline = _address(polygon, "_shape") + sum(_PLANES)  # A small polygon holds its own planes.
    yield watched(polygon) == expected(False, "diQ", 5, 3, inline)
    yield list(struct.iter_unpack("2d16x", _planes(polygon))) == polygon.get_vertices()


@functools.cache
def watch_class() -> type[ShapeWatch]:
    """The quickest watch that works with this build of pymunk."""
    try:
        return MemoryWatch if all(_layout_checks()) else ShapeWatch
    except (AttributeError, KeyError, TypeError):  # Another release may not expose the addresses.
        return ShapeWatch

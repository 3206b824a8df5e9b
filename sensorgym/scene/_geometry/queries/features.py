"""Writes the features of the shapes that a query has found, for every sensor that takes them."""

import math
from collections.abc import Mapping, Sequence

import numpy as np

from sensorgym._base.arrays import FLOAT32_MAX, Array, Index
from sensorgym._jit import helper, kernel, prefetch
from sensorgym.scene._geometry.queries.views import rotate_left
from sensorgym.scene._geometry.storage.tables import ANGLE, COS, OUTSIDE, SIN
from sensorgym.scene.hits import NO_SHAPE

VELOCITY, RELATIVE_VELOCITY, HEADING = DIRECTED = ("velocity", "relative_velocity", "heading")
"""The features that are vectors in the sensor's axes. Each takes two columns."""

# A plan holds how many columns a place has, where each of DIRECTED starts or -1, and then for each
# named feature its column in the reading and its column in the store.
_STRIDE, _VELOCITY, _RELATIVE, _HEADING, _NAMED = range(5)
_AHEAD, _FEW = 4, 64  # Up to _FEW places, what a row needs is fetched _AHEAD rows before.


def make_plan(starts: Mapping[str, int], stride: int, columns: Mapping[str, int]) -> Array:
    """The plan for features that begin at ``starts``, in a store that has these ``columns``."""
    named: Sequence[str] = [name for name in starts if name in columns and name not in DIRECTED]
    pairs = [column for name in named for column in (starts[name], columns[name])]
    return np.array([stride, *(starts.get(name, -1) for name in DIRECTED), *pairs], np.int64)


@helper
def _put(out: Array, row: int, at: int, value: float) -> None:
    out[np.uint64(row), np.uint64(at)] = min(max(value, -FLOAT32_MAX), FLOAT32_MAX)


@helper
def _put_vector(
    out: Array, row: int, at: int, x: float, y: float, axes: tuple[float, float, float]
) -> None:
    cos, sin, mirror = axes
    _put(out, row, at, x * cos + y * sin + 0.0)  # Adding 0 turns -0 into 0.
    _put(out, row, at + 1, (y * cos - x * sin) * mirror + 0.0)


@helper
def _heading(pose: Array, world: Index, shape: Index) -> tuple[float, float]:
    cos, sin = pose[world, COS, shape], pose[world, SIN, shape]
    if sin == 0 and pose[world, ANGLE, shape] != 0:  # A sprite has a heading, but stays upright.
        return math.cos(pose[world, ANGLE, shape]), math.sin(pose[world, ANGLE, shape])
    return cos, sin


@helper
def _fetch(observers: Array, pose: Array, feature_values: Array, shapes: Array, row: int) -> None:
    """Start to load what a row needs. A large batch does not fit in the cache."""
    world, body, (_, count, width) = observers[row, 0], observers[row, 1], feature_values.shape
    for field in (COS, SIN):
        prefetch(pose, (world * pose.shape[1] + field) * pose.shape[2] + body)
    prefetch(feature_values, (world * count + body) * width)
    for place in range(shapes.shape[1]):
        prefetch(feature_values, (world * count + shapes[row, place]) * width)


@kernel
def write_features(
    start: int,
    stop: int,
    observers: Array,
    pose: Array,
    feature_values: Array,
    plan: Array,
    mirror: float,
    frame: tuple[bool, bool, float, float],
    shapes: Array,
    out: Array,
) -> None:
    """Write into ``out`` the features of ``shapes``, which is (row, place).

    The columns of a place without a shape are left as they are. ``frame`` says whether the axes
    turn with the observer, whether ahead is otherwise up the screen, and how far they are turned.
    """
    rotate, screen_up, turn = frame[0], frame[1], (frame[2], frame[3])
    stride, velocity, relative = plan[_STRIDE], plan[_VELOCITY], plan[_RELATIVE]
    heading, taken = plan[_HEADING], np.empty(shapes.shape[1] + 1, np.int64)
    for row in range(start, stop):
        if row + _AHEAD < stop and shapes.shape[1] <= _FEW:
            _fetch(observers, pose, feature_values, shapes, row + _AHEAD)
        world, body = np.uint64(observers[row, 0]), np.uint64(observers[row, 1])
        cos, sin = (0.0, mirror) if screen_up else (1.0, 0.0)
        if rotate:
            cos, sin = pose[world, COS, body], pose[world, SIN, body]
        cos, sin = rotate_left(cos, sin, turn, mirror)
        axes, own_x, own_y = (
            (cos, sin, mirror),
            feature_values[world, body, 0],
            feature_values[world, body, 1],
        )
        count = 0
        for place in range(shapes.shape[1]):  # A branch here would often be mispredicted.
            taken[np.uint64(count)] = place
            count += shapes[np.uint64(row), np.uint64(place)] != NO_SHAPE
        for i in range(count):
            place = taken[np.uint64(i)]
            found, at = shapes[np.uint64(row), np.uint64(place)], place * stride
            is_thing, shape = found != OUTSIDE, np.uint64(max(found, 0))
            x, y = (
                (feature_values[world, shape, 0], feature_values[world, shape, 1])
                if is_thing
                else (0.0, 0.0)
            )
            if velocity >= 0:
                _put_vector(out, row, at + velocity, x, y, axes)
            if relative >= 0:
                _put_vector(out, row, at + relative, x - own_x, y - own_y, axes)
            if heading >= 0:
                x, y = _heading(pose, world, shape) if is_thing else (1.0, 0.0)
                _put_vector(out, row, at + heading, x, y, axes)
            if is_thing:
                for j in range(_NAMED, len(plan), 2):
                    _put(
                        out, row, at + plan[j], feature_values[world, shape, np.uint64(plan[j + 1])]
                    )

"""Turns the states of bodies, which are laid out as `bodies.WIDTHS` says, into other forms."""

import math
from typing import TypeAlias

from sensorgym._base.arrays import Array
from sensorgym._jit import helper, light_kernel
from sensorgym.scene.bodies import (
    EULER_AT,
    ORIENTATION_AT,
    POSITION_AT,
    SPIN_AT,
    VELOCITY_AT,
    Quaternion,
    product,
)

_Vector: TypeAlias = tuple[float, float, float]


@helper
def _inverse(q: Quaternion) -> Quaternion:
    return q[0], -q[1], -q[2], -q[3]


@helper
def _turned(q: Quaternion, v: _Vector) -> _Vector:
    _, x, y, z = product(product(q, (0.0, v[0], v[1], v[2])), _inverse(q))
    return x, y, z


@helper
def _orientation(state: Array) -> Quaternion:
    at = ORIENTATION_AT
    return state[at], state[at + 1], state[at + 2], state[at + 3]


@helper
def _difference(state: Array, frame: Array, at: int) -> _Vector:
    return state[at] - frame[at], state[at + 1] - frame[at + 1], state[at + 2] - frame[at + 2]


@helper
def _level(q: Quaternion, spin: _Vector) -> tuple[Quaternion, _Vector]:
    """The orientation and the angular velocity of level axes that follow a frame's yaw."""
    x, y, z = _turned(q, (1.0, 0.0, 0.0))
    rate = spin[2]
    if math.hypot(x, y) < 1e-6:  # It faces straight down or up. Pitch it back to level.
        x, y, _ = _turned(q, (0.0, 0.0, -z))
    else:
        rate -= z * (spin[0] * x + spin[1] * y) / (x * x + y * y)
    half = math.atan2(y, x) / 2
    return (math.cos(half), 0.0, 0.0, math.sin(half)), (0.0, 0.0, rate)


@light_kernel
def make_relative_3d(states: Array, frames: Array, turns: bool, is_level: bool) -> None:
    """Make the states relative to the frames. Both are in the world's axes.

    The result is in axes that turn with the frame, or only with its yaw, or not at all. Its
    velocity is the rate at which its position changes in those axes.
    """
    for row in range(len(states)):
        state, frame = states[row, 0], frames[row, 0]
        axes, spin = (1.0, 0.0, 0.0, 0.0), (0.0, 0.0, 0.0)
        if turns:
            axes, spin = (
                _orientation(frame),
                (frame[SPIN_AT], frame[SPIN_AT + 1], frame[SPIN_AT + 2]),
            )
        if is_level:
            axes, spin = _level(axes, spin)
        p, v = _difference(state, frame, POSITION_AT), _difference(state, frame, VELOCITY_AT)
        v = (
            v[0] - spin[1] * p[2] + spin[2] * p[1],
            v[1] - spin[2] * p[0] + spin[0] * p[2],
            v[2] - spin[0] * p[1] + spin[1] * p[0],
        )
        q = product(_orientation(state), _inverse(_orientation(frame)))
        q = product(_inverse(axes), product(q, axes))
        for at, vector in (
            (POSITION_AT, p),
            (VELOCITY_AT, v),
            (SPIN_AT, _difference(state, frame, SPIN_AT)),
        ):
            state[at], state[at + 1], state[at + 2] = _turned(_inverse(axes), vector)
        for i in range(4):
            state[ORIENTATION_AT + i] = -q[i] if q[0] < 0 else q[i]


@light_kernel
def make_relative_2d(
    states: Array, frames: Array, turns: bool, mirror: float, periods: Array
) -> None:
    """The same in a 2-D world. ``mirror`` is -1 where y points down the screen.

    Where the world wraps around, with these ``periods``, the nearest copy counts.
    """
    for row in range(len(periods)):
        state, frame = states[row, 0], frames[row, 0]
        x, y = state[0] - frame[0], state[1] - frame[1]
        if periods[row, 0]:
            x -= periods[row, 0] * math.ceil(x / periods[row, 0] - 0.5)
            y -= periods[row, 1] * math.ceil(y / periods[row, 1] - 0.5)
        speed_x, speed_y, spin = state[4] - frame[4], state[5] - frame[5], state[6] - frame[6]
        cos, sin = frame[2], frame[3]
        own_cos, own_sin = state[2] * cos + state[3] * sin, state[3] * cos - state[2] * sin
        if turns:
            speed_x, speed_y = speed_x + frame[6] * y, speed_y - frame[6] * x
            x, y = x * cos + y * sin, (y * cos - x * sin) * mirror
            speed_x, speed_y = (
                speed_x * cos + speed_y * sin,
                (speed_y * cos - speed_x * sin) * mirror,
            )
            own_sin, spin = own_sin * mirror, spin * mirror
        for i, value in enumerate((x, y, own_cos, own_sin, speed_x, speed_y, spin)):
            state[i] = value


@light_kernel
def write_euler(states: Array) -> None:
    """Write each orientation as turns around x, the new y and then the new z, as MuJoCo does."""
    for row in range(len(states)):
        for body in range(states.shape[1]):
            state = states[row, body]
            q = _orientation(state)
            ahead, left = _turned(q, (1.0, 0.0, 0.0)), _turned(q, (0.0, 1.0, 0.0))
            up = _turned(q, (0.0, 0.0, 1.0))
            cos = math.hypot(up[1], up[2])
            x, z = math.atan2(-up[1], up[2]), math.atan2(-left[0], ahead[0])
            if cos < 1e-9:  # The first and the last turn are around the same axis.
                x, z = 0.0, math.atan2(ahead[1], left[1])
            state[EULER_AT], state[EULER_AT + 1], state[EULER_AT + 2] = x, math.atan2(up[0], cos), z

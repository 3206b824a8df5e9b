"""The state of a body, as scenes give it to `BodySensor`."""

import itertools
from typing import TypeAlias

from sensorgym._base.arrays import Array
from sensorgym._jit import helper, kernel
from sensorgym.scene._geometry.storage.tables import COS, SIN, X, Y

POSITION, ORIENTATION, VELOCITY, ANGULAR_VELOCITY, GRAVITY, EULER = FIELDS = (
    "position",
    "orientation",
    "velocity",
    "angular_velocity",
    "gravity",
    "euler",
)
# How many columns of a state each field takes, by the scene's dimensions. They come in this order.
# A world leaves the Euler angles to the sensor.
WIDTHS = {2: (2, 2, 2, 1, 0, 0), 3: (3, 4, 3, 3, 3, 3)}
# The first column of each field in 3-D.
POSITION_AT, ORIENTATION_AT, VELOCITY_AT, SPIN_AT, GRAVITY_AT, EULER_AT = itertools.accumulate(
    WIDTHS[3][:-1], initial=0
)
Quaternion: TypeAlias = tuple[float, float, float, float]


@helper
def product(a: Quaternion | Array, b: Quaternion | Array) -> Quaternion:
    """The product of two quaternions, each as w, x, y and z."""
    return (
        a[0] * b[0] - a[1] * b[1] - a[2] * b[2] - a[3] * b[3],
        a[0] * b[1] + a[1] * b[0] + a[2] * b[3] - a[3] * b[2],
        a[0] * b[2] - a[1] * b[3] + a[2] * b[0] + a[3] * b[1],
        a[0] * b[3] + a[1] * b[2] - a[2] * b[1] + a[3] * b[0],
    )


@kernel
def write_flat_states(
    start: int,
    stop: int,
    observers: Array,
    pose: Array,
    feature_values: Array,
    spins: Array,
    mirror: float,
    rotate: bool,
    states: Array,
) -> None:
    """Write the state of each row's observer in a 2-D world."""
    for row in range(start, stop):
        world, body = observers[row, 0], observers[row, 1]
        cos, sin = pose[world, COS, body], pose[world, SIN, body]
        x, y, spin = feature_values[world, body, 0], feature_values[world, body, 1], spins[row]
        if rotate:
            x, y, spin = x * cos + y * sin, (y * cos - x * sin) * mirror, spin * mirror
        for i, value in enumerate(
            (pose[world, X, body], pose[world, Y, body], cos, sin, x, y, spin)
        ):
            states[row, 0, i] = value

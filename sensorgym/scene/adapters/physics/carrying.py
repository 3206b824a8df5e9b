"""What a body passes on to its shapes: its heading and its motion."""

import math

import numpy as np

from sensorgym._base.arrays import Array
from sensorgym._numba import kernel
from sensorgym.scene._geometry.storage.tables import SEGMENT
from sensorgym.scene.arguments import MOST_CARRIED

NOSES = {"right": (1, 0), "up": (0, 1), "left": (-1, 0), "down": (0, -1)}  # with y up


def face_nose(nose: tuple[int, int], pieces: Array, vertices: Array) -> None:
    """Move pieces and vertices from their bodies' frames into frames whose +x is the nose."""
    x, y = nose
    axes, segments = np.array([[x, -y], [y, x]], np.float64), pieces[:, 0] == SEGMENT
    pieces[:, 1:3] = pieces[:, 1:3] @ axes
    pieces[segments, 3:5] = pieces[segments, 3:5] @ axes
    vertices[:] = vertices @ axes


@kernel
def find_velocities(
    pieces: Array, carriers: Array, poses: Array, motions: Array, observer: int, out: Array
) -> int:
    """Write the velocity of the observer's origin, then that of each piece's centre.

    Returns:
        -1 on success. Otherwise a body whose motion is not finite, or too large for a reading.
    """
    for i in range(len(out)):
        body, x, y = observer, 0.0, 0.0
        if i:
            body, x, y = carriers[i - 1], pieces[i - 1, 1], pieces[i - 1, 2]
        cos, sin, spin = math.cos(poses[body, 2]), math.sin(poses[body, 2]), motions[body, 2]
        out[i, 0] = motions[body, 0] - spin * (x * sin + y * cos)
        out[i, 1] = motions[body, 1] + spin * (x * cos - y * sin)
        if not abs(out[i, 0]) + abs(out[i, 1]) <= MOST_CARRIED:
            return body
    return -1

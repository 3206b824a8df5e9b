"""Derives the orientation and the velocity of each shape from those of its body."""

import math

import numpy as np

from sensorgym._base.arrays import Array
from sensorgym._jit import kernel
from sensorgym.scene._geometry.storage.tables import SEGMENT
from sensorgym.scene.arguments import MAX_FEATURE

NOSES = {"right": (1, 0), "up": (0, 1), "left": (-1, 0), "down": (0, -1)}  # forward, with y up


def rotate_to_nose(nose: tuple[int, int], colliders: Array, vertices: Array) -> None:
    """Rotate colliders and vertices, in place, so that +x of their body's frame is its nose."""
    x, y = nose
    axes, segments = np.array([[x, -y], [y, x]], np.float64), colliders[:, 0] == SEGMENT
    colliders[:, 1:3] = colliders[:, 1:3] @ axes
    colliders[segments, 3:5] = colliders[segments, 3:5] @ axes
    vertices[:] = vertices @ axes


@kernel
def find_velocities(
    colliders: Array, body_ids: Array, poses: Array, motions: Array, out: Array
) -> int:
    """Write the velocity of each collider's centre, then that of each observer's origin.

    Returns:
        -1 on success. Otherwise a body whose motion is not finite, or too large for a reading.
    """
    for i, body in enumerate(body_ids):
        x, y = (colliders[i, 1], colliders[i, 2]) if i < len(colliders) else (0.0, 0.0)
        cos, sin, spin = math.cos(poses[body, 2]), math.sin(poses[body, 2]), motions[body, 2]
        out[i, 0] = motions[body, 0] - spin * (x * sin + y * cos)
        out[i, 1] = motions[body, 1] + spin * (x * cos - y * sin)
        if not abs(out[i, 0]) + abs(out[i, 1]) <= MAX_FEATURE:
            return int(body)
    return -1

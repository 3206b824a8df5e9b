"""Bitmaps are stored as clearance fields, so that rays can leap over empty space.

A cell holds 0 if it is solid. Any other holds how many king's moves away the nearest solid cell
is, up to FAR.
"""

import numpy as np

from sensorgym._base.arrays import Array
from sensorgym._numba import kernel

FAR = 255


@kernel
def _spread(field: Array) -> None:
    rows, columns = field.shape
    for step in (1, -1):
        for i in range(1, rows - 1):
            row = i if step == 1 else rows - 1 - i
            for j in range(1, columns - 1):
                column = j if step == 1 else columns - 1 - j
                behind = field[row - step]
                near = min(behind[column - 1], behind[column], behind[column + 1])
                near = min(near, field[row, column - step])
                field[row, column] = min(np.int64(field[row, column]), np.int64(near) + 1)


def clearance(mask: Array) -> Array:
    """The clearance field of a boolean mask."""
    field = np.full((mask.shape[0] + 2, mask.shape[1] + 2), FAR, np.uint8)
    field[1:-1, 1:-1][mask] = 0
    _spread(field)
    return field[1:-1, 1:-1]

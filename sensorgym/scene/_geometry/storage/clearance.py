"""Bitmaps are stored as distance fields, so that rays can skip empty space.

The *clearance* of a cell is its chessboard distance to the nearest solid cell, up to FAR: 0 for a
solid cell, 1 for its eight neighbours, and so on.
"""

import numpy as np

from sensorgym._base.arrays import Array
from sensorgym._jit import kernel

FAR = 255


@kernel
def _distance_transform(field: Array) -> None:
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
    _distance_transform(field)
    return field[1:-1, 1:-1]

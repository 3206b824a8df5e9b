"""The types of arrays and of their indices, the limit of a reading, and the axis of rows."""

from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

Array: TypeAlias = NDArray[Any]
Index: TypeAlias = Any  # An int, or in a kernel a NumPy integer: unsigned ones index faster.

FLOAT32_MAX = float(np.finfo(np.float32).max)

NUMBERS = frozenset({bool, int, float, np.bool_, np.int32, np.int64, np.float32, np.float64})
"""The usual types of one number. A value of exactly such a type needs no closer look."""


def per_row(xp: Any, values: Any, ndim: int) -> Array:
    """Any library's array of one value for each row, shaped to broadcast against so many axes."""
    shaped: Array = xp.reshape(values, (-1,) + (1,) * (ndim - 1))
    return shaped

"""The types of arrays and of their indices, and the limit of a reading."""

from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

Array: TypeAlias = NDArray[Any]
Index: TypeAlias = Any  # An int, or in a kernel a NumPy integer: unsigned ones index faster.

FLOAT32_MAX = float(np.finfo(np.float32).max)

NUMBERS = frozenset({bool, int, float, np.bool_, np.int32, np.int64, np.float32, np.float64})
"""The usual types of one number. A value of exactly such a type needs no closer look."""

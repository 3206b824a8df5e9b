"""The types of arrays and of their indices, and the limit of a reading."""

from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

Array: TypeAlias = NDArray[Any]
Index: TypeAlias = Any  # An int, or in a kernel a NumPy integer: unsigned ones index faster.

FLOAT32_MAX = float(np.finfo(np.float32).max)

NUMBERS = frozenset({bool, int, float, np.bool_, np.int32, np.int64, np.float32, np.float64})
"""The usual types of one number. A value of exactly such a type needs no closer look."""


class Shaped:
    """A contiguous array in another shape. A bare view would part from its array in a pickle.

    Attributes:
        view: The array in that shape.
        memory: The same, as a memoryview.
    """

    __slots__ = ("_array", "memory", "view")

    def __init__(self, array: Array, shape: tuple[int, ...]) -> None:
        if not array.flags.c_contiguous:
            raise ValueError("only a contiguous array can be given another shape without a copy")
        self._array, self.view = array, array.reshape(shape)
        self.memory: Any = self.view.data

    def __reduce__(self) -> tuple[Any, ...]:
        return Shaped, (self._array, self.view.shape)

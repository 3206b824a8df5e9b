"""`Snapshot`, the read-only array that the getters of a `Shape` return."""

import operator
from collections.abc import Callable
from typing import Any

import numpy as np

from sensorgym._base.arrays import Array


def _augmented(name: str) -> Callable[..., Any]:
    """Make the method for an operator such as ``+=``. It copies if the array is read-only."""
    fresh, in_place = getattr(operator, f"__{name}__"), getattr(np.ndarray, f"__i{name}__")
    return lambda self, other: (in_place if self.flags.writeable else fresh)(self, other)


class Snapshot(np.ndarray[Any, Any]):
    """A read-only copy: ``shape.position[0] = 1`` raises, and ``shape.position += step`` works.

    Arithmetic, copies and pickles give plain arrays.
    """

    __slots__ = ()
    __array_priority__ = -1.0

    __iadd__, __isub__, __imul__ = _augmented("add"), _augmented("sub"), _augmented("mul")
    __itruediv__, __ifloordiv__ = _augmented("truediv"), _augmented("floordiv")
    __imod__, __ipow__, __imatmul__ = _augmented("mod"), _augmented("pow"), _augmented("matmul")
    __iand__, __ior__, __ixor__ = _augmented("and"), _augmented("or"), _augmented("xor")

    def __array_wrap__(self, array: Any, context: Any = None, return_scalar: bool = False) -> Any:
        return np.asarray(array) if array.ndim else array[()]

    def __reduce_ex__(self, protocol: Any) -> Any:
        return self.copy().__reduce_ex__(protocol)

    def __repr__(self) -> str:
        return repr(np.asarray(self))

    def astype(self, *args: Any, **options: Any) -> Any:
        return np.asarray(self).astype(*args, **options)

    def copy(self, order: Any = "C") -> Any:
        return np.array(self, order=order)


def snapshot(values: Array) -> Any:
    """Wrap a new array as a `Snapshot`. A 0-d array becomes a plain number."""
    if not values.ndim:
        return values.item()
    values.setflags(write=False)
    return values.view(Snapshot)

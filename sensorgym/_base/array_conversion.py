"""The one place where other libraries' arrays and containers are recognised."""

from collections.abc import Sequence
from typing import Any, TypeGuard

import numpy as np

from sensorgym._base.arrays import Array

# DLPack's device types for main memory: plain, and pinned for CUDA and for ROCm.
_MAIN_MEMORY = (1, 3, 11)
_OWN = frozenset({np.ndarray, float, int, bool, str, tuple, list, dict, type(None)})


def to_numpy(value: Any, what: str) -> Any:
    """Convert another library's array, such as torch's or JAX's. Return anything else as it is.

    Args:
        value: Whatever a user or an env gave.
        what: Names the value in an error, such as "the reward".

    Raises:
        TypeError: If the array is on a GPU, or NumPy cannot hold it.
    """
    kind = type(value)
    if kind in _OWN or not hasattr(kind, "__array__") or isinstance(value, np.ndarray | np.generic):
        return value
    try:
        if hasattr(kind, "__dlpack_device__") and value.__dlpack_device__()[0] not in _MAIN_MEMORY:
            raise TypeError("copy it to the CPU first")
        return np.asarray(value.detach() if getattr(value, "requires_grad", False) else value)
    except (TypeError, ValueError, RuntimeError) as error:
        device = f" on {value.device}" if hasattr(value, "device") else ""
        raise TypeError(
            f"{what} must be an array on the CPU that NumPy can convert, "
            f"found a {kind.__name__}{device}: {error}"
        ) from error


def to_array(value: Any, what: str) -> Array:
    """Make an ndarray of a number, any library's array, or sequences of those.

    Raises:
        TypeError: As `to_numpy` does.
        ValueError: If the rows differ in length.
    """
    value = to_numpy(value, what)
    try:
        return np.asarray(value)
    except (TypeError, ValueError, RuntimeError):  # NumPy may not convert an item by itself.
        if not is_sequence(value):
            raise
    return np.asarray([to_array(item, what) for item in value])


def is_sequence(value: Any) -> TypeGuard[Sequence[Any]]:
    """Tell whether a value can stand for a list: any Sequence but text and bytes."""
    return isinstance(value, Sequence) and not isinstance(value, str | bytes | bytearray)

"""Compares observations and options, which may hold arrays."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from sensorgym._base.array_conversion import is_sequence, to_numpy


def equal(first: Any, second: Any) -> bool:
    """Whether two values have the same structure and the same numbers."""
    if first is second:
        return True
    if isinstance(first, Mapping) and isinstance(second, Mapping):
        return set(first) == set(second) and all(equal(first[key], second[key]) for key in first)
    if is_sequence(first) and is_sequence(second):
        return len(first) == len(second) and all(map(equal, first, second))
    return np.array_equal(to_numpy(first, "a value"), to_numpy(second, "a value"))

"""Compile the loops of a game's rules with numba, for a `Task` whose NumPy code is too slow."""

from collections.abc import Callable
from typing import Any, TypeVar

import numpy as np

from sensorgym import _jit
from sensorgym.core.random import next_uniform

__all__ = ["helper", "kernel", "uniform"]

_F = TypeVar("_F", bound=Callable[..., Any])


def kernel(function: _F) -> _F:
    """Compile a function on its first call, and cache the result on disk.

    The function is written in the part of Python that numba supports. It takes numbers, arrays
    and named tuples of those. Indices are not checked, and division by zero does not raise.
    Globals are compiled in as constants, so pass whatever changes as an argument.

    Examples:
        >>> import numpy as np
        >>> from sensorgym.kernels import helper, kernel
        >>> @helper
        ... def clip(value, limit):
        ...     return min(max(value, -limit), limit)
        >>> @kernel
        ... def move(positions, speeds):
        ...     for world in range(len(positions)):
        ...         positions[world] = clip(positions[world] + speeds[world], 5.0)
        >>> positions = np.array([0.0, 4.5])
        >>> move(positions, np.ones(2))
        >>> positions.tolist()
        [1.0, 5.0]
    """
    return _jit.compiled_now(_jit.kernel(function))


def helper(function: _F) -> _F:
    """Compile a function into each kernel that calls it, so that the call costs nothing.

    Python can call it too, such as in a test.
    """
    return _jit.compiled_now(_jit.inlined(function))


@helper
def uniform(streams: np.ndarray, world: int) -> float:
    """Draw a world's next random number, from 0 up to 1, inside a kernel.

    Args:
        streams: The task's `Task.random_streams`, which `Task.uniform` draws from too.
        world: The world's index.
    """
    return float(next_uniform(streams, world))

"""Counts the copies of a point in a world that wraps around."""

import numpy as np

from sensorgym._jit import helper
from sensorgym.scene.hits import TooManyCopiesError

_MAX_COPIES = 100_000
_TOO_MANY = (
    "with wrap=True, the reach or the size of a shape spans the world so many times that a query "
    f"would test more than {_MAX_COPIES:,} copies of shapes. Make it shorter, or check the bounds."
)


@helper
def copies_within(offset: float, limit: float, period: float) -> tuple[float, int]:
    """The first shift that brings an offset within ``limit`` of 0, and how many shifts do.

    Shifts count whole periods: offset 7, limit 4 and period 5 give (-2, 2), for -3 and 2. With a
    period of 0, the only shift is 0.
    """
    if not period:
        return 0.0, 1
    first = np.ceil((-limit - offset) / period)
    count = min(np.floor((limit - offset) / period) - first + 1, 2 * limit / period + 1.001)
    return first, int(count)


@helper
def most_copies(limit: float, width: float, height: float) -> float:
    """How many copies of a point can lie within ``limit`` of another along both axes."""
    if not width:
        return 1.0
    return float(np.floor(2 * limit / width + 1.001) * np.floor(2 * limit / height + 1.001))


@helper
def check_copies(count: float) -> None:
    """Raise if a query would test too many copies."""
    if count > _MAX_COPIES:
        raise TooManyCopiesError(_TOO_MANY)

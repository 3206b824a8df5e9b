"""Tolerances for hit tests. They scale with a shape's size and its distance from the origin."""

from sensorgym._jit import helper

# A ray this near an edge hits it, so that rounding opens no gap at a corner or along a face. It is
# in cells for a bitmap or a grid, and in world units for a shape (less for one smaller than 1).
EPS = 1e-9


@helper
def roundoff_at(x: float, y: float) -> float:
    """The most that float64 rounding may have moved a point of the world."""
    return 2.0**-51 * (abs(x) + abs(y))


@helper
def edge_roundoff(x: float, y: float, bound: float, from_x: float, from_y: float) -> float:
    """The most that rounding may move the edges of a shape at (x, y), seen from another point.

    The term that grows with the distance is capped at a thousandth of the shape's size.
    """
    span = abs(x - from_x) + abs(y - from_y) + bound
    return roundoff_at(x, y) + min(2.0**-49 * span, 1e-3 * bound)


@helper
def eps_for(bound: float, roundoff: float) -> float:
    """How near a ray must pass a shape of this bounding radius to hit it."""
    return EPS * min(bound, 1.0) + roundoff

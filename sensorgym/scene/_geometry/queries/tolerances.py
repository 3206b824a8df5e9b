"""How near counts as touching. It follows the size of a shape and its distance from the origin."""

from sensorgym._numba import helper

# A ray this near an edge touches it, so rounding opens no gap at a corner or along a face. It is
# in cells for a bitmap or a grid, in world units for a shape, and less for a shape smaller than 1.
TOUCH = 1e-9


@helper
def blur_at(x: float, y: float) -> float:
    """How far rounding may have moved a point of the world: a few steps of float64."""
    return 2.0**-51 * (abs(x) + abs(y))


@helper
def blur_of(x: float, y: float, bound: float, from_x: float, from_y: float) -> float:
    """How far rounding may move the edges of a shape at (x, y), seen from another point.

    The part that grows with the distance stops at a thousandth of the shape's size.
    """
    span = abs(x - from_x) + abs(y - from_y) + bound
    return blur_at(x, y) + min(2.0**-49 * span, 1e-3 * bound)


@helper
def touch_of(bound: float, blur: float) -> float:
    """How near a ray must pass a shape of this size to touch it."""
    return TOUCH * min(bound, 1.0) + blur

"""The lighting of the first-person view, which is the same in 2-D and 3-D scenes."""

from sensorgym._jit import helper

SKY = (150, 190, 230)
FLOOR = (112, 106, 98)  # of a 2-D scene
SUN = (0.24, 0.57, 0.7858)  # a unit vector that lights each face of an upright box differently


@helper
def brightness(lit: float, fraction: float) -> float:
    """The factor by which a surface's colour is dimmed.

    ``lit`` is the cosine between its normal and SUN. ``fraction`` is its depth divided by the
    camera's range.
    """
    return (0.68 + 0.32 * lit) * (1 - 0.6 * fraction)

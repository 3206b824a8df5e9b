"""The light of the first-person view, which is the same in 2-D and 3-D scenes."""

from sensorgym._numba import helper

SKY = (150, 190, 230)
FLOOR = (112, 106, 98)  # of a 2-D scene
SUN = (0.24, 0.57, 0.7858)  # a unit vector that lights each face of an upright box differently


@helper
def brightness(lit: float, fraction: float) -> float:
    """The share of its colour that a surface shows.

    ``lit`` is the cosine between its normal and SUN, and ``fraction`` is its depth over the length.
    """
    return (0.68 + 0.32 * lit) * (1 - 0.6 * fraction)

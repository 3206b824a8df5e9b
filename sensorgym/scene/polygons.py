"""The centroid and the convex hull of a polygon."""

import numpy as np

from sensorgym._base.arrays import Array


def centroid(points: Array) -> Array:
    """The centre of a polygon's area, or the mean of its vertices if the area is 0."""
    mean: Array = points.mean(axis=0)
    here = points - mean
    after = np.roll(here, -1, axis=0)
    areas = here[:, 0] * after[:, 1] - here[:, 1] * after[:, 0]
    if abs(areas.sum()) <= 1e-9 * abs(areas).sum():
        return mean
    centre: Array = mean + areas @ (here + after) / (3 * areas.sum())
    return centre


def convex_hull(points: Array) -> Array:
    """The corners of the convex hull of some points, by Andrew's monotone chain."""
    ordered, hull = sorted({complex(x, y) for x, y in points}, key=lambda p: (p.real, p.imag)), []
    for run in (ordered, ordered[::-1]):
        side: list[complex] = []
        for p in run:
            while len(side) > 1 and ((side[-1] - side[-2]).conjugate() * (p - side[-2])).imag <= 0:
                side.pop()
            side.append(p)
        hull += side[:-1]
    return np.array([(p.real, p.imag) for p in hull or ordered])

"""Where a query looks: its rays, its cells, or the sector that it lists."""

import functools
import itertools
import math
from dataclasses import dataclass
from typing import Any, Final, Literal, NamedTuple, Self, TypeAlias

import numpy as np

from sensorgym._base import checks
from sensorgym._base.arrays import Array
from sensorgym.scene._geometry.queries.cells import COUNTS, INDEX, MULTI_HOT, ONE_HOT
from sensorgym.scene._geometry.queries.query_context import MountPoint
from sensorgym.scene._geometry.queries.rays import sort_rays

ENCODINGS = {"one_hot": ONE_HOT, "multi_hot": MULTI_HOT, "count": COUNTS, "index": INDEX}
YAW: Final = "yaw"
Rotate: TypeAlias = bool | Literal["yaw"]
"""Whether axes turn with the observer. With `YAW` they follow its yaw, and stay level."""


def check_rotate(owner: str, field: str, value: Any) -> Rotate:
    """True, False or ``"yaw"``."""
    if isinstance(value, bool | np.bool_):
        return bool(value)
    if not (isinstance(value, str) and value == YAW):
        raise TypeError(
            f"{owner}: {field} must be True or False, or 'yaw', found {checks.show(value)}"
        )
    return YAW


class Mount(NamedTuple):
    """Where a sensor sits on its observer.

    Attributes:
        point: How far ahead and left of the observer it is, and whether it turns with it.
        turn: The cos and sin of its own turn to the left.
    """

    point: MountPoint = (0.0, 0.0, True)
    turn: tuple[float, float] = (1.0, 0.0)

    @classmethod
    def of(cls, ahead: float, left: float, degrees: float, rotate: Rotate) -> Self:
        """The mount for a sensor's settings. Quarter turns are exact."""
        angle = math.radians(math.remainder(degrees, 360))
        cos, sin = math.cos(angle), math.sin(angle)
        if degrees % 90 == 0:
            cos, sin = float(round(cos)), float(round(sin))
        return cls((float(ahead), float(left), bool(rotate)), (cos, sin))


class CellPattern(NamedTuple):
    """A grid. Its cells are ``size`` from ahead to behind, and ``aspect`` times that across."""

    mount: Mount
    size: float
    aspect: float = 1.0
    occlusion: bool = False
    encoding: int = ONE_HOT


class Sector(NamedTuple):
    """Where entities are listed. ``least_cos`` is the cosine of half the field of view."""

    mount: Mount
    reach: float
    least_cos: float = -1.0
    occlusion: bool = False


class Fan(NamedTuple):
    """Consecutive rays of a pattern that start at one point."""

    start: int
    stop: int
    origin: tuple[float, ...]


@dataclass(frozen=True, eq=False)
class RayPattern:
    """Rays in the observer's axes: ahead, left and, in 3-D, up.

    Attributes:
        origins: A row for each ray, with the point where it starts.
        directions: A row for each ray, with its unit vector.
        length: How far the rays reach.
        radius: Half of their thickness.
        rotate: Whether the axes turn with the observer. If not, they are the world's.
    """

    origins: Array
    directions: Array
    length: float
    radius: float = 0.0
    rotate: Rotate = True

    @classmethod
    def of(
        cls, origins: Any, directions: Any, length: float, radius: float = 0, rotate: Rotate = True
    ) -> Self:
        """A pattern from one origin or many, and a direction of any length for each ray.

        If either has a part upward, both get one.
        """
        origins, directions = np.atleast_2d(origins, np.asarray(directions, np.float64))
        sizes = np.linalg.norm(directions, axis=1, keepdims=True)
        if not (np.isfinite(sizes).all() and sizes.all()):
            raise ValueError(
                f"each direction must be finite and not 0, found {checks.show(directions)}"
            )
        directions = np.where(
            np.isclose(sizes, 1, rtol=1e-12, atol=0), directions, directions / sizes
        )
        both = np.zeros((2, len(directions), max(origins.shape[1], directions.shape[1])))
        both[0, :, : origins.shape[1]], both[1, :, : directions.shape[1]] = origins, directions
        return cls(both[0].copy(), both[1].copy(), length, radius, rotate)

    @property
    def reach(self) -> float:
        """How far from the observer a ray can end, seen from above."""
        return self.length + float(np.hypot(*self.origins[:, :2].T).max())

    @functools.cached_property
    def fans(self) -> list[Fan]:
        """The rays, split wherever the origin changes."""
        changes = np.flatnonzero((self.origins[1:] != self.origins[:-1]).any(axis=1)) + 1
        edges = itertools.pairwise([0, *changes.tolist(), len(self.origins)])
        return [Fan(start, stop, tuple(self.origins[start].tolist())) for start, stop in edges]

    @functools.cached_property
    def flat_fans(self) -> list[tuple[tuple[float, float, bool], tuple[Any, ...]]]:
        """For each fan in 2-D, its mount point and its arguments for `cast_fan`."""
        return [
            (
                (origin[0], origin[1], bool(self.rotate)),
                (*sort_rays(self.directions[start:stop]), start, self.length, self.radius),
            )
            for start, stop, origin in self.fans
        ]

"""Which rays of a sheet may meet a geom, and how they run in that geom's axes.

That is a *job*: a row of numbers that holds the geom, a rectangle of rays, and six vectors. Those
are the first ray's start, its change with a step across and with a step down, and the same three
for its direction.
"""

import numpy as np

from sensorgym._base.arrays import Array, Index
from sensorgym._numba import helper
from sensorgym.scene.adapters.mujoco.solids import Vector, along, dot

GEOM, _WINDOW, _RAYS, JOB = 0, 1, 5, 23
# Rows of a sheet's basis: where it is, where it looks, and a step across and down its picture.
ORIGIN, FORWARD, ACROSS, DOWN = range(4)
Rays = tuple[Vector, Vector, Vector, Vector, Vector, Vector]


@helper
def _extent(half: Vector, origin: Vector, step: Vector) -> tuple[float, float]:
    """How many steps from the origin a box about 0 begins and ends."""
    room = 1.0001 * (half[0] * abs(step[0]) + half[1] * abs(step[1]) + half[2] * abs(step[2]))
    middle, scale = -dot(origin, step), 1 / dot(step, step)
    return (middle - room) * scale, (middle + room) * scale


@helper
def _range(extent: tuple[float, float], near: float, far: float, count: int) -> tuple[float, float]:
    """The start and stop of the rays on one axis that meet an extent between two depths."""
    low, high = extent
    low, high = low / (near if low < 0 else far), high / (near if high > 0 else far)
    middle, most = (count - 1) / 2, float(count)
    return np.ceil(min(max(low + middle, 0.0), most)), np.floor(
        min(max(high + middle + 1, 0.0), most)
    )


@helper
def cover(
    geom: int,
    half: Vector,
    basis: tuple[Vector, Vector, Vector, Vector],
    fans: bool,
    reach: float,
    shape: tuple[int, ...],
    job: Array,
) -> bool:
    """Write the job of a geom that lies within a box, and return whether any ray may meet it."""
    origin, forward, across, down = basis
    near, far = _extent(half, origin, forward)
    if far < 0 or near > reach:
        return False
    near, far = (max(near, 1e-100), max(min(far, reach), 1e-100)) if fans else (1.0, 1.0)
    top, bottom = _range(_extent(half, origin, down), near, far, shape[0])
    left, right = _range(_extent(half, origin, across), near, far, shape[1])
    if top >= bottom or left >= right:
        return False
    for i, value in enumerate((float(geom), top, bottom, left, right)):
        job[i] = value
    first = along(forward if fans else origin, (1 - shape[1]) / 2, across)
    first, none = along(first, (1 - shape[0]) / 2, down), (0.0, 0.0, 0.0)
    rays = (first, across, down, forward, none, none)
    if fans:
        rays = (origin, none, none, first, across, down)
    for i, vector in enumerate(rays):
        job[_RAYS + 3 * i], job[_RAYS + 3 * i + 1], job[_RAYS + 3 * i + 2] = vector
    return True


@helper
def _vector(job: Array, i: int) -> Vector:
    return job[_RAYS + 3 * i], job[_RAYS + 3 * i + 1], job[_RAYS + 3 * i + 2]


@helper
def plan(job: Array) -> tuple[tuple[Index, Index, Index, Index], Rays]:
    """A job's rectangle, as the start and stop of its rows and of its columns, and its rays."""
    top, bottom = np.uint64(job[_WINDOW]), np.uint64(job[_WINDOW + 1])
    left, right = np.uint64(job[_WINDOW + 2]), np.uint64(job[_WINDOW + 3])
    starts = (_vector(job, 0), _vector(job, 1), _vector(job, 2))
    return (top, bottom, left, right), (*starts, _vector(job, 3), _vector(job, 4), _vector(job, 5))


@helper
def ray_at(rays: Rays, row: int, column: int) -> tuple[Vector, Vector]:
    """Where a ray starts, and how far it goes for each unit along the sheet's axis."""
    v, u = float(np.int32(row)), float(np.int32(column))
    return along(along(rays[0], v, rays[2]), u, rays[1]), along(
        along(rays[3], v, rays[5]), u, rays[4]
    )

"""Finds which rays of a grid may hit a geom, and expresses those rays in the geom's axes.

The result is a *job*: a row of numbers that holds the geom, a rectangle of rays, and six vectors.
Those are the first ray's origin, its change for one column and for one row, and the same three for
its direction.
"""

import numpy as np

from sensorgym._base.arrays import Array, Index
from sensorgym._jit import helper
from sensorgym.scene.adapters.mujoco.primitives import Vector, along, dot, vector_at

GEOM, _WINDOW, _RAYS, JOB_SIZE = 0, 1, 5, 23  # offsets in a job, and its length
Basis = tuple[Vector, Vector, Vector, Vector]
Rays = tuple[Vector, Vector, Vector, Vector, Vector, Vector]


@helper
def basis_of(rows: Array) -> Basis:
    """A grid's origin, its axis, and the steps to its next column and to its next row."""
    return vector_at(rows, 0), vector_at(rows, 1), vector_at(rows, 2), vector_at(rows, 3)


@helper
def _extent(half: Vector, origin: Vector, step: Vector) -> tuple[float, float]:
    """The interval, in steps from ``origin``, that a box centred on 0 covers."""
    radius = 1.0001 * (half[0] * abs(step[0]) + half[1] * abs(step[1]) + half[2] * abs(step[2]))
    middle, scale = -dot(origin, step), 1 / dot(step, step)
    return (middle - radius) * scale, (middle + radius) * scale


@helper
def _range(extent: tuple[float, float], near: float, far: float, count: int) -> tuple[float, float]:
    """The start and stop of the rays on one axis that meet an extent between two depths."""
    low, high = extent
    low, high = low / (near if low < 0 else far), high / (near if high > 0 else far)
    middle, most = (count - 1) / 2, float(count)
    start, stop = min(max(low + middle, 0.0), most), min(max(high + middle + 1, 0.0), most)
    return np.ceil(start), np.floor(stop)


@helper
def write_job(
    geom: int,
    half: Vector,
    basis: Basis,
    is_camera: bool,
    reach: float,
    shape: tuple[int, ...],
    job: Array,
) -> bool:
    """Write the job for a geom with this bounding box, and return whether any ray may hit it."""
    origin, forward, across, down = basis
    near, far = _extent(half, origin, forward)
    if far < 0 or near > reach:
        return False
    near, far = (max(near, 1e-100), max(min(far, reach), 1e-100)) if is_camera else (1.0, 1.0)
    top, bottom = _range(_extent(half, origin, down), near, far, shape[0])
    left, right = _range(_extent(half, origin, across), near, far, shape[1])
    if top >= bottom or left >= right:
        return False
    for i, value in enumerate((float(geom), top, bottom, left, right)):
        job[i] = value
    first = along(forward if is_camera else origin, (1 - shape[1]) / 2, across)
    first, none = along(first, (1 - shape[0]) / 2, down), (0.0, 0.0, 0.0)
    rays = (first, across, down, forward, none, none)
    if is_camera:
        rays = (origin, none, none, first, across, down)
    for i, vector in enumerate(rays):
        job[_RAYS + 3 * i], job[_RAYS + 3 * i + 1], job[_RAYS + 3 * i + 2] = vector
    return True


@helper
def _vector(job: Array, i: int) -> Vector:
    return job[_RAYS + 3 * i], job[_RAYS + 3 * i + 1], job[_RAYS + 3 * i + 2]


@helper
def read_job(job: Array) -> tuple[tuple[Index, Index, Index, Index], Rays]:
    """A job's rectangle, as the start and stop of its rows and of its columns, and its rays."""
    top, bottom = np.uint64(job[_WINDOW]), np.uint64(job[_WINDOW + 1])
    left, right = np.uint64(job[_WINDOW + 2]), np.uint64(job[_WINDOW + 3])
    starts = (_vector(job, 0), _vector(job, 1), _vector(job, 2))
    return (top, bottom, left, right), (*starts, _vector(job, 3), _vector(job, 4), _vector(job, 5))


@helper
def ray_at(rays: Rays, row: int, column: int) -> tuple[Vector, Vector]:
    """A ray's origin and direction. The direction advances one unit along the grid's axis."""
    v, u = float(np.int32(row)), float(np.int32(column))
    start = along(along(rays[0], v, rays[2]), u, rays[1])
    return start, along(along(rays[3], v, rays[5]), u, rays[4])

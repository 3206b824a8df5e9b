"""Casts a *sheet*: a grid of rays that fan out from a point, or run side by side.

Each geom is tried only by the rays in the rectangle that it covers, and in its own axes.
"""

import math
from typing import Self

import numpy as np

from sensorgym._base.arrays import Array
from sensorgym._numba import helper, kernel
from sensorgym.scene.adapters.mujoco.flexes import cast_sheet_at_flexes
from sensorgym.scene.adapters.mujoco.observer import Axes, Observer, Sight
from sensorgym.scene.adapters.mujoco.solids import (
    BOX,
    HEIGHT_FIELD,
    MESH,
    PLANE,
    Vector,
    along,
    box_around,
    distance_to,
    dot,
    in_frame,
    size_of,
    vector_at,
)
from sensorgym.scene.adapters.mujoco.surfaces import cast_at_fields, cast_at_meshes, field_levels
from sensorgym.scene.adapters.mujoco.windows import (
    ACROSS,
    DOWN,
    FORWARD,
    GEOM,
    JOB,
    ORIGIN,
    cover,
    plan,
    ray_at,
)
from sensorgym.scene.hits import NO_SHAPE
from sensorgym.scene.patterns import YAW, Rotate
from sensorgym.scene.tags import IGNORED
from sensorgym.scene.world3d import Pinhole, Scan


class RayGrid:
    """A grid of rays on an observer, and room for what they hit.

    Attributes:
        far: How far along the sheet's axis each ray gets, as (row, column).
        geoms: The geom or flex that it hits, or NO_SHAPE.
        normals: Where that is a mesh or a height field, a normal in that geom's axes; where
            it is a flex, in the world's.
        placed: The basis in the world, at the last cast.
    """

    def __init__(
        self, basis: Array, shape: tuple[int, int], reach: float, rotate: Rotate, fans: bool
    ) -> None:
        self.reach, self._basis, self._rotate, self._fans = float(reach), basis, rotate, fans
        self.far, self.geoms = np.empty(shape), np.empty(shape, np.int32)
        self.normals, self.placed = np.zeros((*shape, 3), np.float32), np.empty((4, 3))
        self._jobs = np.empty((0, JOB))

    @classmethod
    def of_pinhole(cls, eye: Pinhole) -> Self:
        """The rays through the centres of a camera's pixels."""
        (cos, sin), step = eye.turn, 1 / eye.focal
        basis = [eye.offset, (cos, sin, 0), (sin * step, -cos * step, 0), (0, 0, -step)]
        return cls(np.array(basis, float), (eye.height, eye.width), eye.length, eye.rotate, True)

    @classmethod
    def of_scan(cls, scan: Scan) -> Self:
        """The rays through the centres of a scan's cells."""
        (cos, sin), (ahead, across) = scan.turn, scan.sides
        steps = [(sin * across, -cos * across, 0), (-cos * ahead, -sin * ahead, 0)]
        basis = np.array([(*scan.offset, scan.length), (0, 0, -1), *steps], float)
        if not scan.rotate:
            basis[:, :2] = basis[:, 1::-1] * (-1, 1)
        return cls(basis, (scan.rows, scan.columns), 2 * scan.length, scan.rotate and YAW, False)

    def cast(self, observer: Observer, sight: Sight) -> bool:
        """Find what each ray hits. Returns whether the poses of the geoms were all finite."""
        simulation, slots, fans, reach = observer.simulation, sight.slots, self._fans, self.reach
        if len(self._jobs) < len(slots):
            self._jobs = np.empty((len(slots), JOB))
        jobs, hits = self._jobs, (self.far, self.geoms, self.normals)
        fields, meshes = _cast_at_primitives(
            *simulation.geom_arrays,
            *simulation.field_arrays[:3],
            *sight,
            observer.position,
            observer.axes(self._rotate),
            self._basis,
            fans,
            reach,
            self.placed,
            jobs,
            self.far,
            self.geoms,
        )
        if fields < 0:
            return False
        if meshes:
            cast_at_meshes(*simulation.mesh_arrays, fans, jobs[-meshes:], *hits)
        if fields:
            cast_at_fields(*simulation.field_arrays, jobs[:fields], *hits)
        if simulation.flexes.bodies:
            sheet = (self.placed, fans, reach, jobs[0])
            cast_sheet_at_flexes(*simulation.flexes.arrays, slots, *sheet, *hits)
        return True


@helper
def _sweep(kind: int, size: Vector, job: Array, far: Array, geoms: Array) -> None:
    """Try a primitive with the rays of its job."""
    geom, (top, bottom, left, right), rays = np.int32(job[GEOM]), *plan(job)
    for v in range(top, bottom):
        for u in range(left, right):
            start, way = ray_at(rays, v, u)
            found, best = distance_to(kind, size, start, way), far[v, u]
            geoms[v, u] = geom if found < best else geoms[v, u]
            far[v, u] = found if found < best else best


@kernel
def _cast_at_primitives(
    kinds: Array,
    sizes: Array,
    centers: Array,
    matrices: Array,
    assets: Array,
    field_sizes: Array,
    height_range: Array,
    slots: Array,
    collides: Array,
    position: Array,
    axes: Axes,
    basis: Array,
    fans: bool,
    reach: float,
    placed: Array,
    jobs: Array,
    far: Array,
    geoms: Array,
) -> tuple[int, int]:
    """Write the hits on primitives, and leave a job for each other geom in sight.

    Returns:
        How many jobs for height fields there are, at the start of ``jobs``, and how many for
        meshes, at its end. The first is -1 if a pose is not finite.
    """
    for i in range(4):
        a, b, c = vector_at(basis, i)
        for j in range(3):
            shift = position[j] if i == ORIGIN else 0.0
            placed[i, j] = shift + a * axes[j] + b * axes[3 + j] + c * axes[6 + j]
    rows, columns = far.shape
    for v in range(rows):
        for u in range(columns):
            far[v, u], geoms[v, u] = reach, NO_SHAPE
    at, across, down = vector_at(placed, ORIGIN), vector_at(placed, ACROSS), vector_at(placed, DOWN)
    spread = math.sqrt(dot(across, across) * columns**2 + dot(down, down) * rows**2) / 2
    fields = meshes = 0
    for i in range(len(kinds)):
        if slots[i] == IGNORED:
            continue
        kind, size = int(kinds[i]), size_of(kinds, sizes, collides, i)
        half = (1e30, 1e30, 1e30) if kind == PLANE else box_around(kind, size)
        if kind == HEIGHT_FIELD:
            field = field_sizes[assets[i]]
            lowest, highest = field_levels(field, height_range)
            half = (field[0], field[1], max(-lowest, highest))
        origin = along(at, -1.0, vector_at(centers, i))
        if (
            not fans
            and origin[0] ** 2 + origin[1] ** 2 > (spread + half[0] + half[1] + half[2]) ** 2
        ):
            continue  # Most geoms lie well outside a scan.
        origin = in_frame(matrices, i, *origin)
        forward = in_frame(matrices, i, *vector_at(placed, FORWARD))
        own = (origin, forward, in_frame(matrices, i, *across), in_frame(matrices, i, *down))
        if not math.isfinite(dot(origin, origin) + dot(forward, forward)):
            return -1, 0
        job = jobs[len(jobs) - 1 - meshes if kind >= MESH else fields]
        if not cover(i, half, own, fans, reach, far.shape, job):
            continue
        if kind == PLANE:  # The commonest kinds have loops of their own, with no branch.
            _sweep(PLANE, size, job, far, geoms)
        elif kind == BOX:
            _sweep(BOX, size, job, far, geoms)
        elif kind == HEIGHT_FIELD:
            fields += 1
        elif kind >= MESH:
            meshes += 1
        else:
            _sweep(kind, size, job, far, geoms)
    return fields, meshes

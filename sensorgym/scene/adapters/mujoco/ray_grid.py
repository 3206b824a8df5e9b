"""Casts a grid of rays: a camera's, which start at one point, or a height scan's parallel ones.

Each geom is tested only against the rectangle of rays that it covers, and in its own axes.
"""

import math
from typing import Self

import numpy as np

from sensorgym._base.arrays import Array
from sensorgym._jit import helper, kernel
from sensorgym.scene.adapters.mujoco.flexes import cast_grid_at_flexes
from sensorgym.scene.adapters.mujoco.observer import Axes, Observer, Visibility
from sensorgym.scene.adapters.mujoco.primitives import (
    BOX,
    HEIGHT_FIELD,
    MESH,
    PLANE,
    Arrays,
    Vector,
    along,
    bounding_box,
    cast_primitive,
    dot,
    size_of,
    to_geom,
    vector_at,
)
from sensorgym.scene.adapters.mujoco.ray_culling import (
    GEOM,
    JOB_SIZE,
    basis_of,
    ray_at,
    read_job,
    write_job,
)
from sensorgym.scene.adapters.mujoco.rays import cast
from sensorgym.scene.adapters.mujoco.surfaces import cast_at_fields, cast_at_meshes, field_levels
from sensorgym.scene.hits import NO_SHAPE
from sensorgym.scene.patterns import YAW, Rotate
from sensorgym.scene.tags import IGNORED, TagFilter
from sensorgym.scene.world3d import Pinhole, Scan


class RayGrid:
    """A grid of rays that is mounted on an observer, and the results of its last cast.

    Attributes:
        far: The depth of each ray's hit along the grid's axis, as (row, column).
        geoms: The geom or flex that it hits, or NO_SHAPE.
        normals: Where that is a mesh or a height field, a normal in that geom's axes; where
            it is a flex, in the world's.
        world_basis: The grid's origin and axes in the world. See `basis_of`.
    """

    def __init__(
        self, basis: Array, shape: tuple[int, int], reach: float, rotate: Rotate, is_camera: bool
    ) -> None:
        self.reach, self._basis = float(reach), basis
        self._rotate, self._is_camera = rotate, is_camera
        self.far, self.geoms = np.empty(shape), np.empty(shape, np.int32)
        self.normals, self.world_basis = np.zeros((*shape, 3), np.float32), np.empty((4, 3))
        self._jobs = np.empty((0, JOB_SIZE))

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

    def cast(self, observer: Observer, tags: TagFilter, in_color: bool) -> Visibility | None:
        """Find what each ray hits. Returns how shapes are seen; None if a pose is not finite."""
        if self._is_camera and tags.see_self:
            pinhole = observer.position + observer.frame(self._rotate) @ self._basis[0]
            sight = observer.sight_from(pinhole, tags, in_color)
        else:
            sight = observer.sight(tags, in_color)
        if not self._cast(observer, sight):
            return None
        if tags.see_self and not self._is_camera:
            self._cast_again_from_inside(observer, tags)
        return sight

    def _cast_again_from_inside(self, observer: Observer, tags: TagFilter) -> None:
        """Cast those parallel rays by themselves that start in the observer's own body."""
        centre, axis, *steps = self.world_basis
        places = np.indices(self.far.shape).reshape(2, -1).T + 0.5 - np.array(self.far.shape) / 2
        origins = centre + places[:, ::-1] @ steps
        for i in np.flatnonzero(observer.own_geoms_around(origins).any(axis=1)):
            sight = observer.sight_from(origins[i], tags)
            if hit := cast(observer.simulation, sight, origins[i], axis[None], self.reach):
                self.geoms.flat[i], self.far.flat[i] = hit[0][0], hit[1][0]

    def _cast(self, observer: Observer, sight: Visibility) -> bool:
        simulation, slots = observer.simulation, sight.slots
        is_camera, reach = self._is_camera, self.reach
        if len(self._jobs) < len(slots):
            self._jobs = np.empty((len(slots), JOB_SIZE))
        jobs, hits = self._jobs, (self.far, self.geoms, self.normals)
        fields, meshes = _cast_at_primitives(
            simulation.geom_arrays,
            simulation.field_arrays[:3],
            *sight,
            observer.position,
            observer.axes(self._rotate),
            self._basis,
            is_camera,
            reach,
            self.world_basis,
            jobs,
            self.far,
            self.geoms,
        )
        if fields < 0:
            return False
        if meshes:
            cast_at_meshes(simulation.mesh_arrays, is_camera, jobs[-meshes:], hits)
        if fields:
            cast_at_fields(simulation.field_arrays, jobs[:fields], hits)
        if simulation.flexes.bodies:
            flexes = simulation.flexes.arrays
            cast_grid_at_flexes(flexes, slots, self.world_basis, is_camera, reach, jobs[0], hits)
        return True


@helper
def _cast_job(kind: int, size: Vector, job: Array, depths: Array, geoms: Array) -> None:
    """Test a primitive against the rays of its job, and keep the nearer hits."""
    geom, (top, bottom, left, right), rays = np.int32(job[GEOM]), *read_job(job)
    for v in range(top, bottom):
        for u in range(left, right):
            start, direction = ray_at(rays, v, u)
            found, best = cast_primitive(kind, size, start, direction), depths[v, u]
            geoms[v, u] = geom if found < best else geoms[v, u]
            depths[v, u] = found if found < best else best


@kernel
def _cast_at_primitives(
    geom_arrays: Arrays,
    field_arrays: Arrays,
    slots: Array,
    collides: Array,
    position: Array,
    axes: Axes,
    basis: Array,
    is_camera: bool,
    reach: float,
    world_basis: Array,
    jobs: Array,
    depths: Array,
    geoms: Array,
) -> tuple[int, int]:
    """Write the hits on primitives, and a job for each mesh and height field in sight.

    Returns:
        How many jobs for height fields there are, at the start of ``jobs``, and how many for
        meshes, at its end. The first is -1 if a pose is not finite.
    """
    kinds, sizes, centers, matrices = geom_arrays
    assets, field_sizes, height_range = field_arrays
    for i in range(4):
        a, b, c = vector_at(basis, i)
        for j in range(3):
            shift = position[j] if i == 0 else 0.0  # Only the origin is a point.
            world_basis[i, j] = shift + a * axes[j] + b * axes[3 + j] + c * axes[6 + j]
    rows, columns = depths.shape
    for v in range(rows):
        for u in range(columns):
            depths[v, u], geoms[v, u] = reach, NO_SHAPE
    at, axis, across, down = basis_of(world_basis)
    spread = math.sqrt(dot(across, across) * columns**2 + dot(down, down) * rows**2) / 2
    fields = meshes = 0
    for i in range(len(kinds)):
        if slots[i] == IGNORED:
            continue
        kind, size = int(kinds[i]), size_of(kinds, sizes, collides, i)
        half = (1e30, 1e30, 1e30) if kind == PLANE else bounding_box(kind, size)
        if kind == HEIGHT_FIELD:
            field = field_sizes[assets[i]]
            lowest, highest = field_levels(field, height_range)
            half = (field[0], field[1], max(-lowest, highest))
        origin = along(at, -1.0, vector_at(centers, i))
        radius = spread + half[0] + half[1] + half[2]
        if not is_camera and origin[0] ** 2 + origin[1] ** 2 > radius**2:
            continue  # Most geoms lie well outside a scan.
        origin = to_geom(matrices, i, *origin)
        forward = to_geom(matrices, i, *axis)
        own = (origin, forward, to_geom(matrices, i, *across), to_geom(matrices, i, *down))
        if not math.isfinite(dot(origin, origin) + dot(forward, forward)):
            return -1, 0
        job = jobs[len(jobs) - 1 - meshes if kind >= MESH else fields]
        if not write_job(i, half, own, is_camera, reach, depths.shape, job):
            continue
        if kind == PLANE:  # The commonest kinds have loops of their own, with no branch.
            _cast_job(PLANE, size, job, depths, geoms)
        elif kind == BOX:
            _cast_job(BOX, size, job, depths, geoms)
        elif kind == HEIGHT_FIELD:
            fields += 1
        elif kind >= MESH:
            meshes += 1
        else:
            _cast_job(kind, size, job, depths, geoms)
    return fields, meshes

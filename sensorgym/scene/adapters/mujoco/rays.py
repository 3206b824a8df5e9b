"""Casts rays from one point at the shapes that a sensor sees.

MuJoCo's own casts will not do. They can exclude one body or whole groups, but no other set of
geoms. They also miss flexes, end a plane where its drawing ends, and ignore that a ray starts
inside a primitive.
"""

import math

import mujoco
import numpy as np

from sensorgym._base.arrays import Array
from sensorgym._jit import kernel
from sensorgym.scene.adapters.mujoco.flexes import cast_rays_at_flexes
from sensorgym.scene.adapters.mujoco.observer import Visibility
from sensorgym.scene.adapters.mujoco.primitives import (
    HEIGHT_FIELD,
    MESH,
    PLANE,
    Arrays,
    along,
    bounding_box,
    cast_primitive,
    cull_threshold,
    dot,
    keep_nearer,
    size_of,
    to_geom,
    vector_at,
)
from sensorgym.scene.adapters.mujoco.simulation import Simulation
from sensorgym.scene.adapters.mujoco.surfaces import STACK_SIZE, cast_field, cast_mesh, mesh_of
from sensorgym.scene.hits import NO_SHAPE
from sensorgym.scene.tags import IGNORED


def cast(
    simulation: Simulation, sight: Visibility, origin: Array, rays: Array, length: float
) -> tuple[Array, Array] | None:
    """The shape that each ray hits, and how far. A miss has NO_SHAPE and ``length``.

    Returns None if the origin, or the pose of a geom that is seen, is not finite.
    """
    shapes, distances = np.empty(len(rays), np.int32), np.empty(len(rays))
    geoms = simulation.geom_arrays
    fan = (sight.slots, origin, rays, length, shapes, distances)
    if not _cast_at_primitives(geoms, sight.collides, fan):
        return None
    if simulation.has_fields:
        _cast_at_fields(geoms, simulation.field_arrays, fan)
    if simulation.has_meshes:
        _cast_at_meshes(geoms, simulation.mesh_arrays, fan)
    if simulation.flexes.bodies:
        cast_rays_at_flexes(simulation.flexes.arrays, fan)
    for geom in simulation.sdfs:
        if sight.slots[geom] != IGNORED:
            _cast_at_sdf(simulation, geom, origin, rays, shapes, distances)
    return shapes, distances


def _cast_at_sdf(
    simulation: Simulation, geom: int, origin: Array, rays: Array, shapes: Array, distances: Array
) -> None:
    """Only ``mj_ray`` can hit an SDF, so call it repeatedly, skipping whatever else it hits."""
    model, data, hit = simulation.model, simulation.data, np.empty(1, np.int32)
    beside = np.linalg.norm(np.cross(data.geom_xpos[geom] - origin, rays), axis=1)
    for i in np.flatnonzero(beside <= model.geom_rbound[geom]):
        traveled, ray = 0.0, rays[i]
        while traveled < distances[i]:
            step = mujoco.mj_ray(model, data, origin + traveled * ray, ray, None, True, -1, hit)
            if step < 0:
                break
            if hit[0] == geom and traveled + step < distances[i]:
                shapes[i], distances[i] = geom, traveled + step
            traveled += step + 1e-6 * distances[i] + 1e-12


@kernel
def _cast_at_primitives(geoms: Arrays, collides: Array, fan: Arrays) -> bool:
    """Write the hits on primitives. Returns whether all poses were finite."""
    (kinds, sizes, centers, axes), (slots, origin, rays, length, shapes, distances) = geoms, fan
    shapes[:], distances[:] = NO_SHAPE, length
    point = (origin[0], origin[1], origin[2])
    for i in range(len(kinds)):
        if slots[i] == IGNORED:
            continue
        kind, offset = int(kinds[i]), along(vector_at(centers, i), -1.0, point)
        start = to_geom(axes, i, -offset[0], -offset[1], -offset[2])
        if not math.isfinite(dot(start, start)):
            return False
        if kind == HEIGHT_FIELD or kind >= MESH:
            continue
        size = size_of(kinds, sizes, collides, i)
        least = (
            -math.inf if kind == PLANE else cull_threshold(offset, bounding_box(kind, size), length)
        )
        for ray in range(len(rays) if least < math.inf else 0):
            direction = vector_at(rays, ray)
            if dot(offset, direction) >= least:
                dist = cast_primitive(kind, size, start, to_geom(axes, i, *direction))
                keep_nearer(dist, i, ray, slots, shapes, distances)
    return math.isfinite(dot(point, point))


@kernel
def _cast_at_fields(geoms: Arrays, fields: Arrays, fan: Arrays) -> None:
    (kinds, _, centers, axes), (slots, origin, rays, _, shapes, distances) = geoms, fan
    assets, field_sizes, height_range, rows, columns, starts, heights = fields
    for i in range(len(kinds)):
        if kinds[i] != HEIGHT_FIELD or slots[i] == IGNORED:
            continue
        n, point = assets[i], (origin[0], origin[1], origin[2])
        field = (heights[starts[n] :], rows[n], columns[n], field_sizes[n], height_range)
        start = to_geom(axes, i, *along(point, -1.0, vector_at(centers, i)))
        for ray in range(len(rays)):
            direction = to_geom(axes, i, *vector_at(rays, ray))
            dist = cast_field(*field, start, direction, distances[ray])[0]
            keep_nearer(dist, i, ray, slots, shapes, distances)


@kernel
def _cast_at_meshes(geoms: Arrays, meshes: Arrays, fan: Arrays) -> None:
    (kinds, sizes, centers, axes), (slots, origin, rays, length, shapes, distances) = geoms, fan
    stack = np.empty(STACK_SIZE, np.int64)
    for i in range(len(kinds)):
        if kinds[i] != MESH or slots[i] == IGNORED:
            continue
        offset = along(vector_at(centers, i), -1.0, (origin[0], origin[1], origin[2]))
        least = cull_threshold(offset, vector_at(sizes, i), length)
        if least == math.inf:
            continue
        mesh = mesh_of(meshes, i)
        start = to_geom(axes, i, -offset[0], -offset[1], -offset[2])
        for ray in range(len(rays)):
            direction = vector_at(rays, ray)
            if dot(offset, direction) >= least:
                local = to_geom(axes, i, *direction)
                dist = cast_mesh(mesh, stack, start, local, distances[ray])[0]
                keep_nearer(dist, i, ray, slots, shapes, distances)

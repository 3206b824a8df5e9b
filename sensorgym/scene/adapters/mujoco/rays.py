"""Casts rays from one point at the shapes that a sensor sees.

MuJoCo's own casts can leave out one body, or whole groups, but no other set of geoms. They also
miss flexes, end a plane where its drawing does, and go on from inside a primitive.
"""

import math
from typing import Any

import mujoco
import numpy as np

from sensorgym._base.arrays import Array
from sensorgym._numba import kernel
from sensorgym.scene.adapters.mujoco.flexes import cast_rays_at_flexes
from sensorgym.scene.adapters.mujoco.observer import Sight
from sensorgym.scene.adapters.mujoco.simulation import Simulation
from sensorgym.scene.adapters.mujoco.solids import (
    HEIGHT_FIELD,
    MESH,
    PLANE,
    along,
    box_around,
    distance_to,
    dot,
    in_frame,
    keep_nearer,
    least_toward,
    size_of,
    vector_at,
)
from sensorgym.scene.adapters.mujoco.surfaces import DEEPEST, to_field, to_mesh
from sensorgym.scene.hits import NO_SHAPE
from sensorgym.scene.tags import IGNORED


def cast(
    simulation: Simulation, sight: Sight, origin: Array, rays: Array, length: float
) -> tuple[Array, Array] | None:
    """The shape that each ray hits, and how far. A miss has NO_SHAPE and ``length``.

    Returns None if the origin, or the pose of a geom that is seen, is not finite.
    """
    shapes, distances = np.empty(len(rays), np.int32), np.empty(len(rays))
    geoms = simulation.geom_arrays
    fan: tuple[Any, ...] = (sight.slots, origin, rays, length, shapes, distances)
    if not _cast_at_primitives(*geoms, sight.collides, *fan):
        return None
    if simulation.has_fields:
        _cast_at_fields(*geoms, *simulation.field_arrays, *fan)
    if simulation.has_meshes:
        _cast_at_meshes(*geoms, *simulation.mesh_arrays, *fan)
    if simulation.flexes.bodies:
        cast_rays_at_flexes(*simulation.flexes.arrays, *fan)
    for geom in simulation.sdfs:
        if sight.slots[geom] != IGNORED:
            _cast_at_sdf(simulation, geom, origin, rays, shapes, distances)
    return shapes, distances


def _cast_at_sdf(
    simulation: Simulation, geom: int, origin: Array, rays: Array, shapes: Array, distances: Array
) -> None:
    """Only ``mj_ray`` knows an SDF, so it is cast on and on, past whatever else it hits."""
    model, data, hit = simulation.model, simulation.data, np.empty(1, np.int32)
    beside = np.linalg.norm(np.cross(data.geom_xpos[geom] - origin, rays), axis=1)
    for i in np.flatnonzero(beside <= model.geom_rbound[geom]):
        gone, ray = 0.0, rays[i]
        while gone < distances[i]:
            step = mujoco.mj_ray(model, data, origin + gone * ray, ray, None, True, -1, hit)
            if step < 0:
                break
            if hit[0] == geom and gone + step < distances[i]:
                shapes[i], distances[i] = geom, gone + step
            gone += step + 1e-6 * distances[i] + 1e-12


@kernel
def _cast_at_primitives(
    kinds: Array,
    sizes: Array,
    centers: Array,
    axes: Array,
    collides: Array,
    slots: Array,
    origin: Array,
    rays: Array,
    length: float,
    shapes: Array,
    distances: Array,
) -> bool:
    """Write the hits on primitives. Returns whether all poses were finite."""
    shapes[:], distances[:] = NO_SHAPE, length
    point = (origin[0], origin[1], origin[2])
    for i in range(len(kinds)):
        if slots[i] == IGNORED:
            continue
        kind, offset = int(kinds[i]), along(vector_at(centers, i), -1.0, point)
        start = in_frame(axes, i, -offset[0], -offset[1], -offset[2])
        if not math.isfinite(dot(start, start)):
            return False
        if kind == HEIGHT_FIELD or kind >= MESH:
            continue
        size = size_of(kinds, sizes, collides, i)
        toward = (
            -math.inf if kind == PLANE else least_toward(offset, box_around(kind, size), length)
        )
        for ray in range(len(rays) if toward < math.inf else 0):
            way = vector_at(rays, ray)
            if dot(offset, way) >= toward:
                far = distance_to(kind, size, start, in_frame(axes, i, *way))
                keep_nearer(far, i, ray, slots, shapes, distances)
    return math.isfinite(dot(point, point))


@kernel
def _cast_at_fields(
    kinds: Array,
    sizes: Array,
    centers: Array,
    axes: Array,
    assets: Array,
    field_sizes: Array,
    height_range: Array,
    rows: Array,
    columns: Array,
    starts: Array,
    heights: Array,
    slots: Array,
    origin: Array,
    rays: Array,
    length: float,
    shapes: Array,
    distances: Array,
) -> None:
    for i in range(len(kinds)):
        if kinds[i] != HEIGHT_FIELD or slots[i] == IGNORED:
            continue
        n, point = assets[i], (origin[0], origin[1], origin[2])
        field = (heights[starts[n] :], rows[n], columns[n], field_sizes[n], height_range)
        start = in_frame(axes, i, *along(point, -1.0, vector_at(centers, i)))
        for ray in range(len(rays)):
            way = in_frame(axes, i, *vector_at(rays, ray))
            far = to_field(*field, start, way, distances[ray])[0]
            keep_nearer(far, i, ray, slots, shapes, distances)


@kernel
def _cast_at_meshes(
    kinds: Array,
    sizes: Array,
    centers: Array,
    axes: Array,
    assets: Array,
    roots: Array,
    boxes: Array,
    children: Array,
    leaves: Array,
    first_faces: Array,
    faces: Array,
    first_vertices: Array,
    vertices: Array,
    slots: Array,
    origin: Array,
    rays: Array,
    length: float,
    shapes: Array,
    distances: Array,
) -> None:
    stack = np.empty(DEEPEST, np.int64)
    for i in range(len(kinds)):
        if kinds[i] != MESH or slots[i] == IGNORED:
            continue
        n, offset = assets[i], along(vector_at(centers, i), -1.0, (origin[0], origin[1], origin[2]))
        toward = least_toward(offset, vector_at(sizes, i), length)
        if toward == math.inf:
            continue
        tree = (boxes[roots[n] :], children[roots[n] :], leaves[roots[n] :])
        mesh = (*tree, faces[first_faces[n] :], vertices[first_vertices[n] :])
        start = in_frame(axes, i, -offset[0], -offset[1], -offset[2])
        for ray in range(len(rays)):
            way = vector_at(rays, ray)
            if dot(offset, way) >= toward:
                far = to_mesh(mesh, stack, start, in_frame(axes, i, *way), distances[ray])[0]
                keep_nearer(far, i, ray, slots, shapes, distances)

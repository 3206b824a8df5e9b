"""Finds the geoms of the observer's own body that a ray starts in, and so must pass out of."""

import math

import numpy as np

from sensorgym._base.arrays import Array
from sensorgym._jit import helper, kernel
from sensorgym.scene.adapters.mujoco.primitives import (
    HEIGHT_FIELD,
    MESH,
    PLANE,
    Arrays,
    Vector,
    along,
    cast_primitive,
    dot,
    size_of,
    to_geom,
    vector_at,
)
from sensorgym.scene.adapters.mujoco.simulation import Simulation
from sensorgym.scene.adapters.mujoco.surfaces import STACK_SIZE, cast_mesh, mesh_of

_ASKEW = (0.3145, 0.5432, 0.7785)  # a direction along which a model is unlikely to have an edge


def geoms_around(simulation: Simulation, geoms: Array, points: Array) -> Array:
    """For each point, whether it lies in each of these geoms."""
    inside = np.zeros((len(points), len(geoms)), bool)
    arrays = simulation.geom_arrays
    _find_in_primitives(arrays, simulation.appearance.collides, geoms, points, inside)
    if simulation.has_meshes:
        _find_in_meshes(arrays, simulation.mesh_arrays, geoms, points, inside)
    return inside


@helper
def _in_geom_frame(arrays: Arrays, geom: int, point: Vector) -> Vector:
    return to_geom(arrays[3], geom, *along(point, -1.0, vector_at(arrays[2], geom)))


@kernel
def _find_in_primitives(
    arrays: Arrays, collides: Array, geoms: Array, points: Array, inside: Array
) -> None:
    kinds, sizes = arrays[:2]
    for j, geom in enumerate(geoms):
        kind = int(kinds[geom])
        if kind not in (PLANE, HEIGHT_FIELD) and kind < MESH:
            size = size_of(kinds, sizes, collides, geom)
            for i in range(len(points)):
                point = _in_geom_frame(arrays, geom, vector_at(points, i))
                inside[i, j] = cast_primitive(kind, size, point, _ASKEW) == 0


@helper
def _crosses_oddly(mesh: Arrays, stack: Array, point: Vector, way: Vector, step: float) -> bool:
    """Whether a ray crosses a mesh an odd number of times."""
    is_odd = False
    while True:
        distance = cast_mesh(mesh, stack, point, way, math.inf)[0]
        if distance == math.inf:
            return is_odd
        point, is_odd = along(point, distance + step, way), not is_odd


@kernel
def _find_in_meshes(
    arrays: Arrays, meshes: Arrays, geoms: Array, points: Array, inside: Array
) -> None:
    stack, back = np.empty(STACK_SIZE, np.int64), (-_ASKEW[0], -_ASKEW[1], -_ASKEW[2])
    for j, geom in enumerate(geoms):
        if arrays[0][geom] >= MESH:
            mesh, size = mesh_of(meshes, geom), vector_at(arrays[1], geom)
            step = 1e-6 * math.sqrt(dot(size, size))
            for i in range(len(points)):
                point = _in_geom_frame(arrays, geom, vector_at(points, i))
                is_odd = _crosses_oddly(mesh, stack, point, _ASKEW, step)
                # Both ways must agree, since a mesh need not be closed.
                inside[i, j] = is_odd and _crosses_oddly(mesh, stack, point, back, step)

"""Colours what a camera's rays have hit, so that faces and distances can be told apart."""

import math

import numpy as np

from sensorgym._base.arrays import Array
from sensorgym._jit import helper, kernel
from sensorgym.scene.adapters.mujoco.primitives import (
    BOX,
    CAPSULE,
    CYLINDER,
    ELLIPSOID,
    MESH,
    PLANE,
    SPHERE,
    Arrays,
    Vector,
    along,
    dot,
    to_geom,
    vector_at,
)
from sensorgym.scene.adapters.mujoco.ray_culling import basis_of
from sensorgym.scene.adapters.mujoco.ray_grid import RayGrid
from sensorgym.scene.adapters.mujoco.simulation import Simulation
from sensorgym.scene.hits import NO_SHAPE
from sensorgym.scene.lighting import SKY, SUN, brightness


def paint(simulation: Simulation, grid: RayGrid, colors: Array) -> None:
    """Fill (height, width, RGB) from a ray grid that was just cast."""
    hits, rgba = (grid.far, grid.geoms, grid.normals), simulation.appearance.colors
    _paint(simulation.geom_arrays, rgba, grid.world_basis, grid.reach, hits, colors)


@helper
def _normal(kind: int, size: Vector, point: Vector, other: Vector) -> Vector:
    """A normal, of any length, at a point of a primitive; for any other geom, ``other``."""
    (a, b, c), (x, y, z) = size, point
    if kind == PLANE:
        return 0.0, 0.0, 1.0
    if kind == BOX:
        x, y, z = abs(x) - a, abs(y) - b, abs(z) - c
        most = max(x, y, z)
        return 1.0 * (x == most), 1.0 * (y == most), 1.0 * (z == most)
    if kind == SPHERE:
        return point
    if kind == CAPSULE:
        return x, y, z - min(max(z, -b), b)
    if kind == ELLIPSOID:
        return x / (a * a), y / (b * b), z / (c * c)
    if kind == CYLINDER:
        return (0.0, 0.0, 1.0) if abs(z) - b > math.sqrt(x * x + y * y) - a else (x, y, 0.0)
    return other


@kernel
def _paint(
    geom_arrays: Arrays, colors: Array, world_basis: Array, reach: float, hits: Arrays, out: Array
) -> None:
    (kinds, sizes, centers, matrices), (depths, geoms, normals) = geom_arrays, hits
    (rows, columns), (eye, forward, right, down) = depths.shape, basis_of(world_basis)
    last, kind = NO_SHAPE, PLANE
    size = color = origin = first = across = sun = (0.0, 0.0, 0.0)
    for v in range(rows):
        last, edge = NO_SHAPE, along(forward, v - (rows - 1) / 2, down)
        edge = along(edge, (1 - columns) / 2, right)
        for u in range(columns):
            geom = geoms[v, u]
            if geom == NO_SHAPE:
                out[v, u, 0], out[v, u, 1], out[v, u, 2] = SKY
                continue
            if geom != last:
                last, kind = geom, MESH  # A flex is lit like a mesh with the world's axes.
                color = along((0.0, 0.0, 0.0), 255.0, vector_at(colors, geom))
                origin, first, across, sun = eye, edge, right, SUN
                if geom < len(kinds):
                    kind, size = kinds[geom], vector_at(sizes, geom)
                    origin = along(origin, -1.0, vector_at(centers, geom))
                    origin = to_geom(matrices, geom, *origin)
                    first = to_geom(matrices, geom, *edge)
                    across = to_geom(matrices, geom, *across)
                    sun = to_geom(matrices, geom, *SUN)
            direction, kept = along(first, float(u), across), normals[v, u]
            other = (np.float64(kept[0]), np.float64(kept[1]), np.float64(kept[2]))
            normal = _normal(kind, size, along(origin, depths[v, u], direction), other)
            lit = dot(normal, sun) / math.sqrt(dot(normal, normal) + 1e-300)
            light = brightness(lit if dot(normal, direction) < 0 else -lit, depths[v, u] / reach)
            for i in range(3):
                out[v, u, i] = int(min(max(color[i] * light + 0.5, 0.0), 255.0))

"""Colours what a camera's rays have hit, so that faces and distances can be told apart."""

import math

import numpy as np

from sensorgym._base.arrays import Array
from sensorgym._numba import helper, kernel
from sensorgym.scene.adapters.mujoco.ray_grid import RayGrid
from sensorgym.scene.adapters.mujoco.simulation import Simulation
from sensorgym.scene.adapters.mujoco.solids import (
    BOX,
    CAPSULE,
    CYLINDER,
    ELLIPSOID,
    MESH,
    PLANE,
    SPHERE,
    Vector,
    along,
    dot,
    in_frame,
    vector_at,
)
from sensorgym.scene.adapters.mujoco.windows import ACROSS, DOWN, FORWARD, ORIGIN
from sensorgym.scene.hits import NO_SHAPE
from sensorgym.scene.lighting import SKY, SUN, brightness


def paint(simulation: Simulation, sheet: RayGrid, colors: Array) -> None:
    """Fill (height, width, RGB) from a sheet that was just cast."""
    hits = (sheet.far, sheet.geoms, sheet.normals)
    shapes = (*simulation.geom_arrays, simulation.appearance.colors)
    _paint(*shapes, sheet.placed, sheet.reach, *hits, colors)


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
    kinds: Array,
    sizes: Array,
    centers: Array,
    matrices: Array,
    colors: Array,
    placed: Array,
    reach: float,
    far: Array,
    geoms: Array,
    normals: Array,
    out: Array,
) -> None:
    rows, columns = far.shape
    last, kind = NO_SHAPE, PLANE
    size = color = origin = first = across = sun = (0.0, 0.0, 0.0)
    for v in range(rows):
        last, edge = NO_SHAPE, vector_at(placed, FORWARD)
        edge = along(edge, v - (rows - 1) / 2, vector_at(placed, DOWN))
        edge = along(edge, (1 - columns) / 2, vector_at(placed, ACROSS))
        for u in range(columns):
            geom = geoms[v, u]
            if geom == NO_SHAPE:
                out[v, u, 0], out[v, u, 1], out[v, u, 2] = SKY
                continue
            if geom != last:
                last, kind = geom, MESH  # A flex is lit like a mesh with the world's axes.
                color = along((0.0, 0.0, 0.0), 255.0, vector_at(colors, geom))
                origin, first = vector_at(placed, ORIGIN), edge
                across, sun = vector_at(placed, ACROSS), SUN
                if geom < len(kinds):
                    kind, size = kinds[geom], vector_at(sizes, geom)
                    origin = in_frame(
                        matrices, geom, *along(origin, -1.0, vector_at(centers, geom))
                    )
                    first, across = (
                        in_frame(matrices, geom, *edge),
                        in_frame(matrices, geom, *across),
                    )
                    sun = in_frame(matrices, geom, *SUN)
            way, kept = along(first, float(u), across), normals[v, u]
            other = (np.float64(kept[0]), np.float64(kept[1]), np.float64(kept[2]))
            normal = _normal(kind, size, along(origin, far[v, u], way), other)
            lit = dot(normal, sun) / math.sqrt(dot(normal, normal) + 1e-300)
            light = brightness(lit if dot(normal, way) < 0 else -lit, far[v, u] / reach)
            for i in range(3):
                out[v, u, i] = int(min(max(color[i] * light + 0.5, 0.0), 255.0))

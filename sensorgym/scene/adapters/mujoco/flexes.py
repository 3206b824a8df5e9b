"""Casts rays at flexes: cloth, rope and soft bodies.

As in ``mj_rayFlex``, a flex is its triangles, plus a capsule of its radius around each edge.
"""

import math
from typing import Any

import numpy as np

from sensorgym._base.arrays import Array
from sensorgym._jit import helper, kernel
from sensorgym.scene.adapters.mujoco.primitives import (
    Arrays,
    Vector,
    along,
    ball_span,
    cull_threshold,
    dot,
    entry,
    intersect,
    keep_nearer,
    slab_span,
    vector_at,
)
from sensorgym.scene.adapters.mujoco.ray_culling import basis_of, ray_at, read_job, write_job
from sensorgym.scene.adapters.mujoco.surfaces import MISS, SurfaceHit, cast_triangle, cross
from sensorgym.scene.tags import IGNORED


class Flexes:
    """The flexes of a model. Each consists of *elements*: lines, triangles or tetrahedra.

    Attributes:
        bodies: For each flex, the bodies that carry it.
        arrays: The argument ``arrays`` of the kernels.
    """

    def __init__(self, model: Any, data: Any) -> None:
        self.bodies: list[Array] = []
        self._vertices: list[Array] = []
        flexes = np.repeat(np.arange(model.nflex), model.flex_elemnum)
        corners = np.zeros((len(flexes), 4), np.int64)
        for flex in range(model.nflex):
            first, count = model.flex_vertadr[flex], model.flex_vertnum[flex]
            self._vertices.append(data.flexvert_xpos[first : first + count])
            bodies = model.flex_vertbodyid[first : first + count]
            if bodies.min() < 0:  # Its vertices are interpolated between nodes.
                bodies = model.flex_nodebodyid[model.flex_nodeadr[flex] :]
                bodies = bodies[: model.flex_nodenum[flex]]
            self.bodies.append(np.unique(bodies))
            rows, width = model.flex_elemnum[flex], model.flex_dim[flex] + 1
            own = model.flex_elem[model.flex_elemdataadr[flex] :][: rows * width]
            corners[flexes == flex, :width] = first + own.reshape(rows, width)
        shape = (model.flex_dim, model.flex_radius)
        self.arrays = (data.flexvert_xpos, corners, flexes, *shape, model.ngeom)

    def centers(self) -> Array:
        """The mean of each flex's vertices."""
        return np.array([vertices.mean(axis=0) for vertices in self._vertices]).reshape(-1, 3)


@helper
def _cast_edge(a: Vector, b: Vector, radius: float, p: Vector, v: Vector) -> SurfaceHit:
    """Where a ray meets the capsule from ``a`` to ``b``."""
    edge, start = along(b, -1.0, a), along(p, -1.0, a)
    per_length = 1 / max(dot(edge, edge), 1e-300)
    fraction, rate = dot(start, edge) * per_length, dot(v, edge) * per_length
    tube = ball_span(along(start, -fraction, edge), along(v, -rate, edge), radius)
    dist = entry(intersect(tube, slab_span(fraction - 0.5, rate, 0.5)))
    dist = min(dist, entry(ball_span(start, v, radius)))
    dist = min(dist, entry(ball_span(along(p, -1.0, b), v, radius)))
    if dist == math.inf:
        return MISS
    return dist, along(along(start, dist, v), -min(max(fraction + dist * rate, 0.0), 1.0), edge)


@kernel
def _cast_element(
    vertices: Array, corners: Array, dimensions: int, radius: float, p: Vector, v: Vector
) -> SurfaceHit:
    """Where a ray meets an element. From inside a tetrahedron, that is at 0."""
    best, inner_sides = MISS, 0
    for i in range(dimensions + 1):
        a = vector_at(vertices, corners[i])
        for j in range(i):
            b = vector_at(vertices, corners[j])
            hit = _cast_edge(a, b, radius, p, v)
            best = hit if hit[0] < best[0] else best
            for k in range(j):
                c = vector_at(vertices, corners[k])
                hit = cast_triangle(a, b, c, p, v)
                best = hit if hit[0] < best[0] else best
                if dimensions == 3:
                    fourth = along(vector_at(vertices, corners[6 - i - j - k]), -1.0, a)
                    normal = cross(along(b, -1.0, a), along(c, -1.0, a))
                    depth = dot(normal, fourth)
                    inner_sides += depth != 0 and depth * dot(normal, along(p, -1.0, a)) >= 0
    return (0.0, v) if inner_sides == 4 else best


@helper
def _box_of(
    vertices: Array, corners: Array, dimensions: int, radius: float
) -> tuple[Vector, Vector]:
    """The centre and half the sides of a box that holds an element."""
    low = high = vector_at(vertices, corners[0])
    for i in range(1, dimensions + 1):
        x, y, z = vector_at(vertices, corners[i])
        low = min(low[0], x), min(low[1], y), min(low[2], z)
        high = max(high[0], x), max(high[1], y), max(high[2], z)
    sides, room = along(high, -1.0, low), radius + 1e-9
    return along(low, 0.5, sides), along((room, room, room), 0.5, sides)


@kernel
def cast_rays_at_flexes(arrays: Arrays, fan: Arrays) -> None:
    """Update the hits of the rays from one point where a flex is nearer. See `rays.cast`."""
    vertices, corners, flexes, dimensions, radii, first_shape = arrays
    slots, origin, rays, length, shapes, distances = fan
    start = (origin[0], origin[1], origin[2])
    for i, flex in enumerate(flexes):
        if slots[first_shape + flex] == IGNORED:
            continue
        element = (vertices, corners[i], dimensions[flex], radii[flex])
        center, half = _box_of(*element)
        offset = along(center, -1.0, start)
        least = cull_threshold(offset, half, length)
        for ray in range(len(rays) if least < math.inf else 0):
            direction = vector_at(rays, ray)
            if dot(offset, direction) >= least:
                dist = _cast_element(*element, start, direction)[0]
                keep_nearer(dist, first_shape + flex, ray, slots, shapes, distances)


@kernel
def cast_grid_at_flexes(
    arrays: Arrays,
    slots: Array,
    world_basis: Array,
    is_camera: bool,
    reach: float,
    job: Array,
    hits: Arrays,
) -> None:
    """Update the hits of a ray grid where a flex is nearer. Normals are in the world's axes."""
    vertices, corners, flexes, dimensions, radii, first_shape = arrays
    depths, shapes, normals = hits
    origin, forward, across, down = basis_of(world_basis)
    for i, flex in enumerate(flexes):
        if slots[first_shape + flex] == IGNORED:
            continue
        element = (vertices, corners[i], dimensions[flex], radii[flex])
        center, half = _box_of(*element)
        basis = (along(origin, -1.0, center), forward, across, down)
        if not write_job(first_shape + flex, half, basis, is_camera, reach, depths.shape, job):
            continue
        (top, bottom, left, right), rays = read_job(job)
        for v in range(top, bottom):
            for u in range(left, right):
                start, direction = ray_at(rays, v, u)
                found, normal = _cast_element(*element, along(start, 1.0, center), direction)
                if found < depths[v, u]:
                    depths[v, u], shapes[v, u] = found, first_shape + flex
                    normals[v, u, 0], normals[v, u, 1], normals[v, u, 2] = normal

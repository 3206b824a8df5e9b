"""Casts rays at flexes: cloth, rope and soft bodies.

As for ``mj_rayFlex``, a flex is its triangles, and a capsule of its radius around each edge.
"""

import math
from typing import Any

import numpy as np

from sensorgym._base.arrays import Array
from sensorgym._numba import helper, kernel
from sensorgym.scene.adapters.mujoco.solids import (
    Vector,
    along,
    both,
    dot,
    entry,
    in_ball,
    in_slab,
    keep_nearer,
    least_toward,
    vector_at,
)
from sensorgym.scene.adapters.mujoco.surfaces import MISS, SurfaceHit, cross, to_triangle
from sensorgym.scene.adapters.mujoco.windows import (
    ACROSS,
    DOWN,
    FORWARD,
    ORIGIN,
    cover,
    plan,
    ray_at,
)
from sensorgym.scene.tags import IGNORED


class Flexes:
    """The flexes of a model. Each consists of *elements*: lines, triangles or tetrahedra.

    Attributes:
        bodies: For each flex, the bodies that carry it.
        arrays: What the kernels take.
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
def _to_edge(a: Vector, b: Vector, radius: float, p: Vector, v: Vector) -> SurfaceHit:
    """Where a ray meets the capsule from ``a`` to ``b``."""
    edge, start = along(b, -1.0, a), along(p, -1.0, a)
    per_length = 1 / max(dot(edge, edge), 1e-300)
    share, pace = dot(start, edge) * per_length, dot(v, edge) * per_length
    tube = in_ball(along(start, -share, edge), along(v, -pace, edge), radius)
    far = entry(both(tube, in_slab(share - 0.5, pace, 0.5)))
    far = min(far, entry(in_ball(start, v, radius)), entry(in_ball(along(p, -1.0, b), v, radius)))
    if far == math.inf:
        return MISS
    return far, along(along(start, far, v), -min(max(share + far * pace, 0.0), 1.0), edge)


@kernel
def _to_element(
    vertices: Array, corners: Array, dimensions: int, radius: float, p: Vector, v: Vector
) -> SurfaceHit:
    """Where a ray meets an element. From inside a tetrahedron, that is at 0."""
    best, inner_sides = MISS, 0
    for i in range(dimensions + 1):
        a = vector_at(vertices, corners[i])
        for j in range(i):
            b = vector_at(vertices, corners[j])
            hit = _to_edge(a, b, radius, p, v)
            best = hit if hit[0] < best[0] else best
            for k in range(j):
                c = vector_at(vertices, corners[k])
                hit = to_triangle(a, b, c, p, v)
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
def cast_rays_at_flexes(
    vertices: Array,
    corners: Array,
    flexes: Array,
    dimensions: Array,
    radii: Array,
    first_shape: int,
    slots: Array,
    origin: Array,
    rays: Array,
    length: float,
    shapes: Array,
    distances: Array,
) -> None:
    """Shorten the rays from one point that meet a flex."""
    start = (origin[0], origin[1], origin[2])
    for i, flex in enumerate(flexes):
        if slots[first_shape + flex] == IGNORED:
            continue
        element = (vertices, corners[i], dimensions[flex], radii[flex])
        center, half = _box_of(*element)
        offset = along(center, -1.0, start)
        toward = least_toward(offset, half, length)
        for ray in range(len(rays) if toward < math.inf else 0):
            way = vector_at(rays, ray)
            if dot(offset, way) >= toward:
                far = _to_element(*element, start, way)[0]
                keep_nearer(far, first_shape + flex, ray, slots, shapes, distances)


@kernel
def cast_sheet_at_flexes(
    vertices: Array,
    corners: Array,
    flexes: Array,
    dimensions: Array,
    radii: Array,
    first_shape: int,
    slots: Array,
    placed: Array,
    fans: bool,
    reach: float,
    job: Array,
    far: Array,
    shapes: Array,
    normals: Array,
) -> None:
    """Shorten the rays of a sheet that meet a flex. Its normals are in the world's axes."""
    axes = (vector_at(placed, FORWARD), vector_at(placed, ACROSS), vector_at(placed, DOWN))
    for i, flex in enumerate(flexes):
        if slots[first_shape + flex] == IGNORED:
            continue
        element = (vertices, corners[i], dimensions[flex], radii[flex])
        center, half = _box_of(*element)
        basis = (along(vector_at(placed, ORIGIN), -1.0, center), *axes)
        if not cover(first_shape + flex, half, basis, fans, reach, far.shape, job):
            continue
        (top, bottom, left, right), rays = plan(job)
        for v in range(top, bottom):
            for u in range(left, right):
                start, way = ray_at(rays, v, u)
                found, normal = _to_element(*element, along(start, 1.0, center), way)
                if found < far[v, u]:
                    far[v, u], shapes[v, u] = found, first_shape + flex
                    normals[v, u, 0], normals[v, u, 1], normals[v, u, 2] = normal

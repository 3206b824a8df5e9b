"""Ray casts against height fields and meshes, for one ray or for the jobs of a ray grid."""

import math

import numpy as np

from sensorgym._base.arrays import Array
from sensorgym._jit import helper, inlined, kernel
from sensorgym.scene.adapters.mujoco.primitives import (
    Arrays,
    Vector,
    along,
    dot,
    intersect,
    slab_span,
    vector_at,
)
from sensorgym.scene.adapters.mujoco.ray_culling import GEOM, ray_at, read_job

SurfaceHit = tuple[float, Vector]  # how far, and a normal of any length
MISS = (math.inf, (0.0, 0.0, 0.0))
STACK_SIZE = 256  # for walking a mesh's bounding volume hierarchy. MuJoCo's own holds 50 nodes.


@helper
def _in_cell(
    corners: tuple[float, ...], p: Vector, v: Vector, start: float, stop: float
) -> SurfaceHit:
    """Where a ray first goes below a cell's surface: two triangles over the unit square."""
    h00, h10, h01, h11 = corners
    diagonal = (p[1] - p[0]) / (v[0] - v[1])
    end = diagonal if start < diagonal < stop else stop
    for _ in range(2):
        x, y, _ = along(p, (start + end) / 2, v)
        normal = (h00 - h10, h10 - h11, 1.0) if x >= y else (h01 - h11, h00 - h01, 1.0)
        above, rise = dot(along(p, start, v), normal) - h00, dot(v, normal)
        if above <= 0:
            return start, normal
        if above + (end - start) * rise <= 0:
            return start - above / rise, normal
        if end == stop:
            break
        start, end = end, stop
    return MISS


@helper
def field_levels(size: Array, height_range: Array) -> tuple[float, float]:
    """How low and how high a height field reaches, in its own axes."""
    return min(-size[3], size[2] * height_range[0]), size[2] * height_range[1]


@helper
def cast_field(
    heights: Array,
    rows: int,
    columns: int,
    size: Array,
    height_range: Array,
    p: Vector,
    v: Vector,
    limit: float,
) -> SurfaceHit:
    """Where a ray enters a height field, which is solid from its base up. It goes cell by cell."""
    top, (lowest, highest) = size[2], field_levels(size, height_range)
    levels = slab_span(p[2] - (highest + lowest) / 2, v[2], (highest - lowest) / 2)
    if levels[1] < 0 or levels[0] > limit:
        return MISS
    of_x, of_y = slab_span(p[0], v[0], size[0]), slab_span(p[1], v[1], size[1])
    start, stop = intersect(intersect(of_x, of_y), intersect(levels, (0.0, limit)))
    if not start <= stop:
        return MISS
    per_x, per_y = (columns - 1) / (2 * size[0]), (rows - 1) / (2 * size[1])
    x, y, v = (p[0] + size[0]) * per_x, (p[1] + size[1]) * per_y, (v[0] * per_x, v[1] * per_y, v[2])
    column = min(max(int(x + start * v[0]), 0), columns - 2)
    row = min(max(int(y + start * v[1]), 0), rows - 2)
    inverse_x, inverse_y = 1 / v[0], 1 / v[1]
    while 0 <= column < columns - 1 and 0 <= row < rows - 1:
        out_x = (column + (v[0] > 0) - x) * inverse_x if v[0] else math.inf
        out_y = (row + (v[1] > 0) - y) * inverse_y if v[1] else math.inf
        end, at = min(out_x, out_y, stop), row * columns + column
        a, b = top * heights[np.uint64(at)], top * heights[np.uint64(at + 1)]
        c, d = top * heights[np.uint64(at + columns)], top * heights[np.uint64(at + columns + 1)]
        if p[2] + (end if v[2] < 0 else start) * v[2] <= max(a, b, c, d):
            dist, normal = _in_cell((a, b, c, d), (x - column, y - row, p[2]), v, start, end)
            if dist in (of_x[0], of_y[0]):
                return dist, (1.0, 0.0, 0.0) if dist == of_x[0] else (0.0, 1.0, 0.0)
            if dist < math.inf:
                return dist, (normal[0] * per_x, normal[1] * per_y, 1.0)
        if end >= stop:
            break
        if out_x < out_y:
            column += 1 if v[0] > 0 else -1
        else:
            row += 1 if v[1] > 0 else -1
        start = end
    return MISS


@helper
def _down_to_field(heights: Array, rows: int, columns: int, size: Array, p: Vector) -> float:
    """How far below a point a height field is, and 0 inside it."""
    if abs(p[0]) > size[0] or abs(p[1]) > size[1] or p[2] < -size[3]:
        return math.inf
    x = (p[0] + size[0]) * ((columns - 1) / (2 * size[0]))
    y = (p[1] + size[1]) * ((rows - 1) / (2 * size[1]))
    column, row = min(int(x), columns - 2), min(int(y), rows - 2)
    x, y, at = x - column, y - row, row * columns + column
    first, last = heights[np.uint64(at)], heights[np.uint64(at + columns + 1)]
    corner = np.float64(heights[np.uint64(at + (1 if x >= y else columns))])
    height: float = first + (corner - first) * max(x, y) + (last - corner) * min(x, y)
    return max(p[2] - size[2] * height, 0.0)


@kernel
def cast_at_fields(fields: Arrays, jobs: Array, hits: Arrays) -> None:
    """Update the hits of a ray grid where one of these jobs' height fields is nearer."""
    assets, sizes, height_range, rows, columns, starts, heights = fields
    depths, geoms, normals = hits
    for job in jobs:
        geom, (top, bottom, left, right), rays = int(job[GEOM]), *read_job(job)
        i = assets[geom]
        field = (heights[starts[i] :], rows[i], columns[i], sizes[i])
        is_scan = rays[3][2] < -1 + 1e-15 and rays[4] == (0.0, 0.0, 0.0)  # It is straight down.
        for v in range(top, bottom):
            for u in range(left, right):
                start, direction = ray_at(rays, v, u)
                if is_scan:
                    found, normal = _down_to_field(*field, start), direction
                else:
                    found, normal = cast_field(*field, height_range, start, direction, depths[v, u])
                if found < depths[v, u]:
                    depths[v, u], geoms[v, u] = found, geom
                    normals[v, u, 0], normals[v, u, 1], normals[v, u, 2] = normal


@helper
def cross(a: Vector, b: Vector) -> Vector:
    """The cross product."""
    return a[1] * b[2] - a[2] * b[1], a[2] * b[0] - a[0] * b[2], a[0] * b[1] - a[1] * b[0]


@helper
def cast_triangle(a: Vector, b: Vector, c: Vector, p: Vector, v: Vector) -> SurfaceHit:
    """Where a ray meets a triangle, from either side. Edges count, so no ray slips between two."""
    b, c = along(a, -1.0, b), along(a, -1.0, c)
    normal, away = cross(b, c), along(a, -1.0, p)
    scale, moment = 1 / dot(normal, v), cross(away, v)
    dist, s, t = dot(normal, away) * scale, -dot(c, moment) * scale, dot(b, moment) * scale
    return (dist, normal) if dist >= 0 and min(s, t, 1 - s - t) >= -1e-9 else MISS


@helper
def _cast_face(vertices: Array, face: Array, p: Vector, v: Vector) -> SurfaceHit:
    a = along((0.0, 0.0, 0.0), 1.0, vector_at(vertices, face[0]))  # as float64
    return cast_triangle(a, vector_at(vertices, face[1]), vector_at(vertices, face[2]), p, v)


@helper
def _inverse(direction: float) -> float:
    return 1 / direction if abs(direction) > 1e-30 else 1e30


@helper
def _meets_box(boxes: Array, node: int, p: Vector, inverses: Vector, limit: float) -> bool:
    start, stop = 0.0, limit
    for i in range(3):
        center, half = boxes[node, i], boxes[node, 3 + i]
        middle = (center - p[i]) * inverses[i]
        pad = (half + 1e-6 * (half + abs(center)) + 1e-9) * abs(inverses[i])  # for float32
        start, stop = max(start, middle - pad), min(stop, middle + pad)
    return start <= stop


@kernel
def cast_mesh(mesh: Arrays, stack: Array, p: Vector, v: Vector, limit: float) -> SurfaceHit:
    """Where a ray first meets a mesh. It walks MuJoCo's bounding volume hierarchy."""
    boxes, children, leaves, faces, vertices = mesh
    best, inverses, count, stack[0] = MISS, (_inverse(v[0]), _inverse(v[1]), _inverse(v[2])), 1, 0
    while count:
        count -= 1
        node = stack[count]
        if node < 0 or not _meets_box(boxes, node, p, inverses, min(limit, best[0])):
            continue
        if leaves[node] < 0:
            stack[count], stack[count + 1] = children[node, 0], children[node, 1]
            count += 2
            continue
        dist, normal = _cast_face(vertices, faces[leaves[node]], p, v)
        if dist < min(limit, best[0]):
            best = (dist, normal)
    return best


@inlined
def mesh_of(meshes: Arrays, geom: int) -> Arrays:
    """The parts of `Simulation.mesh_arrays` that belong to one geom, for `cast_mesh`."""
    assets, roots, boxes, children, leaves, first_faces, faces, first_vertices, vertices = meshes
    i = assets[geom]
    root, face, vertex = roots[i], first_faces[i], first_vertices[i]
    return boxes[root:], children[root:], leaves[root:], faces[face:], vertices[vertex:]


@kernel
def cast_at_meshes(meshes: Arrays, is_camera: bool, jobs: Array, hits: Arrays) -> None:
    """Like `cast_at_fields`, for meshes. A ray of a scan that starts inside one hits it at 0."""
    (depths, geoms, normals), stack = hits, np.empty(STACK_SIZE, np.int64)
    for job in jobs:
        geom, (top, bottom, left, right), rays = int(job[GEOM]), *read_job(job)
        mesh = mesh_of(meshes, geom)
        for v in range(top, bottom):
            for u in range(left, right):
                start, direction = ray_at(rays, v, u)
                limit = depths[v, u] if is_camera else math.inf
                found, normal = cast_mesh(mesh, stack, start, direction, limit)
                if not is_camera and dot(normal, direction) > 0:  # It hit a back face.
                    back = (-direction[0], -direction[1], -direction[2])
                    if dot(cast_mesh(mesh, stack, start, back, math.inf)[1], back) > 0:
                        found = 0.0
                if found < depths[v, u]:
                    depths[v, u], geoms[v, u] = found, geom
                    normals[v, u, 0], normals[v, u, 1], normals[v, u, 2] = normal

"""Casts rays at the geoms that a sensor sees, and only reads the model.

MuJoCo's own casts can leave out one body, or whole groups, but no other set of geoms. So primitives
are met here, and MuJoCo is asked about each mesh and height field that a ray comes near.
"""

import math
from typing import Any

import mujoco
import numpy as np

from sensorgym._base.arrays import Array
from sensorgym._base.compiling import kernel
from sensorgym.scene.adapters.mujoco.geoms import geom_around, is_visible
from sensorgym.scene.adapters.mujoco.solids import (
    HEIGHT_FIELD,
    MESH,
    PLANE,
    distance_to,
    in_frame,
    size_of,
)
from sensorgym.scene.hits import NO_SHAPE
from sensorgym.scene.tags import IGNORED

# Before 4.2, mj_multiRay culls a body by bounds that leave out the geoms that do not collide.
_MULTI_RAY_IS_RIGHT = tuple(map(int, mujoco.mj_versionString().split(".")[:2])) >= (4, 2)


def cast(
    model: Any, data: Any, slots: Array, origin: Array, rays: Array, length: float
) -> tuple[Array, Array]:
    """The geom that each ray from one point hits, and how far. A miss has NO_SHAPE and `length`."""
    geoms, distances = np.empty(len(rays), np.int32), np.zeros(len(rays))
    geoms[:] = geom_around(model, data, slots, origin)
    if geoms[0] != NO_SHAPE:
        return geoms, distances
    if not (_MULTI_RAY_IS_RIGHT and (model.nmesh or model.nhfield)):
        return _cast_at_seen(model, data, slots, origin, rays, length)
    # One call for all rays is quicker here. Only those that it stops too soon are cast again.
    mujoco.mj_multiRay(
        *(model, data, origin, rays.ravel(), None, True, -1),
        geomid=geoms,
        dist=distances,
        normal=None,
        nray=len(rays),
        cutoff=mujoco.mjMAXVAL,  # It would measure to a plane's centre.
    )
    missed = (distances < 0) | (distances > length)
    geoms[missed], distances[missed] = NO_SHAPE, length
    if (again := slots[geoms] == IGNORED).any():
        found = _cast_at_seen(model, data, slots, origin, rays[again], length)
        geoms[again], distances[again] = found
    return geoms, distances


def _cast_at_seen(
    model: Any, data: Any, slots: Array, origin: Array, rays: Array, length: float
) -> tuple[Array, Array]:
    geoms, distances = np.empty(len(rays), np.int32), np.empty(len(rays))
    near = _cast_at_primitives(
        *(model.geom_type, model.geom_size, data.geom_xpos, data.geom_xmat),
        *(model.geom_rgba, model.geom_matid, model.mat_rgba, model.geom_dataid, model.hfield_size),
        slots,
        origin,
        rays,
        length,
        geoms,
        distances,
    )
    for at_least, ray, geom, kind in sorted(near):
        if at_least > distances[ray]:
            continue
        if kind == MESH:
            distance = mujoco.mj_rayMesh(model, data, geom, origin, rays[ray])
        elif kind == HEIGHT_FIELD:
            distance = mujoco.mj_rayHfield(model, data, geom, origin, rays[ray])
        else:
            distance = _walk_to(model, data, geom, origin, rays[ray], distances[ray])
        # Of geoms that are equally far, the first wins, as in mj_ray.
        if distance >= 0 and (distance, geom) < (distances[ray], geoms[ray] % len(slots)):
            geoms[ray], distances[ray] = geom, distance
    return geoms, distances


def _walk_to(model: Any, data: Any, geom: int, origin: Array, ray: Array, reach: float) -> float:
    """How far a geom is that has no cast of its own, as an SDF has none; or -1."""
    hit, gone = np.empty(1, np.int32), 0.0
    while gone <= reach:
        step: float = mujoco.mj_ray(model, data, origin + gone * ray, ray, None, True, -1, hit)
        if step < 0:
            break
        if hit[0] == geom:
            return gone + step
        gone += step + 1e-6 * reach + 1e-12
    return -1.0


@kernel
def _cast_at_primitives(
    kinds: Array,
    sizes: Array,
    centers: Array,
    axes: Array,
    colors: Array,
    materials: Array,
    material_colors: Array,
    assets: Array,
    field_sizes: Array,
    slots: Array,
    origin: Array,
    rays: Array,
    length: float,
    geoms: Array,
    distances: Array,
) -> list[tuple[float, int, int, int]]:
    """Write the hits. Return the least distance, ray, geom and kind of each other possible hit."""
    near = []
    geoms[:], distances[:] = NO_SHAPE, length
    for i in range(len(kinds)):
        if slots[i] == IGNORED or not is_visible(colors, materials, material_colors, i):
            continue
        kind, size = int(kinds[i]), size_of(kinds, sizes, assets, field_sizes, i)
        x, y, z = origin[0] - centers[i, 0], origin[1] - centers[i, 1], origin[2] - centers[i, 2]
        if kind in (MESH, HEIGHT_FIELD):  # Rounding must not cost a ray that grazes it.
            size = (1.001 * size[0], 1.001 * size[1], 1.001 * size[2])
        # A ray must go this far toward the centre to touch a ball that holds the geom.
        away, radius = math.sqrt(x * x + y * y + z * z), 1.001 * (size[0] + size[1] + size[2])
        toward = -math.inf
        if PLANE < kind <= MESH and away > radius:
            if away - radius > length:
                continue
            toward = math.sqrt(away * away - radius * radius) - 1e-9 * away
        start = in_frame(axes, i, x, y, z)
        for ray in range(len(rays)):
            dx, dy, dz = rays[ray, 0], rays[ray, 1], rays[ray, 2]
            if -(x * dx + y * dy + z * dz) < toward:
                continue
            far = distance_to(kind, size, start, in_frame(axes, i, dx, dy, dz))
            if not far <= distances[ray]:
                continue
            if kind == HEIGHT_FIELD or kind >= MESH:
                near.append((far, ray, i, kind))
            elif far < distances[ray] or geoms[ray] == NO_SHAPE:
                geoms[ray], distances[ray] = i, far
    return near

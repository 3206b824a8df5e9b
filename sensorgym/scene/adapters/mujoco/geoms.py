"""What MuJoCo does not tell of its geoms: which hold a point, and how they look from above."""

import itertools
import math
from typing import Any

import numpy as np

from sensorgym._base.arrays import Array
from sensorgym._base.compiling import kernel
from sensorgym.scene._store.store import Store
from sensorgym.scene._store.tables import CIRCLE, SEGMENT
from sensorgym.scene.adapters.mujoco.solids import (
    BOX,
    CAPSULE,
    CYLINDER,
    ELLIPSOID,
    HEIGHT_FIELD,
    PLANE,
    SPHERE,
    in_frame,
)
from sensorgym.scene.hits import NO_SHAPE
from sensorgym.scene.polygons import convex_hull
from sensorgym.scene.tags import IGNORED
from sensorgym.scene.top_view import TopView

_CORNERS = np.array(list(itertools.product((-1, 1), repeat=3)))


@kernel
def _find_about(
    kinds: Array, sizes: Array, centers: Array, axes: Array, point: Array, found: Array
) -> int:
    n = 0
    for i in range(len(kinds)):
        dx, dy, dz = point[0] - centers[i, 0], point[1] - centers[i, 1], point[2] - centers[i, 2]
        x, y, z = in_frame(axes, i, dx, dy, dz)
        x, y, z = abs(x), abs(y), abs(z)
        kind, a, b, c = kinds[i], sizes[i, 0], sizes[i, 1], sizes[i, 2]
        found[n] = i
        if kind == SPHERE:
            n += x * x + y * y + z * z <= a * a
        elif kind == CAPSULE:
            n += x * x + y * y + max(z - b, 0.0) ** 2 <= a * a
        elif kind == ELLIPSOID:
            n += (x / a) ** 2 + (y / b) ** 2 + (z / c) ** 2 <= 1
        elif kind == CYLINDER:
            n += x * x + y * y <= a * a and z <= b
        elif kind == BOX:
            n += x <= a and y <= b and z <= c
    return n


@kernel
def is_visible(colors: Array, materials: Array, material_colors: Array, geom: int) -> bool:
    """Whether a geom can be seen. It cannot if its alpha is 0, or its material's if it has one."""
    material = materials[geom]
    return bool((colors[geom, 3] if material < 0 else material_colors[material, 3]) != 0)


@kernel
def _find_visible(colors: Array, materials: Array, material_colors: Array, seen: Array) -> None:
    for geom in range(len(seen)):
        seen[geom] = is_visible(colors, materials, material_colors, geom)


def visible(model: Any) -> Array:
    """Whether each geom can be seen."""
    seen = np.empty(model.ngeom, bool)
    _find_visible(model.geom_rgba, model.geom_matid, model.mat_rgba, seen)
    return seen


def geom_around(model: Any, data: Any, slots: Array, point: Array) -> int:
    """The seen primitive that holds a point, or NO_SHAPE. Of several, the lowest slot wins."""
    found = np.empty(model.ngeom, np.int64)
    n = _find_about(model.geom_type, model.geom_size, data.geom_xpos, data.geom_xmat, point, found)
    around = [i for i in found[:n].tolist() if slots[i] != IGNORED and visible(model)[i]]
    return min(around, key=slots.__getitem__, default=NO_SHAPE)


def from_above(
    model: Any, data: Any, tags: list[str | None], shown: Array, pose: tuple[float, ...]
) -> TopView:
    """A sketch of the geoms that are shown, without the ground. ``pose`` is x, y, cos and sin."""
    store, seen = Store(), visible(model) & shown
    for geom in np.argsort(data.geom_xpos[:, 2], kind="stable").tolist():
        kind, size, tag = model.geom_type[geom], model.geom_size[geom], tags[geom]
        if kind in (PLANE, HEIGHT_FIELD) or not seen[geom]:
            continue
        axes = data.geom_xmat[geom].reshape(3, 3)[:2]
        if kind in (SPHERE, CAPSULE, CYLINDER):
            x, y = axes[:, 2] * (0 if kind == SPHERE else size[1])
            shape = store.add(SEGMENT if x or y else CIRCLE, tag, None, (x, y), size[0])
        else:
            middle, half = model.geom_aabb[geom].reshape(2, 3)
            shape = store.add_polygon(convex_hull((middle + _CORNERS * half) @ axes.T), tag, None)
        x, y, _ = data.geom_xpos[geom]
        store.place(shape, x, y, 0.0, True)
    x, y, cos, sin = pose
    observer = store.add(CIRCLE, None, None)
    store.place(observer, x, y, math.atan2(sin, cos), False)
    return TopView(store, 0, [observer])

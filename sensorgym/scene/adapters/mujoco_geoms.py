"""What MuJoCo does not tell of its geoms: which hold a point, and how they look from above."""

import itertools
import math
from typing import Any

import numpy as np

from sensorgym._kernels import Array, kernel
from sensorgym.scene.geometry import Geometry
from sensorgym.scene.tables import CIRCLE, IGNORED, MISSED, SEGMENT

_PLANE, _HEIGHT_FIELD, _SPHERE, _CAPSULE, _ELLIPSOID, _CYLINDER, _BOX = range(7)  # mjtGeom
_CORNERS = np.array(list(itertools.product((-1, 1), repeat=3)))


@kernel
def _find_about(
    kinds: Array, sizes: Array, centers: Array, axes: Array, point: Array, found: Array
) -> int:
    n = 0
    for i in range(len(kinds)):
        dx, dy, dz = point[0] - centers[i, 0], point[1] - centers[i, 1], point[2] - centers[i, 2]
        x = abs(dx * axes[i, 0] + dy * axes[i, 3] + dz * axes[i, 6])
        y = abs(dx * axes[i, 1] + dy * axes[i, 4] + dz * axes[i, 7])
        z = abs(dx * axes[i, 2] + dy * axes[i, 5] + dz * axes[i, 8])
        kind, a, b, c = kinds[i], sizes[i, 0], sizes[i, 1], sizes[i, 2]
        found[n] = i
        if kind == _SPHERE:
            n += x * x + y * y + z * z <= a * a
        elif kind == _CAPSULE:
            n += x * x + y * y + max(z - b, 0.0) ** 2 <= a * a
        elif kind == _ELLIPSOID:
            n += (x / a) ** 2 + (y / b) ** 2 + (z / c) ** 2 <= 1
        elif kind == _CYLINDER:
            n += x * x + y * y <= a * a and z <= b
        elif kind == _BOX:
            n += x <= a and y <= b and z <= c
    return n


def _is_visible(model: Any, geom: int) -> bool:
    material = model.geom_matid[geom]
    return bool((model.geom_rgba[geom] if material < 0 else model.mat_rgba[material])[3])


def lowest_slot_about(model: Any, data: Any, slots: Array, point: Array) -> int:
    """The lowest slot of the solid primitives that hold a point, or MISSED."""
    found = np.empty(model.ngeom, np.int64)
    n = _find_about(model.geom_type, model.geom_size, data.geom_xpos, data.geom_xmat, point, found)
    about = [i for i in found[:n].tolist() if slots[i] != IGNORED and _is_visible(model, i)]
    return min((int(slots[i]) for i in about), default=MISSED)


def from_above(model: Any, data: Any, tags: list[str | None], body: int) -> Geometry:
    """A sketch of the geoms, without the ground. Its last shape has the pose of ``body``."""
    geometry = Geometry()

    def place(shape: int, center: Array, angle: float = 0.0, active: bool = True) -> None:
        pose = (center[0], center[1], math.cos(angle), math.sin(angle), active, angle)
        geometry.t.pose[0, :, shape] = pose

    for geom in np.argsort(data.geom_xpos[:, 2], kind="stable").tolist():
        kind, size, tag = model.geom_type[geom], model.geom_size[geom], tags[geom]
        if kind in (_PLANE, _HEIGHT_FIELD) or not _is_visible(model, geom):
            continue
        axes = data.geom_xmat[geom].reshape(3, 3)[:2]
        if kind in (_SPHERE, _CAPSULE, _CYLINDER):
            x, y = axes[:, 2] * (0 if kind == _SPHERE else size[1])
            shape = geometry.add(SEGMENT if x or y else CIRCLE, tag, None, (x, y), size[0])
        else:
            middle, half = model.geom_aabb[geom].reshape(2, 3)
            shape = geometry.add_polygon(_outline((middle + _CORNERS * half) @ axes.T), tag, None)
        place(shape, data.geom_xpos[geom])
    ahead = data.xmat[body][[0, 3]]
    place(geometry.add(CIRCLE, None, None), data.xpos[body], math.atan2(ahead[1], ahead[0]), False)
    return geometry


def _outline(points: Array) -> Array:
    """The convex hull, by Andrew's monotone chain."""
    ordered, hull = sorted({complex(x, y) for x, y in points}, key=lambda p: (p.real, p.imag)), []
    for run in (ordered, ordered[::-1]):
        side: list[complex] = []
        for p in run:
            while len(side) > 1 and ((side[-1] - side[-2]).conjugate() * (p - side[-2])).imag <= 0:
                side.pop()
            side.append(p)
        hull += side[:-1]
    return np.array([(p.real, p.imag) for p in hull or ordered])

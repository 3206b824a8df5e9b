"""Draws a MuJoCo world from above, for the viewer."""

import itertools
import math

import numpy as np

from sensorgym.scene._geometry.storage.store import Store
from sensorgym.scene._geometry.storage.tables import CIRCLE, SEGMENT
from sensorgym.scene.adapters.mujoco.observer import Observer
from sensorgym.scene.adapters.mujoco.primitives import (
    BOX,
    CAPSULE,
    CYLINDER,
    ELLIPSOID,
    HEIGHT_FIELD,
    PLANE,
    SPHERE,
)
from sensorgym.scene.patterns import YAW
from sensorgym.scene.polygons import convex_hull
from sensorgym.scene.top_view import TopView

_CORNERS = np.array(list(itertools.product((-1, 1), repeat=3)))


def mujoco_top_view(observer: Observer) -> TopView:
    """A sketch of the observer and of the geoms that its rays can see, without the ground."""
    model, data, tags = observer.model, observer.data, observer.simulation.tags
    store, seen = Store(), observer.shown()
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
            if kind in (BOX, ELLIPSOID):  # The env may have resized it since that box was made.
                half = size
            shape = store.add_polygon(convex_hull((middle + _CORNERS * half) @ axes.T), tag, None)
        x, y, _ = data.geom_xpos[geom]
        store.place(shape, x, y, 0.0, True)
    (x, y, _), (cos, sin) = observer.position, observer.axes(YAW)[:2]
    marker = store.add(CIRCLE, None, None)
    store.place(marker, x, y, math.atan2(sin, cos), False)
    return TopView(store, 0, [marker], observer.frame(True).T[:, :2].copy())

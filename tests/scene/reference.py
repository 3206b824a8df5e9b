"""Random scenes, built both as a Scene and in shapely."""

import numpy as np
import shapely
from shapely import affinity

from tests.support import scene_with_observer

TAGS = ["a", "b", "c"]
SMOOTH = 256  # segments to a quarter circle


def random_scene(seed, count=12, side=8.0, y_down=False, kinds=6, **options):
    """A scene, its observer, and (tag, shapely geometry, handle) for each other shape."""
    rng = np.random.default_rng(seed)
    scene, me = scene_with_observer(
        rng.uniform(-1, 1, 2), rng.uniform(-4, 4), y_down=y_down, **options
    )
    things = []
    for _ in range(count):
        tag, at = str(rng.choice([*TAGS, "other"])), rng.uniform(-side, side, 2)
        color = rng.integers(1, 256, 3).tolist()
        handle, geometry = add_random(scene, rng, rng.integers(kinds), at, tag=tag, color=color)
        handle.angle = angle = rng.uniform(-4, 4)
        geometry = affinity.rotate(geometry, angle, tuple(handle.position), use_radians=True)
        things.append((tag, geometry, handle, color))
    return scene, me, things


def add_random(scene, rng, kind, at, **look):
    size = rng.uniform(0.3, 2, 2)
    if kind == 0:
        return scene.add_circle(at, size[0], **look), shapely.Point(at).buffer(size[0], SMOOTH)
    if kind == 1:
        return scene.add_segment(at, at + size, **look), shapely.LineString([at, at + size])
    if kind == 2:
        capsule = shapely.LineString([at, at + size]).buffer(0.4, SMOOTH)
        return scene.add_segment(at, at + size, 0.4, **look), capsule
    if kind == 3:
        return scene.add_box(at, 2 * size, **look), shapely.box(*(at - size), *(at + size))
    if kind == 4:
        turns = np.linspace(0, 2 * np.pi, 7, endpoint=False)
        star = at + np.column_stack([np.cos(turns), np.sin(turns)]) * rng.uniform(0.3, 2.5, (7, 1))
        return scene.add_polygon(star, **look), shapely.Polygon(star)
    mask, cell = rng.random((11, 16)) < rng.choice([0.03, 0.3]), size[0] / 4
    mask[3, 4] = True
    boxes = [shapely.box(c, r, c + 1, r + 1) for r, c in np.argwhere(mask)]
    solid = affinity.affine_transform(shapely.union_all(boxes), [cell, 0, 0, cell, *at])
    return scene.add_bitmap(mask, cell, at, **look), solid


def first_hit(things, origin, angle, length):
    """The distance to the nearest of some (tag, geometry, ...), and the tags at that distance."""
    origin = np.asarray(origin)
    ray = shapely.LineString([origin, origin + length * np.array([np.cos(angle), np.sin(angle)])])
    hits = [
        (shapely.Point(origin).distance(ray.intersection(geometry)), tag)
        for tag, geometry, *_ in things
        if ray.intersects(geometry)
    ]
    nearest = min(hits)[0] if hits else np.inf
    return nearest, {tag for distance, tag in hits if distance < nearest + 1e-3}


def view_point(me, y_down, ahead, right):
    """The point that lies so far ahead of an observer, and so far to its right on screen."""
    cos, sin, right = np.cos(me.angle), np.sin(me.angle), right * (-1 if y_down else 1)
    return me.position[0] + ahead * cos + right * sin, me.position[1] + ahead * sin - right * cos

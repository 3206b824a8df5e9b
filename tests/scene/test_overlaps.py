"""`overlaps` and `distance` against shapely, in plain worlds and in ones that wrap around."""

import itertools

import numpy as np
import pytest
import shapely
from shapely import affinity

from sensorgym.scene import Scene
from tests.scene.reference import random_scene

WRAPPED = {"bounds": ((-5, -4), (4, 3)), "wrap": True}
SHIFTS = [(9 * i, 7 * j) for i, j in itertools.product(range(-2, 3), repeat=2)]


def copies(geometry, options):
    return [affinity.translate(geometry, *shift) for shift in (SHIFTS if options else [(0, 0)])]


@pytest.mark.parametrize("options", [{}, WRAPPED])
@pytest.mark.parametrize("seed", range(3))
def test_every_pair_of_kinds(seed, options):
    scene, _, things = random_scene(seed, 30, side=4, **options)
    group = scene.group(handle for _, _, handle, _ in things)
    outlines = [geometry.simplify(1e-4) for _, geometry, _, _ in things]
    for outline, (_, _, handle, _) in zip(outlines, things, strict=True):
        gaps = shapely.distance(np.array(copies(outline, options))[:, None], outlines).min(axis=0)
        sure = (gaps == 0) | (gaps > 1e-3)
        np.testing.assert_array_equal(handle.overlaps(group)[sure], (gaps == 0)[sure])


@pytest.mark.parametrize("seed", range(3))
def test_distance_is_to_the_nearest_copy(seed):
    _, _, things = random_scene(seed, 20, side=4, **WRAPPED)
    for _, geometry, handle, _ in things:
        tiled = copies(geometry, WRAPPED)
        for point in np.random.default_rng(seed).uniform(-7, 7, (6, 2)):
            expected = shapely.distance(tiled, shapely.Point(point)).min()
            assert handle.distance(point) == pytest.approx(expected, abs=1e-4)
            assert handle.distance(np.add(point, (9e3, -7e4))) == pytest.approx(expected, abs=1e-4)


def solids(scene, size):
    """A box, a polygon and a bitmap, each a square of this size around the origin."""
    square = np.array([(-1, -1), (1, -1), (1, 1), (-1, 1)]) * size / 2
    return [
        scene.add_box((0, 0), (size, size)),
        scene.add_polygon(square),
        scene.add_bitmap(np.ones((4, 4)), size / 4, square[0]),
    ]


def test_shapes_that_hold_or_just_touch_each_other():
    scene = Scene()
    small = [*solids(scene, 0.2), scene.add_circle((0, 0), 0.1)]
    small.append(scene.add_segment((-0.1, 0), (0.1, 0)))
    for outer, inner in itertools.product([*solids(scene, 8), scene.add_circle((0, 0), 4)], small):
        for at, expected in [((1, 1), True), ((4.1, 0), True), ((4.100001, 0), False)]:
            inner.position = at
            assert inner.overlaps(outer) == outer.overlaps(inner) == expected


def test_a_shape_in_a_hollow_overlaps_nothing():
    scene = Scene()
    ring = scene.add_bitmap([[1, 1, 1], [1, 0, 1], [1, 1, 1]], 1, (-1.5, -1.5))
    cup = scene.add_polygon(
        [(-2, -2), (2, -2), (2, 2), (1, 2), (1, -1), (-1, -1), (-1, 2), (-2, 2)]
    )
    for inner in solids(scene, 0.9):
        assert not inner.overlaps(ring) and not inner.overlaps(cup)

"""Queries give the same answers in tiny scenes, huge ones, and far from the origin."""

import math

import numpy as np
import pytest
from pytest import approx

from sensorgym.scene import Scene
from sensorgym.sensors import (
    CameraSensor,
    GridSensor,
    LidarSensor,
    NearestSensor,
    RayPerceptionSensor,
    SensorSuite,
)
from tests.support import scene_with_observer, sense

PLACES = [(1e-25, 0), (1e-10, 0), (1, 0), (1, 1e8), (1, 1e12), (1e9, 0), (1e19, 0), (1e25, 0)]


def around(count, start=0.0):
    turns = start + np.linspace(0, 2 * np.pi, count, endpoint=False)
    return np.column_stack([np.cos(turns), np.sin(turns)])


@pytest.mark.parametrize(("unit", "far"), PLACES)
@pytest.mark.parametrize("wall", ["segment", "polygon"])
def test_no_ray_leaks_at_the_joints_of_a_room(unit, far, wall):
    rng = np.random.default_rng(0)
    for _ in range(5):
        center, angle = far + unit * rng.uniform(-1, 1, 2), rng.uniform(0, 6)
        scene, me = scene_with_observer(center, angle, 0.1 * unit)
        radii = rng.uniform(4, 6, 24)
        corners = center + unit * radii[:, None] * around(24, angle)
        for a, b in zip(corners, np.roll(corners, 1, axis=0), strict=True):
            if wall == "segment":
                scene.add_segment(a, b)
            else:
                scene.add_polygon([a, b, center + 1.2 * ((a + b) / 2 - center)])
        close = approx(radii, abs=max(1e-5, far * 1e-14))
        assert 10 * sense(scene, LidarSensor(24, 10 * unit)) == close
        assert scene.raycast(center, corners - center, ignore=[me]).distance / unit == close


@pytest.mark.parametrize("far", [0, 1e8])
def test_no_ray_leaks_between_boxes_that_meet_at_a_corner(far):
    rng = np.random.default_rng(0)
    for _ in range(40):
        scene, joint, half = Scene(), far + rng.uniform(-1, 1, 2), rng.uniform(0.5, 1)
        scene.add_box(np.add(joint, (half, -half)), (2 * half, 2 * half))
        scene.add_box(np.add(joint, (-half, half)), (2 * half, 2 * half))
        ways = np.array([(1, 1), (1, 0.01), (0.01, 1)])
        assert scene.raycast(joint - 4 * ways, ways).distance == approx(
            4 * np.hypot(*ways.T), abs=1e-3
        )


def readings(unit, far):
    """What each sensor and query says of one scene, which holds every kind of shape."""

    def at(*point):
        return far + unit * np.array(point)

    scene, me = scene_with_observer(at(0.125, 0.25), 0.3, 0.25 * unit)
    shapes = [
        scene.add_circle(at(3, 1), 0.75 * unit, tag="a"),
        scene.add_box(at(-3, 2), (unit, 2 * unit), 0.5, tag="b"),
        scene.add_segment(at(-2, -3), at(1, -2), tag="a"),
        scene.add_segment(at(2, -3), at(3, -2), 0.25 * unit, tag="b"),
        scene.add_polygon([at(0, 2), at(1.5, 3), at(0, 4)], tag="a"),
        scene.add_bitmap(np.eye(3), 0.5 * unit, at(-4, -2), tag="b"),
    ]
    sensors = [
        RayPerceptionSensor(["a", "b"], 6 * unit, rays_per_direction=40, max_degrees=178),
        LidarSensor(50, 6 * unit, radius=0.2 * unit),
        NearestSensor(["a", "b"], 8, 6 * unit),
        GridSensor(["a", "b"], 9, 9, unit),
        GridSensor(["a", "b"], 9, 9, unit, occlusion=True),
        CameraSensor(9 * unit, width=20, height=20),
    ]
    queries = [
        np.array([shape.distance(me.position) / unit for shape in shapes]),
        scene.raycast(me.position, around(50), ignore=[me]).distance / unit,
    ]
    return [sense(scene, sensor) for sensor in sensors] + queries


@pytest.mark.parametrize(("unit", "far"), [p for p in PLACES if p != (1, 0) and p[1] < 1e9])
def test_readings_depend_on_neither_the_unit_nor_the_place(unit, far):
    for found, expected in zip(readings(unit, far), readings(1, 0), strict=True):
        np.testing.assert_allclose(found, expected, atol=1e-5)


def test_an_aligned_tile_marks_one_cell_far_from_the_origin():
    for far in np.random.default_rng(0).uniform(1e11, 1e12, (10, 2)):
        scene, _ = scene_with_observer(far, radius=0.1)
        scene.add_box(far + 0.7, (0.7, 0.7), tag="tile")
        grid = sense(scene, GridSensor(["tile"], 5, 5, 0.7, rotate=False))
        assert np.argwhere(grid[..., 0]).tolist() == [[1, 3]]


def test_a_camera_does_not_stretch_a_bitmap_far_from_the_origin():
    pictures = []
    for far in (0, 1e14):
        scene, _ = scene_with_observer((far, far))
        scene.add_bitmap(np.eye(1, 1024, 1000), 1, (far - 512, far - 0.5))
        pictures.append(sense(scene, CameraSensor(1126.4, width=1024, height=1, rotate=False)))
    np.testing.assert_array_equal(*pictures)


@pytest.mark.parametrize("reach", [10, 1e5, 1e12, 1e30])
@pytest.mark.parametrize("kind", ["circles", "bitmap"])
def test_the_nearest_is_first_however_far_the_sensor_looks(reach, kind):
    scene, _ = scene_with_observer()
    if kind == "bitmap":
        scene.add_bitmap([[0, 0, 1, 0, 0, 1]], origin=(-3.5, -0.5), tag="food")
    else:
        scene.add_circle((2, 0), 0.1, tag="food")
        scene.add_circle((-1, 0), 0.1, tag="food")
    assert sense(scene, NearestSensor(["food"], 2, reach))[:, 1] * reach == approx([-1, 2])


@pytest.mark.parametrize(("unit", "far"), PLACES)
def test_rounding_breaks_no_tie_between_entities(unit, far):
    center = far + unit * np.array([0.3, 0.7])
    scene, _ = scene_with_observer(center, 1, 0.1 * unit)
    for way in around(6, 1):
        scene.add_circle(center + 3 * unit * way, 0.1 * unit, tag="food")
    rows = sense(scene, NearestSensor(["food"], 6, 3 * unit))
    assert rows[:, 1:3] == approx(around(6)[[0, 1, 5, 2, 4, 3]], abs=1e-3)
    assert abs(rows).max() == 1


@pytest.mark.parametrize("far", [1e10, 1e17, 1e100])
def test_a_ray_from_far_away_finds_a_bitmaps_cell(far):
    scene = Scene()
    scene.add_bitmap(np.eye(3, 40, 38))
    hit = scene.raycast([(-far, 0.5), (-far, 2.5), (-far, 9)], (1, 0))
    assert hit.distance == approx([far + 38, math.inf, math.inf], rel=1e-15)
    assert scene.raycast((-3 * far, 0.5), (1, 0), radius=far).distance == approx(2 * far)


@pytest.mark.parametrize("radius", [0.5, 9, 250, 260, 700])
def test_a_thick_ray_meets_a_bitmap_where_it_meets_the_same_boxes(radius):
    rng = np.random.default_rng(0)
    cells = rng.integers(0, 1200, (12, 2))
    mask, bitmap, boxes = np.zeros((1200, 1200), bool), Scene(), Scene()
    mask[cells[:, 1], cells[:, 0]] = True
    bitmap.add_bitmap(mask)
    for cell in cells:
        boxes.add_box(cell + 0.5, (1, 1))
    starts = 600 + 1600 * around(60)
    ways = np.tile(cells, (5, 1)) + rng.normal(0, radius, (60, 2)) - starts
    found, expected = (s.raycast(starts, ways, radius=radius).distance for s in (bitmap, boxes))
    assert found == approx(expected)


@pytest.mark.parametrize("radius", [0, 0.3, 2])
@pytest.mark.parametrize("filled", [0.01, 0.2])
def test_a_fan_meets_a_bitmap_where_it_meets_the_same_boxes(filled, radius):
    """Also from a cell's corner or middle and from outside, along its lines and its diagonals."""
    rng = np.random.default_rng(0)
    mask = rng.random((20, 30)) < filled
    (bitmap, first), (boxes, second) = (scene_with_observer((0, 0), 0, 0.1) for _ in range(2))
    bitmap.add_bitmap(mask)
    for row, column in np.argwhere(mask):
        boxes.add_box((column + 0.5, row + 0.5), (1, 1))
    lidar = LidarSensor(728, 25, radius=radius)
    suites = [SensorSuite(lidar, scene=scene) for scene in (bitmap, boxes)]
    points = rng.uniform(-4, (34, 24), (60, 2))
    for point in (*points, *points.round(), *(2 * points).round() / 2):
        first.position = second.position = point
        found, expected = (suite.reset() for suite in suites)
        np.testing.assert_allclose(found, expected, atol=1e-6, err_msg=str(point))


@pytest.mark.parametrize("size", [1e-31, 1e31])
@pytest.mark.parametrize(
    "make",
    [
        lambda size: LidarSensor(4, size),
        lambda size: NearestSensor(["a"], 1, size),
        lambda size: GridSensor(["a"], 3, 3, size),
        CameraSensor,
    ],
)
def test_a_reach_beyond_float32_is_refused(make, size):
    with pytest.raises(ValueError, match=r"must be at (least 1e-30|most 1e\+30)"):
        make(size)

import copy
import math

import numpy as np
import pytest
import shapely

from sensorgym.scene import Scene
from sensorgym.sensors import LidarSensor
from tests.scene.reference import first_hit, random_scene
from tests.support import scene_with_observer, sense


def test_only_assignment_moves_a_shape():
    scene = Scene()
    given = np.array([1.0, 2.0])
    ball = scene.add_circle(given, 1)
    given[0] = 9
    with pytest.raises(ValueError, match="read-only"):
        ball.position[0] = 5
    before = ball.position
    ball.position, ball.angle, ball.active = (3, 4), 0.3, False
    assert (before.tolist(), ball.position.tolist()) == ([1, 2], [3, 4])
    assert (ball.angle, ball.active) == (0.3, False)


@pytest.mark.parametrize(
    ("field", "value"),
    [
        ("position", (np.nan, 0)),
        ("position", (0, np.inf)),
        ("angle", np.nan),
        ("position", 3),
        ("position", (1, 2, 3)),
        ("position", None),
        ("angle", "1"),
    ],
)
def test_a_bad_pose_is_refused_and_changes_nothing(field, value):
    ball = Scene().add_circle((1, 2), 1, tag="ball")
    with pytest.raises(ValueError, match=field):
        setattr(ball, field, value)
    assert (ball.position.tolist(), ball.angle) == ([1, 2], 0)


@pytest.mark.parametrize(
    ("add", "message"),
    [
        (lambda s: s.add_circle((np.nan, 0), 1), "center must be finite"),
        (lambda s: s.add_circle((0, 0), 0), "radius must be above 0"),
        (lambda s: s.add_circle((0, 0), 1, tag=3), "tag must be a string"),
        (lambda s: s.add_circle((0, 0), 1, color=(0.5, 0, 0)), "color must be"),
        (lambda s: s.add_box((0, 0), (1, -1)), "size must be above 0"),
        (lambda s: s.add_segment((0, 0), (1, 1), -1), "radius must be at least 0"),
        (lambda s: s.add_polygon([(0, 0), (1, 1)]), "at least 3"),
        (lambda s: s.add_bitmap([1, 0]), "2-D array"),
        (lambda s: s.add_observer(Scene().add_circle((0, 0), 1)), "shape of this scene"),
        (lambda s: s.raycast((0, 0), (0, 0)), "direction must not be"),
        (lambda s: s.raycast((0, 0), 0.5), "direction must be numbers"),
    ],
)
def test_bad_shapes_leave_the_scene_empty(add, message):
    scene = Scene()
    with pytest.raises((ValueError, TypeError), match=message):
        add(scene)
    assert scene.raycast((0, 0), (1, 0)).shape is None


def test_a_batch_has_a_pose_for_each_world():
    scene = Scene(worlds=3)
    ball = scene.add_circle((5, 0), 1, tag="ball")
    assert (ball.position.shape, ball.angle.shape, ball.active.shape) == ((3, 2), (3,), (3,))
    ball.position = [(2, 0), (3, 0), (4, 0)]
    ball[[2]].active = False
    hit = scene.raycast((0, 0), (1, 0), 10)
    assert hit.distance.tolist() == [1, 2, math.inf]
    assert hit.tag.tolist() == ["ball", "ball", None]
    assert hit.point.tolist() == [[1, 0], [2, 0], [10, 0]]
    assert hit.shape[0] == ball
    with pytest.raises(ValueError, match="in world 1"):
        ball.angle = [0, np.nan, 0]


def test_a_group_moves_in_one_assignment():
    scene = Scene(worlds=2)
    balls = [scene.add_circle((i, 0), 0.25) for i in range(3)]
    group = scene.group(balls)
    group.position = np.arange(12).reshape(2, 3, 2)
    assert balls[1].position.tolist() == [[2, 3], [8, 9]]
    group[np.array([[0, 0, 1], [1, 0, 0]], bool)].position = [(-1, -1), (-2, -2)]
    assert group.position[:, :, 0].tolist() == [[0, 2, -1], [-2, 8, 10]]


def test_raycast_gives_distance_point_tag_and_shape():
    scene, me = scene_with_observer()
    glass = scene.add_box((2, 0), (1, 1), tag="glass")
    wall = scene.add_box((5, 0), (2, 2), tag="wall")
    assert scene.raycast((0, 0), (3, 0)).shape == me
    assert scene.raycast((0, 0), (3, 0), ignore=[me]).shape == glass
    hit = scene.raycast((0, 0), (3, 0), ignore=[me, "glass"])
    assert (hit.distance, hit.point.tolist(), hit.tag, hit.shape) == (4, [4, 0], "wall", wall)
    assert scene.raycast((0, 0), (1, 0), 3.9, ignore=[me, "glass"]).distance == math.inf


@pytest.mark.parametrize("seed", range(8))
def test_raycast_and_distance_agree_with_shapely(seed):
    scene, me, things = random_scene(seed)
    rng = np.random.default_rng(seed)
    origins, angles = rng.uniform(-9, 9, (30, 2)), rng.uniform(-4, 4, 30)
    directions = np.column_stack([np.cos(angles), np.sin(angles)])
    hit = scene.raycast(origins, directions, 15, ignore=[me])
    for i, origin in enumerate(origins):
        distance, tags = first_hit(things, origin, angles[i], 15)
        assert hit.distance[i] == pytest.approx(distance, abs=2e-3)
        assert hit.tag[i] in (tags or {None})
        for _, geometry, handle, _ in things:
            expected = geometry.distance(shapely.Point(origin))
            assert handle.distance(origin) == pytest.approx(expected, abs=1e-4)


def test_a_bitmap_has_columns_along_x_and_is_empty_outside():
    scene = Scene()
    scene.add_bitmap([[0, 0, 1], [0, 0, 0]], cell_size=2, origin=(10, 20))
    assert scene.raycast((0, 21), (1, 0)).distance == pytest.approx(14)
    assert scene.raycast((15, 30), (0, -1)).distance == pytest.approx(8)
    assert scene.raycast((0, 23), (1, 0)).shape is None


def test_a_copied_scene_is_independent():
    scene, _ = scene_with_observer()
    wall = scene.add_box((5, 0), (2, 2))
    other, other_wall = copy.deepcopy((scene, wall))
    other_wall.position = (3, 0)
    lidar = LidarSensor(1, 10)
    assert [sense(s, lidar)[0] for s in (scene, other)] == pytest.approx([0.4, 0.2])

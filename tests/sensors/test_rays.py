import math

import gymnasium as gym
import numpy as np
import pytest
from pytest import approx

from sensorgym.sensors import LidarSensor, RayPerceptionSensor, SensorSuite
from sensorgym.wrappers import SensorObservation
from tests.scene.reference import SMOOTH, TAGS, first_hit, random_scene
from tests.support import Counter, scene_with_observer, sense


def ahead(scene, **options):
    return sense(scene, LidarSensor(1, 10, **options))[0]


def wall_at(scene, x, **look):
    return scene.add_segment((x, -5), (x, 5), **look)


@pytest.fixture
def unity_scene():
    """The scene of ML-Agents' ray tests, with its +z as our +y."""
    scene, _ = scene_with_observer(angle=math.pi / 2)
    scene.add_box((0, 10), (1, 1), tag="A")
    scene.add_circle((-5, 5), 0.5, tag="B")
    scene.add_circle((5, 5), 0.5)
    scene.add_circle((0, -10), 0.5, tag="B")
    return scene


@pytest.mark.parametrize(("radius", "box", "ball"), [(0, 0.475, 0.32855), (0.5, 0.45, 0.30355)])
def test_unitys_values(unity_scene, radius, box, ball):
    rays = RayPerceptionSensor(["A", "B"], 20, rays_per_direction=1, max_degrees=45, radius=radius)
    expected = [1, 0, 0, box, 0, 0, 0, ball, 0, 1, 0, ball]
    assert sense(unity_scene, rays) == approx(expected, abs=5e-4)


def test_empty_tags_keep_their_slot(unity_scene):
    rays = RayPerceptionSensor(["unknown", None, "", "A"], 20, rays_per_direction=0)
    with pytest.warns(UserWarning, match="no tag 'unknown'"):
        assert sense(unity_scene, rays) == approx([0, 0, 0, 1, 0, 0.475])
    assert sense(unity_scene, RayPerceptionSensor([], 20, rays_per_direction=0)) == approx(
        [0, 0.475]
    )


def test_a_miss_sets_the_flag_and_fraction_1(unity_scene):
    rays = RayPerceptionSensor(["A", "B"], 5, rays_per_direction=0)
    assert sense(unity_scene, rays).tolist() == [0, 0, 1, 1]


def test_ignored_tags_are_transparent():
    scene, _ = scene_with_observer()
    scene.add_box((2.5, 0), (0.5, 0.5), tag="near")
    scene.add_box((5, 0), (0.5, 0.5), tag="far")
    assert ahead(scene, radius=0.25) == approx(0.2)
    assert ahead(scene, radius=0.25, ignore=["near"]) == approx(0.45)


@pytest.mark.parametrize("y_down", [False, True])
@pytest.mark.parametrize(
    ("sensor", "degrees_left"),
    [
        (RayPerceptionSensor([], 99, max_degrees=90), [0, -30, 30, -60, 60, -90, 90]),
        (RayPerceptionSensor([], 99, rays_per_direction=1, order="left_to_right"), [70, 0, -70]),
        (RayPerceptionSensor([], 99, rays_per_direction=1, order="right_to_left"), [-70, 0, 70]),
        (RayPerceptionSensor([], 99, rays_per_direction=0, order="left_to_right"), [0]),
        (LidarSensor(4, 99), [0, 90, 180, 270]),
        (LidarSensor(3, 99, fov_degrees=90), [-45, 0, 45]),
        (LidarSensor(1, 99, fov_degrees=90, direction_degrees=20), [20]),
    ],
)
def test_ray_order(sensor, degrees_left, y_down):
    scene, _ = scene_with_observer(y_down=y_down)
    for i, turn in enumerate(np.radians(degrees_left) * (-1 if y_down else 1)):
        scene.add_circle((10 + i) * np.array([np.cos(turn), np.sin(turn)]), 1)
    fractions = sense(scene, sensor).reshape(len(degrees_left), -1)[:, -1]
    assert 99 * fractions == approx(9 + np.arange(len(degrees_left)))


@pytest.mark.parametrize("xs", [(7, 3), (3, 7)])
def test_the_nearest_hit_wins(xs):
    scene, _ = scene_with_observer()
    for x in xs:
        wall_at(scene, x)
    assert ahead(scene) == approx(0.3)


@pytest.mark.parametrize("tags", ["ab", "ba"])
def test_a_tie_goes_to_the_first_listed_tag(tags):
    scene, _ = scene_with_observer()
    for tag in tags:
        scene.add_circle((0, 0), 2, tag=tag)
    assert sense(scene, RayPerceptionSensor(["a", "b"], 9, rays_per_direction=0)).tolist() == [
        1,
        0,
        0,
        0,
    ]


def test_a_ray_does_not_stop_on_the_agent():
    scene, _ = scene_with_observer(radius=1)
    wall_at(scene, 4)
    assert ahead(scene) == approx(0.4)


def test_a_thick_ray_hits_a_wall_that_it_starts_in():
    scene, _ = scene_with_observer()
    wall_at(scene, 0.5)
    assert ahead(scene, radius=0.6) == 0


def test_rays_turn_with_the_agent_unless_told_not_to():
    scene, _ = scene_with_observer(angle=math.pi / 2)
    scene.add_segment((-1, 5), (1, 5))
    wall_at(scene, 2)
    assert (ahead(scene), ahead(scene, rotate=False)) == approx((0.5, 0.2))


def test_a_thin_box_is_no_disc():
    scene, _ = scene_with_observer()
    box = scene.add_box((4.1, 3.25), (0.2, 5.5))
    assert ahead(scene) == 1
    box.position = (4.1, 2.25)
    assert ahead(scene) == approx(0.4)


@pytest.mark.parametrize(("y_down", "y"), [(False, 3), (True, -3)])
def test_offset_is_ahead_and_left_on_screen(y_down, y):
    scene, _ = scene_with_observer(y_down=y_down)
    scene.add_circle((6, y), 1)
    assert ahead(scene, offset=(2, 3)) == approx(0.3)


def test_no_ray_slips_through_a_corner_or_along_a_line():
    scene, me = scene_with_observer()
    turns = np.linspace(0, 2 * np.pi, 361) + 0.3
    ring = 5 * np.column_stack([np.cos(turns), np.sin(turns)])
    for i in range(0, 360, 4):
        scene.add_segment(ring[i], ring[i + 4])
    me.angle = 0.3
    assert sense(scene, LidarSensor(90, 10)) == approx(0.5)
    me.angle = 0
    scene.add_segment((4, 0), (2, 0))
    assert ahead(scene) == approx(0.2)


def test_a_scene_far_from_the_origin_keeps_its_precision():
    scene, _ = scene_with_observer((1e7, -1e7))
    scene.add_circle((1e7 + 4.321, -1e7), 0.01)
    assert ahead(scene) == approx(0.4311, abs=1e-6)


@pytest.mark.parametrize("radius", [0, 0.35])
@pytest.mark.parametrize("seed", range(12))
def test_rays_agree_with_shapely(seed, radius):
    y_down = seed % 2 == 1
    scene, me, things = random_scene(
        seed, count=90 if seed == 0 else 14, side=20 if seed == 0 else 8, y_down=y_down
    )
    if radius:
        things = [(tag, geometry.buffer(radius, SMOOTH // 4)) for tag, geometry, *_ in things]
    for tag in TAGS:
        scene.add_circle((0, 0), 1, tag=tag).active = False
    rays = RayPerceptionSensor(
        TAGS, 11, rays_per_direction=30, max_degrees=177, order="right_to_left", radius=radius
    )
    turns = np.radians(np.linspace(-177, 177, 61)) * (-1 if y_down else 1)
    for ray, turn in zip(sense(scene, rays).reshape(61, 5), turns, strict=True):
        distance, tags = first_hit(things, me.position, me.angle + turn, 11)
        assert 11 * ray[4] == approx(min(distance, 11), abs=3e-3)
        assert ray[3] == (not tags)
        assert [*TAGS, "other"][np.append(ray[:3], 0.5).argmax()] in (tags or {"other"})


class Rebuilt(Counter):
    """Makes a new scene in each reset, with the disc farther away."""

    x = 2

    def reset(self, **kwargs):
        self.x += 3
        self.scene, _ = scene_with_observer()
        self.scene.add_circle((self.x, 0), 1, tag="food")
        return super().reset(**kwargs)


def test_the_first_scan_after_reset_is_of_the_new_scene():
    env = SensorObservation(Rebuilt(), LidarSensor(1, 10))
    assert [env.reset()[0][0] for _ in range(2)] == approx([0.4, 0.7])


def test_a_mistyped_tag_warns_once_with_the_closest():
    env = SensorObservation(Rebuilt(), RayPerceptionSensor(["fod"], 10))
    with pytest.warns(UserWarning, match="'rays'.*'fod'.*closest is 'food'") as caught:
        env.reset(), env.step(0), env.reset()
    assert len(caught) == 1


def test_a_missing_scene_or_observer_says_what_to_do():
    with pytest.raises(ValueError, match=r"'lidar' needs a scene.*CartPoleEnv"):
        SensorObservation(gym.make("CartPole-v1"), LidarSensor(3, 1))
    scene, _ = scene_with_observer()
    with pytest.raises(ValueError, match=r"pitch_degrees .* needs a 3-D scene"):
        SensorSuite(LidarSensor(3, 1, pitch_degrees=5), scene=scene)
    with pytest.raises(ValueError, match=r"call scene\.add_observer"):
        sense(type(scene)(), LidarSensor(3, 1))


def test_labels_differ_even_where_rays_or_names_coincide():
    scene, _ = scene_with_observer()
    rays = RayPerceptionSensor(["missed"], 5, rays_per_direction=1, max_degrees=0)
    assert len(set(SensorSuite(rays, scene=scene).specs["rays"].labels)) == 9

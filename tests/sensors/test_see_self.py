"""``see_self``, and the grid's ``multi_hot`` and ``channels_first``.

The reference for ``see_self`` is a twin world in which those shapes belong to nobody.
"""

from dataclasses import replace
from types import SimpleNamespace as Thing

import numpy as np
import pytest

from sensorgym.scene import MujocoScene, PymunkScene, Scene
from sensorgym.sensors import (
    CameraSensor,
    FirstPersonSensor,
    GridSensor,
    HeightScanSensor,
    LidarSensor,
    NearestSensor,
    RayPerceptionSensor,
    SensorSuite,
)
from tests.support import scene_with_observer, sense

pytestmark = pytest.mark.filterwarnings("error::sensorgym.SensorWarning")
TAGS = ["me", "wall"]
VIEW = {"width": 9, "height": 5, "fov_degrees": 120}
RAYS = [
    LidarSensor(16, 9),
    RayPerceptionSensor(TAGS, 9, max_degrees=170, radius=0.1),
    FirstPersonSensor(9, **VIEW, output="tags", tags=TAGS),
    FirstPersonSensor(9, **VIEW, output="depth", eye_height=0.7),
]
AREAS = [
    GridSensor(TAGS, 5, 5, 0.9, encoding="count"),
    GridSensor(TAGS, 5, 5, 0.9, occlusion=True, unseen=True),
    NearestSensor(TAGS, 4, 9),
    NearestSensor(TAGS, 4, 4.5, order="scene"),
    CameraSensor(6, width=9, height=9),
]


def world(body, crowd=0, **options):
    """An observer that is the body, or that is a speck beside or without it."""
    scene = Scene(**options)
    me = None if body == "none" else scene.add_box((1, 2), (1, 0.6), 0.4, tag="me", color="red")
    if body != "own":
        me = scene.add_circle((1, 2), 1e-9)
        me.angle = 0.4
    scene.add_observer(me)
    scene.add_circle((3, 3), 0.5, tag="wall")
    for i in range(crowd):  # So many shapes get a broad phase.
        scene.add_circle((50 + i, 50), 0.1, tag="far")
    if body == "none":
        scene.add_circle((-4, -4), 0.1, tag="me").active = False
    return scene


@pytest.mark.parametrize(
    "options", [{}, {"crowd": 300}, {"bounds": ((-5, -5), (6, 7)), "wrap": True}]
)
def test_its_own_body_reads_like_any_other_shape(options):
    def read(body, sensor, **changes):
        suite = SensorSuite(replace(sensor, **changes), scene=world(body, **options))
        return [suite.reset(), suite.step(), suite.step()][-1]

    for sensor in RAYS + AREAS[:-1]:
        outside = {"offset": (-2, 0.1)} if sensor in RAYS else {}
        found = read("own", sensor, see_self=True, **outside)
        np.testing.assert_allclose(found, read("other", sensor, **outside), atol=1e-6)
        assert not np.array_equal(found, read("own", sensor, **outside))


@pytest.mark.parametrize("sensor", RAYS, ids=repr)
def test_a_ray_passes_out_of_the_shape_that_it_starts_in(sensor):
    found = sense(world("own"), replace(sensor, see_self=True))
    np.testing.assert_array_equal(found, sense(world("own"), sensor))


def test_a_ray_that_starts_in_another_shape_still_hits_it():
    assert not sense(world("other"), LidarSensor(4, 9, see_self=True)).any()


def test_the_camera_sees_the_observer_unless_it_is_told_not_to():
    camera = AREAS[-1]
    assert sense(world("own"), camera)[4, 4].tolist() == [255, 0, 0]
    found = sense(world("own"), replace(camera, see_self=False))
    np.testing.assert_array_equal(found, sense(world("none"), camera))


def test_a_ray_from_one_shape_of_a_body_hits_its_next():
    pymunk = pytest.importorskip("pymunk")
    space, body = pymunk.Space(), pymunk.Body(1, 1)
    space.add(body, pymunk.Circle(body, 1), pymunk.Circle(body, 1, (3, 0)))
    game, scene = Thing(space=space, me=body), PymunkScene("env.space", "env.me")
    for see_self, expected in (True, [0.25, 1]), (False, [1, 1]):
        suite = SensorSuite(LidarSensor(2, 8, see_self=see_self), env=game, scene=scene)
        assert suite.reset().tolist() == expected


ROBOT = """<mujoco>
<asset><mesh name="cube" vertex="1 1 1 1 1 -1 1 -1 1 1 -1 -1 -1 1 1 -1 1 -1 -1 -1 1 -1 -1 -1"
  scale=".2 .2 .2"/></asset>
<worldbody>
  <geom type="plane" size="9 9 1"/><geom type="box" pos="3 0 1" size=".1 3 1"/>
  <body name="robot" pos="0 0 1" euler="0 0 10"><freejoint/>
    <geom name="palm" {palm}/>
    <body pos=".8 .1 0"><joint/><geom type="box" size=".1 .2 .1"/></body>
    <body pos="-.6 0 -.3"><joint/><geom type="mesh" mesh="cube"/></body>
  </body>
</worldbody></mujoco>"""


def robot(palm):
    mujoco = pytest.importorskip("mujoco")
    model = mujoco.MjModel.from_xml_string(ROBOT.format(palm=f'{palm} group="1"'))
    mujoco.mj_forward(model, data := mujoco.MjData(model))

    def ray(origin, direction, with_palm=False):
        groups, geom = np.uint8([1, with_palm, 1, 1, 1, 1]), np.zeros(1, np.int32)
        way = np.array(direction, float)
        found = mujoco.mj_ray(model, data, np.array(origin, float), way, groups, True, -1, geom)
        return found if found >= 0 else np.inf

    def read(sensor):
        game = Thing(model=model, data=data)
        return SensorSuite(sensor, env=game, scene=MujocoScene("robot")).reset()

    return ray, read


PALMS = ['size=".2"', 'type="capsule" size=".15 .1"', 'type="mesh" mesh="cube"']


@pytest.mark.parametrize("palm", PALMS)
def test_a_robot_sees_its_fingers_from_inside_its_palm_as_mujoco_does(palm):
    ray, read = robot(palm)
    angles = np.linspace(0, 2 * np.pi, 24, endpoint=False)
    lidar = LidarSensor(24, 5, rotate=False, see_self=True)
    for x, with_palm in (0, False), (0.43, True):
        expected = [ray((x, 0, 1), (np.cos(a), np.sin(a), 0), with_palm) for a in angles]
        found = 5 * read(replace(lidar, offset=(x, 0)))
        np.testing.assert_allclose(found, np.minimum(expected, 5), atol=1e-5)
        assert found.min() < 0.8
    view = FirstPersonSensor(5, width=7, height=7, output="depth", rotate=False, see_self=True)
    steps = (3 - np.arange(7)) / 3.5
    expected = [[ray((0, 0, 1), (1, left, up)) for left in steps] for up in steps]
    np.testing.assert_allclose(5 * read(view)[..., 0], np.minimum(expected, 5), atol=1e-5)


@pytest.mark.parametrize("palm", PALMS)
@pytest.mark.parametrize("length", [0.12, 2])
def test_a_height_scan_sees_the_robot_but_for_the_geom_that_a_ray_starts_in(palm, length):
    ray, read = robot(palm)
    found = read(HeightScanSensor(1, 3, 0.7, length, rotate=False, see_self=True)).ravel()
    depths = [ray((x, 0, 1 + length), (0, 0, -1), length > 1) for x in (-0.7, 0, 0.7)]
    np.testing.assert_allclose(found, np.maximum(length - np.array(depths), -length), atol=1e-5)


def crowded_scene():
    scene, _ = scene_with_observer()
    random = np.random.default_rng(0)
    for tag in "abc" * 9:
        shape = scene.add_circle(random.uniform(-3, 3, 2), random.uniform(0.1, 0.7), tag=tag)
        shape[f"of_{tag}"] = random.uniform(1, 2)
    return scene


@pytest.mark.parametrize("occlusion", [False, True])
def test_multi_hot_is_each_tags_own_grid_with_its_own_features(occlusion):
    scene, features = crowded_scene(), ["of_a", "of_b", "of_c"]
    grid = GridSensor(list("abc"), 6, 5, 1.1, occlusion=occlusion, features=features)
    found = sense(scene, replace(grid, encoding="multi_hot"))
    assert found[..., :3].sum(axis=2).max() > 1
    for i, tag in enumerate("abc"):
        alone = sense(scene, replace(grid, tags=[tag], features=[features[i]]))
        np.testing.assert_array_equal(found[..., [i, 3 + i]], alone)


@pytest.mark.parametrize("encoding", ["one_hot", "multi_hot", "count", "index"])
def test_channels_first_moves_the_channels_and_their_bounds(encoding):
    options = {"occlusion": True, "unseen": True, "features": ["of_a"], "encoding": encoding}
    grid = GridSensor(list("abc"), 6, 5, 1.1, **options)
    last, first = (
        SensorSuite(replace(grid, channels_first=it), scene=crowded_scene()) for it in (False, True)
    )
    np.testing.assert_array_equal(first.reset(), np.moveaxis(last.reset(), -1, 0))
    assert first.specs["grid"].labels == last.specs["grid"].labels
    for end in "low", "high":
        bounds = [getattr(it.observation_space, end) for it in (first, last)]
        np.testing.assert_array_equal(bounds[0], np.moveaxis(bounds[1], -1, 0))


@pytest.mark.parametrize("tags", [["floor", "unit"], ["unit", "floor"]])
def test_a_floor_hides_no_motion_of_the_unit_on_it(tags):
    scene, me = scene_with_observer()
    scene.add_box((0, 0), (9, 9), tag="floor")
    unit = scene.add_circle((1, 0), 0.2, tag="unit")
    me.velocity, unit.velocity, unit.angle = (1, 0), (0, 4), np.pi / 2
    grid = GridSensor(
        tags, 3, 1, 1, encoding="multi_hot", features=["relative_velocity", "heading"]
    )
    expected = [[-1, 4, 0, 1], [-1, 0, 1, 0], [-1, 0, 1, 0]]
    np.testing.assert_allclose(sense(scene, grid)[:, 0, 2:], expected, atol=1e-6)

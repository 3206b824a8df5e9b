"""``features=`` against arithmetic, on shapes that shapely has found."""

import copy
import pickle

import numpy as np
import pytest
import shapely

from sensorgym import sensors as s
from sensorgym._base.warnings import NoMatchWarning
from sensorgym.files import save_sensors
from sensorgym.scene import Scene
from sensorgym.wrappers import vector
from tests.scene.adapters.stages import Batch
from tests.scene.reference import TAGS, first_hit, random_scene
from tests.sensors.mounts import MOUNTS, Frame
from tests.support import scene_with_observer, sense

pytestmark = pytest.mark.filterwarnings("ignore:.*has no tag")
FEATURES = ["heading", "hp", "relative_velocity", "velocity"]
SENSORS = [
    s.RayPerceptionSensor(["a"], 9, rays_per_direction=0, features=["velocity", "hp"]),
    s.LidarSensor(length=9, angles_degrees=[0], features=["velocity", "hp"]),
    s.GridSensor(["a"], 1, 1, 9, features=["velocity", "hp"]),
    s.GridSensor(["a"], 1, 1, 9, encoding="index", features=["velocity", "hp"]),
    s.NearestSensor(["a"], 1, 9, features=["velocity", "hp"]),
]


def moving_scene(seed):
    """A random scene without bitmaps, in which everything has a velocity and its own ``hp``."""
    scene, me, things = random_scene(seed, y_down=seed % 2 == 1, kinds=5)
    rng = np.random.default_rng(seed)
    me.velocity = rng.normal(size=2)
    for i, (_, _, handle, _) in enumerate(things):
        handle.velocity, handle["hp"] = rng.normal(size=2), i + 1
    return scene, me, things


def features_of(handle, me, frame):
    velocity, heading = np.array(handle.velocity), (np.cos(handle.angle), np.sin(handle.angle))
    relative = frame.along(velocity - me.velocity)
    return [*frame.along(heading), handle["hp"], *relative, *frame.along(velocity)]


def one_thing(worlds=None):
    scene = Scene(worlds=worlds)
    scene.add_observer(scene.add_circle((0, 0), 0.2))
    thing = scene.add_circle((3, 0), 0.5, tag="a")
    thing.velocity, thing["hp"] = (-2, 5), 7
    return scene, thing


@pytest.mark.parametrize("seed", range(4))
@pytest.mark.parametrize("mount", MOUNTS)
def test_rays_tell_of_what_they_hit_in_the_axes_of_the_mount(seed, mount):
    scene, me, things = moving_scene(seed)
    frame, degrees = Frame(scene, me, mount), np.arange(-170, 180, 23)
    options = {"length": 9, "angles_degrees": degrees, "features": FEATURES, **mount}
    rays = sense(scene, s.RayPerceptionSensor(TAGS, **options)).reshape(len(degrees), -1)
    lidar = sense(scene, s.LidarSensor(**options)).reshape(len(degrees), -1)
    np.testing.assert_array_equal(lidar, rays[:, 4:])
    numbered = [(i, geometry) for i, (_, geometry, *_) in enumerate(things)]
    for ray, turn in zip(lidar, np.radians(degrees), strict=True):
        x, y = frame.point(np.cos(turn), np.sin(turn)) - frame.origin
        distance, hit = first_hit(numbered, frame.origin, np.arctan2(y, x), 9)
        assert ray[0] == pytest.approx(min(distance / 9, 1), abs=1e-3)
        expected = [features_of(things[i][2], me, frame) for i in hit] or [[0] * 7]
        assert any(np.allclose(ray[1:], it, atol=1e-5) for it in expected)


@pytest.mark.parametrize("seed", range(4))
@pytest.mark.parametrize("mount", MOUNTS)
def test_a_cell_tells_of_its_shape_nearest_the_observer(seed, mount):
    scene, me, things = moving_scene(seed)
    frame, observer = Frame(scene, me, mount, screen_up=True), shapely.Point(me.position)
    expected = np.zeros((4, 5, 7))
    for place, cell in frame.cells(4, 5, (4, 3)):
        inside = [it for it in things if it[0] in TAGS and it[1].intersects(cell)]
        if inside:
            nearest = min(inside, key=lambda it: (it[1].distance(observer), TAGS.index(it[0])))
            expected[place] = features_of(nearest[2], me, frame)
    for encoding in ("one_hot", "count", "index"):
        options = {"encoding": encoding, **mount}
        grid = sense(scene, s.GridSensor(TAGS, 4, 5, (4, 3), features=FEATURES, **options))
        plain = sense(scene, s.GridSensor(TAGS, 4, 5, (4, 3), **options))
        np.testing.assert_array_equal(grid[..., :-7], plain)
        np.testing.assert_allclose(grid[..., -7:], expected, atol=1e-5)


@pytest.mark.parametrize("seed", range(4))
@pytest.mark.parametrize("mount", MOUNTS)
def test_entities_are_measured_from_the_mount(seed, mount):
    scene, me, things = moving_scene(seed)
    frame, rows = Frame(scene, me, mount), []
    for tag, _, handle, _ in things:
        place = frame.along(handle.position - frame.origin) / 8
        if tag in TAGS and np.hypot(*place) <= 1:
            rows.append([1, *place, *(tag == it for it in TAGS), *features_of(handle, me, frame)])
    rows.sort(key=lambda row: np.hypot(*row[1:3]))
    found = sense(scene, s.NearestSensor(TAGS, 12, 8, features=FEATURES, **mount))
    np.testing.assert_allclose(found, rows + [[0] * 13] * (12 - len(rows)), atol=1e-5)


def test_a_thick_ray_tells_of_what_a_thin_one_misses():
    scene, thing = one_thing()
    thing.position = (3, 0.8)
    thin, thick = (sense(scene, s.LidarSensor(1, 9, radius=r, features=["hp"])) for r in (0, 0.4))
    assert (thin[1], thick[1]) == (0, 7)


@pytest.mark.parametrize("sensor", SENSORS)
def test_rows_on_hold_keep_their_features(sensor):
    scene, thing = one_thing(worlds=3)
    env = vector.SensorObservation(Batch(3, scene=scene), sensor)
    thing["hp"] = [1, 2, 3]
    assert env.reset()[0].reshape(3, -1)[:, -3:].tolist() == [[-2, 5, hp] for hp in (1, 2, 3)]
    thing["hp"], thing.active = [4, 5, 6], [True, True, False]
    partly = env.reset(options={"reset_mask": np.array([False, True, True])})[0].reshape(3, -1)
    assert partly[:, -3:].tolist() == [[-2, 5, 1], [-2, 5, 5], [0, 0, 0]]


@pytest.mark.parametrize("sensor", SENSORS)
def test_a_feature_that_is_set_later_warns_and_is_then_read(sensor):
    scene, _ = scene_with_observer()
    thing = scene.add_circle((3, 0), 0.5, tag="a")
    thing["health"] = 1
    suite = s.SensorSuite(sensor, scene=scene)
    with pytest.warns(NoMatchWarning, match="no feature 'hp'. The closest is 'health'"):
        assert suite.reset().ravel()[-1] == 0
    thing["hp"] = 1e38
    for it in (suite, copy.deepcopy(suite), pickle.loads(pickle.dumps(suite))):
        assert it.step().ravel()[-1] == np.float32(1e38)


@pytest.mark.parametrize("sensor", SENSORS)
def test_features_go_through_modifiers_and_files(sensor, tmp_path):
    scene, _ = one_thing()
    save_sensors(tmp_path / "s.toml", sensor.scale({"*hp": 0.5}).stack(2))
    loaded = s.SensorSuite(tmp_path / "s.toml", scene=scene)
    assert loaded.sensors[0] == sensor.scale({"*hp": 0.5}).stack(2)
    ((name, values),) = loaded.reset().items()
    carried = ["velocity" in it or "hp" in it for it in loaded.specs[name].labels]
    assert values[..., carried].ravel()[-3:].tolist() == [-2, 5, 3.5]
    noisy = s.SensorSuite(sensor.noise({"*velocity*": 0.1}), scene=scene).reset().ravel()[-3:]
    assert 0 < abs(noisy[:2] - [-2, 5]).max() < 1 and noisy[2] == 7


def test_labels_and_bounds():
    scene, _ = one_thing()
    tags, features = ["hp", "heading_cos"], ["heading", "hp", "left", "relative_velocity"]
    (spec,) = s.SensorSuite(
        s.NearestSensor(tags, 2, 5, features=features), scene=scene
    ).specs.values()
    assert spec.labels == (
        *("present", "ahead", "left", "hp", "tag heading_cos", "heading_cos", "heading_sin"),
        *("feature hp", "feature left", "relative_velocity_ahead", "relative_velocity_left"),
    )
    assert spec.continuous == (False, True, True, False, False) + (True,) * 6
    assert spec.low[1].tolist() == [0, -1, -1, 0, 0] + [-np.inf] * 6
    lidar = s.LidarSensor(length=5, angles_degrees=[30, -5], features=["hp"])
    spec = s.SensorSuite(lidar, scene=scene).specs["lidar"]
    assert spec.labels == ("left30.fraction", "left30.hp", "right5.fraction", "right5.hp")
    assert spec.high.tolist() == [1, np.inf] * 2


@pytest.mark.parametrize(
    ("features", "message"),
    [
        ("velocity", "features must be a list of names, found 'velocity'"),
        ({"hp": ".hp"}, "features must be a list of names"),
        (["hp", "hp"], "must differ, found 'hp' 2 times"),
        ([3], "must be names, found 3"),
    ],
)
def test_bad_features(features, message):
    with pytest.raises((TypeError, ValueError), match=f"NearestSensor.*{message}"):
        s.NearestSensor(["a"], 1, 1, features=features)


def tiled(seed, wrap):
    """A wrapped world of 12 by 10, or else nine copies of it, the observer in the middle one."""
    rng, size = np.random.default_rng(seed), np.array([12, 10])
    edges = {"bounds": ((0, 0), size), "wrap": True} if wrap else {}
    scene, me = scene_with_observer((11.6, 0.3), rng.uniform(-4, 4), y_down=seed % 2 == 1, **edges)
    me.velocity = rng.normal(size=2)
    for i in range(12):
        at, sides, (angle, *velocity) = (
            rng.random(2) * size,
            rng.uniform(0.3, 2, 2),
            rng.normal(size=3),
        )
        for shift in [(1, 1)] if wrap else np.ndindex(3, 3):
            shape = scene.add_box(at + np.subtract(shift, 1) * size, sides, tag=TAGS[i % 3])
            shape.angle, shape.velocity, shape["hp"] = angle, velocity, i + 1
    return scene


@pytest.mark.parametrize("seed", range(4))
@pytest.mark.parametrize("mount", MOUNTS)
def test_a_wrapped_world_reads_like_nine_copies(seed, mount):
    options = {"features": FEATURES, "ignore": ["c"], **mount}
    sensors = [
        s.LidarSensor(24, 7, radius=0.1, **options),
        s.GridSensor(["a"], 5, 6, (2, 1.5), occlusion=True, unseen=True, **options),
        s.NearestSensor(["a", "b"], 8, 4.9, occlusion=True, fov_degrees=300, **options),
    ]
    wrapped, copied = (sense(tiled(seed, wrap), sensors) for wrap in (True, False))
    for name, values in wrapped.items():
        np.testing.assert_allclose(values, copied[name], atol=1e-5)
    assert wrapped["grid"][..., 1:].any()


def test_in_a_wrapped_world_each_thing_keeps_one_row():
    found = sense(
        tiled(0, True), s.NearestSensor(["b", "a"], 9, 99, order="scene", features=["hp"])
    )
    assert found[:, -1].tolist() == [2, 5, 8, 11, 1, 4, 7, 10, 0]
    assert 99 * np.hypot(*found[:, 1:3].T).max() <= np.hypot(6, 5)


def test_the_outside_stands_still():
    scene, me = scene_with_observer(bounds=((-2.5, -2.5), (2.5, 2.5)), edge="wall")
    me.velocity, me["hp"] = (1, 2), 9
    ray = sense(scene, s.LidarSensor(1, 5, features=FEATURES))
    assert ray.tolist() == [0.5, 1, 0, 0, -1, -2, 0, 0]
    options = {"offset": (3, 0), "occlusion": True, "unseen": True}
    grid = sense(scene, s.GridSensor(["wall"], 1, 1, 1, features=FEATURES, **options))
    assert grid.ravel().tolist() == [1, *ray[1:], 0]
    assert sense(scene, s.GridSensor(["a"], 3, 1, 1, **options))[:, 0, 1].tolist() == [1, 0, 0]

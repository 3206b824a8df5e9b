import math
import pickle
import warnings
from dataclasses import replace
from types import SimpleNamespace

import numpy as np
import pytest
import shapely
from shapely import affinity

from sensorgym.scene import Boxes, Circles, MujocoScene, PygameScene, Scene, Tiles
from sensorgym.scene.colors import tag_color
from sensorgym.sensors import FirstPersonSensor, SensorSuite
from sensorgym.wrappers import SensorObservation, vector
from tests.scene.adapters.stages import ADAPTED, Batch, SceneStage, Theatre, scatter
from tests.scene.reference import TAGS, random_scene
from tests.support import scene_with_observer, sense

RED, GREEN, SKY, FLOOR = (200, 0, 0), (0, 200, 0), (150, 190, 230), (112, 106, 98)
SUN = np.array([0.24, 0.57, 0.7858])


def three_views(scene, sensor, tags=TAGS, env=None):
    kinds = [{}, {"output": "depth"}, {"output": "tags", "tags": tags}]
    sensors = [replace(sensor, name=str(i), **kind) for i, kind in enumerate(kinds)]
    return SensorSuite(sensors, scene=scene, env=env).reset().values()


def shade(color, normal, fraction):
    return np.array(color) * (0.68 + 0.32 * (SUN @ normal)) * (1 - 0.6 * fraction)


def normal_of(geometry, point, way):
    """The outline's normal that faces the ray, from its points just beside the hit."""
    lines = shapely.get_parts(geometry.boundary if geometry.area else geometry)
    line = min(lines, key=shapely.Point(point).distance)
    along = line.project(shapely.Point(point))
    (ax, ay), (bx, by) = (line.interpolate(max(along + d, 0)).coords[0] for d in (-1e-6, 1e-6))
    normal = np.array([by - ay, ax - bx]) / math.hypot(by - ay, ax - bx)
    return -normal * np.sign(normal @ way)


def expected_views(things, me, mirror, sensor):
    """Colours, depths and tags, by cutting each ray with each (tag, geometry, height, colour)."""
    width, height, length, eye = sensor.width, sensor.height, sensor.length, sensor.eye_height
    focal = width / 2 / math.tan(math.radians(sensor.fov_degrees) / 2)

    def axes(angle):
        cos, sin = math.cos(angle), math.sin(angle)
        return np.array([(cos, sin), (-sin * mirror, cos * mirror)])

    heading = me.angle if sensor.rotate else 0
    origin = me.position + np.array(sensor.offset) @ axes(heading)
    ahead, left = axes(heading + mirror * math.radians(sensor.direction_degrees))
    colors, depths = np.zeros((height, width, 3)), np.ones((height, width, 1))
    tags = np.zeros((height, width, len(TAGS)))
    for u in range(width):
        way = ahead + left * (width / 2 - u - 0.5) / focal
        ray, cuts = shapely.LineString([origin, origin + length * way]), []
        for thing in things:
            for part in shapely.get_parts(ray.intersection(thing[1])):
                ends = (shapely.get_coordinates(part) - origin) @ ahead
                cuts += [(ends.min(), ends.max(), thing)] if len(ends) else []
        normals = {}
        for v in range(height):
            rise = (height / 2 - v - 0.5) / focal
            best, hit, rivals = min(-eye / rise if rise < 0 else math.inf, length), None, []
            for enter, leave, thing in cuts:
                above = eye + rise * enter > thing[2]
                if above and rise >= 0:
                    continue
                depth = (thing[2] - eye) / rise if above else enter
                tied = hit and abs(depth - best) < 1e-9
                if depth <= leave and (depth < best or tied):
                    rivals = [*rivals, thing[0]] if tied else [thing[0]]
                    best, hit = depth, (thing, above)
            depths[v, u] = best / length
            colors[v, u] = shade(FLOOR, (0, 0, 1), best / length) if rise < 0 else SKY
            if hit:
                (_, geometry, _, color), above = hit
                if not above and best not in normals:
                    normal = normal_of(geometry, origin + best * way, way)
                    normals[best] = (normal[0], normal[1] * mirror, 0)
                colors[v, u] = shade(color, normals.get(best, (0, 0, 1)), best / length)
                tags[v, u, [TAGS.index(tag) for tag in TAGS if tag in rivals][:1]] = 1
    return colors, depths, tags


def assert_views(scene, me, things, sensor, y_down=False):
    colors, depths, tags = three_views(scene, sensor)
    expected = expected_views(things, me, -1 if y_down else 1, sensor)
    np.testing.assert_allclose(depths, expected[1], atol=2e-5)
    np.testing.assert_array_equal(tags, expected[2])
    np.testing.assert_allclose(colors, expected[0], atol=1)
    assert len(np.unique(colors.reshape(-1, 3), axis=0)) > 12
    assert tags.any()


def with_heights(things, me, seed, heights):
    """What would block the view becomes a mat to stand on, or else goes."""
    rng, result = np.random.default_rng(seed), []
    for tag, geometry, handle, color in things:
        own = rng.choice([0, -1, *rng.uniform(0.05, 0.5, 2), 2.5 * rng.random()]) * heights
        if geometry.distance(shapely.Point(me.position)) < 0.8:
            handle.active, own = heights, 0.1
        if heights:
            handle["height"] = own
        if handle.active:
            result.append((tag, geometry, own if own > 0 else 1, color))
    return result


@pytest.mark.parametrize("heights", [False, True])
@pytest.mark.parametrize("seed", range(8))
def test_every_pixel_agrees_with_shapely(seed, heights):
    scene, me, things = random_scene(seed, count=30, y_down=seed % 2 == 1)
    sensor = FirstPersonSensor(9, width=27, height=20 + seed % 3, fov_degrees=(90, 130)[seed > 5])
    if seed % 4 > 1:
        sensor = replace(sensor, offset=(-0.3, 0.2), direction_degrees=40, rotate=seed < 4)
    if heights and seed % 3 == 0:
        sensor = replace(sensor, eye_height=1.7)
    assert_views(scene, me, with_heights(things, me, seed, heights), sensor, seed % 2 == 1)


@pytest.mark.parametrize("wrap", [False, True])
def test_seams_and_edges_agree_with_shapely(wrap):
    edges = {"wrap": True} if wrap else {"edge": "a"}
    scene, me, things = random_scene(
        11, count=5, side=4, bounds=((-4, -3), (4, 3)), tags=TAGS, **edges
    )
    things = with_heights(things, me, 0, True)
    if wrap:
        shifts = [(8 * x, 6 * y) for x in range(-2, 3) for y in range(-3, 4)]
        things = [(t, affinity.translate(g, *s), h, c) for t, g, h, c in things for s in shifts]
    else:
        outside = shapely.box(-99, -99, 99, 99) - shapely.box(-4, -3, 4, 3)
        things.insert(0, ("a", outside, 1, tag_color("a")))
    for eye in (0.5, 1.6):
        assert_views(scene, me, things, FirstPersonSensor(9, width=21, height=16, eye_height=eye))


def test_a_wall_by_arithmetic():
    scene, _ = scene_with_observer()
    scene.add_box((2.5, 50), (1, 100), tag="a", color=RED)  # It covers the left half.
    colors, depths, tags = three_views(scene, FirstPersonSensor(10, width=8, height=8), ["a"])
    floor = [0.4, 0.4 / 3, 0.4 / 5, 0.4 / 7]
    np.testing.assert_allclose(depths[:, 0, 0], [1, 1, 1, 0.2, 0.2, *floor[1:]], rtol=1e-6)
    np.testing.assert_allclose(depths[:, 7, 0], [1, 1, 1, 1, *floor], rtol=1e-6)
    assert np.argwhere(tags).tolist() == [[v, u, 0] for v in (3, 4) for u in range(4)]
    assert colors[0, 0].tolist() == list(SKY)
    assert colors[3, 0].tolist() == [106, 0, 0]


def test_a_low_shape_does_not_hide_a_tall_one_and_ignored_ones_hide_nothing():
    scene, _ = scene_with_observer()
    scene.add_segment((1, -9), (1, 9), tag="a")["height"] = 0.5
    scene.add_segment((2, -9), (2, 9), tag="b")
    scene.add_segment((4, -9), (4, 9), tag="c")["height"] = 3.2
    sensor = FirstPersonSensor(5, width=8, height=8, output="tags", tags=TAGS)
    assert (sense(scene, sensor)[:, 3] @ (1, 2, 3)).tolist() == [0, 3, 3, 2, 1, 1, 0, 0]
    through = sense(scene, replace(sensor, tags=["c"], ignore=["a", "b"]))
    assert through[:, 3, 0].tolist() == [0, 1, 1, 1, 1, 0, 0, 0]


def test_the_four_faces_of_a_box_differ_and_fade():
    def face(angle, distance):
        way = np.array([math.cos(angle), math.sin(angle)])
        scene, _ = scene_with_observer(-distance * way, angle)
        scene.add_box((0, 0), (1, 1), color=RED)
        return int(sense(scene, FirstPersonSensor(10, width=1, height=1))[0, 0, 0])

    assert np.diff(sorted(face(k * math.pi / 2, 2) for k in range(4))).min() > 15
    assert face(0, 2) > face(0, 4) + 10


def test_of_equally_near_shapes_the_later_or_the_first_listed_shows():
    scene, _ = scene_with_observer(angle=0.1)
    scene.add_segment((2, -9), (2, 9), tag="a", color=RED)
    scene.add_segment((2, -9), (2, 9), tag="b", color=GREEN)
    for listed in (["a", "b"], ["b", "a"]):
        colors, _, tags = three_views(scene, FirstPersonSensor(9, width=9, height=1), listed)
        assert (tags == (1, 0)).all() and colors[..., 1].all()


def test_each_world_has_its_own_heights_and_sizes():
    def build(worlds, heights, radii):
        scene = Scene(worlds=worlds)
        scene.add_observer(scene.add_circle((0, 0), 0.1))
        post = scene.add_circle((2, 0), 1, color=RED)
        post["height"], post.radius = heights, radii
        sensor = FirstPersonSensor(9, width=16, height=16)
        return vector.SensorObservation(Batch(worlds, scene=scene), sensor).reset()[0]

    heights, radii = [0.2, 0, 3], [0.5, 0.9, 0.3]
    for picture, height, radius in zip(build(3, heights, radii), heights, radii, strict=True):
        np.testing.assert_array_equal(picture, build(1, height, radius)[0])


def test_a_broad_phase_changes_nothing():
    scene, _, _ = random_scene(2, count=300, side=40, kinds=4)
    suite = SensorSuite(FirstPersonSensor(15, width=32, height=8), scene=scene)
    first = suite.reset()
    for _ in range(3):
        np.testing.assert_array_equal(suite.step(), first)
    assert scene._store.t.cell_size


def test_tiles_and_heights_of_plain_data():
    world = {"me": (1.5, 1.5), "map": np.ones((3, 6), int), "posts": [{"at": (3, 1.2), "h": 0.2}]}
    world["map"][1, 1:5] = 0
    posts = Circles("info.posts", 0.2, position=".at", features={"height": ".h"})
    adapter = PygameScene(Circles("info.me", 0.1), {"a": Tiles("info.map", 1, 1), "b": posts})
    scene, _ = scene_with_observer((1.5, 1.5), y_down=True)
    scene.add_bitmap(world["map"] > 0, 1, tag="a")
    scene.add_circle((3, 1.2), 0.2, tag="b")["height"] = 0.2
    sensor = FirstPersonSensor(9, width=24, height=24)
    found = SensorSuite(sensor, scene=adapter).reset(info=world)
    np.testing.assert_array_equal(found, sense(scene, sensor))


@pytest.mark.parametrize("kind", ADAPTED)
def test_each_adapter_gives_the_view_of_a_scene(kind):
    sensor = FirstPersonSensor(90, width=40, height=20, eye_height=4, shape_height=9)
    views = []
    for stage in (SceneStage, kind):
        sensors = [sensor, replace(sensor, output="depth", name="depth")]
        env = SensorObservation(Theatre(kind=stage, script=scatter), sensors, scene=stage.adapter())
        views.append(env.reset(seed=1)[0])
    np.testing.assert_allclose(views[1]["depth"], views[0]["depth"], atol=1e-5)
    np.testing.assert_allclose(views[1]["view"], views[0]["view"].astype(int), atol=1)
    assert (views[0]["depth"][9] < 1).sum() > 5


def test_a_shape_on_the_observer_warns_once():
    info = {"me": (1, 1), "crates": [{"at": (1, 1)}]}
    crates = Boxes("info.crates", size=(1, 1), position=".at")
    adapter = PygameScene(Circles("info.me", 0.1), {"a": crates})
    suite = SensorSuite(FirstPersonSensor(9, output="depth"), scene=adapter)
    with pytest.warns(UserWarning, match="'a' sits exactly on the observer"):
        assert not suite.reset(info=info).any()
    with warnings.catch_warnings(action="error"):
        suite.step(info=info)


def test_the_image_options_apply():
    scene, _, _ = random_scene(3)
    sensor = FirstPersonSensor(12, width=20, height=10)
    plain = list(three_views(scene, sensor))
    for first, last in zip(
        three_views(scene, replace(sensor, channels_first=True)), plain, strict=True
    ):
        np.testing.assert_array_equal(first, last.transpose(2, 0, 1))
    grey = sense(scene, replace(sensor, grayscale=True, dtype="float32"))
    np.testing.assert_allclose(grey, plain[0].mean(axis=2, keepdims=True) / 255, atol=1e-6)
    assert [it.dtype for it in plain] == [np.uint8, np.float32, np.float32]


@pytest.mark.parametrize("output", ["color", "depth"])
def test_a_pickled_suite_goes_on_reading(output):
    scene, me, _ = random_scene(3)
    sensor = FirstPersonSensor(12, width=8, height=8, output=output)
    suite = SensorSuite(sensor, scene=scene)
    suite.reset()
    me.angle += 1
    np.testing.assert_array_equal(pickle.loads(pickle.dumps(suite)).step(), sense(scene, sensor))


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"output": "colour"}, "output must be .*'color'"),
        ({"output": "tags"}, "needs one or more tags"),
        ({"tags": ["a"]}, "tags needs output='tags', found 'color'"),
        ({"output": "depth", "grayscale": True}, "grayscale needs output='color'"),
        ({"output": "tags", "tags": ["a"], "ignore": ["a"]}, "both tags and ignore"),
        ({"fov_degrees": 180}, "fov_degrees must be at most 179"),
        ({"eye_height": 0}, "eye_height must be above 0"),
        ({"width": 10**5, "height": 10**5}, "its RGB picture"),
        ({"offset": (0, 0, 1)}, "needs a 3-D scene"),
    ],
)
def test_bad_settings_are_refused(options, message):
    with pytest.raises(ValueError, match=f"FirstPersonSensor 'view'.*{message}"):
        SensorSuite(FirstPersonSensor(5, **options), scene=scene_with_observer()[0])


def test_a_mujoco_model_of_the_same_world_gives_the_same_views():
    mujoco = pytest.importorskip("mujoco")
    model = mujoco.MjModel.from_xml_string("""<mujoco><worldbody>
        <geom type="plane" size="0 0 1"/>
        <geom name="a" type="box" pos="2 .7 .15" size=".4 .5 .15" euler="0 0 30" rgba="1 0 0 1"/>
        <geom name="b" type="cylinder" pos="4 1 1" size="0.8 1" rgba="0 1 0 1"/>
        <body name="me" pos="0 0 0.2"><geom size="0.1"/></body>
    </worldbody></mujoco>""")
    data = mujoco.MjData(model)
    mujoco.mj_forward(model, data)
    scene, _ = scene_with_observer()
    box = scene.add_box((2, 0.7), (0.8, 1), tag="a", color="red")
    box.angle, box["height"] = math.pi / 6, 0.3
    scene.add_circle((4, 1), 0.8, tag="b", color="lime")["height"] = 2
    sensor = FirstPersonSensor(9, width=40, height=30, direction_degrees=10, offset=(0.2, 0.1))
    colors, depths, tags = three_views(scene, sensor, ["a", "b"])

    solid = {"scene": MujocoScene("me", {"a": "a", "b": "b"}), "env": SimpleNamespace(data=data)}
    found = list(
        three_views(sensor=replace(sensor, offset=(0.2, 0.1, 0.3)), tags=["a", "b"], **solid)
    )
    np.testing.assert_allclose(found[1], depths, atol=1e-6)
    np.testing.assert_array_equal(found[2], tags)
    on_shapes = tags.any(axis=2)
    np.testing.assert_allclose(found[0][on_shapes], colors[on_shapes].astype(int), atol=1)
    assert tags.sum(axis=(0, 1)).min() > 20
    with pytest.raises(ValueError, match="eye_height needs a 2-D scene"):
        SensorSuite(replace(sensor, eye_height=1), **solid)


def test_a_real_camera_may_stand_for_one_in_3d():
    sensor = FirstPersonSensor(3, width=1, height=2, output="depth", offset=(0, 0, 1))
    reading = SensorSuite(sensor, supplied=["view"]).reset(readings={"view": [[[np.inf]], [[0.5]]]})
    assert reading.ravel().tolist() == [1, 0.5]

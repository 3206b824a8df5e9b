"""Height scans and first-person pictures, against mj_ray for every cell and pixel."""

import copy
import math
from types import SimpleNamespace

import mujoco
import numpy as np
import pytest

from sensorgym.scene import MujocoScene
from sensorgym.scene.hits import QueryResults
from sensorgym.scene.lighting import SKY
from sensorgym.scene.tags import MISSED, UNLISTED, TagFilter
from sensorgym.scene.world3d import Pinhole
from sensorgym.sensors import BodySensor, HeightScanSensor, LidarSensor, SensorSuite
from sensorgym.sources.roster import Roster
from sensorgym.sources.step_inputs import StepInputs
from tests.scene.adapters.test_mujoco_rays import KINDS, VISUAL, load

# A prism with a notch, so that it differs from its convex hull.
NOTCHED = """<mesh name="m"
vertex="0 0 0  1.5 0 0  .4 .4 0  0 1.5 0  0 0 1  1.5 0 1  .4 .4 1  0 1.5 1"
face="0 2 1  0 3 2  4 5 6  4 6 7  0 1 5  0 5 4  1 2 6  1 6 5  2 3 7  2 7 6  3 0 4  3 4 7"/>"""
FIELDS = """<hfield name="h" nrow="9" ncol="14" size="5 4 1.5 1"/>
<hfield name="small" nrow="3" ncol="2" size="1 1.5 0.7 0.2"/>"""
needs_exact_rays = pytest.mark.skipif(
    mujoco.__version__.startswith("3."), reason="an old mj_ray errs on some rays at height fields"
)


def suite(data, sensor, observer="a", tags=None, **options):
    scene = MujocoScene(observer, tags or {}, **options)
    return SensorSuite(sensor, env=SimpleNamespace(data=data), scene=scene)


def look(data, eye, observer="a", tags=None, listed=(), ignored=()):
    """The depth, geom, slot and colour of each pixel."""
    inputs = StepInputs(SimpleNamespace(data=data), None, None, Roster(1))
    scene, shape = MujocoScene(observer, tags or {})._bind(inputs, "test"), (eye.height, eye.width)
    hits, colors = QueryResults.empty(1, math.prod(shape)), np.zeros((1, *shape, 3), np.uint8)
    scene.refresh()
    scene.look(eye, TagFilter(listed, ignored), hits, colors)
    return *(field.reshape(shape) for field in hits), colors[0]


def random_scene(seed):
    """Every kind of geom, turned at random, about a robot with a site and a camera."""
    rng = np.random.default_rng(seed)

    def numbers(low, high):
        return " ".join(map(str, rng.uniform(low, high, 3)))

    def geom(kind, extra=""):
        way = rng.normal(size=3) * (1, 1, 0.4)
        at = " ".join(map(str, way / np.linalg.norm(way) * rng.uniform(2.8, 5)))
        shape = {"mesh": 'mesh="m"', "hfield": 'hfield="small"'}.get(kind)
        shape = shape or f'size="{numbers(0.2, 0.9)}"'
        return f'<geom type="{kind}" {shape} pos="{at}" euler="{numbers(0, 360)}" {extra}/>'

    def pose():
        return f'pos="{numbers(-0.2, 0.2)}" euler="{numbers(0, 360)}"'

    bodies = f'<geom type="plane" size="0 6 1" pos="0 0 -4.5" euler="3 -4 0" {VISUAL}/>'
    bodies += f'<geom type="hfield" hfield="h" pos="2 0 -4" euler="0 0 {rng.uniform(0, 360)}"/>'
    bodies += "".join(geom(kind) for kind in 5 * [*KINDS, "hfield"])
    bodies += "".join(geom(kind, 'rgba="1 1 1 0"') for kind in KINDS)
    bodies += f'<body name="glass">{"".join(map(geom, KINDS))}</body>'
    bodies += f'<body name="a" {pose()}><geom size="1"/><site name="s" {pose()}/>'
    bodies += f'<camera name="c" {pose()}/>{geom("mesh")}</body>'
    data = load(bodies, NOTCHED + FIELDS)
    data.model.hfield_data[:] = rng.random(data.model.nhfielddata)
    return data


def frame(data, observer, rotate):
    """The observer's position, and its ahead, left and up as columns."""
    it = {"a": data.body, "s": data.site, "c": data.camera}[observer](observer)
    axes = it.xmat.reshape(3, 3)
    if observer == "c":
        axes = np.column_stack([-axes[:, 2], -axes[:, 0], axes[:, 1]])
    if rotate == "yaw":
        axes = about_z(math.atan2(axes[1, 0], axes[0, 0]))
    return it.xpos, axes if rotate else np.eye(3)


def about_z(angle):
    cos, sin = math.cos(angle), math.sin(angle)
    return np.array([[cos, -sin, 0], [sin, cos, 0], [0, 0, 1]])


def by_mj_ray(data, starts, ways):
    """Each ray's distance and geom, from a copy of the model in which the unseen is clear."""
    model, geom, found = copy.copy(data.model), np.zeros(1, np.int32), []
    for name in ("a", "glass"):
        model.geom_rgba[model.geom_bodyid == model.body(name).id, 3] = 0
    for start, way in zip(*np.broadcast_arrays(starts, ways), strict=True):
        far = mujoco.mj_ray(model, data, start.copy(), way.copy(), None, 1, -1, geom)
        found.append((far if far >= 0 else np.inf, geom[0]))
    return np.array(found).T


@needs_exact_rays
@pytest.mark.parametrize("rotate", [True, False, "yaw"])
@pytest.mark.parametrize("observer", "asc")
def test_every_pixel_agrees_with_mj_ray(observer, rotate):
    seen = set()
    for seed in range(3):
        data, turn, offset = random_scene(seed), 2.0 * seed, (0.2, -0.1, 0.15)
        eye = Pinhole(offset, (math.cos(turn), math.sin(turn)), rotate, 45, 38, 11 + 6.1 * seed, 5)
        depths, geoms, *_ = look(data, eye, observer, {"glass": "glass"}, (), ("glass",))
        position, axes = frame(data, observer, rotate)
        v, u = np.indices(depths.shape).reshape(2, -1) + 0.5
        ways = np.column_stack([np.full(len(u), eye.focal), eye.width / 2 - u, eye.height / 2 - v])
        ways /= np.linalg.norm(ways, axis=1)[:, None]
        far, hit = by_mj_ray(data, position + axes @ offset, ways @ (axes @ about_z(turn)).T)
        expected = np.minimum(far * ways[:, 0] / eye.length, 1)
        np.testing.assert_allclose(depths.ravel(), expected, atol=2e-6)
        assert geoms.ravel().tolist() == np.where(expected < 1, hit, -1).tolist()
        seen.update(data.model.geom_type[geoms[geoms >= 0]].tolist())
    assert seen >= set(range(1, 8))


@needs_exact_rays
@pytest.mark.parametrize("rotate", [True, False])
@pytest.mark.parametrize("observer", "asc")
def test_every_cell_agrees_with_mj_ray(observer, rotate):
    seen = set()
    for seed in range(3):
        data = random_scene(seed + 10)
        mount = {"offset": (0.3, -0.2), "direction_degrees": 50 * seed, "rotate": rotate}
        sensor = HeightScanSensor(37, 30, (0.4, 0.5), 7, ignore=["glass"], **mount)
        heights = suite(data, sensor, observer, {"glass": "glass"}).reset()
        position, axes = frame(data, observer, "yaw")
        axes = axes if rotate else about_z(math.pi / 2)
        v, u = np.indices((37, 30)).reshape(2, -1)
        cells = np.column_stack([(18 - v) * 0.4, (14.5 - u) * 0.5, np.full(len(u), 7)])
        starts = position + (cells @ about_z(math.radians(50 * seed)).T + (0.3, -0.2, 0)) @ axes.T
        far, hit = by_mj_ray(data, starts, np.array([0, 0, -1.0]))
        np.testing.assert_allclose(heights.ravel(), np.maximum(7 - far, -7), atol=1e-5)
        seen.update(data.model.geom_type[hit[hit >= 0].astype(int)].tolist())
        assert heights.shape == (37, 30, 1) and heights.min() == -7
    assert seen == set(range(8))


def test_ahead_is_up_and_left_is_left_however_the_robot_leans():
    step = '<geom type="box" size=".4 .4 .3" pos="-1 1 0"/><geom type="plane" size="0 0 1"/>'
    data = load(
        f'{step}<body name="a" pos="0 0 1" euler="0 0 90"><freejoint/><geom size=".2"/></body>'
    )
    scan, expected = suite(data, HeightScanSensor(3, 3, 1, 2)), np.full((3, 3), -1.0)
    expected[0, 0] = -0.7
    np.testing.assert_allclose(scan.reset()[..., 0], expected, atol=1e-6)
    for lean in ([0.5, 0, 0], [0, 1, 0], [0, math.pi / 2, 0]):  # At last it faces down.
        data.qpos[3:] = [math.sqrt(0.5), 0, 0, math.sqrt(0.5)]
        mujoco.mju_quatIntegrate(data.qpos[3:], lean, 1)
        mujoco.mj_forward(data.model, data)
        np.testing.assert_allclose(scan.step()[..., 0], expected, atol=1e-6)


@pytest.mark.parametrize(
    "tall",
    [
        'type="box" size="1 1 9"',
        'type="mesh" mesh="tall" pos="-.2 -.2 -5"',
        'type="hfield" hfield="h" pos="0 0 -.5"',
    ],
)
def test_what_rises_beyond_the_reach_reads_as_the_top(tall):
    assets = NOTCHED.replace('name="m"', 'name="tall" scale="1 1 12"') + FIELDS
    data = load(
        f'<geom {tall}/><geom type="plane" size="0 0 1" pos="0 0 -.4"/><body name="a"/>', assets
    )
    data.model.hfield_data[:] = 1
    assert suite(data, HeightScanSensor(1, 1, 1, 0.5)).reset() == 0.5


def test_cells_on_the_edges_of_triangles_and_changes_in_place():
    data = load('<geom type="hfield" hfield="h"/><body name="a" pos="0 0 2"/>', FIELDS)
    scan = suite(data, HeightScanSensor(9, 14, (1, 10 / 13 - 1e-12), 3, rotate=False))
    for top in (1, 2):
        data.model.hfield_data[:] = top * np.random.default_rng(0).random(data.model.nhfielddata)
        expected = 1.5 * data.model.hfield_data[: 9 * 14].reshape(9, 14)[::-1] - 2
        np.testing.assert_allclose(scan.reset()[..., 0], expected, atol=1e-6)


def test_an_sdf_is_seen_by_its_mesh():
    plugin = 'plugin="mujoco.sdf.torus"'
    radii = '<config key="radius1" value="1"/><config key="radius2" value="0.5"/>'
    data = load(
        '<body name="a"/><geom type="sdf" mesh="t" pos="0 0 -2"><plugin instance="t"/></geom>',
        '<mesh name="t"><plugin instance="t"/></mesh>',
        f'<extension><plugin {plugin}><instance name="t">{radii}</instance></plugin></extension>',
    )
    heights = suite(data, HeightScanSensor(1, 3, 1, 3)).reset().ravel()
    assert heights == pytest.approx([-1.5, -3, -1.5], abs=0.01)


def test_colours_tell_geoms_faces_and_distances_apart():
    data = load(
        '<body name="a" pos="0 0 2"/><geom type="plane" size="0 0 1" material="green"/>'
        '<geom name="box" type="box" size="1 1 .5" pos="4 0 .5" euler="0 0 40" rgba="1 0 0 1"/>'
        '<geom size=".5" pos="3 2 2" material="green" rgba="0 0 1 1"/>',
        '<material name="green" rgba="0 1 0 1"/>',
    )
    eye = Pinhole((0, 0, 0), (1, 0), True, 64, 64, 32, 20)
    depths, geoms, slots, colors = look(data, eye, "a", {"box": "box"}, ("box",))
    assert (colors[geoms == -1] == SKY).all()
    for geom, channel, slot in ((0, 1, UNLISTED), (1, 0, 0), (2, 2, UNLISTED)):
        assert ((colors[geoms == geom] > 0) == (np.arange(3) == channel)).all()
        assert set(slots[geoms == geom].tolist()) == {slot}
    assert set(slots[geoms == -1].tolist()) == {MISSED}
    floor = colors[geoms[:, 0] == 0, 0, 1].astype(int)
    assert (np.diff(floor) >= 0).all() and floor[-1] > floor[0] + 50
    unfaded = np.sort(colors[geoms == 1, 0] / (1 - 0.6 * depths[geoms == 1]))
    assert (np.diff(unfaded) > 5).sum() == 2  # It shows its top and two sides.


def test_a_mesh_and_a_height_field_are_lit_like_the_box_that_they_match():
    corners = " ".join(f"{x} {y} {z}" for x in (-1, 1) for y in (-2, 2) for z in (-0.5, 0.5))
    assets = (
        f'<mesh name="m" vertex="{corners}"/><hfield name="h" nrow="3" ncol="3" size="1 2 .5 .5"/>'
    )
    pictures = []
    for shape in ('type="box" size="1 2 .5"', 'type="mesh" mesh="m"', 'type="hfield" hfield="h"'):
        data = load(f'<body name="a"/><geom {shape} pos="4 0 -2" euler="10 5 40"/>', assets)
        data.model.hfield_data[:] = 1
        pictures.append(look(data, Pinhole((0, 0, 0), (1, 0), True, 32, 32, 12, 9))[3].astype(int))
    assert len(np.unique(pictures[0][..., 0])) > 20
    assert abs(np.diff(pictures, axis=0)).max() <= 1


@pytest.mark.parametrize(
    "sensor", [BodySensor(["angular_velocity"]), LidarSensor(2, 5, features=["relative_velocity"])]
)
def test_a_tracking_camera_has_no_velocity(sensor):
    data = load('<body><camera name="a" mode="track" pos="0 -1 0"/></body>')
    assert suite(data, BodySensor(["position"])).reset().tolist() == [0, -1, 0]
    with pytest.raises(ValueError, match="only in the mode 'fixed', found 'a'"):
        suite(data, sensor)
    with pytest.raises(ValueError, match="only in the mode 'fixed'"):
        suite(data, sensor, lambda step: "a").reset()

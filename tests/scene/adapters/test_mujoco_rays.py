"""MujocoScene against mj_ray on random scenes, with visual geoms and geoms to leave out."""

import copy
from concurrent.futures import ThreadPoolExecutor
from types import SimpleNamespace

import mujoco
import numpy as np
import pytest

from sensorgym.scene import MujocoScene
from sensorgym.sensors import LidarSensor, SensorSuite

KINDS = ["sphere", "capsule", "ellipsoid", "cylinder", "box", "mesh"]
VISUAL = 'contype="0" conaffinity="0"'
PITCHES, RAYS, LENGTH = [-80, -45, -10, 0, 20, 70], 40, 10
ASSETS = """<mesh name="m" vertex="0 -1 -1  0 1 -1  0 0 2  1 0 0"/>
<hfield name="h" nrow="4" ncol="4" size="4 4 2 1"/>"""


def load(bodies, assets="", head=""):
    model = mujoco.MjModel.from_xml_string(
        f"<mujoco>{head}<asset>{assets}</asset><worldbody>{bodies}</worldbody></mujoco>"
    )
    mujoco.mj_forward(model, data := mujoco.MjData(model))
    return data


def lidar(data, sensor, observer="a", tags=None):
    scene = MujocoScene(observer, tags or {})
    return SensorSuite(sensor, env=SimpleNamespace(data=data), scene=scene)


def random_scene(seed, meshes):
    rng, kinds = np.random.default_rng(seed), KINDS if meshes else KINDS[:-1]

    def numbers(low, high):
        return " ".join(map(str, rng.uniform(low, high, 3)))

    def geom(extra=""):
        kind = rng.choice(kinds)
        shape = 'mesh="m"' if kind == "mesh" else f'size="{numbers(0.2, 0.9)}"'
        pose = f'pos="{numbers(-1.2, 1.2)}" euler="{numbers(0, 360)}"'
        return f'<geom type="{kind}" {shape} {pose} group="{rng.integers(6)}" {extra}/>'

    def body(name=""):
        way = rng.normal(size=3)
        at = " ".join(map(str, way / np.linalg.norm(way) * rng.uniform(4.5, 9)))
        geoms = geom() + geom(VISUAL) + geom('rgba="1 1 1 0"')
        return f'<body {name} pos="{at}" euler="{numbers(0, 360)}">{geoms}</body>'

    bodies = f'<geom type="plane" size="0 6 1" pos="0 0 -6" {VISUAL}/>'
    bodies += '<geom type="hfield" hfield="h" pos="2 0 -5"/>' * meshes
    bodies += f'<body name="a" euler="{numbers(0, 360)}">{geom()}{body()}{body()}</body>'
    bodies += body('name="glass"') + "".join(body() for _ in range(12))
    data = load(bodies, ASSETS * meshes)
    data.model.hfield_data[:] = rng.random(data.model.nhfielddata)
    return data


def by_mj_ray(data, hidden=()):
    """The lidar's fractions, from a copy of the model where what it must not see is clear."""
    model, found = copy.copy(data.model), []
    for name in ("a", *hidden):
        model.geom_rgba[model.body_rootid[model.geom_bodyid] == model.body(name).id, 3] = 0
    for pitch in np.radians(PITCHES):
        for turn in np.linspace(0, 2 * np.pi, RAYS, endpoint=False):
            way = [np.cos(pitch) * np.cos(turn), np.cos(pitch) * np.sin(turn), np.sin(pitch)]
            way = data.body("a").xmat.reshape(3, 3) @ way
            hit = mujoco.mj_ray(model, data, np.zeros(3), way, None, 1, -1, np.zeros(1, np.int32))
            found.append(min(hit / LENGTH, 1) if hit >= 0 else 1)
    return np.array(found)


def ours_and_theirs(seed, meshes):
    data = random_scene(seed, meshes)
    sensor = LidarSensor(RAYS, LENGTH, pitch_degrees=PITCHES, ignore=["glass"])
    return lidar(data, sensor, tags={"glass": "glass"}).reset(), by_mj_ray(data, ["glass"])


@pytest.mark.parametrize("meshes", [False, True])
@pytest.mark.parametrize("seed", range(4))
def test_agrees_with_mj_ray(seed, meshes):
    ours, theirs = ours_and_theirs(seed, meshes)
    assert 0.1 < np.mean(theirs < 1) < 1
    np.testing.assert_allclose(ours, theirs, atol=1e-6)


def test_a_visual_geom_beside_a_colliding_one():
    box = f'<geom type="box" size=".5 .5 .5" pos="3 0 0" {VISUAL}/>'
    data = load(f'<body name="a"/><body>{box}<geom size=".1" pos="0 5 0"/></body>')
    assert lidar(data, LidarSensor(1, 10)).reset() == pytest.approx(0.25)


def test_a_model_that_is_changed_in_place_is_read_at_once():
    data = load('<body name="a"/><geom size="1" pos="5 0 0" material="m"/>', '<material name="m"/>')
    suite = lidar(data, LidarSensor(1, 10))
    assert suite.reset() == pytest.approx(0.4)
    data.model.geom_size[0, 0] = 3
    assert suite.step() == pytest.approx(0.2)
    data.model.mat_rgba[0, 3] = 0
    assert suite.step() == 1


def test_an_sdf_behind_the_own_body():
    plugin = 'plugin="mujoco.sdf.torus"'
    radii = '<config key="radius1" value="1"/><config key="radius2" value="0.5"/>'
    data = load(
        '<body name="a"><geom size="0.5"/></body>'
        '<geom type="sdf" mesh="t" pos="4 0 0"><plugin instance="t"/></geom>',
        '<mesh name="t"><plugin instance="t"/></mesh>',
        f'<extension><plugin {plugin}><instance name="t">{radii}</instance></plugin></extension>',
    )
    assert lidar(data, LidarSensor(2, 10)).reset() == pytest.approx([0.25, 1], abs=1e-3)


def test_threads_that_share_a_model_never_see_it_change():
    bodies = '<body name="a"><geom size="1" group="2"/></body>'
    model = load(bodies + '<body name="b" pos="4 0 0"><geom size="2" group="3"/></body>').model

    def run(observer):
        mujoco.mj_forward(model, data := mujoco.MjData(model))
        suite = lidar(data, LidarSensor(2000, 10), observer)
        suite.reset()
        return {(suite.step().min().round(4), *model.geom_group.tolist()) for _ in range(300)}

    with ThreadPoolExecutor(2) as pool:
        a, b = pool.map(run, "ab")
    assert (a, b) == ({(np.float32(0.2), 2, 3)}, {(np.float32(0.3), 2, 3)})

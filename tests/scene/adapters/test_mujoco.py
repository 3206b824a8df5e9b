"""MujocoScene against arithmetic and MuJoCo's single ray cast."""

import json

import gymnasium as gym
import mujoco
import numpy as np
import pytest

from sensorgym.scene import MujocoScene
from sensorgym.scene.colors import tag_color
from sensorgym.sensors import CameraSensor, LidarSensor, RawSensor, RayPerceptionSensor
from sensorgym.wrappers import SensorObservation, parallel, vector
from tests.scene.adapters.stages import Batch, Holder, Troupe

ROOM = """
<geom name="floor" type="plane" size="0 0 1" pos="500 0 0"/>
<geom name="wall" type="box" size="1 9 9" pos="9 0 0" group="3"/>
<body name="a" pos="0 0 2"><freejoint/><geom size="0.5"/>
  <body name="head" pos="1 0 0"><joint/><geom size="0.3"/></body></body>
<body name="b" pos="0 4 2" euler="0 0 -90"><freejoint/><geom size="1"/></body>
<body name="tree" pos="-5 0 0"><geom name="trunk" size="0.2"/>
  <body pos="0 0 2"><geom type="box" size="1 1 1"/></body></body>
"""
TAGS = {"floor": "floor", "wall": "wall", "plant": "tree", "robot": ["a", "b"]}
SCENE = MujocoScene("a", TAGS)


def load(bodies=ROOM):
    model = mujoco.MjModel.from_xml_string(f"<mujoco><worldbody>{bodies}</worldbody></mujoco>")
    data = mujoco.MjData(model)
    mujoco.mj_forward(model, data)
    return data


def read(sensor, scene=SCENE, data=None):
    return SensorObservation(Holder(data=data or load()), sensor, scene=scene).reset()[0]


def test_tags_and_own_tree():
    rays = RayPerceptionSensor(list(TAGS), 10, rays_per_direction=2, max_degrees=180)
    ahead, right, left, behind, _ = read(rays).reshape(5, 6)
    assert ahead == pytest.approx([0, 1, 0, 0, 0, 0.8])
    assert right == pytest.approx([0, 0, 0, 0, 1, 1])
    assert left == pytest.approx([0, 0, 0, 1, 0, 0.3])
    assert behind == pytest.approx([0, 0, 1, 0, 0, 0.4])


@pytest.mark.parametrize(
    ("observer", "mount", "fractions"),
    [
        ("a", {"pitch_degrees": [-90, -30, 90]}, [0.2, 0.4, 1]),
        ("a", {"pitch_degrees": -90, "offset": (2, 0, 1)}, [0.3]),
        ("a", {"ignore": ["wall"]}, [1]),
        ("head", {"direction_degrees": 180}, [0.5]),
        ("b", {}, [0.35]),
        ("b", {"rotate": False}, [0.8]),
        ("b", {"offset": (0, 3), "direction_degrees": 90}, [0.5]),
    ],
)
def test_mounts(observer, mount, fractions):
    assert read(LidarSensor(1, 10, **mount), MujocoScene(observer, TAGS)) == pytest.approx(
        fractions
    )


SOLIDS = ["sphere", "capsule", "ellipsoid", "cylinder", "box"]


@pytest.mark.parametrize(("kind", "top"), list(zip(SOLIDS, [1, 3, 3, 2, 3], strict=True)))
def test_a_ray_that_starts_inside_hits_at_0(kind, top):
    data = load(f'<geom type="{kind}" size="1 2 3" euler="0 90 0"/><body name="a"/>')
    for x, fraction in ((top - 0.01, 0), (top + 0.01, 1)):
        assert read(LidarSensor(1, 10, offset=(x, 0)), MujocoScene("a", {}), data) == fraction


@pytest.mark.parametrize("seed", range(8))
def test_agrees_with_mj_ray(seed):
    rng = np.random.default_rng(seed)

    def numbers(low, high):
        return " ".join(map(str, rng.uniform(low, high, 3)))

    def geom(kind):
        pose = f'pos="{numbers(-1, 1)}" euler="{numbers(0, 360)}"'
        return f'<geom type="{kind}" size="{numbers(0.2, 1)}" {pose}/>'

    bodies = (
        f'<geom type="plane" size="0 0 1" pos="0 0 -6"/><body name="a" euler="{numbers(0, 360)}"/>'
    )
    for i in range(30):
        way = rng.normal(size=3)
        at = " ".join(map(str, way / np.linalg.norm(way) * rng.uniform(4, 8)))
        geoms = geom(SOLIDS[i % 5]) + geom(SOLIDS[i % 3]) * (i % 2)
        bodies += f'<body pos="{at}" euler="{numbers(0, 360)}">{geoms}</body>'
    data, pitches = load(bodies), [-80, -45, 0, 20, 70]
    theirs = []
    for pitch in np.radians(pitches):
        for turn in np.linspace(0, 2 * np.pi, 60, endpoint=False):
            way = [np.cos(pitch) * np.cos(turn), np.cos(pitch) * np.sin(turn), np.sin(pitch)]
            way = data.body("a").xmat.reshape(3, 3) @ way
            hit = mujoco.mj_ray(
                data.model, data, np.zeros(3), way, None, 1, -1, np.zeros(1, np.int32)
            )
            theirs.append(min(hit / 10, 1) if hit >= 0 else 1)
    assert 0.2 < np.mean(np.less(theirs, 1)) < 1
    ours = read(LidarSensor(60, 10, pitch_degrees=pitches), MujocoScene("a", {}), data)
    np.testing.assert_allclose(ours, theirs, atol=1e-6)


def test_height_fields_meshes_and_invisible_geoms():
    model = mujoco.MjModel.from_xml_string("""<mujoco>
      <asset><hfield name="h" nrow="2" ncol="2" size="5 5 2 1"/>
        <mesh name="m" vertex="0 -1 -1  0 1 -1  0 0 2  1 0 0"/></asset>
      <worldbody><geom name="hill" type="hfield" hfield="h"/><body name="a" pos="0 0 4"/>
        <geom name="rock" type="mesh" mesh="m" pos="3 0 4"/>
        <geom size="1" pos="0 0 4" rgba="0 0 0 0"/>
      </worldbody></mujoco>""")
    model.hfield_data[:] = 0.5
    mujoco.mj_forward(model, data := mujoco.MjData(model))
    rays = RayPerceptionSensor(["hill", "rock"], 10, rays_per_direction=0, pitch_degrees=[-90, 0])
    scene = MujocoScene("a", {"hill": "hill", "rock": "rock"})
    env = SensorObservation(Holder(data=data, render_mode="rgb_array"), rays, scene=scene)
    assert env.reset()[0] == pytest.approx([1, 0, 0, 0.3, 0, 1, 0, 0.3], abs=1e-6)
    assert (env.render()[:250] == tag_color("rock")).all(axis=-1).any()


def test_ant_reads_its_height_and_is_left_as_it_was():
    down = LidarSensor(1, 5, pitch_degrees=-90, rotate=False)
    scene = MujocoScene("torso", {"floor": "floor"})
    env = SensorObservation(gym.make("Ant-v5"), [down, RawSensor()], scene=scene)
    bare = gym.make("Ant-v5")
    for each in (env, bare):
        each.reset(seed=0)
    for _ in range(20):
        action = bare.action_space.sample()
        (obs, reward, *_), (state, bare_reward, *_) = env.step(action), bare.step(action)
        assert 5 * obs["lidar"] == pytest.approx(env.unwrapped.data.qpos[2])
        assert (obs["state"] == state).all() and reward == bare_reward
    assert (env.unwrapped.model.geom_group == bare.unwrapped.model.geom_group).all()


def test_vector_rows_and_agents():
    moved = load()
    moved.qpos[0] = 3
    mujoco.mj_forward(moved.model, moved)
    lidar = LidarSensor(1, 10)
    rows = vector.SensorObservation(Batch(2, data=[load(), moved]), lidar, scene=SCENE)
    assert rows.reset()[0].ravel() == pytest.approx([0.8, 0.5])
    for observer in ("{agent}", lambda step: step.agent):
        scene = MujocoScene(observer, TAGS)
        obs = parallel.SensorObservation(Troupe("ab", data=load()), lidar, scene=scene).reset()[0]
        assert [obs["a"].item(), obs["b"].item()] == pytest.approx([0.8, 0.35])


def test_copies_records_a_new_model_and_the_panel(clone):
    record = json.loads(json.dumps(SCENE._record()))
    inner = Holder(data=load(), render_mode="rgb_array")
    env = SensorObservation(inner, LidarSensor(1, 10), scene=record)
    env.reset()
    twin = clone(env)
    assert (twin.render()[:250] == tag_color("wall")).all(axis=-1).sum() > 1000
    twin.unwrapped.data = load('<geom size="1" pos="6 0 2"/>' + ROOM)
    assert twin.step(0)[0] == pytest.approx(0.5)
    assert env.step(0)[0] == pytest.approx(0.8)


@pytest.mark.parametrize(
    ("sensor", "scene", "message"),
    [
        (LidarSensor(1, 1), MujocoScene("haed", {}), "must name a body.*closest are 'head', "),
        (LidarSensor(1, 1), MujocoScene("a", {"x": "flor"}), r"tags\['x'\].*closest are 'floor'"),
        (LidarSensor(1, 1), MujocoScene("{agent}", {}), "only a PettingZoo env"),
        (LidarSensor(1, 1), MujocoScene("a", {}, data="env.data.model"), "MjData, found MjModel"),
        (LidarSensor(1, 1, radius=0.1), SCENE, "radius must be 0"),
        (CameraSensor(3), SCENE, "needs a 2-D scene"),
    ],
)
def test_refused_at_wrap_time(sensor, scene, message):
    with pytest.raises((ValueError, TypeError), match=message):
        SensorObservation(Holder(data=load()), sensor, scene=scene)

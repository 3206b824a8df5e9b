"""With default settings a MujocoScene gives the right reading, or refuses. Public names only."""

import copy
import pickle
from types import SimpleNamespace

import gymnasium as gym
import mujoco
import numpy as np
import pymunk
import pytest

from sensorgym.scene import MujocoScene, PymunkScene, Scene
from sensorgym.sensors import (
    BatchSensor,
    BodySensor,
    FirstPersonSensor,
    HeightScanSensor,
    JointSensor,
    LidarSensor,
    ObservationSpec,
    RayPerceptionSensor,
    SensorSuite,
)
from sensorgym.wrappers import SensorObservation, parallel, vector
from tests.scene.adapters.stages import Batch, Holder, Troupe

WALL = '<geom name="wall" type="box" size=".1 9 9" pos="4 0 0" rgba="1 0 0 1"/>'
CART = '<body name="a"><joint type="slide" axis="1 0 0"/><geom size=".1"/></body>'
GHOST = 'contype="0" conaffinity="0"'
CUBE = " ".join(f"{x} {y} {z}" for x in (-1, 1) for y in (-1, 1) for z in (-1, 1))
ASSETS = f"""<asset><mesh name="cube" vertex="{CUBE}"/><material name="glass" rgba="1 1 1 .3"/>
<hfield name="hills" nrow="3" ncol="3" size="5 5 2 1"/></asset>"""
SCENE, LIDAR = MujocoScene("a"), LidarSensor(1, 10)


def world(bodies, head=""):
    """An env with a model and its data."""
    text = f"<mujoco>{head}{ASSETS}<worldbody>{bodies}</worldbody></mujoco>"
    model = mujoco.MjModel.from_xml_string(text)
    mujoco.mj_forward(model, data := mujoco.MjData(model))
    return Holder(model=model, data=data)


def read(env, sensor, scene=SCENE):
    return SensorSuite(sensor, env=env, scene=scene).reset()


def eye(output="depth", **options):
    return FirstPersonSensor(10, width=1, height=1, output=output, **options)


def ahead(env, scene=SCENE):
    """How far a lidar, a ray sensor and a depth camera see straight ahead. They must agree."""
    rays = RayPerceptionSensor([], 10, rays_per_direction=0)
    first, *others = (10 * read(env, it, scene).ravel()[-1] for it in (LIDAR, rays, eye()))
    assert others == pytest.approx([first, first], abs=1e-5)
    return pytest.approx(first, abs=1e-5)


def below(env, scene=SCENE):
    """How far a lidar and a height scan see straight down, up to 10. They must agree."""
    far = 10 * read(env, LidarSensor(1, 10, pitch_degrees=-90, rotate=False), scene).item()
    assert -read(env, HeightScanSensor(1, 1, 1, 10), scene).item() == pytest.approx(far, abs=1e-5)
    return pytest.approx(far, abs=1e-5)


# Poses and velocities are the present ones.


@pytest.mark.parametrize("name", ["HalfCheetah-v5", "Ant-v5"])
def test_angular_velocity_equals_qvel(name):
    sensor = BodySensor(["angular_velocity"])
    env = SensorObservation(gym.make(name), sensor, scene=MujocoScene("torso"))
    env.reset(seed=0)
    for action in np.random.default_rng(0).uniform(-1, 1, (20, *env.action_space.shape)):
        obs, qvel = env.step(action)[0], env.unwrapped.data.qvel
        np.testing.assert_allclose(obs, qvel[3:6] if "Ant" in name else [0, qvel[2], 0], atol=1e-5)


def test_every_sensor_reads_as_after_mj_forward_and_the_data_is_left_alone():
    sensors = [
        LidarSensor(6, 3, pitch_degrees=-40, features=["relative_velocity"]),
        FirstPersonSensor(5, width=4, height=4),
        HeightScanSensor(2, 2, 1, 2),
        BodySensor(["position", "orientation", "velocity", "gravity"], parts=True),
    ]
    ant, scene = gym.make("Ant-v5").unwrapped, MujocoScene("front_left_leg")
    ant.reset(seed=0)
    for action in np.random.default_rng(0).uniform(-1, 1, (5, 8)):
        ant.step(action)
    mujoco.mj_forward(ant.model, forwarded := copy.copy(ant.data))
    before = pickle.dumps(ant.data)
    ours, theirs = read(ant, sensors, scene), read(SimpleNamespace(data=forwarded), sensors, scene)
    assert pickle.dumps(ant.data) == before
    assert all((ours[name] == theirs[name]).all() for name in ours)
    assert ours["body"][:3] == pytest.approx(forwarded.body("front_left_leg").xpos)


def test_qpos_set_by_hand():
    env = world(WALL + CART)
    mujoco.mj_resetData(env.model, env.data)
    env.data.qpos[0] = 3
    assert ahead(env) == 0.9
    assert not env.data.xpos.any()


@pytest.mark.parametrize("kind", ["site", "camera"])
def test_mocap_bodies_mounts_and_edits_of_the_model_count_at_once(kind):
    mount = f'<{kind} name="on" {"zaxis" if kind == "camera" else "pos"}="-1 0 0"/>'
    env = world(f'{WALL}<body mocap="true">{mount}</body>')
    suite = SensorSuite(LIDAR, env=env, scene=MujocoScene("on"))
    first = 10 * suite.reset()
    env.data.mocap_pos[0, 0] = 1
    assert 10 * suite.step() == pytest.approx(first - 1)
    env.model.geom_pos[0, 0] = 7
    assert 10 * suite.step() == pytest.approx(first + 2)


def test_rows_and_agents_read_their_present_poses():
    rows = [world(WALL + CART).data for _ in range(2)]
    batch = vector.SensorObservation(Batch(2, data=rows), LIDAR, scene=SCENE)
    batch.reset()
    rows[1].qpos[0] = 3
    assert 10 * batch.step([0, 0])[0].ravel() == pytest.approx([3.9, 0.9])
    data = world(WALL + CART + CART.replace('"a"', '"b" pos="1 0 0"')).data
    team = parallel.SensorObservation(Troupe("ab", data=data), LIDAR, scene=MujocoScene("{agent}"))
    team.reset()
    data.qpos[1] = 2
    obs = team.step({"a": 0, "b": 0})[0]
    assert [10 * obs[agent].item() for agent in "ab"] == pytest.approx([2.9, 0.9])


@pytest.mark.skipif(not hasattr(mujoco.mjtEnableBit, "mjENBL_SLEEP"), reason="no sleep yet")
def test_a_model_that_sleeps():
    env = world(WALL + CART, '<option><flag sleep="enable"/></option>')
    suite = SensorSuite(LIDAR, env=env, scene=SCENE)
    suite.reset()
    env.model.geom_pos[0, 0] = 7
    mujoco.mj_resetData(env.model, env.data)
    env.data.qpos[0] = 1
    assert 10 * suite.reset() == pytest.approx(5.9)


@pytest.mark.parametrize("sensor", [LIDAR, eye(), HeightScanSensor(1, 1, 1, 1)])
@pytest.mark.parametrize("joint", [0, 1])
def test_a_pose_that_is_not_finite_raises(sensor, joint):
    env = world(CART + CART.replace('"a"', '"b" pos="3 0 0"'))
    env.data.qpos[joint] = np.nan
    with pytest.raises(ValueError, match=r"pose of the observer or of a geom is not finite.*qpos"):
        read(env, sensor)


def test_a_feature_that_is_not_finite_raises():
    env = world(CART + CART.replace('"a"', '"b" pos="3 0 0"'))
    env.data.qvel[1] = np.nan
    with pytest.raises(ValueError, match="'velocity' is not finite"):
        read(env, LidarSensor(1, 10, features=["velocity"]))


def test_gravity_that_is_switched_off_later_raises():
    suite = SensorSuite(BodySensor(["gravity"]), env=(env := world(CART)), scene=SCENE)
    env.model.opt.gravity[:] = 0
    with pytest.raises(ValueError, match="'gravity' has no direction"):
        suite.reset()


# The observer's own body.

ROOM = f"""<body name="room"><geom type="plane" size="0 0 1" pos="0 0 -1"/>{WALL}
  <site name="corner" pos="2 3 0"/>
  <body name="door" pos="0 2 0"><joint name="hinge"/><geom type="box" size="1 .1 1"/></body>
  <body name="base"><joint name="drive" type="slide"/><geom size=".5"/>
    <body name="a"><body name="nose" pos="1 0 0"><geom size=".2"/></body></body></body>
  <body name="post" pos="0 -3 0"><geom size=".3"/><site name="lens"/>
    <body pos="1 0 0"><joint name="flap"/><geom size=".2"/></body></body></body>"""


def test_a_room_under_one_fixed_body_is_not_the_robot():
    env = world(ROOM)
    assert 10 * read(env, LidarSensor(4, 10)) == pytest.approx([3.9, 1.9, 10, 2.7])
    assert (ahead(env), below(env)) == (3.9, 1)
    suite = SensorSuite([JointSensor(), BodySensor(["position"], parts=True)], env=env, scene=SCENE)
    assert suite.specs["joints"].labels[:3] == ("hinge.position", "drive.position", "flap.position")
    assert suite.specs["body"].labels[3] == "room.position_ahead"


@pytest.mark.parametrize(("observer", "far"), [("post", 3.9), ("lens", 3.9), ("corner", 1.9)])
def test_an_observer_that_cannot_move(observer, far):
    assert ahead(world(ROOM), MujocoScene(observer)) == far


def test_a_mocap_body_is_an_ancestor_that_moves():
    assert ahead(world(f'{WALL}<body mocap="true"><geom size="1"/><body name="a"/></body>')) == 3.9


# Planes, and rays that start inside something.


def test_the_ant_has_a_floor_past_its_drawn_size():
    ant = gym.make("Ant-v5").unwrapped
    ant.reset(seed=0)
    ant.data.qpos[0] = 41
    mujoco.mj_forward(ant.model, ant.data)
    assert below(ant, MujocoScene("torso")) == ant.data.qpos[2]


@pytest.mark.parametrize(
    ("options", "head", "far"),
    [
        ("", "", 3),
        (GHOST, "", 10),
        (GHOST, '<contact><pair geom1="plane" geom2="ball"/></contact>', 3),
    ],
)
def test_only_a_plane_that_collides_is_endless(options, head, far):
    plane = f'<geom name="plane" type="plane" size="1 1 1" pos="3 5 0" zaxis="-1 0 0" {options}/>'
    assert ahead(world(plane + CART.replace("<geom", '<geom name="ball"'), head)) == far


@pytest.mark.parametrize(
    "solid",
    [
        'type="box" size="1 1 1" pos="0 0 -.998"',
        'type="hfield" hfield="hills" pos="0 0 -.998"',
    ],
)
def test_a_ray_that_starts_2_mm_inside_hits_at_0(solid):
    env = world(f"<geom {solid}/>{CART}")
    env.model.hfield_data[:] = 0.5
    assert not read(env, LidarSensor(3, 10, pitch_degrees=[-90, 0, 60])).any()
    assert not read(env, FirstPersonSensor(10, width=3, height=3, output="depth")).any()
    outside = LidarSensor(1, 10, pitch_degrees=-90, offset=(0, 0, 0.004))
    assert 10 * read(env, outside) == pytest.approx(0.002, abs=1e-6)


BITS = ["", GHOST, 'contype="2" conaffinity="2"']


@pytest.mark.parametrize("bits", BITS)
@pytest.mark.parametrize("observer", [CART, '<body name="a" mocap="true"/>'])
def test_a_mesh_may_be_a_room(bits, observer):
    env = world(f'<geom type="mesh" mesh="cube" {bits}/>{observer}')
    assert 10 * read(env, LidarSensor(4, 10)) == pytest.approx([1] * 4)
    assert ahead(env) == 1


@pytest.mark.parametrize("bits", BITS)
def test_a_plane_is_not_seen_from_behind(bits):
    env = world(f'<geom type="plane" size="1 1 1" pos="0 0 1" {bits}/>{WALL}{CART}')
    far = 10 * read(env, LidarSensor(1, 10, pitch_degrees=-10))
    assert far == pytest.approx(3.9 / np.cos(np.radians(10)))
    view = FirstPersonSensor(10, width=3, height=3, output="depth")
    np.testing.assert_allclose(10 * read(env, view), 3.9, 1e-6)


def test_a_ceiling_does_not_hide_the_floor_from_a_scan():
    floor = '<geom type="plane" size="9 9 1" pos="0 0 -1"/>'
    ceiling = '<geom type="plane" size="9 9 1" pos="0 0 2" zaxis="0 0 -1"/>'
    assert below(world(floor + ceiling + CART)) == 1


def test_heights_beyond_1_are_not_cut_off():
    env = world(f'<geom type="hfield" hfield="hills" pos="7 0 -3"/>{CART}')
    suite = SensorSuite([LIDAR, eye()], env=env, scene=SCENE)
    env.model.hfield_data[:] = 2
    assert [10 * it.item() for it in suite.reset().values()] == pytest.approx([2, 2])


# Flexes.


def flex(count="3 3 3", place='pos="2 0 0"'):
    dimensions = 3 - count.count("1")
    return f"""<flexcomp name="soft" type="grid" dim="{dimensions}" count="{count}" {place}
      spacing=".4 .4 .4" radius=".06" rgba="0 1 0 1"><edge equality="true"/></flexcomp>"""


def by_mj_ray_flex(env, start, way):
    far = mujoco.mj_rayFlex(env.model, env.data, 0, False, True, True, True, 0, start, way)
    return far if 0 <= far < 10 else 10


def test_a_flex_is_seen_by_every_sensor():
    env = world(flex() + WALL + CART)
    assert ahead(env) == 1.54
    red, green, blue = read(env, eye("color")).ravel()
    assert green > red == blue == 0
    assert below(world(flex(place='pos="0 0 -2"') + CART)) == 1.54
    assert ahead(world(flex(place='pos=".13 .2 .29"') + CART)) == 0


@pytest.mark.skipif(not hasattr(mujoco, "mj_rayFlex"), reason="it has no mj_rayFlex yet")
@pytest.mark.parametrize("count", ["4 1 1", "4 3 1", "3 3 2"])
def test_a_bent_flex_agrees_with_mj_ray_flex(count):
    env = world(flex(count, 'pos="1.3 0 0" euler="20 60 70"') + CART)
    env.data.qpos[:-1] = np.random.default_rng(0).normal(0, 0.03, env.model.nq - 1)
    depths = read(env, FirstPersonSensor(10, width=24, height=24, fov_degrees=60, output="depth"))
    fan = read(env, LidarSensor(length=10, angles_degrees=range(-30, 30)))
    mujoco.mj_forward(env.model, env.data)
    v, u = np.indices((24, 24)).reshape(2, -1) - 11.5
    pixels = np.column_stack([np.full(len(u), 12 * 3**0.5), -u, -v])
    pixels /= np.linalg.norm(pixels, axis=1)[:, None]
    turns = np.radians(range(-30, 30))
    rays = np.column_stack([np.cos(turns), np.sin(turns), 0 * turns])
    for ours, ways, scale in ((depths.ravel(), pixels, pixels[:, 0]), (fan, rays, 1)):
        theirs = np.array([by_mj_ray_flex(env, np.zeros(3), way) for way in ways])
        assert 0 < np.mean(theirs < 10) < 1
        np.testing.assert_allclose(10 * ours, np.where(theirs < 10, theirs * scale, 10), atol=1e-5)


class Nearest(BatchSensor):
    def spec(self):
        return ObservationSpec.vector(1)

    def write_batch(self, batch, out):
        out[:] = batch.nearest(["toy"], 10, 1).distance


@pytest.mark.parametrize("name", ["soft", "holder"])
def test_a_flex_has_a_tag_a_velocity_and_a_centre(name):
    env = world(f'<body name="holder">{flex()}</body>{WALL}{CART}')
    env.data.qvel[1:-1:3] = 2
    scene = MujocoScene("a", {"toy": name})
    ray = RayPerceptionSensor(["toy"], 10, rays_per_direction=0, features=["velocity"])
    assert read(env, ray, scene) == pytest.approx([1, 0, 0.154, 0, 2])
    assert read(env, LidarSensor(1, 10, ignore=["toy"]), scene) == pytest.approx(0.39)
    assert read(env, Nearest(), scene) == pytest.approx(2)


def test_a_flex_that_the_robot_carries_is_its_own_body():
    pinned = flex().replace("<edge", '<pin id="0"/><edge')
    assert ahead(world(WALL + CART.replace("</body>", f"{pinned}</body>"))) == 3.9


# What is drawn, and markers.


def test_colour_hides_the_groups_that_the_renderer_hides():
    env = world(f'<geom size="1" pos="2 0 0" rgba="0 1 0 1" group="3"/>{WALL}{CART}')
    assert not mujoco.MjvOption().geomgroup[3]
    assert (read(env, eye("color")) == read(world(WALL + CART), eye("color"))).all()
    assert read(env, eye("color"), MujocoScene("a", groups=[0, 3])).argmax() == 1
    assert ahead(env) == 1
    suite = SensorSuite(eye("color"), env=env, scene=SCENE)
    assert suite.reset().argmax() == 0
    env.model.geom_group[0] = 2
    assert suite.step().argmax() == 1


def test_colour_hides_a_geom_whose_own_alpha_is_0():
    env = world(f'<geom size="1" pos="2 0 0" material="glass" rgba="0 1 0 0"/>{WALL}{CART}')
    assert read(env, eye("color")).argmax() == 0


@pytest.mark.parametrize("look", ['rgba="0 1 0 .3"', 'material="glass"'])
def test_a_marker_is_unseen_unless_it_is_tagged(look):
    floor = '<geom type="plane" size="0 0 1" pos="0 0 -2"/>'
    env = world(f'<geom name="goal" size="1" {look} {GHOST}/>{floor}{WALL}{CART}')
    assert (ahead(env), below(env)) == (3.9, 2)
    assert read(env, eye("color")).argmax() == 0
    assert ahead(env, MujocoScene("a", {"goal": "goal"})) == 0
    suite = SensorSuite(LIDAR, env=env, scene=SCENE)
    suite.reset()
    env.model.geom_contype[0] = 1
    assert suite.step() == 0


@pytest.mark.parametrize("options", ['rgba="0 1 0 .3"', GHOST])
def test_glass_and_visual_geoms_are_no_markers(options):
    assert ahead(world(f'<geom size="1" pos="2 0 0" {options}/>{WALL}{CART}')) == 1


# The model that the env steps.


def pickled(it):
    return pickle.loads(pickle.dumps(it))


@pytest.mark.parametrize("clone", [pickled, copy.deepcopy])
@pytest.mark.parametrize("wrapped_first", [False, True])
@pytest.mark.parametrize("names", [("model", "data"), ("mj_model", "mj_data"), ("m", "d")])
def test_a_copied_env_resizes_a_geom(names, wrapped_first, clone):
    first, scene = world(WALL + CART), MujocoScene("a", data=f"env.{names[1]}")
    env = Holder(**dict(zip(names, (first.model, first.data), strict=True)))
    if wrapped_first:
        env = clone(SensorObservation(env, LIDAR, scene=scene))
    else:
        env = SensorObservation(clone(env), LIDAR, scene=scene)
    assert 10 * env.reset()[0] == pytest.approx(3.9)
    getattr(env.unwrapped, names[0]).geom_size[0, 0] = 1
    assert 10 * env.step(0)[0] == pytest.approx(3)


def test_an_env_replaces_its_model_and_keeps_its_data():
    suite = SensorSuite(LIDAR, env=(env := world(WALL + CART)), scene=SCENE)
    suite.reset()
    env.model = world(WALL.replace(".1 9", "1 9") + CART).model
    assert 10 * suite.step() == pytest.approx(3)
    env.model = world(CART).model
    with pytest.raises(ValueError, match="Make a new MjData with each new model"):
        suite.step()


def test_the_model_beside_data_that_lies_deeper():
    env = pickled(Holder(sim=world(WALL + CART)))
    suite = SensorSuite(LIDAR, env=env, scene=MujocoScene("a", data="env.sim.data"))
    env.sim.model.geom_size[0, 0] = 1
    assert 10 * suite.reset() == pytest.approx(3)
    env.sim.model, env.model = None, "a policy"
    assert ahead(env, MujocoScene("a", data="env.sim.data")) == 3.9


def resized_data(model):
    model = copy.copy(model)
    model.geom_size[0, 0] = 1
    return mujoco.MjData(model)


def test_models_that_differ_from_the_start_are_refused():
    env = world(WALL + CART)
    env.data = resized_data(env.model)
    with pytest.raises(ValueError, match=r"cannot tell which MjModel.*model="):
        read(env, LIDAR)
    assert ahead(env, MujocoScene("a", model="env.data.model")) == 3
    assert ahead(env, MujocoScene("a", model="env.model")) == 3.9


@pytest.mark.parametrize("clone", [lambda it: it, pickled])
def test_new_data_from_a_resized_copy_is_refused(clone):
    env = clone(SensorObservation(world(WALL + CART), LIDAR, scene=SCENE))
    env.unwrapped.data = resized_data(env.unwrapped.model)
    with pytest.raises(ValueError, match=r"cannot tell which MjModel.*model="):
        env.reset()


def test_an_edit_of_the_datas_copy_is_refused():
    suite = SensorSuite(LIDAR, env=(env := pickled(world(WALL + CART))), scene=SCENE)
    env.data.model.geom_friction[:] = 2
    assert 10 * suite.reset() == pytest.approx(3.9)
    env.data.model.geom_size[0, 0] = 1
    with pytest.raises(ValueError, match=r"cannot tell which MjModel.*model="):
        suite.reset()


def test_a_wrapped_env_is_resized_and_copied_in_turns():
    env = SensorObservation(world(WALL + CART), LIDAR, scene=SCENE)
    for size in (1, 2, 3):
        env.unwrapped.model.geom_size[0, 0] = size / 2
        env = pickled(env)
        env.unwrapped.model.geom_size[0, 0] = size
        assert 10 * env.reset()[0] == pytest.approx(4 - size)


@pytest.mark.skipif(mujoco.__version__ == "3.2.0", reason="it crashes when it pickles two MjData")
def test_a_pickled_batch_that_shares_a_model():
    model = world(WALL + CART).model
    batch = Batch(2, model=model, data=[mujoco.MjData(model) for _ in range(2)])
    with pytest.raises(ValueError, match=r"cannot tell which MjModel.*\['model'\].*model="):
        vector.SensorObservation(pickled(batch), LIDAR, scene=SCENE)
    for env, far in (
        (pickled(vector.SensorObservation(batch, LIDAR, scene=SCENE)), 3),
        *(
            (vector.SensorObservation(pickled(batch), LIDAR, scene=MujocoScene("a", model=it)), far)
            for it, far in (("env.model", 3), ("env.data.model", 3.9))
        ),
    ):
        env.unwrapped.model.geom_size[0, 0] = 1
        assert 10 * env.reset()[0].ravel() == pytest.approx([far, far])


# Velocities that are missing.

MOCAP = '<body name="hand" mocap="true" pos="3 0 0"><geom size="1"/></body>'


@pytest.mark.parametrize(
    ("observer", "sensor"),
    [
        ("hand", BodySensor(["velocity"])),
        ("hand", LidarSensor(1, 10, features=["relative_velocity"])),
        ("a", LidarSensor(1, 10, features=["velocity"])),
    ],
)
def test_a_mocap_body_that_keeps_moving_has_no_velocity(observer, sensor):
    suite = SensorSuite(sensor, env=(env := world(MOCAP + CART)), scene=MujocoScene(observer))
    for _ in range(4):  # It may be placed at each reset.
        env.data.mocap_pos[0, 0] += 0.1
        suite.reset(), suite.step()
    with pytest.raises(ValueError, match="mocap body 'hand' moves at every step"):
        for _ in range(3):
            env.data.mocap_pos[0, 0] += 0.1
            suite.step()


def test_a_mocap_body_that_jumps_is_at_rest():
    env = world(MOCAP + CART)
    suite = SensorSuite(LidarSensor(1, 10, features=["velocity"]), env=env, scene=SCENE)
    suite.reset()
    for step in range(12):
        env.data.mocap_pos[0, 0] = 3 + step // 2
        assert 10 * suite.step() == pytest.approx([2 + step // 2, 0, 0])


@pytest.mark.parametrize("how", ["moves", "stands", "resets", "had a velocity"])
def test_an_observer_that_moves_without_a_velocity_raises(how):
    scene = Scene()
    scene.add_observer(me := scene.add_circle((0, 0), 1))
    suite = SensorSuite(BodySensor(["velocity"]), scene=scene)
    me.velocity = (how == "had a velocity", 0)
    suite.reset()

    def play():
        for x in range(1, 9):
            me.position, me.velocity = (0 if how == "stands" else x, 0), (0, 0)
            suite.reset() if how == "resets" else suite.step()

    if how != "moves":
        return play()
    with pytest.raises(ValueError, match=r"'body'.*velocity has always been 0.*Set the velocity"):
        play()


def test_an_observer_that_is_turned_by_hand_raises_but_one_that_is_pushed_free_does_not():
    space, me = pymunk.Space(), pymunk.Body(1, 1)
    space.add(me, pymunk.Circle(me, 2), pymunk.Circle(space.static_body, 2, (1, 0)))
    env, scene = SimpleNamespace(space=space, me=me), PymunkScene("env.space", "env.me")
    suite = SensorSuite(BodySensor(["velocity", "angular_velocity"]), env=env, scene=scene)
    suite.reset()
    for _ in range(60):
        space.step(1 / 60)
        assert not suite.step().any()
    assert me.position.x < -2
    with pytest.raises(ValueError, match="angular velocity has always been 0"):
        for _ in range(3):
            me.angle += 0.1
            suite.step()


# The last step of an agent.


@pytest.mark.parametrize("gone", ["body", "data"])
def test_an_agent_that_is_removed_keeps_its_last_reading(gone):
    other = CART.replace('"a"', '"b" pos="0 2 0"')
    inner = Troupe("ab", data=world(WALL + CART + other).data)
    env = parallel.SensorObservation(inner, LIDAR, scene=MujocoScene("{agent}"))
    env.reset()
    inner.data, inner.leaving = world(WALL + CART).data, {"b"}
    inner.data.qpos[0] = 3
    if gone == "data":
        inner.data, inner.leaving = None, {"a", "b"}
    obs = env.step({"a": 0, "b": 0})[0]
    expected = [0.9 if gone == "body" else 3.9, 3.9]
    assert [10 * obs[agent].item() for agent in "ab"] == pytest.approx(expected)


# Real readings, and messages.


def test_a_supplied_imu_needs_no_scene():
    imu = BodySensor(["angular_velocity", "gravity"])
    suite = SensorSuite(imu, supplied=["body"])
    assert suite.specs == SensorSuite(imu, env=world(CART), scene=SCENE).specs
    assert suite.reset(readings={"body": [1, 2, 3, 0, 0, -1]}).tolist() == [1, 2, 3, 0, 0, -1]
    with pytest.raises(ValueError, match="needs a 3-D scene"):
        SensorSuite(imu)


def test_a_supplied_gyro_alone_asks_for_the_number_of_dimensions():
    gyro = BodySensor(["angular_velocity"])
    with pytest.raises(ValueError, match=r"one number in 2-D and three in 3-D.*scene="):
        SensorSuite(gyro, supplied=["body"])
    assert SensorSuite(gyro, supplied=["body"], scene=SCENE).observation_space.shape == (3,)


@pytest.mark.parametrize(
    ("kind", "field", "listed"),
    [
        (BodySensor, "linear_velocity", "'velocity', 'angular_velocity', 'gravity', 'euler'"),
        (JointSensor, "torque", "'position', 'velocity', 'effort'"),
    ],
)
def test_an_unknown_field_lists_the_fields(kind, field, listed):
    with pytest.raises(ValueError, match=f"{listed}, found '{field}'$"):
        kind([field])

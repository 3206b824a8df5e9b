"""BodySensor, JointSensor and the observers of a MujocoScene, against MuJoCo's own answers."""

import os
import pickle
from types import SimpleNamespace

import gymnasium as gym
import mujoco
import numpy as np
import pytest

from sensorgym.scene import MujocoScene
from sensorgym.sensors import (
    BodySensor,
    HeightScanSensor,
    JointSensor,
    LidarSensor,
    RayPerceptionSensor,
    SensorSuite,
)
from sensorgym.wrappers import SensorObservation, parallel, vector
from tests.scene.adapters import test_mujoco
from tests.scene.adapters.stages import Batch, Holder, Troupe
from tests.scene.adapters.test_mujoco_ray_grid import frame, suite
from tests.scene.adapters.test_mujoco_rays import load

pytestmark = pytest.mark.filterwarnings("ignore:.*leaves out the ball joints")
FIELDS = ["position", "orientation", "velocity", "angular_velocity", "gravity"]
ROBOT = """
<body name="other" pos="9 0 0"><joint name="other"/><geom size=".1"/></body>
<body name="a" pos="1 2 3"><freejoint/><geom size=".2" pos=".1 .2 0"/>
  <camera name="c" pos="0 .3 .1" euler="20 70 10"/>
  <body name="arm" pos=".5 0 0"><joint name="elbow" axis="0 1 0"/><geom size=".1" pos=".2 0 0"/>
    <site name="s" pos=".1 .2 .3" euler="30 40 50"/>
    <body pos=".4 0 0"><joint type="ball"/><geom size=".1" pos="0 .1 0"/>
      <body name="tip"><joint type="slide"/><geom size=".1"/></body></body></body></body>
"""
SENSORS = """<option gravity="1 0 -3"/><sensor>
<velocimeter name="velocity" site="s"/><gyro name="angular_velocity" site="s"/>
<framepos name="position" objtype="site" objname="s"/>
<framequat name="orientation" objtype="site" objname="s"/>
<framepos name="tip.position" objtype="xbody" objname="tip" reftype="site" refname="s"/>
<framequat name="tip.orientation" objtype="xbody" objname="tip" reftype="site" refname="s"/>
<jointpos name="elbow.position" joint="elbow"/><jointvel name="elbow.velocity" joint="elbow"/>
</sensor>"""
KINDS = {
    "a": mujoco.mjtObj.mjOBJ_XBODY,
    "s": mujoco.mjtObj.mjOBJ_SITE,
    "c": mujoco.mjtObj.mjOBJ_CAMERA,
}


def moving(seed=0):
    data, rng = load(ROBOT, head=SENSORS), np.random.default_rng(seed)
    mujoco.mj_integratePos(data.model, data.qpos, rng.normal(size=data.model.nv), 2)
    data.qvel[:] = rng.normal(size=data.model.nv)
    mujoco.mj_forward(data.model, data)
    return data


def motion(data, kind, number):
    """The velocity and the angular velocity, in the world."""
    mujoco.mj_objectVelocity(data.model, data, kind, number, found := np.empty(6), 0)
    return found[3:], found[:3]


def matrix(quaternion):
    mujoco.mju_quat2Mat(found := np.empty(9), quaternion.astype(float))
    return found.reshape(3, 3)


@pytest.mark.parametrize("rotate", [True, False, "yaw"])
@pytest.mark.parametrize("observer", "asc")
def test_bodies_agree_with_mj_object_velocity(observer, rotate):
    for data in map(moving, range(3)):
        values = suite(data, BodySensor(FIELDS, parts=True, rotate=rotate), observer).reset()
        own, parts = values[:16], values[16:].reshape(-1, 13)
        position, axes = frame(data, observer, rotate)
        velocity, spin = motion(data, KINDS[observer], 2 if observer == "a" else 0)
        expected = [position, velocity @ axes, spin @ axes, np.array([1, 0, -3]) / 10**0.5 @ axes]
        np.testing.assert_allclose(np.delete(own, range(3, 7)), np.ravel(expected), atol=2e-6)
        np.testing.assert_allclose(matrix(own[3:7]), frame(data, observer, True)[1], atol=1e-6)
        for body, part in zip(range(2 + (observer == "a"), 6), parts, strict=True):
            expected = (
                np.array([data.xpos[body] - position, *motion(data, KINDS["a"], body)]) @ axes
            )
            np.testing.assert_allclose(np.delete(part, range(3, 7)), expected.ravel(), atol=2e-6)
            turned = axes.T @ data.xmat[body].reshape(3, 3)
            np.testing.assert_allclose(matrix(part[3:7]), turned, atol=1e-6)
            assert part[3] >= 0


def test_bodies_and_joints_agree_with_mujocos_sensors():
    data = moving(5)
    sensors = suite(data, [BodySensor(FIELDS[::-1], parts=True), JointSensor()], "s")
    read = {key.partition(".")[2]: it for key, it in sensors.explain(sensors.reset()).items()}
    for theirs in map(data.sensor, range(data.model.nsensor)):
        ours = np.array([it for label, it in read.items() if label.startswith(theirs.name)])
        sign = np.sign(theirs.data[0]) if theirs.name == "tip.orientation" else 1
        np.testing.assert_allclose(ours, sign * theirs.data, atol=2e-6)


def test_labels_and_bounds():
    data, body = moving(), BodySensor(["gravity", "position"], parts=True)
    sensors = suite(data, [body, JointSensor(["velocity", "position"])])
    assert sensors.specs["joints"].labels == (
        *("elbow.velocity", "joint#1.velocity", "elbow.position", "joint#1.position"),
    )
    spec = sensors.specs["body"]
    assert spec.labels[2::3] == (
        *("gravity_up", "position_z", "arm.position_up", "body#1.position_up", "tip.position_up"),
    )
    assert spec.high[:3].tolist() == [1, 1, 1] and spec.high[3:].min() > 1e30
    expected = [data.qvel[7], data.qvel[11], data.qpos[8], data.qpos[13]]
    assert sensors.reset()["joints"] == pytest.approx(expected)


def test_ant_reads_what_its_own_observation_holds_and_is_left_as_it_was():
    sensors = [JointSensor(), BodySensor(FIELDS, parts=True), HeightScanSensor(3, 3, 1, 2)]
    ours = SensorObservation(gym.make("Ant-v5"), sensors, scene=MujocoScene("torso"))
    plain, model = gym.make("Ant-v5"), pickle.dumps(ours.unwrapped.model)
    obs, state = ours.reset(seed=0)[0], plain.reset(seed=0)[0]
    pose = [state[0], *state[1:5] / np.linalg.norm(state[1:5])]
    np.testing.assert_allclose(obs["body"][2:7], pose, atol=1e-6)
    np.testing.assert_allclose(obs["heights"], -state[0], atol=1e-6)
    for action in np.random.default_rng(0).uniform(-1, 1, (20, 8)):
        obs, state = ours.step(action)[0], plain.step(action)[0]
        assert obs["joints"].tolist() == np.float32([*state[5:13], *state[19:27]]).tolist()
    assert pickle.dumps(ours.unwrapped.model) == model


def test_rows_of_a_batch_and_agents():
    datas, sensors = [moving(0), moving(1)], [BodySensor(FIELDS, parts=True), JointSensor()]
    batch = Batch(2, datas=datas)
    scene = MujocoScene("a", data=lambda step: step.env.datas[step.row])
    obs = vector.SensorObservation(batch, sensors, scene=scene).reset()[0]
    for row, data in enumerate(datas):
        for name, alone in suite(data, sensors).reset().items():
            assert obs[name][row].tolist() == alone.tolist()
    robot = '<body name="{0}"><joint name="{0}/knee" ref="{1}"/><geom size="1"/></body>'
    troupe = Troupe("ab", data=load(robot.format("a", 90) + robot.format("b", 180)))
    env = parallel.SensorObservation(troupe, JointSensor(), scene=MujocoScene("{agent}"))
    assert [obs[0] for obs in env.reset()[0].values()] == pytest.approx([np.pi / 2, np.pi])
    troupe = Troupe(["a", "other"], data=moving())
    with pytest.raises(ValueError, match=r"for agent 'other'.*must have 2 hinge.*\['other'\]"):
        parallel.SensorObservation(troupe, JointSensor(), scene=MujocoScene("{agent}"))


def test_copies_and_a_new_model(clone):
    sensors = [BodySensor(FIELDS, parts=True), JointSensor(), HeightScanSensor(2, 2, 1, 2)]
    env = SensorObservation(Holder(data=moving()), sensors, scene=MujocoScene("a"), flatten=True)
    first = env.reset()[0]
    twin = clone(env)
    twin.unwrapped.data = moving(1)
    assert twin.step(0)[0].tolist() != first.tolist() == env.step(0)[0].tolist()
    twin.unwrapped.data = load(ROBOT.replace("elbow", "knee"))
    with pytest.raises(ValueError, match=r"must keep the hinge or slide joints.*'elbow'.*'knee'"):
        twin.reset()


def test_a_state_that_is_not_finite_raises():
    sensors = suite(data := moving(), JointSensor())
    data.qvel[7] = np.nan
    with pytest.raises(ValueError, match=r"'joints': elbow.velocity must be a finite float32"):
        sensors.reset()


def test_supplied_readings():
    sensors = [BodySensor(["gravity"]), HeightScanSensor(1, 2, 1, 3)]
    real = SensorSuite(sensors, scene=MujocoScene("a"), supplied=["body", "heights"])
    obs = real.reset(readings={"body": [0, 0, -1], "heights": [[[-np.inf], [0.5]]]})
    assert (obs["body"].tolist(), obs["heights"].ravel().tolist()) == ([0, 0, -1], [-3, 0.5])
    world = {"env": SimpleNamespace(data=moving()), "scene": MujocoScene("a")}
    real = SensorSuite(JointSensor(["position"]), supplied=["joints"], **world)
    assert real.reset(readings={"joints": [1, 2]}).tolist() == [1, 2]


def test_rays_from_a_site_or_a_camera_and_level_ones():
    data = load(
        '<geom type="plane" size="0 0 1"/><geom type="box" size="1 9 9" pos="9 0 0"/>'
        '<camera name="above" pos="0 5 4"/>'
        '<body name="a" pos="0 0 2" euler="0 30 0"><geom size=".5"/>'
        '<site name="s" pos="0 1 0" euler="0 60 0"/><camera name="c" euler="0 -120 0"/></body>'
    )
    for observer, rotate, far in [
        *(("a", True, 4), ("a", "yaw", 8), ("s", True, 2), ("c", True, 8), ("above", True, 4)),
    ]:
        lidar = suite(data, LidarSensor(1, 10, rotate=rotate), observer)
        assert lidar.reset() == pytest.approx(far / 10)


def test_features_are_in_the_level_axes_and_relative_to_the_site():
    data = load(
        '<body pos="0 5 0"><joint type="slide" axis="0 1 0"/><geom size="2"/></body>'
        '<body name="a" euler="0 0 90"><joint/><geom size=".1"/>'
        '<site name="s" pos="1 0 0" euler="0 45 0"/></body>'
    )
    data.qvel[:] = 3, 2
    mujoco.mj_forward(data.model, data)
    lidar = LidarSensor(1, 10, rotate="yaw", features=["relative_velocity"])
    assert suite(data, lidar, "s").reset() == pytest.approx([0.2, 3, -2])


def test_patterns_and_groups():
    walls = "".join(
        f'<geom name="wall[{i}]" type="box" size="1 9 9" pos="{3 + 3 * i} 0 0" group="{group}"/>'
        for i, group in enumerate([1, 0, 9])
    )
    data = load(f'{walls}<body name="robot/torso"/>')
    ray = RayPerceptionSensor(["first", "wall"], 10, rays_per_direction=0)
    tags = {"first": "*[0]", "wall": "wall*"}
    for groups, expected in (
        (None, [1, 0, 0, 0.2]),
        ([0, 5], [0, 1, 0, 0.5]),
        ([5], [0, 1, 0, 0.8]),
    ):
        rays = suite(data, ray, "*/torso", tags, groups=groups)
        assert rays.reset() == pytest.approx(expected)
    data.model.geom_group[0] = 5
    assert rays.step() == pytest.approx([1, 0, 0, 0.2])


@pytest.mark.filterwarnings("ignore")
def test_dm_control(monkeypatch):
    monkeypatch.setitem(os.environ, "MUJOCO_GL", "disable")
    env = pytest.importorskip("dm_control.suite").load("walker", "walk", {"random": 0})
    scene = MujocoScene("torso", {"floor": "floor"}, data="env.physics.data")
    sensors = SensorSuite(
        [JointSensor(["velocity"]), HeightScanSensor(1, 1, 1, 3)], env=env, scene=scene
    )
    env.reset()
    sensors.reset()
    theirs, ours = env.step(np.ones(6)).observation, sensors.step()
    np.testing.assert_allclose(ours["joints"], theirs["velocity"], rtol=1e-6)
    assert ours["heights"] == pytest.approx(-theirs["height"])


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (lambda: suite(moving(), JointSensor(), "*r*"), r"match one name.*'other', 'arm'"),
        (lambda: suite(moving(), JointSensor(), "ar*x"), "body, site or camera.*closest are 'arm'"),
        (lambda: suite(moving(), JointSensor(), tags={"x": "leg*"}), r"tags\['x'\] must name"),
        (lambda: suite(test_mujoco.load(), JointSensor(), "b"), "one or more hinge or slide"),
        (lambda: suite(moving(), BodySensor(FIELDS, parts=True), "other"), "one or more other bod"),
        (lambda: suite(None, JointSensor()), "takes its labels from the model.*reset it first"),
        (
            lambda: suite(load(ROBOT, head='<option gravity="0 0 0"/>'), BodySensor(FIELDS)),
            "'gravity' has no direction",
        ),
        (lambda: MujocoScene("a", groups=[6]), "each of groups must be at most 5"),
        (lambda: MujocoScene("a", groups=2), "groups must be a list"),
        (lambda: JointSensor(["positions"]), "one of 'position', 'velocity', 'effort', found"),
        (lambda: BodySensor("velocity"), "fields must be a list"),
        (lambda: BodySensor(["gravity"] * 2), "'gravity' 2 times"),
        (lambda: BodySensor(["gravity"], parts=True), "needs a field other than"),
        (lambda: LidarSensor(1, 1, rotate="pitch"), "True or False, or 'yaw', found 'pitch'"),
        (lambda: HeightScanSensor(10**4, 10**4, 1, 1), "at most 16,777,216 cells"),
    ],
)
def test_refused_at_wrap_time(make, message):
    with pytest.raises((ValueError, TypeError), match=message):
        make()

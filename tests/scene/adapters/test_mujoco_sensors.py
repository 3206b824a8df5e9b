"""Sensors on any part of a MuJoCo model, against the model's own sensors and MuJoCo's forces."""

import copy
from types import SimpleNamespace

import mujoco
import numpy as np
import pytest

from sensorgym import SensorWarning
from sensorgym.deploy import Agent, export
from sensorgym.files import save_sensors
from sensorgym.scene import MujocoScene
from sensorgym.sensors import (
    BodySensor,
    ContactSensor,
    FirstPersonSensor,
    HeightScanSensor,
    JointSensor,
    LidarSensor,
    MujocoSensor,
    NearestSensor,
    RayPerceptionSensor,
    SensorSuite,
    check_sensor,
)
from sensorgym.wrappers import SensorObservation, parallel, vector
from tests.catalog import OF_THE_MODEL, combinations
from tests.scene.adapters.stages import Batch, Holder, Troupe
from tests.scene.adapters.test_mujoco_rays import load

pytestmark = pytest.mark.filterwarnings("error::sensorgym.SensorWarning")
FRAMES = ("framepos", "framequat", "framelinvel", "frameangvel")
ARM = """
<geom name="floor" type="plane" size="0 0 1"/>
<body name="arm" pos="0 0 .5" euler="10 20 30"><joint name="turn"/><geom size=".1"/>
  <body name="hand" pos=".4 0 0"><joint name="wrist" type="ball"/><geom size=".05" pos=".1 0 0"/>
    <site name="grip" pos=".2 .1 0" euler="40 -20 10"/><camera name="eye" euler="0 -70 5"/>
    <body name="finger" pos=".2 0 0"><joint name="slide" type="slide" axis="1 0 0"/>
      <geom size=".04"/><site name="tip" size=".05"/></body></body></body>
<body name="cube" pos="1 .3 .1"><freejoint name="free"/><geom type="box" size=".1 .1 .1"/>
  <site name="skin" type="box" size=".11 .11 .11"/></body>
"""
HEAD = (
    '<actuator><motor joint="turn" gear="3"/><position joint="turn" kp="2"/>'
    '<motor joint="slide"/><motor joint="wrist" gear="1 2 3"/></actuator><sensor>'
    '<touch name="tip_touch" site="tip"/><gyro name="gyro" site="grip"/>'
    '<touch name="cube_touch" site="skin"/><ballquat name="quat" joint="wrist"/>'
    '<ballangvel name="spin" joint="wrist"/><jointactuatorfrc name="torque" joint="turn"/>'
    + "".join(
        f'<{it} name="{it}" objtype="xbody" objname="cube" reftype="site" refname="grip"/>'
        for it in FRAMES
    )
    + "</sensor>"
)
FIELDS = ["position", "orientation", "velocity", "angular_velocity"]


def suite_of(data, sensors, observer="arm", tags=None, **options):
    scene = MujocoScene(observer, tags or {})
    return SensorSuite(sensors, env=SimpleNamespace(data=data), scene=scene, **options)


def shaken(data, seed):
    random = np.random.default_rng(seed)
    mujoco.mj_integratePos(data.model, data.qpos, random.normal(size=data.model.nv), 1)
    data.qvel[:], data.ctrl[:] = (
        random.normal(size=data.model.nv),
        random.normal(size=data.model.nu),
    )
    mujoco.mj_forward(data.model, data)
    return data


@pytest.mark.parametrize("on", ["hand", "grip", "eye", "cube"])
def test_a_mounted_sensor_reads_as_it_would_with_that_observer(on):
    def sensors(**options):
        return [
            LidarSensor(7, 3, pitch_degrees=[-40, 0], see_self=True, **options),
            RayPerceptionSensor(["cube"], 3, features=["relative_velocity"], **options),
            FirstPersonSensor(3, width=6, height=5, output="depth", **options),
            HeightScanSensor(3, 3, 0.4, 4, **options),
            NearestSensor(["cube"], 2, 9, **options),
            BodySensor([*FIELDS, "gravity"], **options),
        ]

    data, tags = load(ARM, head=HEAD), {"cube": "cube"}
    own = BodySensor(["position"], name="own")
    mounted = suite_of(data, [own, *sensors(on=on)], tags=tags)
    plain = suite_of(data, sensors(), on, tags)
    for seed in range(5):
        shaken(data, seed)
        found, expected = (it.step() if seed else it.reset() for it in (mounted, plain))
        assert found.pop("own").tolist() == [0, 0, 0.5]
        np.testing.assert_equal(found, expected)


def test_the_poses_are_computed_once_however_many_parts_carry_sensors(monkeypatch):
    sensors = [BodySensor(["position"], on=it, name=it) for it in ("hand", "grip", "cube")]
    suite, calls, own = suite_of(load(ARM), sensors), [], mujoco.mj_kinematics
    monkeypatch.setattr(mujoco, "mj_kinematics", lambda *args: calls.append(own(*args)))
    suite.reset()
    assert len(calls) == 1


def test_a_relative_state_equals_mujocos_frame_sensors():
    data = load(ARM, head=HEAD)
    suite = suite_of(data, BodySensor(FIELDS, on="cube", relative_to="grip"))
    assert suite.specs["body"].labels[:3] == ("position_ahead", "position_left", "position_up")
    for seed in range(20):
        shaken(data, seed)
        expected = [data.sensor(name).data.copy() for name in FRAMES]
        expected[1] *= np.sign(expected[1][0])
        np.testing.assert_allclose(suite.reset(), np.concatenate(expected), atol=1e-5)


@pytest.mark.parametrize("rotate", [True, False, "yaw"])
@pytest.mark.parametrize("frame", ["grip", "eye"])
def test_a_relative_velocity_is_the_rate_of_the_relative_position(rotate, frame):
    data = load(ARM, head=HEAD)
    sensor = BodySensor(["position", "velocity"], on="cube", relative_to=frame, rotate=rotate)
    suite, from_there = suite_of(data, sensor), NearestSensor(["cube"], 1, 50, rotate=rotate)
    listing = suite_of(data, from_there, frame, {"cube": "cube"})
    for seed in range(10):
        now, ends = shaken(data, seed) and suite.reset(), []
        np.testing.assert_allclose(now[:3], 50 * listing.reset()[0, 1:4], atol=1e-5)
        for time in (-1e-3, 2e-3):
            mujoco.mj_integratePos(data.model, data.qpos, data.qvel, time)
            ends.append(suite.reset()[:3])
        rate = (ends[1] - ends[0]) / 2e-3
        np.testing.assert_allclose(now[3:], rate, atol=1e-3 * np.linalg.norm(rate))


def test_without_rotate_the_differences_are_in_the_worlds_axes():
    data = shaken(load(ARM, head=HEAD), 0)
    cube, grip, found = (
        suite_of(data, BodySensor(FIELDS, rotate=False, **options)).reset().astype(float)
        for options in ({"on": "cube"}, {"on": "grip"}, {"on": "cube", "relative_to": "grip"})
    )
    vectors = np.r_[:3, 7:13]
    np.testing.assert_allclose(found[vectors], (cube - grip)[vectors], atol=1e-6)
    mujoco.mju_mulQuat(turned := np.empty(4), found[3:7], grip[3:7])
    assert abs(turned @ cube[3:7]) == pytest.approx(1)


@pytest.mark.parametrize("degrees", [(10, 20, 30), (-170, -80, 100), (0, 90, 35), (0, -90, -120)])
def test_euler_angles_are_those_of_the_model(degrees):
    data = load('<body name="arm" euler="{} {} {}"><geom size="1"/></body>'.format(*degrees))
    suite = suite_of(data, BodySensor(["euler"]))
    assert suite.specs["body"].labels == ("euler_x", "euler_y", "euler_z")
    np.testing.assert_allclose(np.degrees(suite.reset()), degrees, atol=1e-4)


def test_named_joints_in_order_with_a_ball_and_efforts():
    data = load(ARM, head=HEAD)
    sensor = JointSensor(["effort", "position", "velocity"], names=["slide", "*"])
    suite = suite_of(data, sensor)
    for seed in range(5):
        slide, turn, _ = map(shaken(data, seed).joint, ("slide", "turn", "wrist"))
        expected = {
            "slide.effort": data.ctrl[2],
            "turn.effort": data.sensor("torque").data[0],
            **{f"wrist.effort_{it}": (i + 1) * data.ctrl[3] for i, it in enumerate("xyz")},
            "slide.position": slide.qpos[0],
            "turn.position": turn.qpos[0],
            **{
                f"wrist.position_{a}": b
                for a, b in zip("wxyz", data.sensor("quat").data, strict=True)
            },
            "slide.velocity": slide.qvel[0],
            "turn.velocity": turn.qvel[0],
            **{
                f"wrist.velocity_{a}": b
                for a, b in zip("xyz", data.sensor("spin").data, strict=True)
            },
        }
        data.joint("wrist").qpos *= 3  # MuJoCo reads the same rotation from that.
        assert suite.specs["joints"].labels == tuple(expected)
        np.testing.assert_allclose(suite.reset(), list(expected.values()), atol=1e-5)


def test_a_ball_joint_that_is_left_out_warns():
    with pytest.warns(SensorWarning, match=r"leaves out the ball joints \['wrist'\]"):
        suite = suite_of(load(ARM), JointSensor(["position"], on="finger"), "cube")
    assert suite.specs["joints"].labels == ("turn.position", "slide.position")


def test_the_models_own_sensors_are_labelled_and_not_computed_again():
    data = shaken(load(ARM, head=HEAD), 1)
    suite = suite_of(data, MujocoSensor(["gyro", "*_touch", "quat", "g*"]))
    quaternion = [f"quat.{axis}" for axis in "wxyz"]
    assert suite.specs["mujoco"].labels == (
        *("gyro.x", "gyro.y", "gyro.z", "tip_touch", "cube_touch", *quaternion),
    )
    expected = np.concatenate(
        [data.sensor(it).data for it in ("gyro", "tip_touch", "cube_touch", "quat")]
    )
    suite.reset()
    data.qvel[:] = 0
    np.testing.assert_allclose(suite.step(), expected, atol=1e-6)


class Arm(Holder):
    def __init__(self):
        self.data = load(ARM, head=HEAD)

    def reset(self, *, seed=None, options=None):
        mujoco.mj_resetData(self.data.model, self.data)
        shaken(self.data, 0)
        return super().reset()

    def step(self, action):
        mujoco.mj_step(self.data.model, self.data, 20)
        return super().step(action)


def test_the_models_sensors_with_every_modifier_through_a_file_and_a_copy(tmp_path, clone):
    check_sensor(OF_THE_MODEL, Arm(), scene=MujocoScene("arm"), steps=5)
    save_sensors(file := tmp_path / "a.toml", combinations([OF_THE_MODEL]), MujocoScene("arm"))
    env = SensorObservation(Arm(), file, learn_statistics=True)
    env.reset(seed=0)
    twin = clone(env)
    np.testing.assert_equal(env.step(0)[0], twin.step(0)[0])


BOXES = """
<geom name="floor" type="plane" size="0 0 1"/>
<geom name="wall" type="box" size=".1 2 1" pos=".7 0 1"/>
<body name="a" pos="0 0 .5" euler="20 10 0"><freejoint/><geom type="box" size=".2 .2 .2"/>
  <geom name="knob" size=".1" pos=".2 0 .2"/></body>
<body name="b" pos=".1 0 1.2"><freejoint/><geom type="box" size=".2 .3 .1" condim="4"/></body>
"""


@pytest.mark.parametrize("cone", ["pyramidal", "elliptic"])
def test_forces_equal_mujocos_external_forces_and_air_time_its_clock(cone):
    data = load(BOXES, head=f'<option cone="{cone}"/>')
    data.qvel[0] = 3
    suite = suite_of(data, ContactSensor(["a", "b"], ["force", "touching", "air_time"]), "a")
    assert not suite.reset().any()
    last, flights = np.zeros(2), []
    for _ in range(150):
        mujoco.mj_step(data.model, data, 4)
        force, touching, air_time = suite.step().reshape(3, 2)
        mujoco.mj_rnePostConstraint(data.model, twin := copy.copy(data))
        expected = np.linalg.norm(twin.cfrc_ext[1:, 3:], axis=1)
        np.testing.assert_allclose(force, expected, rtol=1e-5, atol=1e-6)
        assert (
            touching.tolist() == np.isin([1, 2], data.model.geom_bodyid[data.contact.geom]).tolist()
        )
        last[touching > 0] = data.time
        np.testing.assert_allclose(air_time, data.time - last, atol=1e-6)
        flights.append(air_time)
    assert (np.diff(flights, axis=0) < 0).sum() >= 3  # They bounced.
    assert not suite.reset()[4:].any()


def test_tags_parts_and_labels_pick_the_contacts():
    data = load(BOXES)
    data.qpos[:] = 0, 0, 0.2, 1, 0, 0, 0, -0.15, 0, 0.5, 1, 0, 0, 0
    mujoco.mj_step(data.model, data, 500)
    a, b = 9.81 * data.model.body_mass[1:]

    def force(parts, tags=None):
        named = {"ground": "floor", "box": "b", "wall": "wall"}
        return suite_of(data, ContactSensor(parts, ["force"], tags), "a", named).reset()

    np.testing.assert_allclose(force(["a", "b", "knob", "floor"]), [a, b, 0, a + b], rtol=1e-3)
    for tags, expected in (
        (["ground"], a + b),
        (["box"], b),
        (["wall"], 0),
        (["box", "ground"], a),
    ):
        np.testing.assert_allclose(force(["a"], tags), [expected], rtol=1e-3)


def test_a_contact_that_is_only_near_does_not_touch():
    data = load(
        '<geom type="plane" size="0 0 1"/><body name="arm" pos="0 0 .15"><freejoint/>'
        '<geom size=".1" margin="0" gap="0"/></body>'
    )
    data.model.geom_gap[1], suite = 0.1, suite_of(data, ContactSensor(["arm"]))
    data.model.geom_margin[1] = 0.1 * (mujoco.mj_version() < 1000)  # Gaps were inside the margin.
    mujoco.mj_forward(data.model, data)
    assert data.ncon == 1 and data.nefc == 0 and not suite.reset().any()


def test_a_flex_is_touched():
    data = load(
        '<flexcomp name="mat" type="grid" count="3 3 1" spacing=".2 .2 .2" dim="2" radius=".02">'
        '<edge equality="true"/></flexcomp>'
        '<body name="arm" pos=".05 .02 .11"><freejoint/><geom size=".1"/></body><geom name="far" '
        'size=".1" pos="9 0 0"/>'
    )
    for tags, expected in ((None, 1), (["mat"], 1), (["far"], 0)):
        suite = suite_of(data, ContactSensor(["arm"], tags=tags), tags={"mat": "mat", "far": "far"})
        assert suite.reset().tolist() == [expected]


@pytest.mark.skipif(not hasattr(mujoco.mjtEnableBit, "mjENBL_SLEEP"), reason="has no sleep")
def test_a_body_that_falls_asleep_still_touches():
    data = load(BOXES, head='<option><flag sleep="enable"/></option>')
    suite = suite_of(data, ContactSensor(["a", "floor"], ["touching", "force"]), "a")
    suite.reset()
    while data.ntree_awake and data.time < 20:
        mujoco.mj_step(data.model, data, 5)
    mujoco.mj_step(data.model, data, 5)
    a, b = 9.81 * data.model.body_mass[1:]
    np.testing.assert_allclose(suite.step(), [1, 1, a, a + b], rtol=0.02)
    assert data.ncon == 0 == data.ntree_awake


def test_forces_are_solved_for_where_the_env_ends_its_step_as_dm_control_does():
    data, hits = load(BOXES), 0
    data.qvel[0] = 3
    suite = suite_of(data, ContactSensor(["a", "b"], ["force"]), "a")
    suite.reset()
    for _ in range(400):
        mujoco.mj_step2(data.model, data)
        mujoco.mj_step1(data.model, data)
        mujoco.mj_forward(data.model, twin := copy.copy(data))
        mujoco.mj_rnePostConstraint(data.model, twin)
        expected = np.linalg.norm(twin.cfrc_ext[1:, 3:], axis=1)
        np.testing.assert_allclose(suite.step(), expected, rtol=1e-3, atol=1e-3)
        hits += expected.all()
    assert hits > 20


def test_a_reset_without_mj_forward_shows_nothing_of_the_last_episode():
    data = load(ARM, head=HEAD)
    sensors = [
        ContactSensor(["cube"]),
        MujocoSensor(["cube_touch"]),
        JointSensor(["effort"], names=["slide"]),
    ]
    suite, data.ctrl[2] = suite_of(data, sensors, flatten=True), 2
    mujoco.mj_step(data.model, data, 100)
    assert suite.reset().all()
    data.joint("free").qpos[2], data.ctrl[2] = 5, 0
    assert not suite.reset().any()


TWINS = "".join(
    f'<body name="{it}" pos="{3 * i} 0 {0.09 + i}"><joint name="{it}_lift" type="slide"/>'
    f'<geom name="{it}_foot" size=".1"/><site name="{it}_top" pos="0 0 1"/></body>'
    for i, it in enumerate("ab")
)


def test_each_agent_reads_its_own_parts():
    speeds = "".join(f'<jointvel name="{it}_speed" joint="{it}_lift"/>' for it in "ab")
    data = load(f'<geom type="plane" size="0 0 1"/>{TWINS}', head=f"<sensor>{speeds}</sensor>")
    data.qvel[:] = 5, 7
    sensors = [
        BodySensor(["position"], on="{agent}_top"),
        MujocoSensor(["*_speed"]),
        JointSensor(["velocity"], names=["*_lift"]),
        ContactSensor({"foot": "{agent}_foot"}),
    ]
    env = parallel.SensorObservation(
        Troupe("ab", data=data), sensors, scene=MujocoScene("{agent}"), flatten=True
    )
    found = env.reset()[0]
    np.testing.assert_allclose(
        [found["a"], found["b"]], [[0, 0, 1.09, 5, 5, 1], [3, 0, 2.09, 7, 7, 0]]
    )


def test_rows_keep_their_own_air_time_through_a_partial_reset():
    datas = [load(TWINS), load(TWINS)]
    sensor = ContactSensor(["a"], ["air_time"])
    env = vector.SensorObservation(Batch(2, data=datas), sensor, scene=MujocoScene("a"))
    env.reset()
    datas[0].time, datas[1].time = 1, 2
    assert env.step([0, 0])[0].tolist() == [[1], [2]]
    assert env.reset(options={"reset_mask": np.array([False, True])})[0].tolist() == [[1], [0]]
    datas[0].time, datas[1].time = 1.5, 2.25
    assert env.step([0, 0])[0].tolist() == [[1.5], [0.25]]


def test_a_new_model_is_searched_again():
    env = SimpleNamespace(data=None)  # Plain names give the labels before there is a model.
    sensors = [JointSensor(["velocity"], names=["b_lift"]), ContactSensor(["a_foot"])]
    suite = SensorSuite(sensors, env=env, scene=MujocoScene("a"), flatten=True)
    for extra in ("", '<geom size="1"/><body pos="9 9 9"><joint/><geom size=".1"/></body>'):
        env.data = load(extra + TWINS)
        env.data.joint("b_lift").qvel = 4
        assert suite.reset().tolist() == [4, bool(extra)]
    env.data = load(TWINS.replace('"b_lift" type="slide"', '"b_lift" type="ball"'))
    with pytest.raises(
        ValueError, match=r"'joints': the model must have 1 joints.*are ball joints"
    ):
        suite.reset()


def test_a_robot_supplies_them_all(tmp_path):
    sensors = [
        JointSensor(["effort"], names=["turn", "slide"]),
        ContactSensor(["cube"], ["touching", "air_time"]),
        BodySensor(["position", "euler"], on="cube", relative_to="grip"),
        NearestSensor(["cube"], 1, 5, on="grip"),
    ]
    scene, names = MujocoScene("arm", {"cube": "cube"}), [it.name for it in sensors]
    env = SensorObservation(Arm(), [*sensors, OF_THE_MODEL], scene=scene)
    readings = env.reset()[0]
    export(env, None, tmp_path / "agent.onnx")
    flat = np.concatenate([readings[name].ravel() for name in env.specs])
    np.testing.assert_allclose(Agent(tmp_path / "agent.onnx").reset(readings=readings), flat)
    np.testing.assert_allclose(Agent(tmp_path / "agent.onnx", env=env.env).reset(), flat)
    without_model = SensorSuite(sensors, scene=scene, supplied=names)
    assert without_model.specs == {name: env.specs[name] for name in names}
    without_scene = SensorSuite(sensors[:3], supplied=names[:3])
    assert without_scene.specs == {name: env.specs[name] for name in names[:3]}


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (
            lambda: LidarSensor(1, 1, on="grap"),
            "'lidar' with on='grap'.*body, site or camera.*'grip'",
        ),
        (
            lambda: BodySensor(["position"], relative_to="x"),
            "with relative_to='x'.*must name a body",
        ),
        (lambda: BodySensor(["gravity"], relative_to="grip"), "neither parts=True nor 'gravity'"),
        (lambda: LidarSensor(1, 1, on=3), "on must be given as the scene's observer is"),
        (lambda: LidarSensor(1, 1, on=("a", "b")), "'lidar' with on=.*must be a name"),
        (lambda: JointSensor(names=["tern"]), "'joints': each of names must name a joint.*'turn'"),
        (lambda: JointSensor(names=["free"]), "free joint 'free'. Read its body with BodySensor"),
        (lambda: JointSensor(names={"one": "*"}), r"names\['one'\] must match one joint"),
        (lambda: JointSensor(names="turn"), "names must be a list"),
        (lambda: JointSensor(names=[]), "the number of names"),
        (lambda: ContactSensor(["grip"]), "each of parts must name a body or geom"),
        (lambda: ContactSensor(["bare"]), "the body 'bare', which has none of its own"),
        (lambda: ContactSensor({"a": len}), "must be a name in a MujocoScene, found a function"),
        (lambda: ContactSensor(["cube"], ["torque"]), "'touching', 'force', 'air_time', found"),
        (lambda: ContactSensor(["cube"], tags=[]), "the number of tags"),
        (lambda: MujocoSensor(["gyra"]), "must name a sensor of the model.*'gyro'"),
    ],
)
def test_refused_when_it_is_wrapped(make, message):
    with pytest.raises((TypeError, ValueError), match=message):
        suite_of(load(ARM + '<body name="bare"/>', head=HEAD), make())


def test_a_part_that_cannot_collide_warns():
    data = load('<body name="arm"><geom size="1" contype="0" conaffinity="0"/></body>')
    with pytest.warns(SensorWarning, match="'arm' has no geom that collides"):
        suite_of(data, ContactSensor(["arm"]))


def test_a_mocap_part_warns_that_it_passes_through_walls():
    data = load(BOXES + '<body name="arm" mocap="true"><geom size=".1"/></body>')
    with pytest.warns(SensorWarning, match="'arm' is on a mocap body.*no wall or floor"):
        suite_of(data, ContactSensor(["arm"]))
    suite_of(data, ContactSensor(["arm"], tags=["box"]), tags={"box": "a"})


def test_a_geom_is_no_second_part_beside_its_body():
    suite = suite_of(load(TWINS), ContactSensor(["a*", "b_*"]), "a")
    assert suite.specs["contacts"].labels == ("a.touching", "b_foot.touching")

"""Contacts in pymunk and Box2D, and Box2D's joints, against Newton's laws and the engines."""

from types import SimpleNamespace

import Box2D
import numpy as np
import pymunk
import pytest

from sensorgym import SensorWarning
from sensorgym.scene import Box2DScene, PygameScene, PymunkScene
from sensorgym.sensors import BodySensor, ContactSensor, JointSensor, SensorSuite

pytestmark = pytest.mark.filterwarnings("error::sensorgym.SensorWarning")
DT, GRAVITY = 1 / 120, (2.0, -10.0)  # It pulls sideways, so that friction counts.


class Pymunk:
    scene = PymunkScene

    def __init__(self):
        self.world = pymunk.Space()
        self.world.gravity = GRAVITY

    def body(self, x, y, mass=0):
        body = pymunk.Body(mass, mass, pymunk.Body.DYNAMIC if mass else pymunk.Body.STATIC)
        body.position = x, y
        self.world.add(body)
        return body

    def box(self, body, width, height, trigger=False):
        shape = pymunk.Poly.create_box(body, (width, height))
        shape.friction, shape.sensor = 1, trigger
        self.world.add(shape)
        return shape

    def step(self, times=1):
        for _ in range(times):
            self.world.step(DT)

    def remove(self, body):
        self.world.remove(body, *body.shapes)


class Box(Pymunk):
    scene = Box2DScene

    def __init__(self):
        self.world = Box2D.b2World(gravity=GRAVITY)

    def body(self, x, y, mass=0):
        make = self.world.CreateDynamicBody if mass else self.world.CreateStaticBody
        body = make(position=(x, y))
        body.userData = mass
        return body

    def box(self, body, width, height, trigger=False):
        density = 0 if trigger else body.userData / width / height
        return body.CreatePolygonFixture(
            box=(width / 2, height / 2), density=density, friction=1, isSensor=trigger
        )

    def step(self, times=1):
        for _ in range(times):
            self.world.Step(DT, 30, 10)

    def remove(self, body):
        self.world.DestroyBody(body)


@pytest.fixture(params=[Pymunk, Box])
def env(request):
    """A box of 3 kg on the ground, and one of 1 kg that falls on it."""
    env = request.param()
    env.ground, env.low, env.high = env.body(0, -1), env.body(0, 0.5, 3), env.body(0, 2, 1)
    env.box(env.ground, 20, 2), env.box(env.low, 3, 1), env.box(env.high, 2, 0.5)
    env.boxes, env.coin = [env.low, env.high], None
    return env


def suite_of(env, sensors, **options):
    tags = {"ground": "env.ground", "box": "env.high", "coin": "env.coin"}
    return SensorSuite(sensors, env=env, scene=env.scene("env.world", "env.low", tags, **options))


def test_resting_forces_carry_the_weights(env):
    env.step(400)
    weight = np.hypot(*GRAVITY)
    for parts, tags, masses in (
        (["env.low", "env.boxes.1", "env.ground"], None, [3, 1, 4]),
        (["env.low", "env.high"], ["ground"], [4, 0]),
        (["env.low"], ["box"], [1]),
        ({"both": "env.boxes"}, None, [4]),
    ):
        found = suite_of(env, ContactSensor(parts, ["force", "touching"], tags)).reset()
        expected = [*np.multiply(masses, weight), *np.sign(masses)]
        np.testing.assert_allclose(found, expected, rtol=5e-3)
    excluding = suite_of(env, ContactSensor(["env.high"]), exclude="env.low")
    assert excluding.explain(excluding.reset()) == {"contacts.high.touching": 0}


def test_air_time_is_that_of_the_fall(env):
    suite = suite_of(env, ContactSensor(["env.high"], ["air_time"], dt=3 * DT).every(1))
    times = [suite.reset()[0], *((env.step(3), suite.step()[0])[1] for _ in range(40))]
    landing = int(np.argmax(times))
    np.testing.assert_allclose(times[: landing + 1], 3 * DT * np.arange(landing + 1), atol=1e-6)
    assert times[landing] == pytest.approx((2 * 0.75 / 10) ** 0.5, abs=4 * DT) and times[-1] == 0
    with pytest.raises(ValueError, match="no clock, so 'air_time' needs dt="):
        suite_of(env, ContactSensor(["env.high"], ["air_time"]))


def test_a_trigger_touches_only_as_a_part_or_by_its_tag(env):
    env.coin, env.aura = env.box(env.body(0, 2), 1, 1, True), env.box(env.high, 1, 3, True)
    env.step()

    def touching(part, tags=None):
        return suite_of(env, ContactSensor([part], tags=tags)).reset()[0]

    assert not touching("env.high") and touching("env.high", ["coin"])
    assert touching("env.aura") and not touching("env.aura", ["ground"])
    assert touching("env.coin") and touching("env.coin.body", ["box"])
    assert not touching("env.low", ["coin"])


def test_a_part_may_be_gone_only_at_the_last_step(env):
    env.step(400)
    suite = suite_of(env, [ContactSensor(["env.high"]).stack(2), BodySensor(["position"])])
    suite.reset()
    env.remove(env.high)
    env.high, env.low.position = None, (7, 7)
    np.testing.assert_equal(suite.step(done=True), {"contacts": [0, 1], "body": [7, 7]})
    with pytest.raises(ValueError, match=r"'contacts' cannot read 'env.high'.*in the world"):
        suite.reset()


def test_a_reset_that_moves_a_body_ends_its_contacts(env):
    env.step(400)
    suite = suite_of(
        env, ContactSensor(["env.low", "env.high"], ["touching", "force"], ["ground", "box"])
    )
    assert suite.reset()[0] == 1
    env.low.position = (-15, 0.5)  # beside the ground, at the same height
    assert not suite.reset().any()


def test_a_kinematic_part_against_a_wall():
    env = Pymunk()
    env.low, env.ground, env.high, env.coin = env.body(0, 0.4, 1), env.body(0, -1), None, None
    env.box(env.low, 1, 1), env.box(env.ground, 20, 2)
    env.low.body_type, env.low.velocity = pymunk.Body.KINEMATIC, (0, 1)
    suite = suite_of(env, ContactSensor(["env.low"]))
    assert [suite.reset()[0], (env.step(24), suite.step())[1][0]] == [1, 0]
    env = Box()
    env.low, env.ground, env.high, env.coin = env.body(0, 0.4, 1), env.body(0, -1), None, None
    env.box(env.low, 1, 1), env.box(env.ground, 20, 2)
    env.low.type = Box2D.b2_kinematicBody
    with pytest.warns(SensorWarning, match="'low' is a kinematic body.*no wall or floor"):
        suite_of(env, ContactSensor(["env.low"])).reset()


def test_a_list_is_not_taken_for_one_part(env):
    with pytest.raises(TypeError, match="expected one part. List a path for each"):
        suite_of(env, ContactSensor(["env.boxes"])).reset()
    with pytest.raises(ValueError, match="each of parts must start with"):
        suite_of(env, ContactSensor(["low"]))


def machine():
    """A lever, a piston and a wheel on one base, each with a motor that holds its speed."""
    env = Box()
    env.world.gravity, env.low, env.ground, env.high, env.coin = (
        (0, -10),
        env.body(0, 0),
        *[None] * 3,
    )
    lever, piston, wheel = env.body(2, 0, 3), env.body(0, 5, 2), env.body(0, -5, 1)
    env.box(lever, 1, 1), env.box(piston, 1, 1), env.box(wheel, 1, 1)
    world, motor = env.world, {"bodyA": env.low, "enableMotor": True}
    env.joints = [
        world.CreateRevoluteJoint(
            bodyB=lever, anchor=(0, 0), motorSpeed=0.2, maxMotorTorque=1e3, **motor
        ),
        world.CreatePrismaticJoint(
            bodyB=piston, anchor=(0, 5), axis=(0, 1), motorSpeed=0.5, maxMotorForce=1e3, **motor
        ),
        world.CreateWheelJoint(
            bodyB=wheel, anchor=(0, -5), axis=(0, 1), motorSpeed=-9, maxMotorTorque=0.1, **motor
        ),
    ]
    env.weld = world.CreateWeldJoint(bodyA=env.low, bodyB=env.body(9, 9, 1), anchor=(9, 9))
    return env


@pytest.mark.parametrize("names", [None, ["env.joints.0", "env.joints.1", "env.joints.2"]])
def test_box2ds_joints(names):
    env = machine()
    suite = suite_of(env, JointSensor(["position", "velocity", "effort"], names=names))
    assert suite.specs["joints"].labels[1] == ("joints.1.position" if names else "joint#1.position")
    env.step(120)
    expected = [[0.2, 0.5, -0.3], [0.2, 0.5, -0.6], [3 * 10 * 2 * np.cos(0.2), 2 * 10, -0.1]]
    np.testing.assert_allclose(suite.reset().reshape(3, 3), expected, rtol=0.01)
    env.world.DestroyJoint(env.joints[1])
    with pytest.raises(ValueError, match="the 3 joints that label its readings, found 2"):
        suite.step()


def test_joints_that_cannot_be_read():
    env = machine()
    for path, found in (("env.weld", "b2WeldJoint"), ("env.joints", "list. List a path for each")):
        with pytest.raises(TypeError, match=f"revolute, prismatic or wheel joint, found a {found}"):
            suite_of(env, JointSensor(names=[path])).reset()
    env.low = None
    with pytest.raises(ValueError, match="Give their paths.*or reset the env before"):
        suite_of(env, JointSensor())
    with pytest.raises(ValueError, match=r"needs a 3-D scene \(MujocoScene\) or a Box2DScene"):
        suite_of(Pymunk(), JointSensor())
    with pytest.raises(ValueError, match="needs a MujocoScene, a PymunkScene or a Box2DScene"):
        SensorSuite(ContactSensor(["env.a"]), env=SimpleNamespace(), scene=PygameScene("env.a"))

"""The noses, headings and velocities of PymunkScene and Box2DScene, against the engines' own."""

import math
import pickle
from types import SimpleNamespace

import Box2D
import gymnasium as gym
import numpy as np
import pymunk
import pytest

from sensorgym import SensorWarning
from sensorgym.scene import Box2DScene, PymunkScene
from sensorgym.scene.adapters.physics.pymunk import PymunkReader
from sensorgym.sensors import BodySensor, LidarSensor, NearestSensor, SensorSuite
from sensorgym.wrappers import SensorObservation, parallel
from tests.scene.adapters.test_physics import TRIANGLE, poses
from tests.wrappers.test_shared_sources import Trio, Watched, readings

FEATURES = ["velocity", "relative_velocity", "heading"]
CENTERS = [(0.5, -1), (1, 0.5), tuple(np.mean(TRIANGLE, axis=0))]  # of a circle, line and triangle


class Pymunk:
    adapter = PymunkScene

    def __init__(self):
        self.world = pymunk.Space()

    def add(self, kind, position, angle, velocity, spin):
        body = pymunk.Body(1, 1)
        body.center_of_gravity = (0.3, 0.2 * kind)
        body.angle, body.position = angle, position
        body.velocity, body.angular_velocity = velocity, spin
        shape = [
            pymunk.Circle(body, 0.6, CENTERS[0]),
            pymunk.Segment(body, (0, 1), (2, 0), 0),
            pymunk.Poly(body, TRIANGLE),
        ][kind]
        self.world.add(body, shape)
        return body

    def step(self):
        self.world.step(0.05)

    @staticmethod
    def point(body, local):
        return np.array([body.local_to_world(local), body.velocity_at_local_point(local)])


class Box2d:
    adapter = Box2DScene

    def __init__(self):
        self.world = Box2D.b2World(gravity=(0, -3))

    def add(self, kind, position, angle, velocity, spin):
        body = self.world.CreateDynamicBody(position=position, angle=angle)
        shape = [
            Box2D.b2CircleShape(radius=0.6, pos=CENTERS[0]),
            Box2D.b2EdgeShape(vertices=[(0, 1), (2, 0)]),
            Box2D.b2PolygonShape(vertices=TRIANGLE),
        ][kind]
        body.CreateFixture(shape=shape, density=1)
        body.linearVelocity, body.angularVelocity = velocity, spin
        return body

    def step(self):
        self.world.Step(0.05, 8, 3)

    @staticmethod
    def point(body, local):
        return np.array(
            [(*body.GetWorldPoint(local),), (*body.GetLinearVelocityFromLocalPoint(local),)]
        )


def crowded(engine):
    env, rng = engine(), np.random.default_rng(0)
    env.me = env.add(0, (0, 0), 0.7, (1, -2), 1.5)
    env.things = [
        env.add(i % 3, *pose, rng.uniform(-3, 3, 2).tolist(), rng.uniform(-4, 4))
        for i, pose in enumerate(poses(0))
    ]
    return env


def suite(env, sensor, **options):
    scene = env.adapter("env.world", "env.me", {"thing": "env.things"}, **options)
    return SensorSuite(sensor, env=env, scene=scene)


@pytest.mark.parametrize("engine", [Pymunk, Box2d])
@pytest.mark.parametrize(
    ("zero", "y_down", "degrees"),
    [("right", False, 0), ("up", False, 90), ("up", True, -90), ("left", True, 180)],
)
def test_velocities_and_headings_are_the_engines(engine, zero, y_down, degrees):
    env = crowded(engine)
    sensors = suite(
        env, NearestSensor(["thing"], 31, 50, features=FEATURES), zero=zero, y_down=y_down
    )
    sensors.reset()
    for time in range(6):
        env.step()
        if time == 3:
            env.things.append(env.add(0, (25, 0), 1, (2, 2), 3))
        turn, side = env.me.angle + math.radians(degrees), -1 if y_down else 1
        cos, sin = math.cos(turn), math.sin(turn)
        axes = np.array([[cos, sin], [-sin * side, cos * side]])
        origin, own = env.point(env.me, (0, 0))
        rows = []
        for i, body in enumerate(env.things):
            center, velocity = env.point(body, CENTERS[i % 3])
            heading = side * (body.angle - env.me.angle)
            place = axes @ (center - origin) / 50
            motion = [*axes @ velocity, *axes @ (velocity - own)]
            rows.append([1, *place, 1, *motion, math.cos(heading), math.sin(heading)])
        rows.sort(key=lambda row: math.hypot(row[1], row[2]))
        np.testing.assert_allclose(sensors.step()[: len(rows)], rows, atol=1e-4)


@pytest.mark.parametrize("engine", [Pymunk, Box2d])
@pytest.mark.parametrize(("zero", "degrees"), [("up", 90), ("left", 180), ("down", -90)])
@pytest.mark.parametrize("y_down", [False, True])
def test_a_nose_turns_the_sensors_and_moves_no_shape(engine, zero, degrees, y_down):
    env = crowded(engine)
    turned = suite(env, LidarSensor(180, 20, direction_degrees=degrees), y_down=y_down).reset()
    assert 0.3 < np.mean(turned < 1) < 1
    ours = suite(env, LidarSensor(180, 20), zero=zero, y_down=y_down).reset()
    np.testing.assert_allclose(ours, turned, atol=1e-6)


def test_a_body_outside_the_list_of_the_space_moves_too():
    env = Pymunk()
    env.me, env.things = env.add(0, (0, 0), 0, (0, 0), 0), env.world.static_body
    env.world.add(pymunk.Circle(env.things, 1, (5, 0)))
    env.things.velocity, env.things.angular_velocity = (1, 0), 2
    sensors = suite(env, NearestSensor(["thing"], 1, 10, features=["velocity"]))
    assert sensors.reset().tolist() == [[1, 0.5, 0, 1, 1, 10]]
    assert pickle.loads(pickle.dumps(sensors)).step()[0, :4].tolist() == [1, 0.5, 0, 1]


def test_the_moon_moves_against_the_lander():
    env = SensorObservation(
        gym.make("LunarLander-v3"),
        NearestSensor(["moon"], 1, 50, rotate=False, features=["relative_velocity"]),
        scene=Box2DScene("env.world", "env.lander", {"moon": "env.moon"}),
    )
    for seed in range(2):
        env.reset(seed=seed)
        for time in range(40):
            obs = env.step(time % 3)[0]
            own = Box2d.point(env.unwrapped.lander, (0, 0))[1]
            np.testing.assert_allclose(obs[0, 4:], -own, atol=1e-6)


def test_velocities_are_read_only_for_a_sensor_that_has_them(monkeypatch):
    monkeypatch.setattr(PymunkReader, "motions", lambda self: pytest.fail("they were read"))
    sensor = NearestSensor(["thing"], 1, 50, features=["heading"])
    assert suite(crowded(Pymunk), sensor).reset()[0, 0] == 1


@pytest.mark.parametrize(("engine", "x"), [(Pymunk, math.nan), (Box2d, math.nan), (Pymunk, 1e300)])
def test_a_velocity_that_is_not_finite_raises(engine, x):
    env = crowded(engine)
    setattr(env.things[3], "velocity" if engine is Pymunk else "linearVelocity", (x, 0))
    with pytest.raises(ValueError, match=r"'env.world'.*a finite velocity"):
        suite(env, NearestSensor(["thing"], 1, 50, features=["velocity"])).reset()


@pytest.mark.parametrize("feature", ["velocity", "relative_velocity"])
@pytest.mark.parametrize("whose", ["thing", "observer"])
@pytest.mark.parametrize(("engine", "x"), [(Pymunk, 1e39), (Box2d, 3e38)])
def test_a_velocity_too_large_for_a_reading_raises(engine, x, whose, feature):
    env = crowded(engine)
    sensors = suite(env, NearestSensor(["thing"], 1, 50, features=[feature]))
    sensors.reset()
    body = env.me if whose == "observer" else env.things[3]
    setattr(body, "velocity" if engine is Pymunk else "linearVelocity", (0, -x))
    with pytest.raises(ValueError, match=r"'env.world'.*a finite velocity, up to 1e38"):
        sensors.step()


@pytest.mark.parametrize(
    ("field", "value"), [("velocity", (1e39, 1e39)), ("angular_velocity", 1e39)]
)
def test_the_observers_own_motion_must_fit_in_float32(field, value):
    env = crowded(Pymunk)
    setattr(env.me, field, value)
    with pytest.raises(ValueError, match=f"{field}.* must be a finite float32"):
        suite(env, BodySensor([field])).reset()


def test_an_unknown_nose_is_refused():
    with pytest.raises(ValueError, match="zero must be one of 'right', 'up'"):
        PymunkScene("env.world", "env.me", zero="north")


@pytest.mark.parametrize("engine", [Pymunk, Box2d])
def test_agents_read_their_world_and_its_things_once_a_step(engine):
    world, game = engine(), Trio()
    bodies = [world.add(0, (10 * i, 0), 0, (i * i, 0), 0) for i in range(3)]
    players = [Watched(game.reads, body=bodies[0]), *(SimpleNamespace(body=b) for b in bodies[1:])]
    game.constants = {"world": world.world, "bodies": bodies, "players": players}
    env = parallel.SensorObservation(
        game,
        NearestSensor(["player"], 1, 50, features=["relative_velocity"]),
        scene=engine.adapter(
            "env.now.world", "env.now.bodies.{index}", {"player": "env.now.players"}
        ),
    )
    for obs in readings(env):
        assert [obs[agent][0, 4] for agent in "abc"] == [1, -1, -3]
        assert game.reads == {"world": 1, "bodies": 1, "players": 1, "body": 1}


@pytest.mark.parametrize("engine", [Pymunk, Box2d])
def test_the_order_of_the_scene_is_that_of_the_listed_things(engine):
    env = crowded(engine)
    env.things = env.things[::3]
    sensors = suite(env, NearestSensor(["thing"], 10, 50, rotate=False, order="scene"))
    sensors.reset()
    for seed in range(3):
        np.random.default_rng(seed).shuffle(env.things)
        expected = [env.point(body, CENTERS[0])[0] for body in env.things]
        np.testing.assert_allclose(50 * sensors.step()[:, 1:3], expected, atol=1e-4)


@pytest.mark.parametrize("engine", [Pymunk, Box2d])
@pytest.mark.filterwarnings("error::sensorgym.SensorWarning")
def test_a_shape_that_sits_on_the_observer_warns_once(engine):
    env = engine()
    env.me = env.add(0, CENTERS[0], 0, (0, 0), 0)
    env.things = env.add(0, (0, 0), 0, (0, 0), 0)
    assert suite(env, LidarSensor(4, 10), exclude="env.things").reset().all()
    sensors = suite(env, LidarSensor(4, 10))
    with pytest.warns(SensorWarning, match="tagged 'thing' sits exactly on the observer.*exclude"):
        assert not sensors.reset().any()
    sensors.step()

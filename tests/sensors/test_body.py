"""BodySensor in 2-D, against arithmetic and the engines' own values."""

import math
from types import SimpleNamespace

import gymnasium as gym
import numpy as np
import pytest

from sensorgym.scene import Circles, PygameScene, Scene
from sensorgym.sensors import (
    BodySensor,
    GridSensor,
    HeightScanSensor,
    JointSensor,
    LidarSensor,
    NearestSensor,
    SensorSuite,
)
from sensorgym.wrappers import SensorObservation, vector
from tests.scene.adapters.stages import Batch
from tests.scene.adapters.test_physics_motion import Box2d, Pymunk

POSE = ["position", "orientation", "velocity"]


@pytest.mark.parametrize("y_down", [False, True])
def test_a_batch_of_scenes(y_down):
    scene = Scene(worlds=2, y_down=y_down)
    scene.add_observer(me := scene.add_circle((0, 0), 1))
    me.position, me.angle, me.velocity = [(1, 2), (3, 4)], [0, math.pi / 2], (5, 6)
    sensors = [BodySensor(POSE), BodySensor(["velocity"], rotate=False, name="world")]
    env = vector.SensorObservation(Batch(2), sensors, scene=scene)
    obs, left = env.reset()[0], -1 if y_down else 1
    expected = [[1, 2, 1, 0, 5, 6 * left], [3, 4, 0, 1, 6, -5 * left]]
    np.testing.assert_allclose(obs["body"], expected, atol=1e-6)
    assert obs["world"].tolist() == [[5, 6], [5, 6]]
    assert env.specs["world"].labels == ("velocity_x", "velocity_y")
    assert env.specs["body"].labels[1::2] == ("position_y", "orientation_sin", "velocity_left")


@pytest.mark.parametrize(("y_down", "zero"), [(False, "right"), (False, "up"), (True, "right")])
@pytest.mark.parametrize("engine", [Pymunk, Box2d])
def test_the_engines(engine, y_down, zero):
    world = engine()
    world.add(0, (20, 0), 0, (1, 1), 0)
    me, left = world.add(2, (1, 2), 0.7, (3, -4), 1.5), -1 if y_down else 1
    scene = engine.adapter("env.world", "env.me", y_down=y_down, zero=zero)
    fields = [*POSE, "angular_velocity"]
    sensors = [BodySensor(fields), BodySensor(fields[2:], rotate=False, name="world")]
    suite = SensorSuite(sensors, env=SimpleNamespace(world=world.world, me=me), scene=scene)
    suite.reset()
    for _ in range(3):
        world.step()
        obs, (position, velocity) = suite.step(), engine.point(me, (0, 0))
        ahead = engine.point(me, (0, 1) if zero == "up" else (1, 0))[0] - position
        own = [velocity @ ahead, left * velocity @ (-ahead[1], ahead[0]), left * 1.5]
        np.testing.assert_allclose(obs["body"], [*position, *ahead, *own], atol=1e-5)
        np.testing.assert_allclose(obs["world"], [*velocity, 1.5], atol=1e-5)


def game(fields, observer="env.me", **options):
    me = SimpleNamespace(pos=(1, 2), vel=(0, -3), angle=90)
    env = SimpleNamespace(me=me, ships=[me], ghost=(0, 0))
    tags = {"ship": Circles("env.ships", 1, position=".pos", **options)}
    return env, SensorSuite(BodySensor(fields), env=env, scene=PygameScene(observer, tags))


def test_a_pygame_scene():
    env, suite = game(POSE, "env.me.pos", velocity=".vel", angle=".angle")
    assert suite.reset() == pytest.approx([1, 2, 0, -1, 3, 0], abs=1e-6)  # It flies up the screen.
    env.ships.clear()
    with pytest.raises(ValueError, match="has left the things that gave its velocity"):
        suite.step()


@pytest.mark.parametrize("field", POSE[1:])
def test_an_observer_that_is_not_among_the_things_that_have_the_field(field):
    _, suite = game([field], "env.ghost", velocity=".vel", angle=".angle")
    with pytest.raises(ValueError, match=f"needs the observer's {field}, but it is not among"):
        suite.reset()


def food(sensor):
    return SensorObservation(gym.make("sensorgym/FoodCollector-v0"), sensor)


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (lambda: game(["velocity"]), "no 'velocity'. That takes a declared observer"),
        (lambda: game(["orientation"]), "no 'orientation'. That takes heading="),
        (lambda: game(["angular_velocity"]), "That takes a physics engine"),
        (lambda: food(BodySensor(["angular_velocity"])), "That takes a physics engine"),
        (lambda: food(BodySensor(["gravity"])), "'body' with 'gravity' needs a 3-D scene"),
        (lambda: food(BodySensor(POSE, parts=True)), "'body' with parts=True needs a 3-D scene"),
        (lambda: food(JointSensor()), "'joints' needs a 3-D scene"),
        (lambda: food(HeightScanSensor(3, 3, 1, 1)), "'heights' needs a 3-D scene"),
    ],
)
def test_what_a_world_lacks_is_refused_at_wrap_time(make, message):
    with pytest.raises(ValueError, match=message):
        make()


def test_yaw_is_the_same_as_true_in_2d():
    def read(rotate):
        sensors = [
            BodySensor(POSE, rotate=rotate),
            LidarSensor(9, 12, rotate=rotate, features=["heading"]),
            GridSensor(["food"], 5, 5, 3, rotate=rotate),
            NearestSensor(["food"], 3, 9, rotate=rotate),
        ]
        return {name: it.tolist() for name, it in food(sensors).reset(seed=1)[0].items()}

    assert read("yaw") == read(True) != read(False)

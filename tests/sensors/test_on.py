"""Sensors that are mounted on another thing than the observer, in each kind of 2-D world."""

from types import SimpleNamespace

import numpy as np
import pygame
import pytest

from sensorgym import SensorWarning
from sensorgym.files import load_sensors, save_sensors
from sensorgym.scene import Circles, PygameScene, Scene
from sensorgym.sensors import (
    BodySensor,
    CameraSensor,
    FirstPersonSensor,
    GridSensor,
    LidarSensor,
    NearestSensor,
    RayPerceptionSensor,
    SensorSuite,
)
from sensorgym.viewer.canvas import ACCENT
from sensorgym.wrappers import SensorObservation, parallel, vector
from tests.scene.adapters.stages import Batch, Holder, Troupe
from tests.scene.adapters.test_physics_contacts import Box, Pymunk

pytestmark = pytest.mark.filterwarnings("error::sensorgym.SensorWarning")


def sensors(**options):
    return [
        LidarSensor(12, 9, **options),
        RayPerceptionSensor(["rock"], 9, **options),
        GridSensor(["rock"], 5, 5, 2, **options),
        NearestSensor(["rock"], 2, 9, **options),
        CameraSensor(12, width=9, height=9, **options),
        FirstPersonSensor(9, width=8, height=4, output="depth", **options),
        BodySensor(["position", "orientation"], **options),
    ]


def expect_equal(mounted, plain, main_position):
    found, expected = mounted.reset(), plain.reset()
    assert found.pop("own").tolist() == main_position and found["nearest"].any()
    np.testing.assert_equal(found, expected)


OWN = BodySensor(["position"], name="own")


@pytest.mark.parametrize("engine", [Pymunk, Box])
def test_in_a_physics_engine(engine):
    env = engine()
    env.tank, env.turret, env.rock = env.body(0, 0, 1), env.body(3, 1, 1), env.body(6, 3)
    env.turret.angle = 0.5
    for body in env.tank, env.turret, env.rock:
        env.box(body, 1, 2)
    scenes = [
        engine.scene("env.world", it, {"rock": "env.rock"}) for it in ("env.tank", "env.turret")
    ]
    mounted = SensorSuite([OWN, *sensors(on="env.turret")], env=env, scene=scenes[0])
    expect_equal(mounted, SensorSuite(sensors(), env=env, scene=scenes[1]), [0, 0])


def game():
    turret = SimpleNamespace(pos=(3, 1), angle=-30)
    return SimpleNamespace(tank=(0, 0), aim=90, turret=turret, rocks=[pygame.Rect(6, 2, 1, 3)])


TURRET = Circles("env.turret", 0.5, position=".pos", angle=".angle")
GAME = PygameScene("env.tank", {"rock": "env.rocks"}, heading="env.aim")


def test_in_a_game_and_through_a_sensor_file(tmp_path):
    save_sensors(file := tmp_path / "a.toml", listed := [OWN, *sensors(on=TURRET)], GAME)
    assert load_sensors(file) == (listed, GAME)
    plain = SensorSuite(sensors(), env=game(), scene=PygameScene(TURRET, GAME.tags))
    expect_equal(SensorSuite(file, env=game()), plain, [0, 0])


def test_the_observers_heading_is_not_taken_for_another_things():
    for sensor in (
        LidarSensor(4, 9, on="env.turret.pos"),
        BodySensor(["position"], relative_to=(1, 2)),
    ):
        with pytest.raises(ValueError, match="heading is its own alone"):
            SensorSuite(sensor, env=game(), scene=GAME)
        with pytest.raises(ValueError, match="heading is its own alone"):
            SensorSuite(sensor, env=game(), scene=PygameScene(TURRET))
    fixed = LidarSensor(1, 10, on=(2, 3), rotate=False)
    assert SensorSuite(fixed, env=game(), scene=GAME).reset() == pytest.approx(0.4)
    own = BodySensor(["orientation"], on="env.tank")
    assert SensorSuite(own, env=game(), scene=GAME).reset() == pytest.approx([0, -1])


def yard(observer, worlds=None):
    scene = Scene() if worlds is None else Scene(worlds=worlds)
    shapes = {"tank": scene.add_circle((0, 0), 0.5), "turret": scene.add_circle((3, 1), 0.5)}
    shapes["turret"].angle = 0.5
    scene.add_box((6, 3), (1, 2), tag="rock")
    scene.add_observer(shapes[observer])
    return {"scene": scene, **shapes}


def test_in_a_scene():
    mounted = SensorSuite([OWN, *sensors(on="env.turret")], env=SimpleNamespace(**yard("tank")))
    expect_equal(mounted, SensorSuite(sensors(), scene=yard("turret")["scene"]), [0, 0])


@pytest.mark.parametrize("on", ["env.turret", lambda step: step.env.turret[step.row]])
def test_in_a_batch_of_scenes(on):
    envs = [Batch(3, **yard(observer, 3)) for observer in ("tank", "turret")]
    for env in envs:
        env.turret.angle = [0, 1, 2]
    found = vector.SensorObservation(envs[0], sensors(on=on)).reset()[0]
    np.testing.assert_equal(found, vector.SensorObservation(envs[1], sensors()).reset()[0])


def test_each_agent_has_its_own():
    scene = Scene()
    turrets = {"a": scene.add_circle((1, 2), 0.5), "b": scene.add_circle((3, 4), 0.5)}
    env = Troupe("ab", scene=scene, turrets=turrets)
    found = parallel.SensorObservation(
        env, BodySensor(["position"], on="env.turrets.{agent}")
    ).reset()[0]
    np.testing.assert_equal(found, {"a": [1, 2], "b": [3, 4]})


def test_only_the_sensors_on_a_thing_that_is_gone_keep_their_readings():
    env = SimpleNamespace(**yard("tank"))
    suite = SensorSuite([OWN, BodySensor(["position"], on="env.turret")], env=env)
    suite.reset()
    env.turret.remove()
    env.tank.position = (7, 7)
    np.testing.assert_equal(suite.step(done=True), {"own": [7, 7], "body": [3, 1]})
    with pytest.raises(ValueError, match=r"with on='env.turret'.*found Shape\(removed\)"):
        suite.reset()


def test_what_a_scene_cannot_mount_on():
    env = SimpleNamespace(**yard("tank"))
    env.both = env.scene.group([env.tank, env.turret])
    for on, message in (("env.both", "a group"), ("env.scene", "expected a Shape"), ("a", "start")):
        with pytest.raises((TypeError, ValueError), match=message):
            SensorSuite(LidarSensor(1, 1, on=on), env=env).reset()


def test_a_thing_inside_its_carrier_warns():
    env = SimpleNamespace(**yard("tank"))
    env.turret.position = (0.1, 0)
    with pytest.warns(SensorWarning, match="lies inside another shape.*ignore="):
        SensorSuite(LidarSensor(4, 9, on="env.turret"), env=env).reset()


@pytest.mark.parametrize("y_down", [False, True])
@pytest.mark.parametrize("rotate", [False, True])
def test_a_relative_state_against_pymunks_own_frames(rotate, y_down):
    env = Pymunk()
    env.a, env.b = a, b = env.body(1, 2, 1), env.body(4, -1, 1)
    a.angle, a.velocity, a.angular_velocity = 0.7, (1, -2), 3
    b.angle, b.velocity, b.angular_velocity = 2.0, (-4, 0.5), -1
    fields = ["position", "orientation", "velocity", "angular_velocity"]
    sensor = BodySensor(fields, on="env.b", relative_to="env.a", rotate=rotate)
    found = SensorSuite(
        sensor, env=env, scene=env.scene("env.world", "env.a", y_down=y_down)
    ).reset()
    expected = [*(b.position - a.position), np.cos(1.3), np.sin(1.3), -5, 2.5, -4]
    if rotate:
        velocity = (b.velocity - a.velocity_at_world_point(b.position)).rotated(-a.angle)
        expected[:2], expected[4:6] = a.world_to_local(b.position), velocity
        expected = np.multiply(expected, [1, -1, 1, -1, 1, -1, -1] if y_down else 1)
    np.testing.assert_allclose(found, expected, atol=1e-6)


def test_a_relative_velocity_needs_to_know_how_the_frame_turns():
    env = SimpleNamespace(**yard("tank"))
    env.tank.velocity, env.turret.velocity = (1, 2), (5, 3)
    with pytest.raises(ValueError, match="unless rotate=False: this scene has no 'angular_vel"):
        SensorSuite(BodySensor(["velocity"], relative_to="env.turret"), env=env)
    sensor = BodySensor(["velocity"], relative_to="env.turret", rotate=False)
    assert SensorSuite(sensor, env=env).reset().tolist() == [-4, -1]


def test_the_overlay_is_drawn_from_where_the_sensor_sits():
    def picture(sensor, scene):
        env = SensorObservation(
            Holder(**vars(game()), render_mode="rgb_array"), sensor, scene=scene
        )
        env.reset()
        return env.render()

    mounted = picture(CameraSensor(4, on=TURRET), GAME)
    assert np.array_equal(mounted, picture(CameraSensor(4), PygameScene(TURRET, GAME.tags)))
    assert (abs(mounted.astype(int) - ACCENT) < 30).all(axis=2).sum() > 50


def test_a_relative_position_is_that_of_the_nearest_copy_across_a_seam():
    scene = Scene(bounds=((0, 0), (100, 60)), wrap=True)
    env = SimpleNamespace(
        scene=scene, a=scene.add_circle((5, 55), 1), b=scene.add_circle((95, 2), 1)
    )
    suite = SensorSuite(BodySensor(["position"], on="env.b", relative_to="env.a"), env=env)
    assert suite.reset().tolist() == [-10, 7]

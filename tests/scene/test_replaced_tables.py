"""A suite that keeps running, against sensors made anew, while the scene replaces its tables."""

import os
from concurrent.futures import ThreadPoolExecutor
from types import SimpleNamespace

import gymnasium as gym
import numpy as np
import pytest

from sensorgym.scene import PygameScene, Scene
from sensorgym.sensors import (
    CameraSensor,
    FirstPersonSensor,
    GridSensor,
    LidarSensor,
    NearestSensor,
    RayPerceptionSensor,
    SensorSuite,
)
from sensorgym.wrappers import vector

TAGS = ["food", "late"]
SENSORS = [
    LidarSensor(64, 12),
    RayPerceptionSensor(TAGS, 12, rays_per_direction=16, max_degrees=175),
    GridSensor(TAGS, 12, 12, 2),
    NearestSensor(TAGS, max_entities=6, max_distance=12),
    CameraSensor(24, width=24, height=24),
    FirstPersonSensor(length=12, width=16, height=12),
]
pytestmark = pytest.mark.filterwarnings("ignore:.*has no tag")


def furnished(x=4.0):
    scene = Scene()
    first = scene.add_circle((x, 1), 1, tag="food")
    me = scene.add_circle((0, 0), 0.3)
    scene.add_observer(me)
    return SimpleNamespace(scene=scene, first=first, me=me, box=scene.add_box((-5, 2), (2, 2)))


def crowd(env):
    for i in range(200):
        env.scene.add_circle((i % 20 - 9.5, i // 20 + 3), 0.2, tag="food")


CHANGES = {
    "a new tag": lambda env: env.scene.add_circle((0, 4), 1, tag="late"),
    "grown tables": lambda env: [env.scene.add_circle((i - 9, -5), 0.4) for i in range(20)],
    "a polygon": lambda env: env.scene.add_polygon([(2, -2), (4, -2), (3, -4)], tag="food"),
    "a bitmap": lambda env: env.scene.add_bitmap(np.eye(3), origin=(1, -5), tag="food"),
    "a broad phase": crowd,
    "renumbered shapes": lambda env: env.first.remove(),
    "another scene": lambda env: vars(env).update(vars(furnished(x=7.0))),
}


def check_steps(suite, env, steps=4):
    for step in range(steps):
        env.me.angle = 0.3 * step
        found, expected = suite.step(), SensorSuite(SENSORS, env=env).reset()
        np.testing.assert_equal(found, expected)
    return found


@pytest.mark.parametrize("change", CHANGES)
def test_a_change_shows_at_once_and_from_then_on(change):
    env = furnished()
    suite = SensorSuite(SENSORS, env=env)
    suite.reset()
    before = check_steps(suite, env)
    CHANGES[change](env)
    assert (check_steps(suite, env)["lidar"] != before["lidar"]).any()


def test_a_copy_reads_its_own_scene(clone):
    env = furnished()
    suite = SensorSuite(SENSORS, env=env)
    suite.reset()
    before = check_steps(suite, env)
    own_suite, own_env = clone((suite, env))
    own_env.first.position = (0, -3)
    assert (check_steps(own_suite, own_env)["lidar"] != before["lidar"]).any()
    np.testing.assert_equal(check_steps(suite, env), before)


def test_a_height_shows_at_once():
    env = furnished()
    suite = SensorSuite(SENSORS, env=env)
    suite.reset()
    before = check_steps(suite, env)
    env.first["height"] = 3
    assert (check_steps(suite, env)["view"] != before["view"]).any()


def test_bounds_that_move_show_at_once():
    env = SimpleNamespace(me=(2, 5), room=None)
    scene = PygameScene("env.me", bounds="env.room", edge="wall")
    suite = SensorSuite(LidarSensor(1, 10), env=env, scene=scene)
    env.room = ((0, 0), (10, 10))
    suite.reset()
    for right in (10, 10, 10, 7, 7, 7, 9):
        env.room = ((0, 0), (right, 10))
        assert suite.step() == pytest.approx((right - 2) / 10)


class TwoWorlds(gym.vector.VectorEnv):
    num_envs, metadata = 2, {"autoreset_mode": gym.vector.AutoresetMode.NEXT_STEP}
    single_observation_space = single_action_space = gym.spaces.Discrete(1)
    observation_space = action_space = gym.spaces.MultiDiscrete([1, 1])

    def __init__(self):
        self.scene = Scene(worlds=2)
        self.scene.add_observer(self.scene.add_circle((0, 0), 0.3))
        self.ball = self.scene.add_circle((5, 0), 1)

    def reset(self, *, seed=None, options=None):
        return np.zeros(2, int), {}

    def step(self, actions):
        return np.zeros(2, int), np.zeros(2), np.zeros(2, bool), np.zeros(2, bool), {}


@pytest.mark.parametrize("threads", [1, 2])
def test_sizes_that_come_to_differ_by_world_show_at_once(threads):
    env = TwoWorlds()
    outer = vector.SensorObservation(env, LidarSensor(1, 10), threads=threads)
    outer.reset()
    for radii in ([1, 1], [1, 2], [3, 0.5]):
        env.ball.radius = radii
        for _ in range(3):
            np.testing.assert_allclose(
                outer.step([0, 0])[0][:, 0], (5 - np.array(radii)) / 10, 1e-6
            )


def spin(x):
    """The readings of a hundred steps, in a scene of its own."""
    env = furnished(x)
    suite, readings = SensorSuite(SENSORS, env=env), []
    suite.reset()
    for step in range(100):
        env.me.angle = 0.1 * step
        readings.append(suite.step())
    return [b"".join(part.tobytes() for part in reading.values()) for reading in readings]


def test_suites_in_threads_do_not_mix():
    places = [3.0, 4.0, 5.0]
    with ThreadPoolExecutor(3) as pool:
        assert list(pool.map(spin, places)) == list(map(spin, places))


@pytest.mark.skipif(not hasattr(os, "fork"), reason="needs fork")
@pytest.mark.filterwarnings("ignore:.*fork")
def test_a_forked_child_reads_its_own_scene():
    env = furnished()
    suite = SensorSuite(SENSORS, env=env)
    suite.reset()
    before = check_steps(suite, env)
    if not (child := os.fork()):
        is_right = False
        try:
            env.first.position = (0, -3)
            is_right = (check_steps(suite, env)["lidar"] != before["lidar"]).any()
        finally:
            os._exit(0 if is_right else 1)
    assert os.waitpid(child, 0)[1] == 0
    np.testing.assert_equal(check_steps(suite, env), before)

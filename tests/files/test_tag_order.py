"""The order of an adapter's tags decides which tag wins, and what the camera draws on top."""

from types import SimpleNamespace

import pymunk
import pytest

from sensorgym.files import check_layout, load_sensors, save_layout, save_sensors
from sensorgym.scene import Circles, PygameScene, PymunkScene
from sensorgym.sensors import LidarSensor, RayPerceptionSensor, SensorSuite


def test_a_sensor_file_keeps_the_order(tmp_path):
    coins = Circles("env.coins", 5)
    tags = {"gold coin": coins, "road": "env.road", 'a."b"': ["env.a", coins], "z": "env.z"}
    scene = PygameScene(coins, tags)
    save_sensors(tmp_path / "a.toml", [LidarSensor(3, 9)], scene)
    loaded = load_sensors(tmp_path / "a.toml")[1]
    assert list(loaded.tags) == list(tags)
    assert loaded == scene != PygameScene(coins, dict(reversed(tags.items())))


def test_a_layout_notices_another_order(tmp_path):
    space, me = pymunk.Space(), pymunk.Body(1, 1)
    walls = [pymunk.Segment(space.static_body, (x, -1), (x, 1), 0) for x in (5, -5)]
    space.add(me, *walls)
    goal = SimpleNamespace(body=space.static_body, shape=walls[0])
    env = SimpleNamespace(space=space, me=me, walls=walls, goal=goal)
    rays = RayPerceptionSensor(["goal", "wall"], 10, rays_per_direction=1, max_degrees=180)
    first, second = (
        SensorSuite(rays, env=env, scene=PymunkScene("env.space", "env.me", dict(tags)))
        for pairs in [[("goal", "env.goal"), ("wall", "env.walls")]]
        for tags in (pairs, pairs[::-1])
    )
    assert first.reset()[:8].tolist() == [1, 0, 0, 0.5, 0, 1, 0, 0.5]
    assert second.reset()[:2].tolist() == [0, 1]
    save_layout(tmp_path / "a.json", first)
    with pytest.raises(ValueError, match="order of the scene's tags"):
        check_layout(tmp_path / "a.json", second)

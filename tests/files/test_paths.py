"""The path of a sensor file, given as ``sensors``."""

from types import SimpleNamespace

import gymnasium as gym
import numpy as np
import pytest

from sensorgym.files import save_sensors
from sensorgym.scene import Circles, PygameScene
from sensorgym.sensors import LidarSensor, SensorSuite, VectorSensor
from sensorgym.wrappers import SensorObservation, vector

LIDAR = LidarSensor(1, 10)


def adapter(radius):
    return PygameScene("env.me", {"rock": Circles("env.rocks", radius)})


class Field(gym.Env):
    observation_space = action_space = gym.spaces.Discrete(1)
    me, rocks = (0, 0), ((5, 0),)

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        return 0, {}


@pytest.fixture
def path(tmp_path):
    save_sensors(tmp_path / "s.toml", LIDAR, adapter(1))
    return tmp_path / "s.toml"


@pytest.mark.parametrize(("scene", "expected"), [(None, 0.4), (adapter(2), 0.3)])
def test_the_adapter_comes_along_unless_one_is_given(path, scene, expected):
    env = SensorObservation(
        gym.make(gym.envs.registration.EnvSpec("F-v0", Field)), path, scene=scene
    )
    suite = SensorSuite(str(path), env=SimpleNamespace(me=(0, 0), rocks=[(5, 0)]), scene=scene)
    path.unlink()
    for obs in (env.reset()[0], gym.make(env.spec).reset()[0], suite.reset()):
        np.testing.assert_allclose(obs["lidar"], [expected], rtol=1e-6)


def test_a_supplied_sensor_does_not_need_the_files_world(path):
    assert SensorSuite(path, supplied=["lidar"]).reset(readings={"lidar": 0.5})["lidar"] == 0.5


def test_batches_and_teams(tmp_path):
    (
        save_sensors(tmp_path / "a.toml", LIDAR),
        save_sensors(tmp_path / "b.toml", VectorSensor("action")),
    )
    envs = vector.SensorObservation(gym.make_vec("CartPole-v1", 2), tmp_path / "b.toml")
    assert envs.sensors == (VectorSensor("action"),)
    pytest.importorskip("pettingzoo")
    from sensorgym.envs.food_collector_parallel import parallel_env
    from sensorgym.wrappers import parallel

    env = parallel.SensorObservation(parallel_env(2), str(tmp_path / "a.toml"))
    assert set(env.sensors.values()) == {(LIDAR,)}
    files = dict(zip(env.possible_agents, sorted(tmp_path.iterdir()), strict=True))
    env = parallel.SensorObservation(parallel_env(2), files)
    assert list(env.sensors.values()) == [(LIDAR,), (VectorSensor("action"),)]


def test_a_wrong_file_is_named(path):
    path.write_text("[[sensors]]\ntype = 'Lidar'")
    with pytest.raises(ValueError, match=r"s\.toml: sensor 1: .*'LidarSensor'"):
        SensorSuite(path)
    with pytest.raises(FileNotFoundError, match="lidar"):
        SensorObservation(Field(), "lidar")


def test_map_cannot_be_saved(path):
    with pytest.raises(ValueError, match=r"In place of \.map\(\), write a subclass of Modifier"):
        save_sensors(path, LIDAR.map(np.sqrt))

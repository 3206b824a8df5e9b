"""Files that Unity wrote, against what Unity's own loader reports of them."""

import json

import gymnasium as gym
import numpy as np
import pytest
from gymnasium import spaces

from sensorgym.mlagents import DemoReader, OnnxPolicy, read_demo
from sensorgym.mlagents.wire.actions import ActionSpec
from sensorgym.sensors import VectorSensor
from sensorgym.wrappers import SensorObservation

NAMES = ["Colony_0", "Expert3DBall", "ExpertBasic", "test4", "testdcvis", "testhybridvis"]


@pytest.mark.parametrize("name", NAMES)
def test_expected_values(demos, name):
    expected = json.loads((demos / "expected.json").read_text())[f"{name}.demo"]
    path = demos / f"{name}.demo"
    demo = read_demo(path, image_order="hwc")
    assert (demo.name, len(demo)) == (expected["name"], expected["records"])
    assert len(demo) == expected["meta_steps"]
    assert demo.dones.sum() == expected["done"] == expected["meta_episodes"] - 1
    assert demo.truncations.sum() == expected["interrupted"]
    total = demo.rewards.sum(dtype=float)
    assert total == pytest.approx(expected["reward_sum"], abs=1e-9)
    assert total / expected["meta_episodes"] == pytest.approx(expected["mean_reward"], rel=1e-4)
    actions = ActionSpec(demo.action_space)
    assert [actions.continuous, *actions.branches] == [
        expected["continuous"],
        *expected["branches"],
    ]
    assert DemoReader(path, image_order="hwc").sensor_names == [
        sensor["name"] for sensor in expected["obs"]
    ]
    for spec, array, sensor in zip(
        demo.specs.values(), demo.observations, expected["obs"], strict=True
    ):
        shape, dims = sensor["shape"], sensor["dims"] or [0]
        if len(shape) == 3:
            shape, dims = shape[1:] + shape[:1] if dims == [1, 2, 2] else shape, [2, 2, 1]
        assert array.shape == (len(demo), *spec.shape) == (len(demo), *shape)
        assert array.dtype == spec.dtype == (np.uint8 if sensor["png"] else np.float32)
        assert (list(spec.dimension_properties), spec.observation_type) == (dims, sensor["type"])
        scale = 255 if sensor["png"] else 1
        assert array.sum(dtype=float) / scale == pytest.approx(sensor["sum"], rel=1e-7, abs=1e-4)


def test_a_real_uncompressed_grid_is_not_scrambled(demos):
    grid = read_demo(demos / "Colony_0.demo", image_order="hwc").observations[2]
    assert grid.sum(axis=3).max() == 1  # It is one-hot in each cell,
    assert grid.reshape(-1, 4, 21, 21).sum(axis=1).max() > 1  # but not in the declared order.


@pytest.mark.parametrize("name", ["Expert3DBall", "test4"])
def test_an_episodes_action_is_the_one_that_tilts_the_platform(demos, name):
    """The two files store their actions one record apart."""
    (episode,) = read_demo(demos / f"{name}.demo").episodes()
    tilt = np.append(episode.observations[0][:, 0], episode.final_observation[0][0])
    assert np.corrcoef(np.diff(tilt), episode.actions[:, 0])[0, 1] > 0.9


def test_every_episode_of_basic_walks_from_10_to_17(demos):
    *episodes, unfinished = read_demo(demos / "ExpertBasic.demo").episodes()
    assert (len(episodes), unfinished.terminated) == (10, False)
    for episode in episodes:
        assert episode.observations[0].argmax(axis=1).tolist() == list(range(10, 17))
        assert episode.actions.tolist() == [2] * 7
        assert episode.rewards.sum() == pytest.approx(0.93)


class Basic(gym.Env):
    observation_space, action_space = spaces.Discrete(20), spaces.Discrete(3)

    def reset(self, *, seed=None, options=None):
        self.position = 10
        return self.position, {}

    def step(self, action):
        self.position += (0, -1, 1)[action]
        prize = {7: 0.1, 17: 1}.get(self.position, 0)
        return self.position, prize - 0.01, prize > 0, False, {}


@pytest.mark.parametrize("deterministic", [True, False])
def test_basic_onnx_scores_as_published(demos, deterministic):
    pytest.importorskip("onnxruntime")
    env = SensorObservation(gym.wrappers.TimeLimit(Basic(), 100), [VectorSensor()])
    policy = OnnxPolicy(
        demos / "Basic.onnx", env.specs, env.action_space, deterministic=deterministic, seed=0
    )
    total = 0
    for _ in range(100):
        obs, ends = env.reset()[0], ()
        while not any(ends):
            obs, reward, *ends, _ = env.step(policy(obs))
            total += reward
    assert total / 100 == pytest.approx(0.93, abs=1e-9 if deterministic else 0.005)


def test_3dball_onnx_takes_a_recording_as_a_batch(demos):
    pytest.importorskip("onnxruntime")
    (episode,) = read_demo(demos / "Expert3DBall.demo").episodes()
    policy = OnnxPolicy(demos / "3DBall.onnx", deterministic=True, rescale=False)
    actions = policy(episode.observations)
    assert actions.shape == episode.actions.shape
    assert actions[5] in policy.action_space
    np.testing.assert_allclose(policy(episode.observations[0][5]), actions[5], atol=1e-5)
    assert np.corrcoef(actions.ravel(), episode.actions.ravel())[0, 1] > 0.3
    drawing = (OnnxPolicy(demos / "3DBall.onnx", seed=3, rescale=False) for _ in "12")
    first, again = (policy(episode.observations) for policy in drawing)
    assert np.array_equal(first, again)
    assert not np.allclose(first, actions)

import subprocess
from pathlib import Path

import gymnasium as gym
import numpy as np
import pytest

from sensorgym.mlagents import RecordDemonstration
from sensorgym.sensors import CameraSensor, GridSensor, NearestSensor, VectorSensor
from sensorgym.wrappers import SensorObservation
from tests.mlagents.real_trainer import PYTHON

TAGS = ["food", "poison", "wall", "agent"]


@pytest.mark.skipif(not PYTHON, reason="SENSORGYM_MLAGENTS_PYTHON names no Python with mlagents")
def test_unitys_loader_gets_our_values(path):
    inner = gym.make("sensorgym/FoodCollector-v0", max_episode_steps=20)
    sensors = [
        *inner.unwrapped.default_sensors,
        VectorSensor(name="Goal", goal=True),
        NearestSensor(TAGS, 3, 10),
        CameraSensor(12, width=20, height=16).stack(3),
        CameraSensor(12, width=9, height=8, grayscale=True, name="grey").stack(2),
        GridSensor(TAGS, 5, 7, 2.0).stack(2),
        GridSensor(TAGS, 5, 7, 3.0, encoding="count", name="counts"),
    ]
    rows = []
    with RecordDemonstration(SensorObservation(inner, sensors), path) as env:
        for seed in range(2):
            obs, _ = env.reset(seed=seed)
            rows.append((obs, 0, 0, False))
            for _ in range(20):
                action = env.unwrapped.expert(obs)
                obs, reward, _, done, _ = env.step(action)
                rows.append((obs, action, reward, done))
    script, result = Path(__file__).with_name("unity_loader.py"), path.with_suffix(".npz")
    subprocess.run([PYTHON, "-I", script, path, result], check=True)
    with np.load(result) as file:
        found = dict(file)
    seen, actions, rewards, dones = zip(*rows, strict=True)
    assert found["names"].tolist() == sorted(seen[0], key=str.lower)
    assert found["names"][found["goals"] == 1].tolist() == ["Goal"]
    assert found["branches"].tolist() == [4]
    # Unity's loader drops the last record, and takes the reward and the flag of the next one.
    # Each observation has the action taken from it. The last of an episode repeats the one before.
    taken = [actions[t if dones[t] else t + 1] for t in range(len(rows) - 1)]
    assert found["actions"].ravel().tolist() == taken
    assert (found["rewards"].tolist(), found["dones"].tolist()) == (
        list(rewards[1:]),
        list(dones[1:]),
    )
    for name in seen[0]:
        ours = np.array([obs[name] for obs in seen[:-1]])
        ours = ours / 255 if ours.dtype == np.uint8 else ours
        assert ours.any()
        expected = np.moveaxis(ours, 3, 1) if ours.ndim == 4 else ours
        np.testing.assert_allclose(found[name], expected, atol=1e-7, err_msg=name)

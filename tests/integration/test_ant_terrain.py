"""The example of a legged robot with a corrupted policy and a clean critic."""

import numpy as np
import pytest

pytest.importorskip("stable_baselines3")

import torch

from examples import ant_terrain


def test_the_ground_is_rough_and_only_the_policy_is_corrupted():
    env = ant_terrain.make_env()
    obs = env.reset(seed=0)[0]
    assert 0.1 < np.ptp(obs["critic_heights"]) < 0.2
    for part in ("body", "joints", "heights"):
        assert (obs[f"policy_{part}"] != obs[f"critic_{part}"]).all()
    env.corruption = False
    obs = env.reset(seed=0)[0]
    for part in ("body", "joints", "heights"):
        assert obs[f"policy_{part}"].tolist() == obs[f"critic_{part}"].tolist()


def test_it_trains_and_each_network_reads_only_its_own_sensors(tmp_path):
    env = ant_terrain.make_env()
    before, model = (ant_terrain.train(env, updates, steps=32) for updates in (0, 2))
    assert model.num_timesteps == 64
    for old, new in zip(before.policy.parameters(), model.policy.parameters(), strict=True):
        assert not torch.equal(old, new)
    model.save(tmp_path / "ant")
    policy = type(model).load(tmp_path / "ant").policy
    obs = policy.obs_to_tensor(env.reset(seed=0)[0])[0]
    action, value, _ = policy(obs, deterministic=True)
    for name in obs:
        other_action, other_value, _ = policy({**obs, name: obs[name] + 1}, deterministic=True)
        assert torch.equal(action, other_action) == name.startswith("critic")
        assert torch.equal(value, other_value) == name.startswith("policy")

"""The example of a legged robot with a corrupted policy and a clean critic."""

import pickle

import numpy as np
import pytest

pytest.importorskip("stable_baselines3")

import torch

from examples import ant_terrain
from tests.deploy.support import run_without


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


def test_the_actor_runs_without_mujoco_numba_or_torch(tmp_path):
    env = ant_terrain.make_env()
    model = ant_terrain.train(env, 1, steps=32)
    ant_terrain.export_actor(env, model, tmp_path / "ant.onnx")
    env.corruption, steps, expected = False, [], []
    obs = env.reset(seed=0)[0]
    for _ in range(20):
        steps.append({f"policy_{it}": obs[f"critic_{it}"] for it in ("body", "joints", "heights")})
        joints = env.specs["critic_joints"].labels
        steps[-1]["policy_joints"] = dict(zip(joints, obs["critic_joints"], strict=True))
        expected.append(model.predict(obs, deterministic=True)[0])
        obs = env.step(expected[-1])[0]
    (tmp_path / "steps").write_bytes(pickle.dumps(steps))
    code = """
        import pickle, numpy as np
        from sensorgym.deploy import Agent
        robot, (first, *rest) = Agent("ant.onnx"), pickle.load(open("steps", "rb"))
        np.save("actions", [robot.reset(readings=first), *(robot.step(readings=it) for it in rest)])
        print(list(robot.inputs), robot.dt)
    """
    output = run_without(["mujoco", "numba", "torch", "onnx", "pygame"], code, tmp_path)
    assert output == "['policy_body', 'policy_joints', 'policy_heights'] 0.05\n"
    np.testing.assert_allclose(np.load(tmp_path / "actions.npy"), expected, atol=1e-6)

"""Trainers take a batch of teams as they take any batch, and train one policy for all agents."""

import gymnasium as gym
import numpy as np
import pytest

from sensorgym.wrappers import vector
from tests.integration.kinds import all_moved, weights

pytest.importorskip("stable_baselines3")

from stable_baselines3 import PPO

from examples.ppo_torch import evaluate, train
from sensorgym.wrappers.sb3 import SB3VecEnv

TEAMS = pytest.mark.parametrize(
    ("name", "options"), [("FoodCollector", {"agents": 4}), ("Soccer", {})]
)


def make(name, **options):
    return gym.make_vec(f"sensorgym/{name}-v0", 8, max_episode_steps=5, **options)


@TEAMS
def test_stable_baselines3(name, options):
    inner = make(name, autoreset_mode="Disabled", render_mode="rgb_array", **options)
    env = SB3VecEnv(vector.SensorObservation(inner, autoreset_mode="SameStep"))
    model = PPO("MultiInputPolicy", env, n_steps=8, batch_size=32, n_epochs=2, seed=3, device="cpu")
    before = weights(model.policy)
    model.learn(128)
    assert all_moved(before, weights(model.policy))
    assert len(env.get_images()) == 8
    env.seed(3)
    expected = vector.SensorObservation(make(name, **options)).reset(seed=3)[0]
    np.testing.assert_equal(env.reset(), expected)


@TEAMS
def test_the_torch_example(name, options):
    env, episodes = vector.SensorObservation(make(name, **options)), []
    policy = train(env, 0, 96, horizon=6, callback=lambda _, returns, __: episodes.extend(returns))
    assert len(episodes) == 16
    assert np.isfinite(evaluate(env, policy.act)).all()

"""Wrap FoodCollector, steer by its rays alone, and save a GIF of that in the current folder."""

import gymnasium as gym
import numpy as np

from sensorgym.sensors import ObservableSensor, RayPerceptionSensor
from sensorgym.viewer import save_gif
from sensorgym.wrappers import SensorObservation

FORWARD, LEFT, RIGHT = 1, 2, 3

env = SensorObservation(
    gym.make("sensorgym/FoodCollector-v0", render_mode="rgb_array"),
    [RayPerceptionSensor(tags=["food", "poison", "wall"], length=20).stack(3), ObservableSensor()],
)
print(env.describe())


def steer(obs):
    """Turn away from what is close and bad, and toward the nearest food."""
    # Three frames, oldest first, of seven rays: ahead, then right and left in turn.
    food, poison, _wall, _missed, fraction = obs["rays"].reshape(3, 7, 5).transpose(2, 0, 1)
    danger = (poison * (fraction < 0.07))[:, :3].any(axis=1)
    if danger.any():
        return LEFT if danger[-1] else FORWARD
    food, fraction = food[-1], fraction[-1]
    if food[0]:
        return FORWARD
    if food.any():
        return RIGHT if np.where(food, fraction, 1).argmin() % 2 else LEFT
    return LEFT if fraction[0] < 0.2 else FORWARD


def play(policy, seed):
    """Play one episode, and yield the reward of each step."""
    obs, _ = env.reset(seed=seed)
    done = False
    while not done:
        obs, reward, terminated, truncated, _ = env.step(policy(obs))
        done = terminated or truncated
        yield reward


env.action_space.seed(0)
print("\nMean score over 10 episodes (food +1, poison -1):")
for name, policy in (("steering by rays", steer), ("random", lambda _: env.action_space.sample())):
    print(f"  {name:17}{np.mean([sum(play(policy, seed)) for seed in range(10)]):6.1f}")

save_gif("food_collector.gif", (env.render() for _ in play(steer, seed=0)), fps=15)
print("Wrote food_collector.gif")

"""Sensors on a vector env that is written in torch: python torch_env.py --device cuda

Pucks are pushed toward a goal. The readings stay on the env's device.
"""

import argparse

import gymnasium as gym
from gymnasium import spaces
from gymnasium.vector.utils import batch_space

from sensorgym.sensors import VectorSensor
from sensorgym.wrappers.vector import SensorObservation

try:
    import torch
except ModuleNotFoundError as error:
    raise SystemExit(f'{error}. In a clone of sensorgym, run pip install ".[torch]"') from None


class Pucks(gym.vector.VectorEnv):
    """A puck must come to rest at its goal. A finished row begins again in the same step."""

    metadata = {"autoreset_mode": gym.vector.AutoresetMode.SAME_STEP}
    single_observation_space = spaces.Box(-float("inf"), float("inf"), (2,))  # the way to the goal
    single_action_space = spaces.Box(-1, 1, (2,))

    def __init__(self, num_envs, device):
        self.num_envs, self.device = num_envs, device
        self.observation_space = batch_space(self.single_observation_space, num_envs)
        self.action_space = batch_space(self.single_action_space, num_envs)
        self.random = torch.Generator(device)

    def reset(self, *, seed=None, options=None):
        if seed is not None:
            self.random.manual_seed(seed)
        self.to_goal = self.new_goals()
        self.velocity = torch.zeros_like(self.to_goal)
        self.steps = torch.zeros(self.num_envs, dtype=torch.int32, device=self.device)
        return self.to_goal, {}

    def step(self, actions):
        self.velocity += 0.02 * actions.clamp(-1, 1)
        self.to_goal = self.to_goal - self.velocity
        self.steps += 1
        arrived = (self.to_goal.norm(dim=1) < 0.05) & (self.velocity.norm(dim=1) < 0.01)
        timed_out = self.steps >= 100
        done = arrived | timed_out
        self.to_goal = torch.where(done[:, None], self.new_goals(), self.to_goal)
        self.velocity *= ~done[:, None]
        self.steps *= ~done
        return self.to_goal, arrived.float(), arrived, timed_out, {}

    def new_goals(self):
        return 2 * torch.rand(self.num_envs, 2, generator=self.random, device=self.device) - 1


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--device", default="cpu")
    device = parser.parse_args().device

    goal = VectorSensor(labels=["x", "y"], name="goal").noise(0.002).delay(1).stack(2, "repeat")
    # On a GPU the readings stay tensors anyway. as_numpy=False keeps them so on the CPU too.
    envs = SensorObservation(Pucks(1024, device), goal, as_numpy=False)
    print(envs.describe())
    for name, braking in [("by the last reading alone", 0), ("by the stack", 12)]:
        obs, arrivals = envs.reset(seed=0)[0], 0
        for _ in range(300):
            earlier, latest = obs.split(2, dim=1)
            obs, rewards, *_ = envs.step(2 * latest + braking * (latest - earlier))
            arrivals += rewards.sum()
        print(f"{name}: {arrivals / envs.num_envs:.1f} goals a puck")
    print(f"The readings are a {type(obs).__name__} of shape {tuple(obs.shape)} on {obs.device}.")


if __name__ == "__main__":
    main()

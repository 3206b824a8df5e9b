"""From a simulation to a robot with an imperfect encoder: python sim_to_real.py

It records the robot, compares that log with the simulation, adds the modifiers that the comparison
suggests, trains, and exports. Then it plays the file on the robot, beside one that was trained
without those modifiers. The robot here is a stand-in: a second simulation of the same pole on a
cart, whose encoders are off, noisy and late.

Needs the extras: pip install ".[mujoco,sb3,export]"
"""

import argparse
import collections
from pathlib import Path

import gymnasium as gym
import numpy as np
import torch
from stable_baselines3 import PPO
from stable_baselines3.common.env_util import make_vec_env

from sensorgym.deploy import Agent, export
from sensorgym.inspector import compare
from sensorgym.scene import MujocoScene
from sensorgym.sensors import JointSensor, VectorSensor
from sensorgym.wrappers import SensorObservation

ENV, SCENE, JOINTS, LONGEST = "InvertedPendulum-v5", MujocoScene("cart"), JointSensor(), 500


class Robot:
    """Stands in for the hardware. It uses nothing of sensorgym, and the training never sees it."""

    def __init__(self, offsets=(0, 0.06, 0, 0), noise=(0.003, 0.005, 0.03, 0.05), lag=2):
        self.offsets, self.noise, self.lag = offsets, noise, lag
        self.env, self.has_fallen = gym.make(ENV).unwrapped, False

    def start(self, seed):
        self.random, self.has_fallen = np.random.default_rng(seed), False
        self.states = collections.deque([self.env.reset(seed=seed)[0]], self.lag + 1)
        return self.encoders()

    def drive(self, action):
        state, _, self.has_fallen, _, _ = self.env.step(action)
        self.states.append(state)
        return self.encoders()

    def encoders(self):
        """The cart's and the pole's positions, and then their velocities."""
        return self.states[0] + self.random.normal(self.offsets, self.noise, 4)


def record_and_compare():
    """Shake the cart in the same way on the robot and in the simulation."""
    times = np.arange(400)[:, None]
    actions = 0.5 * np.cos(0.45 * times) + 0.6 * np.cos(1.3 * times)
    robot, env = Robot(), SensorObservation(gym.make(ENV).unwrapped, JOINTS, scene=SCENE)
    real = [robot.start(seed=0), *map(robot.drive, actions)]
    simulated = [env.reset(seed=0)[0], *(env.step(action)[0] for action in actions)]
    return compare(simulated, real, env.specs["joints"])


def train(joints, path, steps, seed):
    """A late reading needs the actions since then, so the policy gets a short history of both."""
    sensors = [joints.stack(3, padding="repeat"), VectorSensor("action").stack(3)]

    def make_env():
        env = gym.make(ENV, max_episode_steps=LONGEST)
        return SensorObservation(env, sensors, scene=SCENE, flatten=True)

    options = {"n_steps": 256, "batch_size": 256, "policy_kwargs": {"log_std_init": -1}}
    model = PPO("MlpPolicy", make_vec_env(make_env, 8), learning_rate=1e-3, seed=seed, **options)
    export(make_env(), model.learn(steps), path, keep_delays=False)  # The robot is late by itself.


def balance(path, robot, episodes):
    """For how many steps the file keeps the robot's pole up, on average."""
    agent, steps = Agent(path), 0
    for seed in range(1000, 1000 + episodes):
        action = agent.reset(readings={"joints": robot.start(seed)})
        for _ in range(LONGEST):
            action = agent.step(readings={"joints": robot.drive(action)})
            if robot.has_fallen:
                break
            steps += 1
    return steps / episodes


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--steps", type=int, default=200_000, help="of each training")
    parser.add_argument("--episodes", type=int, default=50, help="on the robot")
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--folder", type=Path, default=Path(), help="for the chart and the agents")
    args = parser.parse_args()
    torch.set_num_threads(1)  # More threads only slow a network this small.
    args.folder.mkdir(parents=True, exist_ok=True)
    report = record_and_compare()
    print(report, flush=True)
    report.save_chart(args.folder / "comparison.png")
    for name, joints in (("without", JOINTS), ("with", report.apply(JOINTS))):
        train(joints, path := args.folder / f"{name}_modifiers.onnx", args.steps, args.seed)
        real, ideal = (balance(path, it, args.episodes) for it in (Robot(), Robot(0, 0, 0)))
        print(
            f"Trained {name} the modifiers, it balances for {real:.0f} of {LONGEST} steps on the "
            f"robot, and for {ideal:.0f} with perfect encoders.",
            flush=True,
        )


if __name__ == "__main__":
    main()

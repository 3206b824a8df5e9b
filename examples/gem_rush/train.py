"""Train a bot for Gem Rush, and write it as bot.onnx beside this file.

Needs the extras: pip install ".[sb3,export]"
"""

import argparse
from pathlib import Path

import gymnasium as gym
import numpy as np
import pygame
from game import SCREEN, Game

from sensorgym.deploy import Agent, export
from sensorgym.scene import PygameScene, Sprites
from sensorgym.sensors import LidarSensor, NearestSensor
from sensorgym.wrappers import SensorObservation

FRAMES = 600  # of an episode, which is 20 seconds
SCENE = PygameScene(
    "env.player",
    {"wall": "env.walls", "gem": "env.gems", "ball": Sprites("env.balls", velocity=".velocity")},
)
SENSORS = [
    LidarSensor(8, length=80, ignore=["gem", "ball"]),
    NearestSensor(["gem"], 1, 400, name="gems").scale(8).clip(-1, 1),
    NearestSensor(["ball"], 2, 120, features=["velocity"], name="balls").scale({"velocity*": 0.3}),
]


class GemRushEnv(Game, gym.Env):
    """The game as an env. Being a Game, it has the same paths, such as env.player."""

    metadata = {"render_modes": ["rgb_array"], "render_fps": 30}
    action_space = gym.spaces.MultiDiscrete([3, 3])
    render_mode, dt = "rgb_array", 1 / 30

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.random.seed(int(self.np_random.integers(2**31)))
        self.restart()
        return None, {}

    def step(self, action):
        before = self.score
        self.update(action)
        return None, self.score - before - 3 * self.over, self.over, self.frames >= FRAMES, {}

    def render(self):
        self.draw(screen := pygame.Surface(SCREEN.size))
        return pygame.surfarray.array3d(screen).swapaxes(0, 1)


def make_env():
    return SensorObservation(GemRushEnv(), SENSORS, scene=SCENE, flatten=True)


def train(steps, seed):
    import torch
    from stable_baselines3 import PPO
    from stable_baselines3.common.env_util import make_vec_env

    torch.set_num_threads(1)  # More threads only slow a network this small.
    settings = {
        "n_steps": 32,
        "batch_size": 256,
        "n_epochs": 4,
        "gamma": 0.95,
        "gae_lambda": 0.8,
        "ent_coef": 0.01,
    }
    envs = make_vec_env(make_env, 32, seed)
    model = PPO("MlpPolicy", envs, lambda left: 3e-3 * left, seed=seed, device="cpu", **settings)
    return model.learn(steps)


def mean_score(game, choose, games=20):
    """The gems of an episode, where ``choose`` gives each move."""
    scores = []
    for seed in range(games):
        game.random.seed(seed)
        game.restart()
        while not game.over and game.frames < FRAMES:
            game.update(choose())
        scores.append(game.score)
    return np.mean(scores)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--steps", type=int, default=400_000)
    parser.add_argument("--seed", type=int, default=0)
    args, path = parser.parse_args(), Path(__file__).with_name("bot.onnx")

    print(f"training for {args.steps:,} steps", flush=True)
    model = train(args.steps, args.seed)
    export(model.get_env(), model, path)

    game, random = Game(), np.random.default_rng(args.seed)
    bot = Agent(path, env=game)
    by_chance = mean_score(game, lambda: random.integers(3, size=2))
    by_bot = mean_score(game, lambda: bot.step() if game.frames else bot.reset())
    print(f"gems in 20 seconds: {by_chance:.1f} at random, {by_bot:.1f} by {path.name}")


if __name__ == "__main__":
    main()

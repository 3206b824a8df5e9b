"""A picture of each example scene, with its default sensors, as its expert plays."""

from pathlib import Path

import gymnasium as gym
from PIL import Image

from sensorgym.wrappers import SensorObservation

# Each scene's seed, and how many steps to play.
MOMENTS = {
    "FoodCollector": (1, 2),
    "Hallway": (1, 3),
    "PushBlock": (1, 14),
    "GridWorld": (4, 0),
    "Sorter": (5, 0),
    "Racer": (1, 40),
    "Asteroids": (1, 10),
    "Maze": (37, 0),
    "Platformer": (1, 108),
    "Soccer": (1, 6),
}


def draw(folder: Path) -> None:
    for name, (seed, steps) in MOMENTS.items():
        env = SensorObservation(gym.make(f"sensorgym/{name}-v0", render_mode="rgb_array"))
        obs, _ = env.reset(seed=seed)
        for _ in range(steps):
            obs = env.step(env.unwrapped.expert(obs))[0]
        Image.fromarray(env.render()).save(folder / f"scene-{name.lower()}.png", optimize=True)
        env.close()

"""The README's first picture: rays, the same agent's first-person view, and a team."""

from pathlib import Path

import gymnasium as gym
import numpy as np
from PIL import Image, ImageOps

from sensorgym.envs import soccer_parallel
from sensorgym.sensors import FirstPersonSensor
from sensorgym.viewer import save_gif
from sensorgym.wrappers import SensorObservation, parallel

FOOD, HEIGHT, FRAMES = "sensorgym/FoodCollector-v0", 280, 50


def forager():
    env = SensorObservation(gym.make(FOOD, render_mode="rgb_array"))
    view = FirstPersonSensor(60, width=HEIGHT, height=HEIGHT, shape_height=2, eye_height=1)
    twin = SensorObservation(gym.make(FOOD), view)
    obs, seen = env.reset(seed=5)[0], twin.reset(seed=5)[0]
    while True:
        yield env.render(), seen
        action = env.unwrapped.expert(obs)
        obs, seen = env.step(action)[0], twin.step(action)[0]


def players():
    env = parallel.SensorObservation(soccer_parallel.parallel_env(render_mode="rgb_array"))
    obs, _ = env.reset(seed=1)
    while True:
        yield env.render()
        obs = env.step({agent: env.unwrapped.expert(obs[agent]) for agent in env.agents})[0]
        if not env.agents:
            obs, _ = env.reset()


def side_by_side(*frames):
    pictures = (ImageOps.contain(Image.fromarray(it), (4 * HEIGHT, HEIGHT)) for it in frames)
    return np.hstack([np.asarray(picture) for picture in pictures])


def draw(folder: Path) -> None:
    moments = zip(range(FRAMES), forager(), players(), strict=False)
    save_gif(folder / "front.gif", (side_by_side(*one, team) for _, one, team in moments), fps=10)

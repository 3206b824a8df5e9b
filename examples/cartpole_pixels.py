"""Observe Gymnasium's CartPole through four small grey frames, and save them as a picture."""

import gymnasium as gym
import numpy as np
from PIL import Image

from sensorgym.sensors import ImageSensor
from sensorgym.wrappers import SensorObservation

env = SensorObservation(
    gym.make("CartPole-v1", render_mode="rgb_array"),
    ImageSensor("render", width=96, height=64, grayscale=True).stack(4, stride=2),
)
print(env.describe())

obs, _ = env.reset(seed=0)
for _ in range(7):
    obs, *_ = env.step(1)

Image.fromarray(np.hstack(obs.transpose(2, 0, 1))).save("cartpole_pixels.png")
print("Wrote cartpole_pixels.png: the four frames of one observation, oldest first")

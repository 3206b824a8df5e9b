"""The inspector's window."""

import os
from pathlib import Path

import gymnasium as gym
import pygame
from PIL import Image

from sensorgym.inspector.live import LiveWindow
from sensorgym.inspector.session import Session
from sensorgym.sensors import LidarSensor, NearestSensor, ObservableSensor, RayPerceptionSensor
from sensorgym.wrappers import SensorObservation


def draw(folder: Path) -> None:
    os.environ.setdefault("SDL_VIDEODRIVER", "dummy")
    sensors = [
        RayPerceptionSensor(["food", "poison", "wall"], 20, rays_per_direction=4).stack(3),
        ObservableSensor(),
        NearestSensor(["food", "poison"], max_entities=4, max_distance=5),
        LidarSensor(3, 6, fov_degrees=40, direction_degrees=180, name="rear"),
    ]
    env = SensorObservation(gym.make("sensorgym/FoodCollector-v0"), sensors)
    window = LiveWindow(Session(env, "expert", seed=2))
    for _ in range(45):
        window.frame(1)
    pixels = pygame.image.tobytes(window.surface, "RGB")
    picture = Image.frombytes("RGB", window.surface.get_size(), pixels)
    picture.quantize(256, Image.Quantize.MAXCOVERAGE).save(folder / "inspector.png", optimize=True)
    window.close()

"""The inspector's window."""

import os
from pathlib import Path

import gymnasium as gym
import pygame
from PIL import Image

from sensorgym.envs.food_collector_parallel import parallel_env
from sensorgym.inspector.session import Session
from sensorgym.inspector.team_session import TeamSession
from sensorgym.inspector.window.live import LiveWindow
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
    _save(LiveWindow(Session(env, "expert", seed=2)), folder / "inspector.png")
    window = LiveWindow(TeamSession(parallel_env(), "expert", seed=2))
    window.show_agent("agent_1")
    _save(window, folder / "inspector-team.png")


def _save(window: LiveWindow, path: Path) -> None:
    for _ in range(45):
        window.frame(1)
    pixels = pygame.image.tobytes(window.surface, "RGB")
    picture = Image.frombytes("RGB", window.surface.get_size(), pixels)
    picture.quantize(256, Image.Quantize.MAXCOVERAGE).save(path, optimize=True)
    window.close()

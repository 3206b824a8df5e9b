"""Pygame games and LunarLander, each beside the view from above that its adapter gives."""

import contextlib
import runpy
from pathlib import Path

import gymnasium as gym
from PIL import Image

from sensorgym.scene import Box2DScene
from sensorgym.sensors import LidarSensor
from sensorgym.wrappers import SensorObservation

EXAMPLES = Path(__file__).parents[2] / "examples"


def draw(folder: Path) -> None:
    game = runpy.run_path(str(EXAMPLES / "pygame_game.py"))
    env = game["make_env"]()
    obs, _ = env.reset(seed=0)
    for _ in range(12):
        obs = env.step(game["steer"](obs))[0]
    Image.fromarray(env.render()).save(folder / "world-pygame.png", optimize=True)

    with contextlib.chdir(folder):
        runpy.run_path(str(EXAMPLES / "sector_lidar.py"), run_name="__main__")
        Path("sector_lidar.png").replace("sector-lidar.png")

    tags = {"moon": "env.moon"}
    env = SensorObservation(
        gym.make("LunarLander-v3", render_mode="rgb_array"),
        LidarSensor(15, 8, fov_degrees=140, direction_degrees=-90),
        scene=Box2DScene("env.world", "env.lander", tags, exclude="env.particles"),
    )
    env.reset(seed=1)
    for step in range(58):
        env.step(2 * (step > 45))
    Image.fromarray(env.render()).save(folder / "world-box2d.png", optimize=True)

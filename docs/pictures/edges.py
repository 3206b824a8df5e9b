"""The same shapes and rays, with a solid outside and in a world that wraps around."""

from pathlib import Path

import gymnasium as gym
import numpy as np
from PIL import Image

from sensorgym.scene import Scene
from sensorgym.sensors import RayPerceptionSensor
from sensorgym.viewer import Viewer
from sensorgym.wrappers import SensorObservation


class Corner(gym.Env):
    observation_space = action_space = gym.spaces.Discrete(1)
    render_mode = "rgb_array"

    def __init__(self, margin, caption, **edges):
        self.metadata = {"render_modes": ["rgb_array"], "render_fps": 30}
        self.scene, self.caption = Scene(bounds=((0, 0), (12, 9)), **edges), caption
        self.viewer = Viewer((-margin, -margin), (12 + margin, 9 + margin), 300 / (9 + 2 * margin))
        self.scene.add_circle((11.6, 2), 1.1, tag="rock")
        self.scene.add_circle((2.2, 6.6), 0.9, tag="rock")
        self.scene.add_box((5.5, 8.7), (2.4, 1.4), 0.4, tag="crate")
        ship = self.scene.add_circle((9.5, 6), 0.4, tag="ship")
        ship.angle = 0.1
        self.scene.add_observer(ship)

    def reset(self, *, seed=None, options=None):
        return 0, {}

    def render(self):
        return self.viewer.render(self.scene, "rgb_array", caption=self.caption)


def draw(folder: Path) -> None:
    pictures = []
    for tags, env in (
        (["rock", "wall"], Corner(0.6, 'edge="wall"', edge="wall")),
        (["rock"], Corner(0, "wrap=True", wrap=True)),
    ):
        wrapped = SensorObservation(env, RayPerceptionSensor(tags, 6, rays_per_direction=5))
        wrapped.reset()
        pictures.append(wrapped.render())
    gap = np.full((len(pictures[0]), 12, 3), 255, np.uint8)
    Image.fromarray(np.hstack([pictures[0], gap, pictures[1]])).save(
        folder / "edges.png", optimize=True
    )

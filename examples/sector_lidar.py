"""A spatial sensor of your own, with an overlay. It runs unchanged on a batch and in pygame."""

from dataclasses import dataclass

import gymnasium as gym
import numpy as np
import pygame
from PIL import Image

from sensorgym.scene import PygameScene
from sensorgym.sensors import BatchSensor, ObservationSpec, check_sensor
from sensorgym.wrappers import SensorObservation, vector


@dataclass(frozen=True)
class SectorLidar(BatchSensor):
    """For each sector and tag, how near the nearest thing is: 1 at the observer, 0 for none."""

    tags: tuple[str, ...]
    max_distance: float
    sectors: int = 16  # The first is centred ahead, and the others turn left.

    def spec(self):
        return ObservationSpec((self.sectors, len(self.tags)), low=0, high=1, labels=self.tags)

    def write_batch(self, batch, out):
        hits = batch.nearest(self.tags, self.max_distance)
        rows = np.nonzero(hits.found)[0]
        ahead, left = hits.point[hits.found].T[:2]
        turns = np.arctan2(left, ahead) / (2 * np.pi)
        sectors = np.rint(turns * self.sectors).astype(int) % self.sectors
        nearness = 1 - hits.distance[hits.found] / self.max_distance
        np.maximum.at(out, (rows, sectors, hits.tag_index[hits.found]), nearness.astype(out.dtype))

    def draw_overlay(self, overlay, values):
        overlay.circle((0, 0), self.max_distance, "slategray")
        for sector, tag in np.argwhere(values > 0):
            edges = (sector + np.array([-0.5, 0.5])) * 2 * np.pi / self.sectors
            distance = (1 - values[sector, tag]) * self.max_distance
            corners = distance * np.column_stack([np.cos(edges), np.sin(edges)])
            overlay.polygon([(0, 0), *corners], overlay.color(self.tags[tag]))


class Meadow(gym.Env):
    """A pygame game of plain rectangles: walk among coins and rocks."""

    metadata = {"render_modes": ["rgb_array"], "render_fps": 25}
    render_mode = "rgb_array"
    observation_space = gym.spaces.Box(-np.inf, np.inf, (2,))
    action_space = gym.spaces.Box(-5, 5, (2,))

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        corners = self.np_random.integers(0, 390, (30, 2)).tolist()
        things = [pygame.Rect(corner, (10, 10)) for corner in corners]
        self.player, self.coins, self.rocks = (
            pygame.Rect(195, 195, 10, 10),
            things[:18],
            things[18:],
        )
        return np.float32(self.player.center), {}

    def step(self, action):
        self.player.move_ip(*map(round, action))
        return np.float32(self.player.center), 0.0, False, False, {}

    def render(self):
        screen = pygame.Surface((400, 400))
        for color, rects in (("gold", self.coins), ("gray", self.rocks), ("white", [self.player])):
            for rect in rects:
                screen.fill(color, rect)
        return pygame.surfarray.array3d(screen).swapaxes(0, 1)


def main():
    batch = gym.make_vec("sensorgym/FoodCollector-v0", 256)
    batch = vector.SensorObservation(batch, SectorLidar(["food", "poison"], max_distance=8))
    print("A batch of scenes gives", batch.reset(seed=0)[0].shape)

    lidar = SectorLidar(["coin", "rock"], max_distance=150)
    scene = PygameScene("env.player", {"coin": "env.coins", "rock": "env.rocks"})
    check_sensor(lidar, Meadow(), scene=scene)
    game = SensorObservation(Meadow(), lidar, scene=scene)
    print("A pygame game gives", game.reset(seed=0)[0].shape)
    Image.fromarray(game.render()).save("sector_lidar.png")
    print("Wrote sector_lidar.png")


if __name__ == "__main__":
    main()

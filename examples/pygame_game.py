"""An ordinary pygame game gains ray perception in five lines. Saves a GIF of steering by them."""

import gymnasium as gym
import numpy as np
import pygame

from sensorgym.scene import PygameScene
from sensorgym.sensors import RayPerceptionSensor
from sensorgym.viewer import save_gif
from sensorgym.wrappers import SensorObservation

STRAIGHT, LEFT, RIGHT = range(3)
ROCK = (112, 128, 144)


class Disc(pygame.sprite.Sprite):
    def __init__(self, center, radius, color):
        super().__init__()
        self.image = pygame.Surface((2 * radius, 2 * radius), pygame.SRCALPHA)
        pygame.draw.circle(self.image, color, (radius, radius), radius)
        self.rect, self.radius = self.image.get_rect(center=center), radius


class CoinCave(gym.Env):
    """Drive around a cave and pick up coins. It knows nothing of sensors."""

    metadata = {"render_modes": ["rgb_array"], "render_fps": 25}
    observation_space = gym.spaces.Box(0, 480, (2,))
    action_space = gym.spaces.Discrete(3)

    def __init__(self, render_mode=None):
        self.render_mode = render_mode
        self.background = pygame.Surface((480, 360))
        self.background.fill(ROCK)
        pygame.draw.ellipse(self.background, "black", (10, 10, 460, 340))
        pygame.draw.circle(self.background, ROCK, (240, 180), 35)
        self.rock = pygame.mask.from_threshold(self.background, ROCK, (1, 1, 1))
        self.crates = [pygame.Rect(110, 110, 40, 40), pygame.Rect(320, 210, 50, 30)]

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.player, self.angle = Disc((240, 290), 9, "dodgerblue"), 0
        self.coins = pygame.sprite.Group()
        while len(self.coins) < 12:
            coin = Disc(self.np_random.integers(30, (450, 330)).tolist(), 8, "gold")
            if not self.blocked(coin.rect.inflate(30, 30)):
                self.coins.add(coin)
        return np.float32(self.player.rect.center), {}

    def blocked(self, rect):
        in_rock = self.rock.overlap(pygame.mask.Mask(rect.size, fill=True), rect.topleft)
        return in_rock or rect.collidelist(self.crates) >= 0

    def step(self, action):
        self.angle += (0, 12, -12)[action]
        dx, dy = pygame.Vector2(5, 0).rotate(-self.angle)
        if not self.blocked(moved := self.player.rect.move(round(dx), round(dy))):
            self.player.rect = moved
        taken = pygame.sprite.spritecollide(self.player, self.coins, dokill=True)
        return np.float32(self.player.rect.center), len(taken), not self.coins, False, {}

    def render(self):
        screen = self.background.copy()
        for crate in self.crates:
            screen.fill("sienna", crate)
        self.coins.draw(screen)
        screen.blit(self.player.image, self.player.rect)
        return pygame.surfarray.array3d(screen).swapaxes(0, 1)


def make_env():
    """The five lines."""
    tags = {"coin": "env.coins", "crate": "env.crates", "rock": "env.rock"}
    scene = PygameScene(observer="env.player", tags=tags, heading="env.angle")
    rays = RayPerceptionSensor(list(tags), length=160, rays_per_direction=6)
    game = CoinCave(render_mode="rgb_array")
    return SensorObservation(game, rays, scene=scene)


def steer(obs):
    """Turn to the nearest coin in sight, and away from what is close ahead."""
    # The rays run ahead, then right and left in turn.
    coin, _crate, _rock, _missed, fraction = obs.reshape(-1, 5).T
    if (fraction + coin)[:9].min() < 0.2:
        return LEFT
    ray = np.where(coin, fraction, 1).argmin()
    return STRAIGHT if ray == 0 else RIGHT if ray % 2 else LEFT


def play(env):
    """Yield every fourth frame of an episode."""
    obs, score = env.reset(seed=0)[0], 0
    for step in range(180):
        obs, reward, terminated, _, _ = env.step(steer(obs))
        score += reward
        if step % 4 == 0:
            yield env.render()
        if terminated:
            break
    print(f"Picked up {score} of 12 coins by rays alone")


if __name__ == "__main__":
    save_gif("pygame_game.gif", play(make_env()), fps=10)
    print("Wrote pygame_game.gif")

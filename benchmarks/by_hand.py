"""The observations of two examples as a careful user would write them, for `training`."""

import math

import gymnasium as gym
import numpy as np
from stable_baselines3.common.vec_env import VecEnv

from sensorgym.envs.food_collector import FOOD, HALF, ITEM_RADIUS, ITEMS

LENGTH = 20
TURNS = np.radians([0, -70 / 3, 70 / 3, -140 / 3, 140 / 3, -70, 70])
ONE_HOTS = np.eye(5, dtype=np.float32)  # food, poison, wall, missed, and room for the fraction
# Where each of Gem Rush's rays ends, from the player.
ENDS = [
    (round(80 * math.cos(i * math.pi / 4)), round(-80 * math.sin(i * math.pi / 4)))
    for i in range(8)
]


class FoodByHand(VecEnv):
    """FoodCollector's native batch, with the rays of all envs and their stack in NumPy."""

    def __init__(self, env):
        self.env, self.arena = env, env.unwrapped.arena
        self.frames = np.zeros((env.num_envs, 3, 7, 5), np.float32)
        parts = {"observables": gym.spaces.Box(0, 1, (4,)), "rays": gym.spaces.Box(0, 1, (105,))}
        super().__init__(env.num_envs, gym.spaces.Dict(parts), env.single_action_space)

    def rays(self):
        arena = self.arena
        angles = (arena.angle[:, None] + TURNS).astype(np.float32)
        dx, dy = np.cos(angles), np.sin(angles)
        x, y = arena.x.astype(np.float32), arena.y.astype(np.float32)
        me_x, me_y = x[:, ITEMS:], y[:, ITEMS:]
        to_items = np.stack([x[:, :ITEMS] - me_x, y[:, :ITEMS] - me_y], axis=1)
        along = np.stack([dx, dy], axis=2) @ to_items
        depth = along**2 - ((to_items**2).sum(axis=1) - ITEM_RADIUS**2)[:, None]
        hits = np.where((depth >= 0) & (along > 0), along - np.sqrt(abs(depth)), np.inf)
        item, to_item = hits.argmin(axis=2), hits.min(axis=2)
        with np.errstate(divide="ignore"):
            walls = (np.copysign(HALF, dx) - me_x) / dx, (np.copysign(HALF, dy) - me_y) / dy
        to_wall = np.minimum(*walls)
        distance = np.minimum(to_item, to_wall)
        kind = np.where(distance > LENGTH, 3, np.where(to_item < to_wall, item >= FOOD, 2))
        frame = ONE_HOTS[kind]
        frame[..., 4] = np.clip(distance / LENGTH, 0, 1)
        return frame

    def observation(self):
        observables = ONE_HOTS[self.arena.last_meal, :4]
        observables[:, 3] = self.arena.speed
        return {"observables": observables, "rays": self.frames.reshape(self.num_envs, -1).copy()}

    def reset(self):
        self.env.reset(seed=self._seeds[0])
        self._reset_seeds()
        self.frames[:] = 0
        self.frames[:, 2] = self.rays()
        return self.observation()

    def step_async(self, actions):
        self.actions = actions

    def step_wait(self):
        _, rewards, terminated, truncated, _ = self.env.step(self.actions)
        self.frames[:, :2] = self.frames[:, 1:]
        self.frames[:, 2] = self.rays()
        obs, done, infos = self.observation(), terminated | truncated, [{} for _ in rewards]
        if done.any():
            for row in np.flatnonzero(done):
                infos[row]["terminal_observation"] = {key: it[row] for key, it in obs.items()}
                infos[row]["TimeLimit.truncated"] = not terminated[row]
            self.env.reset(options={"reset_mask": done})
            self.frames[done] = 0
            self.frames[done, 2] = self.rays()[done]
            obs = self.observation()
        return obs, rewards.astype(np.float32), done, infos

    def get_attr(self, name, indices=None):
        return [getattr(self.env, name)] * self.num_envs

    def env_is_wrapped(self, wrapper, indices=None):
        return [False] * self.num_envs

    close = env_method = set_attr = None  # Training calls none of these.


class GemsByHand(gym.ObservationWrapper):
    """Gem Rush's rays by ``Rect.clipline``, which rounds to pixels, and its lists by ``sorted``."""

    observation_space = gym.spaces.Box(-np.inf, np.inf, (24,))

    def observation(self, obs):
        game = self.env
        x, y = start = game.player.rect.center
        near = game.player.rect.inflate(160, 160).collidelistall(game.walls)
        walls, numbers = [game.walls[i] for i in near], []
        for dx, dy in ENDS:
            nearest = 80
            for wall in walls:
                if line := wall.clipline(x, y, x + dx, y + dy):
                    nearest = min(nearest, math.dist(start, line[0]))
            numbers.append(nearest / 80)

        def distance(disc):
            return math.dist(start, disc.rect.center)

        gem = min(game.gems, key=distance)
        ahead, left = (gem.rect.centerx - x) / 50, (y - gem.rect.centery) / 50
        row = 1, min(max(ahead, -1), 1), min(max(left, -1), 1), 1
        numbers += row if distance(gem) <= 400 else (0,) * 4
        for ball in sorted(game.balls, key=distance)[:2]:
            ahead, left = (ball.rect.centerx - x) / 120, (y - ball.rect.centery) / 120
            row = 1, ahead, left, 1, 0.3 * ball.velocity[0], -0.3 * ball.velocity[1]
            numbers += row if distance(ball) <= 120 else (0,) * 6
        return np.array(numbers, np.float32)

"""Envs that do next to nothing, and the scene that the ray benchmarks share."""

import gymnasium as gym
import numpy as np
from gymnasium import spaces
from gymnasium.vector.utils import batch_space

from sensorgym.scene import Scene

SIDE, RAY_LENGTH = 40.0, 20.0


class Still(gym.Env):
    """Gives the same observation at every step."""

    def __init__(self, space):
        self.observation_space, self.action_space = space, spaces.Discrete(2)
        space.seed(0)
        self.obs = space.sample()

    def reset(self, *, seed=None, options=None):
        return self.obs, {}

    def step(self, action):
        return self.obs, 0.0, False, False, {}


class StillBatch(gym.vector.VectorEnv):
    """A native vector env that gives the same observations at every step."""

    metadata = {"autoreset_mode": gym.vector.AutoresetMode.NEXT_STEP}

    def __init__(self, space, n):
        self.num_envs = n
        self.single_observation_space, self.single_action_space = space, spaces.Discrete(2)
        self.observation_space = batch_space(space, n)
        self.action_space = batch_space(self.single_action_space, n)
        self.obs, self.rewards, self.no = (
            self.observation_space.sample(),
            np.zeros(n),
            np.zeros(n, bool),
        )

    def reset(self, *, seed=None, options=None):
        return self.obs, {}

    def step(self, actions):
        return self.obs, self.rewards, self.no, self.no, {}


def clutter(count=64, side=SIDE):
    """Half circles (x, y, radius) and half segments (x, y, x, y), all over a square."""
    rng = np.random.default_rng(0)
    centers = rng.uniform(-side / 2, side / 2, (2, count // 2, 2))
    circles = np.column_stack([centers[0], rng.uniform(0.3, 1.0, count // 2)])
    angles = rng.uniform(0, np.pi, count // 2)
    halves = np.column_stack([np.cos(angles), np.sin(angles)]) * rng.uniform(
        0.5, 2, (count // 2, 1)
    )
    return circles, np.hstack([centers[1] - halves, centers[1] + halves])


class Roaming:
    """Puts each observer at another pose at every step, among the shapes of `clutter`."""

    def populate(self, count=64, side=SIDE, worlds=None):
        self.circles, self.segments = clutter(count, side)
        self.scene = Scene(worlds=worlds)
        for x, y, radius in self.circles:
            self.scene.add_circle((x, y), radius, tag="round")
        for ends in self.segments:
            self.scene.add_segment(ends[:2], ends[2:], tag="flat")
        self.me = self.scene.add_circle((0, 0), 0.3, tag="agent")
        self.scene.add_observer(self.me)
        shape = (16, worlds) if worlds else (512,)
        rng = np.random.default_rng(1)
        self.positions = rng.uniform(-side / 4, side / 4, (*shape, 2))
        self.angles = rng.uniform(-np.pi, np.pi, shape)
        self.time, self.position, self.angle = 0, self.positions[0], self.angles[0]

    def step(self, action):
        self.time = (self.time + 1) % len(self.angles)
        self.position, self.angle = self.positions[self.time], self.angles[self.time]
        self.me.position, self.me.angle = self.position, self.angle
        return super().step(action)


class Field(Roaming, Still):
    def __init__(self, count=64, side=SIDE):
        super().__init__(spaces.Box(0, 1, (1,)))
        self.populate(count, side)


class Fields(Roaming, StillBatch):
    def __init__(self, worlds):
        super().__init__(spaces.Box(0, 1, (1,)), worlds)
        self.populate(worlds=worlds)


def stepper(env):
    """A function that steps an env, which is reset first."""
    env.reset(seed=0)
    action = np.ones(env.num_envs, int) if hasattr(env, "num_envs") else 1
    return lambda: env.step(action)

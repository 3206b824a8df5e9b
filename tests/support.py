"""Small envs and helpers that many tests share."""

import contextlib
import tracemalloc
from dataclasses import dataclass

import gymnasium as gym
import numpy as np
from gymnasium import spaces
from gymnasium.vector import AutoresetMode

from sensorgym.scene import Scene
from sensorgym.sensors import BatchSensor, Modifier, ObservationSpec, Sensor, SensorSuite

NEXT, SAME, DISABLED = AutoresetMode.NEXT_STEP, AutoresetMode.SAME_STEP, AutoresetMode.DISABLED
FORMS = [(NEXT, NEXT), (SAME, SAME), (DISABLED, SAME), (DISABLED, DISABLED)]  # the env's, ours


@contextlib.contextmanager
def traced_memory():
    """Give a function for the current and the peak bytes that the block has allocated."""
    tracemalloc.start()
    try:
        yield tracemalloc.get_traced_memory
    finally:
        tracemalloc.stop()


class Playback(gym.Env):
    """Gives the observations in turn, across resets too."""

    def __init__(self, space, observations, **attributes):
        self.observation_space, self.action_space = space, spaces.Discrete(2)
        self.observations, self.at = list(observations), -1
        vars(self).update(attributes)

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        return self.step(0)[0], {}

    def step(self, action):
        self.at += 1
        return self.observations[self.at % len(self.observations)], 1.0, False, False, {}


class Counter(gym.Env):
    """Observes the step counter, so a timing error shows as a wrong integer."""

    metadata = {"render_modes": ["rgb_array"], "render_fps": 30}

    def __init__(self, length=1000, render_mode=None):
        self.observation_space = spaces.Box(1, 1000, (1,))
        self.action_space = spaces.Discrete(2)
        self.length, self.render_mode = length, render_mode

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.count = 1
        return np.float32([1]), {"count": 1}

    def step(self, action):
        self.count += 1
        done = self.count >= self.length
        return np.float32([self.count]), 0.5, done, False, {"count": self.count}

    def render(self):
        return np.full((4, 6, 3), self.count, np.uint8)


@dataclass(frozen=True)
class Total(Sensor):
    """A custom sensor with a setting and a memory: the sum of the episode's first elements."""

    scale: float = 1.0

    def spec(self):
        return ObservationSpec.vector(1, labels=["total"])

    def write(self, step, writer):
        writer.memory["total"] = writer.memory.get("total", 0) + float(step.obs[0]) + step.reward
        writer.add(self.scale * writer.memory["total"])


def numbers(*values, low=-100, high=100):
    """A Playback env of vectors."""
    rows = [np.array(value, np.float32, ndmin=1) for value in values]
    return Playback(spaces.Box(low, high, rows[0].shape), rows)


def play(env, steps):
    """The observation of a reset, and of each step after it, as lists."""
    return [env.reset(seed=0)[0].tolist()] + [env.step(0)[0].tolist() for _ in range(steps)]


def scene_with_observer(position=(0, 0), angle=0.0, radius=0.25, **options):
    """A scene, and its observer."""
    scene = Scene(**options)
    me = scene.add_circle(position, radius, tag="agent", color=(0, 0, 255))
    me.angle = angle
    scene.add_observer(me)
    return scene, me


def sense(scene, sensor):
    """One reading of a scene."""
    return SensorSuite(sensor, scene=scene).reset()


@dataclass(frozen=True)
class Wander(BatchSensor):
    """Uses all that a batch has but queries: sources, state and both kinds of random number."""

    def spec(self):
        return ObservationSpec((2, 3))

    def write_batch(self, batch, out):
        walk, bias = batch.state("walk", 3), batch.state("bias")
        walk += batch.normal(3)
        bias[batch.began] = batch.uniform()[batch.began]
        out[:, 0] = walk + bias[:, None]
        out[:, 1] = np.column_stack([batch.read(s) for s in ("obs.0", "action", "reward")])


@dataclass(frozen=True)
class Change(Modifier):
    """How much a reading has changed since the last step."""

    gain: float = 1.0

    def transform_spec(self, inner):
        return inner.replace(dtype=np.float32, low=None, high=None)

    def transform(self, batch, values, out):
        last = batch.state("last", values.shape[1:])
        out[:] = self.gain * (values - last)
        last[:] = values

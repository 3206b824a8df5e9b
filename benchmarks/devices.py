"""Sensors on torch and JAX, beside the same steps written by hand in each.

They run on a GPU where the library finds one. Each peer is written for a GPU too, so it reads no
value back. It checks nothing, and draws with the library's own generator.
"""

import functools
import itertools
import time

import gymnasium as gym
import jax
import jax.numpy as jnp
import numpy as np
import torch
from gymnasium import spaces

from benchmarks.fixtures import StillBatch
from benchmarks.harness import beside, race
from sensorgym.functional import Pipeline
from sensorgym.sensors import VectorSensor
from sensorgym.wrappers import vector

ROWS, SIZE, STD, DELAY, FRAMES, STEPS = 4096, 48, 0.1, 2, 4, 16
SENSOR = VectorSensor().noise(STD).delay(DELAY).normalize().stack(FRAMES)
SPACE = spaces.Box(-np.inf, np.inf, (SIZE,))
RANDOM = np.random.default_rng(0)
OBS = RANDOM.normal(size=(STEPS, ROWS, SIZE)).astype(np.float32)
BEGAN = RANDOM.random((STEPS, ROWS)) < 0.01
DEVICE = torch.accelerator.current_accelerator(check_available=True) or torch.device("cpu")


def by_hand(xp, concatenate, state, obs, began, noise, has_var=False):
    """The same code serves both libraries."""
    past, count, mean, variance, stack = state
    noisy, began = obs + STD * noise, began[:, None]
    past = [xp.where(began, noisy, frame) for frame in past]
    late, past = past[0], [*past[1:], noisy]
    new_mean = late.mean(0)
    new_variance = late.var(0, correction=0) if has_var else ((late - new_mean) ** 2).mean(0)
    count = count + ROWS
    gap, share = new_mean - mean, ROWS / count
    mean = mean + gap * share
    variance = variance + share * (new_variance - variance + gap**2 * (1 - share))
    scores = xp.clip((late - mean) / xp.sqrt(variance + 1e-8), -10, 10)
    stack = concatenate([xp.where(began, 0, stack[:, SIZE:]), scores], 1)
    return (past, count, mean, variance, stack), stack


def first_by_hand(zeros):
    past = [zeros((ROWS, SIZE)) for _ in range(DELAY)]
    return past, zeros(()), zeros(SIZE), zeros(SIZE), zeros((ROWS, SIZE * FRAMES))


def torch_by_hand(state, obs, began, has_var=False):
    """``torch.var`` is the usual call, but on the CPU a mean of squares is ten times as fast."""
    return by_hand(torch, torch.cat, state, obs, began, torch.randn_like(obs), has_var)


def wait():
    if DEVICE.type != "cpu":
        torch.accelerator.synchronize()


def torch_inputs():
    return list(zip(*(torch.asarray(it, device=DEVICE) for it in (OBS, BEGAN)), strict=True))


def torch_steps(step, state):
    """A call that takes some steps, and waits for the last."""
    inputs = torch_inputs()

    def call():
        nonlocal state
        for obs, began in inputs:
            state, _ = step(state, obs, began)
        wait()

    return call


class Tensors(StillBatch):
    metadata = {"autoreset_mode": gym.vector.AutoresetMode.SAME_STEP}

    def __init__(self):
        super().__init__(SPACE, ROWS)
        self.steps = itertools.cycle(torch_inputs())
        self.obs, self.rewards = next(self.steps)[0], torch.zeros(ROWS, device=DEVICE)

    def step(self, actions):
        obs, began = next(self.steps)
        return obs, self.rewards, began, began, {}


def wrapper_steps(as_numpy):
    env = vector.SensorObservation(Tensors(), SENSOR, as_numpy=as_numpy, learn_statistics=True)
    env.reset(seed=0)
    actions = torch.zeros(ROWS, dtype=torch.int64, device=DEVICE)

    def call():
        for _ in range(STEPS):
            env.step(actions)
        wait()

    return call


def timed(*calls):
    clock = time.process_time if DEVICE.type == "cpu" else time.perf_counter
    return [seconds / STEPS for seconds in race(*calls, clock=clock)]


def on_torch():
    pipeline = Pipeline(SENSOR, SPACE, learn_statistics=True)
    ours = pipeline.init(torch.asarray(OBS[0], device=DEVICE), seed=0)
    theirs = first_by_hand(lambda shape: torch.zeros(shape, device=DEVICE))
    *times, usual, tuned = timed(
        torch_steps(pipeline.step, ours),
        wrapper_steps(as_numpy=False),
        torch_steps(functools.partial(torch_by_hand, has_var=True), theirs),
        torch_steps(torch_by_hand, theirs),
    )
    for name, seconds in zip(("`Pipeline`", "The vector wrapper"), times, strict=True):
        yield beside(f"{name} on torch, {DEVICE.type}", seconds, "by hand, with `var`", usual)
        yield beside("The same", seconds, "by hand, tuned", tuned)
    compiled, *peers = timed(
        torch_steps(torch.compile(pipeline.step), ours),
        torch_steps(torch_by_hand, theirs),
        torch_steps(torch.compile(torch_by_hand), theirs),
    )
    work = f"`Pipeline` under `torch.compile`, {DEVICE.type}"
    yield beside(work, compiled, "by hand, tuned", peers[0])
    yield beside("The same", compiled, "by hand, compiled", peers[1])


def on_numpy():
    """The default for tensors on the CPU, which become NumPy arrays."""
    if DEVICE.type == "cpu":
        theirs = first_by_hand(torch.zeros)
        ours, peer = timed(wrapper_steps(as_numpy=None), torch_steps(torch_by_hand, theirs))
        yield beside("The vector wrapper on NumPy, by default", ours, "by hand, tuned", peer)


def jax_by_hand(state, obs, began):
    key, own = jax.random.split(state[0])
    noise = jax.random.normal(own, obs.shape)
    rest, stack = by_hand(jnp, jnp.concatenate, state[1], obs, began, noise)
    return (key, rest), stack


def scanned(step, state):
    """A call that scans over some steps, and keeps every reading as a rollout does."""
    inputs = jnp.asarray(OBS), jnp.asarray(BEGAN)
    run = jax.jit(lambda state, inputs: jax.lax.scan(lambda s, x: step(s, *x), state, inputs))
    return lambda: jax.block_until_ready(run(state, inputs))


def on_jax():
    pipeline = Pipeline(SENSOR, SPACE, learn_statistics=True)
    ours, peer = timed(
        scanned(pipeline.step, pipeline.init(jnp.asarray(OBS[0]), seed=0)),
        scanned(jax_by_hand, (jax.random.key(0), first_by_hand(jnp.zeros))),
    )
    yield beside(f"`Pipeline` under `jax.lax.scan`, {jax.default_backend()}", ours, "by hand", peer)


def rows():
    yield from on_torch()
    yield from on_numpy()
    yield from on_jax()

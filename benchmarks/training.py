"""The wall time of two examples' whole training runs, with sensors and with code by hand."""

import statistics
import sys
import time
from functools import partial
from pathlib import Path
from unittest import mock

import gymnasium as gym
import numpy as np
import torch
from gymnasium.vector import AutoresetMode

from benchmarks.by_hand import FoodByHand, GemsByHand
from benchmarks.harness import beside, faster, race
from examples import train_sb3

sys.path.append(str(Path(train_sb3.__file__).with_name("gem_rush")))
import train as gem_rush

ENVS, FOOD_STEPS, GEM_STEPS = 128, 300_000, 400_000


def food_by_hand(envs):
    return FoodByHand(gym.make_vec(train_sb3.ENV_ID, envs, autoreset_mode=AutoresetMode.DISABLED))


def gems_by_hand():
    return GemsByHand(gem_rush.GemRushEnv())


def assert_alike(ours, theirs, tolerance):
    """A ray that grazes a shape may differ, so a few numbers may."""
    assert (abs(np.array(ours) - theirs) > tolerance).mean() < 0.005


def check_food():
    envs, actions = (train_sb3.make_batch(8), food_by_hand(8)), np.random.default_rng(0)
    for env in envs:
        env.seed(0)
        env.reset()
    pairs = [[env.step(it)[0] for env in envs] for it in actions.integers(4, size=(600, 8))]
    for key in pairs[0][0]:
        assert_alike(*([obs[key] for obs in own] for own in zip(*pairs, strict=True)), 1e-3)


def played(env, steps=2000):
    """The observations of some episodes of Gem Rush."""
    found = [env.reset(seed=0)[0]]
    for action in np.random.default_rng(0).integers(3, size=(steps, 2)):
        obs, _, over, ended, _ = env.step(action)
        found.append(env.reset()[0] if over or ended else obs)
    return found


def train_food(make, seed):
    train_sb3.make_model(make(ENVS), seed).learn(FOOD_STEPS)


def train_gems(make, seed):
    with mock.patch.object(gem_rush, "make_env", make):
        gem_rush.train(GEM_STEPS, seed)


def whole_runs(work, train, ours, theirs, seeds):
    """The two take turns, and each gives the median of its seeds."""
    times = {ours: [], theirs: []}
    for seed in range(seeds):
        for make, own in times.items():
            start = time.perf_counter()
            train(make, seed)
            own.append(time.perf_counter() - start)
    with_sensors, by_hand = map(statistics.median, times.values())
    return beside(work, with_sensors, "by hand", by_hand)


def steps():
    """The observations alone, once they are shown to be the same."""
    check_food()
    batches, actions = (train_sb3.make_batch(ENVS), food_by_hand(ENVS)), np.random.default_rng(0)
    for env in batches:
        env.reset()
    ours, theirs = race(*(lambda e=e: e.step(actions.integers(4, size=ENVS)) for e in batches))
    yield faster(f"A step of FoodCollector × {ENVS}, observation and all", ours, "by hand", theirs)
    assert_alike(played(gem_rush.make_env()), played(gems_by_hand()), 0.03)
    envs = gem_rush.GemRushEnv(), gem_rush.make_env(), gems_by_hand()
    bare, ours, theirs = race(*(partial(played, env, 500) for env in envs), rounds=9)
    yield faster(
        "Gem Rush's observation alone", (ours - bare) / 500, "by hand", (theirs - bare) / 500
    )


def rows():
    torch.set_num_threads(1)
    yield from steps()
    work = f"FoodCollector, {FOOD_STEPS:,} steps in a native batch of {ENVS}"
    yield whole_runs(work, train_food, train_sb3.make_batch, food_by_hand, seeds=9)
    work = f"Gem Rush, a pygame game, {GEM_STEPS:,} steps in 32 envs"
    yield whole_runs(work, train_gems, gem_rush.make_env, gems_by_hand, seeds=3)

"""Each example scene with its default sensors: a native batch beside its single env."""

import itertools

import gymnasium as gym

from benchmarks.harness import Row, race
from sensorgym import wrappers
from sensorgym.wrappers import vector

WORLDS, TARGET = 1024, 20


def random_player(env):
    """Steps with random actions, and resets a single env as its episodes end."""
    env.reset(seed=0)
    env.action_space.seed(0)
    actions = itertools.cycle([env.action_space.sample() for _ in range(256)])
    single = isinstance(env, gym.Env)

    def step():
        _, _, terminated, truncated, _ = env.step(next(actions))
        if single and (terminated or truncated):
            env.reset()

    return step


def rows():
    for env_id, spec in gym.registry.items():
        if spec.namespace == "sensorgym":
            batch, single = race(
                random_player(vector.SensorObservation(gym.make_vec(env_id, WORLDS))),
                random_player(wrappers.SensorObservation(gym.make(env_id))),
            )
            ratio = single * WORLDS / batch
            yield Row(
                f"{spec.name} × {WORLDS:,}, dynamics and default sensors",
                f"{WORLDS / batch:,.0f} steps/s",
                f"its single env: {1 / single:,.0f} steps/s",
                f"{ratio:.0f}× faster",
                f"{TARGET}×",
                ratio >= TARGET,
            )

"""What the parallel wrapper costs for each agent, beside a loop over the agents in NumPy."""

import functools
from collections.abc import Iterator

import numpy as np
from gymnasium import spaces
from pettingzoo import ParallelEnv

from benchmarks.harness import Row, faster, race
from sensorgym.sensors import VectorSensor
from sensorgym.wrappers.parallel import SensorObservation

SPACE, ACTIONS = spaces.Box(-1, 1, (8,)), spaces.Discrete(4)


class Idle(ParallelEnv):
    """Gives the same dicts at every step, and so takes no time itself."""

    metadata = {"name": "idle"}

    def __init__(self, count: int) -> None:
        self.agents = self.possible_agents = names = [f"agent_{i}" for i in range(count)]
        values = np.random.default_rng(0).uniform(-1, 1, (count, 8)).astype(np.float32)
        rest = (dict.fromkeys(names, value) for value in (0.0, False, False, {}))
        self.result = (dict(zip(names, values, strict=True)), *rest)

    def observation_space(self, agent):
        return SPACE

    def action_space(self, agent):
        return ACTIONS

    def reset(self, seed=None, options=None):
        return self.result[::4]

    def step(self, actions):
        return self.result


def stack_by_hand(env: Idle, stacks: dict[str, np.ndarray]) -> dict[str, np.ndarray]:
    for agent, obs in env.step({})[0].items():
        stacks[agent] = np.concatenate([stacks[agent][8:], obs])
    return stacks


def rows() -> Iterator[Row]:
    for count in (1_000, 10_000):
        bare = Idle(count)
        env = SensorObservation(bare, VectorSensor().stack(3))
        ours = functools.partial(env.step, dict.fromkeys(bare.agents, 0))
        peer = functools.partial(stack_by_hand, bare, env.reset()[0])
        times = [seconds / count for seconds in race(ours, peer, rounds=9)]
        yield faster(f"a stack of 3, for each of {count:,} agents", times[0], "NumPy", times[1])

"""Times SB3's PPO to a fixed FoodCollector return: python -m learning.sb3_timing"""

import argparse
import time
from typing import Any

import gymnasium as gym
import numpy as np

from examples.train_sb3 import ENV_ID, make_batch, make_model, torch
from learning import results
from learning.proof import SEEDS, SPACING
from sensorgym.wrappers import SensorObservation

ENVS = 128
RETURN = 15  # the mean of the last episode of every row
MOST_STEPS = 1_000_000


def make_singles(envs: int) -> Any:
    from stable_baselines3.common.vec_env import DummyVecEnv

    return DummyVecEnv([lambda: SensorObservation(gym.make(ENV_ID))] * envs)


def run(env: Any, seed: int) -> dict[str, Any]:
    """Train until the return is reached. Both kinds of env give the same episodes for a seed."""
    env.reset()
    env.step(np.zeros(ENVS, int))  # Load the compiled code before the clock starts.
    model = make_model(env, seed * SPACING)
    last = np.zeros(ENVS)

    def goes_on(step: dict[str, Any], _: Any) -> bool:
        for row in np.flatnonzero(step["dones"]):
            last[row] = step["infos"][row]["food"] - step["infos"][row]["poison"]
        return bool(last.mean() < RETURN)

    start = time.process_time()
    model.learn(MOST_STEPS, goes_on)
    return {
        "score": round(float(last.mean()), 3),
        "steps": model.num_timesteps,
        "cpu_seconds": round(time.process_time() - start, 1),
    }


def main() -> None:
    argparse.ArgumentParser(description=__doc__).parse_args()
    torch.set_num_threads(1)
    for seed in SEEDS:
        for name, make in ("native batch", make_batch), ("DummyVecEnv", make_singles):
            results.record("SB3", name, seed, run(make(ENVS), seed))


if __name__ == "__main__":
    main()

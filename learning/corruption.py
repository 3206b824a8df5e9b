"""Whether training with corruptions helps under them: python -m learning.corruption"""

import json
import time
from pathlib import Path
from typing import Any

import gymnasium as gym
import numpy as np

from examples.deploy import ENV_ID, SENSORS, make_batch, train
from examples.ppo_torch import evaluate
from learning.proof import ENVS, EPISODES, SEEDS, SPACING, UNSEEN
from sensorgym.wrappers.vector import SensorObservation

PATH = Path(__file__).with_suffix(".json")
STEPS = 400_000
KINDS = {"clean": False, "corrupted": True}


def run(corruption: bool, seed: int, steps: int = STEPS) -> dict[str, Any]:
    """Train once, and score the policy's mean action on clean and on corrupted readings."""
    env, start = make_batch(ENVS, corruption=corruption), time.process_time()
    model = train(env, steps, seed * SPACING)
    result = {"steps": steps, "cpu_seconds": round(time.process_time() - start, 1)}
    for kind, corrupted in KINDS.items():
        unseen = SensorObservation(
            gym.make_vec(ENV_ID, EPISODES),
            SENSORS,
            flatten=True,
            corruption=corrupted,
            statistics=env.statistics,
        )
        returns = evaluate(unseen, lambda obs: model.predict(obs, deterministic=True)[0], UNSEEN)
        result[kind] = round(float(np.mean(returns)), 2)
    return result


def main() -> None:
    measured: dict[str, list[dict[str, Any]]] = {kind: [] for kind in KINDS}
    for kind, corruption in KINDS.items():
        for seed in SEEDS:
            measured[kind].append(result := run(corruption, seed))
            print(f"trained {kind}, seed {seed}: {result}", flush=True)
    PATH.write_text(json.dumps(measured, indent=1) + "\n", "utf-8")


if __name__ == "__main__":
    main()

"""Trains a policy on Hallway, and measures what it uses: python -m learning.importance"""

import json
from pathlib import Path
from typing import Any

import gymnasium as gym

from examples.ppo_torch import torch, train
from learning.proof import ENVS, SEEDS, SPACING, TRIALS, UNSEEN
from sensorgym.inspector import importance
from sensorgym.wrappers import SensorObservation, vector

HALLWAY = TRIALS["Hallway"]
EPISODES = 400  # for each group
PATH = Path(__file__).with_suffix(".json")
CHART = Path(__file__).parents[1] / "docs/images/importance.png"
FRAMES = ["*[t-18]", "*[t-12]", "*[t-6]", "*[t]", "*[t-*]"]
PARTS = ["*_sign[t-*]", "*_sign[t]", "*_door[t-*]", "*_door[t]"]


def run(seed: int) -> dict[str, Any]:
    batch = vector.SensorObservation(gym.make_vec("sensorgym/Hallway-v0", ENVS))
    policy = train(batch, seed * SPACING, HALLWAY.steps)
    env = SensorObservation(gym.make("sensorgym/Hallway-v0"))
    report = importance(
        env, policy.act, by=FRAMES + PARTS, episodes=EPISODES, seed=UNSEEN, progress=True
    )
    if seed == SEEDS[0]:
        report.save_chart(CHART)
    losses = {row.name: [round(row.loss, 3), round(row.error, 3)] for row in report.rows}
    return {"mean_return": report.mean_return, "repeatable": report.repeatable} | losses


def main() -> None:
    torch.set_num_threads(1)
    measured = {}
    for seed in SEEDS:
        measured[seed] = run(seed)
        print(f"seed {seed}: {measured[seed]}", flush=True)
    PATH.write_text(json.dumps(measured, indent=1) + "\n", "utf-8")


if __name__ == "__main__":
    main()

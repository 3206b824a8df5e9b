"""Trains PPO with and without each sensor, and draws the curves: python -m learning.proof"""

import argparse
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Any

import gymnasium as gym
import numpy as np
from gymnasium.wrappers.vector import TransformReward

from docs.pictures.learning import draw
from examples.ppo_torch import SpecEncoder, evaluate, flat_encoder, torch, train
from learning import results
from sensorgym._base.extras import require
from sensorgym.envs.asteroids import Asteroids
from sensorgym.envs.food_collector import FoodCollector
from sensorgym.envs.grid_world import GridWorld
from sensorgym.envs.hallway import Hallway
from sensorgym.envs.maze import Maze
from sensorgym.envs.platformer import Platformer
from sensorgym.sensors import LidarSensor, Sensor, VectorSensor
from sensorgym.wrappers.vector import SensorObservation

SEEDS = (0, 1, 2)
SPACING = 10_000  # between the env seeds of two runs, since row i is seeded s + i
UNSEEN = 1_000_000  # the first env seed of the evaluation
EPISODES = 1000  # of the evaluation
POINTS = 24  # of a curve
ENVS = 128  # in training


@dataclass
class Arm:
    sensors: Sequence[Sensor] | None = None  # None for the scene's default
    encoder: Callable[..., Any] = SpecEncoder


@dataclass
class Trial:
    """Arms that differ in nothing but their sensors or their encoder."""

    env_id: str
    arms: dict[str, Arm]
    steps: int
    settings: dict[str, Any] = field(default_factory=dict)  # for `train`
    reward_scale: float = 1  # in training alone
    counts_wins: bool = False  # whether the score is the share of episodes with a positive return

    def make(self, arm: Arm, envs: int, reward_scale: float = 1) -> SensorObservation:
        env = TransformReward(gym.make_vec(self.env_id, envs), lambda reward: reward_scale * reward)
        return SensorObservation(env, arm.sensors, learn_statistics=True)

    def score(self, env: SensorObservation, act: Callable[[Any], Any]) -> float:
        returns = evaluate(env, act, UNSEEN)
        return round(float(np.mean(returns > 0 if self.counts_wins else returns)), 3)


POSITIONS = VectorSensor(indices=[0, 2]).normalize()
ROCKS = Asteroids.default_sensors[0]
VIEW = replace(Maze.default_sensors[0], width=20, height=10)
TRIALS = {
    "Hallway": Trial(
        "sensorgym/Hallway-v0",
        {"stacked rays": Arm(), "one frame": Arm([Hallway.default_sensors[0].sensor])},
        steps=200_000,
        counts_wins=True,
    ),
    "FoodCollector": Trial(
        "sensorgym/FoodCollector-v0",
        {
            "tagged rays": Arm(),
            "untagged lidar": Arm(
                [LidarSensor(7, 20, fov_degrees=140).stack(3), FoodCollector.default_sensors[1]]
            ),
        },
        steps=600_000,
    ),
    "GridWorld": Trial(
        "sensorgym/GridWorld-v0",
        {"goal one-hot": Arm(), "no goal": Arm(GridWorld.default_sensors[:1])},
        steps=200_000,
        settings={
            "horizon": 16,
            "epochs": 2,
            "minibatch": 256,
            "learning_rate": 1e-3,
            "gamma": 0.9,
            "entropy": 0.03,
        },
        counts_wins=True,
    ),
    "Sorter": Trial(
        "sensorgym/Sorter-v0",
        {
            "attention": Arm(encoder=partial(SpecEncoder, features=32)),
            "flattened": Arm(encoder=flat_encoder),
        },
        steps=300_000,
    ),
    "Sorter, longer": Trial(  # for about the CPU time that attention takes
        "sensorgym/Sorter-v0", {"flattened": Arm(encoder=flat_encoder)}, steps=1_200_000
    ),
    "CartPole": Trial(
        "CartPole-v1",
        {
            "stack of 4 and last actions": Arm(
                [POSITIONS.stack(4), VectorSensor("action").stack(4)]
            ),
            "one frame": Arm([POSITIONS]),
        },
        steps=400_000,
        settings={"gamma": 0.99, "gae_lambda": 0.95, "entropy": 0},
        reward_scale=0.02,  # Returns of 500 are more than the critic can follow.
    ),
    "Asteroids": Trial(
        "sensorgym/Asteroids-v0",
        {
            "with velocities": Arm([ROCKS.normalize()], flat_encoder),
            "without": Arm([replace(ROCKS, features=["size"]).normalize()], flat_encoder),
        },
        steps=600_000,
        settings={"minibatch": 512, "learning_rate": 4e-3, "gamma": 0.95},
    ),
    "Maze": Trial(
        "sensorgym/Maze-v0",
        {"colour": Arm([VIEW]), "depth": Arm([replace(VIEW, output="depth")])},
        steps=200_000,
        settings={"horizon": 16, "epochs": 2, "minibatch": 256, "gamma": 0.9},
        counts_wins=True,
    ),
    "Platformer": Trial(
        "sensorgym/Platformer-v0",
        {
            "grid": Arm(encoder=flat_encoder),
            "no grid": Arm(Platformer.default_sensors[1:], flat_encoder),
        },
        steps=800_000,
        settings={"gamma": 0.98, "gae_lambda": 0.8, "entropy": 0.03},
    ),
}


def run(trial: Trial, arm: Arm, seed: int) -> dict[str, Any]:
    """Train once. The curve is the mean return of the training episodes in equal spans of steps."""
    spans: list[list[float]] = [[] for _ in range(POINTS)]

    def note(steps: int, returns: list[float], policy: Any) -> None:
        spans[(steps - 1) * POINTS // trial.steps] += [r / trial.reward_scale for r in returns]

    env, start = trial.make(arm, ENVS, trial.reward_scale), time.process_time()
    policy = train(
        env, seed * SPACING, trial.steps, encoder=arm.encoder, callback=note, **trial.settings
    )
    seconds = time.process_time() - start
    unseen = trial.make(arm, EPISODES)
    unseen.load_statistics(env.statistics)
    return {
        "score": trial.score(unseen, policy.act),
        "steps": trial.steps,
        "cpu_seconds": round(seconds, 1),
        "curve": [round(float(np.mean(span)), 2) if span else None for span in spans],
    }


def play_baselines(name: str, trial: Trial) -> None:
    """Score a random policy, and the scene's expert if it has one, on the same unseen seeds."""
    env = trial.make(next(iter(trial.arms.values())), EPISODES)
    env.action_space.seed(0)
    score = trial.score(env, lambda obs: env.action_space.sample())
    results.record(name, "random", 0, {"score": score})
    if expert := getattr(env.unwrapped, "expert", None):

        def act(obs: Any) -> list[Any]:
            return [expert({key: it[row] for key, it in obs.items()}) for row in range(EPISODES)]

        results.record(name, "expert", 0, {"score": trial.score(trial.make(Arm(), EPISODES), act)})


def main() -> None:
    arms = [arm for trial in TRIALS.values() for arm in trial.arms]
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--trial", choices=TRIALS, help="run only this trial")
    parser.add_argument("--arm", choices=dict.fromkeys(arms), help="run only this arm")
    args = parser.parse_args()
    if args.trial and args.arm and args.arm not in TRIALS[args.trial].arms:
        parser.error(f"{args.trial} has the arms {list(TRIALS[args.trial].arms)}")
    require("matplotlib", "docs")
    torch.set_num_threads(1)
    for name, trial in TRIALS.items():
        if args.trial not in (None, name):
            continue
        for label, arm in trial.arms.items():
            for seed in SEEDS if args.arm in (None, label) else ():
                results.record(name, label, seed, run(trial, arm, seed))
        if args.arm is None:
            play_baselines(name, trial)
    draw(results.PATH.parents[1] / "docs" / "images")


if __name__ == "__main__":
    main()

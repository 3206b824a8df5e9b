"""Trains one policy for all of Soccer's players, and tests it: python -m learning.self_play"""

import time
from collections.abc import Callable
from typing import Any

import gymnasium as gym
import numpy as np

from examples.ppo_torch import flat_encoder, torch, train
from learning import results
from learning.proof import SEEDS, SPACING, UNSEEN
from sensorgym.envs.soccer import Soccer
from sensorgym.wrappers.vector import SensorObservation

Player = Callable[[dict[str, np.ndarray]], Any]  # from some rows' observations to their actions
STEPS = 1_800_000  # over all players
WORLDS = 64  # in training
GAMES = 500  # against each opponent


def make(worlds: int) -> SensorObservation:
    return SensorObservation(gym.make_vec("sensorgym/Soccer-v0", worlds * len(Soccer.teams)))


def scripted(obs: dict[str, np.ndarray]) -> list[int]:
    rows = zip(*obs.values(), strict=True)
    return [Soccer.expert(dict(zip(obs, row, strict=True))) for row in rows]


def random_player() -> Player:
    rng = np.random.default_rng(0)
    return lambda obs: rng.integers(5, size=len(obs["rays"]))


def match(player: Player, opponent: Player) -> dict[str, float]:
    """The share of games that a player wins and loses. It is blue in half of them."""
    env = make(GAMES)
    obs, info = env.reset(seed=UNSEEN)
    ours = info["side"] == np.resize([1, -1], GAMES).repeat(len(Soccer.teams))
    playing = np.ones(env.num_envs, bool)
    outcomes, actions = np.zeros((2, env.num_envs), np.int64)
    while playing.any():
        for act, rows in (player, playing & ours), (opponent, playing & ~ours):
            actions[rows] = act({name: values[rows] for name, values in obs.items()})
        obs, _, terminated, truncated, info = env.step(actions)
        outcomes += playing * info["result"]
        playing &= ~(terminated | truncated)
    won, lost = (round(float(np.mean(outcomes[ours] == result)), 3) for result in (1, -1))
    return {"won": won, "lost": lost}


def meet_opponents(player: Player) -> dict[str, Any]:
    return {"random": match(player, random_player()), "scripted": match(player, scripted)}


def run(seed: int) -> dict[str, Any]:
    start = time.process_time()
    policy = train(make(WORLDS), seed * SPACING, STEPS, encoder=flat_encoder)
    seconds = round(time.process_time() - start, 1)
    return meet_opponents(policy.act) | {"steps": STEPS, "cpu_seconds": seconds}


def main() -> None:
    torch.set_num_threads(1)
    for seed in SEEDS:
        results.record("Soccer", "self-play", seed, run(seed))
    results.record("Soccer", "expert", 0, meet_opponents(scripted))


if __name__ == "__main__":
    main()

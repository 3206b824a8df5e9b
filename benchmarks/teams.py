"""A batch of teams beside as many lone agents, with the dynamics and the default sensors."""

import gymnasium as gym

from benchmarks.harness import Row, duration, race
from benchmarks.scenes import random_player
from sensorgym.wrappers import vector

FOOD, WORLDS, AGENTS = "sensorgym/FoodCollector-v0", 256, 4


def rows():
    teams, lone = race(
        random_player(vector.SensorObservation(gym.make_vec(FOOD, WORLDS * AGENTS, agents=AGENTS))),
        random_player(vector.SensorObservation(gym.make_vec(FOOD, WORLDS * AGENTS))),
    )
    yield Row(
        f"FoodCollector, {WORLDS} worlds × {AGENTS} agents",
        f"{duration(teams)}, {WORLDS * AGENTS / teams:,.0f} steps/s",
        f"{WORLDS * AGENTS:,} lone agents: {duration(lone)}",
        f"{teams / lone:.2f}× the time",
    )

"""Each example scene with its default sensors: whole steps, beside those of CartPole."""

import itertools

import gymnasium as gym

from benchmarks.harness import Row, duration, race
from sensorgym import wrappers
from sensorgym.wrappers import vector

WORLDS = 1024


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

    for _ in range(256):  # Let the episodes get under way.
        step()
    return step


def rows():
    specs = [spec for spec in gym.registry.values() if spec.namespace == "sensorgym"]
    for spec in specs:
        envs = wrappers.SensorObservation(gym.make(spec.id)), gym.make("CartPole-v1")
        ours, pole = race(*map(random_player, envs))
        result = f"{ours / pole:.1f}× the time"
        yield Row(f"{spec.name}, one env", duration(ours), f"CartPole: {duration(pole)}", result)
    for spec in specs:
        batch = vector.SensorObservation(gym.make_vec(spec.id, WORLDS))
        ours, poles = race(*map(random_player, (batch, gym.make_vec("CartPole-v1", WORLDS))))
        yield Row(
            f"{spec.name} × {WORLDS:,}",
            f"{WORLDS / ours / 1e6:.3g} million steps/s",
            f"vector CartPole: {WORLDS / poles / 1e6:.3g} million",
            f"{poles / ours:.1%} of its rate",
        )

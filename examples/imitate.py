"""Record FoodCollector's scripted expert, clone its behaviour, and report both scores.

Needs the mlagents extra. The network is plain NumPy, so that no trainer is needed.

    python examples/imitate.py
"""

import argparse
import tempfile
from pathlib import Path

import gymnasium as gym
import numpy as np

from sensorgym.mlagents import RecordDemonstration, read_demo
from sensorgym.wrappers import SensorObservation


def make_env():
    return SensorObservation(gym.make("sensorgym/FoodCollector-v0"))


def play(env, policy, seeds):
    """The return of one episode for each seed."""
    returns = []
    for seed in seeds:
        (obs, _), total, done = env.reset(seed=seed), 0.0, False
        while not done:
            obs, reward, terminated, truncated, _ = env.step(policy(obs))
            total, done = total + reward, terminated or truncated
        returns.append(total)
    return np.array(returns)


def clone(inputs, actions, options, epochs):
    """Fit a network with one hidden layer to the actions. Returns a function of one input."""
    random = np.random.default_rng(0)
    shapes = [(inputs.shape[1], 128), (128,), (128, options), (options,)]
    weights = [random.normal(0, 0.1, shape).astype(np.float32) for shape in shapes]
    momenta = [np.zeros_like(weight) for weight in weights]

    def forward(x):
        hidden = np.maximum(x @ weights[0] + weights[1], 0)
        return hidden, hidden @ weights[2] + weights[3]

    for epoch in range(epochs):
        for batch in np.array_split(random.permutation(len(inputs)), len(inputs) // 128):
            x = inputs[batch]
            hidden, logits = forward(x)
            error = np.exp(logits - logits.max(axis=1, keepdims=True))
            error /= error.sum(axis=1, keepdims=True)
            error[np.arange(len(batch)), actions[batch]] -= 1  # the gradient of cross-entropy
            back = error @ weights[2].T * (hidden > 0)
            gradients = [x.T @ back, back.sum(axis=0), hidden.T @ error, error.sum(axis=0)]
            for weight, momentum, gradient in zip(weights, momenta, gradients, strict=True):
                momentum += gradient / len(batch) - 0.1 * momentum
                weight -= 0.05 * (1 - epoch / epochs) * momentum
    return lambda x: int(forward(x)[1].argmax())


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--episodes", type=int, default=100, help="how many to record")
    parser.add_argument("--epochs", type=int, default=30, help="how many passes to train for")
    args = parser.parse_args()
    if min(args.episodes, args.epochs) < 1:
        parser.error("--episodes and --epochs must be at least 1")

    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "expert.demo")
        with RecordDemonstration(make_env(), path) as env:
            play(env, env.unwrapped.expert, range(args.episodes))
        demo = read_demo(path)

    episodes = demo.episodes()
    inputs = np.concatenate([np.hstack(episode.observations) for episode in episodes])
    actions = np.concatenate([episode.actions for episode in episodes])
    print(f"Recorded {len(actions):,} steps in {len(episodes)} episodes.")
    network = clone(inputs, actions, demo.action_space.n, args.epochs)

    def imitate(obs):
        return network(np.hstack([obs[name] for name in demo.specs]))

    unseen = range(args.episodes, args.episodes + 30)
    with make_env() as env:
        for name, policy in ("expert", env.unwrapped.expert), ("clone", imitate):
            returns = play(env, policy, unseen)
            error = returns.std(ddof=1) / np.sqrt(len(returns))
            print(f"{name}: {returns.mean():.1f} ± {error:.1f} over {len(returns)} new episodes")


if __name__ == "__main__":
    main()

"""Train Stable-Baselines3's PPO on FoodCollector, and save a GIF of the agent."""

import argparse

import gymnasium as gym
import numpy as np
from gymnasium.vector import AutoresetMode

from sensorgym.viewer import save_gif
from sensorgym.wrappers import SensorObservation, vector

try:
    import rich  # noqa: F401  The progress bar needs rich and tqdm.
    import torch
    import tqdm  # noqa: F401
    from stable_baselines3 import PPO
except ModuleNotFoundError as error:
    raise SystemExit(f'{error}. In a clone of sensorgym, run pip install ".[sb3]"') from None

from sensorgym.wrappers.sb3 import SB3VecEnv

ENV_ID = "sensorgym/FoodCollector-v0"


def make_batch(envs):
    """A native batch. The wrapper resets finished rows itself, in the step that ends them."""
    env = gym.make_vec(ENV_ID, envs, autoreset_mode=AutoresetMode.DISABLED)
    return SB3VecEnv(vector.SensorObservation(env, autoreset_mode=AutoresetMode.SAME_STEP))


def make_model(env, seed):
    """PPO, with settings that suit many envs."""
    return PPO(
        "MultiInputPolicy",
        env,
        n_steps=32,
        batch_size=1024,
        n_epochs=4,
        learning_rate=2e-3,
        gamma=0.97,
        gae_lambda=0.9,
        ent_coef=0.01,
        seed=seed,
        device="cpu",
    )


def score(name, act, episodes=128):
    """Print what a policy eats in episodes that training has not seen."""
    env = make_batch(episodes)
    env.seed(1_000_000)
    obs, done = env.reset(), np.zeros(episodes, bool)
    while not done.all():  # All episodes have the same length.
        obs, _, done, infos = env.step(act(obs))
    food, poison = (np.mean([info[key] for info in infos]) for key in ("food", "poison"))
    share = poison / (food + poison) if poison else 0
    print(f"{name}: return {food - poison:.1f}, food {food:.1f}, poison {share:.0%} of its meals")


def film(model):
    """The frames of one episode."""
    env = SensorObservation(gym.make(ENV_ID, render_mode="rgb_array"))
    obs, done = env.reset(seed=1_000_000)[0], False
    while not done:
        yield env.render()
        obs, _, terminated, truncated, _ = env.step(model.predict(obs)[0])
        done = terminated or truncated
    env.close()


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--steps", type=int, default=300_000)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--gif", default="food_collector_ppo.gif")
    args = parser.parse_args()
    torch.set_num_threads(1)  # More threads only slow a network this small.

    model = make_model(make_batch(128), args.seed)
    model.learn(args.steps, progress_bar=True)

    random = np.random.default_rng(args.seed)
    score("random", lambda obs: random.integers(model.action_space.n, size=len(obs["rays"])))
    score("trained", lambda obs: model.predict(obs)[0])
    save_gif(args.gif, film(model))
    print(f"saved {args.gif}")


if __name__ == "__main__":
    main()

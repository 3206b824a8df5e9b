"""PPO in plain torch on a native vector env: python ppo_torch.py --steps 300000"""

import argparse

import gymnasium as gym
import numpy as np

from sensorgym.sensors import ObservationSpec
from sensorgym.wrappers.vector import SensorObservation

try:
    import torch
    from torch import nn
except ModuleNotFoundError as error:
    raise SystemExit(f'{error}. In a clone of sensorgym, run pip install ".[torch]"') from None

from sensorgym.encoders import SpecEncoder


def flat_encoder(specs):
    """An encoder that is told of no grid or entity list, so it flattens everything unscaled."""
    return SpecEncoder({name: ObservationSpec(spec.shape) for name, spec in specs.items()})


def head(inputs, hidden, outputs, gain):
    layers = [nn.Linear(inputs, hidden), nn.Linear(hidden, hidden), nn.Linear(hidden, outputs)]
    for layer, scale in zip(layers, (2**0.5, 2**0.5, gain), strict=True):
        nn.init.orthogonal_(layer.weight, scale)
        nn.init.zeros_(layer.bias)
    return nn.Sequential(layers[0], nn.Tanh(), layers[1], nn.Tanh(), layers[2])


class Policy(nn.Module):
    """An actor and a critic on one encoder."""

    def __init__(self, encoder, actions, hidden):
        super().__init__()
        self.encoder = encoder
        self.actor = head(encoder.output_size, hidden, actions, gain=0.01)
        self.critic = head(encoder.output_size, hidden, 1, gain=1)

    def forward(self, obs):
        """The log-probability of each action, and the value."""
        features = self.encoder(obs)
        return self.actor(features).log_softmax(-1), self.critic(features)[..., 0]

    @torch.no_grad()
    def act(self, obs, greedy=False):
        """The action for one observation, or the actions for a batch."""
        log_probs = self(obs)[0]
        return (log_probs.argmax(-1) if greedy else sample(log_probs)).numpy()


def sample(log_probs):
    return (log_probs - torch.empty_like(log_probs).exponential_().log()).argmax(-1)


def join(observations):
    """Batches of observations as one. It is a tensor, or a dict of them."""
    if isinstance(observations[0], dict):
        return {name: join([obs[name] for obs in observations]) for name in observations[0]}
    return torch.as_tensor(np.concatenate(observations))


def pick(obs, rows):
    return {name: x[rows] for name, x in obs.items()} if isinstance(obs, dict) else obs[rows]


def train(
    env,
    seed=0,
    steps=300_000,
    *,
    encoder=SpecEncoder,
    hidden=64,
    horizon=32,
    epochs=3,
    minibatch=1024,
    learning_rate=2e-3,
    gamma=0.97,
    gae_lambda=0.9,
    clip=0.2,
    entropy=0.01,
    callback=None,
):
    """Train on a wrapped vector env with discrete actions, and return the `Policy`.

    Args:
        env: It must be in NEXT_STEP mode, Gymnasium's default. Row i is seeded ``seed + i``.
        steps: The budget, over all rows. The learning rate falls to 0 over it.
        encoder: What makes the encoder from the specs: `SpecEncoder` or `flat_encoder`.
        horizon: The steps of each row between two updates.
        callback: It is called after each update with the steps so far, the returns of the
            episodes that ended since the last call, and the policy.
    """
    if env.autoreset_mode != gym.vector.AutoresetMode.NEXT_STEP:
        raise ValueError(f"env must be in NEXT_STEP mode, found {env.autoreset_mode.name}")
    torch.manual_seed(seed)
    policy = Policy(encoder(env.specs), int(env.single_action_space.n), hidden)
    optimizer = torch.optim.Adam(policy.parameters(), learning_rate, eps=1e-5, fused=True)
    n = env.num_envs
    obs, _ = env.reset(seed=seed)
    done, scores = np.zeros(n, bool), np.zeros(n)
    updates = max(steps // (n * horizon), 1)

    for update in range(updates):
        seen, returns = [], []
        actions = torch.empty(horizon, n, dtype=torch.int64)
        old, values = torch.empty(horizon, n), torch.empty(horizon + 1, n)
        rewards = np.empty((horizon, n), np.float32)
        real, alive = np.empty((2, horizon, n), bool)
        with torch.no_grad():
            for t in range(horizon):
                seen.append(obs)
                log_probs, values[t] = policy(obs)
                actions[t] = sample(log_probs)
                old[t] = log_probs.gather(1, actions[t, :, None])[:, 0]
                real[t] = ~done  # The step after an episode's last only resets the row.
                obs, rewards[t], terminated, truncated, _ = env.step(actions[t].numpy())
                alive[t], done = ~terminated, terminated | truncated
                scores += rewards[t]
                returns += scores[done].tolist()
                scores[done] = 0
            values[horizon] = policy(obs)[1]

        # Only a truncated episode counts on the value of its last observation.
        errors = rewards + gamma * alive * values[1:].numpy() - values[:-1].numpy()
        gains = np.zeros((horizon + 1, n), np.float32)
        for t in reversed(range(horizon)):
            gains[t] = real[t] * (errors[t] + gamma * gae_lambda * gains[t + 1])
        advantages = torch.as_tensor(gains[:-1]).flatten()
        targets = advantages + values[:-1].flatten()
        usable = torch.as_tensor(np.flatnonzero(real))
        advantages = (advantages - advantages[usable].mean()) / (advantages[usable].std() + 1e-8)
        seen, actions, old = join(seen), actions.reshape(-1, 1), old.flatten()

        optimizer.param_groups[0]["lr"] = learning_rate * (1 - update / updates)
        for _ in range(epochs):
            for rows in usable[torch.randperm(len(usable))].chunk(-(-len(usable) // minibatch)):
                log_probs, value = policy(pick(seen, rows))
                ratio = (log_probs.gather(1, actions[rows])[:, 0] - old[rows]).exp()
                gain = advantages[rows]
                loss = (
                    -torch.min(ratio * gain, ratio.clamp(1 - clip, 1 + clip) * gain).mean()
                    + 0.5 * (value - targets[rows]).square().mean()
                    + entropy * (log_probs.exp() * log_probs).sum(1).mean()
                )
                optimizer.zero_grad()
                loss.backward()
                nn.utils.clip_grad_norm_(policy.parameters(), 0.5)
                optimizer.step()
        if callback:
            callback((update + 1) * n * horizon, returns, policy)
    return policy


def evaluate(env, act, seed=1_000_000):
    """The return of one episode in each row, where ``act`` maps observations to actions."""
    obs, _ = env.reset(seed=seed)
    returns, playing = np.zeros(env.num_envs), np.ones(env.num_envs, bool)
    while playing.any():
        obs, rewards, terminated, truncated, _ = env.step(act(obs))
        returns += playing * rewards
        playing &= ~(terminated | truncated)
    return returns


def report(steps, returns, policy):
    if returns:
        print(f"{steps:>10,} steps   return {np.mean(returns):5.1f}", flush=True)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--steps", type=int, default=300_000)
    parser.add_argument("--seed", type=int, default=0)
    args = parser.parse_args()
    torch.set_num_threads(1)  # More threads only slow a network this small.

    env = SensorObservation(gym.make_vec("sensorgym/FoodCollector-v0", 128))
    policy = train(env, args.seed, args.steps, callback=report)
    env.action_space.seed(args.seed)
    for name, act in ("random", lambda _: env.action_space.sample()), ("trained", policy.act):
        print(f"{name}: return {evaluate(env, act).mean():.1f}")


if __name__ == "__main__":
    main()

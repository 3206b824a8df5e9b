"""Train TorchRL's PPO on a native batch of FoodCollector."""

import argparse

import gymnasium as gym
from gymnasium.vector import AutoresetMode

from sensorgym.wrappers.vector import SensorObservation

try:
    import torch
    from tensordict.nn import TensorDictModule
    from torchrl.collectors import Collector
    from torchrl.envs import ExplorationType, GymWrapper, set_exploration_type
    from torchrl.modules import MLP, ProbabilisticActor
    from torchrl.objectives import ClipPPOLoss
    from torchrl.objectives.value import GAE
except ModuleNotFoundError as error:
    raise SystemExit(f'{error}. In a clone of sensorgym, run pip install ".[torchrl]"') from None

from sensorgym.encoders import SpecEncoder


class Network(torch.nn.Module):
    """An MLP on a `SpecEncoder`. It takes one tensor for each sensor."""

    def __init__(self, specs, outputs):
        super().__init__()
        self.names, self.encoder = list(specs), SpecEncoder(specs)
        self.mlp = MLP(self.encoder.output_size, outputs, num_cells=[64, 64])

    def forward(self, *readings):
        return self.mlp(self.encoder(dict(zip(self.names, readings, strict=True))))


def make_env(envs):
    """TorchRL resets finished rows itself, and refuses Gymnasium's default mode."""
    env = gym.make_vec("sensorgym/FoodCollector-v0", envs, autoreset_mode=AutoresetMode.DISABLED)
    return SensorObservation(env)


def train(env, steps, seed=0, horizon=32):
    """Return the actor, trained on a wrapped vector env with discrete actions."""
    torch.manual_seed(seed)
    batch, frames = GymWrapper(env, categorical_action_encoding=True), env.num_envs * horizon
    # TorchRL renames a lone sensor, and one that is named "state", to "observation".
    keys = [name if name in batch.observation_spec else "observation" for name in env.specs]
    actor = ProbabilisticActor(
        TensorDictModule(Network(env.specs, int(env.single_action_space.n)), keys, ["logits"]),
        in_keys=["logits"],
        distribution_class=torch.distributions.Categorical,
        return_log_prob=True,
    )
    critic = TensorDictModule(Network(env.specs, 1), keys, ["state_value"])
    estimate = GAE(gamma=0.97, lmbda=0.9, value_network=critic, average_gae=True)
    objective = ClipPPOLoss(actor, critic, entropy_coeff=0.01)
    optimizer = torch.optim.Adam(objective.parameters(), 2e-3)

    batch.set_seed(seed)
    total = max(steps // frames, 1) * frames
    collector = Collector(
        batch,
        actor,
        frames_per_batch=frames,
        total_frames=total,
        auto_register_policy_transforms=False,
    )
    for update, data in enumerate(collector, 1):
        if update % 10 == 0:
            rate = 300 * data["next", "reward"].mean()
            print(f"{update * frames:>10,} steps   reward in 300 steps {rate:5.1f}", flush=True)
        with torch.no_grad():
            data = estimate(data).reshape(-1)
        for _ in range(4):
            for rows in torch.randperm(frames).split(1024):
                losses = objective(data[rows])
                optimizer.zero_grad()
                sum(losses[f"loss_{key}"] for key in ("objective", "critic", "entropy")).backward()
                torch.nn.utils.clip_grad_norm_(objective.parameters(), 0.5)
                optimizer.step()
    return actor


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--steps", type=int, default=200_000)
    parser.add_argument("--seed", type=int, default=0)
    args = parser.parse_args()
    torch.set_num_threads(1)  # More threads only slow a network this small.

    actor = train(make_env(128), args.steps, args.seed)
    env = GymWrapper(make_env(128), categorical_action_encoding=True)
    for name, policy in ("random", None), ("trained", actor):
        env.set_seed(1_000_000)
        with torch.no_grad(), set_exploration_type(ExplorationType.RANDOM):
            rewards = env.rollout(300, policy)["next", "reward"]
        print(f"{name}: return {rewards.sum(1).mean():.1f}")


if __name__ == "__main__":
    main()

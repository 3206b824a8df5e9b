"""Train Tianshou's PPO on FoodCollector."""

import argparse

import gymnasium as gym

from sensorgym.wrappers import SensorObservation

try:
    import torch
    from tianshou.algorithm import PPO
    from tianshou.algorithm.modelfree.reinforce import DiscreteActorPolicy
    from tianshou.algorithm.optim import AdamOptimizerFactory
    from tianshou.data import Collector, VectorReplayBuffer
    from tianshou.env import DummyVectorEnv
    from tianshou.trainer import OnPolicyTrainerParams
    from tianshou.utils.net.common import ModuleWithVectorOutput
    from tianshou.utils.net.discrete import DiscreteActor, DiscreteCritic
except ModuleNotFoundError as error:
    raise SystemExit(f'{error}. In a clone of sensorgym, run pip install ".[tianshou]"') from None

from sensorgym.encoders import SpecEncoder


class Preprocess(ModuleWithVectorOutput):
    """A `SpecEncoder` in place of Tianshou's own Net, which takes no Dict."""

    def __init__(self, specs):
        encoder = SpecEncoder(specs)
        super().__init__(encoder.output_size)
        self.encoder = encoder

    def forward(self, obs, state=None):
        return self.encoder(obs), state


def make_env():
    return SensorObservation(gym.make("sensorgym/FoodCollector-v0"))


def train(make_env, steps, seed=0, envs=64, horizon=32):
    """Return the algorithm, trained on envs with discrete actions."""
    torch.manual_seed(seed)
    env, batch = make_env(), DummyVectorEnv([make_env] * envs)
    net, hidden = Preprocess(env.specs), (64, 64)
    actor = DiscreteActor(
        preprocess_net=net,
        action_shape=int(env.action_space.n),
        hidden_sizes=hidden,
        softmax_output=False,
    )
    algorithm = PPO(
        policy=DiscreteActorPolicy(actor=actor, action_space=env.action_space),
        critic=DiscreteCritic(preprocess_net=net, hidden_sizes=hidden),
        optim=AdamOptimizerFactory(lr=2e-3),
        gamma=0.97,
        gae_lambda=0.9,
        max_grad_norm=0.5,
    )
    batch.seed(seed)
    params = OnPolicyTrainerParams(
        training_collector=Collector(algorithm, batch, VectorReplayBuffer(envs * horizon, envs)),
        max_epochs=1,
        epoch_num_steps=steps,
        collection_step_num_env_steps=envs * horizon,
        update_step_num_repetitions=4,
        batch_size=512,
        verbose=False,
    )
    algorithm.run_training(params)
    return algorithm


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--steps", type=int, default=100_000)
    parser.add_argument("--seed", type=int, default=0)
    args = parser.parse_args()
    torch.set_num_threads(1)  # More threads only slow a network this small.

    algorithm = train(make_env, args.steps, args.seed)
    batch = DummyVectorEnv([make_env] * 64)
    for name in "random", "trained":
        batch.seed(1_000_000)
        result = Collector(algorithm, batch).collect(
            n_episode=len(batch), random=name == "random", reset_before_collect=True
        )
        print(f"{name}: return {result.returns.mean():.1f}")


if __name__ == "__main__":
    main()

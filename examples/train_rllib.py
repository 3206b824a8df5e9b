"""Train RLlib's PPO on FoodCollector, on this machine or on a Ray cluster."""

import argparse
import functools
import os
import site
import tempfile
from pathlib import Path

import gymnasium as gym
import numpy as np

from sensorgym.sensors import RayPerceptionSensor, VectorSensor
from sensorgym.wrappers import vector

SENSORS = [
    RayPerceptionSensor(tags=["food", "poison", "wall"], length=20).normalize().stack(3),
    VectorSensor("action"),
]


def make_env(config):
    """Each env runner calls this, with a pickled copy of the config."""
    options = {"flatten": True, "statistics": config.get("statistics"), "learn_statistics": True}
    if config["agents"] == 1:
        env = gym.make_vec("sensorgym/FoodCollector-v0", config["num_envs"])
        return vector.SensorObservation(env, config["sensors"], **options)
    from sensorgym.envs.food_collector_parallel import parallel_env
    from sensorgym.wrappers import parallel

    return parallel.SensorObservation(parallel_env(config["agents"]), config["sensors"], **options)


def statistics_of(runner):
    """Those of an env runner's native batch, or of each of its PettingZoo envs."""
    if runner.config.is_multi_agent:
        return [env.unwrapped.par_env.statistics for env in runner.env.envs]
    return [runner.env.env.statistics]


def keep_in_step(statistics, each_runner):
    """Add what the runners have read since the last call, and give them all the result.

    ``each_runner`` calls a function with each env runner, and returns the answers.
    """
    for theirs in each_runner(statistics_of):
        statistics.merge(*theirs)
    each_runner(lambda runner: [theirs.load(statistics) for theirs in statistics_of(runner)])


def describe(runner):
    """Where an env runner is, and what its statistics hold."""
    import ray

    rays = statistics_of(runner)[0]["rays"]
    return (
        f"runner {runner.worker_index} at {ray.util.get_node_ip_address()} has "
        f"{rays.count.max():,} readings, whose means add up to {rays.mean.sum():.9f}"
    )


def play_randomly(config, seed):
    """The statistics that random play gathers, and its return for each agent and episode."""
    env, total = make_env(config | {"num_envs": 128}), 0
    random, episodes = np.random.default_rng(seed), 1 if config["agents"] == 1 else 16
    for episode in range(episodes):
        env.reset(seed=seed + episode)
        for _ in range(300):
            if config["agents"] == 1:
                total += env.step(random.integers(4, size=env.num_envs))[1].mean()
            else:
                rewards = env.step({agent: random.integers(4) for agent in env.agents})[1]
                total += np.mean(list(rewards.values()))
    return env.statistics, total / episodes


def configure(config, runners, seed):
    """One agent gets a native batch in each runner. Several agents share one policy."""
    from ray.rllib.algorithms.ppo import PPOConfig
    from ray.rllib.env.wrappers.pettingzoo_env import ParallelPettingZooEnv
    from ray.tune import register_env

    ppo = (
        PPOConfig()
        .environment("food_collector", env_config=config)
        .env_runners(num_env_runners=runners)
        .rl_module(model_config={"fcnet_hiddens": [64, 64]})
        .training(train_batch_size_per_learner=2048, minibatch_size=512, num_epochs=4, lr=2e-3)
        .training(gamma=0.97, lambda_=0.9, entropy_coeff=0.01, clip_param=0.2, use_kl_loss=False)
        .debugging(seed=seed)
    )
    if config["agents"] == 1:
        register_env("food_collector", make_env)
        mode = gym.VectorizeMode.VECTOR_ENTRY_POINT
        return ppo.env_runners(num_envs_per_env_runner=32, gym_env_vectorize_mode=mode)
    register_env("food_collector", lambda config: ParallelPettingZooEnv(make_env(config)))
    ppo = ppo.env_runners(num_envs_per_env_runner=4)
    return ppo.multi_agent(policies={"shared"}, policy_mapping_fn=lambda *_, **__: "shared")


def stay_local(home):
    """Keep Ray from other hosts. Call it before Ray is imported; it returns options for init.

    Ray asks cloud metadata addresses where it runs, unless the home folder has a bootstrap file,
    and it finds its own address by way of a public one, unless clusters are off.
    """
    Path(home, "ray_bootstrap_config.yaml").write_text("max_workers: 0\n")
    os.environ.update(RAY_USAGE_STATS_ENABLED="0", RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER="0")
    os.environ.update(PYTHONUSERBASE=site.getuserbase(), HOME=home, USERPROFILE=home)
    return {"address": "local", "_node_ip_address": "127.0.0.1", "include_dashboard": False}


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--steps", type=int, default=120_000, help="counted over all agents")
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--agents", type=int, default=1, help="how many share an arena")
    parser.add_argument("--runners", type=int, default=2, help="how many remote env runners")
    parser.add_argument("--address", help="of a Ray cluster whose nodes have sensorgym[rllib]")
    args = parser.parse_args()

    with tempfile.TemporaryDirectory() as home:
        if args.address:
            options = {"address": args.address}
        else:  # Ray would wait for ever for a runner that finds no free CPU.
            options = stay_local(home) | {"num_cpus": max(args.runners, 1)}
        try:
            import ray.rllib
            import torch
        except ModuleNotFoundError as error:
            advice = 'In a clone of sensorgym, run pip install ".[rllib]"'
            raise SystemExit(f"{error}. {advice}") from None
        torch.set_num_threads(1)  # More threads only slow a network this small.

        config = {"sensors": SENSORS, "agents": args.agents}
        config["statistics"], random = play_randomly(config, args.seed)
        with ray.init(**options):
            algorithm = configure(config, args.runners, args.seed).build_algo()
            each_runner = functools.partial(
                algorithm.env_runner_group.foreach_env_runner, local_env_runner=not args.runners
            )
            steps, trained = 0, "no episode has ended; give more --steps"
            while steps < max(args.steps, 1):
                result = algorithm.train()["env_runners"]
                keep_in_step(config["statistics"], each_runner)
                steps = int(result["num_env_steps_sampled_lifetime"]) * args.agents
                if np.isfinite(mean := result.get("episode_return_mean", np.nan)):
                    trained = f"return {mean / args.agents:.1f}"
                    print(f"{steps:>10,} steps   {trained}", flush=True)
            print(*each_runner(describe), sep="\n")
            algorithm.stop()
    print(f"random: return {random:.1f}\ntrained: {trained}")


if __name__ == "__main__":
    main()

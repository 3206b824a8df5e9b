"""Env runners and learners in this process. Building an Algorithm would start Ray."""

import os
import subprocess
import sys

import gymnasium as gym
import numpy as np
import pytest

from sensorgym.scene import Circles, PygameScene
from sensorgym.sensors import CameraSensor, LidarSensor, VectorSensor
from sensorgym.wrappers import SensorObservation
from tests.integration.kinds import ENV_ID, EXAMPLES, KINDS, LAYOUTS, all_moved, example, weights
from tests.support import numbers

# Ray reads these when it is imported.
os.environ.update(
    RAY_ENABLE_AUTO_CONNECT="0", RAY_USAGE_STATS_ENABLED="0", RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER="0"
)
ray = pytest.importorskip("ray")
pytest.importorskip("ray.rllib")

from ray.rllib.algorithms.ppo import PPOConfig  # noqa: E402
from ray.rllib.env.multi_agent_env_runner import MultiAgentEnvRunner  # noqa: E402
from ray.rllib.env.single_agent_env_runner import SingleAgentEnvRunner  # noqa: E402
from ray.tune import register_env  # noqa: E402

script = example("train_rllib")


@pytest.fixture(autouse=True)
def no_ray():
    yield
    assert not ray.is_initialized()


def sent(value):
    """What arrives in another process."""
    return ray.cloudpickle.loads(ray.cloudpickle.dumps(value))


def runner_for(config):
    kind = MultiAgentEnvRunner if config.is_multi_agent else SingleAgentEnvRunner
    return kind(config=sent(config))


def single(make):
    register_env("single", lambda _: make())
    return PPOConfig().environment("single").debugging(seed=0)


def train(config, updates, steps):
    """Sample and learn in turn. Return the weights before and after, and each mean reward."""
    runner, rewards = runner_for(config), []
    spec = config.get_multi_rl_module_spec(spaces=runner.get_spaces(), inference_only=False)
    group = config.build_learner_group(rl_module_spec=spec, spaces=runner.get_spaces())
    modules = group._learner.module.values()
    before = [tensor for module in modules for tensor in weights(module)]
    for update in range(updates):
        runner.set_state(group.get_state(components="learner/rl_module")["learner"])
        episodes = runner.sample(num_timesteps=steps)
        rewards.append(sum(episode.get_return() for episode in episodes) / steps)
        group.update(
            episodes=episodes,
            timesteps={"num_env_steps_sampled_lifetime": update * steps},
            num_epochs=config.num_epochs,
            minibatch_size=min(config.minibatch_size, steps),
        )
    runner.stop()
    return before, [tensor for module in modules for tensor in weights(module)], rewards


@pytest.mark.parametrize("kind", LAYOUTS)
def test_ppo_updates_on_each_kind_flattened(kind):
    config = script.configure({"sensors": LAYOUTS[kind], "agents": 1}, 0, seed=0)
    assert all_moved(*train(config, 2, 64)[:2])


@pytest.mark.parametrize(
    "sensor", [CameraSensor(12, width=24, height=20, dtype="float32").stack(2), KINDS["grid"]]
)
def test_a_float_image_gets_a_cnn_with_conv_filters(sensor):
    config = single(lambda: SensorObservation(gym.make(ENV_ID), sensor)).training(num_epochs=1)
    config.rl_module(model_config={"conv_filters": [[16, 3, 2], [32, 3, 2]]})
    before, after, _ = train(config, 2, 32)
    assert all_moved(before, after)
    assert any(tensor.ndim == 4 for tensor in after)


def test_several_agents_update_one_policy():
    config = script.configure({"sensors": script.SENSORS, "agents": 3}, 0, seed=0)
    assert all_moved(*train(config, 2, 64)[:2])


@pytest.mark.parametrize("agents", [1, 2])
def test_the_runners_stay_in_step_and_count_each_reading_once(agents):
    config = {"sensors": script.SENSORS, "agents": agents}
    statistics, score = script.play_randomly(config, seed=0)
    assert abs(score) < 1.5
    config["statistics"], expected = statistics, statistics["rays"].count.max()
    runners = [runner_for(script.configure(config, 0, seed)) for seed in (0, 100)]
    # A batch is reset once. RLlib resets a PettingZoo env three times, and steps it to check it.
    expected += len(runners) * (32 if agents == 1 else 4 * agents * 4)
    for _ in range(3):
        for runner in runners:
            expected += agents * sum(map(len, runner.sample(num_timesteps=64)))
        script.keep_in_step(statistics, lambda call: [sent(sent(call)(it)) for it in runners])
        assert statistics["rays"].count.max() == expected
        for runner in runners:
            for theirs in script.statistics_of(runner):
                assert theirs is not statistics
                assert theirs.state_dict() == statistics.state_dict()


def test_the_statistics_of_runners_merge():
    def make(*values):
        return SensorObservation(
            numbers(*values), VectorSensor().normalize(), learn_statistics=True
        )

    driver = make(7)
    for values in (1, 3), (5, 7):
        runner = runner_for(single(lambda values=values: make(*values)))
        runner.sample(num_timesteps=3)
        driver.statistics.merge(sent(runner.env.unwrapped.envs[0].get_wrapper_attr("statistics")))
    driver.statistics.frozen = True
    assert driver.reset()[0] == pytest.approx((7 - 4) / np.std([1, 3, 5, 7]))


def test_an_adapter_reaches_a_runner():
    def make(config):
        env = numbers(0)
        env.me, env.rocks = (0, 0), [(5, 0)]
        return SensorObservation(env, config["sensors"], scene=config["scene"])

    register_env("adapted", make)
    scene = PygameScene("env.me", {"rock": Circles("env.rocks", radius=1)})
    env_config = {"sensors": LidarSensor(2, 10), "scene": scene}
    runner = runner_for(PPOConfig().environment("adapted", env_config=env_config))
    (episode,) = runner.sample(num_timesteps=2)
    assert episode.get_observations(-1) == pytest.approx([0.4, 1])


def test_the_examples_settings_learn():
    config = {"sensors": script.SENSORS, "agents": 1}
    config["statistics"], _ = script.play_randomly(config, seed=0)
    rewards = train(script.configure(config, 0, seed=0), 12, 2048)[2]
    assert 300 * rewards[0] < 2 and 300 * np.mean(rewards[-3:]) > 5


def test_the_local_settings_are_in_place_before_ray_is_imported(tmp_path):
    code = f"""
import pathlib, runpy, sys
runpy.run_path({str(EXAMPLES / "train_rllib.py")!r})["stay_local"]({str(tmp_path)!r})
assert "ray" not in sys.modules
from ray._private import ray_constants
home = pathlib.Path.home()
print(ray_constants.ENABLE_RAY_CLUSTER, (home / "ray_bootstrap_config.yaml").exists())
"""
    clean = {name: value for name, value in os.environ.items() if not name.startswith("RAY_")}
    output = subprocess.check_output([sys.executable, "-c", code], env=clean, text=True)
    assert output.split() == ["False", "True"]

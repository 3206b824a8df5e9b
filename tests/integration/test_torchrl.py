import gymnasium as gym
import pytest
from gymnasium.vector import AutoresetMode, SyncVectorEnv

from sensorgym.sensors import VectorSensor
from sensorgym.wrappers import SensorObservation, vector
from tests.integration.kinds import ENV_ID, LAYOUTS, all_moved, example, native, run_main, weights
from tests.support import Counter

pytest.importorskip("torchrl")

from torchrl.envs import GymWrapper, check_env_specs

DISABLED = AutoresetMode.DISABLED


@pytest.mark.parametrize("kind", LAYOUTS)
def test_ppo_updates_on_each_kind(kind):
    def trained(steps):
        env = vector.SensorObservation(native(autoreset_mode=DISABLED), LAYOUTS[kind])
        return weights(example("train_torchrl").train(env, steps, horizon=8))

    assert all_moved(trained(32), trained(96))


@pytest.mark.parametrize("kind", LAYOUTS)
def test_a_single_env_fits_its_specs(kind):
    env = GymWrapper(SensorObservation(gym.make(ENV_ID), LAYOUTS[kind]))
    check_env_specs(env)
    assert env.rollout(3).shape == (3,)


def test_rows_keep_their_own_history_across_resets():
    inner = SyncVectorEnv([lambda: Counter(3), lambda: Counter(4)], autoreset_mode=DISABLED)
    env = GymWrapper(vector.SensorObservation(inner, [VectorSensor().stack(2)]))
    data = env.rollout(4, break_when_any_done=False)
    assert data["observation"].tolist() == [[[0, 1], [1, 2]] * 2, [[0, 1], [1, 2], [2, 3], [0, 1]]]
    assert data["next", "observation"].tolist() == [
        [[1, 2], [2, 3]] * 2,
        [[1, 2], [2, 3], [3, 4], [1, 2]],
    ]


def test_the_example_learns(monkeypatch, capsys):
    random, trained = run_main("train_torchrl", monkeypatch, capsys, "--steps", 60_000)
    assert random["return"] < 1 and trained["return"] > 8

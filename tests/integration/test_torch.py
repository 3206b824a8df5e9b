import gymnasium as gym
import numpy as np
import pytest

from sensorgym.sensors import VectorSensor
from sensorgym.wrappers.vector import SensorObservation
from tests.integration.kinds import LAYOUTS, all_moved, example, native, run_main, weights
from tests.support import Counter

torch = pytest.importorskip("torch")
ppo = example("ppo_torch")


@pytest.mark.parametrize("encoder", [ppo.SpecEncoder, ppo.flat_encoder])
@pytest.mark.parametrize("kind", LAYOUTS)
def test_ppo_updates_on_each_kind(kind, encoder):
    env, seen = SensorObservation(native(), LAYOUTS[kind]), []
    ppo.train(
        env, 0, 128, encoder=encoder, horizon=8, callback=lambda *a: seen.append(weights(a[2]))
    )
    assert all_moved(seen[0], seen[-1])


@pytest.mark.parametrize(("length", "limit", "value"), [(3, 9, 0.5), (9, 2, 0.5 + 0.5 * 1)])
def test_only_a_truncated_episode_is_bootstrapped(length, limit, value):
    """The reward is 0.5 a step, so with gamma 0.5 an endless episode is worth 1."""

    def make():
        return gym.wrappers.TimeLimit(Counter(length), limit)

    sensor = VectorSensor(lambda step: [step.obs[0] >= 2], size=1)
    env, returns = SensorObservation(gym.vector.SyncVectorEnv([make] * 2), sensor), set()
    options = {"horizon": 6, "gamma": 0.5, "callback": lambda *a: returns.update(a[1])}
    policy = ppo.train(env, 0, 1200, **options)
    assert policy(np.float32([1]))[1].item() == pytest.approx(value, abs=0.05)
    assert returns == {1.0}


def test_the_example_learns(monkeypatch, capsys):
    random, trained = run_main("ppo_torch", monkeypatch, capsys, "--steps", 60_000)
    assert random["return"] < 1 and trained["return"] > 8

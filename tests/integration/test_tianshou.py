import gymnasium as gym
import pytest

from sensorgym.wrappers import SensorObservation
from tests.integration.kinds import ENV_ID, LAYOUTS, all_moved, example, run_main, weights

pytest.importorskip("tianshou")

from tianshou.utils.net.common import Net


def trained(module, steps, sensors, **options):
    def make():
        return SensorObservation(gym.make(ENV_ID, max_episode_steps=6), sensors, **options)

    return weights(module.train(make, steps, envs=4, horizon=8))


@pytest.mark.parametrize("kind", LAYOUTS)
def test_ppo_updates_on_each_kind(kind):
    module = example("train_tianshou")
    assert all_moved(*(trained(module, steps, LAYOUTS[kind]) for steps in (32, 96)))


@pytest.mark.parametrize("kind", LAYOUTS)
def test_the_stock_net_takes_each_kind_flattened(kind):
    module = example("train_tianshou")
    module.Preprocess = lambda specs: Net(
        state_shape=sum(spec.size for spec in specs.values()), hidden_sizes=[16]
    )
    assert all_moved(*(trained(module, steps, LAYOUTS[kind], flatten=True) for steps in (32, 96)))


def test_the_example_learns(monkeypatch, capsys):
    random, trained = run_main("train_tianshou", monkeypatch, capsys, "--steps", 20_000)
    assert random["return"] < 1 and trained["return"] > 4

import gymnasium as gym
import pytest

from sensorgym.inspector import importance
from sensorgym.sensors import VectorSensor
from sensorgym.wrappers import SensorObservation

torch = pytest.importorskip("torch")


def test_the_draws_of_torch_are_shared_and_its_generator_is_put_back():
    def policy(obs):
        return int(obs["pole"].sum() + torch.randn(()) > 0)

    sensors = [VectorSensor(indices=[0, 1], name="cart"), VectorSensor(indices=[2, 3], name="pole")]
    before = torch.get_rng_state()
    report = importance(SensorObservation(gym.make("CartPole-v1"), sensors), policy, episodes=4)
    assert report.repeatable and [row.error > 0 for row in report.rows] == [False, True]
    assert torch.equal(torch.get_rng_state(), before)

"""What the sensors that are edited in the inspector keep of the env's own."""

import gymnasium as gym
import numpy as np

from sensorgym import sensors as s
from sensorgym.inspector.session import Session
from sensorgym.wrappers import SensorObservation


def test_edited_sensors_keep_frozen_statistics_and_stay_uncorrupted():
    sensor = s.VectorSensor().noise(1).normalize()
    env = SensorObservation(
        gym.make("CartPole-v1"), [sensor], corruption=False, learn_statistics=True
    )
    env.reset(seed=0)
    for action in (0, 1, 1, 0):
        env.step(action)
    env.statistics.frozen = True
    seen = env.statistics["state"]
    session = Session(env, "random", 1)
    session.reset()
    session.edit([sensor.stack(2)])
    session.step(0)
    expected = (env.unwrapped.state - seen.mean) / np.sqrt(seen.variance + 1e-8)
    np.testing.assert_allclose(session.arrays()["state"][4:], expected, rtol=1e-4)

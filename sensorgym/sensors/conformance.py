"""`check_sensor`."""

import copy
import pickle
import warnings
from typing import Any

import gymnasium as gym
from gymnasium.utils.env_checker import data_equivalence

from sensorgym.sensors.base import Sensor
from sensorgym.sensors.runtime import CheckedRuntime
from sensorgym.sensors.suite import SceneSource, SensorSuite


def check_sensor(
    sensor: Sensor, env: gym.Env[Any, Any], *, steps: int = 50, scene: SceneSource = None
) -> None:
    """Test a sensor against the contract, by playing an env twice with random actions.

    The sensor must be picklable and equal by value, keep no state of its own, stay inside its
    bounds without clipping, and give the same readings for the same seed.

    Args:
        sensor: The sensor to test.
        env: An env that it can read.
        steps: How many steps to play.
        scene: An adapter, if the sensor needs one.

    Raises:
        AssertionError: The sensor breaks the contract.
        TypeError: It has an ``__init__`` of its own.
        ValueError: It wrote NaN, infinity or the wrong number of values.
    """
    owner = sensor._owner
    try:
        before = pickle.dumps(sensor)
    except (pickle.PicklingError, AttributeError, TypeError) as error:
        raise AssertionError(f"{owner} must be picklable: {error}") from error
    if pickle.loads(before) != sensor:
        raise AssertionError(f"{owner} must be equal by value, found it unequal to its copy")
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", ".*It is clipped")
        first, second = (_play(sensor, env, steps, scene) for _ in range(2))
    if pickle.dumps(sensor) != before:
        raise AssertionError(f"{owner} must not change. Keep its state in writer.memory.")
    for i, (a, b) in enumerate(zip(first, second, strict=False)):
        if not data_equivalence(a, b, exact=True):
            raise AssertionError(
                f"{owner} must give the same readings for the same seed and actions, "
                f"found {a} and then {b} at reading {i}"
            )


def _play(sensor: Sensor, env: gym.Env[Any, Any], steps: int, scene: SceneSource) -> list[Any]:
    suite = SensorSuite(sensor, env=env, scene=scene)
    actions = copy.deepcopy(env.action_space)
    actions.seed(0)
    readings = [suite.reset(*env.reset(seed=0), seed=0)]
    for _ in range(steps):
        action = actions.sample()
        obs, reward, terminated, truncated, info = env.step(action)
        readings.append(suite.step(obs, action, reward, info))
        if terminated or truncated:
            readings.append(suite.reset(*env.reset()))
    for runtime in suite._in_order[0].walk():
        if isinstance(runtime, CheckedRuntime) and runtime.clipped.any():
            label = runtime.spec.labels[runtime.clipped.argmax()]
            raise AssertionError(
                f"{sensor._owner} must stay inside its bounds, found {label!r} outside them "
                f"{runtime.clipped.max()} times"
            )
    return readings

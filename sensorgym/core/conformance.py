"""`check_sensor`."""

import copy
import pickle
import warnings
from typing import Any

import gymnasium as gym
import numpy as np
from gymnasium.utils.env_checker import data_equivalence

from sensorgym._base.warnings import ClippingWarning
from sensorgym.core.batch_sensor import BatchRuntime
from sensorgym.core.binding import SceneSource
from sensorgym.core.bounds import CheckedRuntime
from sensorgym.core.crowd import Crowd
from sensorgym.core.overlay import record_marks
from sensorgym.core.sensor import Sensor
from sensorgym.core.sensor_suite import SingleSuite


def check_sensor(
    sensor: Sensor, env: gym.Env[Any, Any], *, steps: int = 50, scene: SceneSource = None
) -> None:
    """Test a sensor against the contract, by playing an env with random actions.

    The sensor must be picklable and equal by value, keep no state of its own, stay inside its
    bounds without clipping, and give the same readings for the same seed. A `BatchSensor` or a
    `Modifier` must also give a row the same reading whatever other rows are in its batch.

    Args:
        sensor: The sensor to test. Give a modifier with a sensor inside it.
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
    with warnings.catch_warnings(action="ignore", category=ClippingWarning):
        first, second = (_play(SingleSuite(sensor, env, scene=scene), steps) for _ in range(2))
        if pickle.dumps(sensor) != before:
            raise AssertionError(
                f"{owner} must not change. Keep its state in writer.memory or batch.state()."
            )
        for i, (a, b) in enumerate(zip(first, second, strict=False)):
            if not data_equivalence(a, b, exact=True):
                raise AssertionError(
                    f"{owner} must give the same readings for the same seed and actions, "
                    f"found {a} and then {b} at reading {i}"
                )
        _check_rows(SingleSuite(sensor, env, scene=scene), steps, first)


def _check_rows(suite: SingleSuite, steps: int, alone: list[Any]) -> None:
    """Play again with other rows in each `Batch`, and expect the same readings."""
    batched = [runtime for runtime in suite.walk() if isinstance(runtime, BatchRuntime)]
    if not batched:
        return
    for runtime in batched:
        runtime.sensor = Crowd(runtime.sensor)
    problem = f"{suite.sensors[0]._owner} must give each row the same reading in any batch"
    try:
        among_others = _play(suite, steps)
    except (ValueError, TypeError, IndexError) as error:
        raise AssertionError(f"{problem}, found that it fails with 3 rows: {error}") from error
    for i, (a, b) in enumerate(zip(alone, among_others, strict=False)):
        if not np.allclose(a, b, rtol=1e-5, atol=1e-7):
            raise AssertionError(
                f"{problem}, found {a} alone and {b} among others at reading {i}. Look for a sum "
                "or a mean over axis 0, and for a branch or a random draw that depends on all rows."
            )


def _play(suite: SingleSuite, steps: int) -> list[Any]:
    env = suite.inputs.env
    actions = copy.deepcopy(env.action_space)
    actions.seed(0)
    obs, info = env.reset(seed=0)
    readings = [suite.reset(obs, info, seed=0)]
    for _ in range(steps):
        action = actions.sample()
        obs, reward, terminated, truncated, info = env.step(action)
        readings.append(suite.step(obs, action, reward, info, terminated or truncated))
        if terminated or truncated:
            readings.append(suite.reset(*env.reset()))
    for runtime in suite.walk():
        if isinstance(runtime, CheckedRuntime) and runtime.outside.any():
            label = runtime.spec.labels[runtime.outside.argmax()]
            raise AssertionError(
                f"{runtime.sensor._owner} must stay inside its bounds, found {label!r} outside "
                f"them {runtime.outside.max()} times"
            )
    record_marks(suite.sensors[0].draw_overlay, readings[-1], {})
    return readings

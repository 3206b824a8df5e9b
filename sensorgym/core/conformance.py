"""`check_sensor`."""

import copy
import pickle
import warnings
from collections.abc import Callable
from typing import Any

import gymnasium as gym
import numpy as np
from gymnasium.utils.env_checker import data_equivalence

from sensorgym._base.descriptions import is_ours
from sensorgym._base.warnings import ClippingWarning
from sensorgym.core.decoy_rows import WithDecoyRows
from sensorgym.core.modifier import method_of
from sensorgym.core.overlay import record_marks
from sensorgym.core.portable import PortableBatch
from sensorgym.core.sensor import Sensor
from sensorgym.core.spec import has_present
from sensorgym.core.stage import Stage
from sensorgym.core.suite import Suite
from sensorgym.core.world_access import SceneSource
from sensorgym.scene.world import World
from sensorgym.sources.reader import Reader
from sensorgym.sources.step_inputs import StepInputs


def check_sensor(
    sensor: Sensor,
    env: gym.Env[Any, Any],
    *,
    steps: int = 50,
    scene: SceneSource = None,
    xp: Any = None,
) -> None:
    """Test a sensor against the contract, by playing an env with random actions.

    The sensor must be picklable and equal by value, keep no state of its own, stay inside its
    bounds without clipping, and give the same readings for the same seed. A `BatchSensor` or a
    `Modifier` must also give a row the same reading whatever other rows are in its batch, and
    when steps are left out if it is `BatchSensor.skippable`. Absent entities must stay zero.

    Args:
        sensor: The sensor to test. Give a modifier with a sensor inside it.
        env: An env that it can read.
        steps: How many steps to play.
        scene: An adapter, if the sensor needs one.
        xp: A namespace of the array API standard, such as ``array_api_strict``. Each modifier must
            then be portable, and give the same readings with that library's arrays.

    Raises:
        AssertionError: The sensor breaks the contract.
        TypeError: It has an ``__init__`` of its own.
        ValueError: It wrote NaN, infinity or the wrong number of values.
    """
    owner = sensor._owner
    if not isinstance(env, gym.Env):
        raise TypeError(f"check_sensor: env must be a single env, found {type(env).__name__}")
    if xp is not None and not hasattr(xp, "astype"):
        raise TypeError(
            f"check_sensor: xp must follow the array API standard, found {xp!r}. For torch, pass "
            "array_api_compat.torch."
        )
    try:
        before = pickle.dumps(sensor)
    except (pickle.PicklingError, AttributeError, TypeError) as error:
        raise AssertionError(f"{owner} must be picklable: {error}") from error
    if pickle.loads(before) != sensor:
        raise AssertionError(f"{owner} must be equal by value, found it unequal to its copy")

    def suite(played: Sensor = sensor) -> Suite:
        return Suite(StepInputs(env), played, scene=scene)

    with warnings.catch_warnings(action="ignore", category=ClippingWarning):
        first, second = (_play(suite(), steps) for _ in range(2))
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
        _check_rows(suite(), steps, first)
        _check_skipping(suite(), suite(Sensor.every(sensor, 2)), steps)
        if xp is not None:
            _check_portable(suite(), steps, xp)


def _check_rows(suite: Suite, steps: int, alone: list[Any]) -> None:
    """Play again with other rows in each `Batch`, and expect the same readings."""
    stages = [stage for stage in suite.stages if _can_take_decoys(stage)]
    if not stages:
        return
    for stage in stages:
        stage.implementation = WithDecoyRows(stage.implementation)  # type: ignore[assignment]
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


def _can_take_decoys(stage: Stage) -> bool:
    """Whether a user's code gets all its rows from the batch, and none from a reader or a world."""
    is_users = not is_ours(type(stage.implementation)) or method_of(stage.implementation) == "map"
    return is_users and not any(
        isinstance(it, Reader | World) for it in vars(stage.prepared).values()
    )


def _check_skipping(plain: Suite, skipping: Suite, steps: int) -> None:
    """Expect a sensor that is `skippable` to read the same at every other step."""
    if not all(stage.implementation.skippable for stage in plain.stages):
        return
    began: list[bool] = []
    expected = _play(plain, steps, lambda: began.append(plain.inputs.any_began))
    time = 0
    for is_first, a, b in zip(began, expected, _play(skipping, steps), strict=False):
        time = 0 if is_first else time + 1
        if time % 2 == 0 and not np.allclose(a, b, rtol=1e-5, atol=1e-7):
            raise AssertionError(
                f"{plain.sensors[0]._owner} must not be skippable, since it reads {b} in place of "
                f"{a} when steps are left out. Only a sensor without state or noise may be."
            )


def _check_entities(stage: Stage) -> None:
    """Expect a modifier not to fill the row of an absent entity and leave it marked as absent."""
    if not (method_of(stage.sensor) == "" and stage.inner and has_present(stage.spec)):
        return
    values, out = stage.inner[0].out[0], stage.out[0]
    if values.shape == out.shape:
        is_unmarked = (out[:, 0] >= 0) & (out[:, 0] < 1)
        for row in out[~values.any(axis=1) & out.any(axis=1) & is_unmarked][:1]:
            raise AssertionError(
                f"{stage.sensor._owner} must keep absent entities zero, found the row {row}. Give "
                "xp.where(batch.present, result, xp.zeros_like(result))."
            )


def _check_portable(suite: Suite, steps: int, xp: Any) -> None:
    """Play again, and run each modifier on another library's arrays beside NumPy's."""
    batches = {it: PortableBatch(it, xp) for it in suite.stages if it.sensor._inner_sensors}
    states: dict[Stage, Any] = {stage: {} for stage in batches}

    def compare() -> None:
        began = xp.asarray(suite.inputs.began.copy())
        for stage, batch in batches.items():
            readings = [xp.asarray(inner.out.copy()) for inner in stage.inner]
            problem = f"{stage.sensor._owner} must be portable"
            try:
                states[stage], out = batch.step(states[stage], readings, began)
            except Exception as error:
                raise AssertionError(f"{problem}, found that it fails: {error}") from error
            if not np.allclose(found := np.from_dlpack(out), stage.out, rtol=1e-5, atol=1e-6):
                raise AssertionError(
                    f"{problem}, found {found[0]} where NumPy gives {stage.out[0]}"
                )

    _play(suite, steps, compare)


def _play(suite: Suite, steps: int, after_each: Callable[[], None] = lambda: None) -> list[Any]:
    env = suite.inputs.env
    actions = copy.deepcopy(env.action_space)
    actions.seed(0)
    obs, info = env.reset(seed=0)
    readings = []

    def keep(reading: Any) -> None:
        readings.append(reading)
        for stage in suite.stages:
            _check_entities(stage)
        after_each()

    keep(suite.reset(obs, info, seed=0))
    for _ in range(steps):
        action = actions.sample()
        obs, reward, terminated, truncated, info = env.step(action)
        keep(suite.step(obs, action, reward, info, terminated or truncated))
        if terminated or truncated:
            keep(suite.reset(*env.reset()))
    for stage in suite.stages:
        if stage.outside.any():
            raise AssertionError(
                f"{stage.sensor._owner} must stay inside its bounds, found "
                f"{stage.spec.labels[stage.outside.argmax()]!r} outside them "
                f"{stage.outside.max()} times"
            )
    record_marks(suite.sensors[0].draw_overlay, readings[-1], {})
    return readings

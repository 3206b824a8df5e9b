"""`RecordDemonstration`."""

import contextlib
import os
from typing import Any, SupportsFloat

import gymnasium as gym
import numpy as np

from sensorgym import _checks
from sensorgym._files import FilePath
from sensorgym.mlagents import limits
from sensorgym.mlagents.actions import Actions
from sensorgym.mlagents.arrays import split, unity_order
from sensorgym.mlagents.messages import messages
from sensorgym.mlagents.observations import ObservationEncoder
from sensorgym.mlagents.writer import DemoWriter
from sensorgym.sensors import ObservationSpec, Sensor, StackingSensor
from sensorgym.sensors.base import Modifier
from sensorgym.sensors.spec import is_image
from sensorgym.wrappers import SensorObservation

_OWNER = "RecordDemonstration"


class RecordDemonstration(gym.Wrapper[Any, Any, Any, Any], gym.utils.RecordConstructorArgs):
    """Writes what an agent sees, does and earns to a ``.demo`` file, as Unity does.

    Sensors are recorded in Unity's order, which is by name. After Ctrl-C or a killed process,
    every finished episode still reads; `close` also keeps an unfinished one. A reset during an
    episode marks it as truncated. ``info["action_mask"]`` is recorded where it has a flag for
    each discrete option. The file is made at the first step.

    Args:
        env: An env that is wrapped in `SensorObservation`.
        path: The file to write. Unity wants its name to end in ``.demo``.
        overwrite: Whether to replace a file that exists.
        png: Whether to compress what PNG holds exactly: uint8 images and one-hot grids.
        channels_first: True for the image shapes of Unity's package 3.0 and later (Python 1.0),
            False for those before.

    Raises:
        FileExistsError: The file exists, and ``overwrite`` is off.
    """

    def __init__(
        self,
        env: gym.Env[Any, Any],
        path: FilePath,
        *,
        overwrite: bool = False,
        png: bool = True,
        channels_first: bool = True,
    ) -> None:
        options = {"overwrite": overwrite, "png": png, "channels_first": channels_first}
        for field, value in options.items():
            _checks.flag(_OWNER, field, value)
        options["overwrite"] = False  # An env that is rebuilt from the spec must not replace it.
        gym.utils.RecordConstructorArgs.__init__(self, path=os.fspath(path), **options)
        observed = _sensor_wrapper(env)
        gym.Wrapper.__init__(self, env)
        self._specs = specs = observed.specs
        stacks = dict(zip(specs, map(_stack_of, observed.sensors), strict=True))
        limits.check("a record", len(specs), limits.SENSORS, "observations")
        self._encoders = {
            name: ObservationEncoder(
                name, specs[name], png and _suits_png(specs[name]), channels_first, *stacks[name]
            )
            for name in unity_order(specs)
        }
        self._actions = Actions(env.action_space)
        known = env.unwrapped.spec
        behavior = known.name if known else type(env.unwrapped).__name__
        self._writer = DemoWriter(path, overwrite, behavior, self._actions)
        self._first: Any = None  # An episode's first record waits for a step.
        self._episode, self._running, self._closed = 0, False, False

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[Any, dict[str, Any]]:
        if self._closed:
            raise RuntimeError(f"{_OWNER} is closed")
        self._running = False
        self._writer.interrupt()
        obs, info = self.env.reset(seed=seed, options=options)
        self._episode += 1
        actions = self._actions
        self._first = self._pair(
            obs, info, bytes(4 * actions.continuous), [0] * len(actions.branches)
        )
        self._running = True
        return obs, info

    def step(self, action: Any) -> tuple[Any, SupportsFloat, bool, bool, dict[str, Any]]:
        if not self._running:
            raise RuntimeError(f"{_OWNER}: no episode is running. Call reset() before step().")
        parts = self._actions.split(action)
        self._running = False  # A step that fails leaves a gap, so its episode cannot go on.
        obs, reward, terminated, truncated, info = self.env.step(action)
        pair = self._pair(obs, info, *parts)
        pair.agent_info.reward = _checks.number(_OWNER, "the reward", float(reward))
        pair.agent_info.done = bool(terminated or truncated)
        pair.agent_info.max_step_reached = bool(truncated and not terminated)
        if self._first is not None:
            self._writer.write(self._first)
            self._first = None
        self._writer.write(pair)
        self._running = not (terminated or truncated)
        return obs, reward, terminated, truncated, info

    def close(self) -> None:
        self._running, self._closed = False, True
        try:
            self._writer.close()
        finally:
            super().close()

    def _pair(self, obs: Any, info: dict[str, Any], floats: bytes, choices: list[int]) -> Any:
        pair, parts = messages().Pair(), split(self._specs, obs)
        pair.action_info.continuous_actions = floats
        pair.action_info.discrete_actions.extend(choices)
        pair.agent_info.id = self._episode
        for name, encoder in self._encoders.items():
            pair.agent_info.observations.append(encoder.encode(parts[name]))
        if "action_mask" in info:
            with contextlib.suppress(ValueError):  # The key may mean something else to this env.
                pair.agent_info.action_mask = (
                    ~self._actions.allowed(info["action_mask"])
                ).tobytes()
        return pair


def _sensor_wrapper(env: Any) -> SensorObservation:
    """The wrapper whose specs describe the env's observations."""
    if not isinstance(env, gym.Env):
        raise TypeError(f"{_OWNER} records a single gymnasium.Env, found {type(env).__name__}")
    inner = env
    while not isinstance(inner, SensorObservation):
        if not isinstance(inner, gym.Wrapper):
            raise TypeError(
                f"{_OWNER} needs sensors, and {env} has none. Wrap it first, as in "
                "SensorObservation(env, [VectorSensor()])."
            )
        inner = inner.env
    if env.observation_space != inner.observation_space:
        raise ValueError(
            f"{_OWNER} records what the sensors give, {inner.observation_space}, found "
            f"{env.observation_space}. Put it directly around SensorObservation."
        )
    return inner


def _stack_of(sensor: Sensor) -> tuple[int, int]:
    """How many frames a sensor stacks, and at most how many steps lie between two of them."""
    frames = stride = 1
    while isinstance(sensor, Modifier):
        if isinstance(sensor, StackingSensor):
            frames, stride = frames * sensor.n, max(stride, sensor.stride)
        sensor = sensor.sensor
    return frames, stride


def _suits_png(spec: ObservationSpec) -> bool:
    flags = not any(spec.continuous) and spec.low.min() >= 0 and spec.high.max() <= 1
    return is_image(spec) and bool(spec.dtype == np.uint8 or flags)

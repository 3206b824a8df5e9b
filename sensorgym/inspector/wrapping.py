"""Gives sensors to an env that comes without any."""

import warnings
from collections.abc import Iterator
from typing import Any

import gymnasium as gym
from gymnasium import spaces

from sensorgym.files.suites import layers
from sensorgym.sensors import RawSensor, Sensor, VectorSensor
from sensorgym.wrappers import SensorObservation

_ARRAYS = (spaces.Box, spaces.Discrete, spaces.MultiDiscrete, spaces.MultiBinary)


def find_wrapper(env: gym.Env[Any, Any]) -> SensorObservation | None:
    """The outermost `SensorObservation` of an env, if it has one."""
    return next((layer for layer in layers(env) if isinstance(layer, SensorObservation)), None)


def with_sensors(env: gym.Env[Any, Any]) -> gym.Env[Any, Any]:
    """The env if it has sensors; else wrapped in its default ones, or in its own observation."""
    if not isinstance(env, gym.Env):
        raise TypeError(
            f"env must be a single Gymnasium env, such as gym.make(id), found {type(env).__name__}"
        )
    if find_wrapper(env):
        return env
    if getattr(env.unwrapped, "default_sensors", None) is not None:
        return SensorObservation(env)
    sensors = list(_own_sensors(env.observation_space, ()))
    if not sensors:
        raise ValueError(
            f"the env has no default_sensors, and its observation space {env.observation_space} "
            "holds no numbers to show. Give it sensors."
        )
    with warnings.catch_warnings():  # The names are the env's, and no trainer will see them.
        warnings.filterwarnings("ignore", ".*a meaning of its own")
        return SensorObservation(env, sensors)


def _own_sensors(space: spaces.Space[Any], path: tuple[str, ...]) -> Iterator[Sensor]:
    read = ".".join(("obs", *path))
    if isinstance(space, spaces.Dict | spaces.Tuple):
        for key, part in space.items() if isinstance(space, spaces.Dict) else enumerate(space):
            yield from _own_sensors(part, (*path, str(key)))
    elif isinstance(space, _ARRAYS) and not any("." in part for part in path):
        kind = RawSensor if len(space.shape or ()) > 1 else VectorSensor
        name = "_".join(("obs", *path) if path and path[0].isdecimal() else path)
        yield kind(read, name=name.replace("/", "_") or None)
    elif path:
        warnings.warn(f"{read!r}, a {type(space).__name__}, is not shown", stacklevel=2)

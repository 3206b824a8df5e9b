"""Gives sensors to an env that comes without any."""

import functools
import sys
import warnings
from collections.abc import Iterator
from typing import Any

import gymnasium as gym
from gymnasium import spaces

from sensorgym._base import checks
from sensorgym._base.layers import find_layer
from sensorgym._base.warnings import SensorWarning, TrainerKeyWarning
from sensorgym.core.sensor_api import SensorAPI
from sensorgym.core.spec import is_ambiguous_picture
from sensorgym.sensors import RawSensor, Sensor, VectorSensor
from sensorgym.sensors.raw import is_picture
from sensorgym.sources.agent_inputs import observation_space_of
from sensorgym.wrappers import SensorObservation
from sensorgym.wrappers.pettingzoo_base import PettingZooBase

_ARRAYS = (spaces.Box, spaces.Discrete, spaces.MultiDiscrete, spaces.MultiBinary)


def with_sensors(env: gym.Env[Any, Any]) -> gym.Env[Any, Any]:
    """The env if it has sensors; else wrapped in its default ones, or in its own observation."""
    _check_single(env)
    if find_layer(env, SensorObservation):
        return env
    if getattr(env.unwrapped, "default_sensors", None) is not None:
        return SensorObservation(env)
    sensors = _sensors_for(getattr(env, "observation_space", None))
    return _wrap_quietly(env, sensors)  # type: ignore[no-any-return]


def team_with_sensors(env: Any) -> Any:
    """Like `with_sensors`, for a PettingZoo env."""
    if find_layer(env, PettingZooBase):
        return env
    if getattr(env.unwrapped, "default_sensors", None) is not None:
        return wrapper_for(env)(env)
    agents = env.possible_agents
    sensors = {agent: _sensors_for(observation_space_of(env, agent)) for agent in agents}
    return _wrap_quietly(env, sensors)


def check_has_sensors(env: Any) -> None:
    """Raise unless it is a single or a PettingZoo env with a `SensorObservation`."""
    if not is_team(env):
        _check_single(env)
    if not find_layer(env, SensorAPI):
        raise TypeError(
            f"env must be wrapped in SensorObservation, which labels its inputs, found {env}. "
            "SensorObservation(env, RawSensor()) keeps an array observation as it is."
        )


def is_team(env: Any) -> bool:
    """Whether an env is one of PettingZoo's, which is then imported already."""
    pettingzoo = sys.modules.get("pettingzoo")
    return pettingzoo is not None and isinstance(env, pettingzoo.AECEnv | pettingzoo.ParallelEnv)


def wrapper_for(env: Any) -> Any:
    """The `SensorObservation` for a single, a parallel or a turn-based env."""
    if not is_team(env):
        return SensorObservation
    from sensorgym.wrappers import aec, parallel

    in_turns = isinstance(env, sys.modules["pettingzoo"].AECEnv)
    return aec.SensorObservation if in_turns else parallel.SensorObservation


def _wrap_quietly(env: Any, sensors: Any) -> Any:
    """Wrap an env in sensors whose names are its own keys. No trainer will see those."""
    with warnings.catch_warnings(action="ignore", category=TrainerKeyWarning):
        return wrapper_for(env)(env, sensors)


def _check_single(env: Any) -> None:
    if not isinstance(env, gym.Env):
        raise TypeError(
            f"env must be a single Gymnasium env or a PettingZoo env, found {_what_to_do(env)}"
        )


def _what_to_do(env: Any) -> str:
    """The end of the error for something that is no single env: what it is, and what to pass."""
    if isinstance(env, gym.vector.VectorEnv):
        return "a vector env. Pass one env with the same sensors, made by gym.make(id)."
    return f"{checks.show(env)}. Make one with gym.make(id)."


def _sensors_for(space: Any) -> list[Sensor]:
    if sensors := list(_own_sensors(space, ())):
        return sensors
    raise ValueError(
        f"the env has no default_sensors, and its observation space {space} "
        "holds no numbers to show. Give it sensors."
    )


def _own_sensors(space: spaces.Space[Any], path: tuple[str, ...]) -> Iterator[Sensor]:
    read = ".".join(("obs", *path))
    if isinstance(space, spaces.Dict | spaces.Tuple):
        for key, part in space.items() if isinstance(space, spaces.Dict) else enumerate(space):
            yield from _own_sensors(part, (*path, str(key)))
    elif isinstance(space, _ARRAYS) and not any("." in part for part in path):
        kind: Any = RawSensor if len(space.shape or ()) > 1 else VectorSensor
        if is_picture(space) and is_ambiguous_picture(space.shape or ()):
            kind = functools.partial(kind, source_axes="chw")  # It changes no value.
        name = "_".join(("obs", *path) if path and path[0].isdecimal() else path)
        yield kind(read, name=name.replace("/", "_") or None)
    elif path:
        warnings.warn(
            f"{read!r}, a {type(space).__name__}, is not shown", SensorWarning, stacklevel=2
        )

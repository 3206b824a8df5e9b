"""Finds the sensors to export in an env, and refuses wrappers that the file would lack."""

import copy
import itertools
import math
import re
from numbers import Real
from typing import Any, NamedTuple

import gymnasium as gym

from sensorgym._base import checks
from sensorgym._base.layers import find_layer, layers
from sensorgym.core.sensor_api import SensorAPI, suites_of
from sensorgym.core.suite import Suite
from sensorgym.wrappers.chain import find_sensors
from sensorgym.wrappers.equality import equal

OWNER = "export"
_LIBRARIES = ("gymnasium", "stable_baselines3", "sb3_contrib", "pettingzoo", "sensorgym")
# The wrappers of those libraries that pass each step's observation on as it is, or transposed as
# Stable-Baselines3's policies expect it.
_HARMLESS = {
    *("TimeLimit", "OrderEnforcing", "PassiveEnvChecker", "Autoreset", "NormalizeReward"),
    *("RecordEpisodeStatistics", "RecordVideo", "HumanRendering", "RenderCollection"),
    *("DictInfoToList", "NumpyToTorch", "ArrayConversion", "Monitor", "ActionMasker"),
    *("DummyVecEnv", "SB3VecEnv", "VecMonitor", "VecCheckNan", "VecVideoRecorder"),
    *("SubprocVecEnv", "SyncVectorEnv", "AsyncVectorEnv"),
    *("VecTransposeImage", "OrderEnforcingWrapper", "AssertOutOfBoundsWrapper"),
}
_OF_ACTIONS = (gym.ActionWrapper, gym.vector.VectorActionWrapper)
_OF_REWARDS = (gym.RewardWrapper, gym.vector.VectorRewardWrapper)


def find_suite(env: Any, agent: Any) -> tuple[Suite, Any]:
    """The suite of an agent, and the agent. Without one, it is the first of the only team."""
    suites = suites_of(find_sensors(env))
    names = [name for suite in suites for name in suite.inputs.roster.names if name is not None]
    if agent is None and len(suites) == 1:
        return suites[0], suites[0].inputs.roster.names[0]
    if agent in names:
        return next(it for it in suites if agent in it.inputs.roster.names), agent
    if not names:
        raise ValueError(f"{OWNER}: agent is for an env with several, found {checks.show(agent)}")
    raise ValueError(
        f"{OWNER}: agent must be one of {checks.show(names)}, found {checks.show(agent)}"
        + (". Their sensors or spaces differ, so each team has a file." if agent is None else "")
    )


def outer_layers(env: Any) -> list[Any]:
    """The wrappers outside ours, outermost first. Without ours, those outside the single envs."""
    inside = SensorAPI if find_layer(env, SensorAPI) else gym.Env
    return list(itertools.takewhile(lambda it: not isinstance(it, inside), layers(env)))


def check_outer_wrappers(env: Any) -> Any:
    """Raise if a wrapper outside ours changes the observations, or may.

    Returns:
        The outermost of them that changes actions, or None.
    """
    of_actions = []
    for layer in outer_layers(env):
        name, effects = type(layer).__name__, _effects(layer)
        if effects.changes_observations is None:
            raise ValueError(
                f"{OWNER}: {name} is outside SensorObservation, and may change the observations. "
                "If it does not, export the env inside it."
            )
        if effects.changes_observations:
            raise ValueError(
                f"{OWNER}: {name} is outside SensorObservation and changes the observations, which "
                "the file would not. Train with a modifier in its place, such as .normalize() or "
                ".stack()."
            )
        if effects.changes_actions:
            of_actions.append(layer)
    return next(iter(of_actions), None)


def action_space_of(action_wrapper: Any, suite: Suite) -> Any:
    """The space of one observer's actions, as that wrapper takes them, if there is one."""
    if action_wrapper is None:
        return suite.inputs.spaces["action"]
    return getattr(action_wrapper, "single_action_space", action_wrapper.action_space)


def inner_normalizer(suite: Suite) -> Any:
    """A wrapper inside ours that has statistics of the observations, or None."""
    inner = layers(suite.inputs.env)
    return next((it for it in inner if "obs_rms" in getattr(it, "__dict__", {})), None)


def time_step(suite: Suite) -> float | None:
    """The env's ``dt``, unless a wrapper makes one step of several."""
    *wrappers, base = list(layers(suite.inputs.env)) or [None]
    dt, names = getattr(base, "dt", None), " ".join(type(it).__name__ for it in wrappers)
    is_known = isinstance(dt, Real) and 0 < float(dt) < math.inf
    return float(dt) if is_known and not re.search("Skip|Repeat", names) else None  # type: ignore[arg-type]


class _Effects(NamedTuple):
    changes_observations: bool | None  # None where there is no telling
    changes_actions: bool = False


def _effects(layer: Any) -> _Effects:
    kind = type(layer)
    if isinstance(layer, _OF_ACTIONS + _OF_REWARDS):
        return _Effects(False, isinstance(layer, _OF_ACTIONS))
    if kind.__module__.partition(".")[0] in _LIBRARIES:
        is_harmless = kind.__name__ in _HARMLESS or not vars(layer).get("norm_obs", True)
        return _Effects(not is_harmless)
    return _tried(layer) if isinstance(layer, gym.Wrapper) else _Effects(None)


def _tried(layer: gym.Wrapper[Any, Any, Any, Any]) -> _Effects:
    """What a copy of a user's wrapper does to made-up observations and actions."""
    if layer.observation_space != layer.env.observation_space:
        return _Effects(True)
    if type(layer).step is gym.Wrapper.step and type(layer).reset is gym.Wrapper.reset:
        return _Effects(False)
    stand_in, space = _MadeUp(layer.env), copy.deepcopy(layer.action_space)
    space.seed(0)
    actions = [space.sample() for _ in range(20)]
    try:
        tried = copy.deepcopy(layer, {id(layer.env): stand_in})
        seen = [copy.deepcopy(tried.reset()[0])]
        seen += [copy.deepcopy(tried.step(copy.deepcopy(action))[0]) for action in actions]
    except Exception:  # It needs more of the env than a stand-in has.
        return _Effects(None)
    return _Effects(_differ(seen, stand_in.given), _differ(actions, stand_in.taken))


def _differ(these: list[Any], those: list[Any]) -> bool:
    return len(these) != len(those) or not all(map(equal, these, those))


class _MadeUp(gym.Wrapper[Any, Any, Any, Any]):
    """Gives samples of an env's observation space, and never steps the env."""

    def __init__(self, env: gym.Env[Any, Any]) -> None:
        super().__init__(env)
        self.given: list[Any] = []
        self.taken: list[Any] = []
        self._samples = copy.deepcopy(env.observation_space)

    def reset(self, *, seed: int | None = None, options: Any = None) -> tuple[Any, dict[str, Any]]:
        return self._next(), {}

    def step(self, action: Any) -> tuple[Any, float, bool, bool, dict[str, Any]]:
        self.taken.append(action)
        return self._next(), 0.0, len(self.given) > 100, False, {}

    def _next(self) -> Any:
        self.given.append(self._samples.sample())
        return copy.deepcopy(self.given[-1])

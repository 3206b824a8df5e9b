"""Finds the sensors to export in an env, and refuses wrappers that the file would lack."""

import copy
import itertools
from typing import Any

import gymnasium as gym

from sensorgym._base import checks
from sensorgym._base.layers import layers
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
    """The wrappers outside ours, outermost first."""
    return list(itertools.takewhile(lambda it: not isinstance(it, SensorAPI), layers(env)))


def action_wrapper(env: Any) -> Any:
    """The outermost wrapper outside ours that changes actions, or None."""
    return next((it for it in outer_layers(env) if isinstance(it, _OF_ACTIONS)), None)


def action_space_of(env: Any, suite: Suite) -> Any:
    """The space of one observer's actions, as the outermost wrapper takes them."""
    if (wrapper := action_wrapper(env)) is None:
        return suite.inputs.spaces["action"]
    return getattr(wrapper, "single_action_space", wrapper.action_space)


def check_outer_wrappers(env: Any) -> None:
    """Raise if a wrapper outside ours changes the observations, or may."""
    for layer in outer_layers(env):
        kind = type(layer)
        is_known = kind.__module__.partition(".")[0] in _LIBRARIES
        if isinstance(layer, _OF_ACTIONS + _OF_REWARDS):
            continue
        if is_known and kind.__name__ in _HARMLESS:
            continue
        if kind.__name__ == "VecNormalize" and not layer.norm_obs:
            continue
        changes = True if is_known else _changes_observations(layer)
        if changes is None:
            raise ValueError(
                f"{OWNER}: {kind.__name__} is outside SensorObservation, and may change the "
                "observations. If it does not, export the env inside it."
            )
        if changes:
            raise ValueError(
                f"{OWNER}: {kind.__name__} is outside SensorObservation and changes the "
                "observations, which the file would not. Train with a modifier in its place, such "
                "as .normalize() or .stack(), or put it inside."
            )


def _changes_observations(layer: Any) -> bool | None:
    """Try a copy of a user's wrapper on made-up observations. None means that it cannot tell."""
    if not isinstance(layer, gym.Wrapper):
        return None
    if layer.observation_space != layer.env.observation_space:
        return True
    if type(layer).step is gym.Wrapper.step and type(layer).reset is gym.Wrapper.reset:
        return False
    stand_in = _MadeUp(layer.env)
    try:
        tried = copy.deepcopy(layer, {id(layer.env): stand_in})
        seen = [copy.deepcopy(tried.reset()[0])]
        seen += [copy.deepcopy(tried.step(stand_in.actions.sample())[0]) for _ in range(3)]
    except Exception:  # It needs more of the env than a stand-in has.
        return None
    return len(seen) != len(stand_in.given) or not all(map(equal, seen, stand_in.given))


class _MadeUp(gym.Wrapper[Any, Any, Any, Any]):
    """Gives samples of an env's observation space, and never steps the env."""

    def __init__(self, env: gym.Env[Any, Any]) -> None:
        super().__init__(env)
        self.given: list[Any] = []
        self.actions, self._samples = map(copy.deepcopy, (env.action_space, env.observation_space))

    def reset(self, *, seed: int | None = None, options: Any = None) -> tuple[Any, dict[str, Any]]:
        return self._next(), {}

    def step(self, action: Any) -> tuple[Any, float, bool, bool, dict[str, Any]]:
        return self._next(), 0.0, len(self.given) > 100, False, {}

    def _next(self) -> Any:
        self.given.append(self._samples.sample())
        return copy.deepcopy(self.given[-1])

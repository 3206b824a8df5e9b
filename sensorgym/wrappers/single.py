"""`SensorObservation` for one env."""

import copy
import dataclasses
from typing import Any, SupportsFloat

import gymnasium as gym
from gymnasium.envs.registration import EnvSpec

from sensorgym._base.descriptions import to_spec_record
from sensorgym._base.layers import find_layer
from sensorgym.core.sensor_api import SensorAPI
from sensorgym.core.statistics import StatisticsSource, was_set
from sensorgym.core.suite import SensorSource, Suite, resolve
from sensorgym.core.world_access import SceneSource
from sensorgym.sources.step_inputs import StepInputs, snapshot
from sensorgym.wrappers.equality import equal
from sensorgym.wrappers.outer_settings import refuse_outer_settings
from sensorgym.wrappers.rendering import Rendering
from sensorgym.wrappers.spec_arguments import SpecArguments


class SensorObservation(
    SensorAPI, gym.ObservationWrapper[Any, Any, Any], gym.utils.RecordConstructorArgs
):
    """Replaces an env's observation by the readings of sensors. The space follows from them.

    Every observation is made of fresh arrays. Values are clipped to the bounds that you set. They
    are not clipped to the env's own space. Either case warns once. NaN or a wrong size raises
    ValueError. After an error in a sensor or in `reset`, `step` raises RuntimeError until the next
    `reset`.

    Args:
        env: The env to wrap.
        sensors: One sensor, for its Box; a list, for a Dict keyed by name; the path of a sensor
            file, for its list and its adapter; or None for ``env.unwrapped.default_sensors``. A
            sensor may be given as a plain dict.
        flatten: Whether to give one float32 vector, in list order, with uint8 images as 0..1.
        scene: An adapter, for spatial sensors to use in place of the file's or the env's.
        overlay: Whether rendering draws the sensors.
        corruption: Whether sensors add their random errors, such as noise.
        statistics: A file, a `Statistics` or its ``state_dict()``, for ``normalize``.
        learn_statistics: Whether ``normalize`` learns from the readings, as in training. With
            ``statistics`` too, it resumes from them.

    Examples:
        >>> import gymnasium as gym
        >>> from sensorgym.sensors import VectorSensor
        >>> from sensorgym.wrappers import SensorObservation
        >>> sensors = [VectorSensor(indices=[0, 2]).stack(2), VectorSensor("action")]
        >>> env = SensorObservation(gym.make("CartPole-v1"), sensors)
        >>> obs, info = env.reset(seed=0)
        >>> obs, reward, terminated, truncated, info = env.step(1)
        >>> obs["state"].round(3), obs["last_action"]
        (array([ 0.014, -0.046,  0.013, -0.047], dtype=float32), array([0., 1.], dtype=float32))
    """

    def __init__(
        self,
        env: gym.Env[Any, Any],
        sensors: SensorSource = None,
        *,
        flatten: bool = False,
        scene: SceneSource = None,
        overlay: bool = True,
        corruption: bool = True,
        statistics: StatisticsSource | None = None,
        learn_statistics: bool = False,
    ) -> None:
        check_kind(env, gym.Env)
        sensors, scene = resolve(sensors, scene)  # The env's EnvSpec must not depend on a file.
        self._suite = Suite(StepInputs(env), sensors, flatten, scene)
        self._set_suites([self._suite], corruption, statistics, learn_statistics)
        self._rendering = Rendering(env, self._suites, overlay)
        self._autoreset = find_layer(env, gym.wrappers.Autoreset)
        gym.utils.RecordConstructorArgs.__init__(
            self,
            sensors=to_spec_record(sensors),
            flatten=bool(flatten),
            scene=None if self._suite.worlds.given is None else to_spec_record(scene),
            overlay=bool(overlay),
            _disable_deepcopy=True,
        )
        gym.ObservationWrapper.__init__(self, env)
        self.observation_space = self._suite.observation_space

    @property
    def spec(self) -> EnvSpec | None:  # type: ignore[override]
        """The env's spec, with this wrapper's ``corruption`` and ``statistics`` as they are now."""
        if (spec := super().spec) is None:
            return None
        *inner, own = spec.additional_wrappers
        # Gymnasium compares these with those of a stored spec, so defaults are left out.
        arguments, statistics = SpecArguments(own.kwargs or {}), self._statistics
        if self.corruption is False:
            arguments["corruption"] = False
        if not statistics.frozen:
            arguments["learn_statistics"] = True
        if was_set(statistics):
            arguments["statistics"] = statistics.state_dict()
        spec = copy.copy(spec)
        spec.additional_wrappers = (*inner, dataclasses.replace(own, kwargs=arguments))
        return spec

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[Any, dict[str, Any]]:
        rendering = self._rendering
        refuse_outer_settings(self._statistics, gym.Wrapper, self.corruption)
        self._require_statistics()
        self._suite.invalidate()  # If the env or a sensor raises, the suite stays failed.
        obs, info = rendering.muted(self.env.reset)(seed=seed, options=options)
        reading = self._suite.reset(obs, info, seed)
        if rendering.each_step:
            rendering.show()
        return reading, info

    def step(self, action: Any) -> tuple[Any, SupportsFloat, bool, bool, dict[str, Any]]:
        suite, shows = self._suite, self._rendering.each_step
        if not suite.running:
            raise suite.reset_needed("step()")
        if suite.interrupted:
            suite.resume()
        taken = action if type(action) is int else snapshot(action)
        restarts = self._autoreset is not None and self._autoreset.autoreset
        try:
            obs, reward, terminated, truncated, info = (
                self._rendering.muted(self.env.step)(action) if shows else self.env.step(action)
            )
        except BaseException:
            suite.interrupted = True
            raise
        if restarts:
            reading = suite.reset(obs, info)
        else:
            reading = suite.step(obs, taken, reward, info, bool(terminated or truncated))
        if shows:
            self._rendering.show()
        return reading, reward, terminated, truncated, info

    def observation(self, observation: Any = None) -> Any:
        """The current observation again. Only `step` and `reset` read the env and advance time.

        It cannot transform an observation, so it raises if given any but the env's last one.
        """
        reading = self._suite.current()
        if observation is not None and not equal(observation, self._suite.inputs.steps[0].obs):
            raise ValueError(
                "SensorObservation.observation() cannot transform its argument. Leave it out for "
                "the current reading. To transform other observations, use a SensorSuite."
            )
        return reading

    def render(self) -> Any:
        """What the env renders, with the sensors drawn if ``overlay`` is on."""
        return self._rendering.render()

    def close(self) -> None:
        self._rendering.close()
        super().close()


def check_kind(env: Any, expected: type) -> None:
    """Refuse an env that is for another of the wrappers, and say which."""
    if isinstance(env, expected):
        return
    if isinstance(env, gym.vector.VectorEnv):
        advice = "For a vector env, use sensorgym.wrappers.vector.SensorObservation."
    elif isinstance(env, gym.Env):
        advice = "For a single env, use sensorgym.wrappers.SensorObservation."
    elif hasattr(env, "agent_iter"):
        advice = "For a turn-based PettingZoo env, use sensorgym.wrappers.aec.SensorObservation."
    elif hasattr(env, "possible_agents"):
        advice = "For a PettingZoo env, use sensorgym.wrappers.parallel.SensorObservation."
    else:
        advice = "Pass the env first, as in SensorObservation(gym.make(id), sensors)."
    raise TypeError(
        f"env must be of type {expected.__name__}, found {type(env).__name__}. {advice}"
    )

"""`SensorObservation` for one env."""

from typing import Any, SupportsFloat

import gymnasium as gym

from sensorgym._descriptions import to_record
from sensorgym._feed import snapshot
from sensorgym.sensors.suite import SceneSource, Sensors, SensorSuite
from sensorgym.wrappers.face import SuiteFace
from sensorgym.wrappers.rendering import Rendering


class SensorObservation(
    SuiteFace, gym.ObservationWrapper[Any, Any, Any], gym.utils.RecordConstructorArgs
):
    """Replaces an env's observation by the readings of sensors. The space follows from them.

    Every observation is made of fresh arrays inside the space. A value out of bounds is clipped,
    with one warning; NaN, infinity or a wrong size raises ValueError.

    Args:
        env: The env to wrap.
        sensors: One sensor, for its Box; a list, for a Dict keyed by name; or None for the list
            ``env.unwrapped.default_sensors``. A sensor may be given as a plain dict.
        flatten: Whether to give one float32 vector, in list order, with uint8 images as 0..1.
        scene: An adapter, for spatial sensors to use in place of ``env.unwrapped.scene``.
        overlay: Whether rendering draws the sensors.
    """

    _suite: SensorSuite

    def __init__(
        self,
        env: gym.Env[Any, Any],
        sensors: Sensors | None = None,
        *,
        flatten: bool = False,
        scene: SceneSource = None,
        overlay: bool = True,
    ) -> None:
        check_kind(env, gym.Env)
        if scene is getattr(env.unwrapped, "scene", None):
            scene = None  # An env that is rebuilt from its spec must read its own scene.
        self._suite = SensorSuite(sensors, env=env, flatten=flatten, scene=scene)
        self._rendering = Rendering(env, [self._suite], overlay)
        gym.utils.RecordConstructorArgs.__init__(
            self,
            sensors=to_record(sensors),
            flatten=bool(flatten),
            scene=to_record(scene),
            overlay=bool(overlay),
            _disable_deepcopy=True,
        )
        gym.ObservationWrapper.__init__(self, env)
        self.observation_space = self._suite.observation_space

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[Any, dict[str, Any]]:
        rendering = self._rendering
        if rendering.human:
            rendering.mute()
        rendering.shown[0][:] = False
        obs, info = self.env.reset(seed=seed, options=options)
        reading = self._suite.reset(obs, info, seed=seed)
        rendering.shown[0][:] = True
        if rendering.human:
            rendering.show()
        return reading, info

    def step(self, action: Any) -> tuple[Any, SupportsFloat, bool, bool, dict[str, Any]]:
        rendering = self._rendering
        if rendering.human:
            rendering.mute()
        taken = action if type(action) is int else snapshot(action)
        obs, reward, terminated, truncated, info = self.env.step(action)
        reading = self._suite.step(obs, taken, reward, info)
        if rendering.human:
            rendering.show()
        return reading, reward, terminated, truncated, info

    def observation(self, observation: Any = None) -> Any:
        """The current observation again. Only `step` and `reset` read the env and advance time."""
        return self._suite.read()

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
        advice = "For PettingZoo, use parallel_env() and sensorgym.wrappers.parallel."
    elif hasattr(env, "possible_agents"):
        advice = "For a PettingZoo env, use sensorgym.wrappers.parallel.SensorObservation."
    else:
        advice = "Pass the env first, as in SensorObservation(gym.make(id), sensors)."
    raise TypeError(
        f"env must be of type {expected.__name__}, found {type(env).__name__}. {advice}"
    )

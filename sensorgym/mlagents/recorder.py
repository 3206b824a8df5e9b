"""`RecordDemonstration`: a wrapper that records an agent to a ``.demo`` file."""

import os
from typing import Any, SupportsFloat

import gymnasium as gym

from sensorgym._base import checks
from sensorgym._base.layers import find_layer
from sensorgym._base.safe_writes import FilePath
from sensorgym.mlagents.demo.writer import DemoWriter
from sensorgym.mlagents.wire.actions import ActionSpec
from sensorgym.mlagents.wire.arrays import as_array
from sensorgym.mlagents.wire.masks import MASK, MaskFinder
from sensorgym.mlagents.wire.messages import messages
from sensorgym.mlagents.wire.sensors import SensorsEncoder
from sensorgym.wrappers import SensorObservation

_OWNER = "RecordDemonstration"


class RecordDemonstration(gym.Wrapper[Any, Any, Any, Any], gym.utils.RecordConstructorArgs):
    """Writes what an agent sees, does and earns to a ``.demo`` file, for Unity's trainer.

    Sensors are recorded in Unity's order, which is by name. After Ctrl-C or a killed process,
    finished episodes can be read; `close` also keeps an unfinished one. A reset during an
    episode marks it as truncated. ``info["action_mask"]`` is recorded where it has a flag for
    each discrete option, or else a sensor of that name. A file that exists is replaced only once
    an episode has ended. If none does, a warning says where the steps are kept.

    Args:
        env: An env that is wrapped in `SensorObservation`.
        path: The file to write. Unity wants its name to end in ``.demo``.
        overwrite: Whether to replace a file that exists.
        png: Whether to compress uint8 images and one-hot grids as PNG, which loses nothing.
        channels_first: True for the image shapes of Unity's package 3.0 and later (Python 1.0),
            False for those before.
        rescale: Whether Unity's trainer gets continuous actions as −1..1 of their bounds, which is
            how it has them under `serve`. `read_demo` gives them as the env took them either way.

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
        rescale: bool = True,
    ) -> None:
        options = {"overwrite": overwrite, "png": png, "channels_first": channels_first}
        for field, value in options.items():
            checks.flag(_OWNER, field, value)
        if not checks.flag(_OWNER, "rescale", rescale):  # Omitted if on, as in old EnvSpecs.
            options["rescale"] = False
        options["overwrite"] = False  # An env rebuilt from its EnvSpec must not replace the file.
        gym.utils.RecordConstructorArgs.__init__(self, path=os.fspath(path), **options)
        wrapper = _sensor_wrapper(env)
        gym.Wrapper.__init__(self, env)
        self._encoder = SensorsEncoder(wrapper.specs, wrapper.sensors, png, channels_first)
        self._actions = ActionSpec(env.action_space, rescale)
        self._masks = MaskFinder(self._actions, wrapper.specs, wrapper.sensors)
        env_spec = env.unwrapped.spec
        behavior = env_spec.name if env_spec else type(env.unwrapped).__name__
        self._writer = DemoWriter(path, overwrite, behavior, self._actions)
        self._first_record: Any = None  # It is written only once the episode has a step.
        self._episode, self._running, self._closed = 0, False, False

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[Any, dict[str, Any]]:
        if self._closed:
            raise RuntimeError(f"{_OWNER} is closed")
        self._running = False
        self._writer.truncate_episode()
        obs, info = self.env.reset(seed=seed, options=options)
        self._episode += 1
        actions = self._actions
        self._first_record = self._record(
            obs, info, bytes(4 * actions.continuous), [0] * len(actions.branches)
        )
        self._running = True
        return obs, info

    def step(self, action: Any) -> tuple[Any, SupportsFloat, bool, bool, dict[str, Any]]:
        if not self._running:
            raise RuntimeError(f"{_OWNER}: no episode is running. Call reset() before step().")
        floats, choices = self._actions.split(action)
        self._running = False  # A step that fails leaves a gap, so its episode cannot go on.
        obs, reward, terminated, truncated, info = self.env.step(action)
        record = self._record(obs, info, floats, choices)
        value = float(as_array(reward, "the reward").item())
        record.agent_info.reward = checks.number(_OWNER, "the reward", value)
        record.agent_info.done = bool(terminated or truncated)
        record.agent_info.max_step_reached = bool(truncated and not terminated)
        if self._first_record is not None:
            self._writer.write(self._first_record)
            self._first_record = None
        self._writer.write(record)
        self._running = not (terminated or truncated)
        return obs, reward, terminated, truncated, info

    def close(self) -> None:
        self._running, self._closed = False, True
        try:
            self._writer.close()
        finally:
            super().close()

    def _record(self, obs: Any, info: dict[str, Any], floats: bytes, choices: list[int]) -> Any:
        record = messages().Pair()
        record.action_info.continuous_actions = scaled = floats and self._actions.to_unity(floats)
        if scaled != floats:
            record.action_info.unscaled_actions = floats
        record.action_info.discrete_actions.extend(choices)
        record.agent_info.id = self._episode
        record.agent_info.observations.extend(self._encoder.encode(obs)[0])
        with checks.naming(_OWNER):
            allowed = self._masks.allowed(self._info_mask(info), self._masks.sensor_reading(obs))
        if allowed is not None:
            record.agent_info.action_mask = (~allowed).tobytes()
        return record

    def _info_mask(self, info: dict[str, Any]) -> Any:
        try:
            return self._actions.parse_mask(info[MASK]) if MASK in info else None
        except (TypeError, ValueError):  # The key may mean something else to this env.
            return None


def _sensor_wrapper(env: Any) -> SensorObservation:
    """The wrapper whose specs describe the env's observations."""
    if not isinstance(env, gym.Env):
        raise TypeError(f"{_OWNER} records a single gymnasium.Env, found {type(env).__name__}")
    inner = find_layer(env, SensorObservation)
    if inner is None:
        raise TypeError(
            f"{_OWNER} needs sensors, and {env} has none. Wrap it first, as in "
            "SensorObservation(env, [VectorSensor()])."
        )
    if env.observation_space != inner.observation_space:
        raise ValueError(
            f"{_OWNER} records what the sensors give, {inner.observation_space}, found "
            f"{env.observation_space}. Put it directly around SensorObservation."
        )
    return inner

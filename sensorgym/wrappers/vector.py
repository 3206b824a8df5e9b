"""`SensorObservation` for vector envs."""

import warnings
from collections.abc import Mapping
from typing import Any

import numpy as np
from gymnasium.vector import AsyncVectorEnv, AutoresetMode, SyncVectorEnv, VectorEnv, VectorWrapper
from gymnasium.vector.utils import batch_space, concatenate, create_empty_array

from sensorgym import _checks
from sensorgym._feed import ADVANCE, HOLD, RESET, VectorFeed, row_of, snapshot
from sensorgym._kernels import Array, runner
from sensorgym._random import row_seeds
from sensorgym.sensors.suite import SceneSource, Sensors, Suite
from sensorgym.wrappers.face import SuiteFace
from sensorgym.wrappers.rendering import Rendering
from sensorgym.wrappers.single import check_kind

__all__ = ["SensorObservation"]

_OWNER = "SensorObservation"


class SensorObservation(SuiteFace, VectorWrapper):  # type: ignore[type-arg, unused-ignore]
    """Gives exactly what a vector of wrapped envs gives, with all rows read at once.

    ``env.`` paths, scenes and ``default_sensors`` need a native vector env, not Sync or Async.
    ``sensors``, ``flatten``, ``scene`` and ``overlay`` are as for a single env.

    Args:
        autoreset_mode: By default the env's. SAME_STEP over an env whose mode is DISABLED makes
            the wrapper reset finished rows itself, after it has read their last state.
        threads: How many threads share the rows. The results do not depend on it.
    """

    def __init__(
        self,
        env: Any,
        sensors: Sensors | None = None,
        *,
        flatten: bool = False,
        scene: SceneSource = None,
        overlay: bool = True,
        autoreset_mode: AutoresetMode | str | None = None,
        threads: int = 1,
    ) -> None:
        check_kind(env, VectorEnv)
        super().__init__(env)
        self._inner_mode = _mode_of(env)
        self.autoreset_mode = check_mode(_OWNER, autoreset_mode or self._inner_mode)
        own_resets = (AutoresetMode.DISABLED, AutoresetMode.SAME_STEP)
        if (
            self._inner_mode != self.autoreset_mode
            and (self._inner_mode, self.autoreset_mode) != own_resets
        ):
            raise ValueError(
                f"{_OWNER}: autoreset_mode must be the env's, {self._inner_mode.name}, found "
                f"{self.autoreset_mode.name}. For SAME_STEP, make the env with DISABLED."
            )
        feed = self._feed = VectorFeed(env)
        feed.run = runner(_checks.count(_OWNER, "threads", threads))
        if self._inner_mode == AutoresetMode.SAME_STEP:
            feed.refusals["env"] = feed.refusals["render"] = (
                "a SAME_STEP env has already reset when it returns. Make the env with "
                "autoreset_mode=DISABLED, and give the wrapper autoreset_mode=SAME_STEP."
            )
        if isinstance(env.unwrapped, SyncVectorEnv | AsyncVectorEnv):
            feed.refusals["env"] = (
                f"{type(env.unwrapped).__name__} is not a native vector env. "
                "Wrap each sub-env in sensorgym.wrappers.SensorObservation instead."
            )
        self._suite = Suite(feed, sensors, flatten, scene)
        self._rendering = Rendering(env, [self._suite], overlay)
        self.single_observation_space = self._suite.observation_space
        self.observation_space = batch_space(self.single_observation_space, env.num_envs)
        self.metadata = {**env.metadata, "autoreset_mode": self.autoreset_mode}
        self._due = np.zeros(env.num_envs, bool)  # the rows that the next step resets
        self._composite_actions = env.single_action_space.shape is None
        self._running = False

    def reset(self, *, seed: Any = None, options: dict[str, Any] | None = None) -> Any:
        rows = self._rows_to_reset(options)
        seeds = row_seeds(seed, self.num_envs)
        if self._rendering.human:
            self._rendering.mute()
        # Sync and Async pop the mask from the dict that they are given.
        obs, info = self.env.reset(seed=seed, options=options and dict(options))
        self._due[rows] = False
        self._update(np.where(rows, RESET, HOLD), obs, info, None if seed is None else seeds)
        self._running = self._rendering.shown[0][:] = True
        return self._observe(), info

    def step(self, actions: Any) -> Any:
        if not self._running:
            raise RuntimeError("call reset() before step()")
        if self._rendering.human:
            self._rendering.mute()
        batch = self._feed.batch
        batch.action = snapshot(actions) if self._composite_actions else np.array(actions)
        obs, rewards, terminated, truncated, info = self.env.step(actions)
        batch.reward = rewards
        done = np.logical_or(terminated, truncated)
        if self.autoreset_mode == AutoresetMode.NEXT_STEP:
            mode, self._due = self._due.view(np.int8) + np.int8(ADVANCE), done
            self._update(mode, obs, info)
        elif self.autoreset_mode == AutoresetMode.DISABLED or not done.any():
            self._update(ADVANCE, obs, info)
        elif self._inner_mode == AutoresetMode.SAME_STEP:
            self._update(
                np.where(done, ADVANCE, HOLD),
                self._final_batch(info, done),
                info.get("final_info", {}),
            )
            final = self._final_observations(done)
            self._update(np.where(done, RESET, ADVANCE), obs, info)
            info = {**info, "final_obs": final}
        else:
            self._update(ADVANCE, obs, info)
            rewards, terminated, truncated = rewards.copy(), terminated.copy(), truncated.copy()
            info = self._reset_finished(done, info)
        return self._observe(), rewards, terminated, truncated, info

    def close(self, **kwargs: Any) -> None:
        self._rendering.close()
        super().close(**kwargs)

    def __del__(self) -> None:
        """Leave the env open. Gymnasium 1.2 would close it, even after a wrap that failed."""

    def _rows_to_reset(self, options: dict[str, Any] | None) -> Array:
        everyone = np.ones(self.num_envs, bool)
        mask = np.array((options or {}).get("reset_mask", everyone))
        if mask.shape != everyone.shape or mask.dtype != bool:
            raise ValueError(
                f"{_OWNER}: reset_mask must be {self.num_envs} booleans, "
                f"found shape {mask.shape} and dtype {mask.dtype}"
            )
        if not mask.all():
            if not self._running:
                raise RuntimeError("reset all rows once before a reset with reset_mask")
            if type(self.unwrapped).__name__ == "CartPoleVectorEnv":
                warnings.warn("CartPoleVectorEnv ignores reset_mask: all rows reset", stacklevel=3)
                return everyone
        return mask

    def _update(self, mode: Any, obs: Any, info: Any, seeds: Any = None) -> None:
        feed = self._feed
        feed.batch.obs, feed.batch.info, feed.seeds = obs, info, seeds
        feed.set_modes(mode)
        self._suite._update()

    def _observe(self) -> Any:
        if self._rendering.human:
            self._rendering.show()
        return self._suite._read(slice(None))

    def _final_batch(self, info: dict[str, Any], done: Array) -> Any:
        """The inner env's last observations as a batch. The other rows are filler."""
        space, final = self.env.single_observation_space, info["final_obs"]
        rows = final[np.where(done, np.arange(len(done)), done.argmax())]
        batch: Any = create_empty_array(space, len(done))
        return concatenate(space, list(rows), batch)

    def _final_observations(self, done: Array) -> Array:
        rows = np.flatnonzero(done)
        batch, final = self._suite._read(rows), np.full(len(done), None)
        for i, row in enumerate(rows):
            final[row] = row_of(self.single_observation_space, batch, i)
        return final

    def _reset_finished(self, done: Array, info: dict[str, Any]) -> dict[str, Any]:
        """Reset these rows, and return the info that a SAME_STEP env would have given."""
        final = {"final_obs": self._final_observations(done), "_final_obs": done.copy()}
        final |= {"final_info": _select(info, done), "_final_info": done.copy()}  # type: ignore[dict-item]
        info = _select(info, ~done)
        obs, fresh = self.env.reset(options={"reset_mask": done.copy()})
        self._update(np.where(done, RESET, HOLD), obs, fresh)
        return _join(info, _select(fresh, done)) | final


def check_mode(owner: str, mode: AutoresetMode | str) -> AutoresetMode:
    """An autoreset mode, or its value."""
    value = mode.value if isinstance(mode, AutoresetMode) else mode
    return AutoresetMode(
        _checks.choice(owner, "autoreset_mode", value, [m.value for m in AutoresetMode])
    )


def _mode_of(env: Any) -> AutoresetMode:
    """Prefer the attribute: in Gymnasium 1.2, vector envs of one class share their metadata."""
    layer = env
    while not hasattr(layer, "autoreset_mode") and isinstance(layer, VectorWrapper):
        layer = layer.env
    listed = env.metadata.get("autoreset_mode", AutoresetMode.NEXT_STEP)
    return AutoresetMode(getattr(layer, "autoreset_mode", listed))


def _select(info: Mapping[str, Any], rows: Array) -> dict[str, Any]:
    """A copy of a vector env's info, in which only these rows have entries."""
    selected: dict[str, Any] = {}
    for key, value in info.items():
        has = info.get(f"_{key}", True) & rows
        if (str(key).startswith("_") and key[1:] in info) or not has.any():
            continue
        if isinstance(value, Mapping):
            value = _select(value, has)
        elif isinstance(value, np.ndarray) and value.shape[:1] == rows.shape:
            value = value.copy()
            value[~has] = None if value.dtype == object else 0
        selected[key], selected[f"_{key}"] = value, has
    return selected


def _join(first: dict[str, Any], second: dict[str, Any]) -> dict[str, Any]:
    """Two results of `_select` for different rows, as one."""
    joined = second | first
    for key, value in second.items():
        if key in first and f"_{key}" in second:
            has = second[f"_{key}"]
            joined[f"_{key}"] = first[f"_{key}"] | has
            if isinstance(value, Mapping):
                joined[key] = _join(first[key], dict(value))
            elif isinstance(value, np.ndarray) and value.shape[:1] == has.shape:
                joined[key][has] = value[has]
    return joined

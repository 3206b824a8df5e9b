"""`SensorObservation` for vector envs."""

import warnings
from typing import Any

import numpy as np
from gymnasium.vector import AsyncVectorEnv, AutoresetMode, SyncVectorEnv, VectorEnv, VectorWrapper
from gymnasium.vector.utils import batch_space
from gymnasium.wrappers.vector import NormalizeReward, RecordEpisodeStatistics

from sensorgym._base import checks
from sensorgym._base.array_conversion import to_numpy
from sensorgym._base.arrays import Array
from sensorgym._base.devices import is_tensor, to_host
from sensorgym._base.layers import layers
from sensorgym._base.threads import runner
from sensorgym._base.warnings import SensorWarning
from sensorgym.core.sensor_api import SensorAPI
from sensorgym.core.statistics import StatisticsSource
from sensorgym.core.suite import SensorSource, Suite
from sensorgym.core.world_access import SceneSource
from sensorgym.scene.rosters import roster_of
from sensorgym.sources.info_casts import InfoCasts
from sensorgym.sources.paths import PathError
from sensorgym.sources.roster import Roster
from sensorgym.sources.step_inputs import ADVANCE, HOLD, RESET, snapshot
from sensorgym.sources.vector_inputs import VectorInputs
from sensorgym.sources.vector_rows import row_of
from sensorgym.wrappers import infos
from sensorgym.wrappers.autoreset import (
    WatchedOptions,
    check_declared_mode,
    is_ale,
    is_cartpole,
    modes_of,
)
from sensorgym.wrappers.device_suite import DeviceSuite, device_suite
from sensorgym.wrappers.equality import equal
from sensorgym.wrappers.outer_settings import refuse_outer_settings
from sensorgym.wrappers.rendering import Rendering
from sensorgym.wrappers.row_space import row_space, with_single_spaces
from sensorgym.wrappers.single import check_kind

__all__ = ["SensorObservation"]

_OWNER = "SensorObservation"
_ALREADY_RESET = (
    "a SAME_STEP env has already reset when it returns. Make the env with autoreset_mode=DISABLED, "
    "and give the wrapper autoreset_mode=SAME_STEP. If it has no such mode, use NEXT_STEP."
)
# What Gymnasium's wrappers keep for each row, and clear for all rows when only some reset.
_TALLIES: dict[type, tuple[str, ...]] = {
    NormalizeReward: ("accumulated_reward",),
    RecordEpisodeStatistics: (
        "episode_start_times",
        "episode_returns",
        "episode_lengths",
        "prev_dones",
    ),
}


class SensorObservation(SensorAPI, VectorWrapper):  # type: ignore[type-arg, unused-ignore]
    """Gives exactly what a vector of wrapped envs gives, with all rows read at once.

    ``env.`` paths, scenes and ``default_sensors`` need a native vector env, not Sync or Async.
    If a native env's scene has w worlds and a observers, and ``num_envs`` is w × a, then row
    ``world * a + agent`` is that agent, and a world reads as a PettingZoo env does.
    The arguments that are not listed here are as for a single env.

    Args:
        autoreset_mode: By default the env's. For an env that declares none, give the one that it
            has. SAME_STEP over an env whose mode is DISABLED makes the wrapper reset finished rows
            itself, after it has read their last state.
        threads: How many threads share the rows. The results do not depend on it.
        as_numpy: By default, the tensors of torch or JAX stay on an accelerator, where the sensors
            then run, and those on the CPU become NumPy arrays. With False they always stay. With
            True, all that the env gives is copied to NumPy, which every sensor can read.

    Examples:
        >>> import gymnasium as gym
        >>> from sensorgym.sensors import LidarSensor
        >>> from sensorgym.wrappers import vector
        >>> envs = gym.make_vec("sensorgym/FoodCollector-v0", 64)
        >>> envs = vector.SensorObservation(envs, LidarSensor(16, length=20))
        >>> envs.single_observation_space
        Box(0.0, 1.0, (16,), float32)
        >>> envs.reset(seed=0)[0].shape
        (64, 16)
    """

    def __init__(
        self,
        env: Any,
        sensors: SensorSource = None,
        *,
        flatten: bool = False,
        scene: SceneSource = None,
        overlay: bool = True,
        autoreset_mode: AutoresetMode | str | None = None,
        threads: int = 1,
        corruption: bool = True,
        statistics: StatisticsSource | None = None,
        learn_statistics: bool = False,
        as_numpy: bool | None = None,
    ) -> None:
        check_kind(env, VectorEnv)
        self._as_numpy = as_numpy if as_numpy is None else checks.flag(_OWNER, "as_numpy", as_numpy)
        self._device: DeviceSuite | None = None  # The first reset tells whether there is one.
        env = with_single_spaces(env)
        super().__init__(env)
        self._inner_mode, self.autoreset_mode = modes_of(env, autoreset_mode)
        is_native = self._is_native = not isinstance(env.unwrapped, SyncVectorEnv | AsyncVectorEnv)
        roster = roster_of(env.unwrapped, scene) if is_native else Roster(env.num_envs)
        inputs = self._inputs = VectorInputs(env, roster)
        inputs.copies_tensors = bool(self._as_numpy)
        self._has_teams = len(roster.names) > 1
        inputs.spaces["obs"] = row_space(
            inputs.spaces["obs"], getattr(env, "observation_space", None)
        )
        inputs.run = runner(checks.count(_OWNER, "threads", threads))
        if self._inner_mode == AutoresetMode.SAME_STEP:
            roots = ("env", "render", "info") if is_ale(env) else ("env", "render")
            inputs.refusals |= dict.fromkeys(roots, _ALREADY_RESET)
        if not is_native:
            inputs.refusals["env"] = (
                f"{type(env.unwrapped).__name__} is not a native vector env. "
                "Wrap each sub-env in sensorgym.wrappers.SensorObservation instead."
            )
        self._suite = Suite(inputs, sensors, flatten, scene)
        if self._inner_mode == AutoresetMode.SAME_STEP:
            for stage in (it for it in self._suite.stages if it.worlds):
                raise stage.batch.error(f"it reads a scene, but {_ALREADY_RESET}")
        self._casts = None if is_native else InfoCasts()
        self._set_suites([self._suite], corruption, statistics, learn_statistics)
        self._rendering = Rendering(env, self._suites, overlay)
        self.single_observation_space = self._suite.observation_space
        self.observation_space = batch_space(self.single_observation_space, env.num_envs)
        self.metadata = {**env.metadata, "autoreset_mode": self.autoreset_mode}
        self._due = np.zeros(env.num_envs, bool)  # the rows that the next step resets
        self._reads_mask = not is_native  # whether the env is known to look at reset_mask
        self._composite_actions = env.single_action_space.shape is None

    def reset(self, *, seed: Any = None, options: dict[str, Any] | None = None) -> Any:
        rows = self._rows_to_reset(options)
        roster = self._inputs.roster
        seeds = [own for own in roster.world_seeds(seed) for _ in roster.names]
        if seed is not None and is_ale(self.env):  # It takes an array, for the rows that reset.
            seed = np.array([-1 if own is None else own for own in seeds])[rows]
        refuse_outer_settings(self._statistics, VectorWrapper)
        self._require_statistics()
        self._suite.invalidate()  # If the env or a sensor raises, the suite stays failed.
        rows, obs, info = self._reset_env(rows, seed, options)
        self._due[rows] = False
        self._device = self._device or device_suite(self._suite, obs, info, self._as_numpy)
        if self._device:
            self._device.restart(rows, seeds)
            if not any("info" in stage.roots for stage in self._suite.stages):
                self._casts = None  # To look for them, each info would be copied to the host.
        self._update(np.where(rows, RESET, HOLD), obs, info, None if seed is None else seeds)
        if self._device and rows.all():
            self._device.check()
        self._suite.start()
        self._suite.has_reading[:] = not self._device  # Overlays draw what NumPy has read.
        return self._observe(), info

    def step(self, actions: Any) -> Any:
        if not self._suite.running:
            raise self._suite.reset_needed("step()")
        given = to_host(actions) if self._as_numpy else actions
        self._inputs.batched_step.action = (
            snapshot(given)
            if self._composite_actions or (self._device and is_tensor(given))
            else np.array(to_numpy(given, "the actions"))
        )
        try:
            results = self._step(actions)
        except BaseException:
            self._suite.invalidate()
            raise
        return self._observe(), *results

    def render(self) -> Any:
        """What the env renders, with the sensors drawn if ``overlay`` is on."""
        return self._rendering.render()

    def close(self, **kwargs: Any) -> None:
        self._rendering.close()
        super().close(**kwargs)

    def __del__(self) -> None:
        """Leave the env open. Gymnasium 1.2 would close it, even after a wrap that failed."""

    def _step(self, actions: Any) -> tuple[Any, Any, Any, Any]:
        """Step the env and the sensors, and return all that `step` does but the observation."""
        results = self._rendering.muted(self.env.step)(actions)
        obs, rewards, terminated, truncated, info = to_host(results) if self._as_numpy else results
        if self._device:
            self._inputs.batched_step.reward = rewards
            done = self._device.flags(terminated, truncated)
            if self._step_on_device(self._device, obs, done, info):
                return rewards, terminated, truncated, info
            done = to_host(done)
        else:
            self._inputs.batched_step.reward = to_numpy(rewards, "the rewards")
            flags = to_numpy(terminated, "terminated"), to_numpy(truncated, "truncated")
            done = np.logical_or(*flags)
        any_done = bool(done.any())
        if self._has_teams and any_done:
            self._inputs.roster.whole_worlds(done, f"{_OWNER}: whether the episode has ended")
        if self._is_native and any_done:
            check_declared_mode(self._inner_mode, info)
        if self.autoreset_mode == AutoresetMode.NEXT_STEP:
            mode, self._due = self._due.view(np.int8) + np.int8(ADVANCE), done
            self._update(mode, obs, info, done=any_done and done)
        elif self.autoreset_mode == AutoresetMode.DISABLED or not any_done:
            self._update(ADVANCE, obs, info, done=any_done and done)
        elif self._inner_mode == AutoresetMode.SAME_STEP:
            info = self._follow_resets(done, obs, info)
        else:
            self._update(ADVANCE, obs, info, done=done)
            rewards, terminated, truncated = map(snapshot, (rewards, terminated, truncated))
            info = self._reset_finished(done, info)
        return rewards, terminated, truncated, info

    def _step_on_device(self, device: DeviceSuite, obs: Any, done: Any, info: Any) -> bool:
        """Read a step without asking which rows have ended. False if the wrapper has to know."""
        mode = self.autoreset_mode
        if mode != self._inner_mode or self._casts:
            return False
        if infos.final_key(info):
            check_declared_mode(mode, info)
            return False
        self._inputs.take(obs, info, {}, None)
        if mode == AutoresetMode.NEXT_STEP:
            began, device.due = device.due, done
        else:
            began = done if mode == AutoresetMode.SAME_STEP else device.flags()
        device.update(began)
        return True

    def _reset_env(self, rows: Array, seed: Any, options: dict[str, Any] | None) -> Any:
        """Reset these rows of the env, and keep its wrappers' tallies of the other rows.

        Returns the rows that the env did reset, then its observation and its info.
        """
        is_watched = not (rows.all() or self._reads_mask)
        others = self._others(self._inputs.batched_step.obs, rows) if is_watched else None
        if options is not None:
            options = WatchedOptions(options) if is_watched else dict(options)  # An env may pop.
            if "reset_mask" in options and (not self._is_native or is_ale(self.env)):
                options["reset_mask"] = rows.copy()  # These envs accept only a NumPy array.
        tallies = [
            (layer, name, getattr(layer, name)[~rows])
            for layer in (() if rows.all() else layers(self.env))
            for kind, names in _TALLIES.items()
            if isinstance(layer, kind)
            for name in names
        ]
        result = self._rendering.muted(self.env.reset)(seed=seed, options=options)
        result = to_host(result) if self._as_numpy else result
        was_read = isinstance(options, WatchedOptions) and options.mask_was_read
        if was_read and not is_cartpole(self.env):  # Its subclasses may only pass the mask on.
            self._reads_mask = True
        elif is_watched and not equal(others, self._others(result[0], rows)):
            problem = f"{type(self.unwrapped).__name__} ignores reset_mask: all rows reset"
            if self.autoreset_mode != AutoresetMode.NEXT_STEP:
                raise ValueError(
                    f"{_OWNER}: {problem}, which cut the other rows' episodes short. In "
                    f"{self.autoreset_mode.name} mode, the env must follow options['reset_mask']."
                )
            warnings.warn(problem, SensorWarning, stacklevel=3)
            return np.ones_like(rows), *result
        for layer, name, kept in tallies:
            getattr(layer, name)[~rows] = kept
        return rows, *result

    def _others(self, obs: Any, rows: Array) -> list[Any]:
        """Copies of the env's observations, for the rows that are not among these."""
        space, obs = self._inputs.spaces["obs"], to_host(obs)
        return [snapshot(row_of(space, obs, row)) for row in np.flatnonzero(~rows).tolist()]

    def _rows_to_reset(self, options: dict[str, Any] | None) -> Array:
        everyone = np.ones(self.num_envs, bool)
        mask = np.array(
            to_numpy(to_host((options or {}).get("reset_mask", everyone)), "reset_mask")
        )
        if mask.shape != everyone.shape or mask.dtype != bool:
            raise ValueError(
                f"{_OWNER}: reset_mask must be {self.num_envs} booleans, "
                f"found shape {mask.shape} and dtype {mask.dtype}"
            )
        if not mask.all():
            self._inputs.roster.whole_worlds(mask, f"{_OWNER}: reset_mask")
            if not self._suite.running:
                raise self._suite.reset_needed("a reset with reset_mask, to reset all rows once")
        return mask

    def _update(self, mode: Any, obs: Any, info: Any, seeds: Any = None, done: Any = False) -> None:
        inputs = self._inputs
        inputs.set_modes(mode)
        casts = {}
        if self._casts:
            casts = self._casts.find(
                to_host(info) if self._device else info, inputs.mode == ADVANCE
            )
        inputs.take(obs, info, casts, seeds)
        if self._device:
            self._device.update_by_mode(inputs.mode)
        else:
            self._suite.update(done)

    def _observe(self) -> Any:
        if self._rendering.each_step:
            self._rendering.show()
        return self._device.read() if self._device else self._suite.read(slice(None))

    def _follow_resets(self, done: Array, obs: Any, info: Any) -> Any:
        """Read a step in which the env has reset these rows, and return its info."""
        rows, given = infos.final_rows(info, done), info
        if rows.any():
            last = infos.final_step(info, rows, self._inputs.spaces["obs"])
            try:
                self._update(np.where(rows, ADVANCE, HOLD), *last)
            except (PathError, KeyError) as error:
                error.add_note(
                    "At an episode's last step, sensors read the env's final_obs and final_info."
                )
                raise
            info = infos.with_final_obs(info, self._final_observations(rows), rows)
        self._update(np.where(done, RESET, ADVANCE), obs, given)
        return info

    def _final_observations(self, done: Array) -> Array:
        rows = np.flatnonzero(done)
        batch = self._device.read() if self._device else self._suite.read(rows)
        final = np.full(len(done), None)
        for i, row in enumerate(rows.tolist()):
            final[row] = row_of(self.single_observation_space, batch, row if self._device else i)
        return final

    def _reset_finished(self, done: Array, info: Any) -> Any:
        """Reset these rows, and return the info that a SAME_STEP env would have given."""
        final, info = self._final_observations(done), infos.ended(info, done)
        _, obs, fresh = self._reset_env(done, None, {"reset_mask": done.copy()})
        self._update(np.where(done, RESET, HOLD), obs, fresh)
        return infos.with_final_obs(infos.restarted(info, fresh, done), final, done)

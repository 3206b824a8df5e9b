"""For Stable-Baselines3: a ``VecEnv`` over a Gymnasium vector env, and `SyncStatistics`."""

import copy
from collections.abc import Iterable, Mapping
from typing import TYPE_CHECKING, Any

import numpy as np
from gymnasium.vector import AsyncVectorEnv, AutoresetMode, SyncVectorEnv

from sensorgym._base.array_conversion import to_numpy
from sensorgym._base.devices import is_tensor, leaves
from sensorgym._base.extras import require
from sensorgym.core.statistics import Statistics, StatisticsSource
from sensorgym.sources.vector_rows import info_rows, row_of
from sensorgym.wrappers import vector
from sensorgym.wrappers.chain import find_suites, owner_of_attribute
from sensorgym.wrappers.equality import equal
from sensorgym.wrappers.infos import FINAL_KEYS
from sensorgym.wrappers.sb3_statistics import SyncStatistics

__all__ = ["SB3VecEnv", "SyncStatistics"]

require("stable_baselines3", "sb3")
if TYPE_CHECKING:
    VecEnv = object
else:
    from stable_baselines3.common.vec_env import VecEnv

# These attributes are read from the wrapper, even where there are sub-envs.
_OF_THE_WRAPPER = (
    *("observation_space", "action_space", "render_mode", "render"),
    *("sensors", "specs", "statistics", "load_statistics", "describe", "explain", "corruption"),
    *("flat_labels", "slices"),
)


class SB3VecEnv(VecEnv):
    """Lets Stable-Baselines3 train on a wrapped vector env, a native batch included.

    Over Sync and Async envs, attributes and methods are those of each sub-env. On a native env,
    an attribute, or the result of a method without arguments (``action_masks``), is split if it
    has one row per env; a pair of numbers is always given whole, as it may be a point. A method
    with arguments (``compute_reward``) is called once. `env_is_wrapped` sees only the sub-envs of a
    Sync env.

    Args:
        env: A vector `SensorObservation` whose ``autoreset_mode`` is SAME_STEP.
    """

    _seeds: list[int | None]
    _options: list[dict[str, Any]]
    metadata: dict[str, Any]
    reset_infos: list[dict[str, Any]]

    def __init__(self, env: vector.SensorObservation) -> None:
        mode = getattr(env, "autoreset_mode", None)
        if mode != AutoresetMode.SAME_STEP:
            raise ValueError(
                "SB3VecEnv: env must be a sensorgym.wrappers.vector.SensorObservation in SAME_STEP "
                f"mode, found {type(env).__name__} in {getattr(mode, 'name', 'no')} mode. Make the "
                "vector env with autoreset_mode=DISABLED, and give the wrapper SAME_STEP."
            )
        self.env = env
        self._native = not isinstance(env.unwrapped, SyncVectorEnv | AsyncVectorEnv)
        self._actions: Any = None
        super().__init__(env.num_envs, env.single_observation_space, env.single_action_space)  # type: ignore[call-arg]
        self.metadata = env.metadata | self.metadata  # VecVideoRecorder reads render_fps.

    @property
    def statistics(self) -> Statistics:
        """The wrapper's statistics. Assigning to it is as for the wrapper."""
        found: Statistics = self.get_attr("statistics")[0]
        return found

    @statistics.setter
    def statistics(self, source: StatisticsSource) -> None:
        self.set_attr("statistics", source)

    def reset(self) -> Any:
        seeds, options = self._seeds, self._options
        seed: Any = seeds[0]
        if seed is None or seeds != list(range(seed, seed + len(seeds))):
            seed = seeds if any(own is not None for own in seeds) else None
        # A vector env takes one dict of options, so each different one needs a reset of its rows.
        # The first reset must be of all rows. Rows without options go first, as options may last.
        done = np.zeros(len(seeds), bool)
        for row in sorted(self._rows(None), key=lambda row: bool(options[row])):
            if not done[row]:
                rows = np.array([equal(other, options[row]) for other in options])
                needs_mask = not rows.all() and (done.any() or find_suites(self.env)[0].running)
                own = {**options[row], "reset_mask": rows} if needs_mask else options[row]
                obs, info = self.env.reset(seed=seed, options=own or None)
                infos, done = info_rows(info, len(seeds)), done | rows
                for i in np.flatnonzero(rows).tolist():
                    self.reset_infos[i] = infos[i]
        if any(map(is_tensor, leaves(obs))):
            raise TypeError(
                "SB3VecEnv: Stable-Baselines3 takes NumPy arrays, found the env's own tensors. "
                "Give SensorObservation as_numpy=True."
            )
        self._seeds, self._options = [None] * len(seeds), [{} for _ in seeds]
        return obs

    def step_async(self, actions: Any) -> None:
        self._actions = actions

    def step_wait(self) -> Any:
        obs, *results, info = self.env.step(self._actions)
        rewards, terminated, truncated = (
            np.asarray(to_numpy(values, "the rewards and flags"), dtype)
            for values, dtype in zip(results, (np.float32, bool, bool), strict=True)
        )
        infos, done = info_rows(info, len(rewards)), terminated | truncated
        for row in np.flatnonzero(done).tolist():
            infos[row], self.reset_infos[row] = _last_and_first(infos[row])
        for own, timed_out in zip(infos, (truncated & ~terminated).tolist(), strict=True):
            own["TimeLimit.truncated"] = timed_out
        return obs, rewards.copy(), done, infos

    def close(self) -> None:
        self.env.close()

    def get_images(self) -> Any:
        return list(self.env.render())

    def has_attr(self, attr_name: str) -> bool:
        if self._is_shared(attr_name):
            return hasattr(owner_of_attribute(self.env, attr_name), attr_name)
        return all(self._call(self._rows(None), "has_wrapper_attr", attr_name))

    def get_attr(self, attr_name: str, indices: Any = None) -> list[Any]:
        rows = self._rows(indices)
        if not self._is_shared(attr_name):
            self._expect(rows, attr_name)
            return self._call(rows, "get_wrapper_attr", attr_name)
        if attr_name in ("observation_space", "action_space"):
            attr_name = f"single_{attr_name}"
        return self._spread(getattr(owner_of_attribute(self.env, attr_name), attr_name), rows)

    def set_attr(self, attr_name: str, value: Any, indices: Any = None) -> None:
        rows, holder = self._rows(indices), owner_of_attribute(self.env, attr_name)
        if not self._is_shared(attr_name):
            self._call(rows, "set_wrapper_attr", attr_name, value)
        elif self._has_rows(vars(holder).get(attr_name)):
            vars(holder)[attr_name][rows] = value
        elif self._has_rows(getattr(holder, attr_name, None)):  # A property may give a copy.
            values = copy.deepcopy(getattr(holder, attr_name))
            values[rows] = value
            setattr(holder, attr_name, values)
        elif set(rows) == set(self._rows(None)):
            setattr(holder, attr_name, value)
        else:
            raise ValueError(f"SB3VecEnv: all rows share {attr_name!r}, found indices={indices}")

    def env_method(
        self, method_name: str, *args: Any, indices: Any = None, **kwargs: Any
    ) -> list[Any]:
        rows = self._rows(indices)
        if method_name == "reset":
            return self._reset_rows(rows, *args, **kwargs)
        if method_name == "step":
            raise ValueError("SB3VecEnv: the sensors read all rows at once, so use step()")
        if method_name == "close" and isinstance(self.env.unwrapped, AsyncVectorEnv):
            raise ValueError("SB3VecEnv: an Async env closes all rows at once, so use close()")
        if not self._is_shared(method_name):
            self._expect(rows, method_name)
            return self._call(rows, method_name, *args, **kwargs)
        result = getattr(owner_of_attribute(self.env, method_name), method_name)(*args, **kwargs)
        if method_name == "render" and result is not None:
            return [result[row] for row in rows]
        return [result] * len(rows) if args or kwargs else self._spread(result, rows)

    def env_is_wrapped(self, wrapper_class: type, indices: Any = None) -> list[bool]:
        from stable_baselines3.common.env_util import is_wrapped

        envs = getattr(self.env.unwrapped, "envs", None) if not self._native else None
        return [bool(envs and is_wrapped(envs[row], wrapper_class)) for row in self._rows(indices)]

    def _reset_rows(
        self, rows: list[int], *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> list[Any]:
        """Reset these rows and their sensors, and return each one's observation and info."""
        if not rows:
            return []
        mask = np.isin(self._rows(None), rows)
        obs, info = self.env.reset(
            seed=None if seed is None else [seed] * len(mask),
            options=options if mask.all() else {**(options or {}), "reset_mask": mask},
        )
        infos = info_rows(info, len(mask))
        return [(row_of(self.env.single_observation_space, obs, row), infos[row]) for row in rows]

    def _rows(self, indices: Any) -> list[int]:
        every = list(range(self.env.num_envs))
        if indices is None:
            return every
        return [every[row] for row in (indices if isinstance(indices, Iterable) else [indices])]

    def _is_shared(self, name: str) -> bool:
        """Whether one object holds this attribute for all rows."""
        return self._native or name in _OF_THE_WRAPPER

    def _expect(self, rows: list[int], name: str) -> None:
        """Raise if a sub-env lacks an attribute. To get it anyway would end a worker's process."""
        if not all(self._call(rows, "has_wrapper_attr", name)):
            raise AttributeError(f"SB3VecEnv: the sub-envs have no attribute {name!r}")

    def _call(self, rows: list[int], name: str, /, *args: Any, **kwargs: Any) -> list[Any]:
        """Call a method of these sub-envs, and of no others."""
        inner: Any = self.env.unwrapped
        if isinstance(inner, SyncVectorEnv):
            return [inner.envs[row].get_wrapper_attr(name)(*args, **kwargs) for row in rows]
        if rows == self._rows(None):
            return list(inner.call(name, *args, **kwargs))
        results = []
        for row in rows:  # Async has no method that calls only some of its workers.
            inner.parent_pipes[row].send(("_call", (name, args, kwargs)))
            result, success = inner.parent_pipes[row].recv()
            inner._raise_if_errors([success] + [True] * (inner.num_envs - 1))
            results.append(result)
        return results

    def _has_rows(self, value: Any) -> bool:
        return hasattr(value, "__array__") and getattr(value, "shape", ())[:1] == (
            self.env.num_envs,
        )

    def _spread(self, value: Any, rows: list[int]) -> list[Any]:
        # With two envs, a pair may be a point that they share. Given whole, it loses nothing.
        if self._has_rows(value) and tuple(value.shape) != (2,):
            return [value[row] for row in rows]
        return [value] * len(rows)


def _last_and_first(info: dict[str, Any]) -> tuple[dict[str, Any], dict[str, Any]]:
    """Split a finished row's info into that of its last step and that of its reset.

    An env that has no ``final_info``, such as ALE's, gives only that of its reset.
    """
    first = {key: it for key, it in info.items() if key not in (*FINAL_KEYS, "final_info")}
    last = dict(info.get("final_info", {}))
    if isinstance(first.get("episode"), Mapping):
        last["episode"] = first.pop("episode")  # The vector RecordEpisodeStatistics put it there.
    if "final_obs" in info:
        last["terminal_observation"] = info["final_obs"]
    return last, first

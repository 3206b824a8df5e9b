"""A Stable-Baselines3 ``VecEnv`` over a Gymnasium vector env."""

from collections.abc import Iterable
from typing import TYPE_CHECKING, Any

import numpy as np
from gymnasium.vector import AsyncVectorEnv, AutoresetMode, SyncVectorEnv

from sensorgym._extras import require
from sensorgym._feed import info_rows
from sensorgym.wrappers import vector

__all__ = ["SB3VecEnv"]

require("stable_baselines3", "sb3")
if TYPE_CHECKING:
    VecEnv = object
else:
    from stable_baselines3.common.vec_env import VecEnv

# What the wrapper answers for, even where there are sub-envs.
_OF_THE_WRAPPER = (
    *("observation_space", "action_space", "render_mode", "render"),
    *("sensors", "specs", "statistics", "describe", "explain"),
)


class SB3VecEnv(VecEnv):
    """Lets Stable-Baselines3 train on a wrapped vector env, a native batch included.

    Over Sync and Async envs, attributes and methods are those of each sub-env. On a native env,
    an attribute, or the result of a method without arguments (``action_masks``), is split if it
    has one row per env. A method with arguments (``compute_reward``) is called once.
    `env_is_wrapped` sees only the sub-envs of a Sync env.

    Args:
        env: A vector `SensorObservation` whose ``autoreset_mode`` is SAME_STEP.
    """

    _seeds: list[int | None]
    _options: list[dict[str, Any]]
    metadata: dict[str, Any]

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

    def reset(self) -> Any:
        seeds, options = self._seeds, self._options
        if any(other != options[0] for other in options):
            raise ValueError("SB3VecEnv: a vector env takes one options dict for all its rows")
        seed: Any = seeds[0]
        if seed is not None and seeds != list(range(seed, seed + len(seeds))):
            seed = seeds
        obs, info = self.env.reset(seed=seed, options=options[0] or None)
        self.reset_infos = info_rows(info, len(seeds))
        self._seeds, self._options = [None] * len(seeds), [{} for _ in seeds]
        return obs

    def step_async(self, actions: Any) -> None:
        self._actions = actions

    def step_wait(self) -> Any:
        obs, rewards, terminated, truncated, info = self.env.step(self._actions)
        infos = info_rows(info, len(rewards))
        for row, timed_out in enumerate((truncated & ~terminated).tolist()):
            if "final_obs" in infos[row]:
                fresh = self.reset_infos[row] = infos[row]
                infos[row] = fresh.pop("final_info", {})
                infos[row]["terminal_observation"] = fresh.pop("final_obs")
            infos[row]["TimeLimit.truncated"] = timed_out
        return obs, rewards.astype(np.float32), terminated | truncated, infos

    def close(self) -> None:
        self.env.close()

    def get_images(self) -> Any:
        return list(self.env.render())

    def has_attr(self, attr_name: str) -> bool:
        if self._is_shared(attr_name):
            return hasattr(self._holder(attr_name), attr_name)
        return all(self._call(self._rows(None), "has_wrapper_attr", attr_name))

    def get_attr(self, attr_name: str, indices: Any = None) -> list[Any]:
        rows = self._rows(indices)
        if not self._is_shared(attr_name):
            self._expect(rows, attr_name)
            return self._call(rows, "get_wrapper_attr", attr_name)
        if attr_name in ("observation_space", "action_space"):
            attr_name = f"single_{attr_name}"
        return self._spread(getattr(self._holder(attr_name), attr_name), rows)

    def set_attr(self, attr_name: str, value: Any, indices: Any = None) -> None:
        rows, holder = self._rows(indices), self._holder(attr_name)
        if not self._is_shared(attr_name):
            self._call(rows, "set_wrapper_attr", attr_name, value)
        elif self._has_rows(vars(holder).get(attr_name)):
            vars(holder)[attr_name][rows] = value
        elif self._has_rows(getattr(holder, attr_name, None)):  # A property may give a copy.
            values = getattr(holder, attr_name).copy()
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
        if not self._is_shared(method_name):
            self._expect(rows, method_name)
            return self._call(rows, method_name, *args, **kwargs)
        result = getattr(self._holder(method_name), method_name)(*args, **kwargs)
        if method_name == "render" and result is not None:
            return [result[row] for row in rows]
        return [result] * len(rows) if args or kwargs else self._spread(result, rows)

    def env_is_wrapped(self, wrapper_class: type, indices: Any = None) -> list[bool]:
        from stable_baselines3.common.env_util import is_wrapped

        envs = getattr(self.env.unwrapped, "envs", None) if not self._native else None
        return [bool(envs and is_wrapped(envs[row], wrapper_class)) for row in self._rows(indices)]

    def _rows(self, indices: Any) -> list[int]:
        every = list(range(self.env.num_envs))
        if indices is None:
            return every
        return [every[row] for row in (indices if isinstance(indices, Iterable) else [indices])]

    def _is_shared(self, name: str) -> bool:
        """Whether one object holds this attribute for all rows."""
        return self._native or name in _OF_THE_WRAPPER

    def _expect(self, rows: list[int], name: str) -> None:
        """Ask first, because an error in a worker ends its process."""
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

    def _holder(self, name: str) -> Any:
        """The outermost vector wrapper that has an attribute, else the env itself."""
        layer: Any = self.env
        while not hasattr(layer, name) and layer is not self.env.unwrapped:
            layer = layer.env
        return layer

    def _has_rows(self, value: Any) -> bool:
        return isinstance(value, np.ndarray) and value.shape[:1] == (self.env.num_envs,)

    def _spread(self, value: Any, rows: list[int]) -> list[Any]:
        return list(value[rows]) if self._has_rows(value) else [value] * len(rows)

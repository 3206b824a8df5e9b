"""A Stable-Baselines3 ``VecEnv`` over a Gymnasium vector env."""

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


class SB3VecEnv(VecEnv):
    """Lets Stable-Baselines3 train on a wrapped vector env, a native batch included.

    Over Sync and Async envs, attributes and methods are those of each sub-env. On a native env,
    an attribute, or the result of a method without arguments (``action_masks``), is split if it
    has one row per env. A method with arguments (``compute_reward``) is called once.

    Args:
        env: A vector `SensorObservation` whose ``autoreset_mode`` is SAME_STEP.
    """

    _seeds: list[int | None]
    _options: list[dict[str, Any]]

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

    def get_attr(self, attr_name: str, indices: Any = None) -> list[Any]:
        inner: Any = self.env.unwrapped
        if self._native or attr_name in _OF_THE_WRAPPER:
            values = self._spread(getattr(self._holder(attr_name), attr_name))
        elif isinstance(inner, SyncVectorEnv):
            values = [env.get_wrapper_attr(attr_name) for env in inner.envs]
        elif self.has_attr(attr_name):  # Async's own get_attr would call a method.
            values = inner.call("get_wrapper_attr", attr_name)
        else:
            raise AttributeError(f"the sub-envs have no attribute {attr_name!r}")
        return [values[row] for row in self._rows(indices)]

    def has_attr(self, attr_name: str) -> bool:
        if self._native or attr_name in _OF_THE_WRAPPER:
            return hasattr(self._holder(attr_name), attr_name)
        inner: Any = self.env.unwrapped
        return all(inner.call("has_wrapper_attr", attr_name))

    def set_attr(self, attr_name: str, value: Any, indices: Any = None) -> None:
        rows, holder = self._rows(indices), self._holder(attr_name)
        everyone = set(rows) == set(range(self.env.num_envs))
        if not self._native:
            values = [value] * self.env.num_envs if everyone else self.get_attr(attr_name)
            for row in rows:
                values[row] = value
            self.env.unwrapped.set_attr(attr_name, values)  # type: ignore[attr-defined]
        elif self._has_rows(getattr(holder, attr_name, None)):
            getattr(holder, attr_name)[rows] = value
        elif everyone:
            setattr(holder, attr_name, value)
        else:
            raise ValueError(f"SB3VecEnv: all rows share {attr_name!r}, found indices={indices}")

    def env_method(
        self, method_name: str, *args: Any, indices: Any = None, **kwargs: Any
    ) -> list[Any]:
        inner: Any = self.env.unwrapped
        rows = self._rows(indices)
        if isinstance(inner, SyncVectorEnv):
            return [inner.envs[row].get_wrapper_attr(method_name)(*args, **kwargs) for row in rows]
        if self._native:
            result = getattr(self._holder(method_name), method_name)(*args, **kwargs)
            results = [result] * self.env.num_envs if args or kwargs else self._spread(result)
        else:  # Async has no way to call only some of its workers.
            results = inner.call(method_name, *args, **kwargs)
        return [results[row] for row in rows]

    def env_is_wrapped(self, wrapper_class: type, indices: Any = None) -> list[bool]:
        from stable_baselines3.common.env_util import is_wrapped

        envs = getattr(self.env.unwrapped, "envs", None) if not self._native else None
        return [bool(envs and is_wrapped(envs[row], wrapper_class)) for row in self._rows(indices)]

    def _rows(self, indices: Any) -> list[int]:
        return list(range(self.env.num_envs)) if indices is None else np.ravel(indices).tolist()

    def _holder(self, name: str) -> Any:
        """The outermost vector wrapper that has an attribute, else the env itself."""
        layer: Any = self.env
        while not hasattr(layer, name) and layer is not self.env.unwrapped:
            layer = layer.env
        return layer

    def _has_rows(self, value: Any) -> bool:
        return isinstance(value, np.ndarray) and value.shape[:1] == (self.env.num_envs,)

    def _spread(self, value: Any) -> Any:
        return value if self._has_rows(value) else [value] * self.env.num_envs


_OF_THE_WRAPPER = ("render_mode", "specs", "statistics")

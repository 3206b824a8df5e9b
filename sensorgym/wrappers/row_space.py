"""The space of one row of a vector env."""

from typing import Any

import numpy as np
from gymnasium import spaces
from gymnasium.vector import VectorWrapper
from gymnasium.vector.utils import batch_space


def with_single_spaces(env: Any) -> Any:
    """The env with Gymnasium's four spaces. SuperSuit's envs have only those of one row."""
    if hasattr(env, "single_action_space"):
        return env
    wrapped: Any = VectorWrapper(env)
    for name in ("observation_space", "action_space"):
        setattr(wrapped, f"single_{name}", getattr(env, name))
        setattr(wrapped, name, batch_space(getattr(env, name), env.num_envs))
    return wrapped


def row_space(single: Any, batched: Any) -> Any:
    """The single space, widened to the bounds of all rows if those differ.

    With ``observation_mode="different"``, Gymnasium's single space is that of the first sub-env.
    """
    if isinstance(single, spaces.Dict) and isinstance(batched, spaces.Dict):
        return spaces.Dict(
            [(key, row_space(part, batched.spaces.get(key))) for key, part in single.items()]
        )
    if isinstance(single, spaces.Tuple) and isinstance(batched, spaces.Tuple):
        alike = len(single) == len(batched)
        return spaces.Tuple(map(row_space, single, batched)) if alike else single
    if isinstance(batched, spaces.Box):
        lows, highs = batched.low, batched.high
    elif isinstance(batched, spaces.MultiDiscrete):
        lows, highs = batched.start, batched.start + batched.nvec - 1
    else:
        return single
    if not lows.ndim or lows.shape[1:] != single.shape:
        return single
    low, high = np.asarray(lows.min(axis=0)), np.asarray(highs.max(axis=0))
    if np.array_equal(low, lows.max(axis=0)) and np.array_equal(high, highs.min(axis=0)):
        return single
    dtype: Any = single.dtype
    if isinstance(single, spaces.Box):
        return spaces.Box(low, high, single.shape, dtype)
    if isinstance(single, spaces.Discrete):
        return spaces.Discrete(int(high - low) + 1, start=int(low))
    if isinstance(single, spaces.MultiDiscrete):
        return spaces.MultiDiscrete(high - low + 1, dtype, start=low)
    return single

"""Turns a policy's first output into the action as the env takes it."""

import itertools
import math
from typing import Any

import numpy as np
from gymnasium import spaces

from sensorgym.deploy._export.wrapped_env import OWNER
from sensorgym.deploy.spaces import ActionSpace


def branches_of(space: ActionSpace) -> list[int]:
    """How many options each of a space's choices has. A Box has none."""
    if isinstance(space, spaces.MultiBinary):
        return [2] * math.prod(space.shape)
    if isinstance(space, spaces.Box):
        return []
    return np.ravel(space.n if isinstance(space, spaces.Discrete) else space.nvec).tolist()


class Decoder:
    """Knows whether an output is the action or its scores, by how many numbers it has.

    Args:
        size: How many numbers a row of the output has.
        is_probability: Whether a bit is set above 0.5. Otherwise it is set above a logit of 0.

    Attributes:
        has_scores: Whether the output has a score for each option.
    """

    def __init__(
        self, space: ActionSpace, size: int, dtype: np.dtype[Any], is_probability: bool
    ) -> None:
        self._space, self._branches = space, branches_of(space)
        self._threshold = 0.5 if is_probability else 0
        self.has_scores = size == sum(self._branches) and dtype.kind == "f"
        expected = math.prod(space.shape or ())
        if not self.has_scores and size != expected:
            scores = f", or its {sum(self._branches)} scores" if self._branches else ""
            raise ValueError(
                f"{OWNER}: the policy's first output must be an action of {space}, which has "
                f"{expected} numbers{scores}. Found {size} of {dtype}."
            )

    def __call__(self, xp: Any, output: Any, mask: Any) -> Any:
        """The actions for an output whose rows are flat. ``mask`` may be None."""
        space: Any = self._space
        if self.has_scores:
            output = self._best(xp, xp.astype(output, xp.float32), mask)
        elif isinstance(space, spaces.MultiBinary):
            output = xp.astype(output, xp.float32) > self._threshold
        elif isinstance(space, spaces.Box):
            kind = np.float32 if space.dtype == np.float32 else np.float64
            low, high = (xp.asarray(end.ravel().astype(kind)) for end in (space.low, space.high))
            output = xp.astype(output, low.dtype)
            # Unlike a clip, this keeps NaN, so that an Agent can refuse it.
            output = xp.where(output < low, low, xp.where(output > high, high, output))
            output = output if np.dtype(space.dtype).kind == "f" else xp.round(output)
        dtype = xp.asarray(np.zeros((), space.dtype)).dtype
        return xp.reshape(xp.astype(output, dtype), (-1, *space.shape))

    def _best(self, xp: Any, scores: Any, mask: Any) -> Any:
        scores = scores if mask is None else xp.where(mask, scores, -math.inf)
        edges = itertools.pairwise([0, *itertools.accumulate(self._branches)])
        best = xp.stack([xp.argmax(scores[:, a:b], axis=1) for a, b in edges], axis=1)
        return best + xp.asarray(np.ravel(getattr(self._space, "start", 0)).astype(np.int64))

"""Converts between Gymnasium's actions and Unity's continuous actions and discrete branches."""

import itertools
import math
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import numpy as np
from gymnasium import spaces

from sensorgym._base import checks
from sensorgym._base.array_conversion import is_sequence
from sensorgym._base.arrays import FLOAT32_MAX, Array
from sensorgym.mlagents.wire import limits
from sensorgym.mlagents.wire.arrays import as_array
from sensorgym.mlagents.wire.messages import messages


class ActionSpec:
    """A Gymnasium action space in Unity's terms: continuous actions and discrete branches.

    ``Dict(move=Box(-1, 1, (2,)), pick=Discrete(3))`` has 2 continuous actions and the branches
    ``(3,)``. An action is then a list of floats, and a list with one choice for each branch.

    Args:
        space: One agent's action space.
        rescale: Whether to map Unity's −1..1 to the bounds of each float, where both are finite.

    Attributes:
        continuous: How many floats an action has.
        branches: How many options each branch has. Unity counts them from 0.
        range: For each float, what Unity's −1 maps to (row 0), and what its 1 maps to (row 1).
    """

    def __init__(self, space: spaces.Space[Any], rescale: bool = False) -> None:
        self.space, self.continuous = space, 0
        branches: list[int] = []
        bounds = [np.zeros((2, 0))]
        for leaf, _ in _leaves(space, None):
            size = math.prod(leaf.shape)
            limits.check("the action space", size, limits.ACTIONS, "actions")
            if isinstance(leaf, spaces.Box):
                self.continuous += size
                bounds.append(np.stack([leaf.low.ravel(), leaf.high.ravel()]))
            elif isinstance(leaf, spaces.MultiBinary):
                branches += [2] * size
            else:
                branches += np.ravel(leaf.nvec if leaf.shape else leaf.n).tolist()
        self.branches = tuple(branches)
        _check_sizes(self.continuous, branches)
        self._low, self._high = np.concatenate(bounds, axis=1)
        # Some envs write the largest float32 for "no bound".
        scaled = rescale & (np.maximum(-self._low, self._high) < FLOAT32_MAX)
        low, high = np.where(scaled, self._low, -1), np.where(scaled, self._high, 1)
        self.range = np.stack([low, high])
        self._middle, self._half_range = (low + high) / 2, (high - low) / 2

    @classmethod
    def from_sizes(
        cls, continuous: int, branches: Sequence[int], low: Any = -1, high: Any = 1
    ) -> "ActionSpec":
        """Build the space from Unity's sizes: a Box, a Discrete, a MultiDiscrete or a Dict."""
        _check_sizes(continuous, branches)
        box = spaces.Box(low, high, (continuous,))
        if not branches:
            return cls(box)
        choices: spaces.Space[Any] = (
            spaces.MultiDiscrete(list(branches)) if branches[1:] else spaces.Discrete(branches[0])
        )
        return cls(spaces.Dict({"continuous": box, "discrete": choices}) if continuous else choices)

    def __str__(self) -> str:
        return f"{self.continuous} continuous, branches {list(self.branches)}"

    def brain_parameters(self, behavior: str) -> Any:
        """The ``BrainParameters`` of a behavior with these actions."""
        brain = messages().BrainParameters(brain_name=behavior)
        brain.action_spec.num_continuous_actions = self.continuous
        brain.action_spec.num_discrete_actions = len(self.branches)
        brain.action_spec.discrete_branch_sizes.extend(self.branches)
        if not (self.continuous and self.branches):  # for Unity's versions before 1.7
            brain.vector_action_size_deprecated.extend(self.branches or [self.continuous])
            brain.vector_action_space_type_deprecated = int(not self.branches)
        return brain

    def from_unity(self, floats: Array) -> Array:
        """Convert Unity's floats to the env's: rescaled if that is on, and clipped to bounds."""
        if not self.continuous:
            return floats
        clipped: Array = np.clip(self._middle + self._half_range * floats, self._low, self._high)
        return clipped

    def to_unity(self, floats: bytes) -> bytes:
        """Convert the env's floats, as `split` gives them, to Unity's."""
        offsets = np.frombuffer(floats, "<f4") - self._middle
        scaled: Array = offsets / np.where(self._half_range, self._half_range, 1)
        return scaled.astype("<f4").tobytes()

    def split(self, action: Any) -> tuple[bytes, list[int]]:
        """Split one of the env's actions into its floats, as float32 bytes, and its choices."""
        floats, choices = b"", []
        for leaf, part in _leaves(self.space, action):
            array = as_array(part, "the action")
            fits = array.size == math.prod(leaf.shape) and array.dtype.kind in "biuf"
            if not (fits and np.isfinite(array).all()):
                raise _bad_action(self.space, action)
            if isinstance(leaf, spaces.Box):
                floats += array.astype("<f4").tobytes()
            else:
                choices += (array.ravel() - np.ravel(getattr(leaf, "start", 0))).tolist()
        if not all(c % 1 == 0 <= c < n for c, n in zip(choices, self.branches, strict=True)):
            raise _bad_action(self.space, action)
        return floats, [int(choice) for choice in choices]

    def join(self, floats: Array, choices: Array) -> Any:
        """The inverse of `split`, for arrays. Any axes before the last are batch axes."""
        remaining, batch_shape = [choices, floats], floats.shape[:-1]

        def build(space: Any) -> Any:
            if isinstance(space, spaces.Dict):
                return {key: build(part) for key, part in space.items()}
            if isinstance(space, spaces.Tuple):
                return tuple(map(build, space))
            is_box = isinstance(space, spaces.Box)
            size = math.prod(space.shape)
            values = remaining[is_box][..., :size].reshape(batch_shape + space.shape)
            remaining[is_box] = remaining[is_box][..., size:]
            if np.count_nonzero(getattr(space, "start", 0)):
                values = values + space.start
            values = values.astype(space.dtype, copy=False)
            return values if is_box else values[()]

        return build(self.space)

    def parse_mask(self, mask: Any, batch_shape: tuple[int, ...] = ()) -> Array:
        """A mask as one bool per option. It may be given as a sequence with a part per branch."""
        what, shape = "the action mask", (*batch_shape, sum(self.branches))
        if isinstance(mask, tuple) or (is_sequence(mask) and len(mask) == len(self.branches)):
            parts = [as_array(part, what) for part in mask]
            if parts and all(part.ndim == len(shape) for part in parts):
                mask = np.concatenate(parts, axis=-1)
        array = as_array(mask, what)
        if array.shape != shape or not ((array == 0) | (array == 1)).all():
            raise ValueError(
                f"an action mask for the branches {list(self.branches)} must be of shape {shape}, "
                f"with 1 for allowed and 0 for forbidden, found shape {array.shape}: "
                f"{checks.show(array.tolist())}"
            )
        return array.astype(bool)

    def split_by_branch(self, options: Array) -> list[Array]:
        """Split an array with an entry per option into one array per branch."""
        ends = itertools.accumulate(self.branches, initial=0)
        return [options[..., start:stop] for start, stop in itertools.pairwise(ends)]

    def check_has_options(self, allowed: Array) -> None:
        """Raise if the mask forbids every option of a branch."""
        for i, branch in enumerate(self.split_by_branch(allowed)):
            if not branch.any(axis=-1).all():
                raise ValueError(f"the action mask forbids every option of branch {i}")


def _leaves(space: Any, action: Any) -> Iterator[tuple[Any, Any]]:
    """Each space inside nested Dicts and Tuples, with its part of the action if one is given."""
    if isinstance(space, spaces.Dict):
        if action is not None and not (isinstance(action, Mapping) and set(space) <= set(action)):
            raise _bad_action(space, action)
        for key, part in space.items():
            yield from _leaves(part, None if action is None else action[key])
    elif isinstance(space, spaces.Tuple):
        if action is not None and not (hasattr(action, "__len__") and len(action) == len(space)):
            raise _bad_action(space, action)
        for i, part in enumerate(space):
            yield from _leaves(part, None if action is None else action[i])
    elif isinstance(space, spaces.Discrete | spaces.MultiDiscrete | spaces.MultiBinary) or (
        isinstance(space, spaces.Box) and np.dtype(space.dtype).kind == "f"
    ):
        yield space, action
    else:
        raise TypeError(
            "Unity's actions are a float Box, Discrete, MultiDiscrete or MultiBinary, or a Dict or "
            f"Tuple of them, found {space}"
        )


def _bad_action(space: Any, action: Any) -> ValueError:
    return ValueError(f"expected an action from {space}, found {checks.show(action)}")


def _check_sizes(continuous: int, branches: Sequence[int]) -> None:
    if continuous < 0 or min(branches, default=1) < 1:
        raise ValueError(
            "expected 0 or more continuous actions, and branches of size 1 or more, found "
            f"{continuous} and {checks.show(list(branches))}"
        )
    limits.check("the action space", continuous + sum(branches), limits.ACTIONS, "actions")

"""Gymnasium's action spaces, and Unity's continuous actions and discrete branches."""

import math
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import numpy as np
from gymnasium import spaces

from sensorgym import _checks
from sensorgym._kernels import Array
from sensorgym.mlagents import limits


class Actions:
    """An action space as Unity sees it: its floats joined, and its choices joined.

    Attributes:
        space: The space.
        continuous: How many floats an action has.
        branches: How many options each choice has. Unity counts them from 0.
    """

    def __init__(self, space: spaces.Space[Any]) -> None:
        self.space, self.continuous = space, 0
        branches: list[int] = []
        for leaf, _ in _leaves(space, None):
            size = math.prod(leaf.shape)
            limits.check("the action space", size, limits.ACTIONS, "actions")
            if isinstance(leaf, spaces.Box):
                self.continuous += size
            elif isinstance(leaf, spaces.MultiBinary):
                branches += [2] * size
            else:
                branches += np.ravel(leaf.nvec if leaf.shape else leaf.n).tolist()
        self.branches = tuple(branches)
        _check_sizes(self.continuous, branches)

    @classmethod
    def of_unity(cls, continuous: int, branches: Sequence[int]) -> "Actions":
        """A Box, a Discrete or a MultiDiscrete; for mixed actions, a Dict of two of them."""
        _check_sizes(continuous, branches)
        box = spaces.Box(-1, 1, (continuous,))
        if not branches:
            return cls(box)
        choices: spaces.Space[Any] = (
            spaces.MultiDiscrete(list(branches)) if branches[1:] else spaces.Discrete(branches[0])
        )
        return cls(spaces.Dict({"continuous": box, "discrete": choices}) if continuous else choices)

    def __str__(self) -> str:
        return f"{self.continuous} continuous, branches {list(self.branches)}"

    def split(self, action: Any) -> tuple[bytes, list[int]]:
        """One action's floats, as float32 bytes, and its choices."""
        floats, choices = b"", []
        for leaf, part in _leaves(self.space, action):
            array = np.asarray(part)
            fits = array.size == math.prod(leaf.shape) and array.dtype.kind in "biuf"
            if not (fits and np.isfinite(array).all()):
                raise _misfit(self.space, action)
            if isinstance(leaf, spaces.Box):
                floats += array.astype("<f4").tobytes()
            else:
                choices += (array.ravel() - np.ravel(getattr(leaf, "start", 0))).tolist()
        if not all(c % 1 == 0 <= c < n for c, n in zip(choices, self.branches, strict=True)):
            raise _misfit(self.space, action)
        return floats, [int(choice) for choice in choices]

    def join(self, floats: Array, choices: Array) -> Any:
        """Actions in the form of the space. Any axes before the last are those of a batch."""
        rest, lead = [choices, floats], floats.shape[:-1]

        def build(space: Any) -> Any:
            if isinstance(space, spaces.Dict):
                return {key: build(part) for key, part in space.items()}
            if isinstance(space, spaces.Tuple):
                return tuple(map(build, space))
            kind = isinstance(space, spaces.Box)
            own, rest[kind] = np.split(rest[kind], [math.prod(space.shape)], axis=-1)
            own = own.reshape(lead + space.shape)
            if np.any(getattr(space, "start", 0)):
                own = own + space.start
            own = own.astype(space.dtype, copy=False)
            return own if kind else own[()]

        return build(self.space)

    def allowed(self, mask: Any, lead: tuple[int, ...] = ()) -> Array:
        """A mask as one row of bools. It may come as a tuple with a part for each branch."""
        if isinstance(mask, tuple) and all(np.ndim(part) for part in mask):
            mask = np.concatenate(mask, axis=-1)
        array, shape = np.asarray(mask), (*lead, sum(self.branches))
        if array.shape != shape or not np.isin(array, (0, 1)).all():
            raise ValueError(
                f"an action mask for the branches {list(self.branches)} must be of shape {shape}, "
                f"with 1 for allowed and 0 for forbidden, found shape {array.shape}: "
                f"{_checks.show(array.tolist())}"
            )
        return array.astype(bool)


def _leaves(space: Any, action: Any) -> Iterator[tuple[Any, Any]]:
    """The simple spaces inside a space, each with its part of an action, or with None."""
    if isinstance(space, spaces.Dict):
        if action is not None and not (isinstance(action, Mapping) and set(space) <= set(action)):
            raise _misfit(space, action)
        for key, part in space.items():
            yield from _leaves(part, None if action is None else action[key])
    elif isinstance(space, spaces.Tuple):
        if action is not None and not (hasattr(action, "__len__") and len(action) == len(space)):
            raise _misfit(space, action)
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


def _misfit(space: Any, action: Any) -> ValueError:
    return ValueError(f"expected an action from {space}, found {_checks.show(action)}")


def _check_sizes(continuous: int, branches: Sequence[int]) -> None:
    if continuous < 0 or min(branches, default=1) < 1:
        raise ValueError(
            "expected 0 or more continuous actions, and branches of size 1 or more, found "
            f"{continuous} and {_checks.show(list(branches))}"
        )
    limits.check("the action space", continuous + sum(branches), limits.ACTIONS, "actions")

"""Turns the keys that are held down into actions."""

from collections.abc import Iterable, Mapping
from typing import Any, TypeAlias

import numpy as np
import pygame
from gymnasium import spaces

KeyMap: TypeAlias = dict[frozenset[str], Any]

# Gymnasium's MountainCar gives the codes that the arrow keys had in pygame 1.
_OLD_ARROWS = {273: "up", 274: "down", 275: "right", 276: "left"}
_AXES = (("left", "right"), ("down", "up"), ("a", "d"), ("s", "w"), ("j", "l"), ("k", "i"))
_ARROWS_BY_COUNT = {
    2: ("left", "right"),
    3: ("left", "down", "right"),
    4: ("left", "down", "right", "up"),
}
_REPEAT_AFTER = 0.3  # seconds


def key_name(key: int | str) -> str:
    """pygame's name for a key code, a character or a name."""
    if isinstance(key, str) and len(key) > 1:
        return key.lower()
    code = ord(key.lower()) if isinstance(key, str) else int(key)
    return _OLD_ARROWS.get(code) or pygame.key.name(code)


class Keyboard:
    """The env's own map from keys to actions, or else a map made for its space.

    Where no action stands for no key, the env waits for one, and a tap is one step.

    Attributes:
        names: The keys that play.
        help: What they do, in words.
    """

    def __init__(self, space: spaces.Space[Any], own: Mapping[Any, Any]) -> None:
        self._space, self._map = space, _by_names(own)
        self._axes: tuple[tuple[str, str], ...] = ()
        words = None
        if not self._map and isinstance(space, spaces.Discrete):
            actions = range(int(space.start), int(space.start + space.n))
            for keys in (_ARROWS_BY_COUNT.get(len(actions), ()), "0123456789"):
                self._map |= {frozenset([k]): a for k, a in zip(keys, actions, strict=False)}
            words = [f"{key} ({action})" for (key,), action in self._map.items() if len(key) > 1]
            words.append(f"the digits 0 to {min(len(actions), 10) - 1}")
        elif not self._map and isinstance(
            space, spaces.Box | spaces.MultiDiscrete | spaces.MultiBinary
        ):
            self._axes = _AXES[: int(np.prod(space.shape))]
            words = [f"{less}/{more} (action[{i}])" for i, (less, more) in enumerate(self._axes)]
        self.names = {name for keys in (*self._map, *self._axes) for name in keys}
        self.help = ", ".join(words or sorted(self.names))
        self._held: dict[str, float] = {}  # for how many seconds
        self._tapped: set[str] = set()  # since the last action, so that no short tap is lost

    def press(self, name: str) -> None:
        """Note that a key went down."""
        self._held[name] = 0.0
        self._tapped.add(name)

    def release(self, names: Iterable[str]) -> None:
        """Note that keys came up."""
        for name in names:
            self._held.pop(name, None)

    def wait(self, seconds: float) -> None:
        """Let time pass."""
        self._held = {name: held + seconds for name, held in self._held.items()}

    def action(self) -> Any:
        """The action for the next step, or None to wait."""
        keys, self._tapped = self._tapped | self._held.keys(), set()
        if self._axes:
            return self._along_axes(keys)
        fitting = [combination for combination in self._map if combination <= keys]
        return self._map[max(fitting, key=len)] if fitting else None

    def is_ready(self) -> bool:
        """Whether a step is wanted."""
        if self._axes or frozenset() in self._map or self._tapped:
            return True
        return any(held > _REPEAT_AFTER for held in self._held.values())

    def _along_axes(self, keys: set[str]) -> Any:
        space: Any = self._space
        if isinstance(space, spaces.Box):
            rest = np.clip(0, space.low, space.high).ravel()
            low, high = (
                np.where(np.isfinite(bound), bound, rest + side)
                for bound, side in ((space.low.ravel(), -1), (space.high.ravel(), 1))
            )
        elif isinstance(space, spaces.MultiDiscrete):  # By custom a branch's first choice is none.
            rest, last = space.start.ravel(), space.nvec.ravel() - 1
            low, high = rest + np.minimum(last, 1), rest + last
        else:
            rest = low = np.zeros(space.shape).ravel()
            high = rest + 1
        action = rest.astype(space.dtype)
        for i, (less, more) in enumerate(self._axes):
            if (less in keys) != (more in keys):
                action[i] = low[i] if less in keys else high[i]
        return action.reshape(space.shape)


def _by_names(given: Mapping[Any, Any]) -> KeyMap:
    return {
        frozenset(map(key_name, keys if isinstance(keys, tuple | str) else [keys])): action
        for keys, action in given.items()
    }

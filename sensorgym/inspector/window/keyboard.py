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
    """Maps keys to actions, with the env's own key map or else one made for its action space.

    If the map has no action for "no key pressed", the env waits for a key, and a tap is one step.

    Attributes:
        names: The names of the keys that are mapped.
        help: A description of those keys.
    """

    def __init__(self, space: spaces.Space[Any], env_keys: Mapping[Any, Any]) -> None:
        self._space, self._map = space, _with_key_names(env_keys)
        self._axes: tuple[tuple[str, str], ...] = ()
        hints = None
        if not self._map and isinstance(space, spaces.Discrete):
            actions = range(int(space.start), int(space.start + space.n))
            for keys in (_ARROWS_BY_COUNT.get(len(actions), ()), "0123456789"):
                self._map |= {frozenset([k]): a for k, a in zip(keys, actions, strict=False)}
            hints = [f"{key} ({action})" for (key,), action in self._map.items() if len(key) > 1]
            hints.append(f"the digits 0 to {min(len(actions), 10) - 1}")
        elif not self._map and isinstance(
            space, spaces.Box | spaces.MultiDiscrete | spaces.MultiBinary
        ):
            self._axes = _AXES[: int(np.prod(space.shape))]
            hints = [f"{less}/{more} (action[{i}])" for i, (less, more) in enumerate(self._axes)]
        self.names = {name for keys in (*self._map, *self._axes) for name in keys}
        self.help = ", ".join(hints or sorted(self.names))
        self._held: dict[str, float] = {}  # for how many seconds
        self._tapped: set[str] = set()  # since the last action, so that no short tap is lost

    def press(self, name: str) -> None:
        self._held[name] = 0.0
        self._tapped.add(name)

    def release(self, names: Iterable[str]) -> None:
        for name in names:
            self._held.pop(name, None)

    def pass_time(self, seconds: float) -> None:
        self._held = {name: held + seconds for name, held in self._held.items()}

    def action(self) -> Any:
        """The action for the next step, or None to wait."""
        keys, self._tapped = self._tapped | self._held.keys(), set()
        if self._axes:
            return self._action_from_axes(keys)
        held_down = [combination for combination in self._map if combination <= keys]
        return self._map[max(held_down, key=len)] if held_down else None

    def is_ready(self) -> bool:
        """Whether to take a step now, or else to wait for a key."""
        if self._axes or frozenset() in self._map or self._tapped:
            return True
        return any(held > _REPEAT_AFTER for held in self._held.values())

    def _action_from_axes(self, keys: set[str]) -> Any:
        space: Any = self._space
        if isinstance(space, spaces.Box):
            neutral = np.clip(0, space.low, space.high).ravel()
            low, high = (
                np.where(np.isfinite(bound), bound, neutral + side)
                for bound, side in ((space.low.ravel(), -1), (space.high.ravel(), 1))
            )
        elif isinstance(space, spaces.MultiDiscrete):  # Choice 0 usually means doing nothing.
            neutral, last = space.start.ravel(), space.nvec.ravel() - 1
            low, high = neutral + np.minimum(last, 1), neutral + last
        else:
            neutral = low = np.zeros(space.shape).ravel()
            high = neutral + 1
        action = neutral.astype(space.dtype)
        for i, (less, more) in enumerate(self._axes):
            if (less in keys) != (more in keys):
                action[i] = low[i] if less in keys else high[i]
        return action.reshape(space.shape)


def _with_key_names(given: Mapping[Any, Any]) -> KeyMap:
    return {
        frozenset(map(key_name, keys if isinstance(keys, tuple | str) else [keys])): action
        for keys, action in given.items()
    }

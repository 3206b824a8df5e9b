"""How a vector env resets its rows: its autoreset mode, and whether it follows ``reset_mask``."""

import sys
from collections.abc import Iterator
from typing import Any

from gymnasium.vector import AutoresetMode

from sensorgym._base import checks
from sensorgym.wrappers.chain import owner_of_attribute
from sensorgym.wrappers.infos import final_key

_OWNER = "SensorObservation"


def check_mode(owner: str, mode: AutoresetMode | str) -> AutoresetMode:
    """An autoreset mode, or its value."""
    value = mode.value if isinstance(mode, AutoresetMode) else mode
    return AutoresetMode(
        checks.choice(owner, "autoreset_mode", value, [m.value for m in AutoresetMode])
    )


def modes_of(env: Any, given: AutoresetMode | str | None) -> tuple[AutoresetMode, AutoresetMode]:
    """The env's autoreset mode, and that of a wrapper which was given this ``autoreset_mode``."""
    # Prefer the attribute: in Gymnasium 1.2, vector envs of one class share their metadata.
    listed = env.metadata.get("autoreset_mode")
    declared = getattr(owner_of_attribute(env, "autoreset_mode"), "autoreset_mode", listed) or given
    if declared is None:
        raise ValueError(
            f"{_OWNER}: {type(env.unwrapped).__name__} declares no autoreset mode, so the sensors "
            "cannot tell where an episode begins. Pass the env's own as autoreset_mode=: SAME_STEP "
            "if the step that ends an episode returns the next one's first observation, NEXT_STEP "
            "if the step after it does, and DISABLED if you reset the rows."
        )
    inner, outer = check_mode(_OWNER, declared), check_mode(_OWNER, given or declared)
    if inner != outer and (inner, outer) != (AutoresetMode.DISABLED, AutoresetMode.SAME_STEP):
        raise ValueError(
            f"{_OWNER}: autoreset_mode must be the env's, {inner.name}, found {outer.name}. For "
            "SAME_STEP, make the env with DISABLED."
        )
    return inner, outer


def check_declared_mode(mode: AutoresetMode, info: Any) -> None:
    """Raise if a last step's info shows that the env has reset, though its mode says not."""
    if mode != AutoresetMode.SAME_STEP and (key := final_key(info)):
        raise ValueError(
            f"{_OWNER}: the env's info has {key!r}, so it resets in the same step, but its "
            f"autoreset mode is given as {mode.name}. Make that SAME_STEP, in the env's metadata "
            "or as autoreset_mode=."
        )


def is_ale(env: Any) -> bool:
    """Whether it is ALE's vector env, which gives no ``final_info`` and takes seeds as an array."""
    return _is_instance(env.unwrapped, "ale_py.vector_env", "AtariVectorEnv")


def is_cartpole(env: Any) -> bool:
    """Whether it is Gymnasium's native CartPole, which ignores ``reset_mask``, or a subclass."""
    module = "gymnasium.envs.classic_control.cartpole"
    return _is_instance(env.unwrapped, module, "CartPoleVectorEnv")


def _is_instance(env: Any, module: str, name: str) -> bool:
    """``isinstance`` without an import: a class whose module is not imported has no instances."""
    return module in sys.modules and isinstance(env, getattr(sys.modules[module], name))


class WatchedOptions(dict[str, Any]):
    """The options of a reset, which note whether the env looks at ``reset_mask``.

    Attributes:
        mask_was_read: Whether the mask was looked up, or copied with all the other options.
    """

    mask_was_read = False

    def __getitem__(self, key: str) -> Any:
        self.mask_was_read |= key == "reset_mask"
        return super().__getitem__(key)

    def get(self, key: str, default: Any = None) -> Any:
        self.mask_was_read |= key == "reset_mask"
        return super().get(key, default)

    def pop(self, key: str, *default: Any) -> Any:
        self.mask_was_read |= key == "reset_mask"
        return super().pop(key, *default)

    def __iter__(self) -> Iterator[str]:  # With this defined, a copy looks up each key.
        return super().__iter__()

    def items(self) -> Any:
        self.mask_was_read = True
        return super().items()

"""Finds settings that were assigned to an outer wrapper, where they would do nothing.

Stable-Baselines3's ``set_attr`` assigns to the outermost wrapper, usually a ``Monitor``. No wrapper
is told of that, or knows those around it, so they are found among the callers of ``reset``.
"""

import inspect
from typing import Any

from sensorgym.sensors import Statistics

# These libraries' wrappers have no `statistics` or `corruption`, so a value found on one was meant
# for the sensors. A user's wrapper may have its own attribute of that name.
_LIBRARIES = ("gymnasium.", "pettingzoo.", "stable_baselines3.")
_ADVICE = {
    "statistics": (
        "Call load_statistics instead, as in env_method('load_statistics', source) or "
        "get_wrapper_attr('load_statistics')(source)."
    ),
    "corruption": (
        "Use set_wrapper_attr instead, as in env_method('set_wrapper_attr', 'corruption', False)."
    ),
}


def refuse_outer_settings(own: Statistics, wrapper: type, corruption: bool | None = None) -> None:
    """Raise if a wrapper whose ``reset`` is running was given other statistics or corruption.

    The stray attribute is removed, so that the env can be used again.

    Args:
        own: The statistics that the sensors use.
        wrapper: The base class of the outer wrappers.
        corruption: The sensors' setting, or None to leave it unchecked.
    """
    settings: dict[str, Any] = {"statistics": own} if list(own) else {}
    if corruption is not None:
        settings["corruption"] = corruption
    frame = inspect.currentframe() if settings else None
    frame = frame and frame.f_back  # Skip the caller: after `vars`, its attributes are slower.
    while frame := frame and frame.f_back:
        outer = frame.f_locals.get("self") if frame.f_code.co_name == "reset" else None
        for name, used in settings.items() if isinstance(outer, wrapper) else ():
            if _is_stray(outer, vars(outer).get(name, used), used):
                delattr(outer, name)
                raise RuntimeError(
                    f"{name!r} was assigned to the outer wrapper {type(outer).__name__}, where "
                    f"the sensors do not see it. {_ADVICE[name]}"
                )


def _is_stray(outer: object, found: Any, used: Any) -> bool:
    if found is used:
        return False
    if isinstance(found, Statistics) and isinstance(used, Statistics) and list(found) == list(used):
        return True
    return type(outer).__module__.startswith(_LIBRARIES)

"""Gives public classes the name of the module that exports them."""

import sys
from typing import Any

import gymnasium as gym


def publish(namespace: dict[str, Any]) -> None:
    """Make the classes in a package's ``__all__`` pickle under its name, so their files can move.

    Wrappers keep their modules: Gymnasium compares those with the ones in a stored ``EnvSpec``.
    """
    for name in namespace["__all__"]:
        cls = namespace[name]
        if not isinstance(cls, type) or issubclass(cls, gym.Wrapper):
            continue
        if "__all__" not in vars(sys.modules[cls.__module__]):
            cls.__module__ = namespace["__name__"]

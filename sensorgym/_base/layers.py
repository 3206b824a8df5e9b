"""Walks a chain of wrappers."""

from collections.abc import Iterator
from typing import Any, TypeVar

_T = TypeVar("_T")


def layers(env: Any) -> Iterator[Any]:
    """An env and those inside it, outermost first. Of a list of sub-envs, the first is taken."""
    while env is not None:
        yield env
        own = getattr(env, "__dict__", {})  # Some wrappers forward every attribute.
        inner = (own.get("env"), own.get("venv"), *(own.get("envs") or ()))
        env = next((found for found in inner if found is not None), None)


def find_layer(env: Any, kind: type[_T]) -> _T | None:
    """The outermost layer of this class, if there is one."""
    return next((layer for layer in layers(env) if isinstance(layer, kind)), None)

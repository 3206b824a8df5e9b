"""Walks a chain of wrappers, to find one of them or the sensors in it."""

from collections.abc import Iterator, Sequence
from typing import Any, TypeVar

from sensorgym.core.sensor_api import SensorAPI, suites_of
from sensorgym.core.suite import Suite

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


def owner_of_attribute(env: Any, name: str) -> Any:
    """The outermost wrapper that has an attribute, else the unwrapped env."""
    return next(
        (it for it in layers(env) if it is env.unwrapped or hasattr(it, name)), env.unwrapped
    )


def find_suites(env: Any) -> Sequence[Suite]:
    """The suites of the wrapper that `find_sensors` finds, without that of its ``state=``."""
    return suites_of(find_sensors(env))


def find_sensors(env: Any) -> SensorAPI:
    """The outermost `SensorObservation`, or the `SensorSuite` that is given."""
    if (found := find_layer(env, SensorAPI)) is None:
        raise TypeError(
            f"expected an env that is wrapped in SensorObservation, or a SensorSuite, found "
            f"{type(env).__name__}. Where sub-envs run in other processes, pass one such env."
        )
    return found

"""Finds the sensors inside a stack of wrappers."""

from collections.abc import Iterator
from typing import Any

from sensorgym.sensors.suite import Suite


def layers(env: Any) -> Iterator[Any]:
    """An env and those inside it, outermost first. Of a list of sub-envs, the first is taken."""
    while env is not None:
        yield env
        own = getattr(env, "__dict__", {})  # Some wrappers forward every attribute.
        inner = (own.get("env"), own.get("venv"), *(own.get("envs") or ()))
        env = next((found for found in inner if found is not None), None)


def find_suites(env: Any) -> list[Suite]:
    """The suites of the outermost `SensorObservation`, or the suite that is given."""
    for layer in layers(env):
        own = getattr(layer, "__dict__", {})
        for found in ([layer], [own.get("_suite")], own.get("_suites")):
            if isinstance(found, list) and found and isinstance(found[0], Suite):
                return found
    raise TypeError(
        f"expected an env that is wrapped in SensorObservation, or a SensorSuite, found "
        f"{type(env).__name__}. Where sub-envs run in other processes, pass one such env."
    )

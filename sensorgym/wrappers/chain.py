"""Finds the sensors, or an attribute, in a chain of wrappers."""

from collections.abc import Sequence
from typing import Any

from sensorgym._base.layers import find_layer, layers
from sensorgym.core.sensor_api import SensorAPI, suites_of
from sensorgym.core.suite import Suite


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

"""Finds the action mask for an `Agent` whose readings have none."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from sensorgym._base import checks
from sensorgym._base.array_conversion import is_sequence
from sensorgym._base.arrays import Array
from sensorgym._base.layers import layers
from sensorgym.core.writer import WriteError, numbers
from sensorgym.deploy.agent_file import MASK, Manifest
from sensorgym.deploy.readings import OWNER
from sensorgym.sources.paths import Step


def find_mask(manifest: Manifest, env: Any, step: Step, measured: Mapping[str, Array]) -> Array:
    """One row of bools, from the env's method, the info, the observation, or a sensor."""
    size = manifest.inputs[MASK].spec.size
    for layer in layers(env):
        if callable(method := getattr(layer, "action_masks", None)):
            return _checked("the env's action_masks()", method(), size)
    places = [
        ("info", step.info, MASK),
        ("obs", step.obs, MASK),
        ("sensor", measured, f"{MASK}_in"),
    ]
    for what, holder, key in places:
        if isinstance(holder, Mapping) and holder.get(key) is not None:
            return _checked(f"the {what}'s {MASK}", holder[key], size)
    if not manifest.needs_mask:
        return np.ones((1, size), bool)
    raise ValueError(
        f"{OWNER}: the policy needs an action mask of {size} bools. Give it under {MASK!r} in "
        "readings, info or obs, or give the env a method action_masks()."
    )


def _checked(what: str, mask: Any, size: int) -> Array:
    try:
        parts = mask if is_sequence(mask) and len(mask) else [mask]  # A part may be a branch.
        values = np.concatenate([numbers(part).ravel() for part in parts])
        if values.size == size and np.isin(values, (0, 1)).all():
            return values.astype(bool)[None]
    except WriteError:
        pass
    raise ValueError(
        f"{OWNER}: {what} must have {size} numbers, with 1 for allowed and 0 for forbidden, found "
        f"{checks.show(mask)}"
    )

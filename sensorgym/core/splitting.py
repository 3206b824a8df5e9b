"""Splits an observation into an array for each sensor."""

from collections.abc import Callable, Mapping
from typing import Any, Literal, TypeAlias

import numpy as np

from sensorgym._base import checks
from sensorgym._base.array_conversion import is_sequence, to_numpy
from sensorgym.core.flat import slices
from sensorgym.core.spec import ObservationSpec, label_axis

Form: TypeAlias = Literal["dict", "box", "flat"]
"""How an observation is laid out: by name, as its one sensor's array, or as one vector."""


def _as_array(value: Any) -> Any:
    return np.asarray(to_numpy(value, "the observation"))


def split(
    specs: Mapping[str, ObservationSpec],
    obs: Any,
    form: Form | None = None,
    convert: Callable[[Any], Any] = _as_array,
) -> tuple[dict[str, Any], Form]:
    """An observation, or a batch of them, as an array for each sensor, and the form that it had.

    The shapes of the arrays are for the caller to check.

    Args:
        form: The form to expect. Without it, any will do, and so will a list of arrays in order.
        convert: Makes an array or a tensor of a value.
    """
    if form is None and is_array_list(obs) and len(obs) == len(specs):
        obs = dict(zip(specs, obs, strict=True))
    if form == "dict" or (form is None and hasattr(obs, "keys")):  # A TensorDict is no Mapping.
        names = list(obs.keys()) if hasattr(obs, "keys") else None
        if names is None or not all(name in names for name in specs):
            found = checks.show(obs) if names is None else names
            raise ValueError(f"expected the keys {list(specs)}, found {found}")
        return {name: convert(obs[name]) for name in specs}, "dict"
    if form is None and is_array_list(obs) and len({part.shape for part in obs}) > 1:
        raise ValueError(f"expected {len(specs)} arrays, for {list(specs)}, found {len(obs)}")
    array, (name, first) = convert(obs), next(iter(specs.items()))
    is_alone = len(specs) == 1 and array.shape[-len(first.shape) :] == first.shape
    if form == "box" or (form is None and is_alone):
        return {name: array}, "box"
    size = sum(spec.size for spec in specs.values())
    if array.shape[-1:] != (size,):
        shapes = {name: spec.shape for name, spec in specs.items()}
        raise ValueError(
            f"expected an observation of the shapes {shapes}, or their {size} values "
            f"flattened, found shape {tuple(array.shape)}"
        )
    return {
        name: array[..., place].reshape(*array.shape[:-1], *specs[name].shape)
        for name, place in slices(specs).items()
    }, "flat"


def is_array_list(obs: Any) -> bool:
    """Whether an observation is a list of arrays or tensors, as a recording has them."""
    return is_sequence(obs) and all(getattr(part, "ndim", 0) for part in obs)


def explain(specs: Mapping[str, ObservationSpec], obs: Any, form: Form) -> dict[str, Any]:
    """An observation, or a batch of them, as ``"sensor.label"`` → value."""
    explained = {}
    for name, values in split(specs, obs, form)[0].items():
        spec = specs[name]
        if values.shape[-len(spec.shape) :] != spec.shape:
            raise ValueError(f"{name!r} must have shape {spec.shape}, found {values.shape}")
        columns = np.moveaxis(values, label_axis(spec) - len(spec.shape), 0)
        for label, column in zip(spec.labels, columns, strict=True):
            explained[f"{name}.{label}"] = column if column.ndim else column.item()
    return explained

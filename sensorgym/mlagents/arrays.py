"""Our observations as Unity takes them: in its order of sensors, as floats, with images 0..1."""

import unicodedata
from collections.abc import Iterable, Mapping
from typing import Any

import numpy as np

from sensorgym import _checks
from sensorgym._kernels import Array
from sensorgym.sensors.spec import CHANNELS_FIRST, ObservationSpec, is_image

_LETTERS = str.maketrans({"æ": "ae", "œ": "oe", "ø": "o", "đ": "d", "ł": "l"})


def unity_order(names: Iterable[str]) -> list[str]:
    """Names as Unity sorts its sensors: like a dictionary, and not by code point.

    Signs come before digits, and digits before letters. Accents, then case, only break ties.
    """

    def key(name: str) -> tuple[Any, ...]:
        folded = unicodedata.normalize("NFKD", name.casefold())
        plain = [c for c in folded.translate(_LETTERS) if not unicodedata.combining(c)]
        return [(c.isalpha(), c.isdigit(), c != "_", c) for c in plain], folded, name.swapcase()

    return sorted(names, key=key)


def split(specs: Mapping[str, ObservationSpec], obs: Any) -> dict[str, Array]:
    """An observation in any of the wrapper's forms, or a list of arrays, as an array per name.

    It may be a batch. The shapes are for the caller to check.
    """
    if isinstance(obs, Mapping):
        if not specs.keys() <= obs.keys():
            raise ValueError(f"expected the keys {list(specs)}, found {list(obs)}")
        return {name: np.asarray(obs[name]) for name in specs}
    if is_list(obs):
        if len(obs) != len(specs):
            raise ValueError(f"expected {len(specs)} arrays, for {list(specs)}, found {len(obs)}")
        return dict(zip(specs, obs, strict=True))
    array, sizes = np.asarray(obs), [spec.size for spec in specs.values()]
    name, spec = next(iter(specs.items()))
    if len(specs) == 1 and array.shape[-len(spec.shape) :] == spec.shape:
        return {name: array}
    if array.shape[-1:] != (sum(sizes),):
        shapes = {name: spec.shape for name, spec in specs.items()}
        raise ValueError(f"expected an observation of {shapes}, found shape {array.shape}")
    parts = np.split(array, np.cumsum(sizes[:-1], dtype=int), axis=-1)
    return {
        name: part.reshape(array.shape[:-1] + spec.shape)
        for (name, spec), part in zip(specs.items(), parts, strict=True)
    }


def is_list(obs: Any) -> bool:
    """Whether an observation is a list with one array for each sensor."""
    return isinstance(obs, list | tuple) and all(isinstance(part, np.ndarray) for part in obs)


def fitting(spec: ObservationSpec, value: Any, lead: tuple[int, ...] = ()) -> Array:
    """An array of numbers with the spec's shape, after these leading axes."""
    array = np.asarray(value)
    if array.dtype.kind not in "biuf":
        raise ValueError(f"expected numbers, found {_checks.show(value)}")
    if array.shape != lead + spec.shape:
        raise ValueError(f"expected shape {lead + spec.shape}, found {array.shape}")
    return array


def floats(spec: ObservationSpec, array: Array) -> Array:
    """Finite float32 values. A uint8 image is scaled to 0..1."""
    is_bytes = array.dtype == np.uint8 or (spec.dtype == np.uint8 and array.dtype.kind in "iu")
    if is_bytes and is_image(spec):
        return np.divide(array, 255, dtype=np.float32)
    values = array.astype("<f4", copy=False)
    if not np.isfinite(values).all():
        raise ValueError(f"expected finite numbers, found {values[~np.isfinite(values)][0]}")
    return values


def oriented(spec: ObservationSpec, array: Array, channels_first: bool) -> Array:
    """A view of an image, or of a batch, with its channels first or last. Others stay."""
    if not is_image(spec) or (spec.dimension_properties == CHANNELS_FIRST) == channels_first:
        return array
    return np.moveaxis(array, -1, -3) if channels_first else np.moveaxis(array, -3, -1)


def oriented_shape(spec: ObservationSpec, channels_first: bool) -> tuple[int, ...]:
    """The shape that `oriented` gives."""
    shape: tuple[int, ...] = oriented(spec, spec.low, channels_first).shape
    return shape

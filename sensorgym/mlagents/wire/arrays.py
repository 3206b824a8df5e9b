"""Converts observations to Unity's conventions: sorted by name, float32, and images as 0..1."""

import unicodedata
from collections.abc import Iterable
from typing import Any

import numpy as np

from sensorgym._base import checks
from sensorgym._base.array_conversion import is_sequence, to_numpy
from sensorgym._base.arrays import Array
from sensorgym.core.spec import CHANNELS_FIRST, ObservationSpec, is_image

_LETTERS = str.maketrans({"æ": "ae", "œ": "oe", "ø": "o", "đ": "d", "ł": "l"})


def unity_order(names: Iterable[str]) -> list[str]:
    """Sort names as Unity sorts its sensors: alphabetically, and not by code point.

    Punctuation comes before digits, and digits before letters. Accents, then case, only break ties.
    """

    def key(name: str) -> tuple[Any, ...]:
        folded = unicodedata.normalize("NFKD", name.casefold())
        plain = [c for c in folded.translate(_LETTERS) if not unicodedata.combining(c)]
        return [(c.isalpha(), c.isdigit(), c != "_", c) for c in plain], folded, name.swapcase()

    return sorted(names, key=key)


def as_array(value: Any, what: str = "the observation") -> Array:
    """A number, any library's array, or a sequence of them, as an ndarray."""
    if is_sequence(value):
        value = [it if isinstance(it, int | float) else as_array(it, what) for it in value]
    return np.asarray(to_numpy(value, what))


def as_reading(spec: ObservationSpec, value: Any, batch_shape: tuple[int, ...] = ()) -> Array:
    """The value as an array. It must be numbers of the spec's shape, after ``batch_shape``."""
    array = as_array(value)
    if array.dtype.kind not in "biuf":
        raise ValueError(f"expected numbers, found {checks.show(value)}")
    if array.shape != batch_shape + spec.shape:
        raise ValueError(f"expected shape {batch_shape + spec.shape}, found {array.shape}")
    return array


def to_float32(spec: ObservationSpec, array: Array) -> Array:
    """The values as float32, which must be finite. A uint8 image is scaled to 0..1."""
    is_bytes = array.dtype == np.uint8 or (spec.dtype == np.uint8 and array.dtype.kind in "iu")
    if is_bytes and is_image(spec):
        return np.divide(array, 255, dtype=np.float32)
    values = array.astype("<f4", copy=False)
    if not np.isfinite(values).all():
        raise ValueError(f"expected finite numbers, found {values[~np.isfinite(values)][0]}")
    return values


def oriented(spec: ObservationSpec, array: Array, channels_first: bool) -> Array:
    """Move the channels of an image, or of a batch, first or last. Other arrays are unchanged."""
    if not is_image(spec) or (spec.dimension_properties == CHANNELS_FIRST) == channels_first:
        return array
    return np.moveaxis(array, -1, -3) if channels_first else np.moveaxis(array, -3, -1)


def oriented_shape(spec: ObservationSpec, channels_first: bool) -> tuple[int, ...]:
    """The shape that `oriented` gives."""
    shape: tuple[int, ...] = oriented(spec, spec.low, channels_first).shape
    return shape

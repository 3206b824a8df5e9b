"""Our observations as Unity takes them: in its order of sensors, as floats, with images 0..1."""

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
    """Names as Unity sorts its sensors: like a dictionary, and not by code point.

    Signs come before digits, and digits before letters. Accents, then case, only break ties.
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


def fitting(spec: ObservationSpec, value: Any, lead: tuple[int, ...] = ()) -> Array:
    """An array of numbers with the spec's shape, after these leading axes."""
    array = as_array(value)
    if array.dtype.kind not in "biuf":
        raise ValueError(f"expected numbers, found {checks.show(value)}")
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

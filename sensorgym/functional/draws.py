"""Random numbers as a pure function of a key for each row, in any array library.

A number is a hash of its row's key and of a constant for its element. That needs only arithmetic
on int32, which every device has, and gives a row the same numbers in a batch of any size.
"""

import math
import sys
from typing import Any

import numpy as np

from sensorgym._base.arrays import Array
from sensorgym.functional.library import Library

# The multipliers are those of Chris Wellons's hash lowbias32, the second as a signed number.
_FIRST, _SECOND = 0x7FEB352D, 0x846CA68B - 2**32
_STRIDE = 0x61C88647  # It is odd, so a key comes back only after 2³² steps.


def first_keys(xp: Any, seed: Any, rows: int) -> Any:
    """Keys of shape (rows, 2), from a seed of two int32."""
    row = _mixed(xp.arange(rows, dtype=xp.int32))
    first = _mixed(_mixed(_mixed(seed[:1] + _STRIDE) ^ seed[1:]) + row)
    return xp.stack([first, _mixed(_mixed(seed[1:] - _STRIDE) ^ first) ^ seed[:1]], axis=1)


def next_keys(keys: Any) -> tuple[Any, Any]:
    """The keys for the next step, and those to draw with at this one."""
    return keys + _STRIDE, _mixed(keys)


def element_constants(stream: int, call: int, size: int) -> Array:
    """Different numbers for one call of a stream: one for each element, and a last one for all."""
    numbers = np.random.default_rng([stream, call]).choice(2**32, size + 1, replace=False)
    return numbers.astype(np.uint32).view(np.int32)


def uniform(library: Library, keys: Any, constants: Any) -> Any:
    """For each row and element, a number from 0 up to 1."""
    return library.xp.astype(_bits(keys, constants) >> 8, library.xp.float32) * 2.0**-24 + 0.5


def normal(library: Library, keys: Any, constants: Any) -> Any:
    """For each row and element, a standard normal number.

    It takes Box and Muller's method, but in JAX, whose sine is slow, the inverse error function.
    """
    xp, size = library.xp, constants.shape[0] - 1
    if library.is_jax:
        inside = xp.astype(_bits(keys, constants) >> 7 | 1, xp.float32) * 2.0**-24  # never ±1
        return sys.modules["jax"].lax.erf_inv(inside) * math.sqrt(2)
    bits = _bits(keys, constants[size // 2 :])
    radius = xp.sqrt(-2 * xp.log(0.5 - xp.astype(bits >> 8, xp.float32) * 2.0**-24))
    angle = xp.astype(_folded(bits, 16) * _FIRST, xp.float32) * (2 * math.pi / 2**32)
    return xp.concat([radius * xp.cos(angle), radius * xp.sin(angle)], axis=1)[:, :size]


def _bits(keys: Any, constants: Any) -> Any:
    """Random int32, whose highest bits are the best. Both inputs are random, so two rounds do."""
    bits = _folded((keys[:, :1] ^ constants[:-1]) * _FIRST, 15)
    return (bits + (keys[:, 1:] ^ constants[-1:])) * _SECOND


def _mixed(bits: Any) -> Any:
    return _folded(_folded(_folded(bits, 16) * _FIRST, 15) * _SECOND, 16)


def _folded(bits: Any, shift: int) -> Any:
    """The high bits mixed into the low ones. The mask takes off the copies of the sign."""
    return bits ^ ((bits >> shift) & (2 ** (32 - shift) - 1))

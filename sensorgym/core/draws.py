"""The numbers behind `Batch.uniform` and `Batch.normal`.

A row's numbers follow from three things: the key of its episode, the name of the stream, and how
many numbers the stream has given that row in this episode. Only that count needs to be kept.
"""

import hashlib
import math
from typing import Any

import numpy as np

from sensorgym._base.arrays import Array
from sensorgym._jit import helper, light_kernel
from sensorgym.core.random import STRIDE, mix_bits

# Marsaglia and Tsang's ziggurat covers the bell curve with layers of equal area. A random point of
# a random layer is nearly always under the curve, and then its x is a normal number.
_LAYERS, _TAIL, _AREA = 256, 3.6541528853610088, 0.00492867323399


def _layer_widths() -> Array:
    """The half width of each layer, from the bottom up, and then 0."""
    widths = [_AREA / math.exp(-(_TAIL**2) / 2), _TAIL]
    while len(widths) < _LAYERS:
        top = _AREA / widths[-1] + math.exp(-(widths[-1] ** 2) / 2)
        widths.append(math.sqrt(-2 * math.log(top)))
    return np.array([*widths, 0.0])


_WIDTHS = _layer_widths()


def stream_key(name: str) -> Any:
    """A number that stands for the name of a stream."""
    return np.uint64(int.from_bytes(hashlib.sha256(name.encode()).digest()[:8]))


@helper
def _fraction(bits: Any) -> float:
    """The top 53 of 64 random bits, as a number from 0 to 1."""
    return float(np.int64(bits >> np.uint64(11)) * 2.0**-53)


@helper
def _next_normal(state: Any) -> tuple[Any, float]:
    """The generator's state after a standard normal number, and that number."""
    while True:
        state += STRIDE
        bits = mix_bits(state)
        layer = bits & np.uint64(_LAYERS - 1)
        width, width_above = _WIDTHS[layer], _WIDTHS[layer + np.uint64(1)]
        x = (2 * _fraction(bits) - 1) * width
        if abs(x) < width_above:
            return state, x
        while layer == 0:  # The bottom layer stands for the tail too.
            beyond = -math.log(1 - _fraction(mix_bits(state + STRIDE))) / _TAIL
            state += STRIDE + STRIDE
            if beyond**2 < -2 * math.log(1 - _fraction(mix_bits(state))):
                return state, math.copysign(_TAIL + beyond, x)
        state += STRIDE
        bottom, top = math.exp(-(width**2) / 2), math.exp(-(width_above**2) / 2)
        if bottom + _fraction(mix_bits(state)) * (top - bottom) < math.exp(-(x**2) / 2):
            return state, x


@light_kernel
def draw(episode_keys: Array, stream: Any, progress: Array, is_normal: bool, out: Array) -> None:
    """Fill each row of ``out`` with its next numbers. ``progress`` is 0 when an episode begins."""
    for row in range(len(out)):
        start = mix_bits(episode_keys[row] ^ np.uint64(stream))
        state = start + progress[row]
        if is_normal:
            for i in range(out.shape[1]):
                state, out[row, i] = _next_normal(state)
        else:
            for i in range(out.shape[1]):
                state += STRIDE
                out[row, i] = _fraction(mix_bits(state))
        progress[row] = state - start

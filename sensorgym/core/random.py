"""Random numbers with one stream per row, so that no row depends on the size of its batch."""

import hashlib
import math
import secrets
from collections.abc import Sequence
from typing import Any, Final

import numpy as np

from sensorgym._base.arrays import Array
from sensorgym._jit import helper, kernel

STRIDE = np.uint64(0x9E3779B97F4A7C15)
"""How far the state of a SplitMix64 generator moves with each number."""


@helper
def mix_bits(z: Any) -> Any:
    """The output function of the SplitMix64 generator."""
    z = (z ^ (z >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
    z = (z ^ (z >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
    return z ^ (z >> np.uint64(31))


@helper
def next_uniform(state: Array, row: int) -> Any:
    """A row's next number in [0, 1)."""
    state[row] += STRIDE
    return (mix_bits(state[row]) >> np.uint64(11)) * 2.0**-53


@kernel
def _draw(state: Array, rows: Array, out: Array) -> None:
    for i in range(len(rows)):
        for j in range(out.shape[1]):
            out[i, j] = next_uniform(state, rows[i])


@kernel
def _next_episode(keys: Array, state: Array, rows: Array) -> None:
    for row in rows:
        keys[row] += np.uint64(1)
        state[row] = mix_bits(keys[row])


def _entropy(count: int) -> Array:
    return np.frombuffer(secrets.token_bytes(8 * count), np.uint64).copy()


class RowRandom:
    """A random stream for each row. Streams of different names are independent."""

    def __init__(self, names: Sequence[str]) -> None:
        self._names = names
        self._keys, self._seeded = _entropy(len(names)), np.zeros(len(names), bool)
        self.state: Final = self._keys.copy()

    def arrays(self) -> list[Array]:
        """All that it remembers of each row."""
        return [self._keys, self._seeded, self.state]

    def restart(self, rows: Array, seeds: Sequence[int | None] | None = None) -> None:
        """Begin an episode in these rows; ``seeds`` has an entry for every row of the batch.

        An episode's numbers follow from the seed and the count of episodes since it was given,
        however many numbers the earlier episodes drew. Without a seed each episode has its own, so
        that copies of one env do not share them.
        """
        if seeds is not None:
            for row in rows:
                if seeds[row] is not None:
                    digest = hashlib.sha256(f"{seeds[row]}:{self._names[row]}".encode()).digest()
                    self._keys[row] = int.from_bytes(digest[:8])
                    self._seeded[row] = True
        if len(unseeded := rows[~self._seeded[rows]]):
            self._keys[unseeded] = _entropy(len(unseeded))
        _next_episode(self._keys, self.state, rows)

    def uniform(self, rows: Array, low: Any = 0.0, high: Any = 1.0, shape: Any = ()) -> Array:
        """For each entry of ``rows``, an array of that shape from the row's stream."""
        drawn = np.empty((len(rows), *shape))
        _draw(self.state, np.ascontiguousarray(rows), drawn.reshape(len(rows), math.prod(shape)))
        scaled: Array = low + drawn * np.subtract(high, low)
        return scaled

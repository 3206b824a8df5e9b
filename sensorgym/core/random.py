"""Random numbers with one stream per row, so that no row depends on the size of its batch."""

import hashlib
import math
import secrets
from collections.abc import Callable, Sequence
from typing import Any, Final

import numpy as np

from sensorgym._base.arrays import Array
from sensorgym._numba import helper, kernel


@helper
def _mix(z: Any) -> Any:
    """The output function of the SplitMix64 generator."""
    z = (z ^ (z >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
    z = (z ^ (z >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
    return z ^ (z >> np.uint64(31))


@helper
def next_uniform(state: Array, row: int) -> Any:
    """A row's next number in [0, 1)."""
    state[row] += np.uint64(0x9E3779B97F4A7C15)
    return (_mix(state[row]) >> np.uint64(11)) * 2.0**-53


@helper
def next_normal(state: Array, row: int) -> float:
    """A row's next standard normal number, by the Box-Muller transform."""
    length = math.sqrt(-2.0 * math.log(1.0 - next_uniform(state, row)))
    return length * math.cos(2.0 * math.pi * next_uniform(state, row))


@kernel
def _draw(state: Array, rows: Array, out: Array) -> None:
    for i in range(len(rows)):
        for j in range(out.shape[1]):
            out[i, j] = next_uniform(state, rows[i])


@kernel
def _draw_normal(state: Array, rows: Array, out: Array) -> None:
    for i in range(len(rows)):
        for j in range(out.shape[1]):
            out[i, j] = next_normal(state, rows[i])


@kernel
def _next_episode(keys: Array, state: Array, rows: Array) -> None:
    for row in rows:
        keys[row] += np.uint64(1)
        state[row] = _mix(keys[row])


def row_seeds(seed: int | Sequence[int | None] | None, rows: int) -> list[int | None]:
    """Gymnasium's rule for the seed of a vector env: row i gets ``seed + i``, or its own."""
    if seed is None:
        return [None] * rows
    if isinstance(seed, int | np.integer):
        return list(range(int(seed), int(seed) + rows))
    if len(seed) != rows:
        raise ValueError(f"seed must be one number or a list of {rows}, found {len(seed)} seeds")
    return list(seed)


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
        scaled: Array = low + self._drawn(_draw, rows, shape) * np.subtract(high, low)
        return scaled

    def normal(self, rows: Array, shape: Any = ()) -> Array:
        """Like `uniform`, with standard normal numbers."""
        return self._drawn(_draw_normal, rows, shape)

    def _drawn(self, draw: Callable[..., None], rows: Array, shape: Any) -> Array:
        out = np.empty((len(rows), *shape))
        draw(self.state, np.ascontiguousarray(rows), out.reshape(len(rows), math.prod(shape)))
        return out

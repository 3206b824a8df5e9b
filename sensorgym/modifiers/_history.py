"""The past frames of each row, for ``stack`` and ``delay``."""

from collections.abc import Sequence

import numpy as np

from sensorgym._base import checks
from sensorgym._base.arrays import Array
from sensorgym._jit import light_kernel
from sensorgym.core.batch import Batch

# Up to so many frames have a state each, so that none is copied. More would take too many calls.
# On NumPy an assignment to a state copies anyway.
_APART = 8


def check_depth(owner: str, size: int, steps_back: int) -> None:
    """Refuse a history past the size limit."""
    checks.elements(owner, size * (steps_back + 1), "the frames that it keeps")


def last_frames(batch: Batch, values: Array, lags: Sequence[int], repeat: bool) -> list[Array]:
    """Take in the new frame, and give those that lie so many steps back. The first is the oldest.

    Args:
        repeat: Whether the time before reset holds the first frame. Otherwise it holds zeros.
    """
    xp, depth, newest = batch.xp, lags[0], batch.xp.expand_dims(values, axis=1)
    size = depth if depth > (1 if xp is np else _APART) else 1  # frames in each state
    shape, dtype = (size, *values.shape[1:]), values.dtype
    states = [batch.state(f"past {i}", shape, dtype=dtype) for i in range(depth // size)]
    past = [it.copy() if isinstance(it, np.ndarray) else it[...] for it in states]
    began = batch.per_row(batch.began, newest)
    if repeat and dtype == xp.float32:  # A row that begins has zeros, and a sum is faster.
        first = newest * xp.astype(began, dtype)
        past = [frames + first for frames in past]
    elif repeat:
        past = [xp.where(began, newest, frames) for frames in past]
    later = [*past[1:], newest] if size == 1 else [xp.concat([past[0][:, 1:, ...], newest], axis=1)]
    for state, frames in zip(states, later, strict=False):
        state[...] = frames
    places = [divmod(depth - lag, size) for lag in lags]
    return [past[i][:, j, ...] if i < len(past) else values for i, j in places]


def look_back(
    batch: Batch, values: Array, steps_back: int, lags: Array, width: int, repeat: bool, out: Array
) -> None:
    """The fast form for NumPy. It keeps the frames in a ring, so that none has to move.

    Args:
        lags: For each row or for all, how many steps back each frame of the result lies.
        width: How many elements to take from one frame before going on to the next.
    """
    ring = batch.state("ring", (steps_back + 1, values.size // len(values)), dtype=values.dtype)
    clock = batch.state("clock", dtype=np.int64)
    _look_back(values, ring, clock, lags, width, repeat, out)


@light_kernel
def _look_back(
    readings: Array,
    ring: Array,
    clock: Array,
    lags: Array,
    width: int,
    repeat: bool,
    out: Array,
) -> None:
    rows, depth, size = ring.shape
    values, result = readings.reshape(rows, size), out.reshape(rows, -1)
    run, step = np.uint64(width), np.uint64(width * lags.shape[1])
    for row in range(rows):
        now, joined = clock[row], result[row]
        clock[row] += 1
        newest, frame = ring[row, now % depth], values[row]
        for i in range(size):
            newest[i] = frame[i]
        for slot, lag in enumerate(lags[row if len(lags) > 1 else 0]):
            # Before reset, the ring still has zeros where the time would be.
            past = ring[row, (max(now - lag, 0) if repeat else now - lag) % depth]
            at = np.uint64(slot * width)
            for first in range(np.uint64(0), np.uint64(size), run):
                for i in range(run):
                    joined[at + i] = past[np.uint64(first) + i]
                at += step

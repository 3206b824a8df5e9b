"""The past frames of each row, for ``stack`` and ``delay``."""

import numpy as np

from sensorgym._base import checks
from sensorgym._base.arrays import Array
from sensorgym._jit import light_kernel
from sensorgym.core.batch import Batch


def check_depth(owner: str, size: int, steps_back: int) -> None:
    """Refuse a history past the size limit."""
    checks.elements(owner, size * (steps_back + 1), "the frames that it keeps")


def earlier_frames(batch: Batch, values: Array, steps_back: int, repeat: bool) -> Array:
    """Take in the new frame, and give those before it, oldest first, as ``(rows, time, *shape)``.

    Args:
        repeat: Whether the time before reset holds the first frame. Otherwise it holds zeros.
    """
    xp = batch.xp
    newest = xp.expand_dims(values, axis=1)
    past = batch.state("past", (steps_back, *values.shape[1:]), dtype=values.dtype)
    earlier: Array = past[...]
    if repeat:
        earlier = xp.where(batch.per_row(batch.began, newest), newest, earlier)
    elif xp is np:  # There it is a view of the state.
        earlier = earlier.copy()
    past[...] = xp.concat([earlier[:, 1:, ...], newest], axis=1) if steps_back > 1 else newest
    return earlier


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

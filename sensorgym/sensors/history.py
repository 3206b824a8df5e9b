"""Past frames of each row, for the modifiers that look back."""

from collections.abc import Sequence

import numpy as np

from sensorgym import _checks
from sensorgym._feed import HOLD, RESET
from sensorgym._kernels import Array, kernel
from sensorgym.sensors.runtime import Runtime


@kernel
def _look_back(
    start: int,
    stop: int,
    mode: Array,
    frames: Array,
    ring: Array,
    clock: Array,
    lags: Array,
    width: int,
    repeat: bool,
    out: Array,
) -> None:
    depth, size = ring.shape[1:]
    run, step = np.uint64(width), np.uint64(width * len(lags))
    for row in range(start, stop):
        if mode[row] == HOLD:
            continue
        clock[row] = 0 if mode[row] == RESET else clock[row] + 1
        newest, frame, joined = ring[row, clock[row] % depth], frames[row], out[row]
        for i in range(size):
            newest[i] = frame[i]
        if mode[row] == RESET and not repeat:
            joined[:] = 0
        for slot in range(len(lags)):
            time = clock[row] - lags[slot]
            if time < 0 and not repeat:
                continue
            past, at = ring[row, max(time, 0) % depth], np.uint64(slot * width)
            for first in range(np.uint64(0), np.uint64(size), run):
                for i in range(run):
                    joined[at + i] = past[np.uint64(first) + i]
                at += step


class History:
    """A ring of a runtime's frames.

    Args:
        lags: How many steps back each frame of the result lies.
        width: How many elements to take from one frame before going on to the next.
        repeat: Whether the time before reset holds the first frame; else it holds zeros.
    """

    def __init__(self, inner: Runtime, lags: Sequence[int], width: int, repeat: bool) -> None:
        self._inner = inner
        rows, size = inner.out.shape
        ring = np.zeros((rows, max(lags) + 1, size), inner.out.dtype)
        self._arguments = (ring, np.zeros(rows, np.int64), np.array(lags), width, repeat)

    def advance(self, out: Array) -> None:
        """Take in the runtime's new frame, and join the frames that the lags name."""
        feed = self._inner.feed
        frames = self._inner.out
        feed.run(_look_back, 0, feed.rows, feed.mode, frames, *self._arguments, out)


def check_depth(owner: str, size: int, steps_back: int) -> None:
    """Refuse a history past the size limit."""
    _checks.elements(owner, size * (steps_back + 1), "the frames that it keeps")

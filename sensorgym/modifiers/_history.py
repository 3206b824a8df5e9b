"""Past frames of each row, for the modifiers that look back."""

from collections.abc import Sequence

import numpy as np

from sensorgym._base import checks
from sensorgym._base.arrays import Array
from sensorgym._base.calls import Call
from sensorgym._numba import kernel
from sensorgym.core.runtime import Runtime
from sensorgym.sources.step_inputs import HOLD, RESET


@kernel
def _look_back(
    start: int,
    stop: int,
    mode: Array,
    frames: Array,
    ring: Array,
    clock: Array,
    lags: Array,
    extra: Array,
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
            time = clock[row] - lags[slot] - extra[row]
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
        spare: The most extra steps that a `call` may be asked to look back.
    """

    def __init__(
        self, inner: Runtime, lags: Sequence[int], width: int, repeat: bool, spare: int = 0
    ) -> None:
        self._inner = inner
        rows, size = inner.out.shape
        ring = np.zeros((rows, max(lags) + spare + 1, size), inner.out.dtype)
        self.state = [ring, np.zeros(rows, np.int64)]  # the frames, and each row's clock
        self._arguments = (*self.state, np.array(lags))
        self._options, self._no_extra = (width, repeat), np.zeros(rows, np.int64)

    def call(self, out: Array, extra: Array | None = None) -> Call:
        """Takes in the new frame, and joins those that the lags name, plus each row's ``extra``."""
        frames, extra = self._inner.out, self._no_extra if extra is None else extra
        arguments = (frames, *self._arguments, extra, *self._options, out)
        return self._inner.inputs.call(_look_back, *arguments)


def check_depth(owner: str, size: int, steps_back: int) -> None:
    """Refuse a history past the size limit."""
    checks.elements(owner, size * (steps_back + 1), "the frames that it keeps")

"""`Checks`: gathers on the device what NumPy's suite checks at once, to be reported later."""

import math
import warnings
from collections.abc import Sequence
from typing import Any, TypeAlias

import numpy as np

from sensorgym._base.arrays import per_row
from sensorgym.core.stage import Stage
from sensorgym.functional.library import Library
from sensorgym.sensors._portable.form import Misfit

Found: TypeAlias = dict[str, Any]
"""What has been gathered: ``"ends"``, each element's least and greatest value, and ``"misfits"``,
the greatest value that had each misfit."""

_NONE = -math.inf  # No value has had the misfit.


class Checks:
    """The checks of one stage.

    Args:
        floats: The dtype in which to gather.
        misfits: All that the stage may note.
        has_ends: Whether its readings may be NaN or out of bounds.
    """

    def __init__(
        self, stage: Stage, library: Library, floats: Any, misfits: Sequence[Misfit], has_ends: bool
    ) -> None:
        self._stage, self._library, self._float = stage, library, floats
        self._misfits, self._has_ends = list(misfits), has_ends
        self._warned: set[Misfit] = set()

    def nothing(self) -> Found:
        """What is found before any step."""
        xp, spec = self._library.xp, self._stage.spec
        found: Found = {"misfits": [xp.full((), _NONE, dtype=self._float) for _ in self._misfits]}
        if self._has_ends:
            inside = self._library.constant(np.clip(np.zeros(spec.shape), spec.low, spec.high))
            found["ends"] = [xp.astype(inside, self._float, copy=True) for _ in range(2)]
        return found

    def note(
        self, found: Found, advancing: Any, misfit: Misfit, is_wrong: Any, values: Any
    ) -> None:
        """Add the values that have a misfit to ``found``."""
        xp, index = self._library.xp, self._misfits.index(misfit)
        if advancing is not None:
            is_wrong = is_wrong & per_row(xp, advancing, values.ndim)
        values = xp.astype(values, self._float, copy=False)
        worst = xp.max(xp.where(is_wrong, xp.where(values == _NONE, math.nan, values), _NONE))
        found["misfits"] = misfits = list(found["misfits"])
        misfits[index] = xp.maximum(misfits[index], worst)

    def widen(self, found: Found, advancing: Any, values: Any) -> None:
        """Add a reading to the ends in ``found``, before it is clipped."""
        if not self._has_ends:
            return
        xp, (least, most) = self._library.xp, found["ends"]
        values = xp.astype(values, self._float, copy=False)
        if advancing is not None:
            values = xp.where(per_row(xp, advancing, values.ndim), values, least)
        # On the CPU, torch takes ten times as long over narrow rows, so several are joined first.
        joined = xp.reshape(values, (-1, 1 if values.shape[0] % 16 else 16, *least.shape))
        found["ends"] = [
            xp.minimum(least, xp.min(xp.min(joined, axis=0), axis=0)),
            xp.maximum(most, xp.max(xp.max(joined, axis=0), axis=0)),
        ]

    def report(self, found: Found) -> None:
        """Raise or warn as NumPy's suite would have. It waits for the device."""
        read, batch = self._library.read, self._stage.batch
        for misfit, value in zip(self._misfits, map(read, found["misfits"]), strict=True):
            if value == _NONE or misfit in self._warned:
                continue
            message = f"{misfit.expected}, {misfit.found} {value:g}"
            error = batch.error(f"{message}. {misfit.result}" if misfit.result else message)
            if misfit.warning is None:
                raise error
            self._warned.add(misfit)
            warnings.warn(str(error), misfit.warning, stacklevel=2)
        for end in found.get("ends", ()):
            batch.fit(read(end).astype(np.float64)[None])

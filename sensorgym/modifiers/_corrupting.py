"""What noise, bias and dropout share."""

from typing import Any

import numpy as np

from sensorgym._base.arrays import Array
from sensorgym._base.calls import Call
from sensorgym._numba import helper
from sensorgym.core.random import RowRandom
from sensorgym.core.runtime import Runtime
from sensorgym.core.sensor import Sensor
from sensorgym.core.spec import ObservationSpec
from sensorgym.modifiers._elementwise import ElementwiseRuntime
from sensorgym.sources.step_inputs import HOLD


@helper
def fitted(clean: Any, error: float, low: Any, high: Any, whole: bool) -> Any:
    """A value with its error, within the bounds, and rounded if it must be whole.

    A value that the env gave outside its own space is not pulled back to the bounds.
    """
    value = clean + error
    if clean < low or clean > high:
        return value
    return min(max(np.rint(value) if whole else value, low), high)


class CorruptingRuntime(ElementwiseRuntime):
    """Adds a random error while the feed's ``corruption`` is on.

    Attributes:
        corrupt: Fills the rows of `out` that are not on hold. A subclass sets it.
    """

    corrupt: Call

    def __init__(
        self, sensor: Sensor, inner: Runtime, spec: ObservationSpec, random: RowRandom
    ) -> None:
        super().__init__(sensor, inner, spec)
        self.random = random

    def update(self) -> None:
        inputs = self.inputs
        self.inner.update()
        if inputs.resets_any():  # Even with corruption off: it may be turned on in mid-episode.
            self.begin(inputs.restart(self.random))
        if inputs.corrupts(self.is_supplied):
            self.corrupt.run()
        else:
            np.copyto(self.out, self.inner.out, where=inputs.mode[:, None] != HOLD)

    def state(self) -> list[Array]:
        return [self.out, *self.random.arrays()]

    def begin(self, rows: Array) -> None:
        """Draw the errors that last a whole episode, for the rows that begin one."""

    def limits(self) -> tuple[Array, Array, bool]:
        """Each element's finite bounds, and whether results must be whole numbers."""
        low, high = np.nan_to_num(self.spec.low.ravel()), np.nan_to_num(self.spec.high.ravel())
        return low, high, self.spec.dtype.kind != "f"

"""`Schedule`: lets the stages inside ``.every`` skip the steps whose readings nobody needs."""

import numpy as np

from sensorgym._base.arrays import Array
from sensorgym._numba import light_kernel
from sensorgym.core.stage import Stage
from sensorgym.sources.step_inputs import HOLD, RESET, StepInputs


@light_kernel
def _tick(mode: Array, period: int, clock: Array, skipping: Array) -> None:
    for row in range(len(mode)):
        if mode[row] != HOLD:
            clock[row] = 0 if mode[row] == RESET else (clock[row] + 1) % period
        skipping[row] = mode[row] != HOLD and clock[row] != 0


class Schedule:
    """Counts the steps of each row, for stages that read only every ``period`` steps.

    Attributes:
        clock: For each row, the steps since its last reading.
    """

    def __init__(self, inputs: StepInputs, period: int, stages: list[Stage]) -> None:
        self._inputs, self._period, self._stages = inputs, period, stages
        self.clock = np.zeros(inputs.rows, np.int64)

    def tick(self, held: dict[Stage, Array]) -> None:
        """Count a step, and add to ``held`` the rows that each stage skips in it."""
        skipping = np.empty(len(self.clock), bool)
        _tick(self._inputs.mode, self._period, self.clock, skipping)
        for stage in self._stages if np.count_nonzero(skipping) else ():
            held[stage] = held[stage] | skipping if stage in held else skipping

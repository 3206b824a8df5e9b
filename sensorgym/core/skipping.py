"""`Schedule`: lets the stages inside ``.every`` skip the steps whose readings nobody needs."""

import numpy as np

from sensorgym._base.arrays import Array
from sensorgym._jit import light_kernel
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
        self.inputs, self.period, self.stages = inputs, period, stages
        self.clock = np.zeros(inputs.rows, np.int64)


def rows_to_skip(schedules: list[Schedule]) -> dict[Stage, Array]:
    """Count a step. For each stage that skips it in some rows, give a mask of those rows."""
    found: dict[Stage, Array] = {}
    for schedule in schedules:
        skipping = np.empty(len(schedule.clock), bool)
        _tick(schedule.inputs.mode, schedule.period, schedule.clock, skipping)
        for stage in schedule.stages if np.count_nonzero(skipping) else ():
            found[stage] = found[stage] | skipping if stage in found else skipping
    return found

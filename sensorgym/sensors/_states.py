"""What `BodySensor` and `JointSensor` share: they pick named numbers from a table of states."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from sensorgym._base import checks
from sensorgym._base.arrays import FLOAT32_MAX, Array
from sensorgym._numba import kernel
from sensorgym.core.runtime import Runtime
from sensorgym.core.sensor import Sensor
from sensorgym.core.spec import ObservationSpec
from sensorgym.sources.step_inputs import HOLD, StepInputs


def check_fields(owner: str, field: str, value: Any, options: Sequence[str]) -> tuple[str, ...]:
    """A list of one or more of the options, each at most once."""
    names = checks.items(owner, field, value, "names")
    checks.count(owner, f"the number of {field}", len(names))
    for name in names:
        if not isinstance(name, str) or name not in options:
            raise ValueError(
                f"{owner}: each of {field} must be one of {', '.join(map(repr, options))}, "
                f"found {checks.show(name)}"
            )
    checks.distinct(owner, field, names)
    return names


@kernel
def _pick(mode: Array, states: Array, places: Array, out: Array) -> tuple[int, int]:
    """Copy the states at ``places``. Returns the row and element of one that is unfit, or -1."""
    for row in range(len(out)):
        if mode[row] != HOLD:
            for i in range(len(places)):
                value = states[row, places[i, 0], places[i, 1]]
                if not abs(value) <= FLOAT32_MAX:
                    return row, i
                out[row, i] = value + 0.0  # Adding 0 turns -0 into 0.
    return -1, -1


class StatesRuntime(Runtime):
    """The runtime of a vector whose every element has a place in a table for each row.

    Args:
        places: For each label, its row and column in the table.
        table: How many rows and columns the table has.
        bound: The greatest size of each element, or of all.
    """

    uses_scene = True

    def __init__(
        self,
        sensor: Sensor,
        inputs: StepInputs,
        places: Mapping[str, tuple[int, int]],
        table: tuple[int, int],
        bound: Any = np.inf,
    ) -> None:
        spec = ObservationSpec.vector(len(places), low=-bound, high=bound, labels=list(places))
        super().__init__(sensor, inputs, spec)
        self.states = np.zeros((inputs.rows, *table))
        self.places = np.array(list(places.values()), np.int64)

    def pick(self) -> None:
        """Make the reading from `states`. Raises if a number of it is not finite."""
        row, i = _pick(self.inputs.mode, self.states, self.places, self.out)
        if row >= 0:
            found = self.states[(row, *self.places[i])]
            raise self.error(row, f"{self.spec.labels[i]} must be a finite float32, found {found}")

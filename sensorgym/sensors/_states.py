"""The base of the sensors that pick named numbers from a table, such as `JointSensor`."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, ClassVar

import numpy as np

from sensorgym._base import checks
from sensorgym._base.arrays import FLOAT32_MAX, Array
from sensorgym._jit import light_kernel
from sensorgym.core.batch import Batch
from sensorgym.core.batch_sensor import BatchSensor
from sensorgym.core.spec import ObservationSpec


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


@dataclass(frozen=True, repr=False, kw_only=True)
class StateSensor(BatchSensor, abstract=True):
    """The base of a sensor whose every element has a place in a table that the world fills."""

    skippable: ClassVar[bool] = True
    unchecked: ClassVar[bool] = True

    def _prepare_table(
        self,
        batch: Batch,
        places: Mapping[str, tuple[int, int]],
        table: tuple[int, int],
        **fields: Any,
    ) -> ObservationSpec:
        """Keep a table for each row as ``batch.prepared.states``, and return the spec.

        Args:
            places: For each label, its row and column in the table.
            table: How many rows and columns the table has.
            fields: Those of the spec, such as its bounds.
        """
        batch.prepared.states = np.zeros((len(batch), *table))
        batch.prepared.places = np.array(list(places.values()), np.int64)
        return ObservationSpec.vector(len(places), labels=list(places), **fields)

    def _pick(self, batch: Batch, out: Array) -> None:
        """Make the readings from the tables. Raises if a number of them is not finite."""
        prepared = batch.prepared
        row, i = _pick(prepared.states, prepared.places, out)
        if row >= 0:
            found = prepared.states[(row, *prepared.places[i])]
            raise batch.error(
                f"{batch.spec.labels[i]} must be a finite float32, found {found}", row
            )


@light_kernel
def _pick(states: Array, places: Array, out: Array) -> tuple[int, int]:
    """Copy the states at ``places``. Returns the row and element of one that is unfit, or -1."""
    for row in range(len(out)):
        for i in range(len(places)):
            value = states[row, places[i, 0], places[i, 1]]
            if not abs(value) <= FLOAT32_MAX:
                return row, i
            out[row, i] = value + 0.0  # Adding 0 turns -0 into 0.
    return -1, -1

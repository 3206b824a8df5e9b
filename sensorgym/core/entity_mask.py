"""Gates say which entity each element of a flattened reading belongs to.

They are an array with a row for each element: a start, a stop, and whether the element at the start
is a ``present`` flag. The entity is absent when the reading is zero from start to stop. That range
is empty for an element of no entity.
"""

import numpy as np

from sensorgym._base.arrays import Array
from sensorgym.core.spec import ENTITIES, ObservationSpec, has_present


def gates_of(spec: ObservationSpec) -> Array | None:
    """The gates of an entity list, and None for any other spec."""
    if spec.dimension_properties != ENTITIES:
        return None
    slots, columns = spec.shape
    starts = np.arange(0, spec.size, columns)
    gates = np.column_stack([starts, starts + columns, np.full(slots, has_present(spec))])
    return gates.astype(np.int32).repeat(columns, axis=0)


def shifted(gates: Array, offset: int) -> Array:
    """The gates of a part that begins at ``offset`` in a longer reading."""
    return gates + np.array([offset, offset, 0], np.int32)


def in_entity(gates: Array) -> Array:
    """For each element, whether it belongs to an entity."""
    return gates[:, 0] < gates[:, 1]


def is_flag(gates: Array) -> Array:
    """For each element, whether it is an entity's ``present`` flag."""
    flags: Array = (gates[:, 2] == 1) & (gates[:, 0] == np.arange(len(gates)))
    return flags


def clear_by_flag(gates: Array, values: Array) -> None:
    """Zero each entity whose ``present`` flag is 0. The last axis of ``values`` is the reading."""
    values[(gates[:, 2] == 1) & (values.take(gates[:, 0], axis=-1, mode="clip") == 0)] = 0

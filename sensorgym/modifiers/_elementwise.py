"""The bases of the modifiers that change each element by itself, and keep the shape."""

import warnings
from collections.abc import Iterator

import numpy as np
from numpy.typing import DTypeLike

from sensorgym._base.arrays import Array
from sensorgym._base.warnings import NoMatchWarning
from sensorgym._numba import helper, kernel
from sensorgym.core.entity_mask import in_entity, is_flag
from sensorgym.core.labels import label_at
from sensorgym.core.runtime import Runtime
from sensorgym.core.sensor import Sensor
from sensorgym.core.spec import (
    ObservationSpec,
    continuous_flags,
    label_axis,
    per_element,
    structure_of,
)
from sensorgym.modifiers._amounts import amounts
from sensorgym.sources.step_inputs import HOLD

_LONG_LOOP = 1024  # elements


@helper
def copy_unless_held(mode: Array, frames: Array, row: int, out: Array) -> bool:
    """Copy a row that is not on hold, and return whether it did."""
    if mode[row] == HOLD:
        return False
    for i in range(out.shape[1]):
        out[row, i] = frames[row, i]
    return True


@helper
def is_present(frames: Array, row: int, start: int, stop: int) -> bool:
    """Whether an element with this gate belongs to no entity, or to one that is present."""
    for i in range(start, stop):
        if frames[row, i]:
            return True
    return start == stop


@kernel
def clear_absent(frames: Array, plan: Array, out: Array) -> None:
    """Zero those elements of the plan in ``out`` whose entities are absent in ``frames``."""
    for row in range(len(out)):
        for j in range(len(plan)):
            if not is_present(frames, row, plan[j, 1], plan[j, 2]):
                out[row, plan[j, 0]] = 0


def plan_of(gates: Array | None, chosen: Array) -> Array:
    """A row for each chosen element: its index, and the start and stop of its gate."""
    elements = np.flatnonzero(chosen)
    plan = np.zeros((len(elements), 3), np.int32)
    plan[:, 0] = elements
    if gates is not None:
        plan[:, 1:] = gates[elements, :2]
    return plan


def label_of(spec: ObservationSpec, element: int) -> str:
    """The label of an element of the flattened array."""
    at = np.unravel_index(element, spec.shape)[label_axis(spec)]
    return label_at(structure_of(spec), int(at))


def element_amounts(sensor: Sensor, inner: Runtime, **fields: float) -> tuple[list[Array], Array]:
    """Spread a modifier's amounts over the elements of ``inner``. Warns if none is continuous.

    Args:
        fields: The name of each amount, with the number that changes nothing, such as ``factor=1``.
            An element that the amount leaves out gets that number.

    Returns:
        An array for each field, and a mask of the elements that the first field applies to.
    """
    spec, found = inner.spec, []
    _warn_if_idle(sensor, spec)
    free = continuous_flags(spec)
    if inner.gates is not None:  # A user's spec may mark "present" as continuous.
        free = free & ~is_flag(inner.gates)[: len(free)]
    for field, idle in fields.items():
        amount = idle if getattr(sensor, field) is None else getattr(sensor, field)
        found.append(per_element(spec, amounts(sensor._owner, field, amount, spec, free, idle)))
    pairs = zip(found, fields.values(), strict=True)
    return [np.where(np.isnan(own), idle, own) for own, idle in pairs], ~np.isnan(found[0])


def _warn_if_idle(sensor: Sensor, spec: ObservationSpec) -> None:
    if not continuous_flags(spec).any():
        message = f"{sensor._owner} does nothing: no element is continuous"
        warnings.warn(message, NoMatchWarning, stacklevel=2)


class ElementwiseRuntime(Runtime):
    """A runtime whose element i is made from element i of the runtime inside it."""

    def __init__(self, sensor: Sensor, inner: Runtime, spec: ObservationSpec) -> None:
        super().__init__(sensor, inner.inputs, spec)
        self.inner, self.children, self.gates = inner, (inner,), inner.gates

    def readings(self, row: int, values: Array) -> Iterator[tuple[Runtime, Array]]:
        return self.inner.readings(row, values)

    def needs(self, kept: Array) -> list[Array]:
        return [kept]

    def continuous_elements(self) -> Array:
        """The plan of all continuous elements. Warns if there are none."""
        _warn_if_idle(self.sensor, self.spec)
        return plan_of(self.gates, per_element(self.spec, continuous_flags(self.spec)))


class ShapingRuntime(ElementwiseRuntime):
    """Gives a fixed function of each element, and keeps absent entities zero.

    Args:
        low: The least result of each element.
        high: The greatest.
        moves_zero: For each element, whether the function turns 0 into another number.
    """

    rescales = True

    def __init__(
        self,
        sensor: Sensor,
        inner: Runtime,
        low: Array,
        high: Array,
        dtype: DTypeLike,
        moves_zero: Array,
    ) -> None:
        gates, shape = inner.gates, inner.spec.shape
        moved = moves_zero & (gates is not None and in_entity(gates))
        low[moved & (low > 0)], high[moved & (high < 0)] = 0, 0
        spec = inner.spec.replace(dtype=dtype, low=low.reshape(shape), high=high.reshape(shape))
        super().__init__(sensor, inner, spec)
        self._moved = plan_of(self.gates, moved)

    @property
    def may_skip(self) -> bool:
        return self.inner.may_skip

    def tiled(self, values: Array) -> Array:
        """A value for each element, repeated for several rows: a long loop is twice as fast."""
        return np.tile(values, min(self.inputs.rows, max(_LONG_LOOP // len(values), 1)))

    def clear_absent(self, frames: Array, out: Array) -> None:
        """Set those entities in ``out`` back to zero that are absent in ``frames``."""
        if len(self._moved):
            clear_absent(frames, self._moved, out)

    def without_absent(self, values: Array, plain: Array) -> Array:
        """Set those entities in ``plain`` to zero that are absent in ``values``, and return it."""
        for i, start, stop in self._moved.tolist():
            plain[i] *= values[start:stop].any()
        return plain

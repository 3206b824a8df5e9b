"""`Readings`: checks the measurements that the caller of an `Agent` gives."""

import copy
from collections.abc import Mapping
from functools import partial
from typing import Any

import numpy as np

from sensorgym._base import checks
from sensorgym._base.arrays import Array
from sensorgym.core.bounds import BoundsCheck
from sensorgym.core.spec import ObservationSpec, has_shape, label_axis
from sensorgym.core.supplied import checked_missing
from sensorgym.core.supplied_reading import SuppliedReading, numbers_with_gaps
from sensorgym.core.writer import WriteError, numbers
from sensorgym.deploy.agent_file import Input

OWNER = "Agent"
_MOST_LABELS = 24  # in a message


class Readings:
    """Applies a suite's rules for supplied readings. Nothing is remembered until `keep`."""

    def __init__(self, inputs: Mapping[str, Input], missing: Any) -> None:
        missing = checked_missing(OWNER, missing, list(inputs))
        self._specs = {name: it.spec for name, it in inputs.items()}
        self._bounds: dict[str, BoundsCheck] = {}
        self._kept: dict[str, SuppliedReading] = {}
        for name, it in inputs.items():
            owner = f"{OWNER}: the input {name!r}"
            self._bounds[name] = BoundsCheck(it.spec, it.saturates, partial(_name_row, owner))
            self._kept[name] = SuppliedReading(
                owner, name, it.spec, it.saturates, missing.get(name)
            )
        self._pending: dict[str, SuppliedReading] = {}

    def check(self, readings: Any, began: bool) -> dict[str, Array]:
        """Each reading as one row of its input, in a fresh array."""
        readings = {} if readings is None else readings
        if not isinstance(readings, Mapping):
            raise TypeError(
                f"{OWNER}: readings must be a dict from an input's name to its values, "
                f"found {checks.show(readings)}"
            )
        self._pending, rows = {}, {}
        for name, value in readings.items():
            if name not in self._specs:
                known = "; ".join(f"{key!r}, with {form_of(it)}" for key, it in self._specs.items())
                raise ValueError(
                    f"{OWNER}: readings must be for the inputs, found {checks.show(name)}."
                    f"{checks.closest(name, self._specs)} The inputs are: {known or 'none'}."
                )
            reading = self._pending[name] = copy.copy(self._kept[name])
            reading.take(self._as_array(name, value), began)
            rows[name] = reading.accept(self._bounds[name].fit).reshape(1, *reading.spec.shape)
        return rows

    def keep(self, measured: Mapping[str, Array]) -> None:
        """Remember the readings that were checked last, and these that were measured."""
        for name, row in measured.items():
            self._kept[name].note(row)
        self._kept |= self._pending

    def _as_array(self, name: str, value: Any) -> Array:
        spec = self._specs[name]
        try:
            is_by_label = isinstance(value, Mapping)
            array = _by_label(spec, value) if is_by_label else numbers_with_gaps(value)
            if not has_shape(spec, array.shape):
                raise WriteError(f"found shape {array.shape}")
        except WriteError as error:
            raise ValueError(f"{OWNER}: the input {name!r} has {form_of(spec)}; {error}") from None
        return array


def form_of(spec: ObservationSpec) -> str:
    """A spec's shape and labels, for a message."""
    more = len(spec.labels) - _MOST_LABELS
    labels = f"{list(spec.labels[:_MOST_LABELS])}{f' and {more:,} more' if more > 0 else ''}"
    return f"shape {spec.shape} and the labels {labels}"


def _name_row(owner: str, row: int) -> str:
    return owner


def _by_label(spec: ObservationSpec, values: Mapping[Any, Any]) -> Array:
    """A reading from a number for each label, or from an array for each column or channel."""
    labels, axis = set(spec.labels), label_axis(spec)
    for label in values:
        if label not in labels:
            raise WriteError(f"found {checks.show(label)}.{checks.closest(label, spec.labels)}")
    if lacking := [label for label in spec.labels if label not in values]:
        raise WriteError(f"found no value for {checks.show(lacking)}")
    parts, shape = [], spec.shape[:axis] + spec.shape[axis + 1 :]
    for label in spec.labels:
        parts.append(numbers(values[label]))
        if parts[-1].shape != shape:
            expected = f"shape {shape}" if shape else "one number"
            raise WriteError(f"expected {expected} for {label!r}, found shape {parts[-1].shape}")
    return np.stack(parts, axis)

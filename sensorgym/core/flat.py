"""The flat vector, in which ``flatten=True`` and `ConcatSensor` lay readings end to end."""

import itertools
from collections.abc import Iterable, Iterator, Mapping
from typing import Any

import numpy as np

from sensorgym._base import checks
from sensorgym.core.entity_mask import EntityMask
from sensorgym.core.labels import Elements, Joined
from sensorgym.core.spec import (
    ObservationSpec,
    compact,
    continuous_flags,
    has_bytes,
    label_axis,
    per_element,
    structure_of,
)


def divisor_of(spec: ObservationSpec) -> int:
    """What a reading is divided by in the flat vector, so that a picture runs from 0 to 1."""
    return 255 if has_bytes(spec) else 1


def end_to_end(xp: Any, readings: Iterable[Any], parts: Iterable[tuple[int, int]]) -> Any:
    """The flat vectors of some rows, in any array library. A part is a size and a `divisor_of`."""
    columns = []
    for values, (size, divisor) in zip(readings, parts, strict=True):
        flat = values if values.ndim == 2 else xp.reshape(values, (-1, size))
        flat = flat if flat.dtype == xp.float32 else xp.astype(flat, xp.float32)
        columns.append(flat if divisor == 1 else flat / divisor)
    return xp.concat(columns, axis=1)


def flat_spec(owner: str, specs: Mapping[str, ObservationSpec]) -> ObservationSpec:
    """The spec of the flat vector."""
    sizes = [spec.size for spec in specs.values()]
    checks.elements(owner, size := sum(sizes))
    low, high = np.empty((2, size), np.float32)
    labels, continuous = [], np.empty(size, bool)
    for spec, place in zip(specs.values(), slices(specs).values(), strict=True):
        with np.errstate(over="ignore"):
            low[place].reshape(spec.shape)[:] = compact(spec.low) / divisor_of(spec)
            high[place].reshape(spec.shape)[:] = compact(spec.high) / divisor_of(spec)
        own, is_vector = structure_of(spec), len(spec.shape) == 1
        labels.append(own if is_vector else Elements(spec.shape, label_axis(spec), own))
        continuous[place] = per_element(spec, continuous_flags(spec))
    return ObservationSpec.vector(
        size,
        low=low,
        high=high,
        labels=Joined(tuple(labels), tuple(specs)),
        continuous=continuous,
        entities=EntityMask.joined([spec.entities for spec in specs.values()], sizes),
    )


def slices(specs: Mapping[str, ObservationSpec]) -> dict[str, slice]:
    """Each sensor's slice of the flat vector."""
    edges = itertools.pairwise([0, *itertools.accumulate(spec.size for spec in specs.values())])
    return {name: slice(*edge) for name, edge in zip(specs, edges, strict=True)}


def flat_labels(specs: Mapping[str, ObservationSpec]) -> tuple[str, ...]:
    """``sensor.label`` for each element, with its indices on any other axes in brackets."""
    return tuple(label for name, spec in specs.items() for label in _labels(name, spec))


def _labels(name: str, spec: ObservationSpec) -> Iterator[str]:
    axis, keys = label_axis(spec), [f"{name}.{label}" for label in spec.labels]
    for at in np.ndindex(spec.shape):
        others = [*at[:axis], *at[axis + 1 :]]
        yield f"{keys[at[axis]]}{others or ''}"

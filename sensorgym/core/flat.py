"""The names and places of the elements of the flat vector."""

import itertools
from collections.abc import Iterator, Mapping

import numpy as np

from sensorgym.core.spec import ObservationSpec, label_axis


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

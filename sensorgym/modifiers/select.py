"""``.select``: keeps some elements, columns or channels."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import ClassVar

import numpy as np

from sensorgym._base import checks
from sensorgym._base.arrays import Array
from sensorgym.core.batch import Batch
from sensorgym.core.modifier import Modifier
from sensorgym.core.spec import ObservationSpec, continuous_flags, has_present, label_axis
from sensorgym.modifiers._amounts import check_pattern, matches


@dataclass(frozen=True, repr=False)
class Select(Modifier):
    """See `Sensor.select`."""

    _method: ClassVar[str] = "select"
    skippable: ClassVar[bool] = True
    unchecked: ClassVar[bool] = True

    patterns: Sequence[str]

    def __post_init__(self) -> None:
        super().__post_init__()
        given = self.patterns if isinstance(self.patterns, tuple) else (self.patterns,)
        if len(given) == 1 and isinstance(given[0], tuple):  # .select(["x", "y"])
            given = given[0]
        checks.count(self._owner, "the number of patterns", len(given))
        self._set("patterns", tuple(check_pattern(self._owner, "patterns", it) for it in given))
        self._check_size(1)

    def __repr__(self) -> str:
        if self._settings().keys() != {"patterns"}:
            return super().__repr__()
        return f"{self.sensor!r}.{self._method}({', '.join(map(repr, self.patterns))})"

    def _chosen(self, spec: ObservationSpec) -> Array:
        """The indices of the labels to keep, in order. The flags of entities may be left out."""
        found = [np.flatnonzero(matches(self._owner, it, spec)) for it in self.patterns]
        return np.concatenate(found)

    def prepare_batch(self, batch: Batch) -> ObservationSpec:
        spec, prepared = batch.include(self.sensor), batch.prepared
        picks = np.concatenate([*[[0]] * has_present(spec), self._chosen(spec)])
        entities = spec.entities if len(spec.shape) == 1 else None
        if entities:  # In a joined vector, each entity's flag goes before its first element.
            picks = np.column_stack([entities.flag_elements()[picks], picks]).ravel()
        picks = picks[np.sort(np.unique(picks, return_index=True)[1])]  # each one once, in order
        prepared.inner, prepared.picks, prepared.axis = spec, picks, label_axis(spec)
        if np.array_equal(picks, np.arange(spec.shape[prepared.axis])):
            return spec
        low, high = (bound.take(picks, prepared.axis) for bound in (spec.low, spec.high))
        return spec.replace(
            shape=low.shape,
            low=low,
            high=high,
            labels=[spec.labels[i] for i in picks],
            continuous=continuous_flags(spec)[picks],
            entities=entities and entities.take(picks),
        )

    def transform(self, batch: Batch, values: Array, out: Array) -> None:
        out[...] = batch.xp.take(values, batch.prepared.picks, axis=1 + batch.prepared.axis)

    def transform_numpy(self, batch: Batch, values: Array, out: Array) -> None:
        values.take(batch.prepared.picks, 1 + batch.prepared.axis, out, "clip")  # with no copy

    def trace_elements(self, batch: Batch) -> Array:
        prepared = batch.prepared
        elements = np.arange(prepared.inner.size).reshape(prepared.inner.shape)
        return np.ravel(elements.take(prepared.picks, prepared.axis))

    def undo_transform(self, batch: Batch, values: Array, measured: Array) -> Array:
        """An entity is drawn as it was measured, since after a delay its row may hold another."""
        entities = batch.prepared.inner.entities
        return np.where(entities.entity >= 0, measured, values) if entities else values

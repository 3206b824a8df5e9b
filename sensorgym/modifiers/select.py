"""The modifier ``select``."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import ClassVar

import numpy as np

from sensorgym._base import checks
from sensorgym._base.arrays import Array
from sensorgym.core.binding import Context
from sensorgym.core.entity_mask import in_entity
from sensorgym.core.modifier import Modifier
from sensorgym.core.runtime import Runtime
from sensorgym.core.spec import continuous_flags, has_present, label_axis
from sensorgym.modifiers._amounts import check_pattern, matches


@dataclass(frozen=True, repr=False)
class Select(Modifier):
    _method: ClassVar[str] = "select"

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
        return f"{self.sensor!r}.select({', '.join(map(repr, self.patterns))})"

    def _bind(self, context: Context) -> Runtime:
        return _SelectRuntime(self, context.bind(self.sensor))


class _SelectRuntime(Runtime):
    def __init__(self, sensor: Select, inner: Runtime) -> None:
        spec, axis, gates = inner.spec, label_axis(inner.spec), None
        found = (np.flatnonzero(matches(sensor._owner, it, spec)) for it in sensor.patterns)
        picks = _once_each(np.concatenate([*[[0]] * has_present(spec), *found]))
        if inner.gates is not None and len(spec.shape) == 1:
            picks, gates = _with_gates(sensor._owner, picks, inner, inner.gates)
        selected = spec
        if not np.array_equal(picks, np.arange(spec.shape[axis])):
            low, high = (bound.take(picks, axis) for bound in (spec.low, spec.high))
            selected = spec.replace(
                shape=low.shape,
                low=low,
                high=high,
                labels=[spec.labels[i] for i in picks],
                continuous=continuous_flags(spec)[picks],
            )
        super().__init__(sensor, inner.inputs, selected)
        self.children, self.gates = (inner,), self.gates if gates is None else gates
        self._elements = np.arange(spec.size).reshape(spec.shape).take(picks, axis).ravel()

    @property
    def may_skip(self) -> bool:
        return self.children[0].may_skip

    def update(self) -> None:
        inner = self.children[0]
        inner.update()
        inner.out.take(self._elements, axis=1, out=self.out, mode="clip")

    def readings(self, row: int, values: Array) -> Iterator[tuple[Runtime, Array]]:
        """Take the elements that were dropped from the sensor's own reading.

        Entities come from that reading whole, because after a delay a row may hold another one.
        """
        inner = self.children[0]
        plain = inner.out[row].astype(np.float64)
        plain[self._elements] = values
        if inner.gates is not None:
            np.copyto(plain, inner.out[row], where=in_entity(inner.gates))
        return inner.readings(row, plain)

    def needs(self, kept: Array) -> list[Array]:
        needed = np.zeros(self.children[0].spec.size, bool)
        needed[self._elements] = kept
        return [needed]


def _once_each(picks: Array) -> Array:
    """The picks without duplicates, in the order of their first appearance."""
    first: Array = picks[np.sort(np.unique(picks, return_index=True)[1])]
    return first


def _with_gates(owner: str, picks: Array, inner: Runtime, gates: Array) -> tuple[Array, Array]:
    """The picks from a vector that holds entity lists, and the gates of the result.

    Each entity keeps its ``present`` flag, before the first of its elements that is picked.
    """
    picks = _once_each(
        np.column_stack([np.where(gates[picks, 2], gates[picks, 0], picks), picks]).ravel()
    )
    entities = np.where(in_entity(gates), gates[:, 0], -1)[picks]  # each by its first element
    new = np.zeros((len(picks), 3), np.int32)
    for first in np.unique(entities[entities >= 0]):
        at, has_flag = np.flatnonzero(entities == first), gates[first, 2]
        if not has_flag and at[-1] - at[0] >= len(at):
            raise ValueError(
                f"{owner}: the values of an entity that has no 'present' flag must stay side by "
                f"side, found others after {inner.spec.labels[picks[at[0]]]!r}. Select from the "
                "entity list before it is joined."
            )
        new[at] = at[0], (at[0] if has_flag else at[-1]) + 1, has_flag
    return picks, new

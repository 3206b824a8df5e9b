"""Running statistics of what a sensor measures, and the faults that they show."""

from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from sensorgym.core.modifier import method_of
from sensorgym.core.sensor import name_of
from sensorgym.core.spec import ENTITIES, has_bytes, label_axis
from sensorgym.core.stage import Stage
from sensorgym.core.suite import Suite
from sensorgym.core.tracing import kept_elements
from sensorgym.sensors import ConcatSensor

KINDS = {
    "unseen": "tags and features that were never seen",
    "constant": "never change",
    "clipped": "are out of bounds",
    "scale": "are badly scaled",
    "repeat": "repeat another",
}
LARGE, NARROW = 10.0, 0.01  # A network learns best from inputs of about 1.
_LEAST_CHANGES = 10  # Two elements that seldom change may agree by chance.
_SHAPING = ("scale", "clip")
_RESCALING = (*_SHAPING, "normalize", "map", "")  # The last stands for a user's modifier.
_MULTIPLIER = np.uint64(0x9E3779B97F4A7C15)


@dataclass(frozen=True)
class Finding:
    """One fault of one label. ``kind`` says which, and ``detail`` tells it in words."""

    sensor: str
    label: str
    kind: str
    detail: str


class LabelMonitor:
    """Follows one measuring stage in constant memory. Its tables have a column per label.

    Attributes:
        kept: For each label, whether it reaches the agent, or a ``select`` drops it.
        kinds: The `KINDS` that it is judged for.
    """

    kinds: Collection[str] = KINDS

    def __init__(
        self, sensor: str, prefix: str, stage: Stage, normalized: bool, kept: np.ndarray
    ) -> None:
        self.sensor, self.stage, self._prefix = sensor, stage, prefix
        spec, n = stage.spec, len(stage.spec.labels)
        self.labels = [prefix + label for label in spec.labels]
        self.kept: np.ndarray = np.ravel(self._table(kept).any(axis=0))
        self.changes = np.zeros(n, np.int64)
        self.digest = np.zeros(n, np.uint64)  # of each label's whole history
        self._least, self._most = np.full(n, np.inf), np.full(n, -np.inf)
        self._last: np.ndarray | None = None
        self._weights = np.random.default_rng(0).integers(2**63, size=(spec.size // n, 1))
        self._weights = self._weights.astype(np.uint64) * np.uint64(2) + np.uint64(1)
        self._scaled_later = normalized or has_bytes(spec)
        self._is_list = spec.dimension_properties == ENTITIES
        self._clipped_before = self.stage.outside.copy()
        self._events_before = stage.clip_events.copy()
        self._columns = getattr(stage.prepared, "columns", None)
        self._codes: set[float] = set()

    def look(self, row: int = 0) -> None:
        """Take in the current reading of one row."""
        table = self._table(self.stage.out[row]).astype(np.float64) + 0.0  # -0 becomes 0
        if self._last is not None:
            self.changes += (table != self._last).any(axis=0)
        self._last = table
        bits = table.view(np.uint64) if table.flags.c_contiguous else table.copy().view(np.uint64)
        mixed = ((bits ^ bits >> np.uint64(32)) * self._weights).sum(axis=0)
        self.digest = self.digest * _MULTIPLIER + mixed
        present = table[table.any(axis=1)] if self._is_list else table
        self._least = np.minimum(self._least, present.min(axis=0, initial=np.inf))
        self._most = np.maximum(self._most, present.max(axis=0, initial=-np.inf))
        if self._columns and self._columns.is_coded:
            self._codes.update(np.unique(table[:, 0]).tolist())

    def is_constant(self, i: int) -> bool:
        """Whether a label never changed. An entity's value counts only while it is present."""
        return not self.changes[i] or (self._is_list and i > 0 and self._least[i] == self._most[i])

    def findings(self) -> Iterator[Finding]:
        """The faults that this stage shows by itself."""
        spec, clipped = self.stage.spec, self.stage.outside - self._clipped_before
        for tag in self._unseen_tags():
            yield Finding(self.sensor, self._prefix + tag, "unseen", "in no reading")
        judged = self.kept.copy()
        for name, labels in self._unseen_features():
            judged[labels] = False
            yield Finding(self.sensor, self._prefix + name, "unseen", "0 in every reading")
        for event in self.stage.clip_events - self._events_before:
            yield Finding(self.sensor, self._prefix + event.label, "clipped", event.detail)
        for i, label in enumerate(self.labels):
            if not judged[i]:
                continue
            least, most = self._least[i], self._most[i]
            if clipped[i]:
                low, high = (bound.take(i, label_axis(spec)) for bound in (spec.low, spec.high))
                detail = f"{clipped[i]:,} values outside {low.min():g} to {high.max():g}"
                yield Finding(self.sensor, label, "clipped", detail)
            if self.is_constant(i):
                detail = f"always {least:g}" if least == most else "the same at every step"
                yield Finding(self.sensor, label, "constant", detail)
            elif spec.continuous[i] and not self._scaled_later:
                large = max(-least, most) > LARGE
                if large or most - least < NARROW:
                    detail = f"{'large' if large else 'narrow'}, from {least:.4g} to {most:.4g}"
                    yield Finding(self.sensor, label, "scale", detail)

    def _table(self, flat: np.ndarray) -> np.ndarray:
        spec = self.stage.spec
        values = np.moveaxis(flat.reshape(spec.shape), label_axis(spec), -1)
        return values.reshape(-1, len(self.labels))

    def _unseen_tags(self) -> list[str]:
        if (columns := self._columns) is None:
            return []
        seen = self._most.reshape(-1, columns.width).max(axis=0)[columns.of_tags] > 0
        if columns.is_coded:
            seen = np.array([i + 1 in self._codes for i in range(len(columns.tags))])
        return [tag for tag, it in zip(columns.tags, seen, strict=True) if tag and not it]

    def _unseen_features(self) -> Iterator[tuple[str, np.ndarray]]:
        """Each feature that reaches the agent and was always 0, with the indices of its labels."""
        if (columns := self._columns) is None:
            return
        seen = (self._least < 0) | (self._most > 0)
        for name, span in columns.of_features.items():
            labels = np.arange(len(self.labels)).reshape(-1, columns.width)[:, span].ravel()
            if self.kept[labels].any() and not seen[labels].any():
                yield name, labels


class _ShapedMonitor(LabelMonitor):
    """Follows the result of a ``scale`` or ``clip``: its size, and what it makes constant."""

    kinds = KINDS.keys() - {"repeat"}

    def __init__(self, sensor: str, prefix: str, stage: Stage, kept: np.ndarray) -> None:
        super().__init__(sensor, prefix, stage, False, kept)
        while method_of(stage.sensor) in _SHAPING:
            stage = stage.inner[0]
        self._before = LabelMonitor(sensor, prefix, stage, True, kept)

    def look(self, row: int = 0) -> None:
        super().look(row)
        self._before.look(row)

    def findings(self) -> Iterator[Finding]:
        dead = {label for i, label in enumerate(self.labels) if self._before.is_constant(i)}
        return (finding for finding in super().findings() if finding.label not in dead)


def monitors(suite: Suite) -> Iterator[LabelMonitor]:
    """A watch on each stage that measures, and on the last that scales or clips its values."""
    for name, stage in suite.outputs.items():
        yield from _monitors(name, "", stage, False, kept_elements(stage))


def _monitors(
    name: str, prefix: str, stage: Stage, normalized: bool, kept: Mapping[Stage, np.ndarray]
) -> Iterator[LabelMonitor]:
    renames = _renames(stage)
    if renames or not stage.inner:
        yield LabelMonitor(name, prefix, stage, normalized, kept[stage])
    elif method_of(stage.sensor) in _SHAPING and not normalized:
        yield _ShapedMonitor(name, prefix, stage, kept[stage])
    for child in stage.inner:
        part = f"{name_of(child.sensor)}." if isinstance(stage.sensor, ConcatSensor) else ""
        for monitor in _monitors(
            name, prefix + part, child, normalized or method_of(stage.sensor) in _RESCALING, kept
        ):
            if renames:  # The result shows every fault but clipping, so watch only for that.
                monitor.kinds = ("clipped",)
            yield monitor


def _renames(stage: Stage) -> bool:
    """Whether it is a user's modifier that keeps the shape, and gives the elements new labels."""
    if method_of(stage.sensor) != "" or not stage.inner:
        return False
    spec, inner = stage.spec, stage.inner[0].spec
    return spec.shape == inner.shape and spec.labels != inner.labels


def find(monitored: Sequence[LabelMonitor]) -> Iterator[Finding]:
    """Every fault, with the labels that repeat an earlier one of any sensor."""
    firsts: dict[int, str] = {}
    for monitor in monitored:
        yield from (finding for finding in monitor.findings() if finding.kind in monitor.kinds)
        if "repeat" not in monitor.kinds:
            continue
        for i, label in enumerate(monitor.labels):
            if (
                monitor.kept[i]
                and monitor.changes[i] >= _LEAST_CHANGES
                and not monitor.is_constant(i)
            ):
                own = f"{monitor.sensor}.{label}"
                if (first := firsts.setdefault(int(monitor.digest[i]), own)) is not own:
                    yield Finding(monitor.sensor, label, "repeat", f"equal to {first}")

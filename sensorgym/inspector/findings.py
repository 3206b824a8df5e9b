"""Running statistics of what a sensor measures, and the faults that they show."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from sensorgym.sensors import ConcatSensor, GridSensor, NearestSensor, RayPerceptionSensor
from sensorgym.sensors.normalize import NormalizeRuntime
from sensorgym.sensors.runtime import CheckedRuntime, Runtime
from sensorgym.sensors.spec import ENTITIES, has_bytes, label_axis
from sensorgym.sensors.suite import Suite

KINDS = {
    "unseen": "tags that were never seen",
    "constant": "never change",
    "clipped": "are clipped",
    "scale": "are badly scaled",
    "repeat": "repeat another",
}
LARGE, NARROW = 10.0, 0.01  # A network learns best from inputs of about 1.
_LEAST_CHANGES = 10  # Two elements that seldom change may agree by chance.
_MULTIPLIER = np.uint64(0x9E3779B97F4A7C15)


@dataclass(frozen=True)
class Finding:
    """One fault of one label. ``kind`` is one of `KINDS`."""

    sensor: str
    label: str
    kind: str
    detail: str


class Watch:
    """Follows one measuring runtime in constant memory. Its tables have a column per label."""

    def __init__(self, sensor: str, prefix: str, runtime: Runtime, normalized: bool) -> None:
        self.sensor, self.runtime, self._prefix = sensor, runtime, prefix
        spec, n = runtime.spec, len(runtime.spec.labels)
        self.labels = [prefix + label for label in spec.labels]
        self.changes = np.zeros(n, np.int64)
        self.digest = np.zeros(n, np.uint64)  # of each label's whole history
        self._least, self._most = np.full(n, np.inf), np.full(n, -np.inf)
        self._last: np.ndarray | None = None
        self._weights = np.random.default_rng(0).integers(2**63, size=(spec.size // n, 1))
        self._weights = self._weights.astype(np.uint64) * np.uint64(2) + np.uint64(1)
        self._scaled_later = normalized or has_bytes(spec)
        self._gated = spec.dimension_properties == ENTITIES
        self._clipped_before = self._clipped().copy()
        self._codes: set[float] = set()

    def look(self) -> None:
        """Take in the current reading."""
        spec = self.runtime.spec
        values = np.moveaxis(self.runtime.out[0].reshape(spec.shape), label_axis(spec), -1)
        table = values.reshape(-1, len(self.labels)).astype(np.float64) + 0.0  # -0 becomes 0
        if self._last is not None:
            self.changes += (table != self._last).any(axis=0)
        self._last = table
        bits = table.view(np.uint64) if table.flags.c_contiguous else table.copy().view(np.uint64)
        mixed = ((bits ^ bits >> np.uint64(32)) * self._weights).sum(axis=0)
        self.digest = self.digest * _MULTIPLIER + mixed
        present = table[table.any(axis=1)] if self._gated else table
        self._least = np.minimum(self._least, present.min(axis=0, initial=np.inf))
        self._most = np.maximum(self._most, present.max(axis=0, initial=-np.inf))
        if getattr(self.runtime.sensor, "encoding", None) == "index":
            self._codes.update(np.unique(table).tolist())

    def is_constant(self, i: int) -> bool:
        """Whether a label never changed. An entity's value counts only while it is present."""
        return not self.changes[i] or (self._gated and i > 0 and self._least[i] == self._most[i])

    def findings(self) -> Iterator[Finding]:
        """The faults that this runtime shows by itself."""
        spec, clipped = self.runtime.spec, self._clipped() - self._clipped_before
        for tag in self._unseen_tags():
            yield Finding(self.sensor, self._prefix + tag, "unseen", "in no reading")
        if "overflow" in self.runtime._warned:
            detail = f"there were more than {spec.shape[0]} entities"
            yield Finding(self.sensor, self.labels[0], "clipped", detail)
        if "clipped" in self.runtime._warned:
            yield Finding(self.sensor, f"{self._prefix}pixels", "clipped", "outside their range")
        for i, label in enumerate(self.labels):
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

    def _clipped(self) -> np.ndarray:
        if isinstance(self.runtime, CheckedRuntime):
            return self.runtime.clipped
        return np.zeros(len(self.labels), np.int64)

    def _unseen_tags(self) -> list[str]:
        sensor, most = self.runtime.sensor, self._most
        if isinstance(sensor, RayPerceptionSensor):
            most = most.reshape(-1, len(sensor.tags) + 2).max(axis=0)[:-2]
        elif isinstance(sensor, NearestSensor):
            most = most[3:]
        elif not isinstance(sensor, GridSensor):
            return []
        elif sensor.encoding == "index":
            most = np.array([i + 1 in self._codes for i in range(len(sensor.tags))])
        return [tag for tag, value in zip(sensor.tags, most, strict=True) if tag and value <= 0]


def watches(suite: Suite) -> Iterator[Watch]:
    """A watch on each runtime that measures."""
    for name, runtime in suite._runtimes.items():
        yield from _watches(name, "", runtime, False)


def _watches(name: str, prefix: str, runtime: Runtime, normalized: bool) -> Iterator[Watch]:
    if not runtime.children:
        yield Watch(name, prefix, runtime, normalized)
    for child in runtime.children:
        part = f"{child.sensor._name}." if isinstance(runtime.sensor, ConcatSensor) else ""
        scaled = normalized or isinstance(runtime, NormalizeRuntime)
        yield from _watches(name, prefix + part, child, scaled)


def find(watched: Sequence[Watch]) -> Iterator[Finding]:
    """Every fault, with the labels that repeat an earlier one of any sensor."""
    firsts: dict[int, str] = {}
    for watch in watched:
        yield from watch.findings()
        for i, label in enumerate(watch.labels):
            if watch.changes[i] >= _LEAST_CHANGES and not watch.is_constant(i):
                own = f"{watch.sensor}.{label}"
                if (first := firsts.setdefault(int(watch.digest[i]), own)) is not own:
                    yield Finding(watch.sensor, label, "repeat", f"equal to {first}")

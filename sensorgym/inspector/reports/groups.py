"""The groups of inputs that `importance` replaces, each as indices into the flat vector."""

import warnings
from abc import ABC, abstractmethod
from collections.abc import Iterator, Sequence

import numpy as np

from sensorgym._base import checks
from sensorgym._base.arrays import Array
from sensorgym._base.warnings import SensorWarning
from sensorgym.core.flat import flat_labels, slices
from sensorgym.core.labels import Frames, Joined, Labels
from sensorgym.core.modifier import method_of
from sensorgym.core.spec import ENTITIES, label_axis, per_element, structure_of
from sensorgym.core.stage import Stage
from sensorgym.core.suite import Suite
from sensorgym.modifiers._amounts import check_pattern, matching
from sensorgym.sensors import ConcatSensor, Modifier, StackingSensor

WAYS = ("sensor", "tag", "frame")
_OWNER = "importance"
_NONE = -1  # the mark of an element that belongs to no tag, or to no stack


def groups(suite: Suite, by: str | Sequence[str]) -> dict[str, Array]:
    """The elements of each group, by its name."""
    if not isinstance(by, str):
        given = checks.items(_OWNER, "by", by, "patterns")
        checks.count(_OWNER, "the number of patterns", len(given))
        return dict(_by_pattern(suite, [check_pattern(_OWNER, "by", it) for it in given]))
    if by not in WAYS:
        raise ValueError(
            f"{_OWNER}: by must be 'sensor', 'tag', 'frame' or a list of patterns, "
            f"found {checks.show(by)}.{checks.closest(by, WAYS)}"
        )
    if by == "sensor":
        return {name: np.arange(it.start, it.stop) for name, it in slices(suite.specs).items()}
    tracer = _Tags() if by == "tag" else _Lags()
    marks = np.concatenate([tracer.marks(stage) for stage in suite.outputs.values()])
    found = {name: np.flatnonzero(marks == mark) for mark, name in tracer.names(marks)}
    if not found:
        raise ValueError(
            f"{_OWNER}: by={by!r} needs a sensor with {tracer.needs}, found none in "
            f"{checks.show(list(suite.specs))}. Use by='sensor', or a list of patterns."
        )
    return found


def _by_pattern(suite: Suite, patterns: Sequence[str]) -> Iterator[tuple[str, Array]]:
    """A pattern may match an element's flat label, or that without its indices."""
    keys: list[str] = []
    key_of = []  # for each element
    for name, spec in suite.specs.items():
        key_of.append(len(keys) + per_element(spec, np.arange(len(spec.labels))))
        keys += [f"{name}.{label}" for label in spec.labels]
    labels = flat_labels(suite.specs)
    for pattern in patterns:
        found = matching(pattern, labels) | matching(pattern, keys)[np.concatenate(key_of)]
        if not found.any():
            raise ValueError(
                f"{_OWNER}: {pattern!r} matches no label. Labels begin with their sensor's name, "
                f"as in {keys[0]!r}.{checks.closest(pattern[:200], [*WAYS, *keys[:5000]])}"
            )
        yield pattern, np.flatnonzero(found)


class _Tracer(ABC):
    """Marks each element that a sensor measures with a number, and follows it through modifiers."""

    needs: str  # what a sensor must have for any element to be marked

    @abstractmethod
    def names(self, marks: Array) -> list[tuple[int, str]]:
        """The marks that occur, in the order of the report, each with its name."""

    def marks(self, stage: Stage) -> Array:
        """The mark of each element of a stage's reading."""
        sensor, spec = stage.sensor, stage.spec
        if not (stage.inner and isinstance(sensor, Modifier | ConcatSensor)):
            return per_element(spec, self._measured(stage))
        if isinstance(sensor, ConcatSensor):
            return np.concatenate([self.marks(child) for child in stage.inner])
        inner, axis = stage.inner[0].spec, label_axis(spec)
        marks = self.marks(stage.inner[0]).reshape(inner.shape)
        if isinstance(sensor, StackingSensor):
            frames = [self._aged(marks, age * sensor.stride) for age in reversed(range(sensor.n))]
            if inner.dimension_properties != ENTITIES:
                return np.concatenate(frames, axis).ravel()
            rows = np.concatenate(frames)
            return np.column_stack([rows, self._of_ages(rows)]).ravel()
        if method_of(sensor) == "one_hot":
            return np.broadcast_to(marks.reshape(stage.prepared.shape), spec.shape).ravel()
        places = {label: i for i, label in enumerate(inner.labels)}
        is_reordered = method_of(sensor) in ("select", "drop") or places.keys() == set(spec.labels)
        if is_reordered and inner.size // len(places) == spec.size // len(spec.labels):
            return marks.take([places[label] for label in spec.labels], label_axis(inner)).ravel()
        if spec.shape == inner.shape:
            return self._renamed(marks, stage).ravel()
        if (marks != _NONE).any():
            _warn(stage, "it changes the shape, so its elements cannot be traced")
        return per_element(spec, self._measured(stage))

    @abstractmethod
    def _measured(self, stage: Stage) -> Array:
        """The mark of each label of a stage that is not made from others."""

    def _aged(self, marks: Array, lag: int) -> Array:
        """The marks of a stack's frame."""
        return marks

    def _of_ages(self, rows: Array) -> Array:
        """The marks of the column that a stack adds to an entity list."""
        return np.full(len(rows), _NONE)

    def _renamed(self, marks: Array, stage: Stage) -> Array:
        """The marks after a modifier that keeps the shape and changes the labels."""
        return marks


class _Lags(_Tracer):
    """Marks an element of a stack with its age in steps."""

    needs = "a stack"

    def names(self, marks: Array) -> list[tuple[int, str]]:
        lags = np.unique(marks[marks != _NONE])[::-1].tolist()
        return [(lag, f"t-{lag}" if lag else "t") for lag in lags]

    def _measured(self, stage: Stage) -> Array:
        return self._of_labels(structure_of(stage.spec))

    def _of_labels(self, labels: Labels) -> Array:
        """An observable may have a stack of its own."""
        if isinstance(labels, Frames):
            frame = self._of_labels(labels.frame)
            return np.concatenate([self._aged(frame, lag) for lag in labels.lags])
        if isinstance(labels, Joined):
            return np.concatenate([self._of_labels(part) for part in labels.parts])
        return np.full(len(labels), _NONE)

    def _aged(self, marks: Array, lag: int) -> Array:
        return np.asarray(np.maximum(marks, 0) + lag)

    def _of_ages(self, rows: Array) -> Array:
        return rows[:, 0]


class _Tags(_Tracer):
    """Marks a tag's flags, counts or channels with the number of the tag."""

    needs = "a flag or a count for each of its tags"

    def __init__(self) -> None:
        self._numbers: dict[str, int] = {}

    def names(self, marks: Array) -> list[tuple[int, str]]:
        return [(mark, tag) for tag, mark in self._numbers.items() if mark in marks]

    def _number(self, tag: str) -> int:
        return self._numbers.setdefault(tag, len(self._numbers)) if tag else _NONE

    def _measured(self, stage: Stage) -> Array:
        marks = np.full(len(stage.spec.labels), _NONE)
        if columns := getattr(stage.prepared, "columns", None):
            if columns.is_coded:
                _warn(stage, "its tags share one channel")
            else:
                numbers = [self._number(tag) for tag in columns.tags]
                marks.reshape(-1, columns.width)[:, columns.of_tags] = numbers
        return marks

    def _renamed(self, marks: Array, stage: Stage) -> Array:
        """A tag takes the name that stands in its place, as ``ahead.blue`` → ``ahead.mate``."""
        spec, tags = stage.spec, list(self._numbers)
        by_label = np.moveaxis(marks, label_axis(spec), 0)
        pairs = zip(stage.inner[0].spec.labels, spec.labels, strict=True)
        for i, (old, new) in enumerate(pairs):
            mark = by_label[i].max()
            if mark == _NONE or tags[mark] in new or new.isdecimal():
                continue
            before, _, after = old.rpartition(tags[mark])
            if new.startswith(before) and new.endswith(after):
                by_label[i] = self._number(new.removeprefix(before).removesuffix(after))
        return marks


def _warn(stage: Stage, reason: str) -> None:
    message = f"{stage.batch.error(reason)}. It is left out of the groups."
    warnings.warn(message, SensorWarning, stacklevel=2)

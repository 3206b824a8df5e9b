"""Specs in words."""

import itertools
import textwrap
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, replace

import numpy as np

from sensorgym._base import checks
from sensorgym._base.arrays import Array
from sensorgym._base.text import printable
from sensorgym.core.labels import Elements, Frames, Joined, Labels, Named, Numbered, Table
from sensorgym.core.spec import (
    ObservationSpec,
    ObservationType,
    compact,
    label_axis,
    structure_of,
)

_MOST_WORDS = 16  # in a list that is not cut short
_FIRST_WORDS = 5  # shown at the start of a list that is cut short
_INDENT, _WIDTH, _LEAST_WIDTH = "    ", 100, 40


def describe(specs: Mapping[str, ObservationSpec], labels: bool = False) -> str:
    """Each sensor's shape and bounds, and the structure of its labels or else all of them."""
    labels = checks.flag("describe", "labels", labels)
    return "\n".join(line for name, spec in specs.items() for line in _lines(name, spec, labels))


@dataclass(frozen=True)
class _Bounds:
    """The bounds of some labels. Where all share a bound, its array has one element.

    Attributes:
        said: The bounds of the whole sensor in words, which no label repeats.
    """

    low: Array
    high: Array
    said: str = ""

    def __str__(self) -> str:
        return f"{self.low.min():g} to {self.high.max():g}"

    def part(self, start: int, stop: int) -> "_Bounds":
        """The bounds of a run of the labels."""
        low, high = (it if it.size == 1 else it[start:stop] for it in (self.low, self.high))
        return replace(self, low=low, high=high)

    def along(self, shape: tuple[int, ...], axis: int) -> "_Bounds":
        """The widest bounds at each index of an axis, when the elements have this shape."""
        others = tuple(i for i in range(len(shape)) if i != axis)
        low, high = (it if it.size == 1 else it.reshape(shape) for it in (self.low, self.high))
        return replace(
            self,
            low=low.ravel() if low.size == 1 else low.min(axis=others),
            high=high.ravel() if high.size == 1 else high.max(axis=others),
        )

    def after(self, word: str) -> str:
        """A word, with these bounds unless they are the sensor's."""
        return word if str(self) == self.said else f"{word} ({self})"


def _lines(name: str, spec: ObservationSpec, in_full: bool) -> Iterator[str]:
    low, high = (it if compact(it).size > 1 else compact(it) for it in (spec.low, spec.high))
    bounds = _Bounds(low, high).along(spec.shape, label_axis(spec))
    bounds, labels = replace(bounds, said=str(bounds)), structure_of(spec)
    goal = ", goal signal" if spec.observation_type == ObservationType.GOAL_SIGNAL else ""
    yield f"{printable(name)}: shape {spec.shape}, {spec.dtype}, {bounds}{goal}"
    if in_full:
        yield from _wrapped(_spelled(labels, bounds), 1)
    elif len(labels) > 1 or next(iter(labels)) != "0":  # A lone number has nothing to tell apart.
        yield from _outline(labels, bounds, 1)


def _outline(labels: Labels, bounds: _Bounds, depth: int, title: str = "") -> Iterator[str]:
    """A line such as ``3 frames × 7 rays × food, fraction``, then the names along each factor."""
    whole, factors, legends, is_part = labels, [], [], bool(title)
    while True:
        if isinstance(labels, Frames):
            noun, names, inner = "frame", tuple(labels.times()), labels.frame
        elif isinstance(labels, Table):
            noun, names, inner = "ray", labels.rows, Named(labels.columns)
        elif isinstance(labels, Elements):
            factors += [str(n) for axis, n in enumerate(labels.shape) if axis != labels.axis]
            bounds, labels = bounds.along(labels.shape, labels.axis), labels.labels
            continue
        else:
            break
        factors.append(f"{len(names)} {noun}{'s' * (len(names) > 1)}")
        legends.append(_titled(f"{noun}s: ", _cut(names)))
        labels, bounds = inner, bounds.along((len(names), len(inner)), 1)
    title += "".join(f"{factor} × " for factor in factors)
    if isinstance(labels, Joined) and labels.names:
        if title:
            yield from _wrapped([f"{title}{len(labels)} values:"], depth)
        parts = zip(labels.names, _parts(labels, bounds), strict=True)
        for name, (part, own) in itertools.islice(parts, _MOST_WORDS):
            head = f"{own.after(name)}: "
            yield from _outline(part, replace(own, said=str(own)), depth + bool(title), head)
        if (more := len(labels.parts) - _MOST_WORDS) > 0:
            yield from _wrapped([f"and {more} more"], depth + bool(title))
    else:
        yield from _wrapped(_titled(title, _cut(_words(labels, bounds))), depth)
    for legend in legends:
        yield from _wrapped(legend, depth + is_part)
    if factors and not is_part:
        yield from _wrapped([f"first label: {next(iter(whole))}"], depth)


def _words(labels: Labels, bounds: _Bounds) -> list[str]:
    """A word for each label, or for each long run of them that has a short form."""
    if isinstance(labels, Joined) and not labels.names:
        return [word for part in _parts(labels, bounds) for word in _words(*part)]
    if isinstance(labels, Frames):
        n = len(labels.lags)
        frame = _words(labels.frame, bounds.along((n, len(labels.frame)), 1))
        return [f"{n} frames × ({', '.join(_cut(frame))})"]
    if isinstance(labels, Numbered) and len(labels) > _FIRST_WORDS:
        ends = (f"{labels.name}[{i}]" if labels.name else f"{i}" for i in (0, len(labels) - 1))
        return [bounds.after(" ... ".join(ends))]
    if len(labels) > _MOST_WORDS:
        first = itertools.islice(_spelled(labels, bounds), _FIRST_WORDS)
        return [*first, f"... ({len(labels):,} in all)"]
    return list(_spelled(labels, bounds))


def _spelled(labels: Labels, bounds: _Bounds) -> Iterator[str]:
    return (bounds.part(i, i + 1).after(label) for i, label in enumerate(labels))


def _parts(labels: Joined, bounds: _Bounds) -> Iterator[tuple[Labels, _Bounds]]:
    edges = itertools.pairwise(np.cumsum([0, *map(len, labels.parts)]))
    return ((part, bounds.part(*edge)) for part, edge in zip(labels.parts, edges, strict=True))


def _cut(words: Iterable[str]) -> list[str]:
    """The words, without the middle of a long list."""
    words = list(words)
    return words if len(words) <= _MOST_WORDS else [*words[:_FIRST_WORDS], "...", words[-1]]


def _titled(title: str, words: list[str]) -> list[str]:
    return [title + words[0], *words[1:]]


def _wrapped(words: Iterable[str], depth: int) -> Iterator[str]:
    """A list in indented lines, none of which breaks inside a word."""
    indent = _INDENT * depth
    text = ", ".join(printable(word).replace(" ", "\0") for word in words)
    width = max(_WIDTH - len(indent), _LEAST_WIDTH)
    for line in textwrap.wrap(text, width, break_long_words=False, break_on_hyphens=False):
        yield indent + line.replace("\0", " ")

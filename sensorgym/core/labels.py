"""The structure of a spec's labels, from which their text is made when it is asked for.

Pickled specs name these classes and their fields, so both must stay loadable.
"""

import itertools
import math
from abc import ABC, abstractmethod
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np


@dataclass(frozen=True)
class Choices:
    """A run of labels that belong to one one-hot or set of flags."""

    name: str
    options: tuple[str, ...]
    start: int = 0


class Labels(ABC):
    """A name for each index of an axis."""

    @abstractmethod
    def __len__(self) -> int: ...

    @abstractmethod
    def __iter__(self) -> Iterator[str]: ...

    def choices(self) -> Iterator[Choices]:
        """The one-hots among these labels."""
        return iter(())

    def suspects(self) -> Iterable[str]:
        """The labels to check for duplicates. Most structures cannot make any, and give none."""
        return ()

    def stem(self) -> str:
        """The prefix of numbered labels, such as ``x[`` for ``x[0]``; else an empty string."""
        return ""


@dataclass(frozen=True)
class Named(Labels):
    """Names as they were given."""

    names: tuple[str, ...]

    def __len__(self) -> int:
        return len(self.names)

    def __iter__(self) -> Iterator[str]:
        return iter(self.names)

    def suspects(self) -> Iterable[str]:
        return self


@dataclass(frozen=True)
class Numbered(Labels):
    """``0``, ``1``, ... or, with a name, ``name[0]``, ``name[1]``, ..."""

    size: int
    name: str = ""

    def __len__(self) -> int:
        return self.size

    def __iter__(self) -> Iterator[str]:
        return (f"{self.name}[{i}]" if self.name else str(i) for i in range(self.size))

    def stem(self) -> str:
        return self.name and f"{self.name}["


@dataclass(frozen=True)
class Options(Labels):
    """``name=option`` for each option of a one-hot, or the options alone if it has no name."""

    name: str
    options: Sequence[Any]

    def __len__(self) -> int:
        return len(self.options)

    def __iter__(self) -> Iterator[str]:
        return (f"{self.name}={option}" if self.name else f"{option}" for option in self.options)

    def choices(self) -> Iterator[Choices]:
        yield Choices(self.name, tuple(map(str, self.options)))

    def suspects(self) -> Iterable[str]:
        return () if isinstance(self.options, range) else self

    def stem(self) -> str:
        return f"{self.name}=" if self.name and isinstance(self.options, range) else ""


@dataclass(frozen=True)
class Table(Labels):
    """``row.column``, row by row."""

    rows: tuple[str, ...]
    columns: tuple[str, ...]

    def __len__(self) -> int:
        return len(self.rows) * len(self.columns)

    def __iter__(self) -> Iterator[str]:
        return (f"{row}.{column}" for row in self.rows for column in self.columns)

    def suspects(self) -> Iterable[str]:
        return self.columns


@dataclass(frozen=True)
class Frames(Labels):
    """``label[t-1]``, ``label[t]``: the labels of one frame, once for each lag."""

    lags: range
    frame: Labels

    def __len__(self) -> int:
        return len(self.lags) * len(self.frame)

    def __iter__(self) -> Iterator[str]:
        return (f"{label}[{time}]" for time in self.times() for label in self.frame)

    def times(self) -> Iterator[str]:
        """What each frame's time is called, oldest first."""
        return (f"t-{lag}" if lag else "t" for lag in self.lags)

    def choices(self) -> Iterator[Choices]:
        for i, time in enumerate(self.times()):
            for run in self.frame.choices():
                yield Choices(f"{run.name}[{time}]", run.options, run.start + i * len(self.frame))


@dataclass(frozen=True)
class Joined(Labels):
    """Several parts end to end. Where the parts have names, a label reads ``name.label``."""

    parts: tuple[Labels, ...]
    names: tuple[str, ...] = ()

    def __len__(self) -> int:
        return sum(map(len, self.parts))

    def __iter__(self) -> Iterator[str]:
        return (prefix + label for prefix, part in self._prefixed() for label in part)

    def choices(self) -> Iterator[Choices]:
        start = 0
        for prefix, part in self._prefixed():
            for run in part.choices():
                name = prefix + run.name if run.name else prefix[:-1]
                yield Choices(name, run.options, start + run.start)
            start += len(part)

    def suspects(self) -> Iterable[str]:
        if self.names:
            return ()
        # A counted part, which may be very long, is only spelled out if another begins like it.
        stems = [stem for part in self.parts if (stem := part.stem())]
        listed = [label for part in self.parts if not part.stem() for label in part]
        ordered, counted = sorted(stems + listed), set(stems)
        pairs = itertools.pairwise(ordered)
        return self if any(a in counted and b.startswith(a) for a, b in pairs) else listed

    def _prefixed(self) -> Iterator[tuple[str, Labels]]:
        prefixes = [f"{name}." for name in self.names] or [""] * len(self.parts)
        return zip(prefixes, self.parts, strict=True)


@dataclass(frozen=True)
class Elements(Labels):
    """``label[i, j]`` for each element of a flattened array, whose ``axis`` has the labels."""

    shape: tuple[int, ...]
    axis: int
    labels: Labels

    def __len__(self) -> int:
        return math.prod(self.shape)

    def __iter__(self) -> Iterator[str]:
        names = list(self.labels)
        return (f"{names[at[self.axis]]}{list(at)}" for at in np.ndindex(self.shape))


@dataclass(frozen=True)
class Coded(Labels):
    """The labels of elements that each hold a number from 0, and what each number stands for."""

    labels: Labels
    meanings: tuple[str, ...]

    def __len__(self) -> int:
        return len(self.labels)

    def __iter__(self) -> Iterator[str]:
        return iter(self.labels)


GRAY, RGB = Named(("gray",)), Named(("red", "green", "blue"))


def joined(parts: Sequence[Labels]) -> Labels:
    """The parts end to end. A lone part keeps its own structure."""
    return parts[0] if len(parts) == 1 else Joined(tuple(parts))


def split_frames(labels: Labels) -> tuple[list[str], Labels]:
    """The times of a stack's frames, oldest first, and the labels of one frame.

    Labels that are not those of a stack make one frame, whose time is empty.
    """
    if not isinstance(labels, Frames):
        return [""], labels
    inner, frame = split_frames(labels.frame)
    return [f"{own}, {time}" if own else time for time in labels.times() for own in inner], frame


def label_at(labels: Labels, index: int) -> str:
    """One label, without keeping the others."""
    return next(itertools.islice(labels, index, None))

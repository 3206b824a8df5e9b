"""`Form`: the base of the portable forms of sensors."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple, TypeAlias

from sensorgym._base.arrays import Array, per_row
from sensorgym.core.batch import Batch
from sensorgym.sources.reader import Keys, Reader

Constant: TypeAlias = Callable[[Array], Any]
"""Puts a NumPy array where the library's arrays are."""


class Path(NamedTuple):
    """An array that a sensor reads: a source, the way into its value, and the shape of a row."""

    source: Reader
    keys: Keys
    shape: tuple[int, ...]


class Misfit(NamedTuple):
    """A way in which a value can be wrong. Its message is "expected, found 3. result"."""

    expected: str
    result: str = ""
    warning: type[Warning] | None = None  # None for an error
    found: str = "found"


Note: TypeAlias = Callable[[Misfit, Any, Any], None]
"""Takes a misfit, a mask of the values that have it, and the values. Both have the rows first."""


class Form(ABC):
    """Measures without reading a value back, and so notes what NumPy's form raises or warns of.

    Attributes:
        paths: What it reads.
        misfits: All that it may note.
        is_bounded: Whether the reading is sure to be within the spec.
    """

    is_bounded = False

    def __init__(self, sensor: Any, batch: Batch, xp: Any, constant: Constant) -> None:
        self.sensor, self.batch, self.xp, self.constant = sensor, batch, xp, constant
        self.paths: list[Path] = []
        self.misfits: list[Misfit] = []
        self.prepare()

    @abstractmethod
    def prepare(self) -> None:
        """List the paths and the misfits, and convert the constants."""

    @abstractmethod
    def measure(self, arrays: Sequence[Any], began: Any, note: Note) -> Any:
        """The readings in the spec's shape, from an array for each path. Any dtype will do."""

    def is_float(self, values: Any) -> bool:
        """Whether an array holds floats."""
        return bool(self.xp.isdtype(values.dtype, "real floating"))

    def blank_at_reset(self, source: Reader, values: Any, began: Any) -> Any:
        """The values, with zeros where an episode begins if they are an action or a reward."""
        if not source.is_blank_at_reset:
            return values
        rows = per_row(self.xp, began, values.ndim)
        return self.xp.where(rows, self.xp.zeros_like(values), values)

"""`VectorSensor`."""

import warnings
from collections.abc import Sequence
from dataclasses import KW_ONLY, dataclass
from typing import Any

import numpy as np
from gymnasium import spaces
from numpy.typing import ArrayLike

from sensorgym._base import checks
from sensorgym._base.arrays import Array
from sensorgym._base.warnings import SensorWarning
from sensorgym.core.batch import Batch
from sensorgym.core.spec import (
    ObservationSpec,
    continuous_flags,
    make_spec,
    structure_of,
    with_zero,
)
from sensorgym.sensors._field_sensor import FieldSensor, prepare_fields
from sensorgym.sensors._fields import joined_spec
from sensorgym.sensors._vector_parts import listed_parts, only_part
from sensorgym.sources.paths import Source, check_source, last_word

_FLOAT32 = np.dtype(np.float32)


def _check_sources(owner: str, field: str, value: Any) -> Any:
    if not isinstance(value, tuple):
        return check_source(owner, field, value)
    checks.count(owner, "the number of sources", len(value))
    sources = tuple(check_source(owner, f"each of {field}", source) for source in value)
    checks.distinct(owner, field, [source for source in sources if isinstance(source, str)])
    return sources


@dataclass(frozen=True, repr=False)
class VectorSensor(FieldSensor):
    """A vector of numbers.

    For ``obs``, its parts and ``action``, the size, bounds and order are those of Gymnasium's
    ``flatten_space``, so a Discrete is one-hot. Other sources but ``reward`` need ``size``,
    unless the path ends in a slice, as ``"env.data.qpos.2:"`` does.

    Args:
        read: The source, or a list of sources. Each source in a list gives one number, unless it is
            a slice or has a Gymnasium space. Its label is the shortest unique ending of its path.
        size: How many numbers there are in all.
        low: The lower bound, for all elements of the output or for each. A value below it reads
            as the bound. Without ``low``, no value is clipped, even if it leaves the source's
            space.
        high: The upper bound.
        labels: A name for each element of the output.
        indices: The elements to keep, in this order.
        on_mismatch: ``"error"``, or ``"pad"`` to pad or cut a wrong size with one warning.

    Examples:
        >>> from sensorgym.sensors import SensorSuite, VectorSensor
        >>> suite = SensorSuite(VectorSensor("info.velocity", size=2, labels=["x", "y"]))
        >>> suite.explain(suite.reset(info={"velocity": (3, -1)}))
        {'velocity.x': 3.0, 'velocity.y': -1.0}
        >>> suite = SensorSuite(VectorSensor(["info.me.x", "info.ball.x", "info.fuel"]))
        >>> suite.explain(suite.reset(info={"me": {"x": 1}, "ball": {"x": 4}, "fuel": 9}))
        {'vector.me.x': 1.0, 'vector.ball.x': 4.0, 'vector.fuel': 9.0}
    """

    read: Source | Sequence[Source] = "obs"
    _: KW_ONLY
    size: int | None = None
    low: ArrayLike | None = None
    high: ArrayLike | None = None
    labels: Sequence[str] | None = None
    indices: Sequence[int] | None = None
    on_mismatch: str = "error"

    def __post_init__(self) -> None:
        super().__post_init__()
        self._check(_check_sources, "read")
        self._check(checks.count, "size")
        self._check(checks.items, "labels", of="strings")
        self._check(checks.items, "indices", of="whole numbers")
        self._check(checks.choice, "on_mismatch", options=("error", "pad"))
        checks.elements(self._owner, self.size or 0)
        self._check_size(len(self.indices) if self.indices else self.size or 1)
        if self.indices is not None:
            checks.count(self._owner, "the number of indices", len(self.indices))
            for index in self.indices:
                checks.count(self._owner, "each of indices", index, least=-checks.MAX_ELEMENTS)

    def _default_name(self) -> str:
        return last_word(self.read, "vector") if isinstance(self.read, str) else "vector"

    def prepare_batch(self, batch: Batch) -> ObservationSpec:
        size, pad = self.size, self.on_mismatch == "pad"
        if isinstance(self.read, str) or callable(self.read):
            parts = [only_part(self._owner, batch.source(self.read), size, pad)]
        else:
            parts = listed_parts(self._owner, list(map(batch.source, self.read)), size, pad)
        whole = joined_spec(self._owner, [field for part in parts for field in part.fields])
        size = size or whole.size
        if size != whole.size:
            found = "a space of" if len(parts) == 1 else "sources of"
            problem = f"{self._owner}: expected {size} values, found {found} {whole.size}"
            if not pad:
                raise ValueError(problem)
            warnings.warn(
                f"{problem}. They are cut, or padded with zeros.", SensorWarning, stacklevel=2
            )
        picks = None if size == whole.size and self.indices is None else self._picks(size)
        given = {"low": self.low, "high": self.high, "labels": self.labels}
        own = {field: value for field, value in given.items() if value is not None}
        if picks is not None:
            own = _picked(whole, picks) | own
            picks = np.minimum(picks, whole.size)
        spec = make_spec(self._owner, whole.replace, **own)
        batch.saturates = (self.low is not None, self.high is not None)
        reader = parts[0].source
        is_plain = isinstance(reader.space, spaces.Box) and picks is None and len(parts) == 1
        batch.prepared.plain_shape = spec.shape if is_plain and reader.is_single else None
        return prepare_fields(batch, parts, with_zero(spec) if pad else spec, picks)

    def write_batch(self, batch: Batch, out: Array) -> None:
        prepared = batch.prepared
        if shape := prepared.plain_shape:  # One env's observation is most often this very vector.
            value = prepared.parts[0].source.read_row(0)
            if type(value) is np.ndarray and value.dtype is _FLOAT32 and value.shape == shape:
                out[0] = value
                return
        super().write_batch(batch, out)

    def _picks(self, size: int) -> Array:
        """Which of the source's elements make the output."""
        if self.indices is None:
            return np.arange(size)
        if not -size <= min(self.indices) <= max(self.indices) < size:
            raise ValueError(
                f"{self._owner}: indices must be below the size, {size}, found {list(self.indices)}"
            )
        return np.array([index % size for index in self.indices])


def _picked(whole: ObservationSpec, picks: Array) -> dict[str, Any]:
    """The fields of the spec of some elements. Those past the end are padding."""
    places = np.minimum(picks, whole.size)
    wanted = set(picks.tolist())
    labels = {i: label for i, label in enumerate(structure_of(whole)) if i in wanted}
    return {
        "shape": len(picks),
        "low": np.append(whole.low, -1)[places],
        "high": np.append(whole.high, 1)[places],
        "labels": [labels.get(i, f"padding[{i}]") for i in picks.tolist()],
        "continuous": np.append(continuous_flags(whole), False)[places],
    }

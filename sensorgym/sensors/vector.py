"""`VectorSensor`."""

import math
import warnings
from collections.abc import Iterator, Sequence
from dataclasses import KW_ONLY, dataclass
from typing import Any

import numpy as np
from gymnasium import spaces
from numpy.typing import ArrayLike

from sensorgym import _checks
from sensorgym._reader import Reader
from sensorgym.sensors.base import Sensor
from sensorgym.sensors.fields import Field, Numbers, OneHot, joined_spec
from sensorgym.sensors.filling import FieldRuntime
from sensorgym.sensors.runtime import Context, Runtime
from sensorgym.sensors.spec import ObservationSpec, make_spec, with_zero
from sensorgym.sources import Source, check_source, last_word


@dataclass(frozen=True, repr=False)
class VectorSensor(Sensor):
    """A vector of numbers.

    For ``obs``, its parts and ``action``, the size, bounds and order are those of Gymnasium's
    ``flatten_space``, so a Discrete is one-hot. Other sources but ``reward`` need ``size``.

    Args:
        read: The source.
        size: How many numbers the source gives.
        low: The lower bound, for all elements of the output or for each.
        high: The upper bound.
        labels: A name for each element of the output.
        indices: The elements to keep, in this order.
        on_mismatch: ``"error"``, or ``"pad"`` to pad or cut a wrong size with one warning.
    """

    read: Source = "obs"
    _: KW_ONLY
    size: int | None = None
    low: ArrayLike | None = None
    high: ArrayLike | None = None
    labels: Sequence[str] | None = None
    indices: Sequence[int] | None = None
    on_mismatch: str = "error"

    def __post_init__(self) -> None:
        super().__post_init__()
        self._check(check_source, "read")
        self._check(_checks.count, "size")
        self._check(_checks.items, "labels", of="strings")
        self._check(_checks.items, "indices", of="whole numbers")
        self._check(_checks.choice, "on_mismatch", options=("error", "pad"))
        _checks.elements(self._owner, self.size or 0)
        self._check_size(len(self.indices) if self.indices else self.size or 1)
        if self.indices is not None:
            _checks.count(self._owner, "the number of indices", len(self.indices))
            for index in self.indices:
                _checks.count(self._owner, "each of indices", index, least=-_checks.MAX_ELEMENTS)

    def _default_name(self) -> str:
        return last_word(self.read, "vector")

    def _bind(self, context: Context) -> Runtime:
        reader, pad = Reader(self.read, context.feed, self._owner), self.on_mismatch == "pad"
        size = self.size or (1 if self.read == "reward" else None)
        if reader.space is not None:
            fields = list(_space_fields(self._owner, reader.space, (), ""))
        elif size is not None:
            fields = [Numbers([str(i) for i in range(size)], None, None, pad=pad)]
        else:
            raise ValueError(f"{self._owner} needs size=, because {self.read!r} has no space")
        _checks.count(self._owner, "the size of the source's space", sum(f.size for f in fields))
        whole = joined_spec(self._owner, fields)
        picks = np.arange(size or whole.size)
        if len(picks) != whole.size:
            problem = f"{self._owner}: expected {size} values, found a space of {whole.size}"
            if not pad:
                raise ValueError(problem)
            warnings.warn(f"{problem}. They are cut, or padded with zeros.", stacklevel=2)
        if self.indices is not None:
            if not -len(picks) <= min(self.indices) <= max(self.indices) < len(picks):
                raise ValueError(
                    f"{self._owner}: indices must be below the size, {len(picks)}, "
                    f"found {list(self.indices)}"
                )
            picks = picks[list(self.indices)]
        labels = [whole.labels[i] if i < whole.size else f"padding[{i}]" for i in picks]
        picks = np.minimum(picks, whole.size)
        spec = make_spec(
            self._owner,
            ObservationSpec.vector,
            len(picks),
            low=np.append(whole.low, -1)[picks] if self.low is None else self.low,
            high=np.append(whole.high, 1)[picks] if self.high is None else self.high,
            labels=labels if self.labels is None else self.labels,
            continuous=np.append(whole.continuous, False)[picks].tolist(),
        )
        everything = np.array_equal(picks, np.arange(whole.size))
        spec = with_zero(spec) if pad else spec
        return FieldRuntime(self, reader, spec, fields, None if everything else picks)


def _space_fields(owner: str, space: Any, keys: tuple[Any, ...], name: str) -> Iterator[Field]:
    """The fields that flatten a space as Gymnasium does."""
    field: Field
    if isinstance(space, spaces.Dict | spaces.Tuple):
        is_dict = isinstance(space, spaces.Dict)
        for key, part in space.items() if isinstance(space, spaces.Dict) else enumerate(space):
            inner = (*keys, (key, None if is_dict else key))
            yield from _space_fields(owner, part, inner, f"{name}.{key}" if name else f"{key}")
        return
    if isinstance(space, spaces.MultiDiscrete):
        for i in range(len(space.nvec)):
            inner = (*keys, (i, i))
            yield from _space_fields(owner, space[i,], inner, f"{name}[{i}]" if name else f"{i}")
        return
    if isinstance(space, spaces.Discrete):
        _checks.elements(owner, int(space.n))
        values = range(space.start, space.start + space.n)
        field = OneHot([f"{name}={v}" if name else f"{v}" for v in values], values, strict=True)
    elif isinstance(space, spaces.Box | spaces.MultiBinary):
        size = math.prod(space.shape)
        if size == 0:
            return
        labels = [f"{name}[{i}]" if name else f"{i}" for i in range(size)]
        labels = [name] if name and size == 1 else labels
        if isinstance(space, spaces.Box):
            field = Numbers(labels, space.low.ravel(), space.high.ravel(), space.dtype != bool)
        else:
            field = Numbers(labels, 0, 1, continuous=False)
    else:
        raise TypeError(
            f"{owner}: expected a Box, Discrete, MultiDiscrete or MultiBinary space, or a Dict or "
            f"Tuple of them, found {space}"
        )
    field.keys = keys
    yield field

"""`RawSensor`."""

from collections.abc import Mapping
from dataclasses import KW_ONLY, dataclass, field
from typing import Any, ClassVar

import numpy as np
from gymnasium import spaces

from sensorgym._base import checks
from sensorgym._base.arrays import Array
from sensorgym._base.descriptions import to_record
from sensorgym.core.batch import Batch
from sensorgym.core.batch_sensor import BatchSensor
from sensorgym.core.spec import (
    CHANNELS_FIRST,
    CHANNELS_LAST,
    ObservationSpec,
    has_channels_first,
    has_shape,
    make_spec,
    with_zero,
)
from sensorgym.core.writer import WriteError, numbers
from sensorgym.sources.paths import Source, check_source, last_word


@dataclass(frozen=True, repr=False)
class RawSensor(BatchSensor):
    """The source unchanged, with its own shape, dtype and bounds; a scalar has shape (1,).

    Use it for action masks, goals and category codes.

    Args:
        read: The source.
        space: A Box, Discrete, MultiDiscrete or MultiBinary, where the source has no space.
            It becomes a Box with the same shape, dtype and bounds. A value outside it reads as its
            bound.
        source_axes: ``"hwc"`` or ``"chw"``: where a uint8 picture has its channels. A shape that
            could be either, such as (9, 84, 84), needs it.

    Examples:
        >>> from gymnasium.spaces import MultiBinary
        >>> from sensorgym.sensors import RawSensor, SensorSuite
        >>> sensor = RawSensor("info.action_mask", space=MultiBinary(3))
        >>> SensorSuite([sensor]).reset(info={"action_mask": [1, 0, 1]})
        {'action_mask': array([1, 0, 1], dtype=int8)}
    """

    read: Source = "obs"
    _: KW_ONLY
    space: spaces.Space[Any] | None = field(default=None, hash=False)
    source_axes: str | None = None

    unchecked: ClassVar[bool] = True  # It checks in its own dtype, so that no number is rounded.

    def __post_init__(self) -> None:
        super().__post_init__()
        self._check(check_source, "read")
        self._check(checks.choice, "source_axes", options=("hwc", "chw"))
        if isinstance(self.space, Mapping) and not isinstance(self.space, spaces.Space):
            self._set("space", make_spec(self._owner, ObservationSpec, **self.space).to_space())
        if self.space is not None:
            self._set("space", _spec(self._owner, self.space).to_space())

    def _default_name(self) -> str:
        return last_word(self.read, "raw")

    def _record(self) -> Any:
        record = super()._record()
        if isinstance(self.space, spaces.Box):
            box = self.space
            low, high = (b.flat[0] if (b == b.flat[0]).all() else b for b in (box.low, box.high))
            space = {"shape": box.shape, "dtype": str(box.dtype)}
            record["space"] = to_record(space | {"low": low.tolist(), "high": high.tolist()})
        return record

    def prepare_batch(self, batch: Batch) -> ObservationSpec:
        reader = batch.prepared.source = batch.source(self.read)
        batch.saturates = (self.space is not None, self.space is not None)
        space = reader.space if self.space is None else self.space
        if space is None and self.read == "reward":
            space = spaces.Box(-np.inf, np.inf, (1,))
        if space is None:
            raise ValueError(f"{self._owner} needs space=, because {self.read!r} has none")
        spec = _spec(self._owner, space)
        if is_picture(space):
            is_first = has_channels_first(self._owner, self.read, spec.shape, self.source_axes)
            properties = CHANNELS_FIRST if is_first else CHANNELS_LAST
            spec = ObservationSpec(spec.shape, spec.dtype, 0, 255, properties)
        elif self.source_axes:
            raise ValueError(
                f"{self._owner}: source_axes is for a uint8 picture with three axes, from 0 to "
                f"255, found the space {space}"
            )
        return with_zero(spec) if reader.is_blank_at_reset else spec

    def write_batch(self, batch: Batch, out: Array) -> None:
        source, spec = batch.prepared.source, batch.spec
        if (table := source.table()) is not None and has_shape(spec, table.shape[1:]):
            out[...] = batch.fit(np.ascontiguousarray(table).reshape(out.shape))
            return
        if source.is_blank_at_reset:
            out[...] = 0
        for row, value in source.each():
            try:
                array = numbers(value)
            except WriteError as error:
                raise batch.error(error, row) from None
            if not has_shape(spec, array.shape):
                raise batch.error(f"expected shape {spec.shape}, found {array.shape}", row)
            out[row] = batch.fit(np.ascontiguousarray(array).reshape(1, *spec.shape), row)[0]
        if source.is_common:
            out[1:] = out[0]


def _spec(owner: str, space: Any) -> ObservationSpec:
    low: Any
    high: Any
    if isinstance(space, spaces.Box):
        low, high = space.low, space.high
    elif isinstance(space, spaces.Discrete):
        low, high = space.start, space.start + space.n - 1
    elif isinstance(space, spaces.MultiDiscrete):
        low, high = space.start, space.start + space.nvec - 1
    elif isinstance(space, spaces.MultiBinary):
        low, high = 0, 1
    else:
        raise TypeError(
            f"{owner}: expected a Box, Discrete, MultiDiscrete or MultiBinary space, found "
            f"{space}. Read the parts of a Dict or Tuple one by one, as in 'obs.goal'."
        )
    continuous = np.dtype(space.dtype).kind == "f"
    shape = space.shape or (1,)
    return make_spec(owner, ObservationSpec, shape, space.dtype, low, high, continuous=continuous)


def is_picture(space: Any) -> bool:
    """Whether a space has three axes of bytes from 0 to 255."""
    if not (isinstance(space, spaces.Box) and len(space.shape) == 3 and space.dtype == np.uint8):
        return False
    return bool(not space.low.any() and (space.high == 255).all())

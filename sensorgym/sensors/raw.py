"""`RawSensor`."""

from collections.abc import Mapping
from dataclasses import KW_ONLY, dataclass, field
from typing import Any

import numpy as np
from gymnasium import spaces

from sensorgym._base import checks
from sensorgym._base.descriptions import to_record
from sensorgym.core.binding import Context, RuntimeSensor
from sensorgym.core.bounds import CheckedRuntime
from sensorgym.core.runtime import Runtime
from sensorgym.core.spec import (
    CHANNELS_FIRST,
    CHANNELS_LAST,
    ObservationSpec,
    has_channels_first,
    make_spec,
    with_zero,
)
from sensorgym.core.writer import WriteError, numbers
from sensorgym.sources.paths import Source, check_source, last_word
from sensorgym.sources.reader import Reader
from sensorgym.sources.step_inputs import RESET


@dataclass(frozen=True, repr=False)
class RawSensor(RuntimeSensor):
    """The source unchanged, with its own shape, dtype and bounds; a scalar has shape (1,).

    Use it for action masks, goals and category codes.

    Args:
        read: The source.
        space: A Box, Discrete, MultiDiscrete or MultiBinary, where the source has no space.
            It is kept as the Box of the same arrays. A value outside it reads as its bound.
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

    def _bind(self, context: Context) -> Runtime:
        reader = Reader(self.read, context.inputs, self._owner)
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
        return _RawRuntime(self, reader, with_zero(spec) if reader.blank_at_reset else spec)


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


class _RawRuntime(CheckedRuntime):
    def __init__(self, sensor: RawSensor, reader: Reader, spec: ObservationSpec) -> None:
        super().__init__(sensor, reader.inputs, spec)
        self._reader, self.saturates = reader, (sensor.space is not None,) * 2

    def update(self) -> None:
        reader, out, spec = self._reader, self.out, self.spec
        if reader.blank_at_reset:
            out[self.inputs.mode == RESET] = 0
        batch = reader.array()
        if batch is not None and batch.shape[1:] == spec.shape and self._takes(batch):
            out[:] = batch.reshape(out.shape)
        else:
            for row, value in reader.each():
                try:
                    array = numbers(value)
                except WriteError as error:
                    raise self.error(row, error) from None
                if array.shape != spec.shape and not array.size == spec.size == 1:
                    raise self.error(row, f"expected shape {spec.shape}, found {array.shape}")
                if self._takes(array):
                    out[row] = array.ravel()
                else:
                    self.store_whole(row, array)
        self.check()

    def _takes(self, array: Any) -> bool:
        return self.spec.dtype.kind == "f" or bool(np.can_cast(array.dtype, self.spec.dtype))

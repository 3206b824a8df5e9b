"""``.stack``: joins the last few readings."""

from dataclasses import dataclass
from typing import ClassVar

import numpy as np

from sensorgym._base import checks
from sensorgym._base.arrays import Array
from sensorgym._jit import light_kernel
from sensorgym.core.batch import Batch
from sensorgym.core.entity_mask import EntityMask
from sensorgym.core.labels import Frames
from sensorgym.core.modifier import Modifier
from sensorgym.core.spec import (
    ENTITIES,
    ObservationSpec,
    compact,
    continuous_flags,
    label_axis,
    structure_of,
    with_zero,
)
from sensorgym.modifiers._history import check_depth, last_frames, look_back


@dataclass(frozen=True, repr=False)
class StackingSensor(Modifier):
    """The last ``n`` frames of a sensor, oldest first. ``sensor.stack(n)`` makes the same.

    Frames join on the last axis, or on an image's channel axis. An entity list stacks as more
    rows, with a last column for their age in steps.

    Args:
        sensor: The sensor to stack.
        n: How many frames.
        padding: What the time before reset holds: ``"zero"``, with the bounds widened to hold
            that, or ``"repeat"`` for the first frame.
        stride: The steps from one frame to the next. All are refreshed at every step.

    Examples:
        >>> from sensorgym.sensors import SensorSuite, StackingSensor, VectorSensor
        >>> suite = SensorSuite(StackingSensor(VectorSensor(size=1, labels=["x"]), 3))
        >>> suite.reset([1])
        array([0., 0., 1.], dtype=float32)
        >>> suite.explain(suite.step([2]))
        {'state.x[t-2]': 0.0, 'state.x[t-1]': 1.0, 'state.x[t]': 2.0}
    """

    _method: ClassVar[str] = "stack"
    unchecked: ClassVar[bool] = True

    n: int
    padding: str = "zero"
    stride: int = 1

    def __post_init__(self) -> None:
        super().__post_init__()
        self._check(checks.count, "n", "stride")
        self._check(checks.choice, "padding", options=("zero", "repeat"))
        self._check_frame(self.sensor._least_size)
        self._check_size(self.sensor._least_size * self.n)

    def prepare_batch(self, batch: Batch) -> ObservationSpec:
        prepared = batch.prepared
        prepared.frame = frame = batch.include(self.sensor)
        prepared.axis, prepared.repeat = label_axis(frame), self.padding == "repeat"
        prepared.is_list = frame.dimension_properties == ENTITIES
        prepared.only_shifts = self.stride == 1 and not prepared.is_list
        # How many elements of a frame lie side by side in the result.
        prepared.width = frame.size if prepared.axis == 0 else frame.shape[-1]
        self._check_frame(frame.size + prepared.is_list * frame.shape[0])
        if self.stride > 1:
            prepared.lags = np.array([self._lags()])
        if prepared.is_list:
            prepared.ages = np.repeat(self._lags(), frame.shape[0]).astype(frame.dtype)[:, None]
            return self._list_spec(with_zero(frame))
        return self._joined_spec(frame if prepared.repeat or self.n == 1 else with_zero(frame))

    def transform(self, batch: Batch, values: Array, out: Array) -> None:
        xp, prepared = batch.xp, batch.prepared
        frames = last_frames(batch, values, self._lags(), prepared.repeat)
        if prepared.is_list:
            entities = xp.concat(frames, axis=1)
            is_present = xp.any(entities != 0, axis=2, keepdims=True)
            ages = xp.where(is_present, prepared.ages, xp.zeros_like(prepared.ages))
            out[...] = xp.concat([entities, ages], axis=2)
        else:
            out[...] = xp.concat(frames, axis=1 + prepared.axis)

    def transform_numpy(self, batch: Batch, values: Array, out: Array) -> None:
        prepared = batch.prepared
        if prepared.only_shifts:  # Here out still has the last stack, and so all the frames needed.
            if prepared.width == out.itemsize == 1 and self.n == 4 and np.little_endian:
                _push_bytes(batch.began, values, prepared.repeat, out)
            else:
                _push(batch.began, values, prepared.width, prepared.repeat, out)
        elif prepared.is_list:
            self.transform(batch, values, out)
        else:
            look_back(
                batch, values, self._lags()[0], prepared.lags, prepared.width, prepared.repeat, out
            )

    def trace_elements(self, batch: Batch) -> Array:
        prepared = batch.prepared
        frames = [np.arange(prepared.frame.size).reshape(prepared.frame.shape)] * self.n
        if prepared.is_list:
            return np.pad(np.concatenate(frames), ((0, 0), (0, 1)), constant_values=-1).ravel()
        return np.concatenate(frames, prepared.axis).ravel()

    def _lags(self) -> range:
        """How many steps back each frame lies, oldest first."""
        return range((self.n - 1) * self.stride, -1, -self.stride)

    def _check_frame(self, size: int) -> None:
        checks.elements(self._owner, size * self.n)
        check_depth(self._owner, size, (self.n - 1) * self.stride)

    def _joined_spec(self, frame: ObservationSpec) -> ObservationSpec:
        axis, n = label_axis(frame), self.n
        times = [n if i == axis else 1 for i in range(len(frame.shape))]
        low, high = (
            bound if bound.shape[axis] == 1 else np.tile(bound, times)
            for bound in map(compact, (frame.low, frame.high))
        )
        return frame.replace(
            shape=np.multiply(frame.shape, times).tolist(),
            low=low,
            high=high,
            labels=Frames(self._lags(), structure_of(frame)),
            continuous=np.tile(continuous_flags(frame), n),
            entities=frame.entities and EntityMask.joined([frame.entities] * n, [frame.size] * n),
        )

    def _list_spec(self, frame: ObservationSpec) -> ObservationSpec:
        (slots, columns), age = frame.shape, "age"
        while age in frame.labels:
            age = f"outer {age}"
        low, high = (np.tile(bound, (self.n, 1)) for bound in (frame.low, frame.high))
        return frame.replace(
            shape=(slots * self.n, columns + 1),
            low=np.insert(low, columns, 0, axis=1),
            high=np.insert(high, columns, max(self._lags()[0], 1), axis=1),
            labels=(*frame.labels, age),
            continuous=(*frame.continuous, False),
        )


@light_kernel
def _push(began: Array, readings: Array, width: int, repeat: bool, out: Array) -> None:
    """Shift each row of ``out`` by one frame's channels, then put the new frame into the gaps."""
    values, result = readings.reshape(len(began), -1), out.reshape(len(began), -1)
    size, total = values.shape[1], result.shape[1]
    n = total // size
    run, step = np.uint64(width), np.uint64(width * n)
    for row in range(len(began)):
        frame, joined = values[row], result[row]
        if began[row]:
            for i in range(np.uint64(total)):
                joined[i] = 0
        else:
            for i in range(np.uint64(total - width)):
                joined[i] = joined[i + run]
        for slot in range(0 if repeat and began[row] else n - 1, n):
            at = np.uint64(slot * width)
            if width == 1:
                for i in range(np.uint64(size)):
                    joined[at + i * step] = frame[i]
                continue
            for first in range(np.uint64(0), np.uint64(size), run):
                for i in range(run):
                    joined[at + i] = frame[np.uint64(first) + i]
                at += step


@light_kernel
def _push_bytes(began: Array, readings: Array, repeat: bool, out: Array) -> None:
    """`_push` for four grey frames, in which a pixel's history is one little-endian word."""
    values, result = readings.reshape(len(began), -1), out.reshape(len(began), -1)
    for row in range(len(began)):
        frame, words = values[row], result[row].view(np.uint32)
        kept = np.uint32(0 if began[row] else 0xFFFFFFFF)
        places = np.uint32(0x01010101 if repeat and began[row] else 0x01000000)
        for i in range(np.uint64(len(frame))):
            words[i] = (words[i] & kept) >> np.uint32(8) | np.uint32(np.uint8(frame[i])) * places

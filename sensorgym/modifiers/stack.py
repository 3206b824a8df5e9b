"""`StackingSensor`."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import ClassVar

import numpy as np

from sensorgym._base import checks
from sensorgym._base.arrays import Array
from sensorgym._numba import kernel
from sensorgym.core.binding import Context
from sensorgym.core.entity_mask import shifted
from sensorgym.core.labels import Frames
from sensorgym.core.modifier import Modifier
from sensorgym.core.runtime import Runtime
from sensorgym.core.spec import (
    ENTITIES,
    ObservationSpec,
    compact,
    continuous_flags,
    label_axis,
    structure_of,
    with_zero,
)
from sensorgym.modifiers._history import History, check_depth
from sensorgym.sources.step_inputs import HOLD, RESET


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

    n: int
    padding: str = "zero"
    stride: int = 1

    def __post_init__(self) -> None:
        super().__post_init__()
        self._check(checks.count, "n", "stride")
        self._check(checks.choice, "padding", options=("zero", "repeat"))
        self._check_frame(self.sensor._least_size)
        self._check_size(self.sensor._least_size * self.n)

    def _check_frame(self, size: int) -> None:
        checks.elements(self._owner, size * self.n)
        check_depth(self._owner, size, (self.n - 1) * self.stride)

    def _bind(self, context: Context) -> Runtime:
        inner = context.bind(self.sensor)
        is_list = inner.spec.dimension_properties == ENTITIES
        return (_EntityStack if is_list else StackRuntime)(self, inner)

    def _lags(self) -> range:
        return range((self.n - 1) * self.stride, -1, -self.stride)


@kernel
def _push(
    start: int, stop: int, mode: Array, frames: Array, width: int, repeat: bool, out: Array
) -> None:
    """Shift the whole row by one frame's channels, then scatter the new frame into the gaps."""
    size, total = frames.shape[1], out.shape[1]
    n = total // size
    run, step = np.uint64(width), np.uint64(width * n)
    for row in range(start, stop):
        if mode[row] == HOLD:
            continue
        frame, joined = frames[row], out[row]
        if mode[row] == RESET:
            joined[:] = 0
        elif width == 1 and n == 4 and out.itemsize == 1 and np.little_endian:
            words = joined.view(np.uint32)  # Four grey frames: a pixel's history is one word.
            for i in range(np.uint64(size)):
                words[i] = words[i] >> np.uint32(8) | np.uint32(frame[i]) << np.uint32(24)
            continue
        else:
            for i in range(np.uint64(total - width)):
                joined[i] = joined[i + run]
        for slot in range(0 if repeat and mode[row] == RESET else n - 1, n):
            at = np.uint64(slot * width)
            if width == 1:
                for i in range(np.uint64(size)):
                    joined[at + i * step] = frame[i]
                continue
            for first in range(np.uint64(0), np.uint64(size), run):
                for i in range(run):
                    joined[at + i] = frame[np.uint64(first) + i]
                at += step


class StackRuntime(Runtime):
    def __init__(self, sensor: StackingSensor, inner: Runtime) -> None:
        spec, n = inner.spec, sensor.n
        sensor._check_frame(spec.size)
        self._repeat = sensor.padding == "repeat"
        spec = spec if self._repeat or n == 1 else with_zero(spec)
        axis = label_axis(spec)
        times = [n if i == axis else 1 for i in range(len(spec.shape))]
        low, high = (_tile(bound, axis, times) for bound in (spec.low, spec.high))
        stacked = spec.replace(
            shape=np.multiply(spec.shape, times).tolist(),
            low=low,
            high=high,
            labels=Frames(sensor._lags(), structure_of(spec)),
            continuous=np.tile(continuous_flags(spec), n),
        )
        super().__init__(sensor, inner.inputs, stacked)
        self.children, self._inner = (inner,), inner
        self._width = spec.size if axis == 0 else spec.shape[-1]
        self._past: list[Array] = []
        if sensor.stride > 1:
            history = History(inner, sensor._lags(), self._width, self._repeat)
            self._push, self._past = history.call(self.out), history.state
        else:
            self._push = self.inputs.call(_push, inner.out, self._width, self._repeat, self.out)
        if inner.gates is not None:
            self.gates = np.concatenate([shifted(inner.gates, spec.size * i) for i in range(n)])

    def update(self) -> None:
        self._inner.update()
        self._push.run()

    def state(self) -> list[Array]:
        return [self.out, *self._past]

    def readings(self, row: int, values: Array) -> Iterator[tuple[Runtime, Array]]:
        runs = values.reshape(self._inner.spec.size // self._width, -1)
        return self._inner.readings(row, runs[:, -self._width :].ravel())

    def needs(self, kept: Array) -> list[Array]:
        runs = kept.reshape(self._inner.spec.size // self._width, -1, self._width)
        return [np.ravel(runs.any(axis=1))]


def _tile(bound: Array, axis: int, times: list[int]) -> Array:
    small = compact(bound)
    return small if small.shape[axis] == 1 else np.tile(small, times)


class _EntityStack(Runtime):
    def __init__(self, sensor: StackingSensor, inner: Runtime) -> None:
        (slots, columns), spec = inner.spec.shape, with_zero(inner.spec)
        sensor._check_frame(slots * (columns + 1))
        self._ages = np.repeat(sensor._lags(), slots)
        age = "age"
        while age in spec.labels:
            age = f"outer {age}"
        low, high = (np.tile(bound, (sensor.n, 1)) for bound in (spec.low, spec.high))
        stacked: ObservationSpec = spec.replace(
            shape=(slots * sensor.n, columns + 1),
            low=np.insert(low, columns, 0, axis=1),
            high=np.insert(high, columns, max(self._ages[0], 1), axis=1),
            labels=(*spec.labels, age),
            continuous=(*spec.continuous, False),
        )
        super().__init__(sensor, inner.inputs, stacked)
        self.children = (inner,)
        history = History(inner, sensor._lags(), spec.size, sensor.padding == "repeat")
        self._frames = np.zeros((inner.inputs.rows, spec.size * sensor.n), spec.dtype)
        self._push = history.call(self._frames)
        self._past = history.state

    def state(self) -> list[Array]:
        return [self.out, self._frames, *self._past]

    def update(self) -> None:
        self.children[0].update()
        self._push.run()
        out = self.shaped.view
        entities = self._frames.reshape(*out.shape[:2], -1)
        out[..., :-1] = entities
        out[..., -1] = entities.any(axis=2) * self._ages

    def readings(self, row: int, values: Array) -> Iterator[tuple[Runtime, Array]]:
        inner = self.children[0]
        newest = values.reshape(self.spec.shape)[-inner.spec.shape[0] :, :-1]
        return inner.readings(row, newest.ravel())

    def needs(self, kept: Array) -> list[Array]:
        frames = kept.reshape(self.spec.shape)[:, :-1].reshape(-1, self.children[0].spec.size)
        return [np.ravel(frames.any(axis=0))]

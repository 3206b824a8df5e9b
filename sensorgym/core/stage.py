"""`Stage`: one sensor or modifier at work in a suite."""

from collections import Counter
from collections.abc import Callable, Iterator
from dataclasses import FrozenInstanceError
from typing import Any

import numpy as np

from sensorgym._base.arrays import Array
from sensorgym._base.descriptions import is_ours
from sensorgym.core.batch import Batch, ClipEvent
from sensorgym.core.batch_sensor import BatchSensor
from sensorgym.core.bounds import BoundsCheck
from sensorgym.core.modifier import Modifier
from sensorgym.core.moment_tracker import MomentTracker
from sensorgym.core.moments import Moments
from sensorgym.core.sensor import Sensor
from sensorgym.core.spec import ObservationSpec, ObservationType, structure_of
from sensorgym.scene.hits import TooManyCopiesError
from sensorgym.scene.world import World


class Stage:
    """A sensor or a modifier, with its `Batch` and the latest reading of every row.

    ``lidar.noise(0.1).stack(3)`` has three stages, and each reads the `out` of the one before.

    Args:
        sensor: The sensor as the user gave it.
        implementation: What writes its readings. That is the sensor itself, unless it defines
            ``write`` or its readings are supplied.
        batch: Its batch.
        bind: Makes the stage of a sensor that this one includes.

    Attributes:
        inner: The stages of the sensors that it includes.
        spec: The spec of one row's reading.
        out: The readings, of shape ``(rows, *spec.shape)``.
    """

    def __init__(
        self,
        sensor: Sensor,
        implementation: BatchSensor,
        batch: Batch,
        bind: Callable[[Sensor, int], "Stage"],
    ) -> None:
        self.sensor, self.implementation = sensor, implementation
        self.batch, self._inputs = batch, batch._inputs
        batch._bind = bind
        try:
            spec = implementation.prepare_batch(batch)
        except FrozenInstanceError as error:
            error.add_note("A sensor cannot change. Keep what it works out in batch.prepared.")
            raise
        batch._bind = None
        if not isinstance(spec, ObservationSpec):
            raise TypeError(
                f"{sensor._owner}: prepare_batch() must give an ObservationSpec, found {spec!r}"
            )
        if sensor.goal:
            spec = spec.replace(observation_type=ObservationType.GOAL_SIGNAL)
        self.spec = batch.spec = spec
        self.inner: list[Stage] = batch._included  # type: ignore[assignment]
        self.out = np.zeros((len(batch), *spec.shape), spec.dtype)
        batch._is_supplied |= any(stage.is_supplied for stage in self.inner)
        if isinstance(implementation, Modifier) and implementation.uses_moments:
            batch._moments = MomentTracker(self.inner[0].spec)
        self._bounds = None if implementation.unchecked else self._bounds_check()
        batch._is_checked = not implementation.unchecked
        if self._bounds:  # A row that is never read must be within bounds too.
            np.clip(self.out, spec.low, spec.high, out=self.out)
        self._holds_integers = spec.dtype.kind != "f"

    def update(self) -> None:
        """Take a new reading for each row that is not on hold."""
        inputs, batch, bounds = self._inputs, self.batch, self._bounds
        all_live = inputs.all_live
        if inputs.any_began:
            batch._clear_states()
        out = self.out
        if not all_live:
            out = out[inputs.live_index]
            batch._state_copies.clear()
        if bounds is not None:
            out = out.astype(np.float64) if self._holds_integers else out
            out.fill(0)
        try:
            returned = self.implementation.write_batch(batch, out)  # type: ignore[func-returns-value]
        except Exception as error:
            self._explain(error, out)
            raise
        if returned is not None:
            raise batch.error(f"{self._method_name}() must fill out, found that it returns a value")
        if bounds is not None:
            out = bounds.fit(np.rint(out) if self._holds_integers else out)
        if all_live:
            self.out = out
        else:
            self.out[inputs.live_index] = out
            batch._keep_states()

    def update_without(self, rows: Array | None) -> None:
        """Like `update`, but the live rows of this mask keep their readings and their state."""
        if rows is None:
            self.update()
        elif np.count_nonzero(rows) < len(self._inputs.live):
            with self._inputs.holding(rows):
                self.update()

    def walk(self) -> Iterator["Stage"]:
        """This stage, and then all those inside it."""
        yield self
        for stage in self.inner:
            yield from stage.walk()

    def arrays(self) -> list[Array]:
        """All that it remembers of each row. The first axis of each array is for the rows."""
        return [self.out, *self.batch._states.values()]

    @property
    def prepared(self) -> Any:
        """What the sensor worked out when the env was wrapped."""
        return self.batch.prepared

    @property
    def worlds(self) -> list[World]:
        """The worlds that it has asked for so far."""
        queried = self.batch._queries.world
        return self.batch._asked_worlds + ([queried] if queried else [])

    @property
    def paths(self) -> list[str]:
        """The paths that it has read so far."""
        return list(self.batch._readers)

    @property
    def roots(self) -> set[str]:
        """How those paths begin, such as ``"obs"`` and ``"action"``."""
        return {path.partition(".")[0] for path in self.paths}

    @property
    def is_supplied(self) -> bool:
        """Whether any of its readings come from the caller, as those of a real sensor do."""
        return self.batch._is_supplied

    @property
    def moments(self) -> Moments | None:
        """The running moments of a modifier that uses them."""
        return self.batch._moments.moments if self.batch._moments else None

    @property
    def clip_events(self) -> Counter[ClipEvent]:
        """How often readings were cut to fit, in each way that the sensor has reported."""
        return self.batch._clip_events

    @property
    def outside(self) -> Array:
        """For each label, how many values have been out of bounds."""
        bounds = self.batch._bounds
        return bounds.outside if bounds else np.zeros(len(structure_of(self.spec)), np.int64)

    @property
    def _method_name(self) -> str:
        return "transform" if isinstance(self.implementation, Modifier) else "write_batch"

    def _bounds_check(self) -> BoundsCheck:
        bounds, spec, kind = self.batch._bounds_check(), self.spec, type(self.implementation)
        if issubclass(kind, Modifier):
            inner = self.inner[0]
            bounds.is_inherited = (
                kind.transform_spec is Modifier.transform_spec
                and kind.prepare_batch is Modifier.prepare_batch
            )
            if np.array_equal((spec.low, spec.high), (inner.spec.low, inner.spec.high)):
                bounds.same_bounds = [it.batch._bounds_check() for it in inner.walk()]
        return bounds

    def _explain(self, error: Exception, out: Array) -> None:
        """Say which sensor an error came from."""
        if isinstance(error, TooManyCopiesError):
            raise self.batch.error(error) from None
        if not is_ours(type(self.implementation)):
            error.add_note(
                f"This came from {self._method_name}() of {self.sensor._owner}, whose out has "
                f"shape {out.shape}: the rows, then the shape of the spec."
            )

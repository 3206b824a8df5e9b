"""The private state that a sensor gets when it is bound to a batch of observers."""

import contextlib
import itertools
import warnings
from abc import ABC, abstractmethod
from collections import Counter
from collections.abc import Iterator
from functools import cached_property
from typing import Any, Final, NamedTuple

import numpy as np

from sensorgym._base.arrays import Array, Shaped
from sensorgym._base.warnings import ClippingWarning
from sensorgym.core.entity_mask import gates_of
from sensorgym.core.sensor import Sensor
from sensorgym.core.spec import ObservationSpec, ObservationType
from sensorgym.sources.step_inputs import StepInputs


class ClipEvent(NamedTuple):
    """A way in which readings did not fit, as the audit reports it."""

    label: str
    detail: str


class Runtime(ABC):
    """One sensor's readings for all rows.

    A runtime keeps no closures and no views but `Shaped` ones, so it survives pickle and deepcopy.

    Attributes:
        out: The current reading of each row, flattened. Calls are bound to it, so it is never
            replaced.
        shaped: `out`, with each row in the shape of the spec.
        gates: Which entity each element belongs to (see ``gates.py``), or None if there are none.
        children: The runtimes whose readings this one is made from.
        losses: How often each `ClipEvent` has happened.
        reach: How far from the observer a built-in spatial sensor looks.
        rescales: Whether its values may be in other units than its children's.
        uses_scene: Whether it queries the scene.
    """

    children: tuple["Runtime", ...] = ()
    reach = 0.0
    rescales = False
    uses_scene = False

    def __init__(self, sensor: Sensor, inputs: StepInputs, spec: ObservationSpec) -> None:
        if sensor.goal:
            spec = spec.replace(observation_type=ObservationType.GOAL_SIGNAL)
        self.sensor, self.inputs, self.spec = sensor, inputs, spec
        self.out: Final = np.zeros((inputs.rows, spec.size), spec.dtype)
        self.shaped = Shaped(self.out, (inputs.rows, *spec.shape))
        self.gates = gates_of(spec)
        self.clip_events: Counter[ClipEvent] = Counter()

    @property
    def may_skip(self) -> bool:
        """Whether leaving out a step changes no later reading, as for a query of the scene."""
        return self.uses_scene and not self.children

    @cached_property
    def is_supplied(self) -> bool:
        """Whether any of its readings come from the caller, as those of a real sensor do."""
        return any(child.is_supplied for child in self.children)

    @abstractmethod
    def update(self) -> None:
        """Advance, reset or hold each row, as ``inputs.mode`` says."""

    def state(self) -> list[Array]:
        """The arrays in which it keeps each row's past. Their first axis is for the rows."""
        return [self.out]

    @contextlib.contextmanager
    def restoring(self, row: int) -> Iterator[None]:
        """A block after which a row's `state` is as it was."""
        before = [array[row].copy() for array in self.state()]
        try:
            yield
        finally:  # A state that was made in the block starts as zeros.
            for array, values in itertools.zip_longest(self.state(), before, fillvalue=0):
                array[row] = values  # type: ignore[index]

    def read(self, rows: Any) -> Array:
        """A fresh array of one row, or of a slice or array of rows, in the shape of the spec."""
        values: Array = self.shaped.view[rows].copy()
        return values

    def readings(self, row: int, values: Array) -> Iterator[tuple["Runtime", Array]]:
        """Each runtime inside this one that measures, with the newest frame that came from it.

        ``values`` is laid out like a row of `out`. Overlays draw these frames, and so show noise
        and delay as the agent gets them.
        """
        yield self, values

    def needs(self, kept: Array) -> list[Array]:
        """For each child, a mask of the elements that the ``kept`` elements of `out` come from."""
        return [np.full(child.spec.size, kept.any()) for child in self.children]

    def kept(self, own: Array | None = None) -> dict["Runtime", Array]:
        """For this runtime and each inside it, the elements that no later ``select`` drops."""
        own = np.ones(self.spec.size, bool) if own is None else own
        found = {self: own}
        for child, needed in zip(self.children, self.needs(own), strict=True):
            found |= child.kept(needed)
        return found

    def walk(self) -> Iterator["Runtime"]:
        """This runtime and all those inside it."""
        yield self
        for child in self.children:
            yield from child.walk()

    def error(self, row: int | None, message: object) -> ValueError:
        """An error that names the sensor and the row."""
        where = "" if row is None else self.inputs.where(row)
        return ValueError(f"{self.sensor._owner}{where}: {message}")

    def lose(self, loss: ClipEvent, row: int, message: str) -> None:
        """Count a loss, and warn the first time that it happens."""
        self.clip_events[loss] += 1
        if self.clip_events[loss] == 1:
            self.warn(row, message)

    def warn(self, row: int, message: str, kind: type[Warning] = ClippingWarning) -> None:
        """Warn about a reading, by default that it did not fit."""
        warnings.warn(str(self.error(row, message)), kind, stacklevel=2)

"""The private state that a sensor gets when it is bound to a batch of observers."""

import warnings
from abc import ABC, abstractmethod
from collections.abc import Collection, Iterator
from typing import TYPE_CHECKING, Any

import numpy as np

from sensorgym import _checks
from sensorgym._feed import Feed
from sensorgym._kernels import Array, helper, kernel
from sensorgym.scene.scene import Scene
from sensorgym.scene.worlds import FlatWorld, SceneAdapter, SceneWorld, World
from sensorgym.sensors.spec import ENTITIES, ObservationSpec, ObservationType, per_element

if TYPE_CHECKING:
    from sensorgym.sensors.base import Sensor


class Context:
    """What sensors are bound to. The world is made when the first sensor asks for it."""

    def __init__(self, feed: Feed, scene: SceneAdapter | Scene | None) -> None:
        self.feed, self.scene = feed, scene
        self.bound_world: World | None = None
        self.name = ""  # of the suite's sensor that is being bound
        self._streams = 0

    def stream(self) -> str:
        """A name for a random stream, which stays the same when other sensors are added."""
        self._streams += 1
        return f"{self.name}.{self._streams}"

    def begin(self, name: str) -> None:
        """Start to bind one of the suite's sensors."""
        self.name, self._streams = name, 0

    def world(self, owner: str, tags: Collection[str] = ()) -> World:
        """The world, in which the sensor expects these tags."""
        if self.bound_world is None:
            if "env" in self.feed.refusals and not isinstance(self.scene, Scene | SceneAdapter):
                raise ValueError(f"{owner} needs a scene, but {self.feed.refusals['env']}")
            if isinstance(self.scene, SceneAdapter):
                self.bound_world = self.scene._bind(self.feed)
            else:
                self.bound_world = SceneWorld(self.feed, owner, self.scene)
        self.bound_world.expect(owner, tags)
        return self.bound_world

    def flat_world(self, owner: str, tags: Collection[str] = ()) -> FlatWorld:
        """The world, for a sensor that works in 2-D only."""
        world = self.world(owner, tags)
        if not isinstance(world, FlatWorld):
            raise ValueError(
                f"{owner} needs a 2-D scene, found {type(self.scene).__name__}, "
                "which serves RayPerceptionSensor and LidarSensor only"
            )
        return world


class Runtime(ABC):
    """One sensor's readings for all rows.

    A runtime keeps no closures and no views of its arrays, so it survives pickle and deepcopy.

    Attributes:
        out: The current reading of each row, flattened.
        gates: For each element, where its entity's row starts and stops; an absent entity's row
            is all zeros. The range is empty outside entity lists, and None where there are none.
    """

    children: tuple["Runtime", ...] = ()

    def __init__(self, sensor: "Sensor", feed: Feed, spec: ObservationSpec) -> None:
        if sensor.goal:
            spec = spec.replace(observation_type=ObservationType.GOAL_SIGNAL)
        self.sensor, self.feed, self.spec = sensor, feed, spec
        self.out = np.zeros((feed.rows, spec.size), spec.dtype)
        self.gates: Array | None = None
        if spec.dimension_properties == ENTITIES:
            self.gates = (np.arange(spec.size)[:, None] // spec.shape[1] + (0, 1)) * spec.shape[1]
        self._warned: set[Any] = set()

    @abstractmethod
    def update(self) -> None:
        """Advance, reset or hold each row, as ``feed.mode`` says."""

    def read(self, rows: Any) -> Array:
        """A fresh array of one row, or of a slice or array of rows, in the shape of the spec."""
        values: Array = self.out[rows].copy()
        shape = self.spec.shape
        return values if len(shape) == 1 else values.reshape(values.shape[:-1] + shape)

    def readings(self, values: Array) -> Iterator[tuple["Runtime", Array]]:
        """Trace values laid out like `out` back to the newest frame of each measuring sensor."""
        yield self, values

    def walk(self) -> Iterator["Runtime"]:
        """This runtime and all those inside it."""
        yield self
        for child in self.children:
            yield from child.walk()

    def error(self, row: int | None, message: object) -> ValueError:
        """An error that names the sensor and the row."""
        where = "" if row is None else self.feed.where(row)
        return ValueError(f"{self.sensor._owner}{where}: {message}")

    def warn_once(self, key: Any, row: int, message: str) -> None:
        """Warn, unless there was a warning with this key."""
        if key not in self._warned:
            self._warned.add(key)
            warnings.warn(str(self.error(row, message)), stacklevel=2)


@kernel
def _any_outside(out: Array, low: Array, high: Array) -> bool:
    inside = True
    for row in range(out.shape[0]):
        for i in range(out.shape[1]):
            inside &= (out[row, i] >= low[i]) & (out[row, i] <= high[i])
    return not inside


class CheckedRuntime(Runtime):
    """A runtime whose values come from the user, and so may be out of bounds.

    Attributes:
        clipped: For each label, how many values have been clipped.
    """

    def __init__(self, sensor: "Sensor", feed: Feed, spec: ObservationSpec) -> None:
        super().__init__(sensor, feed, spec)
        # Finite bounds let one comparison find NaN and infinity too.
        self._low, self._high = np.nan_to_num(spec.low.ravel()), np.nan_to_num(spec.high.ravel())
        self.clipped = np.zeros(len(spec.labels), np.int64)
        self.out[:] = np.clip(self.out, self._low, self._high)

    def check(self) -> None:
        """Clip `out` to the bounds with a warning; raise on NaN and infinity."""
        if _any_outside(self.out, self._low, self._high):
            found = self.out.copy()
            np.clip(np.nan_to_num(found), self._low, self._high, out=self.out)
            self.report(found, self.out)

    def store_whole(self, row: int, found: Array) -> None:
        """Store values of another dtype in a row of integers, so that none wraps around."""
        found = found.reshape(1, -1)
        kept = np.clip(np.nan_to_num(found), self._low, self._high)
        if (kept != found).any():
            self.report(found, kept, row)
        self.out[row] = kept
        if (self.out[row] != kept).any():
            value = kept[self.out[row] != kept][0]
            raise self.error(row, f"expected whole numbers ({self.spec.dtype}), found {value}")

    def report(self, found: Array, kept: Array, first_row: int = 0) -> None:
        """Raise or warn about the values that could not be kept as they were found."""
        spec = self.spec
        labels = per_element(spec, np.arange(len(spec.labels)))
        for row, i in np.argwhere(~np.isfinite(found))[:1]:
            label = spec.labels[labels[i]]
            raise self.error(first_row + row, f"{label!r} must be finite, found {found[row, i]}")
        rows, elements = np.nonzero(found != kept)
        before = self.clipped.copy()
        np.add.at(self.clipped, labels[elements], 1)
        new = np.flatnonzero((before == 0) & (self.clipped > 0))
        for j in np.flatnonzero(before[labels[elements]] == 0)[:1]:
            row, i = rows[j], elements[j]
            others = [spec.labels[label] for label in new if label != labels[i]]
            self.warn_once(
                labels[i],
                first_row + row,
                f"{spec.labels[labels[i]]!r} must be from {spec.low.flat[i]:g} to "
                f"{spec.high.flat[i]:g}, found {found[row, i]:g}. It is clipped, now and from "
                "here on without a warning."
                + (f" So are {_checks.show(others)}." if others else ""),
            )


@helper
def is_present(frames: Array, row: int, start: int, stop: int) -> bool:
    """Whether an element with this gate belongs to no entity, or to one that is present."""
    for i in range(start, stop):
        if frames[row, i]:
            return True
    return start == stop


class ModifierRuntime(Runtime):
    """A runtime whose elements stand one for one for those of another."""

    def __init__(self, sensor: "Sensor", inner: Runtime, spec: ObservationSpec) -> None:
        super().__init__(sensor, inner.feed, spec)
        self.inner, self.children, self.gates = inner, (inner,), inner.gates

    def readings(self, values: Array) -> Iterator[tuple[Runtime, Array]]:
        return self.inner.readings(values)

    def continuous_elements(self) -> Array:
        """A row for each continuous element: its index, and its gate. None is worth a warning."""
        elements = np.flatnonzero(per_element(self.spec, self.spec.continuous))
        if not len(elements):
            warnings.warn(
                f"{self.sensor._owner} does nothing: no element is continuous", stacklevel=2
            )
        gates = (
            np.zeros((len(elements), 2), np.int64) if self.gates is None else self.gates[elements]
        )
        return np.column_stack([elements, gates])

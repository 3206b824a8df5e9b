"""`Batch`: what a `BatchSensor` or a `Modifier` works from."""

import math
import warnings
from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from typing import Any, NamedTuple, Protocol, TypeAlias

import numpy as np
from numpy.typing import ArrayLike

from sensorgym import _jit
from sensorgym._base import checks
from sensorgym._base.array_conversion import is_sequence, to_numpy
from sensorgym._base.arrays import NUMBERS, Array, per_row
from sensorgym._base.warnings import ClippingWarning, SensorWarning
from sensorgym.core.bounds import BoundsCheck
from sensorgym.core.draws import draw, stream_key
from sensorgym.core.moment_tracker import MomentTracker
from sensorgym.core.queries import Hits, Queries
from sensorgym.core.sensor import Sensor
from sensorgym.core.spec import ObservationSpec
from sensorgym.core.world_access import WorldAccess
from sensorgym.scene.patterns import Rotate
from sensorgym.scene.world import World
from sensorgym.sources.paths import Source, check_source
from sensorgym.sources.reader import Reader, value_at_reset
from sensorgym.sources.step_inputs import RESET, StepInputs

Axes: TypeAlias = int | Sequence[int]

_DRAWS = ("random numbers",)  # the name of the state that counts them; no user's name is a tuple


class ClipEvent(NamedTuple):
    """A way in which readings did not fit, as the audit reports it."""

    label: str
    detail: str


class Prepared:
    """An empty object, on which a sensor keeps what it has worked out."""


class Included(Protocol):
    """A sensor that another one has included: its spec, and its latest reading for each row."""

    spec: ObservationSpec
    out: Array


class Batch:
    """The observers that take a reading now. Every array has a row for each, in the same order.

    That is one row for a single env, and for a vector env or a team all those that step or
    reset. So which observer has which row can change from call to call: keep what must last in
    `state`. ``len(batch)`` is the number of rows, and in `BatchSensor.prepare_batch` the most that
    there can be. Each sensor and modifier has a batch of its own, which the suite makes and reuses.

    Attributes:
        spec: The spec of a row of ``out``.
        xp: The namespace of the arrays, as in the array API standard. Usually it is NumPy.
        prepared: A namespace for what `BatchSensor.prepare_batch` works out once. The arrays in it
            are converted to the library of ``xp``.
        saturates: For the lower and the upper bounds of the spec, whether values stop there. Set
            one to False in `BatchSensor.prepare_batch` if it comes from the env's space.
    """

    xp: Any = np
    spec: ObservationSpec
    saturates = (True, True)

    def __init__(
        self, owner: str, inputs: StepInputs, worlds: WorldAccess, episode_keys: Array
    ) -> None:
        self.prepared: Any = Prepared()
        self._uses_kernels = _jit.compiles()
        self._owner, self._inputs, self._worlds = owner, inputs, worlds
        self._episode_keys, self._stream = episode_keys, stream_key("")
        self._queries = Queries(owner, inputs, worlds)
        self._readers: dict[Any, Reader] = {}
        self._states: dict[Any, Array] = {}  # for all rows, those on hold too
        self._checked_shapes: dict[Any, tuple[int, ...]] = {}  # by how they were asked for
        self._state_copies: dict[Any, Array] = {}  # for the rows of this call, if some are on hold
        self._clip_events: Counter[ClipEvent] = Counter()
        self._included: list[Included] = []
        self._asked_worlds: list[World] = []
        self._is_supplied = self._is_checked = False
        self._moments_are_due = False
        # The stage sets these. It can include sensors only while it prepares.
        self._bind: Callable[[Sensor, int], Included] | None = None
        self._bounds: BoundsCheck | None = None
        self._moments: MomentTracker | None = None

    def __len__(self) -> int:
        return len(self._inputs.live)

    @property
    def began(self) -> Array:
        """For each row, whether this is the first reading of its episode."""
        return self._inputs.began.copy() if self._is_checked else self._inputs.began

    @property
    def corruption(self) -> bool:
        """Whether to add random errors. The wrapper's ``corruption`` turns them off.

        They are also off for a sensor whose readings are supplied, unless the suite asks for them.
        """
        setting = self._inputs.corruption
        return not self._is_supplied if setting is None else setting

    @property
    def present(self) -> Array:
        """For each element of a modifier's ``values``, False if its entity is absent."""
        values, entities = self.readings(), self._included[0].spec.entities
        return entities.present(values) if entities else np.broadcast_to(True, values.shape)

    def per_row(self, flags: Array, like: Array) -> Array:
        """Give an array of one value for each row the axes to broadcast against ``like``."""
        return per_row(self.xp, flags, like.ndim)

    def state(self, name: Any, shape: Axes = (), *, dtype: Any = None) -> Array:
        """An array of shape ``(rows, *shape)`` that lasts from step to step. Assign into it.

        It holds floats unless ``dtype`` says otherwise. A row is zero when its episode begins.
        """
        shape = self._checked_shape(shape)
        if name not in self._states:
            self._states[name] = np.zeros((self._inputs.rows, *shape), dtype)
        if (known := self._states[name].shape[1:]) != shape:
            raise self.error(
                f"the state {name!r} must keep its shape {known}, found {shape}. Leave the number "
                "of rows out of it."
            )
        if self._inputs.all_live:
            return self._states[name]
        if name not in self._state_copies:
            self._state_copies[name] = self._states[name][self._inputs.live_index]
        return self._state_copies[name]

    def uniform(self, shape: Axes = ()) -> Array:
        """Random numbers from 0 to 1, of shape ``(rows, *shape)``.

        Each row has its own stream, which follows from ``reset(seed)``.
        """
        return self._draw(shape, is_normal=False)

    def normal(self, shape: Axes = ()) -> Array:
        """Like `uniform`, with a mean of 0 and a standard deviation of 1."""
        return self._draw(shape, is_normal=True)

    def moments(self) -> Array:
        """The running mean and variance of a modifier's ``values``, which all rows share.

        Write ``mean, variance = batch.moments()``, in a modifier that sets `Modifier.uses_moments`.
        A step's first call adds its values, unless the wrapper's `Statistics` are frozen. An
        element that is not continuous, or has not been seen, has a mean of 0 and a variance of 1.
        """
        if self._moments is None:
            raise self.error("batch.moments() is for a Modifier that sets uses_moments = True")
        if not self._moments_are_due:
            return self._moments.latest
        self._moments_are_due = False
        self._require_moments()
        present = self.present if self._included[0].spec.entities else None
        self._moments.update(self.readings(), present)
        return self._moments.latest

    def read(self, source: Source) -> Array:
        """A source's value for each row, in a fresh array. The action and reward are 0 at reset."""
        reader = self.source(source)
        if (table := reader.table()) is not None:
            return np.array(table)
        found = {row: self._own_copy(source, value) for row, value in reader.each()}
        values = list(found.values())
        if len(found) < len(self._inputs.live):
            other = found[0] if reader.is_common else self._own_copy(source, value_at_reset(reader))
            values = [found.get(row, other) for row in range(len(self))]
        try:
            return np.array(values)
        except ValueError as error:
            problem = f"must have the same shape for every row, found {checks.show(values)}"
            raise self.error(f"{source!r} {problem}") from error

    def source(self, source: Source) -> Reader:
        """A `Reader` of a source. It knows the source's space, and can give any kind of value."""
        if isinstance(source, str) and source in self._readers:
            return self._readers[source]
        reader = Reader(check_source(self._owner, "source", source), self._inputs, self._owner)
        if isinstance(source, str):
            self._readers[source] = reader
        return reader

    def include(self, sensor: Sensor, *, every: int = 1) -> ObservationSpec:
        """In `BatchSensor.prepare_batch`, ask for another sensor's `readings`. Returns its spec.

        With ``every``, they are needed only at reset and every so many steps after it.
        """
        if self._bind is None:
            raise self.error("batch.include() belongs in prepare_batch()")
        if not isinstance(sensor, Sensor):
            raise TypeError(
                f"{self._owner}: include() takes one sensor, found {checks.show(sensor)}"
            )
        self._included.append(self._bind(sensor, checks.count(self._owner, "every", every)))
        return self._included[-1].spec

    def readings(self, index: int = 0) -> Array:
        """The current readings of the sensor that was included first, or at this index."""
        try:
            out = self._included[index].out
        except IndexError:
            raise self.error(
                f"it has included {len(self._included)} sensors, so it has no readings({index}). "
                "Call batch.include(sensor) in prepare_batch()."
            ) from None
        if not self._inputs.all_live:
            out = out[self._inputs.live_index]
        if self._is_checked:
            out = out.view()
            out.flags.writeable = False
        return out

    def rays(
        self,
        directions: ArrayLike,
        length: float,
        *,
        tags: Sequence[str] = (),
        origins: ArrayLike = (0, 0),
        radius: float = 0,
        rotate: Rotate = True,
        ignore: Sequence[str] = (),
    ) -> Hits:
        """Cast the same rays from each observer, in any kind of world.

        Args:
            directions: A vector for each ray, as (ahead, left); in 3-D also up.
            length: How far the rays reach.
            tags: The tags to tell apart. Shapes with other tags stop a ray too.
            origins: Where the rays start, from the observer: one point, or one for each ray.
            radius: Makes each ray a moving circle of this radius.
            rotate: Whether the rays turn with the observer. If not, ahead is +x. With
                ``"yaw"`` they stay level.
            ignore: Tags that the rays pass through.
        """
        pattern = self._queries.pattern(origins, directions, length, radius, rotate)
        return self._queries.rays(pattern, tags, ignore)

    def nearest(
        self,
        tags: Sequence[str],
        max_distance: float,
        max_entities: int | None = None,
        *,
        rotate: Rotate = True,
    ) -> Hits:
        """List the tagged things around each observer by their centres, nearest first.

        It works in any kind of world. Each solid cell of a bitmap is a thing, and so is each
        geom or flex in MuJoCo. Nothing hides a thing.

        Args:
            tags: The tags to list.
            max_distance: How far to look.
            max_entities: How many places the list has; by default more than any row needs.
            rotate: Whether ahead turns with the observer. If not, it is +x.
        """
        return self._queries.nearest(tags, max_distance, max_entities, rotate)

    def world(
        self,
        tags: Sequence[str] = (),
        *,
        on: Any = None,
        dimensions: int | None = None,
        for_spec: bool = False,
        reason: str = "",
    ) -> Any:
        """In `BatchSensor.prepare_batch`, get the `World2D` or `World3D` to query at each step.

        Args:
            tags: The tags that the sensor lists. One that the world lacks gives a warning.
            on: What to look from in place of the observer, given as the adapter's observer is.
                The sensor's overlay is drawn around the first thing that it asks for.
            dimensions: 2 or 3, to refuse any other world when the env is wrapped.
            for_spec: Whether the spec depends on the world, as the names of joints do. Otherwise a
                suite whose readings are supplied needs no world.
            reason: The setting that needs this world, such as ``"with parts=True"``, for errors.
        """
        tags = checks.items(self._owner, "tags", tags, "tags")
        reason = reason or ("" if on is None else f"with on={on!r}")
        owner = f"{self._owner} {reason}".rstrip()
        world = self._worlds.get(owner, tags, dimensions, for_spec, on)
        if world not in self._asked_worlds:
            self._asked_worlds.append(world)
        return world

    def run(self, kernel: Callable[..., None], *args: Any) -> None:
        """Call ``kernel(start, stop, *args)`` for all rows, split among the wrapper's threads."""
        self._inputs.run(kernel, 0, len(self._inputs.live), *args)

    def fit(self, readings: Array, first_row: int = 0) -> Array:
        """Check the readings of some consecutive rows, as the suite checks ``out``.

        It is for a sensor that is `BatchSensor.unchecked`. The result has the spec's dtype.
        """
        return self._bounds_check().fit(readings, first_row)

    def where(self, row: int) -> str:
        """Words for a message that name a row, such as ``" for agent 'red'"``. One env has none."""
        return self._inputs.where(self._inputs.live[row])

    def error(self, message: object, row: int | None = None) -> ValueError:
        """An error to raise. It names the sensor, and the env or the agent of a row."""
        return ValueError(f"{self._name_row(row)}: {message}")

    def warn(self, message: str, row: int, *, clipped: tuple[str, str] | None = None) -> None:
        """Give a `SensorWarning` that names the sensor and the row.

        Args:
            message: What happened.
            row: The row of the batch in which it happened.
            clipped: A label and what happened to it, if a reading was cut to fit. The audit then
                reports that, and a `ClippingWarning` comes only the first time.
        """
        if clipped:
            self._clip_events[ClipEvent(*clipped)] += 1
        if not clipped or self._clip_events[ClipEvent(*clipped)] == 1:
            kind = ClippingWarning if clipped else SensorWarning
            warnings.warn(str(self.error(message, row)), kind, stacklevel=2)

    def _require_moments(self) -> None:
        if self._moments and self._moments.are_missing():
            raise self.error(
                "its statistics have seen no reading. Load those of a training in which it was "
                "read, or pass learn_statistics=True.",
                0,
            )

    def _name_stream(self, name: str) -> None:
        self._stream = stream_key(name)

    def _bounds_check(self) -> BoundsCheck:
        if self._bounds is None:
            self._bounds = BoundsCheck(self.spec, self.saturates, self._name_row)
        return self._bounds

    def _name_row(self, row: int | None) -> str:
        return self._owner + ("" if row is None else self.where(row))

    def _own_copy(self, source: Source, value: Any) -> Any:
        """One row's value, safe from a function that fills the same buffer for the next row."""
        if type(value) is not np.ndarray and type(value) not in NUMBERS:
            if isinstance(value, Mapping):
                raise self.error(
                    f"{source!r} must be a value or an array, found one with the keys "
                    f"{list(value)}. Read its parts one by one."
                )
            value = to_numpy(value, f"{self._owner}: {source!r}")
        return value.copy() if len(self) > 1 and isinstance(value, np.ndarray | list) else value

    def _checked_shape(self, shape: Any) -> tuple[int, ...]:
        is_key = type(shape) in (tuple, int)
        if is_key and shape in self._checked_shapes:
            return self._checked_shapes[shape]
        sides = shape if is_sequence(shape) else (shape,)
        checked = tuple(checks.count(self._owner, "each axis of shape", n, 0) for n in sides)
        checks.elements(self._owner, math.prod(checked), "a row of an array")
        if is_key:
            self._checked_shapes[shape] = checked
        return checked

    def _draw(self, shape: Axes, is_normal: bool) -> Array:
        drawn = np.empty((len(self), *self._checked_shape(shape)))
        keys, progress = self._episode_keys, self.state(_DRAWS, dtype=np.uint64)
        flat = drawn.reshape(len(drawn), drawn.size // len(drawn))
        draw(keys[self._inputs.live_index], self._stream, progress, is_normal, flat)
        return drawn

    def _clear_states(self) -> None:
        """Zero the states of the rows that begin an episode."""
        rows = np.flatnonzero(self._inputs.mode == RESET) if self._states else None
        for state in self._states.values():
            state[rows] = 0

    def _keep_states(self) -> None:
        """Store what the sensor wrote into its copies of the states."""
        for name, own in self._state_copies.items():
            self._states[name][self._inputs.live_index] = own

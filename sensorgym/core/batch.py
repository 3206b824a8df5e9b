"""`Batch`: what a `BatchSensor` or a `Modifier` works from."""

import math
from collections.abc import Sequence
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import ArrayLike

from sensorgym._base import checks
from sensorgym._base.array_conversion import is_sequence
from sensorgym._base.arrays import Array
from sensorgym.core.binding import Context
from sensorgym.core.queries import Hits, Queries
from sensorgym.core.spec import ObservationSpec
from sensorgym.scene.patterns import Rotate
from sensorgym.sources.paths import Source, check_source
from sensorgym.sources.reader import Reader
from sensorgym.sources.step_inputs import RESET

Axes: TypeAlias = int | Sequence[int]


class Batch:
    """The observers that take a reading now. Every array has a row for each, in the same order.

    That is one row for a single env, and for a vector env or a team all those that step or
    reset. So which observer has which row can change from call to call: keep what must last in
    `state`. ``len(batch)`` is the number of rows. The wrapper makes this object and reuses it, so
    do not keep it.

    Attributes:
        began: For each row, whether this is the first reading of its episode.
        spec: The spec of a row of ``out``.
    """

    def __init__(self, owner: str, spec: ObservationSpec, context: Context) -> None:
        self.began: Array = np.zeros(0, bool)
        self.spec = spec
        self._owner, self._inputs = owner, context.inputs
        self._random, self._queries = context.random("batch"), Queries(owner, context)
        self._readers: dict[str, Reader] = {}
        self._states: dict[str, Array] = {}  # for all rows of the feed
        self._lent: dict[str, Array] = {}  # copies of the states, for the rows of this call
        self._rows: Any = slice(None)
        self._is_supplied = False

    def __len__(self) -> int:
        return len(self.began)

    @property
    def corruption(self) -> bool:
        """Whether to add random errors. The wrapper's ``corruption`` turns them off.

        They are also off for a sensor whose readings are supplied, unless the suite asks for them.
        """
        return self._inputs.corrupts(self._is_supplied)

    def read(self, source: Source) -> Array:
        """A source's value for each row, in a fresh array. The action and reward are 0 at reset."""
        reader = self._readers.get(source) if isinstance(source, str) else None
        if reader is None:
            reader = Reader(check_source(self._owner, "source", source), self._inputs, self._owner)
            if isinstance(source, str):
                self._readers[source] = reader
        return reader.gather()

    def state(self, name: str, shape: Axes = ()) -> Array:
        """Floats of shape ``(rows, *shape)`` that last from step to step. Change them in place.

        A row's are zero when its episode begins.
        """
        shape = self._shape(shape)
        if name not in self._states:
            self._states[name] = np.zeros((self._inputs.rows, *shape))
        state = self._states[name]
        if state.shape[1:] != shape:
            raise ValueError(
                f"{self._owner}: the state {name!r} must keep its shape {state.shape[1:]}, found "
                f"{shape}. Leave the number of rows out of it."
            )
        if isinstance(self._rows, slice):
            return state
        if name not in self._lent:
            self._lent[name] = state[self._rows]
        return self._lent[name]

    def uniform(self, shape: Axes = ()) -> Array:
        """Random numbers from 0 to 1, of shape ``(rows, *shape)``.

        Each row has its own stream, which follows from ``reset(seed)``.
        """
        return self._random.uniform(self._numbers(), shape=self._shape(shape))

    def normal(self, shape: Axes = ()) -> Array:
        """Like `uniform`, with a mean of 0 and a standard deviation of 1."""
        return self._random.normal(self._numbers(), self._shape(shape))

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
            radius: The thickness of a ray.
            rotate: Whether the rays turn with the observer. If not, ahead is +x. With
                ``"yaw"`` they stay level.
            ignore: Tags that the rays pass through.
        """
        pattern = self._queries.pattern(origins, directions, length, radius, rotate)
        return self._queries.rays(self._rows, pattern, tags, ignore)

    def nearest(
        self,
        tags: Sequence[str],
        max_distance: float,
        max_entities: int | None = None,
        *,
        rotate: Rotate = True,
    ) -> Hits:
        """List the tagged things about each observer by their centres, nearest first.

        It works in any kind of world. Each solid cell of a bitmap is a thing, and so is each
        geom or flex in MuJoCo. Nothing hides a thing.

        Args:
            tags: The tags to list.
            max_distance: How far to look.
            max_entities: How many places the list has; by default more than any row needs.
            rotate: Whether ahead turns with the observer. If not, it is +x.
        """
        return self._queries.nearest(self._rows, tags, max_distance, max_entities, rotate)

    def _shape(self, shape: Any) -> tuple[int, ...]:
        sides = shape if is_sequence(shape) else (shape,)
        checked = tuple(checks.count(self._owner, "each axis of shape", n, 0) for n in sides)
        checks.elements(self._owner, math.prod(checked), "a row of an array")
        return checked

    def _numbers(self) -> Array:
        return np.arange(self._inputs.rows)[self._rows]  # type: ignore[no-any-return]

    def _open(self) -> Any:
        """Take the rows that are not on hold, and return them as an index."""
        inputs = self._inputs
        self._rows = slice(None) if len(inputs.live) == inputs.rows else np.array(inputs.live)
        self.began = inputs.mode[self._rows] == RESET
        self._lent.clear()
        if inputs.resets_any():
            fresh = inputs.restart(self._random)
            for state in self._states.values():
                state[fresh] = 0
        return self._rows

    def _close(self) -> None:
        """Keep what the sensor wrote into its copies of the states."""
        for name, lent in self._lent.items():
            self._states[name][self._rows] = lent

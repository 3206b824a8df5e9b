"""`BufferSensor`."""

import itertools
from collections.abc import Iterable, Mapping
from dataclasses import dataclass

import numpy as np

from sensorgym import _checks
from sensorgym._kernels import Array
from sensorgym._reader import Reader
from sensorgym.sensors.base import Sensor
from sensorgym.sensors.runtime import CheckedRuntime, Context, Runtime
from sensorgym.sensors.spec import ObservationSpec
from sensorgym.sensors.writer import WriteError, numbers
from sensorgym.sources import Source, check_source


@dataclass(frozen=True, repr=False)
class BufferSensor(Sensor):
    """A row for each of a varying number of entities: 1 (present), then its values.

    The other rows are zero. Entities past ``max_entities`` are dropped, with one warning.

    Args:
        read: The source. It gives a list of entities, or an array with a row for each. In a
            masked array, which lets a native vector env give all its rows at once, an entity
            whose first value is masked is left out.
        max_entities: How many rows there are.
        size: How many values an entity has.
    """

    read: Source
    max_entities: int
    size: int

    def __post_init__(self) -> None:
        super().__post_init__()
        self._check(check_source, "read")
        self._check(_checks.count, "max_entities", "size")
        self._check_size(self.max_entities * (self.size + 1))

    def _default_name(self) -> str:
        return "entities"

    def _bind(self, context: Context) -> Runtime:
        return _BufferRuntime(self, Reader(self.read, context.feed, self._owner))


class _BufferRuntime(CheckedRuntime):
    def __init__(self, sensor: BufferSensor, reader: Reader) -> None:
        self._slots, self._size = sensor.max_entities, sensor.size
        spec = ObservationSpec.variable_length(
            sensor.max_entities,
            sensor.size + 1,
            low=[0] + [-np.inf] * sensor.size,
            high=[1] + [np.inf] * sensor.size,
            labels=["present", *map(str, range(sensor.size))],
            continuous=[False] + [True] * sensor.size,
        )
        super().__init__(sensor, reader.feed, spec)
        self._reader = reader

    def update(self) -> None:
        batch = self._reader.array()
        if batch is not None and batch.shape[2:] == (self._size,):
            self._store(0, batch)
        else:
            for row, value in self._reader.each():
                self._store(row, self._entities(row, value)[None])
        self.check()

    def _entities(self, row: int, value: object) -> Array:
        if (
            not isinstance(value, Iterable)
            or isinstance(value, str | Mapping)
            or getattr(value, "ndim", 1) == 0
        ):
            raise self.error(row, f"expected a list of entities, found {_checks.show(value)}")
        if (
            isinstance(value, np.ndarray)
            and value.dtype.kind in "biuf"
            and value.shape[1:] == (self._size,)
        ):
            return value
        try:  # One more than fits is enough to know of an overflow.
            entities = [
                numbers(entity).ravel() for entity in itertools.islice(value, self._slots + 1)
            ]
        except WriteError as error:
            raise self.error(row, error) from None
        for i, entity in enumerate(entities):
            if entity.size != self._size:
                raise self.error(
                    row, f"entity {i} must have {self._size} values, found {entity.size}"
                )
        return np.reshape(entities, (-1, self._size))

    def _store(self, first_row: int, entities: Array) -> None:
        """Fill rows from an array of (row, entity, value)."""
        out = self.out[first_row : first_row + len(entities)].reshape(-1, *self.spec.shape)
        rows, places = np.nonzero(~np.ma.getmaskarray(entities)[..., 0])
        slots = np.arange(len(rows)) - np.searchsorted(rows, rows)
        fits = slots < self._slots
        if not fits.all():
            self.warn_once(
                "overflow",
                first_row + rows[fits.argmin()],
                f"found more than max_entities={self._slots} entities. The last are dropped, "
                "now and from here on without a warning.",
            )
            rows, places, slots = rows[fits], places[fits], slots[fits]
        out[:] = 0
        out[rows, slots, 0] = 1
        out[rows, slots, 1:] = np.asarray(entities)[rows, places]

"""`BufferSensor`."""

import itertools
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import KW_ONLY, dataclass
from typing import Any

import numpy as np

from sensorgym._base import checks
from sensorgym._base.arrays import Array
from sensorgym._base.descriptions import drop_defaults
from sensorgym.core.binding import Context, RuntimeSensor
from sensorgym.core.bounds import CheckedRuntime
from sensorgym.core.runtime import ClipEvent, Runtime
from sensorgym.core.spec import ObservationSpec
from sensorgym.core.writer import WriteError, numbers
from sensorgym.sources.fields import Field, check_field
from sensorgym.sources.paths import Source, check_source
from sensorgym.sources.reader import Reader


@dataclass(frozen=True, repr=False)
class BufferSensor(RuntimeSensor):
    """A row for each of a varying number of entities: 1 (present), then its values.

    The other rows are zero. Entities past ``max_entities`` are dropped, with one warning.

    Args:
        read: The source. It gives a list of entities, or an array with a row for each. In a
            masked array, which lets a native vector env give all its rows at once, an entity
            whose first value is masked is left out.
        max_entities: How many rows there are.
        size: How many values an entity has.
        fields: In place of ``size``, the fields to read from each thing, such as ``".hp"``. Each
            is one number, and is labelled by its path. The source may then be any collection of
            things, such as a sprite Group or a dict, and a None in it is left out.

    Examples:
        >>> from sensorgym.sensors import BufferSensor, SensorSuite
        >>> suite = SensorSuite(BufferSensor("info.enemies", 3, fields=[".x", ".hp"]))
        >>> suite.reset(info={"enemies": [{"x": 4, "hp": 9}, {"x": 7, "hp": 2}]})
        array([[1., 4., 9.],
               [1., 7., 2.],
               [0., 0., 0.]], dtype=float32)
    """

    read: Source
    max_entities: int
    size: int | None = None
    _: KW_ONLY
    fields: Sequence[str] | None = None

    def __post_init__(self) -> None:
        super().__post_init__()
        self._check(check_source, "read")
        self._check(checks.count, "max_entities", "size")
        if _paths(self) is not None:
            self._check(_check_fields, "fields")
        if self.size is None and self.fields is None:
            raise TypeError(f"{self._owner} needs size=, or fields= such as ['.x', '.y']")
        if (paths := _paths(self)) and self.size not in (None, len(paths)):
            raise ValueError(
                f"{self._owner}: size must be the number of fields, {len(paths)}, or be left "
                f"out, found {self.size}"
            )
        self._check_size(self.max_entities * (_size(self) + 1))

    def _default_name(self) -> str:
        return "entities"

    def _bind(self, context: Context) -> Runtime:
        return _BufferRuntime(self, Reader(self.read, context.inputs, self._owner))


drop_defaults(BufferSensor, "size")


def _paths(sensor: BufferSensor) -> Sequence[str] | None:
    """The fields to read, or None. With a size, a subclass may have other ``fields`` of its own."""
    is_ours = sensor.__dataclass_fields__["fields"] is BufferSensor.__dataclass_fields__["fields"]
    return sensor.fields if is_ours or sensor.size is None else None


def _check_fields(owner: str, field: str, value: Any) -> tuple[str, ...]:
    paths = checks.items(owner, field, value, "fields such as '.x'")
    checks.count(owner, f"the number of {field}", len(paths))
    for path in paths:
        check_field(owner, f"each of {field}", path)
    checks.distinct(owner, field, paths)
    return paths


def _size(sensor: BufferSensor) -> int:
    return sensor.size or len(sensor.fields or ())


def _labels(sensor: BufferSensor) -> list[str]:
    if (paths := _paths(sensor)) is None:
        return list(map(str, range(_size(sensor))))
    return [path if path == ".present" else path[1:] for path in paths]


class _BufferRuntime(CheckedRuntime):
    def __init__(self, sensor: BufferSensor, reader: Reader) -> None:
        self._slots, self._size = sensor.max_entities, _size(sensor)
        spec = ObservationSpec.variable_length(
            sensor.max_entities,
            self._size + 1,
            low=[0] + [-np.inf] * self._size,
            high=[1] + [np.inf] * self._size,
            labels=["present", *_labels(sensor)],
            continuous=[False] + [True] * self._size,
        )
        super().__init__(sensor, reader.inputs, spec)
        self._reader = reader
        declaration = f"{sensor._owner} on {sensor.read!r}" if reader.root else sensor._owner
        self._fields = [Field(path, declaration) for path in _paths(sensor) or ()]

    def update(self) -> None:
        reader = self._reader
        read = self._of_things if self._fields else self._entities
        batch = None if self._fields else reader.array()
        if batch is not None and batch.shape[2:] == (self._size,):
            self._store(0, batch)
        elif reader.common and len(live := reader.live()) > 1:
            self._store(live[0], read(live[0], reader.one(live[0]))[None])
            self.out[live[1:]] = self.out[live[0]]
        else:
            for row, value in reader.each():
                self._store(row, read(row, value)[None])
        self.check()

    def _of_things(self, row: int, value: Any) -> Array:
        """The fields of each thing. It reads one thing more than fits, to detect an overflow."""
        value = self._reader.as_numpy(value)
        if isinstance(value, Mapping):
            value = value.values()
        self._check_iterable(row, value)
        if isinstance(value, np.ma.MaskedArray) and value.ndim == 2:
            value = np.asarray(value)[~np.ma.getmaskarray(value)[:, 0]]
        present = (thing for thing in value if thing is not None)
        things = list(itertools.islice(present, self._slots + 1))
        try:
            return np.array([field.numbers(things) for field in self._fields]).T
        except ValueError as error:
            if where := self.inputs.where(row):
                error.add_note(f"This was{where}.")
            raise

    def _check_iterable(self, row: int, value: Any) -> None:
        if (
            not isinstance(value, Iterable)
            or isinstance(value, str | Mapping)
            or getattr(value, "ndim", 1) == 0
        ):
            raise self.error(row, f"expected a list of entities, found {checks.show(value)}")

    def _entities(self, row: int, value: Any) -> Array:
        value = self._reader.as_numpy(value)
        self._check_iterable(row, value)
        if (
            isinstance(value, np.ndarray)
            and value.dtype.kind in "biuf"
            and value.shape[1:] == (self._size,)
        ):
            return value
        try:  # Read one entity more than fits, to detect an overflow.
            entities = [
                numbers(entity).ravel() for entity in itertools.islice(value, self._slots + 1)
            ]
        except WriteError as error:
            hint = "To read a part of each thing, give fields= such as ['.x', '.y']."
            raise self.error(row, f"{error}. {hint}") from None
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
            self.lose(
                ClipEvent("present", f"there were more than {self._slots} entities"),
                first_row + rows[fits.argmin()],
                f"found more than max_entities={self._slots} entities. The last are dropped, "
                "now and from here on without a warning.",
            )
            rows, places, slots = rows[fits], places[fits], slots[fits]
        out[:] = 0
        out[rows, slots, 0] = 1
        out[rows, slots, 1:] = np.asarray(entities)[rows, places]

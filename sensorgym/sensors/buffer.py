"""`BufferSensor`."""

import itertools
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import KW_ONLY, dataclass
from typing import Any, cast

import numpy as np

from sensorgym._base import checks
from sensorgym._base.array_conversion import to_numpy
from sensorgym._base.arrays import Array
from sensorgym.core.batch import Batch
from sensorgym.core.batch_sensor import BatchSensor
from sensorgym.core.spec import ObservationSpec
from sensorgym.core.writer import WriteError, numbers
from sensorgym.sources.fields import Field, check_field
from sensorgym.sources.paths import Source, check_source


@dataclass(frozen=True, repr=False)
class BufferSensor(BatchSensor):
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
        self._check(_check_fields, "fields")
        if self.size is None and self.fields is None:
            raise TypeError(f"{self._owner} needs size=, or fields= such as ['.x', '.y']")
        if self.fields and self.size not in (None, len(self.fields)):
            raise ValueError(
                f"{self._owner}: size must be the number of fields, {len(self.fields)}, or be left "
                f"out, found {self.size}"
            )
        self._check_size(self.max_entities * (self._width + 1))

    def _default_name(self) -> str:
        return "entities"

    @property
    def _width(self) -> int:
        """How many values an entity has."""
        return self.size or len(self.fields or ())

    def prepare_batch(self, batch: Batch) -> ObservationSpec:
        prepared, paths, width = batch.prepared, self.fields or (), self._width
        prepared.source = batch.source(self.read)
        declaration = self._owner if callable(self.read) else f"{self._owner} on {self.read!r}"
        prepared.fields = [Field(path, declaration) for path in paths]
        labels = [path if path == ".present" else path[1:] for path in paths]
        return ObservationSpec.variable_length(
            self.max_entities,
            width + 1,
            low=[0] + [-np.inf] * width,
            high=[1] + [np.inf] * width,
            labels=["present", *(labels or map(str, range(width)))],
            continuous=[False] + [True] * width,
        )

    def write_batch(self, batch: Batch, out: Array) -> None:
        source = batch.prepared.source
        if not self.fields and self._is_table(table := source.table(), axes=3):
            self._store(batch, 0, table, out)
            return
        for row, value in source.each():
            value = to_numpy(value, f"{self._owner}: {self.read!r}")
            read = self._fields_of_things if self.fields else self._entities
            self._store(batch, row, read(batch, row, value)[None], out)
        if source.is_common:
            out[1:] = out[0]

    def _is_table(self, value: Any, axes: int) -> bool:
        """Whether it is an array of numbers whose last axis holds the values of an entity."""
        is_numbers = isinstance(value, np.ndarray) and value.dtype.kind in "biuf"
        return is_numbers and value.shape[axes - 1 :] == (self._width,)

    def _fields_of_things(self, batch: Batch, row: int, value: Any) -> Array:
        """The fields of each thing. It reads one thing more than fits, to detect an overflow."""
        value = value.values() if isinstance(value, Mapping) else value
        _check_iterable(batch, row, value)
        if isinstance(value, np.ma.MaskedArray) and value.ndim == 2:
            value = np.asarray(value)[~np.ma.getmaskarray(value)[:, 0]]
        present = (thing for thing in value if thing is not None)
        things = list(itertools.islice(present, self.max_entities + 1))
        try:
            return np.array([field.numbers(things) for field in batch.prepared.fields]).T
        except ValueError as error:
            if where := batch.where(row):
                error.add_note(f"This was{where}.")
            raise

    def _entities(self, batch: Batch, row: int, value: Any) -> Array:
        """The values of each entity, with one entity more than fits if there are so many."""
        _check_iterable(batch, row, value)
        if self._is_table(value, axes=2):
            return cast(Array, value)
        try:
            entities = [
                numbers(it).ravel() for it in itertools.islice(value, self.max_entities + 1)
            ]
        except WriteError as error:
            hint = "To read a part of each thing, give fields= such as ['.x', '.y']."
            raise batch.error(f"{error}. {hint}", row) from None
        for i, entity in enumerate(entities):
            if entity.size != self._width:
                problem = f"entity {i} must have {self._width} values, found {entity.size}"
                raise batch.error(problem, row)
        return np.reshape(entities, (-1, self._width))

    def _store(self, batch: Batch, first_row: int, entities: Any, out: Array) -> None:
        """Fill some consecutive rows from an array of (row, entity, value)."""
        rows, places = np.nonzero(~np.ma.getmaskarray(entities)[..., 0])
        slots = np.arange(len(rows)) - np.searchsorted(rows, rows)
        fits = slots < self.max_entities
        if not fits.all():
            batch.warn(
                f"found more than max_entities={self.max_entities} entities. The last are dropped, "
                "now and from here on without a warning.",
                first_row + rows[fits.argmin()],
                clipped=("present", f"there were more than {self.max_entities} entities"),
            )
            rows, places, slots = rows[fits], places[fits], slots[fits]
        out[first_row + rows, slots, 0] = 1
        out[first_row + rows, slots, 1:] = np.asarray(entities)[rows, places]


def _check_fields(owner: str, field: str, value: Any) -> tuple[str, ...]:
    paths = checks.items(owner, field, value, "fields such as '.x'")
    checks.count(owner, f"the number of {field}", len(paths))
    for path in paths:
        check_field(owner, f"each of {field}", path)
    checks.distinct(owner, field, paths)
    return paths


def _check_iterable(batch: Batch, row: int, value: Any) -> None:
    is_list = isinstance(value, Iterable) and not isinstance(value, str | Mapping)
    if not is_list or getattr(value, "ndim", 1) == 0:
        raise batch.error(f"expected a list of entities, found {checks.show(value)}", row)

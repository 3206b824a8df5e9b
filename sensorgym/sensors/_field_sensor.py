"""`FieldSensor`: the base of the sensors that turn their sources into a vector."""

from collections.abc import Sequence, Sized
from dataclasses import dataclass
from typing import Any

import numpy as np

from sensorgym._base.arrays import Array
from sensorgym.core.batch import Batch
from sensorgym.core.batch_sensor import BatchSensor
from sensorgym.core.spec import ObservationSpec, with_zero
from sensorgym.core.writer import WriteError
from sensorgym.sensors._fields import Field
from sensorgym.sources.paths import PathError, child
from sensorgym.sources.reader import Keys, Reader, path_of


class Part:
    """A source, and the fields that are filled from it.

    Attributes:
        is_one_of_many: Whether the sensor has other sources, so that a message must name this one.
    """

    def __init__(
        self, source: Reader, fields: Sequence[Field], is_one_of_many: bool = False
    ) -> None:
        self.source, self.fields, self.is_one_of_many = source, fields, is_one_of_many
        self.keys = [field.keys for field in fields]

    @property
    def place(self) -> slice:
        """The elements of its fields."""
        return slice(self.fields[0].place.start, self.fields[-1].place.stop)

    def fill(self, batch: Batch, out: Array) -> None:
        """Fill its fields in each row that has a value."""
        if self.source.is_single:
            whole = self.source.read_row(0)
            for field in self.fields:
                self._fill_row(batch, field, field.keys, 0, whole, out)
            return
        if columns := self.source.columns(self.keys):
            for field, values in zip(self.fields, columns[1], strict=True):
                self._fill_column(batch, field, columns[0], values, out)
        else:
            for row, whole in self.source.each():
                for field in self.fields:
                    self._fill_row(batch, field, field.keys, row, whole, out)
        if self.source.is_common:
            out[1:, self.place] = out[0, self.place]

    def _fill_column(
        self, batch: Batch, field: Field, rows: Sequence[int], values: Any, out: Array
    ) -> None:
        """Fill a field in all these rows at once, if their values allow that."""
        if isinstance(values, np.ndarray) and values.dtype.kind in "biuf":
            index = slice(None) if len(rows) == len(out) else rows
            if field.put_all(out, index, values.reshape(len(values), -1)):
                return
        for row, value in zip(rows, values, strict=True):
            self._fill_row(batch, field, (), row, value, out)

    def _fill_row(
        self, batch: Batch, field: Field, keys: Keys, row: int, value: Any, out: Array
    ) -> None:
        """Fill a field of one row, from what these keys lead to."""
        try:
            for key, index in keys:
                value = child(value, key, index)
            warning = field.put(out, row, value)
        except (PathError, WriteError) as error:
            problem = f"{path_of(field.keys)!r}: {error}" if field.keys else f"{error}"
            if self.is_one_of_many:
                problem = f"{self.source.source!r}: {problem}"
                if field.size == 1 and isinstance(value, Sized) and not isinstance(value, str):
                    problem += ". For several numbers, end the path in a slice, as in 'env.pos.:2'."
            raise batch.error(problem, row) from error.__cause__
        if warning:
            batch.warn(warning, row, clipped=field.clip_event)


@dataclass(frozen=True, repr=False, kw_only=True)
class FieldSensor(BatchSensor, abstract=True):
    """Fills the fields of each `Part`. A subclass calls `prepare_fields`."""

    def write_batch(self, batch: Batch, out: Array) -> None:
        prepared = batch.prepared
        filled = (
            out if prepared.picks is None else np.zeros((len(out), prepared.width + 1), out.dtype)
        )
        for part in prepared.parts:
            part.fill(batch, filled)
        if filled is not out:
            out[...] = filled[:, prepared.picks]


def prepare_fields(
    batch: Batch, parts: Sequence[Part], spec: ObservationSpec, picks: Array | None = None
) -> ObservationSpec:
    """Keep what `FieldSensor` needs, and return the spec, which holds 0 where a source is blank.

    Args:
        picks: The indices of the fields' elements that make the output, or None for all in order.
            The index just past the last element gives a zero.
    """
    prepared = batch.prepared
    prepared.parts, prepared.picks, prepared.width = parts, picks, parts[-1].place.stop
    blank = [part for part in parts if part.source.is_blank_at_reset]
    if len(blank) in (0, len(parts)):
        return with_zero(spec) if blank else spec
    is_blank, widened = np.zeros(prepared.width + 1, bool), with_zero(spec)
    for part in blank:
        is_blank[part.place] = True
    is_blank = is_blank[:-1] if picks is None else is_blank[picks]
    return spec.replace(
        low=np.where(is_blank, widened.low, spec.low),
        high=np.where(is_blank, widened.high, spec.high),
    )

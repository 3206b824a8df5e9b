"""The runtime of the sensors whose output is made of fields."""

from collections.abc import Sequence

import numpy as np

from sensorgym._feed import HOLD, RESET
from sensorgym._kernels import Array
from sensorgym._reader import Reader
from sensorgym.sensors.base import Sensor
from sensorgym.sensors.fields import Field
from sensorgym.sensors.runtime import CheckedRuntime
from sensorgym.sensors.spec import ObservationSpec, with_zero
from sensorgym.sensors.writer import WriteError
from sensorgym.sources import PathError, batch_child, child


class FieldRuntime(CheckedRuntime):
    """Fills fields from one source.

    Args:
        picks: The elements of the fields that make the output, where that is not all in order.
            One past their end is a zero.
    """

    def __init__(
        self,
        sensor: Sensor,
        reader: Reader,
        spec: ObservationSpec,
        fields: Sequence[Field],
        picks: Array | None = None,
    ) -> None:
        super().__init__(sensor, reader.feed, with_zero(spec) if reader.blank_at_reset else spec)
        self._reader, self._fields, self._picks = reader, fields, picks
        self._all = self.out
        if picks is not None:
            self._all = np.zeros((reader.feed.rows, fields[-1].place.stop + 1), spec.dtype)

    def update(self) -> None:
        reader, out = self._reader, self._all
        if reader.blank_at_reset and RESET in self.feed.mode:
            out[self.feed.mode == RESET] = 0
        if reader.batched:
            self._fill_batch(reader.live())
        else:
            for row in reader.live():
                whole = reader.one(row)
                for field in self._fields:
                    value = whole
                    try:
                        for part, index in field.keys:
                            value = child(value, part, index)
                        warning = field.put(out, row, value)
                    except (PathError, WriteError) as error:
                        raise self._failure(field, row, error) from error.__cause__
                    if warning:
                        self.warn_once(field, row, warning)
        if self._picks is not None:
            np.copyto(self.out, out[:, self._picks], where=self.feed.mode[:, None] != HOLD)
        self.check()

    def _fill_batch(self, live: Sequence[int]) -> None:
        if not live:
            return
        whole = self._reader.all()
        rows = slice(None) if len(live) == self.feed.rows else np.array(live)
        for field in self._fields:
            values, row = whole, None
            try:
                for part, index in field.keys:
                    values = batch_child(values, part, index)
                values = self._reader.split(values)
                if isinstance(values, np.ndarray) and values.dtype.kind in "biuf":
                    table = values.reshape(len(values), -1)[rows]
                    if field.put_all(self._all, rows, table):
                        continue
                for row in live:
                    if warning := field.put(self._all, row, values[row]):
                        self.warn_once(field, row, warning)
            except (PathError, WriteError) as error:
                raise self._failure(field, row, error) from error.__cause__

    def _failure(self, field: Field, row: int | None, error: Exception) -> ValueError:
        part = ".".join(str(key) for key, _ in field.keys)
        return self.error(row, f"{part!r}: {error}" if part else error)

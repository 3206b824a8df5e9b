"""The runtime of the sensors whose output is made of fields."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from sensorgym._base.arrays import Array, Shaped
from sensorgym.core.bounds import CheckedRuntime
from sensorgym.core.sensor import Sensor
from sensorgym.core.spec import ObservationSpec, with_zero
from sensorgym.core.writer import WriteError
from sensorgym.sensors._fields import Field
from sensorgym.sources.paths import PathError, child
from sensorgym.sources.reader import Reader
from sensorgym.sources.step_inputs import HOLD, RESET
from sensorgym.sources.vector_rows import follow


class FieldRuntime(CheckedRuntime):
    """Fills fields from one source.

    Args:
        picks: The indices of the fields' elements that make the output, or None for all in order.
            The index just past the last element gives a zero.
    """

    def __init__(
        self,
        sensor: Sensor,
        reader: Reader,
        spec: ObservationSpec,
        fields: Sequence[Field],
        picks: Array | None = None,
    ) -> None:
        super().__init__(sensor, reader.inputs, with_zero(spec) if reader.blank_at_reset else spec)
        self._reader, self._fields, self._picks = reader, fields, picks
        self._all = self.out
        if picks is not None:
            self._all = np.zeros((reader.inputs.rows, fields[-1].place.stop + 1), spec.dtype)

    def update(self) -> None:
        reader, out = self._reader, self._all
        if reader.blank_at_reset and self.inputs.resets_any():
            out[self.inputs.mode == RESET] = 0
        if reader.batched:
            self._fill_batch(reader.live())
        elif len(live := reader.live()) == 1 or not self._fill_together(live):
            once = reader.common and len(live) > 1
            for row in live[:1] if once else live:
                self._fill(row, reader.one(row), self._fields)
            if once:
                out[live[1:]] = out[live[0]]
        if self._picks is not None:
            np.copyto(self.out, out[:, self._picks], where=self.inputs.mode[:, None] != HOLD)
        self.check()

    def _fill(self, row: int, whole: Any, fields: Sequence[Field]) -> None:
        """Fill fields of a row from what the source gave for it."""
        for field in fields:
            value = whole
            try:
                for part, index in field.keys:
                    value = child(value, part, index)
                warning = field.put(self._all, row, value)
            except (PathError, WriteError) as error:
                raise self._failure(field, row, error) from error.__cause__
            if warning:
                self.lose(field.loss, row, warning)

    def _fill_together(self, live: Sequence[int]) -> bool:
        """Fill the rows of many agents at once, and say whether their values allowed that."""
        for field in self._fields:
            if (table := self._reader.table(live, field.keys)) is None:
                return False
            rows = slice(None) if len(live) == self.inputs.rows else np.array(live)
            if not field.put_all(self._all, rows, table.reshape(len(live), -1)):
                return False
        return True

    def _fill_batch(self, live: Sequence[int]) -> None:
        if not live:
            return
        whole = self._reader.all()
        rows = slice(None) if len(live) == self.inputs.rows else np.array(live)
        for field in self._fields:
            values, row = whole, None
            try:
                for part, index in field.keys:
                    values = follow(values, part, index)
                values = self._reader.split(values)
                if isinstance(values, np.ndarray) and values.dtype.kind in "biuf":
                    table = values.reshape(len(values), -1)[rows]
                    if field.put_all(self._all, rows, table):
                        continue
                for row in live:
                    if warning := field.put(self._all, row, values[row]):
                        self.lose(field.loss, row, warning)
            except (PathError, WriteError) as error:
                raise self._failure(field, row, error) from error.__cause__

    def _failure(self, field: Field, row: int | None, error: object) -> ValueError:
        part = ".".join(str(key) for key, _ in field.keys)
        return self.error(row, f"{part!r}: {error}" if part else error)


class OneRowRuntime(FieldRuntime):
    """The base of the shortcuts for a reader that `is_alone`.

    A subclass stores a value itself only if it needs no conversion. Any other goes to `_fill`.
    """

    def __init__(self, *args: Any) -> None:
        super().__init__(*args)
        self._step, self._row = self.inputs.steps[0], Shaped(self.out, self.spec.shape)

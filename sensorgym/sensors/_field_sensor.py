"""`FieldSensor`: the base of the sensors that turn one source into a vector."""

import math
from collections.abc import Sequence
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


@dataclass(frozen=True, repr=False, kw_only=True)
class FieldSensor(BatchSensor, abstract=True):
    """Fills a `Field` from each part of a source. A subclass calls `prepare_fields`."""

    def write_batch(self, batch: Batch, out: Array) -> None:
        prepared = batch.prepared
        source = prepared.source
        filled = (
            out if prepared.picks is None else np.zeros((len(out), prepared.width + 1), out.dtype)
        )
        if columns := source.columns(prepared.keys):
            for field, values in zip(prepared.fields, columns[1], strict=True):
                _fill_column(batch, field, columns[0], values, filled)
        else:
            for row, whole in source.each():
                for field in prepared.fields:
                    _fill(batch, field, field.keys, row, whole, filled)
        if filled is not out:
            out[...] = filled[:, prepared.picks]
        if source.is_common:
            out[1:] = out[0]


def _fill_column(batch: Batch, field: Field, rows: Sequence[int], values: Any, out: Array) -> None:
    """Fill a field in all these rows at once, if their values allow that."""
    if isinstance(values, np.ndarray) and values.dtype.kind in "biuf":
        index = slice(None) if len(rows) == len(out) else rows
        if field.put_all(out, index, values.reshape(len(values), -1)):
            return
    for row, value in zip(rows, values, strict=True):
        _fill(batch, field, (), row, value, out)


def _fill(batch: Batch, field: Field, keys: Keys, row: int, value: Any, out: Array) -> None:
    """Fill a field of one row, from what these keys lead to."""
    try:
        for key, index in keys:
            value = child(value, key, index)
        warning = field.put(out, row, value)
    except (PathError, WriteError) as error:
        part = f"{path_of(field.keys)!r}: " if field.keys else ""
        raise batch.error(f"{part}{error}", row) from error.__cause__
    if warning:
        batch.warn(warning, row, clipped=field.clip_event)


def encode_fields(xp: Any, prepared: Any, values: Any) -> Any:
    """The portable form of `FieldSensor.write_batch`, for a source that is an array of floats."""
    parts = []
    for field in prepared.fields:
        own = values[(slice(None), *(index for _, index in field.keys), ...)]
        columns = field.encode(xp, xp.reshape(own, (-1, math.prod(own.shape[1:]))))
        parts.append(xp.astype(columns, values.dtype))
    if prepared.picks is None:
        return xp.concat(parts, axis=1)
    padded = xp.concat([*parts, xp.zeros_like(parts[0][:, :1])], axis=1)
    return xp.take(padded, xp.asarray(prepared.picks), axis=1)


def prepare_fields(
    batch: Batch,
    source: Reader,
    spec: ObservationSpec,
    fields: Sequence[Field],
    picks: Array | None = None,
) -> ObservationSpec:
    """Keep what `FieldSensor` needs, and return the spec.

    Args:
        picks: The indices of the fields' elements that make the output, or None for all in order.
            The index just past the last element gives a zero.
    """
    prepared = batch.prepared
    prepared.source, prepared.fields, prepared.picks = source, fields, picks
    prepared.keys, prepared.width = [field.keys for field in fields], fields[-1].place.stop
    return with_zero(spec) if source.is_blank_at_reset else spec

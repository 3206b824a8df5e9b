"""`FieldSensor`: the base of the sensors that turn one source into a vector."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from sensorgym._base.arrays import Array
from sensorgym.core.batch import Batch
from sensorgym.core.batch_sensor import BatchSensor
from sensorgym.core.spec import ObservationSpec, with_zero
from sensorgym.core.writer import WriteError
from sensorgym.sensors._fields import Field
from sensorgym.sources.reader import Reader, path_of


@dataclass(frozen=True, repr=False, kw_only=True)
class FieldSensor(BatchSensor, abstract=True):
    """Fills a `Field` from each part of a source. A subclass calls `prepare_fields`."""

    def write_batch(self, batch: Batch, out: Array) -> None:
        own = batch.prepared
        rows, parts = own.source.read(own.keys)
        filled = out if own.picks is None else np.zeros((len(out), own.width + 1), out.dtype)
        for field, values in zip(own.fields, parts):  # noqa: B905  strict= takes time.
            if isinstance(values, np.ndarray) and values.dtype.kind in "biuf":
                index = slice(None) if len(rows) == len(out) else rows
                if field.put_all(filled, index, values.reshape(len(values), -1)):
                    continue
            for row, value in zip(rows, values):  # noqa: B905
                try:
                    warning = field.put(filled, row, value)
                except WriteError as error:
                    part = f"{path_of(field.keys)!r}: " if field.keys else ""
                    raise batch.error(f"{part}{error}", row) from error.__cause__
                if warning:
                    batch.warn(warning, row, clipped=field.clip_event)
        if own.picks is not None:
            out[...] = filled[:, own.picks]
        if own.source.is_common:
            out[1:] = out[0]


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
    own = batch.prepared
    own.source, own.fields, own.picks = source, fields, picks
    own.keys, own.width = [field.keys for field in fields], fields[-1].place.stop
    return with_zero(spec) if source.is_blank_at_reset else spec

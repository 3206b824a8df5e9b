"""The portable form of `VectorSensor` and `EnumSensor`."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np

from sensorgym._base import checks
from sensorgym._base.warnings import ClippingWarning
from sensorgym.sensors._fields import Bits, Category, Field, Listed, Numbers, OneHot
from sensorgym.sensors._portable.form import Form, Misfit, Note, Path
from sensorgym.sources.reader import path_of


class FieldsForm(Form):
    """Encodes each field from an array of its own."""

    def prepare(self) -> None:
        prepared = self.batch.prepared
        self._fields = [field for part in prepared.parts for field in part.fields]
        self._picks = None if prepared.picks is None else self.constant(prepared.picks)
        self._codes: list[Any] = []
        for part in prepared.parts:
            for field in part.fields:
                width = field.size if isinstance(field, Numbers) else 1
                self.paths.append(Path(part.source, field.keys, (width,)))
                self.misfits.append(_misfit(field, _name(self.paths[-1])))
                self._codes.append(None if isinstance(field, Numbers) else self._codes_of(field))

    def measure(self, arrays: Sequence[Any], began: Any, note: Note) -> Any:
        xp, columns = self.xp, []
        for i, array in enumerate(arrays):
            path, field, misfit = self.paths[i], self._fields[i], self.misfits[i]
            values = xp.reshape(array, (-1, math.prod(array.shape[1:])))
            if values.shape[1:] != path.shape:
                values = self._padded(values, path, field, misfit, note)
            if not isinstance(field, Numbers):
                encoded, is_wrong = self._encoded(field, values, *self._codes[i])
                note(misfit, self.blank_at_reset(path.source, is_wrong, began), values)
                values = encoded
            values = xp.astype(values, xp.float32, copy=False)
            columns.append(self.blank_at_reset(path.source, values, began))
        if self._picks is None:
            return xp.concat(columns, axis=1) if len(columns) > 1 else columns[0]
        padded = xp.concat([*columns, xp.zeros_like(columns[0][:, :1])], axis=1)
        return xp.take(padded, self._picks, axis=1)

    def _codes_of(self, field: Field) -> Any:
        """The number that each element stands for, and whether it stands for one."""
        if isinstance(field, Category):
            return self.constant(field.start + np.arange(field.size)), None
        assert isinstance(field, OneHot | Bits)
        raw = field.bits if isinstance(field, Bits) else field.raw
        numbers = [it for it in raw if isinstance(it, int | float)]
        if any(isinstance(it, tuple) for it in raw) or (isinstance(field, Listed) and not numbers):
            raise self.batch.error(
                f"to read another library's array, its values must be single numbers, found "
                f"{checks.show(raw)}"
            )
        most = int(self.xp.iinfo(self.xp.int64).max)
        for number in (it for it in numbers if isinstance(it, int) and abs(it) > most):
            raise self.batch.error(f"its values must be at most {most} here, found {number}")
        is_number = [isinstance(it, int | float) for it in raw]
        codes = np.array([it + 0 if isinstance(it, int | float) else 0 for it in raw])
        return self.constant(codes), self.constant(np.array(is_number))

    def _encoded(self, field: Field, values: Any, codes: Any, is_number: Any) -> tuple[Any, Any]:
        """The field's elements, and which values do not fit."""
        xp, is_float = self.xp, self.is_float(values)
        if isinstance(field, Bits):
            whole = xp.astype(values, xp.int64)
            return whole & codes != 0, xp.astype(whole, values.dtype) != values
        dtype = values.dtype if is_float else codes.dtype
        values = xp.astype(values, dtype, copy=False)
        is_hot = values == xp.astype(codes, dtype, copy=False)
        if isinstance(field, Category):
            return is_hot, ~xp.any(is_hot, axis=1, keepdims=True)
        return is_hot & is_number, ~xp.isfinite(values)

    def _padded(self, values: Any, path: Path, field: Field, misfit: Misfit, note: Note) -> Any:
        """Values of the wrong size, cut or padded if the sensor allows that."""
        xp, found, (size,) = self.xp, values.shape[1], path.shape
        if not (isinstance(field, Numbers) and field.pad):
            raise self.batch.error(f"{_name(path)!r}: expected {size} values, found {found}")
        first = xp.zeros_like(values[:, :1], dtype=xp.float32)
        note(misfit, first == 0, first + found)
        zeros = xp.zeros((values.shape[0], max(size - found, 0)), dtype=values.dtype)
        return xp.concat([values[:, : min(size, found)], zeros], axis=1)


def _name(path: Path) -> str:
    return ".".join(filter(None, [str(path.source.source), path_of(path.keys)]))


def _misfit(field: Field, name: str) -> Misfit:
    if isinstance(field, Category):
        expected = f"expected a value from {field.start} to {field.start + field.size - 1}"
        return Misfit(f"{name!r}: {expected}", "Its one-hot is all zeros.", ClippingWarning)
    if isinstance(field, Numbers):
        result = "They are cut, or padded with zeros."
        return Misfit(f"{name!r}: expected {field.size} values", result, ClippingWarning)
    kind = "a whole number" if isinstance(field, Bits) else "a finite value"
    return Misfit(f"{name!r}: expected {kind}")

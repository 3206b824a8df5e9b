"""The portable form of `RawSensor`."""

from collections.abc import Sequence
from typing import Any

from sensorgym.core.spec import has_shape
from sensorgym.sensors._portable.form import Form, Misfit, Note, Path


class RawForm(Form):
    """Gives the source as it is."""

    def prepare(self) -> None:
        spec = self.batch.spec
        self.paths.append(Path(self.batch.prepared.source, (), spec.shape))
        if spec.dtype.kind != "f":
            self.misfits.append(Misfit(f"expected whole numbers ({spec.dtype})"))

    def measure(self, arrays: Sequence[Any], began: Any, note: Note) -> Any:
        xp, spec, (values,) = self.xp, self.batch.spec, arrays
        if not has_shape(spec, found := tuple(values.shape[1:])):
            raise self.batch.error(f"expected shape {spec.shape}, found {found}")
        values = xp.reshape(values, (-1, *spec.shape))
        values = self.blank_at_reset(self.paths[0].source, values, began)
        if self.misfits and self.is_float(values):
            note(self.misfits[0], xp.round(values) != values, values)
        return values

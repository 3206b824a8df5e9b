"""``.noise``: an error that is drawn at each step."""

from dataclasses import KW_ONLY, dataclass
from typing import ClassVar

from sensorgym._base.arrays import Array
from sensorgym.core.batch import Batch
from sensorgym.core.sensor import Amount
from sensorgym.core.spec import ObservationSpec
from sensorgym.modifiers._amounts import check_amount, element_amounts
from sensorgym.modifiers._errors import AddsErrors


@dataclass(frozen=True, repr=False)
class Noise(AddsErrors):
    """See `Sensor.noise`."""

    _method: ClassVar[str] = "noise"

    _: KW_ONLY
    uniform: Amount = 0
    relative: Amount = 0

    def __post_init__(self) -> None:
        super().__post_init__()
        self._check(check_amount, "uniform", "relative", least=0)

    def prepare_batch(self, batch: Batch) -> ObservationSpec:
        spec, prepared = batch.include(self.sensor), batch.prepared
        amounts = {field: (getattr(self, field), 0) for field in ("std", "uniform", "relative")}
        std, uniform, relative = element_amounts(self._owner, spec, **amounts)
        prepared.std, prepared.uniform, prepared.relative = std, uniform, relative
        is_mixed = self.uniform or self.relative
        self._prepare_errors(batch, spec, (std + uniform + relative > 0) * 1.0 if is_mixed else std)
        return spec

    def transform(self, batch: Batch, values: Array, out: Array) -> None:
        if batch.corruption:
            self._add(batch, values, self._draw(batch, values), out)
        else:
            out[...] = values

    def transform_numpy(self, batch: Batch, values: Array, out: Array) -> None:
        if batch.corruption:
            self._add_numpy(batch, values, self._draw(batch, values), out)
        else:
            out[...] = values

    def _draw(self, batch: Batch, values: Array) -> Array:
        """Standard normal numbers if there is only ``std``, and otherwise the errors themselves."""
        prepared, drawn = batch.prepared, batch.normal(batch.spec.shape)
        if self.relative:  # The sum of two Gaussian errors is one Gaussian error.
            in_proportion = prepared.relative * batch.xp.astype(values, drawn.dtype)
            drawn = drawn * batch.xp.hypot(prepared.std, in_proportion)
        elif self.uniform:
            drawn = drawn * prepared.std
        if self.uniform:
            drawn = drawn + prepared.uniform * (2 * batch.uniform(batch.spec.shape) - 1)
        return drawn

"""``.map``: applies a function of the user's."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, ClassVar

import numpy as np

from sensorgym._base import checks
from sensorgym._base.array_conversion import to_numpy
from sensorgym._base.arrays import Array
from sensorgym.core.batch import Batch
from sensorgym.core.batch_sensor import checked_spec
from sensorgym.core.modifier import Modifier
from sensorgym.core.spec import ObservationSpec, has_present
from sensorgym.modifiers._elementwise import zero_absent


@dataclass(frozen=True, repr=False)
class Map(Modifier):
    """See `Sensor.map`. It is portable if its function is."""

    _method: ClassVar[str] = "map"

    function: Callable[[Array], Any]
    spec: ObservationSpec | None = None  # type: ignore[assignment]

    def __post_init__(self) -> None:
        super().__post_init__()
        if not callable(self.function):
            raise TypeError(
                f"{self._owner}: function must be a function, found {checks.show(self.function)}. "
                "A sensor file cannot hold one, but can name a subclass of Modifier."
            )
        if not isinstance(self.spec, ObservationSpec | None):
            found = checks.show(self.spec)
            raise TypeError(f"{self._owner}: spec must be an ObservationSpec, found {found}")
        self._check_size(self.spec.size if self.spec else self.sensor._least_size)

    def transform_spec(self, inner: ObservationSpec) -> ObservationSpec:
        if self.spec:
            return self.spec
        is_kept = has_present(inner) and np.arange(inner.shape[1]) == 0
        low, high = np.where(is_kept, inner.low, -np.inf), np.where(is_kept, inner.high, np.inf)
        return inner.replace(dtype=np.float32, low=low, high=high)

    def prepare_batch(self, batch: Batch) -> ObservationSpec:
        inner, prepared = batch.include(self.sensor), batch.prepared
        spec = checked_spec(self, "transform_spec", self.transform_spec(inner))
        if len(spec.shape) == 1:  # With other labels, the function may have moved any element.
            is_same = inner.entities and (spec.shape, spec.labels) == (inner.shape, inner.labels)
            spec = spec.replace(entities=inner.entities if is_same else None)
        if entities := spec.entities:
            prepared.is_flag, prepared.flags = (
                entities.is_flag.reshape(spec.shape),
                entities.flag_elements(),
            )
        # Arithmetic on bytes would wrap around. With a spec, the function may need whole numbers.
        prepared.as_floats = self.spec is None and inner.dtype.kind != "f"
        return spec

    def transform(self, batch: Batch, values: Array, out: Array) -> None:
        xp, prepared = batch.xp, batch.prepared
        given = xp.astype(values, xp.float32 if prepared.as_floats else values.dtype)
        result = self._checked_call(batch, given) if xp is np else self.function(given)
        found, expected = tuple(result.shape), tuple(out.shape)
        is_known = all(n is not None for n in found + expected)  # A graph leaves its rows open.
        if is_known and found != expected and (*found, 1) != expected:
            raise batch.error(
                f"the function must return shape {expected}, found {found}. Its first axis is for "
                "the rows. To change the other axes, pass spec=."
            )
        result = xp.astype(xp.reshape(result, (-1, *batch.spec.shape)), out.dtype)
        if (
            batch.spec.entities and self.spec
        ):  # It may have sorted the entities, so its flags decide.
            flags = xp.take(xp.reshape(result, (-1, batch.spec.size)), prepared.flags, axis=1)
            is_present = xp.reshape(flags, (-1, *batch.spec.shape)) != 0
            result = xp.where(is_present, result, xp.zeros_like(result))
        elif batch.spec.entities:
            result = xp.where(
                prepared.is_flag, xp.astype(values, out.dtype), zero_absent(batch, result)
            )
        out[...] = result

    def _checked_call(self, batch: Batch, given: Array) -> Array:
        """Call the function with a NumPy array, and explain what can go wrong."""
        values, as_floats = batch.readings(), batch.prepared.as_floats
        if as_floats and values.itemsize > 2 and (given != values).any():
            raise batch.error(
                f"the function gets float32, which cannot hold {values[given != values][0]}. For "
                f"{values.dtype}, pass spec=."
            )
        try:
            returned = self.function(given)
        except Exception as error:
            error.add_note(f"This came from {self._owner}, whose function got shape {given.shape}.")
            if as_floats and isinstance(error, TypeError | IndexError):
                error.add_note(f"The function gets float32. For {values.dtype}, pass spec=.")
            raise
        result = np.asarray(to_numpy(returned, f"{self._owner}: the result"))
        if result.dtype.kind not in "biuf":
            found = checks.show(returned)
            raise TypeError(f"{self._owner}: the function must return real numbers, found {found}")
        return result

"""The modifier ``map``."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, ClassVar

import numpy as np

from sensorgym._base import checks
from sensorgym._base.array_conversion import to_numpy
from sensorgym._base.arrays import Array
from sensorgym.core.batch import Batch
from sensorgym.core.binding import Context
from sensorgym.core.entity_mask import clear_by_flag, in_entity, is_flag
from sensorgym.core.modifier import Modifier, TransformRuntime
from sensorgym.core.runtime import Runtime
from sensorgym.core.spec import ObservationSpec, has_present
from sensorgym.modifiers._elementwise import clear_absent, plan_of


@dataclass(frozen=True, repr=False)
class Map(Modifier):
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

    def transform(self, batch: Batch, values: Array, out: Array) -> None:
        # Arithmetic on bytes would wrap around. With a spec, the function may need whole numbers.
        as_floats = self.spec is None and values.dtype.kind != "f"
        given = values.astype(np.float32 if as_floats else values.dtype)
        if as_floats and values.itemsize > 2 and (given != values).any():
            raise ValueError(
                f"{self._owner}: the function gets float32, which cannot hold "
                f"{values[given != values][0]}. For {values.dtype}, pass spec=."
            )
        try:
            returned = self.function(given)
        except (TypeError, IndexError) as error:
            if as_floats:
                error.add_note(f"The function gets float32. For {values.dtype}, pass spec=.")
            raise
        result = np.asarray(to_numpy(returned, f"{self._owner}: the result"))
        if result.dtype.kind not in "biuf":
            found = checks.show(returned)
            raise TypeError(f"{self._owner}: the function must return real numbers, found {found}")
        if result.shape != out.shape and (*result.shape, 1) != out.shape:
            raise ValueError(
                f"{self._owner}: the function must return shape {out.shape}, found {result.shape}. "
                "Its first axis is for the rows. To change the other axes, pass spec=."
            )
        out[:] = result.reshape(out.shape)

    def _bind(self, context: Context) -> Runtime:
        return _MapRuntime(self, context, context.bind(self.sensor))


class _MapRuntime(TransformRuntime):
    """Keeps absent entities zero."""

    def __init__(self, sensor: Map, context: Context, inner: Runtime) -> None:
        super().__init__(sensor, context, inner)
        is_inherited = self.gates is not None and self.gates is inner.gates
        if is_inherited and self.spec.labels != inner.spec.labels:
            self.gates = None  # The function may have put any element anywhere.
        if (gates := self.gates) is not None:
            self._plan, self._flags = plan_of(gates, in_entity(gates)), is_flag(gates)

    def fill(self, rows: Any, out: Array) -> None:
        super().fill(rows, out)
        if self.gates is None:
            return
        result = out.reshape(len(out), -1)
        if self.sensor.spec:  # The function may have sorted the entities, so its flags decide.
            clear_by_flag(self.gates, result)
        else:
            frames = self.children[0].out[rows]
            clear_absent(frames, self._plan, result)
            np.copyto(result, frames, where=self._flags)

"""`Layout`: how a policy takes the readings of the sensors."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from sensorgym._base.arrays import Array
from sensorgym.core.flat import divisor_of, end_to_end, flat_spec
from sensorgym.core.spec import ObservationSpec
from sensorgym.core.splitting import Form
from sensorgym.core.suite import Suite
from sensorgym.deploy._export.wrapped_env import OWNER

WHOLE = ""  # the key of an observation that is one array


@dataclass(frozen=True)
class Layout:
    """Some sensors, as a dict, as the array of the only one, or as one vector."""

    form: Form
    specs: Mapping[str, ObservationSpec]

    def __str__(self) -> str:
        shapes = {key: spec.shape for key, spec in self.parts().items()}
        return str(shapes) if self.form == "dict" else f"an array of shape {shapes[WHOLE]}"

    def parts(self) -> dict[str, ObservationSpec]:
        """The spec of each array of an observation."""
        if self.form == "flat":
            return {WHOLE: flat_spec(OWNER, self.specs)}
        return self._keyed(self.specs)

    def assemble(self, xp: Any, readings: Mapping[str, Any]) -> dict[str, Any]:
        """The arrays of a batch of observations, from the readings of each sensor."""
        if self.form != "flat":
            return self._keyed(readings)
        parts = [(spec.size, divisor_of(spec)) for spec in self.specs.values()]
        return {WHOLE: end_to_end(xp, [readings[name] for name in self.specs], parts)}

    def zeros(self, rows: int) -> dict[str, Array]:
        """The arrays of a batch of observations that are all zeros."""
        return {key: np.zeros((rows, *it.shape), it.dtype) for key, it in self.parts().items()}

    def _keyed(self, by_name: Mapping[str, Any]) -> dict[str, Any]:
        keys = sorted(self.specs) if self.form == "dict" else [WHOLE]
        return {key: by_name[name] for key, name in zip(keys, sorted(self.specs), strict=True)}


def layouts_to_try(suite: Suite, chosen: Sequence[str]) -> list[Layout]:
    """The observation as the wrapper gives it, and then as it would with the chosen sensors alone.

    A dict of several sensors is never flattened, since a trainer may do that in another order.
    """
    specs = {name: suite.specs[name] for name in chosen}
    layouts = [Layout(suite.form, suite.specs)]
    if len(specs) < len(suite.specs):
        layouts.append(Layout(suite.form, specs))
    if len(specs) == 1 and suite.form == "dict":
        layouts.append(Layout("box", specs))
    return layouts


def misfit(layouts: Sequence[Layout], found: str) -> ValueError:
    """The error for a policy that takes none of these layouts."""
    hint = " For one vector, wrap the env with flatten=True." if layouts[0].form == "dict" else ""
    return ValueError(
        f"{OWNER}: the policy must take the observation as the wrapper gives it, {layouts[0]}. "
        f"Found {found.rstrip('.')}.{hint}"
    )

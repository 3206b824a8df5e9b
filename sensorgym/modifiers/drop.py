"""``.drop``: leaves out some elements, columns or channels."""

from dataclasses import dataclass
from typing import ClassVar

import numpy as np

from sensorgym._base.arrays import Array
from sensorgym.core.spec import ObservationSpec, has_present
from sensorgym.modifiers._amounts import matches
from sensorgym.modifiers.select import Select


@dataclass(frozen=True, repr=False)
class Drop(Select):
    """See `Sensor.drop`."""

    _method: ClassVar[str] = "drop"

    def _chosen(self, spec: ObservationSpec) -> Array:
        found = [matches(self._owner, pattern, spec) for pattern in self.patterns]
        kept = np.flatnonzero(~np.any(found, axis=0))
        if not len(kept):
            raise ValueError(f"{self._owner}: {list(self.patterns)} must leave a label, found none")
        flags = [0] if has_present(spec) else []
        if spec.entities and len(spec.shape) == 1:
            flags = spec.entities.flag_elements()[kept].tolist()
        for pattern, own in zip(self.patterns, found, strict=True):
            if np.isin(np.flatnonzero(own), flags).all():
                raise ValueError(
                    f"{self._owner}: {pattern!r} matches only the flags that say which entities "
                    "are present, and those must stay"
                )
        return kept

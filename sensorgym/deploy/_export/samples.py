"""Made-up readings, on which a graph and a policy are tried."""

import numpy as np

from sensorgym._base.arrays import Array
from sensorgym.core.spec import ObservationSpec, continuous_flags, per_element, range_of


def sample(spec: ObservationSpec, random: np.random.Generator) -> Array:
    """A reading within the bounds. Where they are far apart, it is of an ordinary size."""
    least, most = range_of(spec.dtype)
    low, high = (np.clip(it.ravel(), least, most).astype(float) for it in (spec.low, spec.high))
    reach = 1000 if spec.dtype.kind != "f" else 10 ** random.uniform(-1, 2)
    centre = np.clip(0, low, high)
    low, high = np.maximum(low, centre - reach), np.minimum(high, centre + reach)
    values = random.uniform(low, high)
    is_whole = ~per_element(spec, continuous_flags(spec)) | (spec.dtype.kind != "f")
    values = np.where(is_whole, np.clip(np.rint(values), low, high), values)
    if entities := spec.entities:
        is_absent = random.random(entities.entity.max() + 1) < 0.3
        values[entities.is_flag] = 1
        values[(entities.entity >= 0) & is_absent[entities.entity]] = 0
    return np.asarray(values, spec.dtype).reshape(spec.shape)

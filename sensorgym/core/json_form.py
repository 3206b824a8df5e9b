"""Settings and specs as JSON holds them. Settings in this form are only compared."""

import math
from typing import Any

import numpy as np

from sensorgym._base.arrays import Array
from sensorgym._base.descriptions import to_record
from sensorgym.core.spec import (
    DimensionProperty,
    ObservationSpec,
    ObservationType,
    continuous_flags,
)


def spec_record(spec: ObservationSpec) -> dict[str, Any]:
    """A spec's fields, with each bound as short as it can be."""
    return {
        "shape": spec.shape,
        "dtype": str(spec.dtype),
        "low": shortest(spec.low),
        "high": shortest(spec.high),
        "dimension_properties": [kind.name for kind in spec.dimension_properties],
        "observation_type": spec.observation_type.name,
        "labels": spec.labels,
        "continuous": shortest(continuous_flags(spec)),
    }


def spec_from_record(record: Any) -> ObservationSpec:
    """The spec whose `spec_record` this is the `json_form` of."""
    return ObservationSpec(
        record["shape"],
        record["dtype"],
        np.array(record["low"], record["dtype"]),
        np.array(record["high"], record["dtype"]),
        [DimensionProperty[name] for name in record["dimension_properties"]],
        ObservationType[record["observation_type"]],
        record["labels"],
        record["continuous"],
    )


def shortest(values: Array) -> Any:
    """The values without the leading axes along which they repeat; they broadcast back."""
    while values.ndim and (values == values[0]).all():
        values = np.asarray(values[0])
    return values.tolist()


def json_form(value: Any) -> Any:
    """A value as strict JSON holds it. What has no such form is known by its name."""
    if isinstance(value, dict):
        if value.get("type") == "map" and isinstance(value.get("spec"), ObservationSpec):
            value = value | {"spec": spec_record(value["spec"])}
        return {str(key): json_form(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [json_form(item) for item in value]
    if isinstance(value, np.ndarray | np.generic):
        return json_form(value.tolist())
    if type(value) is float:
        return value if math.isfinite(value) else str(value)
    if value is None or type(value) in (str, int, bool):
        return value
    if callable(value):
        return f"<{getattr(value, '__name__', type(value).__name__).strip('<>')}>"
    if hasattr(value, "__dict__"):
        public = {key: item for key, item in vars(value).items() if not key.startswith("_")}
        return json_form({"type": type(value).__name__, **to_record(public)})
    return sorted(map(repr, value)) if isinstance(value, set | frozenset) else repr(value)


def class_name(path: str) -> str:
    """A ``module:Class`` without its module: a class may move, as from __main__ to a module."""
    return path.rpartition(":")[2]

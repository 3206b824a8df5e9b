"""Specs and names for observations that come without bounds or labels."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import DTypeLike

from sensorgym.core.labels import Numbered
from sensorgym.core.spec import (
    CHANNELS_LAST,
    DimensionProperty,
    ObservationSpec,
    ObservationType,
)


def plain_spec(
    shape: tuple[int, ...],
    dtype: DTypeLike = np.float32,
    properties: Sequence[int] = (),
    goal: bool = False,
) -> ObservationSpec:
    """A spec as wide as its dtype. Without properties, three axes are height × width × channels."""
    if 0 in shape:
        return _EmptySpec(shape)
    if not any(properties):
        properties = CHANNELS_LAST if len(shape) == 3 else (0,) * len(shape)
    return ObservationSpec(shape, dtype, dimension_properties=properties, observation_type=goal)


def unique_names(names: list[str]) -> list[str]:
    """``obs_0`` for a sensor without a name, and ``name#2`` for the second of a name."""
    unique: dict[str, None] = {}
    digits = len(str(len(names) - 1))  # so that they sort in the file's order
    for i, name in enumerate(names):
        base = key = name or f"obs_{i:0{digits}}"
        times = 1
        while key in unique:
            times += 1
            key = f"{base}#{times}"
        unique[key] = None
    return list(unique)


class _EmptySpec(ObservationSpec):
    """The spec of a sensor without values, which old recordings have and our sensors cannot."""

    def __init__(self, shape: tuple[int, ...]) -> None:
        nothing = np.zeros(shape, np.float32)
        vars(self).update(
            shape=shape,
            dtype=nothing.dtype,
            low=nothing,
            high=nothing,
            dimension_properties=(DimensionProperty.UNSPECIFIED,) * len(shape),
            observation_type=ObservationType.DEFAULT,
            _structure=Numbered(0),
            _flags=np.zeros(0, bool),
        )

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), (self.shape,)

    def __repr__(self) -> str:
        return f"ObservationSpec(shape={self.shape})"

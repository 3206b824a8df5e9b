"""Specs and names for observations that come without bounds or labels."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import DTypeLike

from sensorgym.core.labels import Numbered
from sensorgym.core.spec import CHANNELS_LAST, DimensionProperty, ObservationSpec, ObservationType


def unbounded_spec(
    shape: tuple[int, ...],
    dtype: DTypeLike = np.float32,
    properties: Sequence[int] = (),
    goal: bool = False,
) -> ObservationSpec:
    """A spec with no bounds but its dtype's. By default, three axes are an image's H × W × C."""
    if 0 in shape:
        return _EmptySpec(shape)
    if not any(properties):
        properties = CHANNELS_LAST if len(shape) == 3 else (0,) * len(shape)
    return ObservationSpec(shape, dtype, dimension_properties=properties, observation_type=goal)


def unique_names(names: list[str]) -> list[str]:
    """Make names unique: ``["", "eye", "eye"]`` becomes ``["obs_0", "eye", "eye#2"]``."""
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
    """A spec of size 0, which ObservationSpec refuses. Old Unity recordings have such sensors."""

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

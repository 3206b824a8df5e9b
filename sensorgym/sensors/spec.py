"""`ObservationSpec`: the shape, bounds and meaning of an observation."""

import dataclasses
import enum
import math
from collections import Counter
from collections.abc import Sequence
from typing import Any, Self

import numpy as np
from gymnasium import spaces
from numpy.typing import ArrayLike, DTypeLike

from sensorgym import _checks
from sensorgym._kernels import Array

_OWNER = "ObservationSpec"


class DimensionProperty(enum.IntFlag):
    """What a network may assume about an axis. The values are those of ML-Agents."""

    UNSPECIFIED = 0
    NONE = 1
    TRANSLATIONAL_EQUIVARIANCE = 2
    VARIABLE_SIZE = 4


class ObservationType(enum.IntEnum):
    """Whether an observation tells the agent its goal. The values are those of ML-Agents."""

    DEFAULT = 0
    GOAL_SIGNAL = 1


_NONE, _SPATIAL = DimensionProperty.NONE, DimensionProperty.TRANSLATIONAL_EQUIVARIANCE
CHANNELS_LAST = (_SPATIAL, _SPATIAL, _NONE)
CHANNELS_FIRST = (_NONE, _SPATIAL, _SPATIAL)
ENTITIES = (DimensionProperty.VARIABLE_SIZE, _NONE)


@dataclasses.dataclass(frozen=True, init=False, eq=False, repr=False)
class ObservationSpec:
    """An immutable description of one array.

    Attributes:
        shape: One or more axes, with at most 2³¹ elements in all.
        dtype: float32 by default.
        low: The lower bound of each element; by default the least that the dtype holds.
        high: The upper bound of each element.
        dimension_properties: A `DimensionProperty` for each axis.
        observation_type: An `ObservationType`.
        labels: A unique name for each index of the last axis, or of an image's channel axis.
        continuous: For each label, False if it is part of a one-hot, a flag or a code.
    """

    shape: tuple[int, ...]
    dtype: np.dtype[Any]
    low: Array
    high: Array
    dimension_properties: tuple[DimensionProperty, ...]
    observation_type: ObservationType
    labels: tuple[str, ...]
    continuous: tuple[bool, ...]

    def __init__(
        self,
        shape: int | Sequence[int],
        dtype: DTypeLike = np.float32,
        low: ArrayLike | None = None,
        high: ArrayLike | None = None,
        dimension_properties: Sequence[int] | None = None,
        observation_type: int = ObservationType.DEFAULT,
        labels: Sequence[str] | None = None,
        continuous: bool | Sequence[bool] = True,
    ) -> None:
        shape = tuple(
            _checks.count(_OWNER, "each axis of shape", n)
            for n in ([shape] if isinstance(shape, int) else shape)
        )
        _checks.count(_OWNER, "the number of axes", len(shape))
        _checks.elements(_OWNER, math.prod(shape))
        dtype = np.dtype(dtype)
        if dtype.kind not in "biuf" or dtype.char in "eg":
            raise TypeError(
                f"{_OWNER}: dtype must be bool, an integer, float32 or float64, found {dtype}"
            )
        properties = (_NONE,) * len(shape) if dimension_properties is None else dimension_properties
        _check_length("dimension_properties", properties, len(shape))
        vars(self).update(
            shape=shape,
            dtype=dtype,
            low=_bound("low", low, -math.inf, shape, dtype),
            high=_bound("high", high, math.inf, shape, dtype),
            dimension_properties=tuple(map(DimensionProperty, properties)),
            observation_type=ObservationType(observation_type),
        )
        if (compact(self.low) > compact(self.high)).any():
            found = f"low {_checks.show(low)} and high {_checks.show(high)}"
            raise ValueError(f"{_OWNER}: low must not be above high, found {found}")
        n = shape[label_axis(self)]
        if isinstance(continuous, bool | np.bool_):
            continuous = (bool(continuous),) * n
        _check_length("continuous", continuous, n)
        vars(self).update(labels=_labels(labels, n), continuous=tuple(map(bool, continuous)))

    @classmethod
    def vector(cls, n: int, **fields: Any) -> Self:
        """A vector of ``n`` numbers. The other fields may be given by name."""
        return cls((n,), **fields)

    @classmethod
    def visual(cls, h: int, w: int, c: int, **fields: Any) -> Self:
        """An image of height × width × channels: float32 from 0 to 1, or uint8 from 0 to 255."""
        top = 255 if np.dtype(fields.get("dtype", np.float32)) == np.uint8 else 1
        fields = {"low": 0, "high": top} | fields
        return cls((h, w, c), dimension_properties=CHANNELS_LAST, **fields)

    @classmethod
    def variable_length(cls, max_entities: int, size: int, **fields: Any) -> Self:
        """Up to ``max_entities`` rows of ``size`` numbers. The rows of absent entities are zero."""
        return cls((max_entities, size), dimension_properties=ENTITIES, **fields)

    @property
    def size(self) -> int:
        """The number of elements."""
        return math.prod(self.shape)

    def replace(self, **fields: Any) -> Self:
        """A copy with some fields changed."""
        return dataclasses.replace(self, **fields)

    def to_space(self) -> spaces.Box:
        """The Gymnasium space of such arrays."""
        return spaces.Box(self.low.copy(), self.high.copy(), self.shape, self.dtype.type)

    def _identity(self) -> tuple[Any, ...]:
        return tuple(value for value in vars(self).values() if not isinstance(value, np.ndarray))

    def __eq__(self, other: object) -> bool:
        return (
            isinstance(other, ObservationSpec)
            and self._identity() == other._identity()
            and np.array_equal(self.low, other.low)
            and np.array_equal(self.high, other.high)
        )

    def __hash__(self) -> int:
        return hash(self._identity())

    def __reduce__(self) -> tuple[Any, ...]:
        fields = vars(self) | {"low": compact(self.low), "high": compact(self.high)}
        return type(self), tuple(fields.values())

    def __repr__(self) -> str:
        return (
            f"ObservationSpec(shape={self.shape}, dtype={self.dtype}, low={self.low.min():g}, "
            f"high={self.high.max():g}, labels={_checks.show(self.labels)})"
        )


def _check_length(field: str, values: Sequence[Any], expected: int) -> None:
    if len(values) != expected:
        raise ValueError(f"{_OWNER}: {field} must have {expected} entries, found {len(values)}")


def _labels(labels: Sequence[str] | None, n: int) -> tuple[str, ...]:
    if labels is None:
        return tuple(map(str, range(n)))
    labels = _checks.items(_OWNER, "labels", labels, "strings")
    _check_length("labels", labels, n)
    for label, times in Counter(labels).items():
        if not isinstance(label, str):
            raise TypeError(f"{_OWNER}: labels must be strings, found {label!r}")
        if times > 1:
            raise ValueError(f"{_OWNER}: labels must be unique, found {label!r} {times} times")
    return labels


def _bound(
    field: str, value: Any, default: float, shape: tuple[int, ...], dtype: np.dtype[Any]
) -> Array:
    array = compact(np.asarray(default if value is None else value))
    if array.dtype.kind not in "biuf" or np.isnan(array).any():
        raise ValueError(f"{_OWNER}: {field} must be numbers, found {_checks.show(value)}")
    with np.errstate(over="ignore", invalid="ignore"):
        cast = array.astype(dtype)
    if dtype.kind != "f" and array.dtype != dtype:
        least, most = (0, 1) if dtype.kind == "b" else (np.iinfo(dtype).min, np.iinfo(dtype).max)
        cast[array.astype(float) <= least], cast[array.astype(float) >= most] = least, most
    cast.flags.writeable = False
    try:
        return np.broadcast_to(cast, shape)
    except ValueError:
        found = np.shape(value)
        raise ValueError(
            f"{_OWNER}: {field} must be a number or fit shape {shape}, found shape {found}"
        ) from None


def compact(array: Array) -> Array:
    """A view without the repeats that broadcasting added."""
    return array[(..., *(slice(None) if stride else slice(1) for stride in array.strides))]


def label_axis(spec: ObservationSpec) -> int:
    """The axis that the labels name."""
    return 0 if spec.dimension_properties == CHANNELS_FIRST else len(spec.shape) - 1


def per_element(spec: ObservationSpec, values: ArrayLike) -> Array:
    """Spread one value per label over the flattened elements."""
    axes = [-1 if axis == label_axis(spec) else 1 for axis in range(len(spec.shape))]
    return np.broadcast_to(np.reshape(values, axes), spec.shape).flatten()


def is_image(spec: ObservationSpec) -> bool:
    """Whether the array has two spatial axes and a channel axis."""
    return spec.dimension_properties in (CHANNELS_LAST, CHANNELS_FIRST)


def has_bytes(spec: ObservationSpec) -> bool:
    """Whether it is an image that runs from 0 to 255."""
    return is_image(spec) and spec.dtype == np.uint8


def with_zero(spec: ObservationSpec) -> ObservationSpec:
    """The spec, with its bounds widened to hold 0."""
    zero = spec.dtype.type(0)
    return spec.replace(
        low=np.minimum(compact(spec.low), zero), high=np.maximum(compact(spec.high), zero)
    )


def looks_channels_first(shape: tuple[int, ...]) -> bool:
    """Whether a picture of this shape can only sensibly be channels × height × width."""
    return len(shape) == 3 and shape[0] <= 4 and min(shape[1:]) > 8


def make_spec(owner: str, factory: Any, *args: Any, **fields: Any) -> ObservationSpec:
    """Make a spec, with the sensor's name on any error."""
    try:
        spec: ObservationSpec = factory(*args, **fields)
    except (TypeError, ValueError) as error:
        raise type(error)(f"{owner}: {str(error).removeprefix('ObservationSpec: ')}") from None
    return spec

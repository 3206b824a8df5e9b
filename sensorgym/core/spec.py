"""`ObservationSpec`: the shape, bounds and meaning of an observation."""

import dataclasses
import enum
import itertools
import math
from collections import Counter
from collections.abc import Sequence, Sized
from typing import TYPE_CHECKING, Any, ClassVar, Self

import numpy as np
from gymnasium import spaces
from numpy.typing import ArrayLike, DTypeLike

from sensorgym._base import checks
from sensorgym._base.array_conversion import to_numpy
from sensorgym._base.arrays import Array
from sensorgym.core.entity_mask import EntityMask
from sensorgym.core.labels import Labels, Named, Numbered, label_at

_OWNER = "ObservationSpec"


class DimensionProperty(enum.IntFlag):
    """What a network may assume about an axis. The values are those of ML-Agents.

    Attributes:
        UNSPECIFIED: Nothing is known.
        NONE: The axis has no structure.
        TRANSLATIONAL_EQUIVARIANCE: It is an axis of a picture or a grid, which suits a CNN.
        VARIABLE_SIZE: It is a list of entities, which suits attention.
    """

    UNSPECIFIED = 0
    NONE = 1
    TRANSLATIONAL_EQUIVARIANCE = 2
    VARIABLE_SIZE = 4


class ObservationType(enum.IntEnum):
    """Whether an observation tells the agent its goal. The values are those of ML-Agents.

    Attributes:
        DEFAULT: It is an ordinary observation.
        GOAL_SIGNAL: It tells the goal.
    """

    DEFAULT = 0
    GOAL_SIGNAL = 1


_NONE, _SPATIAL = DimensionProperty.NONE, DimensionProperty.TRANSLATIONAL_EQUIVARIANCE
CHANNELS_LAST = (_SPATIAL, _SPATIAL, _NONE)
CHANNELS_FIRST = (_NONE, _SPATIAL, _SPATIAL)
ENTITIES = (DimensionProperty.VARIABLE_SIZE, _NONE)
PRESENT = "present"  # the label of the flag with which an entity's row begins


@dataclasses.dataclass(frozen=True, init=False, eq=False, repr=False)
class ObservationSpec:
    """An immutable description of one array.

    Attributes:
        shape: One or more axes, with at most 2²⁸ elements in all.
        dtype: float32 by default.
        low: The lower bound of each element; by default the least that the dtype holds.
        high: The upper bound of each element.
        dimension_properties: A `DimensionProperty` for each axis.
        observation_type: An `ObservationType`.
        labels: A unique name for each index of the last axis, or of an image's channel axis.
        continuous: For each label, False if it is part of a one-hot, a flag or a code.
        entities: Which elements belong to which entity, in an entity list or in a vector into which
            one was joined. Otherwise it is None. It does not count when specs are compared.

    Examples:
        >>> from sensorgym.sensors import ObservationSpec
        >>> spec = ObservationSpec.vector(2, low=0, high=1, labels=["fuel", "ammo"])
        >>> spec.to_space()
        Box(0.0, 1.0, (2,), float32)
        >>> spec.replace(high=100)
        ObservationSpec(shape=(2,), dtype=float32, low=0, high=100, labels=('fuel', 'ammo'))
    """

    shape: tuple[int, ...]
    dtype: np.dtype[Any]
    low: Array
    high: Array
    dimension_properties: tuple[DimensionProperty, ...]
    observation_type: ObservationType
    labels: tuple[str, ...]
    continuous: tuple[bool, ...]

    if TYPE_CHECKING:
        _structure: ClassVar[Labels]
        _flags: ClassVar[Array]
        entities: ClassVar[EntityMask | None]

    def __init__(
        self,
        shape: int | Sequence[int],
        dtype: DTypeLike = np.float32,
        low: ArrayLike | None = None,
        high: ArrayLike | None = None,
        dimension_properties: Sequence[int] | None = None,
        observation_type: int = ObservationType.DEFAULT,
        labels: Sequence[str] | Labels | None = None,
        continuous: bool | Sequence[bool] | Array = True,
        *,
        entities: EntityMask | None = None,
    ) -> None:
        shape = tuple(
            checks.count(_OWNER, "each axis of shape", n)
            for n in ([shape] if isinstance(shape, int) else shape)
        )
        checks.count(_OWNER, "the number of axes", len(shape))
        checks.elements(_OWNER, math.prod(shape))
        try:
            dtype = np.dtype(dtype)
        except SyntaxError as error:  # NumPy raises it for some texts that name no dtype.
            raise TypeError(f"{_OWNER}: dtype must name a NumPy dtype, found {dtype!r}") from error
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
            found = f"low {checks.show(low)} and high {checks.show(high)}"
            raise ValueError(f"{_OWNER}: low must not be above high, found {found}")
        n = shape[label_axis(self)]
        flags = np.array(continuous, bool)
        if flags.ndim:
            _check_length("continuous", flags, n)
        vars(self).update(_structure=_labels(labels, n), _flags=np.broadcast_to(flags, n))
        if entities:
            _check_length("entities", entities.entity, self.size)
        if self.dimension_properties != ENTITIES:
            vars(self)["entities"] = entities

    if not TYPE_CHECKING:

        def __getattr__(self, name):
            """Make the attributes that can be very long at their first use."""
            if name == "labels":
                value = tuple(self._structure)
            elif name == "continuous":
                value = tuple(self._flags.tolist())
            elif name == "entities":
                value = EntityMask.of_list(*self.shape, has_present(self))
            else:
                raise AttributeError(f"'ObservationSpec' object has no attribute {name!r}")
            return vars(self).setdefault(name, value)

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
        kept: dict[str, Any] = {} if "shape" in fields else {"entities": self._entities_in_vector()}
        return type(self)(**self._arguments() | kept | fields)

    def to_space(self) -> spaces.Box:
        """The Gymnasium space of such arrays."""
        return spaces.Box(self.low.copy(), self.high.copy(), self.shape, self.dtype.type)

    def _arguments(self) -> dict[str, Any]:
        """What makes this spec again, in the order of the constructor."""
        return {
            "shape": self.shape,
            "dtype": self.dtype,
            "low": compact(self.low),
            "high": compact(self.high),
            "dimension_properties": self.dimension_properties,
            "observation_type": self.observation_type,
            "labels": self._structure,
            "continuous": self._flags if self._flags.strides[0] else bool(self._flags.all()),
        }

    def _entities_in_vector(self) -> EntityMask | None:
        """The entities that the shape does not tell."""
        return None if self.dimension_properties == ENTITIES else self.entities

    def _identity(self) -> tuple[Any, ...]:
        return self.shape, self.dtype, self.dimension_properties, self.observation_type

    def __eq__(self, other: object) -> bool:
        return (
            isinstance(other, ObservationSpec)
            and self._identity() == other._identity()
            and np.array_equal(self.low, other.low)
            and np.array_equal(self.high, other.high)
            and np.array_equal(self._flags, other._flags)
            and (self._structure == other._structure or self.labels == other.labels)
        )

    def __hash__(self) -> int:
        return hash(self._identity())

    def __reduce__(self) -> tuple[Any, ...]:
        entities = self._entities_in_vector()
        return type(self), tuple(self._arguments().values()), entities and {"entities": entities}

    def __repr__(self) -> str:
        labels = tuple(itertools.islice(self._structure, 7))
        return (
            f"ObservationSpec(shape={self.shape}, dtype={self.dtype}, low={self.low.min():g}, "
            f"high={self.high.max():g}, labels={checks.show(labels)})"
        )


def _check_length(field: str, values: Sized, expected: int) -> None:
    if len(values) != expected:
        raise ValueError(f"{_OWNER}: {field} must have {expected} entries, found {len(values)}")


def _labels(labels: Sequence[str] | Labels | None, n: int) -> Labels:
    if labels is None:
        return Numbered(n)
    if not isinstance(labels, Labels):
        labels = Named(checks.items(_OWNER, "labels", labels, "strings"))
    _check_length("labels", labels, n)
    for label, times in Counter(labels.suspects()).items():
        if not isinstance(label, str):
            raise TypeError(f"{_OWNER}: labels must be strings, found {label!r}")
        if times > 1:
            raise ValueError(f"{_OWNER}: labels must be unique, found {label!r} {times} times")
    return labels


def _bound(
    field: str, value: Any, default: float, shape: tuple[int, ...], dtype: np.dtype[Any]
) -> Array:
    array = compact(np.asarray(default if value is None else to_numpy(value, f"{_OWNER}: {field}")))
    if array.dtype.kind not in "biuf" or np.isnan(array).any():
        raise ValueError(f"{_OWNER}: {field} must be numbers, found {checks.show(value)}")
    if array.shape == shape and array.min() == array.max():
        array = array[(slice(1),) * array.ndim]
    with np.errstate(over="ignore", invalid="ignore"):
        cast = array.astype(dtype)
    if dtype.kind != "f" and array.dtype != dtype:
        least, most = range_of(dtype)
        cast[array.astype(float) <= least], cast[array.astype(float) >= most] = least, most
    cast.flags.writeable = False
    try:
        return np.broadcast_to(cast, shape)
    except ValueError:
        found = np.shape(value)
        raise ValueError(
            f"{_OWNER}: {field} must be a number or fit shape {shape}, found shape {found}"
        ) from None


def range_of(dtype: np.dtype[Any]) -> tuple[float, float]:
    """The least and the greatest finite value that a dtype holds."""
    if dtype.kind == "f":
        return float(np.finfo(dtype).min), float(np.finfo(dtype).max)
    return (0, 1) if dtype.kind == "b" else (np.iinfo(dtype).min, np.iinfo(dtype).max)


def compact(array: Array) -> Array:
    """A view without the repeats that broadcasting added."""
    return array[(..., *(slice(None) if stride else slice(1) for stride in array.strides))]


def finite_bounds(spec: ObservationSpec) -> tuple[Array, Array]:
    """Flat bounds without infinities. Where all elements share them, each is one number."""
    low, high = compact(spec.low), compact(spec.high)
    if low.size > 1 or high.size > 1:
        low, high = spec.low, spec.high
    return np.nan_to_num(low.ravel()), np.nan_to_num(high.ravel())


def structure_of(spec: ObservationSpec) -> Labels:
    """A spec's labels, as the structure that they are made from."""
    return spec._structure


def continuous_flags(spec: ObservationSpec) -> Array:
    """A spec's ``continuous``, as an array."""
    return spec._flags


def label_axis(spec: ObservationSpec) -> int:
    """The axis that the labels name."""
    return 0 if spec.dimension_properties == CHANNELS_FIRST else len(spec.shape) - 1


def label_of(spec: ObservationSpec, element: int) -> str:
    """The label of an element of the flattened array."""
    at = np.unravel_index(element, spec.shape)[label_axis(spec)]
    return label_at(structure_of(spec), int(at))


def per_element(spec: ObservationSpec, values: ArrayLike) -> Array:
    """Spread one value per label over the flattened elements."""
    axes = [-1 if axis == label_axis(spec) else 1 for axis in range(len(spec.shape))]
    return np.broadcast_to(np.reshape(values, axes), spec.shape).flatten()


def has_shape(spec: ObservationSpec, shape: tuple[int, ...]) -> bool:
    """Whether a reading of this shape fits. One number fits whatever its axes are."""
    return shape == spec.shape or math.prod(shape) == spec.size == 1


def is_image(spec: ObservationSpec) -> bool:
    """Whether the array has two spatial axes and a channel axis."""
    return spec.dimension_properties in (CHANNELS_LAST, CHANNELS_FIRST)


def has_present(spec: ObservationSpec) -> bool:
    """Whether it is an entity list whose first column says which entities are there."""
    return spec.dimension_properties == ENTITIES and spec.labels[0] == PRESENT


def has_bytes(spec: ObservationSpec) -> bool:
    """Whether it is an image that runs from 0 to 255."""
    return is_image(spec) and spec.dtype == np.uint8


def with_zero(spec: ObservationSpec) -> ObservationSpec:
    """The spec, with its bounds widened to hold 0."""
    zero = spec.dtype.type(0)
    return spec.replace(
        low=np.minimum(compact(spec.low), zero), high=np.maximum(compact(spec.high), zero)
    )


def with_channels_first(spec: ObservationSpec) -> ObservationSpec:
    """The spec of a picture of height × width × channels, with its channels moved to the front."""
    low, high = (np.moveaxis(compact(bound), -1, 0) for bound in (spec.low, spec.high))
    shape = (spec.shape[2], *spec.shape[:2])
    return spec.replace(shape=shape, low=low, high=high, dimension_properties=CHANNELS_FIRST)


def has_channels_first(owner: str, source: Any, shape: tuple[int, ...], axes: str | None) -> bool:
    """Whether a picture is channels × height × width. A shape that could be either needs axes."""
    if axes or len(shape) == 2:
        return len(shape) == 3 and axes == "chw"
    if is_ambiguous_picture(shape):
        raise ValueError(
            f"{owner}: the shape {shape} of {source!r} could have its channels first or last. Pass "
            "source_axes='chw' if they come first, else source_axes='hwc'."
        )
    return _is_plainly_channels_first(shape)


def is_ambiguous_picture(shape: tuple[int, ...]) -> bool:
    """Whether neither the first nor the last of three axes is plainly that of the channels."""
    is_first_least = len(shape) == 3 and shape[2] > 4 and shape[0] < min(shape[1:])
    return is_first_least and not _is_plainly_channels_first(shape)


def _is_plainly_channels_first(shape: tuple[int, ...]) -> bool:
    return shape[0] <= 4 and min(shape[1:]) > 8


def make_spec(owner: str, factory: Any, *args: Any, **fields: Any) -> ObservationSpec:
    """Make a spec, with the sensor's name on any error."""
    try:
        spec: ObservationSpec = factory(*args, **fields)
    except (TypeError, ValueError) as error:
        raise type(error)(f"{owner}: {str(error).removeprefix('ObservationSpec: ')}") from None
    return spec

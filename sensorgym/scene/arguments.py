"""Turns the arguments of a `Scene`, its shapes and its queries into arrays and numbers."""

import warnings
from typing import Any

import numpy as np

from sensorgym._base import checks
from sensorgym._base.array_conversion import to_array, to_numpy
from sensorgym._base.arrays import Array
from sensorgym._base.warnings import SensorWarning
from sensorgym.scene.colors import Color, check_color
from sensorgym.scene.snapshot import Snapshot

_NUMPY_READY = frozenset({np.ndarray, Snapshot, float, int, bool, np.float64, np.float32})
MAX_FEATURE = 1e38  # Velocities too. The difference of two, in any axes, still fits in float32.
FEATURE_RANGE = "finite and from -1e38 to 1e38"
_REALS = frozenset({float, int, np.float64, np.float32})
_FAST_LIMIT = 1e18  # Larger integers overflow NumPy's. NaN also fails a comparison with this.


def plain_number(value: Any) -> float | None:
    """Fast path: a finite Python or NumPy number as a float, or None if it needs a full check."""
    return float(value) if type(value) in _REALS and -_FAST_LIMIT < value < _FAST_LIMIT else None


def plain_point(value: Any) -> tuple[float, float] | None:
    """Fast path like `plain_number`, for (x, y) in a tuple, a list or a 1-D array."""
    kind = type(value)
    if kind is not tuple and kind is not list:
        is_array = kind is np.ndarray or kind is Snapshot
        if not (is_array and value.shape == (2,) and value.dtype.kind in "fi"):
            return None
        value = value.tolist()
    if len(value) == 2:
        x, y = value
        if type(x) is not float or type(y) is not float:
            x, y = plain_number(x), plain_number(y)
            return None if x is None or y is None else (x, y)
        if x * x + y * y < _FAST_LIMIT:
            return x, y
    return None


def as_array(owner: str, field: str, value: Any) -> Array:
    """Convert numbers, an array of any library, or a sequence of those, to an ndarray."""
    if type(value) is np.ndarray:
        return value
    try:
        return to_array(value, f"{owner}: {field}")
    except ValueError:
        raise ValueError(
            f"{owner}: {field} must have rows of equal length, found {checks.show(value)}"
        ) from None


def matrix_shape(value: Any) -> tuple[int, ...]:
    """The shape of a numeric array that has two or more axes, or () for any other value."""
    try:
        array = to_array(value, "it")
    except (TypeError, ValueError, RuntimeError, LookupError):
        return ()
    return array.shape if array.ndim > 1 and array.dtype.kind in "biuf" else ()


def show_with_shape(value: Any) -> str:
    """Show a value for an error message, and add its shape if it has two or more axes."""
    shape = matrix_shape(value)
    return checks.show(value) + (f" of shape {shape}" if shape else "")


def scalar(owner: str, field: str, value: Any) -> Any:
    """Unwrap a 0-d array, such as one element of a tensor, to the value that it holds."""
    value = to_numpy(value, f"{owner}: {field}")
    return value[()] if isinstance(value, np.ndarray) else value


def positive(owner: str, field: str, value: Any) -> float:
    """Check that a value is a number above zero."""
    if type(value) in _REALS and 0 < value < _FAST_LIMIT:
        return float(value)
    return checks.positive(owner, field, scalar(owner, field, value))


def thickness(owner: str, value: Any) -> float:
    """Check a radius, which may be zero."""
    if type(value) in _REALS and 0 <= value < _FAST_LIMIT:
        return float(value)
    return checks.number(owner, "radius", scalar(owner, "radius", value), least=0)


def refuse_bool_angle(owner: str, angle: Any) -> None:
    """Raise for True or False as an angle, which would count as 1 or 0 radians."""
    if as_array(owner, "angle", angle).dtype == bool:
        raise TypeError(f"{owner}: angle must be in radians, found {checks.show(angle)}")


def tag_or_none(owner: str, value: Any) -> str | None:
    """Check a shape's tag."""
    if value is not None and not isinstance(value, str):
        raise TypeError(f"{owner}: tag must be a string or None, found {checks.show(value)}")
    return value


def color_or_none(owner: str, value: Any) -> Color | None:
    """Check a shape's colour. None means the default colour of its tag."""
    if value is None:
        return None
    return check_color(owner, "color", to_numpy(value, f"{owner}: color"))


def world_indices(owner: str, value: Any, count: int) -> Array:
    """Convert a mask or a list of indices that selects some of ``count`` worlds to indices."""
    given = as_array(owner, "worlds", value)
    if given.dtype.kind == "b" and given.ndim <= 1 and given.size == count:
        return np.flatnonzero(given)
    is_whole = given.dtype.kind in "iu" or (given.dtype.kind == "f" and not given.size)
    if is_whole and (not given.size or -count <= given.min() <= given.max() < count):
        return np.asarray(given.astype(np.int64) % count)
    raise ValueError(
        f"{owner}: worlds must be indices below {count}, or a mask of {count} booleans, "
        f"found {checks.show(value)}"
    )


def check_reach(owner: str, field: str, value: Any) -> float:
    """Check a sensor's range in world units. It must be such that float32 can order the hits."""
    return checks.number(owner, field, positive(owner, field, value), 1e-30, 1e30)


def broadcast(owner: str, field: str, value: Any, shape: tuple[int, ...], points: bool) -> Array:
    """Broadcast a value to a new float64 array. With ``points``, it has a last axis for x and y."""
    out = np.empty((*shape, 2) if points else shape)
    try:
        array = np.asarray(value) if type(value) in _NUMPY_READY else as_array(owner, field, value)
        if array.dtype.kind in "biuf" and (not points or array.shape[-1:] == (2,)):
            out[...] = array
            return out
        found = show_with_shape(value)
    except ValueError:
        found = f"shape {tuple(value.shape)}" if hasattr(value, "shape") else show_with_shape(value)
    raise ValueError(f"{owner}: {field} must be numbers of shape {out.shape}, found {found}")


def finite(
    owner: str, field: str, value: Any, shape: tuple[int, ...] = (), points: bool = True
) -> Array:
    """Like `broadcast`, but raises for NaN and infinity."""
    array = broadcast(owner, field, value, shape, points)
    if not np.isfinite(array).all():
        raise ValueError(f"{owner}: {field} must be finite, found {checks.show(value)}")
    return array


def add_member_axis(
    owner: str, field: str, points: Array, axes: tuple[int, ...], each: str
) -> Array:
    """Add an axis to points of shape (worlds, 2), so that they broadcast over members or rays.

    ``axes`` is (worlds, members or rays), and ``each`` names the second axis in an error. With 3
    worlds and 3 rays, shape (3, 2) could mean either, so it raises unless all points are equal.
    """
    if len(axes) != 2 or axes[0] == 1 or points.shape != (axes[0], 2):
        return points
    if axes[0] == axes[1] and (points != points[0]).any():
        raise ValueError(_ambiguity(owner, field, points, each, "may be meant for either"))
    return points[:, None]


def ray_rows(origin: Any, direction: Any, worlds: Array) -> tuple[Array, tuple[int, ...]]:
    """The rays of a `Scene.raycast` as rows of (x, y, dx, dy, world), and the result's shape.

    ``worlds`` holds the indices of the scene's worlds. It is 0-d unless the scene is a batch.
    """
    origin = as_array("raycast", "origin", origin)
    direction = as_array("raycast", "direction", direction)
    ray_axes = (worlds.size, *max(origin.shape, direction.shape, key=len)[1:-1])
    if worlds.ndim and ray_axes[-1] > 1:  # Each world has several rays.
        origin = add_member_axis("raycast", "origin", origin, ray_axes, "ray")
        direction = add_member_axis("raycast", "direction", direction, ray_axes, "ray")
    axes = np.broadcast_shapes(origin.shape[:-1], direction.shape[:-1]) or worlds.shape
    if worlds.ndim and axes[0] != worlds.size:
        raise ValueError(
            f"raycast: the first axis must be the {worlds.size} worlds, found shape {axes}"
        )
    starts = finite("raycast", "origin", origin, axes).reshape(-1, 2)
    rays = np.empty((len(starts), 5))
    rays[:, :2], rays[:, 4] = starts, np.repeat(worlds, len(starts) // worlds.size)
    rays[:, 2:4] = finite("raycast", "direction", direction, axes).reshape(-1, 2)
    return rays, axes


def warn_of_equal_axes(field: str, values: Array) -> None:
    """Warn that values assigned to a group's members may have been meant for its worlds."""
    if (values != values[0]).any():
        message = _ambiguity("Shape", field, values, "member", "is taken as one for each member")
        warnings.warn(message, SensorWarning, stacklevel=4)


def _ambiguity(owner: str, field: str, values: Array, each: str, outcome: str) -> str:
    return (
        f"{owner}: there are {len(values)} worlds and as many {each}s, so {field} of shape "
        f"{values.shape} {outcome}. Write {field}[:, None] for one for each world, or "
        f"{field}[None] for one for each {each}."
    )

"""Handles on the shapes of a scene."""

import math
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from sensorgym import _checks
from sensorgym._kernels import Array, kernel
from sensorgym.scene import queries
from sensorgym.scene.broadphase import loosen
from sensorgym.scene.geometry import Geometry
from sensorgym.scene.tables import ACTIVE, ANGLE, COS, SIN, TAG, Tables, X


@kernel
def _gather(pose: Array, worlds: Array, shapes: Array, field: int, out: Array) -> None:
    for i in range(len(shapes)):
        for j in range(out.shape[1]):
            out[i, j] = pose[worlds[i], field + j, shapes[i]]


@kernel
def _scatter(t: Tables, worlds: Array, shapes: Array, field: int, values: Array) -> bool:
    """Set a field; or, if a value is not finite, change nothing and return False."""
    for value in values.flat:
        if not math.isfinite(value):
            return False
    for i in range(len(shapes)):
        world, shape = worlds[i], shapes[i]
        if field == X:
            if (
                t.pose[world, X, shape] != values[i, 0]
                or t.pose[world, X + 1, shape] != values[i, 1]
            ):
                loosen(t, shape)
            t.pose[world, X + 1, shape] = values[i, 1]
        elif field == ANGLE:
            t.pose[world, COS, shape] = math.cos(values[i, 0])
            t.pose[world, SIN, shape] = math.sin(values[i, 0])
        t.pose[world, field, shape] = values[i, 0]
    return True


def broadcast(owner: str, field: str, value: Any, shape: tuple[int, ...], points: bool) -> Array:
    """Numbers, or points, as a fresh float64 array of this shape (and a last axis for points)."""
    out = np.empty((*shape, 2) if points else shape)
    try:
        array = np.asarray(value)
        if array.dtype.kind in "biuf" and (not points or array.shape[-1:] == (2,)):
            out[...] = array
            return out
        found = _checks.show(value)
    except ValueError:
        found = f"shape {value.shape}" if isinstance(value, np.ndarray) else _checks.show(value)
    raise ValueError(f"{owner}: {field} must be numbers of shape {out.shape}, found {found}")


class Shape:
    """A handle on a shape of a `Scene`, or on an array of shapes.

    A handle from ``Scene(worlds=n)`` has an axis for the worlds, and one from `Scene.group` has
    an axis for its members after that. Index a handle as you would an array to move only some:
    ``food[eaten].position = points``. Getters give read-only copies, and assignment broadcasts.
    """

    __slots__ = ("_axes", "_geometry", "_shapes", "_worlds")

    def __init__(self, geometry: Geometry, worlds: ArrayLike, shapes: ArrayLike) -> None:
        self._geometry = geometry
        self._axes = np.shape(shapes)
        self._worlds, self._shapes = np.ravel(worlds), np.ravel(shapes)

    def __getitem__(self, index: Any) -> "Shape":
        worlds, shapes = self._worlds.reshape(self._axes), self._shapes.reshape(self._axes)
        return Shape(self._geometry, worlds[index], shapes[index])

    def __eq__(self, other: object) -> bool:
        """Whether both handles are on the same shapes, in whichever worlds."""
        return (
            isinstance(other, Shape)
            and other._geometry is self._geometry
            and set(other._shapes.tolist()) == set(self._shapes.tolist())
        )

    def __hash__(self) -> int:
        return hash(frozenset(self._shapes.tolist()))

    def __repr__(self) -> str:
        return f"Shape(tag={self.tag!r})"

    @property
    def tag(self) -> str | None:
        """The shape's tag; for an array of shapes, the tag that they share, else None."""
        numbers = np.unique(self._geometry.t.meta[self._shapes, TAG])
        return list(self._geometry.tags)[numbers[0]] if len(numbers) == 1 else None

    @property
    def position(self) -> Any:
        """The centre, as (x, y). A polygon's centre is that of its area."""
        return self._get(X, np.float64, 2)

    @position.setter
    def position(self, value: Any) -> None:
        self._set(X, "position", value)

    @property
    def angle(self) -> Any:
        """The turn about the centre, in radians from +x toward +y."""
        return self._get(ANGLE, np.float64)

    @angle.setter
    def angle(self, value: Any) -> None:
        self._set(ANGLE, "angle", value)

    @property
    def active(self) -> Any:
        """Whether the shape is in the scene. No query sees an inactive shape."""
        return self._get(ACTIVE, np.bool_)

    @active.setter
    def active(self, value: Any) -> None:
        self._set(ACTIVE, "active", value)

    def distance(self, point: ArrayLike) -> Any:
        """How far a point is from the shape: 0 inside it, and infinity if it is inactive."""
        points = broadcast("Shape.distance", "point", point, self._axes, True).reshape(-1, 2)
        if not np.isfinite(points).all():
            raise ValueError(f"Shape.distance: point must be finite, found {_checks.show(point)}")
        out = np.empty(len(points))
        queries.distances(self._geometry.t, self._worlds, self._shapes, points, out)
        return out.reshape(self._axes) if self._axes else out.item()

    def _get(self, field: int, dtype: type, *tail: int) -> Any:
        values = np.empty((len(self._shapes), *(tail or (1,))))
        _gather(self._geometry.t.pose, self._worlds, self._shapes, field, values)
        out: Array = values.reshape(self._axes + tail).astype(dtype, copy=False)
        out.flags.writeable = False
        return out if out.ndim else out.item()

    def _set(self, field: int, name: str, value: Any) -> None:
        values = broadcast("Shape", name, value, self._axes, field == X)
        flat = values.reshape(-1, 2 if field == X else 1)
        if not _scatter(self._geometry.t, self._worlds, self._shapes, field, flat):
            bad = np.isfinite(flat).all(axis=1).argmin()
            where = f" in world {self._worlds[bad]}" if len(self._geometry.t.pose) > 1 else ""
            raise ValueError(f"{self!r}: {name} must be finite, found {flat[bad].tolist()}{where}")

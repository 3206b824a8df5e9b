"""`Shape`, the handle through which a user reads and changes the shapes of a `Scene`."""

from typing import Any, overload

import numpy as np
from numpy.typing import ArrayLike

from sensorgym._base import checks
from sensorgym._base.arrays import Array
from sensorgym.scene._geometry.queries.direct_queries import find_overlaps, measure_distances
from sensorgym.scene._geometry.storage.poses import move_one, turn_one
from sensorgym.scene._geometry.storage.store import VELOCITY
from sensorgym.scene._geometry.storage.tables import (
    ACTIVE,
    ANGLE,
    BOX,
    CIRCLE,
    COLOR,
    HALF_X,
    HALF_Y,
    KIND,
    RADIUS,
    SEGMENT,
    X,
    Y,
)
from sensorgym.scene.arguments import (
    FEATURE_RANGE,
    MAX_FEATURE,
    add_member_axis,
    as_array,
    color_or_none,
    finite,
    plain_number,
    plain_point,
    refuse_bool_angle,
    tag_or_none,
    world_indices,
)
from sensorgym.scene.colors import unpack
from sensorgym.scene.handles import Handle
from sensorgym.scene.snapshot import snapshot

_KINDS = ("circle", "segment", "box", "polygon", "bitmap")
_RESERVED = {"velocity": "velocity", "relative_velocity": "velocity", "heading": "angle"}


class Shape(Handle):
    """A handle on a shape of a `Scene`, or on an array of shapes.

    A handle from ``Scene(worlds=n)`` has an axis for the worlds, and one from `Scene.group` has
    an axis for its members after that. Index a handle as you would an array to move only some:
    ``food[eaten].position = points``. Getters give read-only copies, and assignment broadcasts.

    A name as the index is a feature, which sensors read with ``features=``: ``rock["hp"] = 3``.
    It is 0 until it is set.
    """

    __slots__ = ()

    @overload
    def __getitem__(self, index: str) -> Any: ...  # type: ignore[overload-overlap, unused-ignore]
    @overload
    def __getitem__(self, index: object) -> "Shape": ...
    def __getitem__(self, index: object) -> Any:
        if not isinstance(index, str):
            return self._indexed(index)
        return self._get_feature(self._store.columns.get(self._feature_name(index)))

    def __setitem__(self, name: str, value: Any) -> None:
        field = f"feature {self._feature_name(name)!r}"
        shapes, rows = self._numbers(), self._rows(field, value)
        self._require(field, FEATURE_RANGE, rows, abs(rows) <= MAX_FEATURE)
        self._store.set_features(self._worlds, shapes, self._store.column(name), rows[:, 0])

    @property
    def tag(self) -> str | None:
        """The tag, in all worlds; for an array of shapes, the tag that they share, else None."""
        return self._tag()

    @tag.setter
    def tag(self, value: str | None) -> None:
        self._store.set_tag(self._in_all_worlds("a tag"), tag_or_none("Shape", value))

    @property
    def color(self) -> Any:
        """The colour, in all worlds, as (red, green, blue); None for shapes that differ in it.

        Set it as in the ``add_`` methods. With None it follows the tag again.
        """
        color = self._common_value(COLOR)
        return None if color is None else unpack(color)

    @color.setter
    def color(self, value: Any) -> None:
        self._store.set_color(self._in_all_worlds("a color"), color_or_none("Shape", value))

    @property
    def position(self) -> Any:
        """The centre, as (x, y). A polygon's centre is that of its area."""
        removals, world, shape = self._single
        if removals == self._store.removals and not self._axes:
            return snapshot(self._store.t.pose[world, X : Y + 1, shape].copy())
        return self._get(X, np.float64, 2)

    @position.setter
    def position(self, value: Any) -> None:
        removals, world, shape = self._single
        if removals == self._store.removals and (point := plain_point(value)):
            move_one(self._store.t, world, shape, point[0], point[1])
        else:
            self._set(X, "position", self._rows("position", value, True))

    @property
    def angle(self) -> Any:
        """The rotation around the centre, in radians from +x toward +y."""
        removals, world, shape = self._single
        if removals == self._store.removals and not self._axes:
            return self._store.t.pose.item(world, ANGLE, shape)
        return self._get(ANGLE, np.float64)

    @angle.setter
    def angle(self, value: Any) -> None:
        removals, world, shape = self._single
        if removals == self._store.removals and (angle := plain_number(value)) is not None:
            turn_one(self._store.t, world, shape, angle)
        else:
            refuse_bool_angle("Shape", value)
            self._set(ANGLE, "angle", self._rows("angle", value))

    @property
    def active(self) -> Any:
        """Whether the shape is in the scene. No query sees an inactive shape."""
        return self._get(ACTIVE, np.bool_)

    @active.setter
    def active(self, value: Any) -> None:
        self._set(ACTIVE, "active", self._rows("active", value))

    @property
    def velocity(self) -> Any:
        """The velocity that sensors report, as (x, y). It moves nothing."""
        return self._get_feature(VELOCITY, 2)

    @velocity.setter
    def velocity(self, value: Any) -> None:
        rows = self._rows("velocity", value, True)
        self._require("velocity", FEATURE_RANGE, rows, abs(rows) <= MAX_FEATURE)
        self._store.set_features(self._worlds, self._numbers(), VELOCITY, rows)

    @property
    def radius(self) -> Any:
        """The radius of a circle, or of a segment's round ends."""
        sizes = self._store.size_of(self._worlds, self._of_kinds("radius", CIRCLE, SEGMENT))
        return snapshot(sizes[:, RADIUS].reshape(self._axes))

    @radius.setter
    def radius(self, value: Any) -> None:
        shapes, rows = self._of_kinds("radius", CIRCLE, SEGMENT), self._rows("radius", value)
        self._require("radius", "finite and at least 0", rows, np.isfinite(rows) & (rows >= 0))
        self._store.resize(self._worlds, shapes, RADIUS, rows)

    @property
    def size(self) -> Any:
        """The full width and height of a box."""
        sizes = self._store.size_of(self._worlds, self._of_kinds("size", BOX, BOX))
        return snapshot(2 * sizes[:, HALF_X : HALF_Y + 1].reshape(*self._axes, 2))

    @size.setter
    def size(self, value: Any) -> None:
        shapes, rows = self._of_kinds("size", BOX, BOX), self._rows("size", value, True)
        self._require("size", "finite and above 0", rows, np.isfinite(rows) & (rows > 0))
        self._store.resize(self._worlds, shapes, HALF_X, rows / 2)

    def distance(self, point: ArrayLike) -> Any:
        """How far a point is from the shape: 0 inside it, and infinity if it is inactive.

        A group in a batch takes a point for each world, such as ``me.position``, or for each
        member. If the worlds are as many as the members, say which with ``point[:, None]`` or
        ``point[None]``.
        """
        if len(self._axes) == 2 and len(self._store.t.pose) > 1:
            point = as_array("Shape.distance", "point", point)
            point = add_member_axis("Shape.distance", "point", point, self._axes, "member")
        points = finite("Shape.distance", "point", point, self._axes).reshape(-1, 2)
        out = measure_distances(self._store, self._worlds, self._numbers(), points)
        return out.reshape(self._axes) if self._axes else out.item()

    def overlaps(self, other: "Shape") -> Any:
        """Whether the shape touches another, or shares a part with it. Inactive shapes never do.

        Handles broadcast as arrays do, and shapes are paired within each world. So
        ``ship.overlaps(rocks)`` has an answer for each rock, in a batch too.
        """
        if not (isinstance(other, Shape) and other._store is self._store):
            raise ValueError(
                f"Shape.overlaps: expected a shape of the same scene, found {checks.show(other)}"
            )
        worlds, mine, theirs = self._pair_with(other)
        out = find_overlaps(self._store, worlds.flatten(), mine.flatten(), theirs.flatten())
        return out.reshape(worlds.shape) if worlds.ndim else out.item()

    def remove(self) -> None:
        """Take the shapes out of the scene for good, in all worlds. Their handles then raise.

        An observer stops being one, so that another shape can take its place.
        """
        self._store.remove(self._in_all_worlds("remove()").tolist())

    def spawn(self, worlds: ArrayLike | None = None) -> "Shape":
        """Activate one member of a group in each of some worlds, and return a handle on those.

        It takes the first inactive member, or in a full world the one spawned longest ago. The
        member's velocity and features are 0 again. Its pose and size are as they were.

        Args:
            worlds: A mask, or indices, of which each spawns one member. By default, all worlds.
        """
        store, axes = self._store, self._axes
        count = len(store.t.pose)
        is_group = axes[:-1] == (count,) or len(axes) == count == 1
        if not (
            is_group and axes[-1] and (np.arange(count) == self._worlds.reshape(count, -1).T).all()
        ):
            raise ValueError(
                "Shape.spawn: expected a group that has members, on all worlds, as from "
                f"scene.group(shapes), found a handle of shape {axes}"
            )
        every = np.arange(count).reshape(axes[:-1])
        where = every if worlds is None else world_indices("Shape.spawn", worlds, count)
        places = store.spawn(self._numbers().reshape(count, -1), where.ravel())
        return Shape(
            store, where, self._serials.reshape(count, -1)[where, places.reshape(where.shape)]
        )

    def _get(self, field: int, dtype: type, *tail: int) -> Any:
        values = self._store.get(self._worlds, self._numbers(), field, 2 if tail else 1)
        return snapshot(values.reshape(self._axes + tail).astype(dtype, copy=False))

    def _set(self, field: int, name: str, rows: Array) -> None:
        if not self._store.set(self._worlds, self._numbers(), field, rows):
            self._refuse(name, "finite", rows, np.isfinite(rows))

    def _get_feature(self, columns: int | slice | None, *tail: int) -> Any:
        shapes = self._numbers()
        if columns is None:
            return snapshot(np.zeros(self._axes))
        values = self._store.grown_features()[self._worlds, shapes, columns]
        return snapshot(values.reshape(self._axes + tail))

    def _feature_name(self, name: Any) -> str:
        if not (isinstance(name, str) and name):
            raise TypeError(
                f"{self!r}: a feature's name must be text, found {checks.show(name)}. To change "
                "some of the shapes, set their attribute: group[index].position = points."
            )
        if name in _RESERVED:
            raise ValueError(
                f"{self!r}: sensors take {name!r} from the attribute {_RESERVED[name]}, so it "
                "cannot be a feature's name"
            )
        return name

    def _of_kinds(self, name: str, first: int, last: int) -> Array:
        """The shapes' numbers. Raises unless their kinds are all from ``first`` to ``last``."""
        shapes = self._numbers()
        kinds = self._store.t.meta[shapes, KIND]
        others = kinds[(kinds < first) | (kinds > last)]
        if len(others):
            wanted = " or a ".join(_KINDS[first : last + 1])
            raise ValueError(f"{self!r}: only a {wanted} has a {name}, found a {_KINDS[others[0]]}")
        return shapes

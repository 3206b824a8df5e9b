"""`Handle`, the base of `Shape`: a reference to an array of shapes, each in one world."""

from typing import Any, NoReturn, Self

import numpy as np

from sensorgym._base.array_conversion import to_numpy
from sensorgym._base.arrays import Array
from sensorgym.scene._geometry.storage.editable_store import EditableStore
from sensorgym.scene._geometry.storage.tables import TAG
from sensorgym.scene.arguments import as_array, broadcast, warn_of_equal_axes

_ONLY_WORLD = np.zeros(1, np.int64)


class Handle:
    """Indexes and compares handles, looks up their shapes, and checks values assigned to them.

    A handle stores serials, which never change. The shapes' numbers in the store's tables do change
    after removals, so it caches them and looks them up again when needed.
    """

    __slots__ = ("_axes", "_ids", "_removals", "_shapes", "_single", "_store", "_worlds")

    def __init__(self, store: EditableStore, worlds: Array, serials: Array) -> None:
        self._store = store
        self._axes = serials.shape
        self._worlds = worlds.ravel()
        self._ids: Array | int = serials.ravel()
        # The cached numbers, and the store's count of removals when they were looked up.
        self._shapes, self._removals = self._serials, 0
        # Fast path for one shape in one world: (that count, the world, the shape's number).
        self._single = (-1, 0, 0)

    @classmethod
    def _on_one_shape(cls, store: EditableStore, serial: int, number: int) -> Self:
        """A handle on one shape of a scene that is not a batch. It is quicker than ``__init__``."""
        self = cls.__new__(cls)
        self._store, self._axes, self._worlds = store, (), _ONLY_WORLD
        self._ids, self._removals, self._single = serial, -1, (store.removals, 0, number)
        return self

    @property
    def _serials(self) -> Array:
        if isinstance(self._ids, int):  # Most handles on one shape never need the array.
            self._ids = np.array([self._ids])
        return self._ids

    def __eq__(self, other: object) -> bool:
        """Whether both handles refer to the same shapes. The worlds are not compared."""
        return (
            isinstance(other, Handle)
            and other._store is self._store
            and set(other._serials.tolist()) == set(self._serials.tolist())
        )

    def __hash__(self) -> int:
        return hash(frozenset(self._serials.tolist()))

    def __repr__(self) -> str:
        return f"Shape(tag={self._tag()!r})" if self._refresh() else "Shape(removed)"

    def _indexed(self, index: Any) -> Self:
        if isinstance(index, tuple):
            index = tuple(to_numpy(part, "Shape: an index") for part in index)
        else:
            index = to_numpy(index, "Shape: an index")
        worlds, serials = self._worlds.reshape(self._axes), self._serials.reshape(self._axes)
        return type(self)(self._store, worlds[index], serials[index])

    def _refresh(self) -> bool:
        """Update the cached numbers. Returns False if one of the shapes was removed."""
        if self._removals != self._store.removals:
            shapes = self._store.find(self._serials)
            if shapes is None:
                return False
            self._shapes, self._removals = shapes, self._store.removals
        return True

    def _numbers(self) -> Array:
        """The shapes' current numbers in the store. Raises if one of them was removed."""
        if self._removals != self._store.removals and not self._refresh():
            if len(np.unique(self._serials)) == 1:
                raise ValueError("Shape: this shape was removed from its scene")
            raise ValueError(
                "Shape: a member of this group was removed from its scene. Make a new group of "
                "the others, or set active to False for a shape that will come back."
            )
        if len(self._shapes) == 1:
            self._single = self._removals, self._worlds.item(), self._shapes.item()
        return self._shapes

    def _in_all_worlds(self, action: str) -> Array:
        """The shapes' numbers without repeats. Raises unless the handle covers all worlds."""
        numbers, world_count = self._numbers(), len(self._store.t.pose)
        if len(numbers) == world_count == 1:
            return numbers
        shapes = np.unique(numbers)
        if len(np.unique(numbers * world_count + self._worlds)) < len(shapes) * world_count:
            raise ValueError(
                f"{self!r}: {action} holds for all {world_count} worlds, found a handle on only "
                "some. To show a shape in some worlds, set active."
            )
        return shapes

    def _common_value(self, column: int) -> int | None:
        """The value that all the shapes have in a column of ``meta``, or None if they differ."""
        values = np.unique(self._store.t.meta[self._numbers(), column])
        return int(values[0]) if len(values) == 1 else None

    def _tag(self) -> str | None:
        return self._store.names[self._common_value(TAG) or 0]

    def _rows(self, name: str, value: Any, pairs: bool = False) -> Array:
        """Broadcast an assigned value to one row for each shape."""
        values = broadcast("Shape", name, value, self._axes, pairs)
        if len(self._axes) == 2 and self._axes[0] == self._axes[1] and len(self._store.t.pose) > 1:
            given = as_array("Shape", name, value)
            if given.shape == values.shape[1:]:
                warn_of_equal_axes(name, given)
        return values.reshape(-1, 2 if pairs else 1)

    def _require(self, name: str, rule: str, rows: Array, is_valid: Array) -> None:
        if not is_valid.all():
            self._refuse(name, rule, rows, is_valid)

    def _refuse(self, name: str, rule: str, rows: Array, is_valid: Array) -> NoReturn:
        bad = is_valid.all(axis=1).argmin()
        where = f" in world {self._worlds[bad]}" if len(self._store.t.pose) > 1 else ""
        raise ValueError(f"{self!r}: {name} must be {rule}, found {rows[bad].tolist()}{where}")

    def _pair_with(self, other: "Handle") -> tuple[Array, Array, Array]:
        """Broadcast two handles so that each pair is in one world: (worlds, numbers, numbers)."""
        ndim = max(len(self._axes), len(other._axes))
        for leading in (0, 1):  # First as NumPy does, then with the worlds kept as the first axis.
            mine, theirs = (
                (*axes[:leading], *[1] * (ndim - len(axes)), *axes[leading:])
                for axes in (self._axes, other._axes)
            )
            if all(a == b or 1 in (a, b) for a, b in zip(mine, theirs, strict=True)):
                worlds, others = self._worlds.reshape(mine), other._worlds.reshape(theirs)
                if (worlds == others).all():
                    numbers = self._numbers().reshape(mine), other._numbers().reshape(theirs)
                    worlds, first, second = np.broadcast_arrays(worlds, *numbers)
                    return worlds, first, second
        raise ValueError(
            "Shape.overlaps: the handles must broadcast, with each pair in one world, found shapes "
            f"{self._axes} and {other._axes}. For every pair of two groups, write "
            "a[..., :, None].overlaps(b[..., None, :])."
        )

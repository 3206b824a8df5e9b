"""What a `Shape` points at: an array of shapes, each in a world."""

from typing import Any, NoReturn, Self

import numpy as np

from sensorgym._base.array_conversion import to_numpy
from sensorgym._base.arrays import Array
from sensorgym.scene._geometry.storage.editable_store import EditableStore
from sensorgym.scene._geometry.storage.tables import TAG
from sensorgym.scene.arguments import as_array, broadcast, warn_of_equal_axes

_ONLY_WORLD = np.zeros(1, np.int64)


class Handle:
    """Indexes and compares handles, finds their shapes, and checks the values meant for them."""

    __slots__ = ("_axes", "_ids", "_lone", "_removals", "_shapes", "_store", "_worlds")

    def __init__(self, store: EditableStore, worlds: Array, serials: Array) -> None:
        self._store = store
        self._axes = serials.shape
        self._worlds = worlds.ravel()
        self._ids: Array | int = serials.ravel()
        # The shapes' numbers, which are looked up again when the store counts more removals.
        self._shapes, self._removals = self._serials, 0
        # For a handle on one shape in one world: that count, the world and the shape's number.
        self._lone = (-1, 0, 0)

    @classmethod
    def _alone(cls, store: EditableStore, serial: int, number: int) -> Self:
        """A handle on one shape of a scene that is no batch."""
        self = cls.__new__(cls)
        self._store, self._axes, self._worlds = store, (), _ONLY_WORLD
        self._ids, self._removals, self._lone = serial, -1, (store.removals, 0, number)
        return self

    @property
    def _serials(self) -> Array:
        if isinstance(self._ids, int):  # Most handles on one shape never need it as an array.
            self._ids = np.array([self._ids])
        return self._ids

    def __eq__(self, other: object) -> bool:
        """Whether both handles are on the same shapes, in whichever worlds."""
        return (
            isinstance(other, Handle)
            and other._store is self._store
            and set(other._serials.tolist()) == set(self._serials.tolist())
        )

    def __hash__(self) -> int:
        return hash(frozenset(self._serials.tolist()))

    def __repr__(self) -> str:
        return f"Shape(tag={self._tag()!r})" if self._is_found() else "Shape(removed)"

    def _part(self, index: Any) -> Self:
        if isinstance(index, tuple):
            index = tuple(to_numpy(part, "Shape: an index") for part in index)
        else:
            index = to_numpy(index, "Shape: an index")
        worlds, serials = self._worlds.reshape(self._axes), self._serials.reshape(self._axes)
        return type(self)(self._store, worlds[index], serials[index])

    def _is_found(self) -> bool:
        """Bring the numbers up to date. Returns False if one of the shapes was removed."""
        if self._removals != self._store.removals:
            shapes = self._store.find(self._serials)
            if shapes is None:
                return False
            self._shapes, self._removals = shapes, self._store.removals
        return True

    def _numbers(self) -> Array:
        """The numbers that the store has for the shapes now."""
        if self._removals != self._store.removals and not self._is_found():
            if len(np.unique(self._serials)) == 1:
                raise ValueError("Shape: this shape was removed from its scene")
            raise ValueError(
                "Shape: a member of this group was removed from its scene. Make a new group of "
                "the others, or set active to False for a shape that will come back."
            )
        if len(self._shapes) == 1:
            self._lone = self._removals, self._worlds.item(), self._shapes.item()
        return self._shapes

    def _whole(self, action: str) -> Array:
        """Each shape's number, once. Raises unless the handle is on all worlds."""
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

    def _shared(self, column: int) -> int | None:
        """The value that all the shapes have in a column of ``meta``, or None."""
        values = np.unique(self._store.t.meta[self._numbers(), column])
        return int(values[0]) if len(values) == 1 else None

    def _tag(self) -> str | None:
        return self._store.names[self._shared(TAG) or 0]

    def _rows(self, name: str, value: Any, pairs: bool = False) -> Array:
        """An assigned value, with a row for each shape."""
        values = broadcast("Shape", name, value, self._axes, pairs)
        if len(self._axes) == 2 and self._axes[0] == self._axes[1] and len(self._store.t.pose) > 1:
            given = as_array("Shape", name, value)
            if given.shape == values.shape[1:]:
                warn_of_equal_axes(name, given)
        return values.reshape(-1, 2 if pairs else 1)

    def _require(self, name: str, rule: str, rows: Array, holds: Array) -> None:
        if not holds.all():
            self._refuse(name, rule, rows, holds)

    def _refuse(self, name: str, rule: str, rows: Array, holds: Array) -> NoReturn:
        bad = holds.all(axis=1).argmin()
        where = f" in world {self._worlds[bad]}" if len(self._store.t.pose) > 1 else ""
        raise ValueError(f"{self!r}: {name} must be {rule}, found {rows[bad].tolist()}{where}")

    def _paired(self, other: "Handle") -> tuple[Array, Array, Array]:
        """The worlds and the numbers of both handles, broadcast so that pairs share a world."""
        most = max(len(self._axes), len(other._axes))
        for kept in (0, 1):  # First as NumPy does, then with the worlds kept as the first axis.
            mine, theirs = (
                (*axes[:kept], *[1] * (most - len(axes)), *axes[kept:])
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

"""`EditableStore`, the store of a `Scene`, whose shapes are changed and removed one by one.

A removed shape leaves a gap, which is inactive and has no tag. Once the gaps are many, the other
shapes close up in their order. That changes their numbers, so a handle names a shape by its
*serial*, which is never used twice.
"""

from collections.abc import Mapping
from types import MappingProxyType
from typing import Any

import numpy as np

from sensorgym._base.arrays import Array
from sensorgym.scene._geometry.storage.edits import look_up, resize, spawn
from sensorgym.scene._geometry.storage.store import FEW, Store, grown
from sensorgym.scene._geometry.storage.tables import (
    ACTIVE,
    BITMAP,
    COLOR,
    COLUMNS,
    COUNT,
    KIND,
    LOOSE,
    OWNER,
    POLYGON,
    START,
    TAG,
)
from sensorgym.scene.colors import Color, pack, packed_tag_color
from sensorgym.scene.tags import TagFilter

_FEW_GAPS = 8  # Gaps are closed when they pass this many and an eighth of the numbers.


def _repacked(pool: Array, meta: Array, kind: int) -> Array:
    """The vertices or cells that these shapes use, end to end. It sets their starts to match."""
    users = np.flatnonzero(meta[:, KIND] == kind)
    lengths = meta[users, COUNT] * np.maximum(meta[users, COLUMNS], 1)
    parts = [pool[at : at + n] for at, n in zip(meta[users, START], lengths, strict=True)]
    meta[users, START] = lengths.cumsum() - lengths
    return np.concatenate([pool[:0], *parts])


class EditableStore(Store):
    """The shapes of a `Scene`.

    Attributes:
        serials: The serial of each shape, by its number, then those of the shapes to come. They
            rise.
        names: Each tag, by its number.
        removals: How often shapes were removed. While it is 0, a serial is its shape's number.
        observers: The number of each agent's shape. A change replaces the dict.
        departed: For each agent whose observer was removed, its last pose in each world.
    """

    departed: Mapping[Any, Array] = MappingProxyType({})

    def __init__(self, worlds: int, y_down: bool) -> None:
        room = FEW if worlds == 1 else 8
        super().__init__(worlds, y_down, room)
        self.serials, self._is_gap = np.arange(room), np.zeros(room, np.bool_)
        self.names: list[str | None] = [None]
        self._ranks: dict[tuple[str, ...], Array] = {}
        self.removals = self._spawned = 0
        self._gaps = self._idle_vertices = self._idle_cells = 0
        self.observers: dict[Any, int] = {}
        self._born = np.zeros((worlds, 0), np.int64)  # when each shape was spawned; 0 for never

    def ranks(self, ignored: tuple[str, ...]) -> Array:
        """The slot of each tag, where equally near hits go by the names of their tags."""
        ranks = self._ranks.get(ignored)
        if ranks is None:
            by_name = tuple(sorted(tag for tag in self.tags if tag))
            ranks = self._ranks[ignored] = self.slots(TagFilter(by_name, ignored))
        return ranks

    def tag_number(self, tag: str | None) -> int:
        number = self.tags.get(tag)
        if number is None:
            self._ranks.clear()
            self.names.append(tag)
            return super().tag_number(tag)
        return number

    def add_observer(self, agent: Any, shape: int) -> None:
        """Make a shape an agent's body."""
        self.observers = self.observers | {agent: shape}

    def find(self, serials: Array) -> Array | None:
        """The numbers of these shapes, or None if one of them was removed."""
        if not self.removals:
            return serials
        numbers = np.empty(len(serials), np.int64)
        found = look_up(self.serials, self._is_gap, self.count, serials, numbers)
        return numbers if found else None

    def remove(self, shapes: list[int]) -> None:
        """Remove shapes, each listed once, from all worlds. An observer stops being one."""
        t = self.t
        for shape in shapes:
            t.pose[:, ACTIVE, shape] = t.meta[shape, TAG] = 0
            self._is_gap[shape] = True
            kind, count, columns = (t.meta.item(shape, it) for it in (KIND, COUNT, COLUMNS))
            self._idle_vertices += count if kind == POLYGON else 0
            self._idle_cells += count * columns if kind == BITMAP else 0
        if not set(shapes).isdisjoint(self.observers.values()):
            gone = {who: it for who, it in self.observers.items() if self._is_gap[it]}
            poses = {who: t.pose[:, :, it].copy() for who, it in gone.items()}
            self.departed = {**self.departed, **poses}
            self.observers = {who: it for who, it in self.observers.items() if who not in gone}
        self._gaps += len(shapes)
        self.removals += 1
        if (
            self._gaps >= _FEW_GAPS + self.count // 8
            or 2 * self._idle_cells > self._cell_count + 64 * self.count
        ):
            self._close_gaps()

    def set_tag(self, shapes: Array, tag: str | None) -> None:
        """Give shapes another tag. Those that had the colour of their old tag get the new one's."""
        meta, defaults = self.t.meta, self._default_colors(shapes)
        meta[shapes, TAG] = self.tag_number(tag)
        meta[shapes[meta[shapes, COLOR] == defaults], COLOR] = packed_tag_color(tag)

    def set_color(self, shapes: Array, color: Color | None) -> None:
        """Give shapes a colour, or with None that of their tags."""
        self.t.meta[shapes, COLOR] = pack(color) if color else self._default_colors(shapes)

    def size_of(self, worlds: Array, shapes: Array) -> Array:
        """A row like those of ``form`` for each shape in its world."""
        rows: Array = self.sizes[worlds, shapes] if len(self.sizes) else self.t.form[shapes]
        return rows

    def resize(self, worlds: Array, shapes: Array, column: int, values: Array) -> None:
        """Set a column of the size, and those after it, of each shape in its world."""
        form, world_count = self.t.form, len(self.t.pose)
        if world_count > 1 and not len(self.sizes):
            touched, which = np.unique(shapes, return_inverse=True)
            rows = np.tile(form[touched, column : column + values.shape[1]], (world_count, 1, 1))
            rows[worlds, which] = values
            if (rows != rows[0]).any():
                self.sizes = np.tile(form, (world_count, 1, 1))
        if len(self.sizes):
            resize(self.t, self.sizes, worlds, shapes, column, values)
        else:
            resize(self.t, form[None], np.zeros_like(worlds), shapes, column, values)

    def spawn(self, members: Array, worlds: Array) -> Array:
        """Activate one of the (world, member) shapes in each of these worlds, carrying nothing.

        Returns:
            The place of each among its world's members.
        """
        self._born = grown(self._born, len(self.t.form), axis=1)
        chosen = np.empty(len(worlds), np.int64)
        spawn(self.t.pose, self._born, self._spawned, members, worlds, chosen)
        self._spawned += len(worlds)
        if self.carried.size:
            self.carry(worlds, members[worlds, chosen], slice(None), 0.0)
        return chosen

    def set(self, worlds: Array, shapes: Array, field: int, values: Array) -> bool:
        is_set = super().set(worlds, shapes, field, values)
        if field == ACTIVE and is_set and self._spawned:  # Forget when a hidden one was spawned.
            gone = values[:, 0] == 0
            self._born = grown(self._born, len(self.t.form), axis=1)
            self._born[worlds[gone], shapes[gone]] = 0
        return is_set

    def _make_room(self, shapes: int) -> None:
        super()._make_room(shapes)
        self._is_gap = grown(self._is_gap, shapes)
        self._keep_serials(self.serials, self.serials[-1] + 1)
        if len(self.sizes):
            self.sizes = grown(self.sizes, shapes, axis=1)

    def _keep_serials(self, kept: Array, unused: int) -> None:
        """Give the first numbers these serials, and the rest of the room new ones."""
        self.serials = np.append(kept, unused + np.arange(len(self.t.form) - len(kept)))

    def _default_colors(self, shapes: Array) -> Array:
        names = self.names
        return np.array([packed_tag_color(names[it]) for it in self.t.meta[shapes, TAG]], np.int64)

    def _close_gaps(self) -> None:
        """Renumber the shapes in their order, and shrink every table to fit them."""
        kept, t = np.flatnonzero(~self._is_gap[: self.count]), self.t
        count, vertices, cells = len(kept), self._vertex_count, self._cell_count
        carried = self.carrying() if self.carried.size else None

        def closed(table: Array, axis: int = 0) -> Array:
            return grown(table.take(kept, axis), count + 1, axis)

        meta = closed(t.meta)
        loose = np.zeros(len(meta) + 1, np.int64)
        loose[1 : count + 1] = meta[:count, OWNER] = np.arange(count)
        meta[:count, LOOSE] = 1
        if self._idle_vertices:
            t = t._replace(vertices=_repacked(t.vertices, meta, POLYGON))
        if self._idle_cells:
            t = t._replace(cells=_repacked(t.cells, meta, BITMAP))
        self.t = t._replace(pose=closed(t.pose, 2), form=closed(t.form), meta=meta, loose=loose)
        self.clear()
        self.count = loose[0] = count
        self._vertex_count = vertices - self._idle_vertices
        self._cell_count = cells - self._idle_cells
        self._gaps = self._idle_vertices = self._idle_cells = 0
        self._is_gap = closed(self._is_gap)
        self._keep_serials(self.serials[kept], self.serials[-1] + 1)
        if carried is not None:
            self.carried = closed(carried, 1)
        if len(self.sizes):
            self.sizes = closed(self.sizes, 1)
        if self._spawned:
            self._born = closed(grown(self._born, len(t.form), axis=1), 1)
        observers = {who: int(kept.searchsorted(it)) for who, it in self.observers.items()}
        if observers != self.observers:
            self.observers = observers

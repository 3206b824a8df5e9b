"""`EditableStore`, the store of a `Scene`, whose shapes are changed and removed one by one.

A removed shape leaves a gap in the tables, which is inactive and has no tag. When there are many
gaps, the tables are compacted. That keeps the order of the shapes but changes their numbers, so a
handle refers to a shape by its *serial*, an id that is never reused.
"""

import math
from collections.abc import Mapping
from types import MappingProxyType
from typing import Any

import numpy as np

from sensorgym._base.arrays import Array
from sensorgym._jit import kernel
from sensorgym.scene._geometry.storage.broadphase import unindex
from sensorgym.scene._geometry.storage.store import MAX_SCANNED, Store, grown
from sensorgym.scene._geometry.storage.tables import (
    ACTIVE,
    BITMAP,
    BOUND,
    CIRCLE,
    COLOR,
    COLUMNS,
    COUNT,
    HALF_X,
    HALF_Y,
    KIND,
    OWNER,
    POLYGON,
    RADIUS,
    START,
    TAG,
    UNINDEXED,
    Tables,
)
from sensorgym.scene.colors import Color, pack, packed_tag_color
from sensorgym.scene.tags import TagFilter

_MIN_GAPS = 8  # The tables are compacted when the gaps reach this many plus an eighth of all.


@kernel
def _find_numbers(serials: Array, is_gap: Array, count: int, wanted: Array, numbers: Array) -> bool:
    """Find the number of each wanted serial. Returns False if one of them was removed."""
    for i in range(len(wanted)):
        number = np.searchsorted(serials[:count], wanted[i])
        if number == count or serials[number] != wanted[i] or is_gap[number]:
            return False
        numbers[i] = number
    return True


@kernel
def _resize(
    t: Tables, sizes: Array, worlds: Array, shapes: Array, column: int, values: Array
) -> None:
    """Write to ``sizes``, and copy each changed shape's largest size to ``extents``."""
    changed = np.zeros(len(t.extents), np.bool_)
    for i in range(len(shapes)):
        size = sizes[worlds[i], shapes[i]]
        for j in range(values.shape[1]):
            changed[shapes[i]] |= size[column + j] != values[i, j]
            size[column + j] = values[i, j]
        size[BOUND] = math.hypot(size[HALF_X], size[HALF_Y]) + size[RADIUS]
    for shape in shapes:
        if changed[shape]:
            changed[shape], largest = False, 0
            for world in range(len(sizes)):
                if sizes[world, shape, BOUND] > sizes[largest, shape, BOUND]:
                    largest = world
            for j in range(BOUND + 1):
                t.extents[shape, j] = sizes[largest, shape, j]
            unindex(t, shape)


@kernel
def _spawn(
    pose: Array, times: Array, clock: int, members: Array, worlds: Array, chosen: Array
) -> None:
    """In each world, activate the first inactive member, or else the one spawned longest ago.

    ``members`` is (world, member). ``chosen`` gets the index of the activated member.
    """
    for i in range(len(worlds)):
        world, best = worlds[i], 0
        group = members[world]
        for member in range(len(group)):
            if not pose[world, ACTIVE, group[member]]:
                best = member
                break
            if times[world, group[member]] < times[world, group[best]]:
                best = member
        pose[world, ACTIVE, group[best]], times[world, group[best]] = 1, clock + 1 + i
        chosen[i] = best


def _repacked(pool: Array, meta: Array, kind: int) -> Array:
    """Keep only the vertices or cells that shapes still use, and update their START columns."""
    users = np.flatnonzero(meta[:, KIND] == kind)
    lengths = meta[users, COUNT] * np.maximum(meta[users, COLUMNS], 1)
    parts = [pool[at : at + n] for at, n in zip(meta[users, START], lengths, strict=True)]
    meta[users, START] = lengths.cumsum() - lengths
    return np.concatenate([pool[:0], *parts])


class EditableStore(Store):
    """The shapes of a `Scene`.

    Attributes:
        serials: The serial of each shape, by its number, then those of future shapes. It is sorted.
        names: Each tag, by its number.
        removals: How often shapes were removed. While it is 0, serials equal numbers.
        observers: The number of each agent's shape. Any change makes a new dict.
        departed: For each agent whose observer was removed, its last pose in each world.
    """

    last_observer_poses: Mapping[Any, Array] = MappingProxyType({})

    def __init__(self, worlds: int, y_down: bool) -> None:
        capacity = MAX_SCANNED if worlds == 1 else 8
        super().__init__(worlds, y_down, capacity)
        self.serials, self._is_gap = np.arange(capacity), np.zeros(capacity, np.bool_)
        self.names: list[str | None] = [None]
        self._slots_by_name: dict[tuple[str, ...], Array] = {}
        self.removals = self._spawn_count = 0
        self._gaps = self._unused_vertices = self._unused_cells = 0
        self.observers: dict[Any, int] = {}
        self._spawn_times = np.zeros((worlds, 0), np.int64)  # (world, shape); 0 for never

    def slots_by_name(self, ignored: tuple[str, ...]) -> Array:
        """Like `slots`, with all tags listed alphabetically, so that names break ties."""
        slots = self._slots_by_name.get(ignored)
        if slots is None:
            by_name = tuple(sorted(tag for tag in self.tags if tag))
            slots = self._slots_by_name[ignored] = self.slots(TagFilter(by_name, ignored))
        return slots

    def tag_number(self, tag: str | None) -> int:
        number = self.tags.get(tag)
        if number is None:
            self._slots_by_name.clear()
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
        found = _find_numbers(self.serials, self._is_gap, self.count, serials, numbers)
        return numbers if found else None

    def remove(self, shapes: list[int]) -> None:
        """Remove shapes, each listed once, from all worlds. An observer stops being one."""
        t = self.t
        for shape in shapes:
            t.pose[:, ACTIVE, shape] = t.meta[shape, TAG] = 0
            self._is_gap[shape] = True
            kind, count, columns = (t.meta.item(shape, it) for it in (KIND, COUNT, COLUMNS))
            self._unused_vertices += count if kind == POLYGON else 0
            self._unused_cells += count * columns if kind == BITMAP else 0
        if not set(shapes).isdisjoint(self.observers.values()):
            gone = {agent: it for agent, it in self.observers.items() if self._is_gap[it]}
            poses = {agent: t.pose[:, :, it].copy() for agent, it in gone.items()}
            self.last_observer_poses = {**self.last_observer_poses, **poses}
            self.observers = {key: it for key, it in self.observers.items() if key not in gone}
        self._gaps += len(shapes)
        self.removals += 1
        if (
            self._gaps >= _MIN_GAPS + self.count // 8
            or 2 * self._unused_cells > self._cell_count + 64 * self.count
        ):
            self._compact()

    def set_tag(self, shapes: Array, tag: str | None) -> None:
        """Give shapes another tag. Those that had the colour of their old tag get the new one's."""
        meta, defaults = self.t.meta, self._default_colors(shapes)
        meta[shapes, TAG] = self.tag_number(tag)
        meta[shapes[meta[shapes, COLOR] == defaults], COLOR] = packed_tag_color(tag)

    def set_color(self, shapes: Array, color: Color | None) -> None:
        """Give shapes a colour, or with None that of their tags."""
        self.t.meta[shapes, COLOR] = pack(color) if color else self._default_colors(shapes)

    def size_of(self, worlds: Array, shapes: Array) -> Array:
        """The row of ``extents`` that each shape has in its world."""
        rows: Array = self.sizes[worlds, shapes] if len(self.sizes) else self.t.extents[shapes]
        return rows

    def resize(self, worlds: Array, shapes: Array, column: int, values: Array) -> None:
        """Write ``values`` to each shape's size in its world, from ``column`` of ``extents`` on."""
        extents, world_count = self.t.extents, len(self.t.pose)
        if self.is_circles_and_lines and (self.t.meta[shapes, KIND] != CIRCLE).any():
            self.is_circles_and_lines = False
        if world_count > 1 and not len(self.sizes):
            touched, which = np.unique(shapes, return_inverse=True)
            rows = np.tile(extents[touched, column : column + values.shape[1]], (world_count, 1, 1))
            rows[worlds, which] = values
            if (rows != rows[0]).any():
                self.sizes = np.tile(extents, (world_count, 1, 1))
        if len(self.sizes):
            _resize(self.t, self.sizes, worlds, shapes, column, values)
        else:
            _resize(self.t, extents[None], np.zeros_like(worlds), shapes, column, values)

    def spawn(self, members: Array, worlds: Array) -> Array:
        """Activate one of the (world, member) shapes in each world, and zero its features.

        Returns:
            For each of ``worlds``, the index of the member that was activated.
        """
        self._spawn_times = grown(self._spawn_times, len(self.t.extents), axis=1)
        chosen = np.empty(len(worlds), np.int64)
        _spawn(self.t.pose, self._spawn_times, self._spawn_count, members, worlds, chosen)
        self._spawn_count += len(worlds)
        if self.feature_values.size:
            self.set_features(worlds, members[worlds, chosen], slice(None), 0.0)
        return chosen

    def set(self, worlds: Array, shapes: Array, field: int, values: Array) -> bool:
        is_set = super().set(worlds, shapes, field, values)
        if field == ACTIVE and is_set and self._spawn_count:  # Clear the spawn times.
            gone = values[:, 0] == 0
            self._spawn_times = grown(self._spawn_times, len(self.t.extents), axis=1)
            self._spawn_times[worlds[gone], shapes[gone]] = 0
        return is_set

    def _grow(self, shapes: int) -> None:
        super()._grow(shapes)
        self._is_gap = grown(self._is_gap, shapes)
        self._extend_serials(self.serials, self.serials[-1] + 1)
        if len(self.sizes):
            self.sizes = grown(self.sizes, shapes, axis=1)

    def _extend_serials(self, kept: Array, unused: int) -> None:
        """Keep these serials for the first shapes, and number the rest from ``unused`` on."""
        self.serials = np.append(kept, unused + np.arange(len(self.t.extents) - len(kept)))

    def _default_colors(self, shapes: Array) -> Array:
        names = self.names
        return np.array([packed_tag_color(names[it]) for it in self.t.meta[shapes, TAG]], np.int64)

    def _compact(self) -> None:
        """Remove the gaps from every table. The shapes keep their order, but get new numbers."""
        kept, t = np.flatnonzero(~self._is_gap[: self.count]), self.t
        count, vertices, cells = len(kept), self._vertex_count, self._cell_count
        feature_values = self.grown_features() if self.feature_values.size else None

        def compacted(table: Array, axis: int = 0) -> Array:
            return grown(table.take(kept, axis), count + 1, axis)

        meta = compacted(t.meta)
        unindexed = np.zeros(len(meta) + 1, np.int64)
        unindexed[1 : count + 1] = meta[:count, OWNER] = np.arange(count)
        meta[:count, UNINDEXED] = 1
        if self._unused_vertices:
            t = t._replace(vertices=_repacked(t.vertices, meta, POLYGON))
        if self._unused_cells:
            t = t._replace(cells=_repacked(t.cells, meta, BITMAP))
        pose, extents = compacted(t.pose, 2), compacted(t.extents)
        self.t = t._replace(pose=pose, extents=extents, meta=meta, unindexed=unindexed)
        self.clear()
        self.count = unindexed[0] = count
        self._vertex_count = vertices - self._unused_vertices
        self._cell_count = cells - self._unused_cells
        self._gaps = self._unused_vertices = self._unused_cells = 0
        self._is_gap = compacted(self._is_gap)
        self._extend_serials(self.serials[kept], self.serials[-1] + 1)
        if feature_values is not None:
            self.feature_values = compacted(feature_values, 1)
        if len(self.sizes):
            self.sizes = compacted(self.sizes, 1)
        if self._spawn_count:
            self._spawn_times = compacted(grown(self._spawn_times, len(t.extents), axis=1), 1)
        observers = {agent: int(kept.searchsorted(it)) for agent, it in self.observers.items()}
        if observers != self.observers:
            self.observers = observers

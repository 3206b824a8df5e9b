"""`EntityMask`: which elements of a reading belong to which entity."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np

from sensorgym._base.arrays import Array
from sensorgym._jit import kernel


@dataclass(frozen=True, eq=False)
class EntityMask:
    """Says which entity each element of a flattened reading belongs to.

    An entity is absent when all its elements are zero. The mask lets modifiers keep it so, even
    after its list has been joined with other sensors into one vector.

    Attributes:
        entity: For each element, the number of its entity, or −1 if it belongs to none.
        is_flag: For each element, whether it is its entity's ``present`` flag.
    """

    entity: Array
    is_flag: Array

    @classmethod
    def of_list(cls, entities: int, columns: int, has_flags: bool) -> Self:
        """The mask of a list with a row for each entity. Its flags are in the first column."""
        is_flag = np.tile((np.arange(columns) == 0) & has_flags, entities)
        return cls(np.arange(entities).repeat(columns), is_flag)

    @classmethod
    def joined(cls, parts: Sequence["EntityMask | None"], sizes: Sequence[int]) -> Self | None:
        """The mask of readings that are laid end to end, or None if they have no entities."""
        if not any(parts):
            return None
        entity, is_flag, start = np.full(sum(sizes), -1), np.zeros(sum(sizes), bool), 0
        for part, size in zip(parts, sizes, strict=True):
            if part:
                place, first = slice(start, start + size), entity.max() + 1
                entity[place] = np.where(part.entity < 0, -1, part.entity + first)
                is_flag[place] = part.is_flag
            start += size
        return cls(entity, is_flag)

    def take(self, elements: Array) -> Self:
        """The mask of a reading that has only these elements."""
        return type(self)(self.entity[elements], self.is_flag[elements])

    def flag_elements(self) -> Array:
        """For each element, the index of its entity's flag, or its own if there is no such flag."""
        flags = np.full(self.entity.max() + 2, -1)  # The last is for the entity −1.
        flags[self.entity[self.is_flag]] = np.flatnonzero(self.is_flag)
        return np.where(flags[self.entity] < 0, np.arange(len(self.entity)), flags[self.entity])

    def present(self, readings: Array) -> Array:
        """For each element of each row, False if it belongs to an entity that is absent."""
        present = np.empty(readings.shape, bool)
        _mark_present(readings.reshape(len(readings), -1), self.entity, present.reshape(-1))
        return present


@kernel
def _mark_present(readings: Array, entity: Array, present: Array) -> None:
    size = len(entity)
    is_there = np.empty(entity.max() + 2, np.bool_)  # The last is for the entity −1.
    for row in range(len(readings)):
        is_there[:] = False
        is_there[-1] = True
        for i in range(size):
            is_there[entity[i]] |= readings[row, i] != 0
        for i in range(size):
            present[row * size + i] = is_there[entity[i]]

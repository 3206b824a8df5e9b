"""Gives each entity a fixed row of a list: ordered by tag, then as the user listed them."""

from typing import Any

import numpy as np

from sensorgym._base.arrays import Array
from sensorgym._jit import helper, kernel
from sensorgym.scene._geometry.queries.bitmaps import clearance_at
from sensorgym.scene._geometry.storage.mirror import ONE_ENTITY
from sensorgym.scene._geometry.storage.tables import (
    ACTIVE,
    BITMAP,
    COLUMNS,
    COUNT,
    KIND,
    OWNER,
    TAG,
    Tables,
)
from sensorgym.scene.tags import UNLISTED

_NO_ENTITY = -1


@helper
def has_cells(t: Tables, world: int, shape: int) -> bool:
    """Whether a shape is a bitmap in which each solid cell counts as an entity."""
    return bool(t.meta[shape, KIND] == BITMAP and t.pose[world, ACTIVE, shape] != ONE_ENTITY)


@helper
def entity_key(shape: int, cell: int) -> int:
    """One number that identifies an entity: its shape, and its cell if it `has_cells`, else 0."""
    return shape << 32 | cell


@helper
def find_rank(ranks: Array, key: int, last: int) -> int:
    """An entity's row, or -1. The search starts at ``last``, as the row is usually near it."""
    for step in range(len(ranks)):
        at = last + step - (len(ranks) if last + step >= len(ranks) else 0)
        if ranks[at] == key:
            return at
    return -1


@helper
def _append(t: Tables, world: int, shape: int, ranks: Array, count: int) -> int:
    if not has_cells(t, world, shape):
        ranks[count] = entity_key(shape, 0)
        return count + 1
    columns = t.meta[shape, COLUMNS]
    for line in range(t.meta[shape, COUNT]):
        column = 0
        while column < columns and count < len(ranks):
            free = clearance_at(t, shape, column, line)
            if free == 0:
                ranks[count] = entity_key(shape, line * columns + column)
                count += 1
            column += max(free, 1)
    return count


@kernel
def rank_entities(
    start: int,
    stop: int,
    tables: tuple[Any, ...],
    shapes: Array,
    slots: Array,
    observers: Array,
    see_self: bool,
    ranks: Array,
) -> None:
    """Fill ``ranks``, which is (row, entity), with the keys of ``shapes``, active or not."""
    t, listed = Tables(*tables), 0
    for slot in slots:
        listed = max(listed, slot + 1 if slot < UNLISTED else 0)
    ordered, total = np.empty(len(shapes), np.int64), 0
    for slot in range(listed):
        for shape in shapes:
            if slots[t.meta[shape, TAG]] == slot:
                ordered[total] = shape
                total += 1
    for row in range(start, stop):
        count = 0
        for shape in ordered[:total]:
            if count == ranks.shape[1]:
                break
            if see_self or t.meta[shape, OWNER] != observers[row, 1]:
                count = _append(t, observers[row, 0], shape, ranks[row], count)
        ranks[row, count:] = _NO_ENTITY

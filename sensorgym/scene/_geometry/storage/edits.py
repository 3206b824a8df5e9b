"""Kernels that find, resize and spawn the shapes of a `EditableStore`."""

import math

import numpy as np

from sensorgym._base.arrays import Array
from sensorgym._numba import kernel
from sensorgym.scene._geometry.storage.broadphase import loosen
from sensorgym.scene._geometry.storage.tables import ACTIVE, BOUND, HALF_X, HALF_Y, RADIUS, Tables


@kernel
def look_up(serials: Array, is_gap: Array, count: int, wanted: Array, numbers: Array) -> bool:
    """Find the number of each wanted serial. Returns False if one of them was removed."""
    for i in range(len(wanted)):
        number = np.searchsorted(serials[:count], wanted[i])
        if number == count or serials[number] != wanted[i] or is_gap[number]:
            return False
        numbers[i] = number
    return True


@kernel
def resize(
    t: Tables, sizes: Array, worlds: Array, shapes: Array, column: int, values: Array
) -> None:
    """Set columns of ``sizes``, and give ``form`` each shape's row that has the largest bound."""
    changed = np.zeros(len(t.form), np.bool_)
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
                t.form[shape, j] = sizes[largest, shape, j]
            loosen(t, shape)


@kernel
def spawn(
    pose: Array, born: Array, clock: int, members: Array, worlds: Array, chosen: Array
) -> None:
    """In each world, activate the first inactive member, or else the one that was born first.

    ``members`` is (world, member). ``chosen`` gets the member's place in it.
    """
    for i in range(len(worlds)):
        world, best = worlds[i], 0
        own = members[world]
        for place in range(len(own)):
            if not pose[world, ACTIVE, own[place]]:
                best = place
                break
            if born[world, own[place]] < born[world, own[best]]:
                best = place
        pose[world, ACTIVE, own[best]], born[world, own[best]] = 1, clock + 1 + i
        chosen[i] = best

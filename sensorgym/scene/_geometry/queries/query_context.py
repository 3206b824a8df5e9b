"""What every query kernel begins with: its arguments, and where each row looks from.

A kernel is called as ``kernel(start, stop, packed, ...)`` for a range of rows. It calls
`open_query` once, then `eye_of` and `find_candidates` for each row.

A *candidate* is a shape of the tables ``q.t``. Those may be scratch tables that hold one row's
surroundings (see `temporary_shapes`), so only `shape_of` says which of the store's shapes it is.
"""

import math
from typing import Any, NamedTuple, TypeAlias

import numpy as np

from sensorgym._base.arrays import Array, Index
from sensorgym._jit import allocator, borrowed, helper
from sensorgym.scene._geometry.queries.temporary_shapes import (
    Extras,
    ScratchTables,
    collect_candidates,
    make_scratch,
    pack_extras,
)
from sensorgym.scene._geometry.storage.bounds import Edges, period_of
from sensorgym.scene._geometry.storage.store import MAX_SCANNED, Store
from sensorgym.scene._geometry.storage.tables import (
    BITMAP,
    COS,
    KIND,
    OUTSIDE,
    OWNER,
    SIN,
    TAG,
    Tables,
    X,
    Y,
    private_to,
)
from sensorgym.scene.hits import NO_SHAPE
from sensorgym.scene.tags import MISSED, TagFilter

MountPoint: TypeAlias = tuple[float, float, bool]
"""How far ahead and left of its observer a sensor sits, and whether it turns with it."""

_TIE = 2.0**-30  # of a period


class Query(NamedTuple):
    """The arguments that all queries share."""

    t: Tables  # the shapes to test: `real`, or temporary copies near one row's observer
    slots: Array  # of each tag number
    observers: Array  # for each row, its world and its observer's shape
    mirror: float
    see_self: bool
    mount: MountPoint
    found: Array  # room for the candidates of one row
    origins: Array  # with `t` and `found`, these two make the `ScratchTables`
    pending: Array
    real: Tables  # the shapes as the store holds them
    extras: Extras


class Eye(NamedTuple):
    """Where one row looks from, and its directions ahead and left, in the world."""

    world: int  # in the tables of the candidates
    hidden: int  # the observer whose shapes are left out, or `private_to` it if it sees them
    x: float
    y: float
    cos: float
    sin: float
    left_x: float
    left_y: float
    body_x: float  # where the observer is, which differs from x and y by the mount
    body_y: float
    real_world: int
    body: int


def pack_query(
    store: Store, rows: int, tags: TagFilter, observers: Array, point: MountPoint
) -> tuple[Any, ...]:
    """The argument ``packed`` of a kernel that queries a store for so many rows."""
    tables = store.ready(rows) if store.count > MAX_SCANNED else store.t
    seen = (store.slots(tags), observers, store.mirror, tags.see_self)
    return tuple(tables), *seen, point, pack_extras(store)


@allocator
def open_query(packed: tuple[Any, ...], reach: float) -> Query:
    """Unpack the fields of `Query`, which come in a plain tuple because numba takes that faster.

    ``reach`` is the most that the kernel will pass to `find_candidates`.
    """
    # Each copy of a tuple of arrays lengthens the compiling, so the parts are given no names. In
    # order, they are the tables, slots, observers, mirror, see_self, mount and extras.
    p = borrowed(packed)
    real = Tables(*p[0])
    s = make_scratch(real, p[6], reach)
    return Query(s.t, p[1], p[2], p[3], p[4], p[5], s.found, s.origins, s.pending, real, p[6])


@helper
def eye_of(q: Query, row: int, screen_up: bool) -> Eye:
    """A row's eye. One that does not turn looks along +x, or up the screen with ``screen_up``."""
    world, body, (ahead, left, rotate) = q.observers[row, 0], q.observers[row, 1], q.mount
    cos, sin = (0.0, q.mirror) if screen_up else (1.0, 0.0)
    if rotate:
        cos, sin = q.real.pose[world, COS, body], q.real.pose[world, SIN, body]
    left_x, left_y = -sin * q.mirror, cos * q.mirror
    body_x, body_y = q.real.pose[world, X, body], q.real.pose[world, Y, body]
    x, y = body_x + ahead * cos + left * left_x, body_y + ahead * sin + left * left_y
    seen_world = world if q.extras is None else 0
    hidden = private_to(body) if q.see_self else body
    return Eye(seen_world, hidden, x, y, cos, sin, left_x, left_y, body_x, body_y, world, body)


@helper
def find_candidates(q: Query, eye: Eye, reach: float) -> int:
    """List in ``q.found`` the shapes that may lie within reach of an eye, and return how many."""
    scratch = ScratchTables(q.t, q.found, q.origins, q.pending)
    return collect_candidates(
        q.real, q.extras, scratch, q.slots, eye.real_world, eye.hidden, eye.x, eye.y, reach
    )


@helper
def starts_in_own_body(meta: Array, eye: Eye, shape: Index, hit: float) -> bool:
    """Whether a ray's hit is on a shape of its own body in which it starts. That does not count."""
    return bool(hit <= 0 and (meta[shape, OWNER] == eye.body or meta[shape, OWNER] == eye.hidden))


@helper
def slot_of(meta: Array, slots: Array, shape: Index) -> int:
    """The slot of a candidate's tag, or MISSED for NO_SHAPE."""
    slot = slots[np.uint64(meta[np.uint64(max(shape, 0)), TAG])]
    return MISSED if shape == NO_SHAPE else slot


@helper
def shape_of(q: Query, candidate: Index) -> int:
    """The number that hit tables give a candidate: its shape's, or OUTSIDE. NO_SHAPE stays."""
    number = int(np.int64(candidate))
    return number if q.extras is None or number == NO_SHAPE else int(q.origins[number])


@helper
def is_entity(q: Query, candidate: Index) -> bool:
    """Whether a list of things may hold a candidate. The outside is no thing."""
    return bool(q.t.meta[candidate, OWNER] != OUTSIDE)


@helper
def _period(extras: Extras) -> tuple[float, float]:
    if extras is None:
        return 0.0, 0.0
    return period_of(Edges(*extras[1]))


@helper
def is_nearest_copy(q: Query, dx: float, dy: float) -> bool:
    """Whether a point at this offset from the eye, in the world's axes, is its own nearest copy.

    Of two copies that are equally near, it is the one toward +x or +y, however the rounding fell.
    """
    width, height = _period(q.extras)
    if not width:
        return True
    return -0.5 < dx / width - _TIE <= 0.5 and -0.5 < dy / height - _TIE <= 0.5


@helper
def listing_reach(packed: tuple[Any, ...], reach: float) -> float:
    """As much of a reach as is needed to find the nearest copy of everything within it."""
    width, height = _period(packed[-1])
    return min(reach, 0.501 * math.hypot(width, height)) if width else reach


@helper
def may_hide(t: Tables, other: Index, candidate: Index) -> bool:
    """Whether ``other`` blocks lines of sight to a candidate. Only a bitmap hides itself."""
    if t.meta[candidate, OWNER] == OUTSIDE:
        return bool(t.meta[other, OWNER] != OUTSIDE)
    return bool(other != candidate or t.meta[candidate, KIND] == BITMAP)

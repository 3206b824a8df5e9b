"""Holds a copy of another engine's world, so that the same kernels serve every sensor.

A copy is written from *pieces*: float64 rows of kind, x, y, half x, half y and radius, which mean
what they do in the tables. A piece of kind `NOTHING` keeps a place and is not seen.
"""

import math
from collections.abc import Iterable
from typing import Any, NamedTuple

import numpy as np

from sensorgym._base.arrays import Array
from sensorgym._numba import helper, kernel
from sensorgym.scene._geometry.storage.broadphase import loosen
from sensorgym.scene._geometry.storage.store import Store
from sensorgym.scene._geometry.storage.tables import (
    ACTIVE,
    ANGLE,
    BOUND,
    CIRCLE,
    COLOR,
    COLUMNS,
    COS,
    COUNT,
    HALF_X,
    HALF_Y,
    KIND,
    LOOSE,
    OWNER,
    RADIUS,
    SIN,
    START,
    TAG,
    X,
    Y,
)
from sensorgym.scene.colors import pack, tag_color

NOTHING = -1
EYE = 0  # The shape that carries the observer's pose. It is never seen.
WHOLE = 2  # As ACTIVE, it marks a bitmap that is one entity, as a sprite's mask is.
Piece = tuple[float, float, float, float, float, float]


class _Slim(NamedTuple):
    """The tables that pieces are written to. Kernels take them one by one, which is quicker."""

    pose: Array
    form: Array
    meta: Array
    loose: Array


def as_pieces(rows: Any) -> Array:
    """A list of pieces as an array."""
    return np.array(rows, np.float64).reshape(-1, 6)


@helper
def _put(t: _Slim, shape: int, piece: Piece, cos: float, sin: float) -> None:
    """Give a shape the kind, place and size of a piece."""
    kind, x, y, half_x, half_y, radius = piece
    bound = math.sqrt(half_x * half_x + half_y * half_y) + radius
    if t.pose[0, X, shape] != x or t.pose[0, Y, shape] != y or t.form[shape, BOUND] != bound:
        loosen(t, shape)  # type: ignore[arg-type]
    t.pose[0, X, shape], t.pose[0, Y, shape] = x, y
    t.pose[0, COS, shape], t.pose[0, SIN, shape], t.pose[0, ANGLE, shape] = cos, sin, 0.0
    t.pose[0, ACTIVE, shape], t.meta[shape, KIND] = kind != NOTHING, max(kind, CIRCLE)
    t.form[shape, HALF_X], t.form[shape, HALF_Y] = half_x, half_y
    t.form[shape, RADIUS], t.form[shape, BOUND] = radius, bound


@helper
def _put_eye(t: _Slim, x: float, y: float, angle: float) -> None:
    """Place the observer."""
    t.pose[0, X, EYE], t.pose[0, Y, EYE], t.pose[0, ANGLE, EYE] = x, y, angle
    t.pose[0, COS, EYE], t.pose[0, SIN, EYE] = math.cos(angle), math.sin(angle)


@helper
def _covering(t: _Slim) -> int:
    """A shape that has its centre on the eye and is not the observer's own, or else 0.

    A shape that follows the observer has moved, so it is among the loose ones.
    """
    x, y = t.pose[0, X, EYE], t.pose[0, Y, EYE]
    for i in range(t.loose[0]):
        shape = np.uint64(t.loose[i + 1])
        apart = abs(t.pose[0, X, shape] - x) + abs(t.pose[0, Y, shape] - y)
        is_centred = apart < 1e-4 * t.form[shape, BOUND]  # A copy may be in float32.
        if is_centred and t.pose[0, ACTIVE, shape] and t.meta[shape, OWNER] != EYE:
            return int(t.loose[i + 1])
    return 0


@kernel
def _write_headed(
    pose: Array,
    form: Array,
    meta: Array,
    loose: Array,
    start: int,
    pieces: Array,
    angles: Array,
    turned: bool,
) -> None:
    t = _Slim(pose, form, meta, loose)
    for i in range(len(pieces)):
        p, turn = pieces[i], angles[i] if turned else 0.0
        _put(t, start + i, (p[0], p[1], p[2], p[3], p[4], p[5]), math.cos(turn), math.sin(turn))
        pose[0, ANGLE, start + i] = angles[i]


@kernel
def _write_upright(
    pose: Array, form: Array, meta: Array, loose: Array, start: int, pieces: Array
) -> None:
    t = _Slim(pose, form, meta, loose)
    for i in range(len(pieces)):
        p = pieces[i]
        _put(t, start + i, (p[0], p[1], p[2], p[3], p[4], p[5]), 1.0, 0.0)


@kernel
def _write_carried(
    pose: Array,
    form: Array,
    meta: Array,
    loose: Array,
    pieces: Array,
    carriers: Array,
    poses: Array,
    observer: int,
) -> tuple[int, int]:
    t = _Slim(pose, form, meta, loose)
    for i in range(len(pieces) + 1):
        body = carriers[i] if i < len(pieces) else observer
        if not math.isfinite(poses[body, 0] + poses[body, 1] + poses[body, 2]):
            return body, 0
    _put_eye(t, poses[observer, 0], poses[observer, 1], poses[observer, 2])
    for i in range(len(pieces)):
        p, at = pieces[i], poses[carriers[i]]
        cos, sin = math.cos(at[2]), math.sin(at[2])
        x, y = at[0] + p[1] * cos - p[2] * sin, at[1] + p[1] * sin + p[2] * cos
        _put(t, 1 + i, (p[0], x, y, p[3], p[4], p[5]), cos, sin)
    return -1, _covering(t)


@kernel
def _write_observer(
    pose: Array,
    form: Array,
    meta: Array,
    loose: Array,
    shape: int,
    shown: bool,
    angle: float,
    kind: float,
    x: float,
    y: float,
    half_x: float,
    half_y: float,
    radius: float,
) -> int:
    t = _Slim(pose, form, meta, loose)
    _put(t, shape, (kind if shown else NOTHING, x, y, half_x, half_y, radius), 1.0, 0.0)
    _put_eye(t, x, y, angle)
    return _covering(t)


class Mirror(Store):
    """One row's copy of another engine's world. Shape 0 is `EYE`, and the pieces follow it."""

    def __init__(self, y_down: bool, tags: Iterable[str]) -> None:
        super().__init__(1, y_down)
        for tag in tags:
            self.tag_number(tag)
        self._colors = np.array([pack(tag_color(tag)) for tag in self.tags])
        self.lay_out(np.zeros(0, np.int64))

    @property
    def heading(self) -> float:
        """The angle that the observer was last given."""
        return float(self.t.pose[0, ANGLE, EYE])

    @property
    def position(self) -> tuple[float, float]:
        """The x and y that the observer was last given."""
        return self.t.pose.item(0, X, EYE), self.t.pose.item(0, Y, EYE)

    def lay_out(self, tags: Array, **tables: Any) -> None:
        """Start again, with one piece for each of these tag numbers.

        Args:
            tables: New ``cells`` for the bitmaps, or ``vertices`` for the polygons.
        """
        self.clear()
        count = self.count = 1 + len(tags)
        if count > len(self.t.form):
            room = (count + count // 2 + 7) & -8  # Kernels read poses eight at a time.
            tables |= {"pose": np.zeros((1, 6, room)), "form": np.zeros((room, 4))}
            tables |= {"meta": np.zeros((room, 8), np.int64), "loose": np.zeros(room + 1, np.int64)}
        t = self.t = self.t._replace(**tables)
        self._slim = _Slim(t.pose, t.form, t.meta, t.loose)
        t.loose[0] = count
        t.loose[1 : count + 1] = t.meta[:count, OWNER] = np.arange(count)
        t.meta[:count, LOOSE] = 1
        t.meta[1:count, TAG], t.meta[1:count, COLOR] = tags, self._colors[tags]
        # Where things come and go at every step, a broad phase would never pay for itself.
        self._wasted = -16 * count

    def rows_reading(self, mode: Array) -> int:
        return 1

    def set_spans(self, spans: Array, start: int = 1) -> None:
        """Say, for each shape from ``start`` on, where its vertices start and how many they are."""
        self.t.meta[start : start + len(spans), [START, COUNT]] = spans

    def set_bitmap(self, shape: int, start: int, rows: int, columns: int) -> None:
        """Say where a bitmap's cells start, and how many rows and columns they make."""
        self.t.meta[shape, START : COLUMNS + 1] = start, rows, columns

    def set_own(self, shapes: Any, own: bool = True) -> None:
        """Make shapes a part of the observer's own body, or separate them from it again."""
        self.t.meta[shapes, OWNER] = EYE if own else shapes

    def write_upright(self, start: int, pieces: Array) -> None:
        """Write pieces that are not turned, to the shapes from ``start`` on."""
        _write_upright(*self._slim, start, pieces)

    def write_headed(self, start: int, pieces: Array, angles: Array, turned: bool) -> None:
        """Write pieces that have headings. Unless ``turned``, only their ANGLE shows that."""
        _write_headed(*self._slim, start, pieces, angles, turned)

    def write_vertices(self, start: int, vertices: Array) -> None:
        """Replace the polygons' vertices from ``start`` on."""
        self.t.vertices[start : start + len(vertices)] = vertices

    def mark_whole(self, shapes: slice) -> None:
        """Make each of these bitmaps, which were just written, one entity."""
        self.t.pose[0, ACTIVE, shapes] *= WHOLE

    def tag_of(self, shape: int) -> str | None:
        """The tag of a shape."""
        return list(self.tags)[int(self.t.meta[shape, TAG])]

    def write_observer(self, body: Piece, angle: float, shown: bool) -> int:
        """Put the eye at the centre of ``body``, and make that the last shape if it is shown.

        Returns:
            Another shape that sits exactly on the eye, or 0 if none does.
        """
        return _write_observer(*self._slim, self.count - 1, shown, angle, *body)

    def write_carried(
        self, pieces: Array, carriers: Array, poses: Array, observer: int
    ) -> tuple[int, int]:
        """Write every piece from its place on a body, and put the eye on the body ``observer``.

        Args:
            carriers: The body of each piece.
            poses: The x, y and angle of each body.

        Returns:
            A body whose pose is not finite, in which case nothing was written, or else -1; and
            another shape that sits exactly on the eye, or else 0.
        """
        return _write_carried(*self._slim, pieces, carriers, poses, observer)

"""A copy of another engine's world in `Geometry`, so that the same kernels serve every sensor.

A copy is written from *pieces*: float64 rows of kind, x, y, half x, half y and radius, which mean
what they do in the tables. A piece of kind `NOTHING` keeps a place and is not seen.
"""

import math
from abc import abstractmethod
from collections.abc import Iterable
from typing import Any, NamedTuple

import numpy as np

from sensorgym._feed import RESET, Feed
from sensorgym._kernels import Array, helper, kernel
from sensorgym.scene.adapters.inputs import Inputs
from sensorgym.scene.broadphase import loosen
from sensorgym.scene.colors import pack, tag_color
from sensorgym.scene.geometry import Geometry
from sensorgym.scene.tables import (
    ACTIVE,
    ANGLE,
    BOUND,
    CIRCLE,
    COLOR,
    COS,
    HALF_X,
    HALF_Y,
    KIND,
    LOOSE,
    OWNER,
    RADIUS,
    SIN,
    TAG,
    X,
    Y,
)
from sensorgym.scene.worlds import FlatWorld

NOTHING = -1
EYE = 0  # The shape that carries the observer's pose. It is never seen.
Piece = tuple[float, float, float, float, float, float]


class Slim(NamedTuple):
    """The tables that pieces are written to. Passed one by one, they cost a third of `Tables`."""

    pose: Array
    form: Array
    meta: Array
    loose: Array


def as_pieces(rows: Any) -> Array:
    """A list of pieces as an array."""
    return np.array(rows, np.float64).reshape(-1, 6)


@helper
def put(t: Slim, shape: int, piece: Piece, cos: float, sin: float) -> None:
    """Make a shape what a piece says."""
    kind, x, y, half_x, half_y, radius = piece
    bound = math.sqrt(half_x * half_x + half_y * half_y) + radius
    if t.pose[0, X, shape] != x or t.pose[0, Y, shape] != y or t.form[shape, BOUND] != bound:
        loosen(t, shape)  # type: ignore[arg-type]
    t.pose[0, X, shape], t.pose[0, Y, shape] = x, y
    t.pose[0, COS, shape], t.pose[0, SIN, shape] = cos, sin
    t.pose[0, ACTIVE, shape], t.meta[shape, KIND] = kind != NOTHING, max(kind, CIRCLE)
    t.form[shape, HALF_X], t.form[shape, HALF_Y] = half_x, half_y
    t.form[shape, RADIUS], t.form[shape, BOUND] = radius, bound


@helper
def put_eye(t: Slim, x: float, y: float, angle: float) -> None:
    """Place the observer."""
    t.pose[0, X, EYE], t.pose[0, Y, EYE], t.pose[0, ANGLE, EYE] = x, y, angle
    t.pose[0, COS, EYE], t.pose[0, SIN, EYE] = math.cos(angle), math.sin(angle)


@kernel
def write(pose: Array, form: Array, meta: Array, loose: Array, start: int, pieces: Array) -> None:
    """Write upright pieces to the shapes from ``start`` on."""
    t = Slim(pose, form, meta, loose)
    for i in range(len(pieces)):
        p = pieces[i]
        put(t, start + i, (p[0], p[1], p[2], p[3], p[4], p[5]), 1.0, 0.0)


@kernel
def place(t: Slim, pieces: Array, carriers: Array, poses: Array, observer: int) -> int:
    """Write pieces that are given in the frames of bodies, whose poses are (x, y, angle).

    Returns:
        -1; or, with nothing written, a body that matters and whose pose is not finite.
    """
    for i in range(len(pieces) + 1):
        body = carriers[i] if i < len(pieces) else observer
        if not math.isfinite(poses[body, 0] + poses[body, 1] + poses[body, 2]):
            return body
    put_eye(t, poses[observer, 0], poses[observer, 1], poses[observer, 2])
    for i in range(len(pieces)):
        p, pose = pieces[i], poses[carriers[i]]
        cos, sin = math.cos(pose[2]), math.sin(pose[2])
        x, y = pose[0] + p[1] * cos - p[2] * sin, pose[1] + p[1] * sin + p[2] * cos
        put(t, 1 + i, (p[0], x, y, p[3], p[4], p[5]), cos, sin)
    return -1


class Mirror(Geometry):
    """One row's copy. Shape 0 is `EYE`, and the pieces follow it."""

    def __init__(self, y_down: bool, tags: Iterable[str]) -> None:
        super().__init__(1, y_down)
        for tag in tags:
            self.tag_number(tag)
        self._colors = np.array([pack(tag_color(tag)) for tag in self.tags])
        self.lay_out(np.zeros(0, np.int64))

    def lay_out(self, tags: Array, **tables: Any) -> None:
        """Start again, with a place for each of these tag numbers; and other cells or vertices."""
        self.clear()
        count = self.count = 1 + len(tags)
        if count > len(self.t.form):
            room = (count + count // 2 + 7) & -8  # Kernels read poses eight at a time.
            tables |= {"pose": np.zeros((1, 6, room)), "form": np.zeros((room, 4))}
            tables |= {"meta": np.zeros((room, 8), np.int64), "loose": np.zeros(room + 1, np.int64)}
        t = self.t = self.t._replace(**tables)
        self.slim = Slim(t.pose, t.form, t.meta, t.loose)
        t.loose[0] = count
        t.loose[1 : count + 1] = t.meta[:count, OWNER] = np.arange(count)
        t.meta[:count, LOOSE] = 1
        t.meta[1:count, TAG], t.meta[1:count, COLOR] = tags, self._colors[tags]
        # Where things come and go at every step, a broad phase would never pay for itself.
        self._wasted = -16 * count


class MirroredWorld(FlatWorld):
    """Keeps a `Mirror` for each row.

    Attributes:
        resets: How many updates have reset a row. What is costly to compare is compared then.
        shared: What the rows of this update have read, so that they read each thing once.
        known: What each row's mirror was last made from, or None. It may hold the engine's
            objects, so a copy of the world starts without it.
    """

    def __init__(self, feed: Feed, owner: str, tags: Iterable[str], y_down: bool) -> None:
        super().__init__(feed)
        self.inputs = Inputs(feed, owner)
        self.mirrors = [Mirror(y_down, tags) for _ in range(feed.rows)]
        self.parts = [(mirror, row, row + 1) for row, mirror in enumerate(self.mirrors)]
        self.resets = 0
        self.shared: dict[Any, Any] = {}
        self.known: list[Any] = [None] * feed.rows

    def __getstate__(self) -> dict[str, Any]:
        return vars(self) | {"shared": {}, "known": [None] * len(self.known)}

    def refresh(self) -> None:
        self.resets += RESET in self.feed.mode.tobytes()
        self.inputs.batches.clear()
        self.shared.clear()
        for row in self.feed.live:
            self.copy(row)

    @abstractmethod
    def copy(self, row: int) -> None:
        """Bring a row's mirror up to date."""

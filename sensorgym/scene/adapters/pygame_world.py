"""Mirrors the world of a pygame game."""

import enum
import math
from dataclasses import dataclass, field
from itertools import accumulate
from typing import Any

import numpy as np

from sensorgym._feed import RESET, Feed
from sensorgym._kernels import Array, kernel
from sensorgym.scene.adapters.declared import Declared
from sensorgym.scene.adapters.engines import PygameScene, listed
from sensorgym.scene.adapters.inputs import GoneError, UnreadableError
from sensorgym.scene.adapters.layers import RECT_TYPES, Layer, layer_reader, radius_of
from sensorgym.scene.adapters.mirror import (
    EYE,
    NOTHING,
    Mirror,
    MirroredWorld,
    Piece,
    Slim,
    put,
    put_eye,
    write,
)
from sensorgym.scene.adapters.pictures import Bitmap, Pictures
from sensorgym.scene.adapters.plain import A_POINT, NUMBER, as_point
from sensorgym.scene.tables import ANGLE, BOX, CIRCLE, COLUMNS, OWNER, START

_BOX, _CIRCLE, _NOTHING = float(BOX), float(CIRCLE), float(NOTHING)  # as a piece holds them
_NAMES = (("right", "east"), ("down", "south"), ("left", "west"), ("up", "north"))
_DIRECTIONS = {name: turns * math.pi / 2 for turns, names in enumerate(_NAMES) for name in names}
_A_HEADING = (
    "an angle, a direction vector, or an Enum or string named up, down, left or right "
    "(or north, south, east or west)"
)


@kernel
def _put_observer(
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
) -> None:
    t = Slim(pose, form, meta, loose)
    put(t, shape, (kind if shown else NOTHING, x, y, half_x, half_y, radius), 1.0, 0.0)
    put_eye(t, x, y, angle)


@dataclass(slots=True)
class _Known:
    """What a mirror holds: the pieces of each layer from its start, then the observer's body."""

    layers: list[Any]
    layout: list[tuple[int, tuple[Bitmap, ...]]] | None = None
    starts: list[int] = field(default_factory=list)
    bitmaps: list[Bitmap] = field(default_factory=list)
    own: list[int] = field(default_factory=list)


class PygameWorld(MirroredWorld):
    """The world of a `PygameScene`."""

    def __init__(self, feed: Feed, scene: PygameScene) -> None:
        super().__init__(feed, scene._owner, scene.tags, y_down=True)
        self._scene, inputs, pictures = scene, self.inputs, Pictures()
        given = [
            (n, each) for n, all_ in enumerate(scene.tags.values(), 1) for each in listed(all_)
        ]
        self._tags = np.array([tag for tag, _ in given] + [0])
        self._readers = [layer_reader(each, inputs, pictures) for _, each in given]
        self._observer = layer_reader(scene.observer, inputs, pictures)
        self._declared = isinstance(scene.observer, Declared)
        self._heading = inputs.bind(scene.heading or 0.0)
        self._zero = _DIRECTIONS[scene.zero]
        self._turn = (1 if scene.clockwise else -1) * (1.0 if scene.radians else math.pi / 180)

    def copy(self, row: int) -> None:
        mirror, known = self.mirrors[row], self.known[row]
        if known is None:
            known = self.known[row] = _Known([None] * len(self._readers))
        source: Any = self._observer.source
        try:
            observer = self._observer.get(row)
            body, rect = self._body(observer, row)
            source = self._scene.heading
            angle = self._angle(self._heading(row), row)
            layers, resets, alone = [], self.resets, len(self.mirrors) == 1
            for reader, last in zip(self._readers, known.layers):  # noqa: B905 (strict is slow)
                source, value = reader.source, reader.get(row)
                if alone or not reader.shareable:
                    layers.append(reader.read(value, row, last, resets))
                    continue
                key = (reader, id(value))
                if key not in self.shared:
                    self.shared[key] = (reader.read(value, row, last, resets), value)
                layers.append(self.shared[key][0])
        except UnreadableError as error:
            raise self.inputs.failure(source, row, error) from None
        if layers != known.layers or known.layout is None:
            self._write(mirror, known, layers)
        own: list[int] = []
        for i, layer in enumerate(layers):
            if len(layer.things) and (found := layer.find(observer, rect)):
                own += [known.starts[i] + piece for piece in found]
        if own != known.own:
            mirror.t.meta[known.own, OWNER] = known.own
            mirror.t.meta[own, OWNER] = EYE
            known.own = own
        _put_observer(*mirror.slim, mirror.count - 1, not own, angle, *body)

    def _write(self, mirror: Mirror, known: _Known, layers: list[Layer]) -> None:
        layout = [(len(layer.pieces), layer.bitmaps) for layer in layers]
        if layout != known.layout:
            counts = [count for count, _ in layout]
            known.layout, known.starts = layout, list(accumulate(counts, initial=1))
            known.layers, known.own = [None] * len(layers), []
            bitmaps = [bitmap for layer in layers for bitmap in layer.bitmaps]
            same = bitmaps and bitmaps == known.bitmaps
            cells = mirror.t.cells if same else self._cells(bitmaps)
            mirror.lay_out(np.repeat(self._tags, [*counts, 1]), cells=cells)
            mirror.t.meta[mirror.count - 1, OWNER], known.bitmaps, first = EYE, bitmaps, 0
            for layer, end in zip(layers, known.starts[1:], strict=True):
                for shape, bitmap in enumerate(layer.bitmaps, end - len(layer.bitmaps)):
                    mirror.t.meta[shape, START : COLUMNS + 1] = first, bitmap.rows, bitmap.columns
                    first += len(bitmap.cells)
        for i, layer in enumerate(layers):
            if known.layers[i] is None or layer.pieces is not known.layers[i].pieces:
                write(*mirror.slim, known.starts[i], layer.pieces)
        known.layers = layers

    def _cells(self, bitmaps: list[Bitmap]) -> Array:
        """The bitmaps end to end. Rows with the same ones share the array."""
        if len(bitmaps) < 2:
            return bitmaps[0].cells if bitmaps else np.zeros(0, np.uint8)
        if tuple(bitmaps) not in self.shared:
            self.shared[tuple(bitmaps)] = np.concatenate([bitmap.cells for bitmap in bitmaps])
        cells: Array = self.shared[tuple(bitmaps)]
        return cells

    def _body(self, observer: Any, row: int) -> tuple[Piece, Any]:
        """The observer as a piece, and its Rect if it has one."""
        rect = observer if isinstance(observer, RECT_TYPES) else getattr(observer, "rect", None)
        if isinstance(rect, RECT_TYPES) and not self._declared:
            half_x, half_y, radius = rect.w / 2, rect.h / 2, radius_of(observer)
            x, y = rect.x + half_x, rect.y + half_y
            body = (_BOX, x, y, abs(half_x), abs(half_y), 0.0)
            if radius is not None:
                body = (_CIRCLE, x, y, 0.0, 0.0, radius)
        elif point := as_point(observer):
            body, rect = (_NOTHING, point[0], point[1], 0.0, 0.0, 0.0), None
            if self._declared:
                body = tuple(self._observer.read(observer, row, None, 0).pieces[0].tolist())
        else:
            expected = A_POINT if self._declared else f"a Rect, a sprite or {A_POINT}"
            raise UnreadableError(observer, expected, GoneError if observer is None else TypeError)
        if not math.isfinite(body[1] + body[2] + body[5]):
            raise UnreadableError(observer, "a finite position and size", ValueError)
        return body, rect

    def _angle(self, heading: Any, row: int) -> float:
        """A heading in radians from +x toward +y."""
        angle: float
        if type(heading) is np.ndarray and heading.size == 1:
            heading = heading.item()
        if type(heading) is float or (
            isinstance(heading, NUMBER) and not isinstance(heading, enum.Enum)
        ):
            angle = self._zero + self._turn * float(heading)
        elif isinstance(name := getattr(heading, "name", heading), str) and (
            name.lower() in _DIRECTIONS
        ):
            return _DIRECTIONS[name.lower()]
        elif not (vector := as_point(getattr(heading, "value", heading))):
            raise UnreadableError(heading, _A_HEADING)
        elif vector != (0, 0):
            angle = math.atan2(vector[1], vector[0])
        else:
            fresh = self.feed.mode[row] == RESET
            angle = self._zero if fresh else float(self.mirrors[row].t.pose[0, ANGLE, EYE])
        if not math.isfinite(angle):
            raise UnreadableError(heading, "a finite heading", ValueError)
        return angle

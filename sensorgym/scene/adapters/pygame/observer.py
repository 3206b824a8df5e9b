"""Reads the observer of a `PygameScene`, and says which thing it is."""

import math
from typing import Any

from sensorgym.scene._geometry.storage.mirror import NOTHING, Piece
from sensorgym.scene._geometry.storage.tables import BOX, CIRCLE
from sensorgym.scene.adapters.arguments import listed
from sensorgym.scene.adapters.env_reader import EnvReader, GoneError, Input, UnreadableError
from sensorgym.scene.adapters.pygame.layers import Layer
from sensorgym.scene.adapters.pygame.plain import A_POINT, as_point
from sensorgym.scene.adapters.pygame.rects import RECT_TYPES, radius_of
from sensorgym.scene.adapters.pygame.things import Things
from sensorgym.sources.fields import Field, is_field

_BOX, _CIRCLE, _NOTHING = float(BOX), float(CIRCLE), float(NOTHING)  # as a piece holds them


def body_of(observer: Any) -> tuple[Piece | None, Any]:
    """The piece and the Rect of an observer that has no declaration. It may lack either."""
    rect = observer if isinstance(observer, RECT_TYPES) else getattr(observer, "rect", None)
    if isinstance(rect, RECT_TYPES):
        half_x, half_y, radius = rect.w / 2, rect.h / 2, radius_of(observer)
        x, y = rect.x + half_x, rect.y + half_y
        body = (_BOX, x, y, abs(half_x), abs(half_y), 0.0)
        if radius is not None:
            body = (_CIRCLE, x, y, 0.0, 0.0, radius)
    elif point := as_point(observer):
        body, rect = (_NOTHING, point[0], point[1], 0.0, 0.0, 0.0), None
    else:
        return None, None
    if not math.isfinite(body[1] + body[2] + body[5]):
        raise UnreadableError(observer, "a finite position and size", ValueError)
    return body, rect


def eye_at(layer: Layer, piece: int) -> Piece:
    """An invisible piece that marks the centre of the given one."""
    return _NOTHING, layer.pieces.item(piece, 1), layer.pieces.item(piece, 2), 0.0, 0.0, 0.0


def only_thing(layer: Layer, value: Any) -> tuple[Any, Any]:
    """The one thing of a declared observer, and its Rect if it has one."""
    if len(layer.pieces) != 1:
        found = "None" if value is None else f"{len(layer.pieces)} things"
        kind = TypeError if len(layer.pieces) else GoneError
        raise UnreadableError(None, "one thing as the observer", kind, found)
    place = layer.details.kept[0] if layer.details and layer.details.kept else 0
    return layer.things[place], layer.rects[place] if layer.rects else None


def is_missing(observer: Any) -> bool:
    """Whether the source of the observer, or of its x or y, gave None."""
    return any(part is None for part in listed(observer))


def placeless(observer: Any, may_be_gone: bool) -> UnreadableError:
    """The error for an observer that has no place of its own, and is not among the things."""
    expected = (
        f"a Rect, a sprite or {A_POINT}, a thing that is declared under tags, or a declaration "
        "such as Circles(..., position='.pos')"
    )
    return UnreadableError(observer, expected, GoneError if may_be_gone else TypeError)


def bind_aliases(observer: Any, tagged: list[Any], env_reader: EnvReader) -> list[Input]:
    """Readers of the other objects that the observer may be known by among the tagged things.

    ``"env.me.pos"`` is known as ``env.me`` among things whose position is ``".pos"``. And
    ``Circles("env.me", 1, position=".pos")`` is known as ``env.me.pos`` among bare points.
    """
    positions = [listed(it.position) for it in tagged if isinstance(it, Things)]
    if isinstance(observer, Things) and observer.position is not None:
        if (None,) in positions and is_field(observer.position) and observer.where is None:
            field = Field(observer.position, f"{env_reader.owner}: {observer}")
            return [_PositionOf(env_reader.bind(observer.read), field)]
        return []
    paths = listed(observer.read if isinstance(observer, Things) else observer)
    holders: dict[str, None] = {}
    for fields in positions:
        if len(fields) == len(paths) and all(map(_ends_in, paths, fields)):
            heads = {path.removesuffix(end) for path, end in zip(paths, fields, strict=True)}
            holders |= dict.fromkeys(heads if len(heads) == 1 else ())
    return [env_reader.bind(holder) for holder in holders]


def _ends_in(path: Any, field: Any) -> bool:
    return isinstance(path, str) and is_field(field) and path.endswith(field)


class _PositionOf:
    def __init__(self, read: Input, field: Field) -> None:
        self._read, self._field = read, field

    def __call__(self, row: int) -> Any:
        thing = self._read(row)
        return self._field.of(thing) if self._field.resolves(thing) else None

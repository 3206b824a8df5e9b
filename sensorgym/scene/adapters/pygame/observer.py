"""Reads the observer of a `PygameScene`, and finds it among the tagged things."""

import math
from typing import Any

from pygame.sprite import GroupSingle

from sensorgym.scene._geometry.storage.mirror import NOTHING, Collider
from sensorgym.scene._geometry.storage.tables import BOX, CIRCLE
from sensorgym.scene.adapters.arguments import listed
from sensorgym.scene.adapters.env_reader import EnvReader, GoneError, Input, UnreadableError
from sensorgym.scene.adapters.pygame.declared_things import Sprites, Things
from sensorgym.scene.adapters.pygame.layers import Layer
from sensorgym.scene.adapters.pygame.plain import A_POINT, as_point
from sensorgym.scene.adapters.pygame.rects import as_box, radius_of, rect_of
from sensorgym.sources.fields import Field, is_field

_BOX, _CIRCLE, MARKER = float(BOX), float(CIRCLE), float(NOTHING)  # as a collider holds them


def body_of(observer: Any, hit_boxes: list[Field]) -> tuple[Collider | None, Any]:
    """The collider and the Rect of an observer that has no declaration. Either may be None.

    If it has one of the fields that hold the tagged sprites' hit boxes, that is its box too.
    """
    box = rect = rect_of(observer)
    for field in hit_boxes:
        if field.resolves(observer) and (own := as_box(field.of(observer))) is not None:
            box = own
            break
    if box is not None:
        half_x, half_y, radius = box.w / 2, box.h / 2, radius_of(observer) if box is rect else None
        x, y = box.x + half_x, box.y + half_y
        body = (_BOX, x, y, abs(half_x), abs(half_y), 0.0)
        if radius is not None:
            body = (_CIRCLE, x, y, 0.0, 0.0, radius)
    elif point := as_point(observer):
        body, rect = (MARKER, point[0], point[1], 0.0, 0.0, 0.0), None
    else:
        return None, None
    if not math.isfinite(body[1] + body[2] + body[5]):
        raise UnreadableError(observer, "a finite position and size", ValueError)
    return body, rect


def marker_at(layer: Layer, collider: int) -> Collider:
    """An invisible collider at the centre of one of a layer's colliders."""
    x, y = layer.colliders.item(collider, 1), layer.colliders.item(collider, 2)
    return MARKER, x, y, 0.0, 0.0, 0.0


def only_thing(layer: Layer, value: Any) -> tuple[Any, Any]:
    """The one thing of a declared observer, and its Rect if it has one."""
    if len(layer.colliders) != 1:
        found = "None" if value is None else f"{len(layer.colliders)} things"
        kind = TypeError if len(layer.colliders) else GoneError
        raise UnreadableError(None, "one thing as the observer", kind, found)
    index = layer.details.kept[0] if layer.details and layer.details.kept else 0
    return layer.things[index], layer.rects[index] if layer.rects else None


def is_missing(observer: Any) -> bool:
    """Whether the source of the observer, or of its x or y, gave None."""
    return any(it is None for it in observer) if isinstance(observer, tuple) else observer is None


def no_position_error(observer: Any, may_be_gone: bool) -> UnreadableError:
    """The error for an observer that has no position, and is not among the tagged things."""
    expected = (
        f"a Rect, a sprite or {A_POINT}, a thing that is declared under tags, or a declaration "
        "such as Circles(..., position='.pos')"
    )
    return UnreadableError(observer, expected, GoneError if may_be_gone else TypeError)


def bind_holders(observer: Any, tagged: list[Any], env_reader: EnvReader) -> list[Input]:
    """Readers of the objects of which the observer is a part, and which so are the observer too.

    If the observer is ``"env.me.pos"`` and tagged things have ``position=".pos"``, that is
    ``env.me``. So it is for ``"env.me.hitbox"``, and sprites with ``rect=".hitbox"``.
    """
    if isinstance(observer, Things) and observer.position is not None:
        return []
    parts = [listed(it.position) for it in tagged if isinstance(it, Things)]
    parts += [(it.rect,) for it in tagged if isinstance(it, Sprites) and it.rect]
    if any(getattr(it, option, None) for it in tagged for option in ("rect", "same", "other")):
        parts.append((".rect",))
    paths = listed(observer.read if isinstance(observer, Things) else observer)
    holders: dict[str, None] = {}
    for fields in parts:
        if len(fields) == len(paths) and all(map(_ends_in, paths, fields)):
            heads = {path.removesuffix(end) for path, end in zip(paths, fields, strict=True)}
            holders |= dict.fromkeys(heads if len(heads) == 1 else ())
    return [env_reader.bind(holder) for holder in holders]


def bind_own_parts(observer: Any, tagged: list[Any], env_reader: EnvReader) -> list[Input]:
    """Readers of those parts of a declared observer that may be among the tagged things.

    If it is ``Circles("env.me", 1, position=".pos")`` and tagged things are bare points, that is
    ``env.me.pos``. For ``Sprites("env.me", rect=".hitbox")`` it is ``env.me.hitbox``.
    """
    if not isinstance(observer, Things) or observer.where is not None:
        return []
    has_points = any(isinstance(it, Things) and it.position is None for it in tagged)
    paths = [observer.position if has_points else None, getattr(observer, "rect", None)]
    fields = [Field(it, f"{env_reader.owner}: {observer}") for it in paths if is_field(it)]
    return [_PartOf(env_reader.bind(observer.read), field) for field in fields]


def single(observer: Any) -> Any:
    """The sprite of a GroupSingle, which is None while that is empty. Anything else stays."""
    return observer.sprite if isinstance(observer, GroupSingle) else observer


def _ends_in(path: Any, field: Any) -> bool:
    return isinstance(path, str) and is_field(field) and path.endswith(field)


class _PartOf:
    def __init__(self, read: Input, field: Field) -> None:
        self._read, self._field = read, field

    def __call__(self, row: int) -> Any:
        thing = single(self._read(row))
        return self._field.of(thing) if self._field.resolves(thing) else None

"""Mirrors the world of a pygame game."""

from collections.abc import Collection, Mapping
from typing import Any, NamedTuple

import numpy as np

from sensorgym.scene._geometry.storage.bounds import check_bounds
from sensorgym.scene._geometry.storage.mirror import EYE, Mirror, as_pieces
from sensorgym.scene._geometry.storage.store import VELOCITY
from sensorgym.scene.adapters.arguments import is_constant, is_pair, listed
from sensorgym.scene.adapters.env_reader import GoneError, UnreadableError, converted
from sensorgym.scene.adapters.mirrored_world import MirroredWorld
from sensorgym.scene.adapters.pygame.copies import Copy
from sensorgym.scene.adapters.pygame.declared import Pixels, Segments, Tiles
from sensorgym.scene.adapters.pygame.headings import Convention
from sensorgym.scene.adapters.pygame.layers import Layer, LayerReader, Tools
from sensorgym.scene.adapters.pygame.maps import PixelsReader, SegmentsReader
from sensorgym.scene.adapters.pygame.observer import (
    bind_aliases,
    body_of,
    eye_at,
    is_missing,
    only_thing,
    placeless,
)
from sensorgym.scene.adapters.pygame.pictures import Pictures
from sensorgym.scene.adapters.pygame.plain import as_point
from sensorgym.scene.adapters.pygame.polygons import PolygonsReader
from sensorgym.scene.adapters.pygame.readers import BoxesReader, CirclesReader
from sensorgym.scene.adapters.pygame.rects import RECT_TYPES, RectsReader
from sensorgym.scene.adapters.pygame.sprites import SpritesReader
from sensorgym.scene.adapters.pygame.things import Boxes, Circles, Polygons, Sprites, Things
from sensorgym.scene.adapters.pygame.tiles import TilesReader
from sensorgym.sources.step_inputs import RESET, StepInputs

_READERS: dict[type, type[LayerReader]] = {
    Circles: CirclesReader,
    Boxes: BoxesReader,
    Polygons: PolygonsReader,
    Sprites: SpritesReader,
    Segments: SegmentsReader,
    Tiles: TilesReader,
    Pixels: PixelsReader,
}
_NO_BODY = Layer(as_pieces([]))


class Settings(NamedTuple):
    """The arguments of a `PygameScene`, apart from how it measures angles."""

    observer: Any
    tags: Mapping[str, Any]
    heading: Any
    y_down: bool
    bounds: Any
    edge: str | None
    wrap: bool


def _reader(given: Any, tools: Tools) -> LayerReader:
    return _READERS.get(type(given), RectsReader)(given, tools)


class PygameWorld(MirroredWorld):
    """A bound `PygameScene`."""

    advice = (
        "If it is the observer's own body, let the observer's path lead to that very thing, and "
        "not to a copy of it or of its position."
    )

    def __init__(
        self, inputs: StepInputs, owner: str, settings: Settings, convention: Convention
    ) -> None:
        super().__init__(inputs, owner, settings.tags, settings.y_down)
        env_reader, observer, heading = self.env_reader, settings.observer, settings.heading
        numbered = enumerate(settings.tags.values(), 1)
        given = [(tag, each) for tag, all_ in numbered for each in listed(all_)]
        tagged = [each for _, each in given]
        self._settings, self._convention, self._given = settings, convention, [*tagged, observer]
        self._things = [each for each in (observer, *tagged) if isinstance(each, Things)]
        names = [name for each in self._things for name in each.features or ()]
        for mirror in self.mirrors:
            columns = {name: mirror.column(name) for name in names}
            if is_constant(settings.bounds):
                mirror.set_bounds(check_bounds(owner, *settings[-3:]))
        self._pictures = Pictures()
        tools = Tools(env_reader, self._pictures, convention, columns)
        self._readers = [_reader(each, tools) for each in tagged]
        self._observer, self._declared = _reader(observer, tools), isinstance(observer, Things)
        # A declared observer is a last layer, which is empty while its thing is a tagged one.
        self._tags = np.array([tag for tag, _ in given] + [0] * (1 + self._declared))
        self._aliases = bind_aliases(observer, tagged, env_reader)
        self._heading = None if heading is None else env_reader.bind(heading)
        self._bounds = None if is_constant(settings.bounds) else env_reader.bind(settings.bounds)
        self._moving = any(each.velocity is not None for each in self._things)
        self._turning = heading is None and any(each.angle is not None for each in self._things)
        self._observer_moves = False

    def features(self) -> Collection[str]:
        known = set(super().features())
        tagged = self._things[self._declared :]
        if all(each.angle is None for each in tagged):
            known.discard("heading")
        if all(each.velocity is None for each in tagged):
            known.discard("velocity")
        if not self._observer_moves:
            known.discard("relative_velocity")
        return known

    def lacking(self) -> Mapping[str, str]:
        lacking = dict(super().lacking())
        if self._heading is None and not self._turning:
            lacking["orientation"] = "heading=, or angle= in the observer's declaration"
        if not self._moving:
            lacking["velocity"] = "a declared observer, such as Circles(..., velocity='.vel')"
        return lacking

    def read_env(self) -> None:
        self._pictures.update += 1
        super().read_env()

    def copy(self, row: int) -> None:
        mirror, known = self.mirrors[row], self.known[row]
        if known is None:
            known = self.known[row] = Copy([None] * len(self._readers))
        source: Any = self._observer.source
        try:
            thing, body = self._observer.get(row), None
            if self._declared:
                known.observer = self._observer.read(thing, row, known.observer)
                thing, rect = only_thing(known.observer, thing)
            else:
                body, rect = body_of(thing)
                if body is None and is_missing(thing):  # Its heading may be gone with it.
                    raise placeless(thing, True)
            angle: float | None = self._convention.zero
            if self._heading is not None:
                source = self._settings.heading
                angle = self._convention.angle(self._heading(row))
            if angle is None:
                angle = self._convention.zero if self.inputs.mode[row] == RESET else mirror.heading
            layers: list[Layer] = []
            found: list[tuple[int, int]] = []  # each layer and piece that is the observer
            for reader, last in zip(self._readers, known.layers):  # noqa: B905 (strict is slow)
                source = reader.source
                if reader.is_static and last is not None and self.inputs.mode[row] != RESET:
                    layer = last
                elif self.inputs.rows == 1 or not reader.shareable:
                    layer = reader.read(reader.get(row), row, last)
                else:
                    layer = self._shared_layer(reader, row, last)
                if len(layer.things):
                    pieces = layer.find(thing, rect)
                    for alias in self._aliases:
                        pieces = pieces or layer.find(alias(row), None)
                    for piece in pieces:
                        found.append((len(layers), piece))
                layers.append(layer)
            if self._bounds is not None:
                source = self._settings.bounds
                self._copy_bounds(mirror, known, self._bounds(row), row)
            source = self._observer.source
            if self._declared:
                layers.append(_NO_BODY if found else known.observer)
                found = found or [(len(layers) - 1, 0)]
                body = eye_at(known.observer, 0)
            elif body is None:
                if not found:
                    raise placeless(thing, any(it.position is not None for it in self._things))
                body = eye_at(layers[found[0][0]], found[0][1])
        except UnreadableError as error:
            raise self.env_reader.failure(source, row, error) from None
        if layers != known.layers or known.layout is None:
            known.write(mirror, layers, self._tags, self.shared)
        own = [known.starts[i] + piece for i, piece in found] if found else found
        if own != known.own:
            mirror.set_own(known.own, False)
            mirror.set_own(own)
            known.own = own
        if self._moving or self._turning:
            followed = self._follow(row, known, found)
            angle = angle if followed is None else followed
        if shape := mirror.write_observer(body, angle, not own):
            self.covered[row] = shape

    def _shared_layer(self, reader: LayerReader, row: int, last: Layer | None) -> Layer:
        """The layer of a source, which is read once for all rows that get the same object."""
        value = reader.get(row)
        key = (reader, id(value))
        layer: Layer
        if key in self.shared:
            layer = self.shared[key][0]
            layer.index()
        else:
            layer = reader.read(value, row, last)
            self.shared[key] = (layer, value)
        return layer

    def _follow(self, row: int, known: Copy, found: list[tuple[int, int]]) -> float | None:
        """Give the eye the velocity of the observer's thing, and return its angle if it has one.

        The observer's own declaration comes first, then those of the tags that it is under.
        """
        places = [(i, known.layers[i].details, piece) for i, piece in found]
        if known.observer is not None:
            places.insert(0, (-1, known.observer.details, 0))
        velocity = angle = None
        for i, details, piece in reversed(places):
            if details and self._given[i].velocity is not None:
                velocity, self._observer_moves = details.carried[piece, VELOCITY], True
            if details and details.angles is not None and self._turning:
                angle = details.angles.item(piece)
        if self._moving:
            self.mirrors[row].carry(0, EYE, VELOCITY, 0.0 if velocity is None else velocity)
        if self.wanted_of_body and self.inputs.mode[row] == RESET:
            self._check_followed(row, "velocity", "velocity", velocity is None)
            self._check_followed(row, "orientation", "angle", angle is None and self._turning)
        had = known.followed
        is_read = "relative_velocity" in self.wanted_features or "velocity" in self.wanted_of_body
        if had[0] and velocity is None and is_read:
            raise self._lost(row, "velocity")
        if had[1] and angle is None:
            raise self._lost(row, "angle")
        known.followed = (velocity is not None, angle is not None)
        return angle

    def _check_followed(self, row: int, field: str, option: str, lacks_it: bool) -> None:
        if lacks_it and field in self.wanted_of_body:
            raise ValueError(
                f"{self.env_reader.owner}{self.inputs.where(row)}: a BodySensor reads the observer's "
                f"{field}, but it is not among the things that have {option}=. Give it a "
                f"declaration of its own, such as Circles(..., {option}='.{option}')."
            )

    def _lost(self, row: int, name: str) -> GoneError:
        return GoneError(
            f"{self.env_reader.owner}{self.inputs.where(row)}: the observer has left the things that "
            f"gave its {name}. Give it a declaration of its own, such as "
            f"Circles(..., {name}='.{name}')."
        )

    def _copy_bounds(self, mirror: Mirror, known: Copy, value: Any, row: int) -> None:
        if isinstance(value, RECT_TYPES):
            value = (value.topleft, value.bottomright)
        corners = tuple(map(as_point, converted(value))) if is_pair(value) else (None,)
        if None in corners:
            raise UnreadableError(value, "a Rect or two corners as the bounds")
        if corners != known.corners:
            owner = f"{self.env_reader.owner}{self.inputs.where(row)}"
            mirror.set_bounds(check_bounds(owner, corners, *self._settings[-2:]))
            known.corners = corners

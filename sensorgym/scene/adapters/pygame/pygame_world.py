"""Copies the world of a pygame game into a `Mirror`."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from sensorgym._base.arrays import Array
from sensorgym.scene._geometry.storage.bounds import Bounds, check_bounds
from sensorgym.scene._geometry.storage.mirror import Mirror
from sensorgym.scene._geometry.storage.store import VELOCITY
from sensorgym.scene.adapters.arguments import is_constant, is_pair, listed
from sensorgym.scene.adapters.env_reader import GoneError, UnreadableError, converted
from sensorgym.scene.adapters.mirrored_world import MirroredWorld, Sight
from sensorgym.scene.adapters.pygame.declared_maps import Pixels, Tiles
from sensorgym.scene.adapters.pygame.declared_things import (
    Boxes,
    Circles,
    Polygons,
    Segments,
    Sprites,
    Things,
)
from sensorgym.scene.adapters.pygame.headings import AngleConvention
from sensorgym.scene.adapters.pygame.layers import (
    CurrentObserver,
    Layer,
    LayerReader,
    ReaderContext,
)
from sensorgym.scene.adapters.pygame.mirror_writer import MirrorWriter
from sensorgym.scene.adapters.pygame.observer import (
    MARKER,
    bind_holders,
    bind_own_parts,
    body_of,
    is_missing,
    marker_at,
    no_position_error,
    only_thing,
    single,
)
from sensorgym.scene.adapters.pygame.pictures import Pictures
from sensorgym.scene.adapters.pygame.plain import as_point
from sensorgym.scene.adapters.pygame.polygons import PolygonsReader
from sensorgym.scene.adapters.pygame.rects import RECT_TYPES, RectsReader
from sensorgym.scene.adapters.pygame.segments_and_pixels import PixelsReader, SegmentsReader
from sensorgym.scene.adapters.pygame.sprites import SpritesReader
from sensorgym.scene.adapters.pygame.surroundings import Layers, Surroundings
from sensorgym.scene.adapters.pygame.thing_readers import BoxesReader, CirclesReader
from sensorgym.scene.adapters.pygame.tiles import TilesReader
from sensorgym.scene.features import FeatureColumns
from sensorgym.sources.fields import Field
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


class Settings(NamedTuple):
    """The arguments of a `PygameScene`, apart from how it measures angles."""

    observer: Any
    tags: Mapping[str, Any]
    heading: Any
    y_down: bool
    bounds: Any
    edge: str | None
    wrap: bool


@dataclass(slots=True, eq=False)
class _Sight(Sight):
    """``own`` has the layer and the collider of each tagged part of the observer's body.

    Attributes:
        corners: The world's bounds, as their source last gave them.
        observer: The layer of a declared observer.
        is_tagged: Whether the observer is among the tagged things.
        pose: The collider of an observer that is neither, or else a marker; and then its angle.
        had_motion: Whether the observer had a velocity, and an angle, at the last step.
    """

    layers: Layers | None = None
    corners: Any = None
    bounds: Bounds | None = None
    observer: Layer | None = None
    is_tagged: bool = False
    pose: tuple[float, ...] = ()
    velocity: Any = 0.0
    had_motion: tuple[bool, bool] = (False, False)


def _reader(given: Any, context: ReaderContext) -> LayerReader:
    return _READERS.get(type(given), RectsReader)(given, context)


class PygameWorld(MirroredWorld):
    """A bound `PygameScene`.

    Attributes:
        needs_angle: Whether it is seen from another thing than the adapter's observer, which has a
            heading. That thing must then have one too.
    """

    needs_angle = False
    advice = (
        "If it is the observer's own body, let the observer's path lead to that same object, and "
        "not to a copy of it or of its position."
    )

    def __init__(
        self, inputs: StepInputs, owner: str, settings: Settings, convention: AngleConvention
    ) -> None:
        observer, heading = settings.observer, settings.heading
        numbered = enumerate(settings.tags.values(), 1)
        given = [(tag, each) for tag, sources in numbered for each in listed(sources)]
        tagged = [each for _, each in given]
        self._settings, self._convention, self._given = settings, convention, [*tagged, observer]
        self._things = [each for each in (observer, *tagged) if isinstance(each, Things)]
        names = [name for each in self._things for name in each.features or ()]
        names += [each.feature for each in tagged if isinstance(each, Tiles) and each.feature]
        self._feature_names, is_fixed = names, is_constant(settings.bounds)
        self._fixed_bounds = check_bounds(owner, *settings[-3:]) if is_fixed else None
        super().__init__(inputs, owner, settings.tags, settings.y_down)
        env_reader, columns = self.env_reader, self.stores[0].columns
        self._pictures = Pictures()
        self._current = CurrentObserver(bind_holders(observer, tagged, env_reader))
        context = ReaderContext(env_reader, self._pictures, convention, columns, self._current)
        self._surroundings = Surroundings([_reader(each, context) for each in tagged], inputs)
        self._observer, self._declared = _reader(observer, context), isinstance(observer, Things)
        self._tags = [tag for tag, _ in given]
        self._aliases = self._current.holders + bind_own_parts(observer, tagged, env_reader)
        self._hit_boxes = [
            Field(it.rect, owner) for it in tagged if isinstance(it, Sprites) and it.rect
        ]
        self._heading = None if heading is None else env_reader.bind(heading)
        self._bounds = None if is_fixed else env_reader.bind(settings.bounds)
        self._has_velocity = any(each.velocity is not None for each in self._things)
        self._has_angle = heading is None and any(each.angle is not None for each in self._things)
        self._observer_moves = False

    def new_mirror(self) -> Mirror:
        mirror = super().new_mirror()
        for name in self._feature_names:
            mirror.column(name)
        mirror.set_bounds(self._fixed_bounds)
        return mirror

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
        if self._heading is None and not self._has_angle:
            lacking["orientation"] = "heading=, or angle= in the observer's declaration"
        if not self._has_velocity:
            lacking["velocity"] = "a declared observer, such as Sprites(..., velocity='.vel')"
        return lacking

    def expect_heading(self, owner: str) -> None:
        if self.needs_angle and not self._has_angle:
            raise ValueError(
                f"{owner}: the observer's heading is its own alone. Give this thing its own, "
                "as in Sprites('env.turret', angle='.angle'), or pass rotate=False."
            )
        if self.needs_angle:
            self.wanted_of_body.add("orientation")

    def read_env(self) -> None:
        self._pictures.update += 1
        self._surroundings.already_read.clear()
        super().read_env()

    def write_features(self, columns: FeatureColumns, shapes: Array, out: Array) -> None:
        for _, start, stop, _ in self._parts():
            mirror = self.stores[self.inputs.live[start]]
            mirror.made_from.write_features(mirror, shapes[start:stop])
        super().write_features(columns, shapes, out)

    def read_row(self, row: int) -> Sight:
        sight: _Sight = self.sights[row] or _Sight(row, None, ())
        source: Any = self._observer.source
        try:
            thing, body = single(self._observer.get(row)), None
            if self._declared:
                sight.observer = self._observer.read(thing, row, sight.observer)
                thing, rect = only_thing(sight.observer, thing)
                body = marker_at(sight.observer, 0)
            else:
                body, rect = body_of(thing, self._hit_boxes)
                if body is None and is_missing(thing):  # Its heading may be gone with it.
                    raise no_position_error(thing, True)
            angle: float | None = self._convention.zero
            if self._heading is not None:
                source = self._settings.heading
                angle = self._convention.angle(self._heading(row))
            if angle is None:
                is_new = self.inputs.mode[row] == RESET
                angle = self._convention.zero if is_new else self.pose_of(row)[2]
            self._current.thing = thing
            layers = sight.layers = self._surroundings.read(row, sight.layers)
            found: list[tuple[int, int]] = []  # each layer and collider that is the observer
            lines: list[tuple[int, int]] = []  # the same for its lines, which do not place it
            for i, layer in enumerate(layers):
                if len(layer.things):
                    reader = self._surroundings.readers[i]
                    source = reader.source
                    for collider in self._find_observer(reader, layer, rect, row):
                        (lines if type(reader) is SegmentsReader else found).append((i, collider))
            if self._bounds is not None:
                source = self._settings.bounds
                self._read_bounds(sight, self._bounds(row))
            source = self._observer.source
            if body is None:
                if not found:
                    may_be_gone = any(it.position is not None for it in self._things)
                    raise no_position_error(thing, may_be_gone)
                body = marker_at(layers[found[0][0]], found[0][1])
        except UnreadableError as error:
            raise self.env_reader.failure(source, row, error) from None
        if self._has_velocity or self._has_angle:
            own_angle = self._read_motion(sight, layers, found)
            angle = angle if own_angle is None else own_angle
        sight.things = (layers, sight.corners)
        sight.own, sight.is_tagged = found + lines, bool(found)
        sight.pose = (MARKER, *body[1:], angle) if found else (*body, angle)
        return sight

    def write(self, mirror: Mirror, sights: list[Any]) -> None:
        writer = mirror.made_from = mirror.made_from or MirrorWriter()
        layers, privates, own, poses = list(sights[0].layers), [], [], []
        for i, sight in enumerate(sights):
            own.append(sight.own)
            poses += sight.pose
            if self._declared and not sight.is_tagged:
                layers.append(sight.observer)
                privates.append(i)
        if self._bounds is not None:
            mirror.set_bounds(sights[0].bounds)
        writer.write(mirror, layers, self._tags, self.shared)
        writer.set_owners(mirror, own, privates)
        if self._has_velocity:
            for shape, sight in enumerate(sights, mirror.first_observer):
                mirror.set_features(0, shape, VELOCITY, sight.velocity)
        mirror.write_observers(np.array(poses))

    def _find_observer(
        self, reader: LayerReader, layer: Layer, rect: Any, row: int
    ) -> Sequence[int]:
        """The colliders of a layer that are the observer's own."""
        colliders = layer.find(self._current.thing, rect)
        for alias in self._aliases:
            colliders = colliders or layer.find(alias(row), None)
        if colliders and reader.is_static:
            expected = "things that stay as they are, for static=True"
            found = "the observer among them. Leave it out with where=, or leave static=True out."
            raise UnreadableError(None, expected, ValueError, found)
        return colliders

    def _read_motion(
        self, sight: _Sight, layers: Layers, found: list[tuple[int, int]]
    ) -> float | None:
        """Note the observer's velocity, and return its angle if it has one.

        Both come from the observer's own declaration, or else from a tagged one that includes it.
        """
        row, matches = sight.row, [(i, layers[i], collider) for i, collider in found]
        if sight.observer is not None:
            matches.insert(0, (-1, sight.observer, 0))
        velocity = angle = None
        for i, layer, collider in matches:
            if (details := layer.details) is None:
                continue
            if velocity is None and getattr(self._given[i], "velocity", None) is not None:
                velocity, self._observer_moves = layer.features_of(collider)[VELOCITY], True
            if angle is None and details.angles is not None and self._has_angle:
                angle = details.angles.item(collider)
        sight.velocity = 0.0 if velocity is None else velocity
        if self.wanted_of_body and self.inputs.mode[row] == RESET:
            self._check_declared(row, "velocity", "velocity", velocity is None)
            self._check_declared(row, "orientation", "angle", angle is None and self._has_angle)
        had = sight.had_motion
        is_read = "relative_velocity" in self.wanted_features or "velocity" in self.wanted_of_body
        if had[0] and velocity is None and is_read:
            raise self._left_error(row, "velocity")
        if had[1] and angle is None:
            raise self._left_error(row, "angle")
        sight.had_motion = (velocity is not None, angle is not None)
        return angle

    def _check_declared(self, row: int, field: str, option: str, lacks_it: bool) -> None:
        if lacks_it and field in self.wanted_of_body:
            raise ValueError(
                f"{self.env_reader.owner}{self.inputs.where(row)}: a sensor needs the "
                f"observer's {field}, but it is not among the things that have {option}=. Give it "
                f"a declaration of its own, such as Circles(..., {option}='.{option}')."
            )

    def _left_error(self, row: int, name: str) -> GoneError:
        return GoneError(
            f"{self.env_reader.owner}{self.inputs.where(row)}: the observer has left the things "
            f"that gave its {name}. Give it a declaration of its own, such as "
            f"Circles(..., {name}='.{name}')."
        )

    def _read_bounds(self, sight: _Sight, value: Any) -> None:
        if isinstance(value, RECT_TYPES):
            value = (value.topleft, value.bottomright)
        corners = tuple(map(as_point, converted(value))) if is_pair(value) else (None,)
        if None in corners:
            raise UnreadableError(value, "a Rect or two corners as the bounds")
        if corners != sight.corners:
            owner = f"{self.env_reader.owner}{self.inputs.where(sight.row)}"
            sight.bounds = check_bounds(owner, corners, *self._settings[-2:])
            sight.corners = corners

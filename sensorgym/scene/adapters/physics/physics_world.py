"""Mirrors a physics engine, whose shapes are fixed to bodies."""

import math
from collections.abc import Hashable, Mapping
from dataclasses import dataclass
from itertools import chain
from operator import is_
from typing import Any, NamedTuple, TypeAlias

import numpy as np

from sensorgym._base.arrays import Array
from sensorgym.scene._geometry.storage.mirror import EYE, as_pieces
from sensorgym.scene._geometry.storage.store import VELOCITY, Store
from sensorgym.scene.adapters.arguments import listed
from sensorgym.scene.adapters.env_reader import GoneError, UnreadableError
from sensorgym.scene.adapters.mirrored_world import MirroredWorld
from sensorgym.scene.adapters.physics.carrying import NOSES, face_nose, find_velocities
from sensorgym.scene.adapters.physics.engine_reader import EngineReader
from sensorgym.scene.adapters.pygame.plain import is_collection, members
from sensorgym.scene.bodies import GRAVITY
from sensorgym.sources.paths import Source
from sensorgym.sources.step_inputs import RESET, StepInputs

# A world at this step: its survey, its bodies' poses, and their motions if a sensor needs them.
_State: TypeAlias = tuple[EngineReader, Array, Array | None]


@dataclass(slots=True)
class _Known:
    """What a mirror was laid out from.

    Attributes:
        roles: The keys of the observer's bodies, then those that each source of things gave.
        kept: The number in the survey of each piece.
        order: The shapes in the order of the things, once a sensor has asked for that.
    """

    survey: EngineReader
    roles: list[list[Hashable]]
    pieces: Array
    carriers: Array
    kept: list[int]
    order: Array | None = None


class Sources(NamedTuple):
    """The arguments of a `PymunkScene` or a `Box2DScene` that say where things are."""

    world: Source
    observer: Source
    tags: Mapping[str, Any]
    exclude: Any


class PhysicsWorld(MirroredWorld):
    """A bound `PymunkScene` or `Box2DScene`."""

    advice = "If it is the observer's own, joint its body to the observer's, or exclude it."

    def __init__(
        self,
        inputs: StepInputs,
        owner: str,
        engine: type[EngineReader],
        sources: Sources,
        y_down: bool,
        zero: str,
    ) -> None:
        super().__init__(inputs, owner, sources.tags, y_down)
        x, y = NOSES[zero]
        self._nose = (x, -y if y_down else y)
        self._turn = math.atan2(self._nose[1], x)
        self._engine, bind = engine, self.env_reader.bind
        self._world = (sources.world, bind(sources.world))
        self._observer = (sources.observer, bind(sources.observer))
        # Each source of things with its tag's number, which is -1 for those to exclude.
        numbered = [(-1, sources.exclude), *enumerate(sources.tags.values(), 1)]
        self._things = [
            (source, self.env_reader.bind_things(source), tag)
            for tag, given in numbered
            for source in listed(given)
        ]

    def copy(self, row: int) -> None:
        known: _Known | None = self.known[row]
        source, read = self._world
        try:
            survey, poses, motions = self._survey(read(row), row)
            source, read = self._observer
            roles = [self._own_bodies(survey, read(row))]
            for source, read, _ in self._things:  # noqa: B007 (a failure names the source)
                roles.append(self._shared_keys(survey, read(row), len(roles)))
            if known is None or known.survey is not survey or known.roles != roles:
                known = self.known[row] = self._lay_out(row, survey, roles)
            observer = survey.bodies[roles[0][0]]
            mirror = self.mirrors[row]
            body, covering = mirror.write_carried(known.pieces, known.carriers, poses, observer)
            if body >= 0:
                source, expected = self._world[0], "a finite x, y and angle for each body"
                raise UnreadableError(poses[body, :3].tolist(), expected, ValueError)
            if covering:
                self.covered[row] = covering
            if self.wanted_of_body:
                *velocity, self.spins[row] = survey.motion(observer)
                mirror.carry(0, EYE, VELOCITY, velocity)
            if motions is not None:
                found = np.empty((1 + len(known.pieces), 2))
                body = find_velocities(
                    known.pieces, known.carriers, poses, motions, observer, found
                )
                if body >= 0:
                    source = self._world[0]
                    expected = "a finite velocity, up to 1e38, for each body"
                    raise UnreadableError(motions[body].tolist(), expected, ValueError)
                mirror.carry(0, slice(len(found)), VELOCITY, found)
        except UnreadableError as error:
            raise self.env_reader.failure(source, row, error) from None

    def lacking(self) -> Mapping[str, str]:
        return {GRAVITY: super().lacking()[GRAVITY]}

    def things_in_order(self, store: Store, row: int) -> Array:
        known: _Known = self.known[row]
        if known.order is None:  # The mirror has the engine's order, in which cameras paint.
            listing = dict.fromkeys(chain.from_iterable(known.roles[1:]))
            places = {key: place for place, key in enumerate(listing)}
            keys = (known.survey.keys[i] for i in known.kept)
            ranks = [places.get(shape, places.get(body, 0)) for shape, body in keys]
            known.order = 1 + np.argsort(ranks, kind="stable")
        return known.order

    def _survey(self, world: Any, row: int) -> _State:
        found: _State | None = self.shared.get(id(world))
        if found is None:
            kind = self._engine.types[0]
            if not isinstance(world, kind):
                raise UnreadableError(world, f"a {kind.__name__}")
            known = self.known[row]
            survey = known and self.inputs.mode.item(row) != RESET and known.survey
            if not (survey and survey.world is world and survey.is_current()):
                survey = self._engine(world)
            poses = survey.poses()
            if self._turn:
                poses[:, 2] += self._turn
            moves = not self.wanted_features.isdisjoint(("velocity", "relative_velocity"))
            found = self.shared[id(world)] = (survey, poses, survey.motions() if moves else None)
        return found

    def _own_bodies(self, survey: EngineReader, observer: Any) -> list[Hashable]:
        """The keys of the observer's body, and of all that are jointed to it."""
        kind = self._engine.types[1]
        body = observer if isinstance(observer, kind) else getattr(observer, "body", None)
        if not isinstance(body, kind):
            expected = f"a {kind.__name__}, or anything with one as its 'body'"
            raise UnreadableError(observer, expected, GoneError if body is None else TypeError)
        if (key := survey.key(body)) not in survey.bodies:
            raise UnreadableError(None, "a body that is in the world", GoneError, "one that is not")
        if not survey.has_joints():
            return [key]
        own, todo = {key: None}, [body]
        while todo:
            for other in survey.jointed(todo.pop()):
                if survey.key(other) not in own:
                    own[survey.key(other)] = None
                    todo.append(other)
        return list(own)

    def _shared_keys(self, survey: EngineReader, value: Any, role: int) -> list[Hashable]:
        """The keys in a value, which is gone through once for all the rows that have it."""
        if self.inputs.rows == 1:
            return self._kept_keys(survey, value, role)
        if (place := ("keys", id(value))) not in self.shared:
            found = self._kept_keys(survey, value, role)
            self.shared[place] = (found, value)  # This keeps the id taken.
        keys: list[Hashable] = self.shared[place][0]
        return keys

    def _kept_keys(self, survey: EngineReader, value: Any, role: int) -> list[Hashable]:
        """The keys in a value. Those of a list of bodies and shapes last while its items do."""
        if type(value) not in (list, tuple, dict):
            return self._keys(survey, value, [])
        items = list(value.values()) if type(value) is dict else value
        old_items, keys = survey.listed.get(role) or ((), [])
        if len(items) != len(old_items) or not all(map(is_, items, old_items)):
            if not survey.are_parts(items):
                return self._keys(survey, items, [])
            _, keys = survey.listed[role] = tuple(items), list(map(survey.key, items))
        return keys

    def _keys(self, survey: EngineReader, value: Any, keys: list[Hashable]) -> list[Hashable]:
        """Append the key of each body and shape in a value."""
        kinds, key = survey.types[1:], survey.key
        if isinstance(value, kinds):
            keys.append(key(value))
        elif isinstance(shape := getattr(value, "shape", None), kinds):
            keys.append(key(shape))  # Its body may carry other things, as the static body does.
        elif (body := getattr(value, "body", value)) is not value:
            self._keys(survey, body, keys)
        elif is_collection(value):
            items = members(value)
            if survey.are_parts(items):
                keys += map(key, items)
            else:
                for item in items:
                    self._keys(survey, item, keys)
        elif value is not None:
            names = ", a ".join(kind.__name__ for kind in kinds)
            raise UnreadableError(
                value, f"a {names}, anything with a 'body', or a list or dict of those"
            )
        return keys

    def _lay_out(self, row: int, survey: EngineReader, roles: list[list[Hashable]]) -> _Known:
        own, tag_of = set(roles[0]), dict[Hashable, int]()
        for (_, _, tag), keys in zip(self._things[::-1], roles[:0:-1], strict=True):
            tag_of |= dict.fromkeys(keys, tag)
        kept, tags, carriers, owned = [], [], [], []
        for i, (shape, body) in enumerate(survey.keys):
            of_body = tag_of.get(body, 0)
            tag = tag_of.get(shape, of_body)
            if min(tag, of_body) >= 0 and (tag or shape not in survey.triggers):
                kept.append(i)
                tags.append(tag)
                carriers.append(survey.bodies[body])
                owned.append(body in own)
        mirror, vertices = self.mirrors[row], np.array(survey.vertices).reshape(-1, 2)
        pieces = as_pieces(survey.pieces)[kept]
        if self._turn:
            face_nose(self._nose, pieces, vertices)
        mirror.lay_out(np.array(tags, np.int64), vertices=vertices)
        mirror.set_spans(np.reshape(survey.spans, (-1, 2))[kept])
        mirror.set_own(1 + np.flatnonzero(owned))
        return _Known(survey, roles, pieces, np.array(carriers, np.int64), kept)

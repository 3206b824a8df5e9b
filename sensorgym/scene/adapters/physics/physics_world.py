"""Copies the world of a physics engine into a `Mirror`."""

import math
from collections.abc import Collection, Hashable, Mapping
from dataclasses import dataclass
from itertools import chain
from operator import is_
from typing import Any, NamedTuple, TypeAlias

import numpy as np

from sensorgym._base.arrays import Array
from sensorgym.scene._geometry.storage.mirror import Mirror, as_colliders
from sensorgym.scene._geometry.storage.store import VELOCITY
from sensorgym.scene.adapters.arguments import listed
from sensorgym.scene.adapters.env_reader import GoneError, UnreadableError
from sensorgym.scene.adapters.mirrored_world import MirroredWorld, Sight
from sensorgym.scene.adapters.physics.body_frames import NOSES, find_velocities, rotate_to_nose
from sensorgym.scene.adapters.physics.engine_reader import EngineReader, Layout
from sensorgym.scene.adapters.physics.probes import ContactsProbe, JointsProbe
from sensorgym.scene.bodies import GRAVITY
from sensorgym.scene.probes import Names, Probe
from sensorgym.sources.paths import PathError, Source
from sensorgym.sources.step_inputs import RESET, StepInputs

# A world at this step: its reader, its bodies' poses, and their motions if a sensor needs them.
_State: TypeAlias = tuple[EngineReader, Array, Array | None]


class Sources(NamedTuple):
    """The arguments of a `PymunkScene` or a `Box2DScene` that say where things are."""

    world: Source
    observer: Source
    tags: Mapping[str, Any]
    exclude: Any


@dataclass(slots=True, eq=False)
class _Sight(Sight):
    """``own`` has the keys of the observer's bodies, and ``key_lists`` those of each source."""

    state: _State
    key_lists: list[list[Hashable]]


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

    def read_row(self, row: int) -> Sight:
        source, read = self._world
        key_lists: list[list[Hashable]] = []
        try:
            state = self._read_world(read(row), row)
            reader = state[0]
            source, read = self._observer
            own = self._own_bodies(reader, read(row))
            for source, read, _ in self._things:  # noqa: B007 (a failure names the source)
                key_lists.append(self._shared_keys(reader, read(row), len(key_lists)))
        except UnreadableError as error:
            raise self.env_reader.failure(source, row, error) from None
        return _Sight(row, (reader, *map(id, key_lists)), own, state, key_lists)

    def write(self, mirror: Mirror, sights: list[_Sight]) -> None:
        first, layout = sights[0], mirror.made_from
        (reader, poses, motions), own = first.state, [sight.own for sight in sights]
        if not (
            layout
            and layout.reader is reader
            and layout.key_lists == first.key_lists
            and len(layout.own) == len(own)
        ):
            layout = mirror.made_from = self._lay_out(mirror, reader, first.key_lists)
        if own != layout.own:
            _set_owners(mirror, layout, own)
        if (body := mirror.write_on_bodies(layout.colliders, layout.body_ids, poses)) >= 0:
            raise self._unfit(first.row, poses[body, :3], "a finite x, y and angle for each body")
        if self.wanted_of_body:
            for shape, sight in enumerate(sights, mirror.first_observer):
                *velocity, self.spins[sight.row] = reader.motion(reader.bodies[sight.own[0]])
                mirror.set_features(0, shape, VELOCITY, velocity)
        if motions is not None:
            found = np.empty((mirror.count, 2))
            body = find_velocities(layout.colliders, layout.body_ids, poses, motions, found)
            if body >= 0:
                expected = "a finite velocity, up to 1e38, for each body"
                raise self._unfit(first.row, motions[body], expected)
            mirror.set_features(0, slice(len(found)), VELOCITY, found)

    def joints(self, owner: str, names: Names | None, fields: Collection[str]) -> Probe:
        if not self._engine.joint_types:
            return super().joints(owner, names, fields)
        probe = JointsProbe(owner, self, names, fields)
        if names is None:
            try:
                reader = self._engine(self._world[1](0))
                probe.label(reader, self._own_bodies(reader, self._observer[1](0)))
            except (AttributeError, PathError, UnreadableError) as error:
                raise ValueError(
                    f"{owner} takes its labels from the observer's joints, which the env does not "
                    "have yet. Give their paths, as in names=['env.joints.0', 'env.joints.1'], or "
                    "reset the env before it is wrapped."
                ) from error
        return probe

    def contacts(
        self, owner: str, parts: Names, fields: Collection[str], tags: Collection[str] | None
    ) -> Probe:
        return ContactsProbe(owner, self, parts, fields, tags)

    def lacking(self) -> Mapping[str, str]:
        return {GRAVITY: super().lacking()[GRAVITY]}

    def things_in_order(self, store: Mirror) -> Array:
        layout: Layout = store.made_from
        if layout.order is None:  # The mirror has the engine's order, in which cameras paint.
            listing = dict.fromkeys(chain.from_iterable(layout.key_lists))
            places = {key: place for place, key in enumerate(listing)}
            keys = (layout.reader.keys[i] for i in layout.kept)
            ranks = [places.get(shape, places.get(body, 0)) for shape, body in keys]
            layout.order = np.argsort(ranks, kind="stable")
        return layout.order

    def _unfit(self, row: int, found: Array, expected: str) -> Exception:
        error = UnreadableError(found.tolist(), expected, ValueError)
        return self.env_reader.failure(self._world[0], row, error)

    def _read_world(self, world: Any, row: int) -> _State:
        found: _State | None = self.shared.get(id(world))
        if found is None:
            kind = self._engine.types[0]
            if not isinstance(world, kind):
                raise UnreadableError(world, f"a {kind.__name__}")
            layout = self.stores[row].made_from
            reader = layout and self.inputs.mode.item(row) != RESET and layout.reader
            if not (reader and reader.world is world and reader.is_current()):
                reader = self._engine(world)
            poses = reader.poses()
            if self._turn:
                poses[:, 2] += self._turn
            moves = not self.wanted_features.isdisjoint(("velocity", "relative_velocity"))
            found = self.shared[id(world)] = (reader, poses, reader.motions() if moves else None)
        return found

    def _own_bodies(self, reader: EngineReader, observer: Any) -> list[Hashable]:
        """The keys of the observer's body, and of all that are jointed to it."""
        kind = self._engine.types[1]
        body = observer if isinstance(observer, kind) else getattr(observer, "body", None)
        if not isinstance(body, kind):
            expected = f"a {kind.__name__}, or anything with one as its 'body'"
            raise UnreadableError(observer, expected, GoneError if body is None else TypeError)
        if (key := reader.key(body)) not in reader.bodies:
            raise UnreadableError(None, "a body that is in the world", GoneError, "one that is not")
        if not reader.has_joints():
            return [key]
        own, todo = {key: None}, [body]
        while todo:
            for other in reader.jointed(todo.pop()):
                if reader.key(other) not in own:
                    own[reader.key(other)] = None
                    todo.append(other)
        return list(own)

    def _shared_keys(self, reader: EngineReader, value: Any, index: int) -> list[Hashable]:
        """The keys of the bodies and shapes in a value, found once for all rows that have it."""
        if self.inputs.rows == 1:
            return self._cached_keys(reader, value, index)
        if (cache_key := ("keys", id(value))) not in self.shared:
            found = self._cached_keys(reader, value, index)
            self.shared[cache_key] = (found, value)  # Holding the value stops its id being reused.
        keys: list[Hashable] = self.shared[cache_key][0]
        return keys

    def _cached_keys(self, reader: EngineReader, value: Any, index: int) -> list[Hashable]:
        """The keys in a value. Those of a list of bodies and shapes are cached."""
        if type(value) not in (list, tuple, dict):
            return reader.keys_in(value)
        items = list(value.values()) if type(value) is dict else value
        old_items, keys = reader.key_cache.get(index) or ((), [])
        if len(items) != len(old_items) or not all(map(is_, items, old_items)):
            if not reader.are_bodies_or_shapes(items):
                return reader.keys_in(items)
            _, keys = reader.key_cache[index] = tuple(items), list(map(reader.key, items))
        return keys

    def _lay_out(
        self, mirror: Mirror, reader: EngineReader, key_lists: list[list[Hashable]]
    ) -> Layout:
        tag_of: dict[Hashable, int] = {}
        for (_, _, tag), keys in zip(self._things[::-1], key_lists[::-1], strict=True):
            tag_of |= dict.fromkeys(keys, tag)
        kept, tags, body_ids, of_shape = [], [], [], {}
        for i, (shape, body) in enumerate(reader.keys):
            of_body = tag_of.get(body, 0)
            tag = of_shape[shape] = tag_of.get(shape, of_body) if of_body >= 0 else -1
            if tag >= 0 and (tag or shape not in reader.triggers):
                kept.append(i)
                tags.append(tag)
                body_ids.append(reader.bodies[body])
        vertices = np.array(reader.vertices).reshape(-1, 2)
        colliders = as_colliders(reader.colliders)[kept]
        if self._turn:
            rotate_to_nose(self._nose, colliders, vertices)
        mirror.lay_out(np.array(tags, np.int64), vertices=vertices)
        mirror.set_vertex_ranges(np.reshape(reader.vertex_ranges, (-1, 2))[kept])
        bodies = np.array(body_ids + [0] * len(mirror.rows), np.int64)
        return Layout(reader, key_lists, colliders, bodies, kept, of_shape)


def _set_owners(mirror: Mirror, layout: Layout, own: list[Any]) -> None:
    """Put each observer on the first of its bodies, and give it the shapes of all of them."""
    numbers, first = layout.reader.bodies, mirror.first_observer
    owners = np.full(len(numbers), -1)
    for observer, keys in enumerate(own, first):
        layout.body_ids[observer] = numbers[keys[0]]
        owners[[numbers[key] for key in keys]] = observer
    owners = owners[layout.body_ids[:first]]
    mirror.set_owners(shapes := np.flatnonzero(owners >= 0), owners[shapes])
    layout.own = own

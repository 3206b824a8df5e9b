"""The probes of a 2-D engine's contacts and joints, whose objects come from sources."""

import math
import warnings
from abc import abstractmethod
from collections.abc import Collection, Hashable, Mapping
from typing import Any, NamedTuple

from sensorgym._base.arrays import Array
from sensorgym._base.warnings import SensorWarning
from sensorgym.scene.adapters.env_reader import EnvReader, GoneError, PartGoneError, UnreadableError
from sensorgym.scene.adapters.mirrored_world import MirroredWorld
from sensorgym.scene.adapters.physics.engine_reader import EngineReader, Layout, Wanted
from sensorgym.scene.adapters.pygame.plain import is_collection
from sensorgym.scene.probes import EFFORT, FORCE, ONLY_MOVING, Names, Probe, labelled
from sensorgym.sources.paths import PathError, check_source
from sensorgym.sources.step_inputs import RESET

_KINDS = "a revolute, prismatic or wheel joint"


class EngineProbe(Probe):
    """Follows its sources at each reading, in the world as it was last copied."""

    def __init__(self, owner: str, world: MirroredWorld, names: Names, field: str) -> None:
        self._owner, self._world, sources = owner, world, labelled(names)
        self.labels, self._has_labels = list(sources), isinstance(names, Mapping)
        self._env_reader = EnvReader(world.inputs, owner)
        for source in sources.values():
            check_source(owner, f"each of {field}", source)
        self._sources = [(it, self._env_reader.bind_things(it)) for it in sources.values()]

    def read(self, table: Array) -> None:
        self._env_reader.batches.clear()
        for i, row in enumerate(self._world.inputs.live):
            try:
                self._read_row(row, self._world.stores[row].made_from, table[i])
            except PathError as error:
                gone = PartGoneError(str(error))
                gone.row = row
                raise gone from None

    @abstractmethod
    def _read_row(self, row: int, layout: Layout, table: Array) -> None:
        """Fill one row's (field, column)."""

    @abstractmethod
    def _convert(self, reader: EngineReader, value: Any) -> Any:
        """What the probe needs of a source's value."""

    def _read_sources(self, row: int, reader: EngineReader) -> list[Any]:
        found = []
        for source, read in self._sources:
            try:
                found.append(self._convert(reader, read(row)))
            except UnreadableError as error:
                raise self._env_reader.failure(source, row, error) from None
        return found


class _Part(NamedTuple):
    """The keys of a part's bodies and shapes, and of those shapes that count."""

    bodies: set[Hashable]
    shapes: set[Hashable]
    feeling: set[Hashable]


class _Parts(NamedTuple):
    """A row's parts, what they were found from, and the keys of the shapes that they may touch."""

    layout: Layout
    keys: list[list[Hashable]]
    parts: list[_Part]
    others: set[Hashable]


class ContactsProbe(EngineProbe):
    """A trigger touches only if it is itself a part, or has one of the tags that are asked for."""

    def __init__(
        self,
        owner: str,
        world: MirroredWorld,
        parts: Names,
        fields: Collection[str],
        tags: Collection[str] | None,
    ) -> None:
        super().__init__(owner, world, parts, "parts")
        self._with_force, self._tags, self._is_checked = FORCE in fields, tags, False
        self._found: dict[int, _Parts] = {}

    def __getstate__(self) -> dict[str, Any]:
        return vars(self) | {"_found": {}}

    def points(self, row: int) -> list[tuple[float, float]]:
        found, mirror = self._found.get(row), self._world.stores[row]
        if found is None or found.layout is not mirror.made_from:
            return []
        poses = mirror.t.pose[0]
        keys = [found.layout.reader.keys[it][0] for it in found.layout.kept]
        seen = ([i for i, key in enumerate(keys) if key in it.shapes] for it in found.parts)
        return [tuple(poses[:2, own].mean(axis=1)) if own else (math.nan,) * 2 for own in seen]

    def _read_row(self, row: int, layout: Layout, table: Array) -> None:
        reader = layout.reader
        keys, found = self._read_sources(row, reader), self._found.get(row)
        if found is None or found.layout is not layout or found.keys != keys:
            found = self._found[row] = self._find(row, layout, keys)
        rate, others = reader.steps_per_second() if self._with_force else 0, found.others
        resets = self._world.inputs.mode.item(row) == RESET
        for i, (bodies, shapes, feeling) in enumerate(found.parts):
            is_solid = reader.triggers.isdisjoint(others) and reader.triggers.isdisjoint(feeling)
            wanted, touches, x, y = Wanted(rate > 0, not is_solid, resets), False, 0.0, 0.0
            for body in map(reader.body, bodies):
                for own, other, dx, dy in reader.contacts(body, wanted):
                    if own in feeling and other in others and other not in shapes:
                        touches, x, y = True, x + dx, y + dy
            table[0, i], table[1, i] = touches, math.hypot(x, y) * rate

    def _convert(self, reader: EngineReader, value: Any) -> Any:
        is_one = isinstance(value, reader.types) or hasattr(value, "body") or self._has_labels
        if is_collection(value) and not is_one:
            expected = (
                "one part. List a path for each, as in ['env.legs.0', 'env.legs.1'], or make them "
                "one part with a dict, as in {'legs': 'env.legs'}"
            )
            raise UnreadableError(None, expected, found=f"a {type(value).__name__}")
        return reader.keys_in(value)

    def _find(self, row: int, layout: Layout, keys: list[list[Hashable]]) -> _Parts:
        reader, numbers = layout.reader, self._world.stores[row].tags
        parts = [self._part(row, reader, i, own) for i, own in enumerate(keys)]
        if self._tags is None:
            others = {key for key, tag in layout.tags.items() if tag >= 0} - reader.triggers
        else:
            wanted = {numbers.get(tag) for tag in self._tags}
            others = {key for key, tag in layout.tags.items() if tag in wanted}
        if not self._is_checked:
            self._is_checked = True
            self._warn_of_misses(reader, parts, others)
        return _Parts(layout, keys, parts, others)

    def _part(self, row: int, reader: EngineReader, index: int, keys: list[Hashable]) -> _Part:
        pairs = [(shape, body) for shape, body in reader.keys if shape in keys or body in keys]
        if not pairs and reader.bodies.keys().isdisjoint(keys):
            expected = "a body or a shape that is in the world"
            error = UnreadableError(None, expected, GoneError, "none")
            raise self._env_reader.failure(self._sources[index][0], row, error)
        shapes = {shape for shape, _ in pairs}
        feeling = (shapes - reader.triggers) | (shapes & set(keys))
        return _Part({body for _, body in pairs}, shapes, feeling or shapes)

    def _warn_of_misses(self, reader: EngineReader, parts: list[_Part], others: set[Any]) -> None:
        bodies = {body for shape, body in reader.keys if shape in others}
        for label, part in zip(self.labels, parts, strict=True):
            pairs = ((own, other) for own in part.bodies for other in bodies - part.bodies)
            if any(reader.misses(*map(reader.body, pair)) for pair in pairs):
                message = f"{self._owner}: {label!r} is a kinematic body, {ONLY_MOVING}"
                warnings.warn(message, SensorWarning, stacklevel=2)


class JointsProbe(EngineProbe):
    """The joints that sources give, or else those of the observer's own body."""

    def __init__(
        self, owner: str, world: MirroredWorld, names: Names | None, fields: Collection[str]
    ) -> None:
        super().__init__(owner, world, names or (), "names")
        self._with_effort = EFFORT in fields

    def label(self, reader: EngineReader, own: list[Hashable]) -> None:
        """Call the observer's joints by their places."""
        self.labels = [f"joint#{i}" for i in range(len(_joints_of(reader, own)))]
        if not self.labels:
            raise ValueError(f"{self._owner}: the observer must have {_KINDS}, found none")

    def _read_row(self, row: int, layout: Layout, table: Array) -> None:
        reader = layout.reader
        if not self._sources:
            joints = _joints_of(reader, self._world.sights[row].own)
        else:  # A joint that was destroyed must not be read.
            known = reader.joints()
            joints = [known[key] for key in self._read_sources(row, reader) if key in known]
        if len(joints) != len(self.labels):
            raise GoneError(
                f"{self._owner}{self._world.inputs.where(row)}: the world must have the "
                f"{len(self.labels)} joints that label its readings, found {len(joints)}"
            )
        rate = reader.steps_per_second() if self._with_effort else 0.0
        table.T[:] = [reader.joint_state(joint, rate) for joint in joints]

    def _convert(self, reader: EngineReader, value: Any) -> Any:
        if value is None:
            raise UnreadableError(None, _KINDS, GoneError)
        if not isinstance(value, reader.joint_types):
            found = f"a {type(value).__name__}"
            if isinstance(value, list | tuple | dict):
                found += ". List a path for each, as in 'env.joints.0'"
            raise UnreadableError(None, _KINDS, found=found)
        return reader.key(value)


def _joints_of(reader: EngineReader, bodies: list[Hashable]) -> list[Any]:
    joints = reader.joints().values()
    return [it for it in joints if reader.key(it.bodyA) in bodies or reader.key(it.bodyB) in bodies]

"""The probes of a 2-D engine's contacts and joints, whose objects come from sources."""

import math
from abc import abstractmethod
from collections.abc import Callable, Collection, Hashable, Mapping
from typing import Any, NamedTuple

from sensorgym._base.arrays import Array
from sensorgym.scene.adapters.env_reader import EnvReader, GoneError, UnreadableError
from sensorgym.scene.adapters.physics.engine_reader import EngineReader
from sensorgym.scene.adapters.pygame.plain import is_collection
from sensorgym.scene.probes import EFFORT, FORCE, Names, Probe, labelled
from sensorgym.sources.paths import check_source

_KINDS = "a revolute, prismatic or wheel joint"


class EngineProbe(Probe):
    """Finds its objects while the world catches up with the env, and reads them later."""

    def __init__(self, owner: str, env_reader: EnvReader, names: Names, field: str) -> None:
        self._owner, self._inputs, sources = owner, env_reader.inputs, labelled(names)
        self.labels, self._has_labels = list(sources), isinstance(names, Mapping)
        self._errors = EnvReader(self._inputs, owner)
        for source in sources.values():
            check_source(owner, f"each of {field}", source)
        self._sources = [(it, env_reader.bind_things(it)) for it in sources.values()]
        self._found: dict[int, Any] = {}

    def __getstate__(self) -> dict[str, Any]:
        return vars(self) | {"_found": {}}

    @abstractmethod
    def find(
        self, row: int, reader: EngineReader, own: list[Hashable], tags: Mapping[Hashable, int]
    ) -> None:
        """Find a row's objects, as they are now.

        Args:
            own: The keys of the observer's bodies.
            tags: The number of each shape's tag. It is another object once the world has changed.
        """

    @abstractmethod
    def _convert(self, reader: EngineReader, value: Any) -> Any:
        """What the probe needs of a source's value."""

    def _read_sources(self, row: int, reader: EngineReader) -> list[Any]:
        found = []
        for source, read in self._sources:
            try:
                found.append(self._convert(reader, read(row)))
            except UnreadableError as error:
                raise self._errors.failure(source, row, error) from None
        return found


class _Part(NamedTuple):
    """The keys of a part's bodies and shapes, and of those among them that do not count."""

    bodies: set[Hashable]
    shapes: set[Hashable]
    idle: set[Hashable]


class ContactsProbe(EngineProbe):
    """A trigger touches only if it is itself a part, or has one of the tags that are asked for."""

    def __init__(
        self,
        owner: str,
        env_reader: EnvReader,
        parts: Names,
        fields: Collection[str],
        tags: Collection[int] | None,
        center_of: Callable[[int, Collection[Hashable]], tuple[float, float]],
    ) -> None:
        super().__init__(owner, env_reader, parts, "parts")
        self._with_force, self._tags, self._center_of = FORCE in fields, tags, center_of

    def find(
        self, row: int, reader: EngineReader, own: list[Hashable], tags: Mapping[Hashable, int]
    ) -> None:
        keys, known = self._read_sources(row, reader), self._found.get(row)
        if known is None or known[0] is not tags or known[1] != keys:
            parts = [self._part(row, reader, i, it) for i, it in enumerate(keys)]
            if self._tags is None:
                others = {key for key, tag in tags.items() if tag >= 0} - reader.triggers
            else:
                others = {key for key, tag in tags.items() if tag in self._tags}
            self._found[row] = (tags, keys, reader, parts, others)

    def read(self, table: Array) -> None:
        for i, row in enumerate(self._inputs.live):
            _, _, reader, parts, others = self._found[row]
            rate, triggers = reader.steps_per_second() if self._with_force else 0, reader.triggers
            for j, (bodies, shapes, idle) in enumerate(parts):
                with_triggers = not (triggers.isdisjoint(others) and triggers & shapes <= idle)
                touches, x, y = False, 0.0, 0.0
                for body in map(reader.body, bodies):
                    for own, other, dx, dy in reader.contacts(body, rate > 0, with_triggers):
                        is_own = own in shapes and own not in idle
                        if is_own and other in others and other not in shapes:
                            touches, x, y = True, x + dx, y + dy
                table[i, 0, j], table[i, 1, j] = touches, math.hypot(x, y) * rate

    def points(self, row: int) -> list[tuple[float, float]]:
        parts = self._found[row][3] if row in self._found else ()
        return [self._center_of(row, part.shapes) for part in parts]

    def _convert(self, reader: EngineReader, value: Any) -> Any:
        is_one = isinstance(value, reader.types) or hasattr(value, "body") or self._has_labels
        if is_collection(value) and not is_one:
            expected = (
                "one part. List a path for each, as in ['env.legs.0', 'env.legs.1'], or make them "
                "one part with a dict, as in {'legs': 'env.legs'}"
            )
            raise UnreadableError(None, expected, found=f"a {type(value).__name__}")
        return reader.keys_in(value)

    def _part(self, row: int, reader: EngineReader, index: int, keys: list[Hashable]) -> _Part:
        pairs = [(shape, body) for shape, body in reader.keys if shape in keys or body in keys]
        if not pairs and reader.bodies.keys().isdisjoint(keys):
            expected = "a body or a shape that is in the world"
            error = UnreadableError(None, expected, GoneError, "none")
            raise self._errors.failure(self._sources[index][0], row, error)
        shapes = {shape for shape, _ in pairs}
        idle = set() if shapes <= reader.triggers else (shapes & reader.triggers) - set(keys)
        return _Part({body for _, body in pairs}, shapes, idle)


class JointsProbe(EngineProbe):
    """The joints that sources give, or else those of the observer's own body."""

    def __init__(
        self, owner: str, env_reader: EnvReader, names: Names | None, fields: Collection[str]
    ) -> None:
        super().__init__(owner, env_reader, names or (), "names")
        self._with_effort = EFFORT in fields

    def label(self, reader: EngineReader, own: list[Hashable]) -> None:
        """Call the observer's joints by their places."""
        self.labels = [f"joint#{i}" for i in range(len(_joints_of(reader, own)))]
        if not self.labels:
            raise ValueError(f"{self._owner}: the observer must have {_KINDS}, found none")

    def find(
        self, row: int, reader: EngineReader, own: list[Hashable], tags: Mapping[Hashable, int]
    ) -> None:
        if not self._sources:
            joints = _joints_of(reader, own)
        else:  # A joint that was destroyed must not be read.
            known = reader.joints()
            joints = [known[key] for key in self._read_sources(row, reader) if key in known]
        if len(joints) != len(self.labels):
            raise GoneError(
                f"{self._owner}{self._inputs.where(row)}: the world must have the "
                f"{len(self.labels)} joints that label its readings, found {len(joints)}"
            )
        self._found[row] = reader, joints

    def read(self, table: Array) -> None:
        for i, row in enumerate(self._inputs.live):
            reader, joints = self._found[row]
            rate = reader.steps_per_second() if self._with_effort else 0.0
            table[i].T[:] = [reader.joint_state(joint, rate) for joint in joints]

    def _convert(self, reader: EngineReader, value: Any) -> Any:
        if not isinstance(value, reader.joint_types):
            advice = ". List a path for each, as in 'env.joints.0'" * isinstance(
                value, list | tuple | dict
            )
            kind = GoneError if value is None else TypeError
            found = "None" if value is None else f"a {type(value).__name__}{advice}"
            raise UnreadableError(None, _KINDS, kind, found)
        return reader.key(value)


def _joints_of(reader: EngineReader, bodies: list[Hashable]) -> list[Any]:
    joints = reader.joints().values()
    return [it for it in joints if reader.key(it.bodyA) in bodies or reader.key(it.bodyB) in bodies]

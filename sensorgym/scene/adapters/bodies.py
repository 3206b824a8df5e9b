"""Mirrors a physics engine, whose shapes are fixed to bodies."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Hashable, Iterator
from typing import Any, ClassVar, NamedTuple

import numpy as np

from sensorgym._feed import RESET, Feed
from sensorgym._kernels import Array
from sensorgym.scene.adapters.engines import listed
from sensorgym.scene.adapters.inputs import GoneError, UnreadableError
from sensorgym.scene.adapters.mirror import EYE, MirroredWorld, Piece, as_pieces, place
from sensorgym.scene.adapters.plain import is_collection, members
from sensorgym.scene.geometry import centroid
from sensorgym.scene.tables import CIRCLE, COUNT, OWNER, POLYGON, SEGMENT, START


class Survey(ABC):
    """The shapes of one engine's world, in their bodies' frames. Subclasses know the engine.

    Attributes:
        bodies: The number of each body, by its key.
        keys: For each piece, the keys of its shape and of its body.
        spans: For each piece, where its vertices start and how many they are.
    """

    types: ClassVar[tuple[type, type, type]]  # of a world, a body and a shape
    key: Callable[[Any], Hashable]  # what tells a body or a shape from all others

    def __init__(self, world: Any) -> None:
        self.world = world
        self.bodies: dict[Hashable, int] = {}
        self.keys: list[tuple[Hashable, Hashable]] = []
        self.pieces: list[Piece] = []
        self.spans: list[tuple[int, int]] = []
        self.vertices: list[list[float]] = []

    @abstractmethod
    def holds(self) -> bool:
        """Whether the world still has just these shapes."""

    @abstractmethod
    def poses(self) -> Array:
        """The x, y and angle of each body."""

    @abstractmethod
    def jointed(self, body: Any) -> Iterator[Any]:
        """The dynamic bodies that a joint ties to this one."""

    def add_circle(self, keys: tuple[Hashable, Hashable], center: Any, radius: float) -> None:
        """Add a disc."""
        self._add(keys, (CIRCLE, center[0], center[1], 0, 0, radius))

    def add_segment(self, keys: tuple[Hashable, Hashable], a: Any, b: Any, radius: float) -> None:
        """Add a line between two points."""
        half_x, half_y = (b[0] - a[0]) / 2, (b[1] - a[1]) / 2
        self._add(keys, (SEGMENT, a[0] + half_x, a[1] + half_y, half_x, half_y, radius))

    def add_polygon(self, keys: tuple[Hashable, Hashable], points: Any, radius: float) -> None:
        """Add a polygon by its corners."""
        corners = np.array(points, np.float64)
        center = centroid(corners)
        corners -= center
        reach = np.hypot(*corners.T).max()
        self._add(keys, (POLYGON, center[0], center[1], reach, 0, radius), len(corners))
        self.vertices += corners.tolist()

    def _add(self, keys: tuple[Hashable, Hashable], piece: Piece, corners: int = 0) -> None:
        self.keys.append(keys)
        self.pieces.append(piece)
        self.spans.append((len(self.vertices), corners))


class _Known(NamedTuple):
    survey: Survey
    roles: list[list[Hashable]]
    pieces: Array
    carriers: Array


class BodyWorld(MirroredWorld):
    """The world of a `PymunkScene` or a `Box2DScene`."""

    def __init__(self, feed: Feed, scene: Any, world: Any, engine: type[Survey]) -> None:
        super().__init__(feed, scene._owner, scene.tags, scene.y_down)
        self._engine, bind = engine, self.inputs.bind
        self._world = (world, bind(world))
        self._observer = (scene.observer, bind(scene.observer))
        # Each source of things with its tag's number, which is -1 for those to exclude.
        numbered = [(-1, scene.exclude), *enumerate(scene.tags.values(), 1)]
        self._things = [(s, bind(s), tag) for tag, sources in numbered for s in listed(sources)]

    def copy(self, row: int) -> None:
        known: _Known | None = self.known[row]
        source, read = self._world
        try:
            survey, poses = self._survey(read(row), row)
            source, read = self._observer
            roles = [self._own_bodies(survey, read(row))]
            for source, read, _ in self._things:  # noqa: B007 (a failure names the source)
                roles.append(self._keys(survey, read(row), []))
            if known is None or known.survey is not survey or known.roles != roles:
                known = self.known[row] = self._lay_out(row, survey, roles)
            observer = survey.bodies[roles[0][0]]
            body = place(self.mirrors[row].slim, known.pieces, known.carriers, poses, observer)
            if body >= 0:
                source, expected = self._world[0], "a finite x, y and angle for each body"
                raise UnreadableError(poses[body].tolist(), expected, ValueError)
        except UnreadableError as error:
            raise self.inputs.failure(source, row, error) from None

    def _survey(self, world: Any, row: int) -> tuple[Survey, Array]:
        found: tuple[Survey, Array] | None = self.shared.get(id(world))
        if found is None:
            kind = self._engine.types[0]
            if not isinstance(world, kind):
                raise UnreadableError(world, f"a {kind.__name__}")
            survey = self.known[row] and self.feed.mode[row] != RESET and self.known[row].survey
            if not (survey and survey.world is world and survey.holds()):
                survey = self._engine(world)
            found = self.shared[id(world)] = (survey, survey.poses())
        return found

    def _own_bodies(self, survey: Survey, observer: Any) -> list[Hashable]:
        """The keys of the observer's body, and of all that are jointed to it."""
        kind = self._engine.types[1]
        body = observer if isinstance(observer, kind) else getattr(observer, "body", None)
        if not isinstance(body, kind):
            expected = f"a {kind.__name__}, or anything with one as its 'body'"
            raise UnreadableError(observer, expected, GoneError if body is None else TypeError)
        if survey.key(body) not in survey.bodies:
            raise UnreadableError(None, "a body that is in the world", GoneError, "one that is not")
        own, todo = {survey.key(body): None}, [body]
        while todo:
            for other in survey.jointed(todo.pop()):
                if survey.key(other) not in own:
                    own[survey.key(other)] = None
                    todo.append(other)
        return list(own)

    def _keys(self, survey: Survey, value: Any, keys: list[Hashable]) -> list[Hashable]:
        """Append the key of each body and shape in a value."""
        kinds, key = survey.types[1:], survey.key
        if isinstance(value, kinds):
            keys.append(key(value))
        elif isinstance(shape := getattr(value, "shape", None), kinds):
            keys.append(key(shape))  # Its body may carry other things, as the static body does.
        elif hasattr(value, "body"):
            self._keys(survey, value.body, keys)
        elif is_collection(value):
            items = members(value)
            if all(issubclass(kind, kinds) for kind in set(map(type, items))):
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

    def _lay_out(self, row: int, survey: Survey, roles: list[list[Hashable]]) -> _Known:
        own, tag_of = set(roles[0]), dict[Hashable, int]()
        for (_, _, tag), keys in zip(self._things[::-1], roles[:0:-1], strict=True):
            tag_of |= dict.fromkeys(keys, tag)
        kept, tags, carriers, owned = [], [], [], []
        for i, (shape, body) in enumerate(survey.keys):
            of_body = tag_of.get(body, 0)
            tag = tag_of.get(shape, of_body)
            if min(tag, of_body) >= 0:
                kept.append(i)
                tags.append(tag)
                carriers.append(survey.bodies[body])
                owned.append(body in own)
        mirror, vertices = self.mirrors[row], np.array(survey.vertices).reshape(-1, 2)
        mirror.lay_out(np.array(tags, np.int64), vertices=vertices)
        meta = mirror.t.meta[1 : mirror.count]
        meta[:, [START, COUNT]] = np.reshape(survey.spans, (-1, 2))[kept]
        meta[np.array(owned, bool), OWNER] = EYE
        pieces = as_pieces(survey.pieces)[kept]
        return _Known(survey, roles, pieces, np.array(carriers, np.int64))

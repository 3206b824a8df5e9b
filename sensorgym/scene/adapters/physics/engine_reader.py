"""`EngineReader`: the interface through which an adapter reads a physics engine."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Hashable, Iterable, Iterator
from dataclasses import dataclass
from typing import Any, ClassVar, NamedTuple, TypeAlias

import numpy as np

from sensorgym._base.arrays import Array
from sensorgym.scene._geometry.storage.mirror import Collider
from sensorgym.scene._geometry.storage.tables import CIRCLE, POLYGON, SEGMENT
from sensorgym.scene.adapters.env_reader import UnreadableError
from sensorgym.scene.adapters.pygame.plain import is_collection, members
from sensorgym.scene.polygons import centroid

Touch: TypeAlias = tuple[Hashable, Hashable, float, float]
"""The keys of a body's shape and of one that it touches, and the x and y of the impulse on it."""


class Wanted(NamedTuple):
    """What is asked of a body's contacts.

    Attributes:
        impulses: Whether those are needed.
        triggers: Whether the overlaps of triggers are needed.
        only_present: Whether to leave out shapes that no longer overlap, as a reset may move them.
    """

    impulses: bool
    triggers: bool
    only_present: bool


class EngineReader(ABC):
    """A snapshot of one world's shapes, in their bodies' frames. Each engine has a subclass.

    Attributes:
        bodies: The number of each body, by its key.
        keys: For each collider, the keys of its shape and of its body.
        triggers: The keys of the shapes that report overlaps and stop nothing.
        vertex_ranges: For each collider, where its vertices start and how many they are.
        key_cache: For each source, the bodies and shapes that it last gave, and their keys.
    """

    types: ClassVar[tuple[type, type, type]]  # of a world, a body and a shape
    joint_types: ClassVar[tuple[type, ...]] = ()  # of the joints that can be read
    key: Callable[[Any], Hashable]  # gives a unique id for a body or a shape

    def __init__(self, world: Any) -> None:
        self.world = world
        self._bodies: list[Any] = []
        self.bodies: dict[Hashable, int] = {}
        self.keys: list[tuple[Hashable, Hashable]] = []
        self.triggers: set[Hashable] = set()
        self.colliders: list[Collider] = []
        self.vertex_ranges: list[tuple[int, int]] = []
        self.vertices: list[list[float]] = []
        self.key_cache: dict[int, tuple[tuple[Any, ...], list[Hashable]]] = {}

    def are_bodies_or_shapes(self, things: Iterable[Any]) -> bool:
        """Whether each of these things is a body or a shape."""
        return all(issubclass(kind, self.types[1:]) for kind in set(map(type, things)))

    def keys_in(self, value: Any) -> list[Hashable]:
        """The key of each body and shape in a value."""
        kinds = self.types[1:]
        if isinstance(value, kinds):
            return [self.key(value)]
        if isinstance(shape := getattr(value, "shape", None), kinds):
            return [self.key(shape)]  # Not its body's: that may hold other shapes too.
        if (body := getattr(value, "body", value)) is not value:
            return self.keys_in(body)
        if is_collection(value):
            if self.are_bodies_or_shapes(items := members(value)):
                return list(map(self.key, items))
            return [key for item in items for key in self.keys_in(item)]
        if value is None:
            return []
        names = ", a ".join(kind.__name__ for kind in kinds)
        raise UnreadableError(
            value, f"a {names}, anything with a 'body', or a list or dict of those"
        )

    def body(self, key: Hashable) -> Any:
        """The body that has a key."""
        return self._bodies[self.bodies[key]]

    @abstractmethod
    def is_current(self) -> bool:
        """Whether the snapshot is still right: no shape was added, removed or changed."""

    @abstractmethod
    def poses(self) -> Array:
        """A row for each body, which starts with x, y and angle. The next call may overwrite it."""

    @abstractmethod
    def motions(self) -> Array:
        """The x and y of the velocity of each body's origin, and its angular velocity.

        It is called after `poses`, at the same step.
        """

    @abstractmethod
    def motion(self, number: int) -> tuple[float, float, float]:
        """One body's row of `motions`."""

    @abstractmethod
    def has_joints(self) -> bool:
        """Whether the world has any joint."""

    @abstractmethod
    def jointed(self, body: Any) -> Iterator[Any]:
        """The dynamic bodies that a joint ties to this one."""

    @abstractmethod
    def contacts(self, body: Any, wanted: Wanted) -> Iterator[Touch]:
        """What a body touched in the last physics step. What is not asked for may be left out."""

    def misses(self, body: Any, other: Any) -> bool:
        """Whether a body may move into another without a contact."""
        return False

    @abstractmethod
    def steps_per_second(self) -> float:
        """1 over the length of the last physics step, which turns its impulses into forces."""

    def joints(self) -> dict[Hashable, Any]:
        """The joints that can be read, by key, oldest first."""
        raise NotImplementedError

    def joint_state(self, joint: Any, steps_per_second: float) -> tuple[float, float, float]:
        """A joint's position, its velocity, and the force or torque of its motor."""
        raise NotImplementedError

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

    def _add(self, keys: tuple[Hashable, Hashable], collider: Collider, corners: int = 0) -> None:
        self.keys.append(keys)
        self.colliders.append(collider)
        self.vertex_ranges.append((len(self.vertices), corners))


@dataclass(slots=True)
class Layout:
    """What a mirror was last built from. It is built again when the reader or the keys change.

    Attributes:
        key_lists: The keys that each tagged source gave.
        body_ids: The number of each collider's body, and then of each observer's.
        kept: For each collider of the mirror, its index in the reader.
        tags: The number of each shape's tag, by its key: 0 for none, and -1 if it is excluded.
        own: The keys of each observer's bodies.
        order: The shapes in the order that the user listed them, once a sensor has asked for that.
    """

    reader: EngineReader
    key_lists: list[list[Hashable]]
    colliders: Array
    body_ids: Array
    kept: list[int]
    tags: dict[Hashable, int]
    own: list[Any] | None = None
    order: Array | None = None

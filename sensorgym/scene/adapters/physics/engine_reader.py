"""`EngineReader`: what an adapter must know of a physics engine."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Hashable, Iterable, Iterator
from typing import Any, ClassVar

import numpy as np

from sensorgym._base.arrays import Array
from sensorgym.scene._geometry.storage.mirror import Piece
from sensorgym.scene._geometry.storage.tables import CIRCLE, POLYGON, SEGMENT
from sensorgym.scene.polygons import centroid


class EngineReader(ABC):
    """The shapes of one engine's world, in their bodies' frames. Subclasses know the engine.

    Attributes:
        bodies: The number of each body, by its key.
        keys: For each piece, the keys of its shape and of its body.
        triggers: The keys of the shapes that report overlaps and stop nothing.
        spans: For each piece, where its vertices start and how many they are.
        listed: For each source of things, the bodies and shapes that it last gave, and their keys.
    """

    types: ClassVar[tuple[type, type, type]]  # of a world, a body and a shape
    key: Callable[[Any], Hashable]  # what tells a body or a shape from all others

    def __init__(self, world: Any) -> None:
        self.world = world
        self.bodies: dict[Hashable, int] = {}
        self.keys: list[tuple[Hashable, Hashable]] = []
        self.triggers: set[Hashable] = set()
        self.pieces: list[Piece] = []
        self.spans: list[tuple[int, int]] = []
        self.vertices: list[list[float]] = []
        self.listed: dict[int, tuple[tuple[Any, ...], list[Hashable]]] = {}

    def are_parts(self, things: Iterable[Any]) -> bool:
        """Whether each of these things is a body or a shape."""
        return all(issubclass(kind, self.types[1:]) for kind in set(map(type, things)))

    @abstractmethod
    def is_current(self) -> bool:
        """Whether the survey is still right: no shape was added, removed or changed."""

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

"""`Scene`: the shapes that spatial sensors see."""

import math
from collections.abc import Iterable
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from sensorgym import _checks
from sensorgym._kernels import Array
from sensorgym.scene import queries
from sensorgym.scene.colors import Color, check_color
from sensorgym.scene.geometry import Geometry, centroid
from sensorgym.scene.shapes import Shape, broadcast
from sensorgym.scene.tables import BOX, CIRCLE, SEGMENT, TAG
from sensorgym.sources import objects


class Hit(NamedTuple):
    """What a ray found. For many rays, each field is an array.

    Attributes:
        distance: How far the ray went; infinity for a miss.
        point: Where it stopped. For a thick ray, that is the centre of its circle.
        tag: The tag of the shape that it hit, or None.
        shape: That shape, or None for a miss.
    """

    distance: Any
    point: Any
    tag: Any
    shape: Any


def _finite(
    owner: str, field: str, value: Any, shape: tuple[int, ...] = (), points: bool = True
) -> Array:
    array = broadcast(owner, field, value, shape, points)
    if not np.isfinite(array).all():
        raise ValueError(f"{owner}: {field} must be finite, found {_checks.show(value)}")
    return array


def _look(owner: str, tag: Any, color: Any) -> tuple[str | None, Color | None]:
    if tag is not None and not isinstance(tag, str):
        raise TypeError(f"{owner}: tag must be a string or None, found {_checks.show(tag)}")
    return tag, None if color is None else check_color(owner, "color", color)


class Scene:
    """Solid 2-D shapes, in one world or in a batch of worlds.

    All worlds have the same shapes, and each has its own poses for them. Every ``add_`` method
    takes a ``tag`` and a ``color`` (RGB from 0 to 255, ``"#rrggbb"`` or a name; by default it
    follows from the tag), and returns a `Shape`.

    Args:
        y_down: True for screen coordinates. It mirrors left and right.
        worlds: The size of the batch. Handles and queries then have a first axis of that size.
    """

    def __init__(self, *, y_down: bool = False, worlds: int | None = None) -> None:
        self._axes = () if worlds is None else (_checks.count("Scene", "worlds", worlds),)
        _checks.elements("Scene", 48 * self.worlds, "the table of poses")
        self._geometry = Geometry(self.worlds, _checks.flag("Scene", "y_down", y_down))
        self._all_worlds = np.arange(self.worlds).reshape(self._axes)
        self._observers: dict[Any, int] = {}

    @property
    def worlds(self) -> int:
        """How many worlds there are."""
        return math.prod(self._axes)

    @property
    def y_down(self) -> bool:
        """Whether y points down the screen."""
        return self._geometry.mirror < 0

    def add_circle(
        self, center: ArrayLike, radius: float, *, tag: str | None = None, color: Any = None
    ) -> Shape:
        """Add a disc."""
        center = _finite("add_circle", "center", center, self._axes)
        radius = _checks.positive("add_circle", "radius", radius)
        look = _look("add_circle", tag, color)
        return self._placed(self._geometry.add(CIRCLE, *look, radius=radius), center)

    def add_box(
        self,
        center: ArrayLike,
        size: ArrayLike,
        angle: ArrayLike = 0.0,
        *,
        tag: str | None = None,
        color: Any = None,
    ) -> Shape:
        """Add a rectangle, by its centre and its full width and height."""
        center = _finite("add_box", "center", center, self._axes)
        sides = _finite("add_box", "size", size)
        width, height = (_checks.positive("add_box", "size", side) for side in sides)
        angle = _finite("add_box", "angle", angle, self._axes, points=False)
        look = _look("add_box", tag, color)
        box = self._placed(self._geometry.add(BOX, *look, (width / 2, height / 2)), center)
        box.angle = angle
        return box

    def add_segment(
        self,
        start: ArrayLike,
        end: ArrayLike,
        radius: float = 0.0,
        *,
        tag: str | None = None,
        color: Any = None,
    ) -> Shape:
        """Add a line between two points, with round ends if it has a ``radius``."""
        a, b = _finite("add_segment", "start", start), _finite("add_segment", "end", end)
        radius = _checks.number("add_segment", "radius", radius, least=0)
        look = _look("add_segment", tag, color)
        half_x, half_y = (b - a) / 2
        return self._placed(
            self._geometry.add(SEGMENT, *look, (half_x, half_y), radius), (a + b) / 2
        )

    def add_polygon(self, points: Any, *, tag: str | None = None, color: Any = None) -> Shape:
        """Add a polygon, convex or not, by its corners in either order."""
        if len(points) < 3:
            raise ValueError(f"add_polygon: points must be at least 3, found {len(points)}")
        corners = _finite("add_polygon", "points", points, (len(points),))
        center, look = centroid(corners), _look("add_polygon", tag, color)
        return self._placed(self._geometry.add_polygon(corners - center, *look), center)

    def add_bitmap(
        self,
        mask: ArrayLike,
        cell_size: float = 1.0,
        origin: ArrayLike = (0, 0),
        *,
        tag: str | None = None,
        color: Any = None,
    ) -> Shape:
        """Add a copy of a grid whose non-zero cells are solid.

        In ``mask[row, column]``, columns run along +x and rows along +y, from the corner
        ``origin``. Outside the grid is empty.
        """
        cells = np.asarray(mask)
        if cells.ndim != 2 or cells.size == 0 or cells.dtype.kind not in "biuf":
            raise ValueError(
                "add_bitmap: mask must be a 2-D array of booleans or numbers, "
                f"found shape {cells.shape} and dtype {cells.dtype}"
            )
        _checks.elements("add_bitmap", cells.size, "mask")
        cell_size = _checks.positive("add_bitmap", "cell_size", cell_size)
        corner = _finite("add_bitmap", "origin", origin, self._axes)
        shape = self._geometry.add_bitmap(cells != 0, cell_size, *_look("add_bitmap", tag, color))
        return self._placed(shape, corner + np.multiply(cells.shape[::-1], cell_size / 2))

    def add_observer(self, shape: Shape, agent: Any = None) -> None:
        """Make a shape the body that sensors are mounted on. They look along its angle.

        Args:
            shape: The body. Rays, grids and entity lists do not see it.
            agent: The agent's name, in a PettingZoo env.
        """
        number = self._number("add_observer", shape)
        if self._observers.setdefault(agent, number) != number:
            who = "; name each with agent=" if agent is None else f" for agent {agent!r}"
            raise ValueError(f"add_observer: the scene already has an observer{who}")

    def group(self, shapes: Iterable[Shape]) -> Shape:
        """One handle on many shapes, to read or move them all in one assignment."""
        numbers = np.array([self._number("group", shape) for shape in shapes], np.int64)
        worlds, members = np.broadcast_arrays(self._all_worlds[..., None], numbers)
        return Shape(self._geometry, worlds.copy(), members.copy())

    def raycast(
        self,
        origin: ArrayLike,
        direction: ArrayLike,
        length: float = math.inf,
        *,
        radius: float = 0.0,
        ignore: Iterable[str | Shape] = (),
    ) -> Hit:
        """Find the nearest shape along a ray, or along each of an array of rays.

        Args:
            origin: Where the ray starts. In a batch, the first axis of an array is the world.
            direction: A vector of any length but zero.
            length: How far to look.
            radius: The ray's thickness.
            ignore: Tags and shapes to see through, such as the body that the ray starts in.
        """
        if length != math.inf:
            length = _checks.positive("raycast", "length", length)
        radius = _checks.number("raycast", "radius", radius, least=0)
        axes = np.broadcast_shapes(np.shape(origin)[:-1], np.shape(direction)[:-1]) or self._axes
        if self._axes and axes[0] != self.worlds:
            raise ValueError(
                f"raycast: the first axis must be the {self.worlds} worlds, found shape {axes}"
            )
        starts = _finite("raycast", "origin", origin, axes).reshape(-1, 2)
        units = _finite("raycast", "direction", direction, axes).reshape(-1, 2)
        if not units.any(axis=1).all():
            raise ValueError("raycast: direction must not be (0, 0)")
        units /= np.hypot(*units.T)[:, None]
        ignore = [ignore] if isinstance(ignore, str | Shape) else list(ignore)
        for item in ignore:
            if not isinstance(item, str | Shape):
                raise TypeError(
                    f"raycast: ignore must be tags and shapes, found {_checks.show(item)}"
                )
        skipped = [item._shapes for item in ignore if isinstance(item, Shape)]
        geometry = self._geometry
        ranks = geometry.slots(
            tuple(sorted(tag for tag in geometry.tags if tag)),
            tuple(item for item in ignore if isinstance(item, str)),
        )
        distance, numbers = np.empty(len(starts)), np.empty(len(starts), np.int64)
        queries.raycast(
            geometry.ready(),
            ranks,
            np.unique(np.concatenate([[-1], *skipped])),
            np.repeat(self._all_worlds, len(starts) // self.worlds),
            np.hstack([starts, units]),
            length,
            radius,
            distance,
            numbers,
        )
        travel = np.minimum(distance, length)[:, None]
        point = starts + np.multiply(units, travel, out=units, where=units != 0)
        hit, which = np.unique(numbers, return_inverse=True)
        names = list(geometry.tags)
        tags = objects([None if i < 0 else names[geometry.t.meta[i, TAG]] for i in hit])[which]
        shapes = objects([None if i < 0 else self._handle(i) for i in hit])[which]
        if not axes:
            return Hit(distance.item(), point[0], tags[0], shapes[0])
        return Hit(
            distance.reshape(axes),
            point.reshape(*axes, 2),
            tags.reshape(axes),
            shapes.reshape(axes),
        )

    def _handle(self, number: int) -> Shape:
        return Shape(self._geometry, self._all_worlds, np.full(self._axes, number))

    def _placed(self, number: int, center: Array) -> Shape:
        shape = self._handle(number)
        shape.position = center
        return shape

    def _number(self, owner: str, shape: Any) -> int:
        ours = isinstance(shape, Shape) and shape._geometry is self._geometry
        if not ours or len(set(shape._shapes.tolist())) != 1:
            raise ValueError(f"{owner}: expected one shape of this scene, found {shape!r}")
        return int(shape._shapes[0])

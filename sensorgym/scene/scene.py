"""`Scene`: the shapes that spatial sensors see."""

import math
from collections.abc import Iterable, Sequence
from typing import Any, NamedTuple, TypeAlias

import numpy as np
from numpy.typing import ArrayLike

from sensorgym._base import checks
from sensorgym._base.arrays import Array
from sensorgym.scene._geometry.queries.direct_queries import cast_rays
from sensorgym.scene._geometry.storage.bounds import check_bounds
from sensorgym.scene._geometry.storage.editable_store import EditableStore
from sensorgym.scene._geometry.storage.tables import BOX, CIRCLE, OUTSIDE, SEGMENT, TAG
from sensorgym.scene.arguments import (
    as_array,
    color_or_none,
    finite,
    plain_number,
    plain_point,
    positive,
    ray_rows,
    refuse_bool_angle,
    show_with_shape,
    tag_or_none,
    thickness,
)
from sensorgym.scene.colors import Color
from sensorgym.scene.polygons import centroid
from sensorgym.scene.shapes import Shape
from sensorgym.sources.paths import objects

_Style: TypeAlias = tuple[str | None, Color | None]
_NO_IGNORE = ()
_NOTHING_HIDDEN = np.zeros((0, 0), np.bool_)


class Hit(NamedTuple):
    """What a ray found. For many rays, each field is an array.

    Attributes:
        distance: How far the ray went; infinity for a miss.
        point: Where it stopped. For a thick ray, that is the centre of its circle.
        tag: The tag of the shape that it hit, or None.
        shape: That shape, or None for a miss or for the outside of the scene's bounds.
    """

    distance: Any
    point: Any
    tag: Any
    shape: Any


def _style(owner: str, tag: Any, color: Any) -> _Style:
    if color is None and type(tag) is str:
        return tag, None
    return tag_or_none(owner, tag), color_or_none(owner, color)


class Scene:
    """Solid 2-D shapes, in one world or in a batch of worlds.

    All worlds have the same shapes, and each has its own poses for them. Every ``add_`` method
    takes a ``tag`` and a ``color`` (RGB from 0 to 255, ``"#rrggbb"`` or a name; by default it
    follows from the tag), and returns a `Shape`.

    Args:
        y_down: True for screen coordinates. It mirrors left and right.
        worlds: The size of the batch. Handles and queries then have a first axis of that size.
        tags: Tags that shapes will have later, so that sensors which list them do not warn.
        bounds: The world's two corners, as (low, high). It needs either ``edge`` or ``wrap``.
        edge: The tag of the outside, which is then solid.
        wrap: Whether each side is joined to the opposite one.

    Examples:
        >>> from sensorgym.scene import Scene
        >>> from sensorgym.sensors import LidarSensor, SensorSuite
        >>> scene = Scene()
        >>> rock = scene.add_circle((5, 0), 1, tag="rock")
        >>> scene.add_observer(scene.add_circle((0, 0), 0.5))
        >>> suite = SensorSuite(LidarSensor(2, length=8), scene=scene)
        >>> suite.reset().tolist()
        [0.5, 1.0]
        >>> rock.position = (-3, 0)
        >>> suite.step().tolist()
        [1.0, 0.25]
    """

    def __init__(
        self,
        *,
        y_down: bool = False,
        worlds: int | None = None,
        tags: Sequence[str] = (),
        bounds: ArrayLike | None = None,
        edge: str | None = None,
        wrap: bool = False,
    ) -> None:
        self._axes = () if worlds is None else (checks.count("Scene", "worlds", worlds),)
        checks.elements("Scene", 48 * self.worlds, "the table of poses")
        self._store = EditableStore(self.worlds, checks.flag("Scene", "y_down", y_down))
        for tag in checks.items("Scene", "tags", tags, "tags"):
            self._store.tag_number(tag_or_none("Scene", tag))
        self._store.set_bounds(check_bounds("Scene", bounds, edge, wrap))
        self._all_worlds = np.arange(self.worlds).reshape(self._axes)

    @property
    def worlds(self) -> int:
        """How many worlds there are."""
        return math.prod(self._axes)

    @property
    def y_down(self) -> bool:
        """Whether y points down the screen."""
        return self._store.mirror < 0

    def add_circle(
        self, center: ArrayLike, radius: float, *, tag: str | None = None, color: Any = None
    ) -> Shape:
        """Add a disc."""
        point = plain_point(center) or finite("add_circle", "center", center, self._axes)
        radius = positive("add_circle", "radius", radius)
        return self._add(CIRCLE, _style("add_circle", tag, color), (0.0, 0.0), radius, point)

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
        point = plain_point(center) or finite("add_box", "center", center, self._axes)
        width, height = plain_point(size) or finite("add_box", "size", size)
        half = positive("add_box", "size", width) / 2, positive("add_box", "size", height) / 2
        if plain_number(angle) is None:
            refuse_bool_angle("add_box", angle)
            angle = finite("add_box", "angle", angle, self._axes, points=False)
        box = self._add(BOX, _style("add_box", tag, color), half, 0.0, point)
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
        ax, ay = plain_point(start) or finite("add_segment", "start", start).tolist()
        bx, by = plain_point(end) or finite("add_segment", "end", end).tolist()
        radius, style = thickness("add_segment", radius), _style("add_segment", tag, color)
        ax, ay, bx, by = ax / 2, ay / 2, bx / 2, by / 2  # Halving first keeps the sums finite.
        return self._add(SEGMENT, style, (bx - ax, by - ay), radius, (ax + bx, ay + by))

    def add_polygon(self, points: Any, *, tag: str | None = None, color: Any = None) -> Shape:
        """Add a polygon, convex or not, by its corners in either order."""
        if len(points) < 3:
            raise ValueError(
                f"add_polygon: points must be at least 3, as shape (n, 2), found {len(points)}: "
                f"{show_with_shape(points)}"
            )
        corners = finite("add_polygon", "points", points, (len(points),))
        center, style = centroid(corners), _style("add_polygon", tag, color)
        return self._place(self._store.add_polygon(corners - center, *style), center)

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
        cells = as_array("add_bitmap", "mask", mask)
        if cells.ndim != 2 or cells.size == 0 or cells.dtype.kind not in "biuf":
            raise ValueError(
                "add_bitmap: mask must be a 2-D array of booleans or numbers, "
                f"found shape {cells.shape} and dtype {cells.dtype}"
            )
        checks.elements("add_bitmap", cells.size, "mask")
        cell_size = positive("add_bitmap", "cell_size", cell_size)
        corner = finite("add_bitmap", "origin", origin, self._axes)
        shape = self._store.add_bitmap(cells != 0, cell_size, *_style("add_bitmap", tag, color))
        return self._place(shape, corner + np.multiply(cells.shape[::-1], cell_size / 2))

    def add_observer(self, shape: Shape, agent: Any = None) -> None:
        """Make a shape the body that sensors are mounted on. They look along its angle.

        Args:
            shape: The body. Rays, grids and entity lists do not see it.
            agent: The agent's name, in a PettingZoo env or a batch of teams.
        """
        number = self._number("add_observer", shape)
        if self._store.observers.get(agent, number) != number:
            who = "; name each with agent=" if agent is None else f" for agent {agent!r}"
            raise ValueError(f"add_observer: the scene already has an observer{who}")
        self._store.add_observer(agent, number)

    def group(self, shapes: Iterable[Shape]) -> Shape:
        """One handle on many shapes, to read or move them all in one assignment."""
        numbers = np.array([self._number("group", shape) for shape in shapes], np.int64)
        worlds, members = np.broadcast_arrays(self._all_worlds[..., None], numbers)
        return Shape(self._store, worlds.copy(), self._store.serials[members])

    def raycast(
        self,
        origin: ArrayLike,
        direction: ArrayLike,
        length: float = math.inf,
        *,
        radius: float = 0.0,
        ignore: Iterable[str | Shape] = _NO_IGNORE,
    ) -> Hit:
        """Find the nearest shape along a ray, or along each of an array of rays.

        Args:
            origin: Where the ray starts. In a batch, the first axis of an array is the world.
            direction: A vector of any length but zero.
            length: How far to look. A world that wraps around needs one.
            radius: Makes the ray a moving circle of this radius.
            ignore: Tags and shapes to see through, such as the body that the ray starts in.
                A handle on some of the worlds, such as ``wall[0]``, counts in only those.
        """
        length = math.inf if length == math.inf else positive("raycast", "length", length)
        radius = thickness("raycast", radius)
        start, vector = plain_point(origin), plain_point(direction)
        axes: tuple[int, ...]
        if start and vector and not self._axes:
            rays, axes, is_nonzero = np.array((*start, *vector, 0.0))[None], self._axes, any(vector)
        else:
            rays, axes = ray_rows(origin, direction, self._all_worlds)
            is_nonzero = bool(rays[:, 2:4].any(axis=1).all())
        if not is_nonzero:
            raise ValueError("raycast: direction must not be (0, 0)")
        ignored, hidden = ((), _NOTHING_HIDDEN) if ignore is _NO_IGNORE else self._ignored(ignore)
        cast_rays(self._store, self._store.slots_by_name(ignored), hidden, rays, length, radius)
        if not axes:
            return Hit(rays.item(2), rays[0, :2], *self._tag_and_shape(int(rays.item(3))))
        numbers, which = np.unique(rays[:, 3], return_inverse=True)
        found = [self._tag_and_shape(int(number)) for number in numbers]
        tags, shapes = (objects([it[i] for it in found])[which].reshape(axes) for i in (0, 1))
        distance, point = rays[:, 2].copy(), rays[:, :2].copy()
        return Hit(distance.reshape(axes), point.reshape(*axes, 2), tags, shapes)

    def _ignored(self, ignore: Any) -> tuple[tuple[str, ...], Array]:
        """Split ``ignore`` into its tags and a (world, shape) mask of its shapes."""
        store, tags, hidden = self._store, [], _NOTHING_HIDDEN
        for item in [ignore] if isinstance(ignore, (str, Shape)) else ignore:
            if isinstance(item, str):
                tags.append(item)
            elif not isinstance(item, Shape):
                raise TypeError(
                    f"raycast: ignore must be tags and shapes, found {checks.show(item)}"
                )
            elif item._store is not store:
                raise ValueError(
                    f"raycast: ignore must be shapes of this scene, found {item!r} of another"
                )
            else:
                if hidden is _NOTHING_HIDDEN:
                    hidden = np.zeros((self.worlds, store.count), np.bool_)
                hidden[item._worlds, item._numbers()] = True
        return tuple(tags), hidden

    def _tag_and_shape(self, number: int) -> tuple[str | None, Shape | None]:
        """The tag and the handle of what a ray hit."""
        store = self._store
        if number < 0:
            return store.bounds.edge if store.bounds and number == OUTSIDE else None, None
        return store.names[store.t.meta.item(number, TAG)], self._handle(number)

    def _handle(self, number: int) -> Shape:
        serial = self._store.serials.item(number)
        if not self._axes:
            return Shape._on_one_shape(self._store, serial, number)
        return Shape(self._store, self._all_worlds, np.full(self._axes, serial))

    def _add(
        self, kind: int, style: _Style, half: tuple[float, float], radius: float, center: Any
    ) -> Shape:
        """Add a shape at a centre, which is two finite floats or an array, and return a handle."""
        tag, color = style
        if type(center) is not tuple:
            return self._place(self._store.add(kind, tag, color, half, radius), center)
        x, y = center
        return self._handle(self._store.add(kind, tag, color, half, radius, x, y))

    def _place(self, number: int, center: Array) -> Shape:
        shape = self._handle(number)
        shape.position = center
        return shape

    def _number(self, owner: str, shape: Any) -> int:
        ours = isinstance(shape, Shape) and shape._store is self._store
        if not ours or len(set(shape._serials.tolist())) != 1:
            raise ValueError(f"{owner}: expected one shape of this scene, found {shape!r}")
        return int(shape._numbers()[0])

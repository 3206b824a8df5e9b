"""`Overlay`: what a custom sensor draws on."""

from collections.abc import Callable, Mapping
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from sensorgym._base import checks
from sensorgym._base.arrays import Array
from sensorgym.scene.colors import Color, check_color, tag_color

_OWNER = "Overlay"


class Mark(NamedTuple):
    """One thing that was drawn: a circle around its one point, or else an outline through them."""

    points: Array
    radius: float
    color: Color | None
    rotate: bool


class Overlay:
    """What `Sensor.draw_overlay` draws on, for one observer's reading.

    A point is (ahead, left) of the observer, in world units, as queries give it. A third number
    is ignored, since the picture is from above. A colour is RGB from 0 to 255, ``"#rrggbb"`` or
    a name, and by default light blue.

    Attributes:
        rotate: Whether ahead turns with the observer. Set it to False, and ahead is +x.
    """

    def __init__(self, colors: Mapping[str, Color]) -> None:
        self.rotate = True
        self._colors = colors
        self._marks: list[Mark] = []

    def color(self, tag: str) -> Color:
        """The colour that a tag has in the picture."""
        return self._colors.get(tag) or tag_color(tag)

    def line(self, start: ArrayLike, end: ArrayLike, color: Any = None) -> None:
        """Draw a straight line."""
        self._add([start, end], 0, color)

    def polygon(self, points: ArrayLike, color: Any = None) -> None:
        """Draw the edges of a polygon."""
        self._add(points, 0, color)

    def circle(self, center: ArrayLike, radius: float = 0, color: Any = None) -> None:
        """Draw a ring, or a dot if the radius is 0."""
        self._add([center], checks.number(_OWNER, "radius", radius, least=0), color)

    def _add(self, points: Any, radius: float, color: Any) -> None:
        flat = check_points(_OWNER, "points", points)[:, :2]
        color = None if color is None else check_color(_OWNER, "color", color)
        self._marks.append(Mark(flat, radius, color, self.rotate))


def check_points(owner: str, field: str, value: Any) -> Array:
    """One or more finite points or vectors, as an array with a row for each."""
    try:
        points = np.array(value, np.float64)
    except (TypeError, ValueError):
        points = np.empty(0)
    if points.shape[1:] not in ((2,), (3,)) or not points.size or not np.isfinite(points).all():
        raise ValueError(
            f"{owner}: {field} must be one or more rows of (ahead, left) or (ahead, left, up), "
            f"all finite, found {checks.show(value)}"
        )
    return points


def record_marks(
    draw: Callable[[Overlay, Array], None], values: Array, colors: Mapping[str, Color]
) -> list[Mark]:
    """What a sensor's ``draw_overlay`` draws for a reading."""
    overlay = Overlay(colors)
    draw(overlay, values.copy())
    return overlay._marks

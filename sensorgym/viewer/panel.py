"""A view from above of a world that has no `Viewer`, to go beside the env's own frame."""

from collections.abc import Sequence

import numpy as np

from sensorgym._base.arrays import Array
from sensorgym.scene.top_view import TopView
from sensorgym.viewer import drawing, overlays
from sensorgym.viewer.canvas import BAR, LEGEND_HEIGHT, Canvas
from sensorgym.viewer.readings import Reading

_MIN_SIDE = 256


def draw_top_view_panel(readings: Sequence[Reading], height: int) -> Array:
    """A picture of the observers' surroundings, at least this high."""
    side = max(height - LEGEND_HEIGHT, _MIN_SIDE)
    plain = dict.fromkeys(reading.view for reading in readings)
    distinct = {view: view and view.with_distinct_colors() for view in plain}
    readings = [reading._replace(view=distinct[reading.view]) for reading in readings]
    views = [view for view in distinct.values() if view]
    points = np.array([reading.axes(True)[0] for reading in readings])
    reach = max(reading.reach() for reading in readings)
    center, half = _bounding_square(points, reach)
    if views:
        least = max(reading.least_reach() for reading in readings)
        needed = np.vstack([points - least, points + least])
        center, half = _fit_shapes(views[0], needed, half / 2 if reach else np.inf) or (
            center,
            half,
        )
    half = 1.05 * half or 1
    y_down = bool(views) and views[0].y_down
    canvas = Canvas(tuple(center - half), tuple(center + half), side / (2 * half), y_down)
    for view in views[:1]:
        drawing.draw_shapes(canvas, view)
    overlays.draw_readings(canvas, readings)
    for view in views:
        drawing.draw_observers(canvas, view)
    return canvas.finish(views[0].tag_colors() if views else {})


def _bounding_square(points: Array, margin: float = 0) -> tuple[Array, float]:
    """The centre and half the side of the smallest square around the points."""
    low, high = points.min(axis=0), points.max(axis=0)
    return (low + high) / 2, float((high - low).max() / 2 + margin)


def _fit_shapes(view: TopView, points: Array, max_half: float) -> tuple[Array, float] | None:
    """The square around these points and the world's bounds, or without bounds, every shape.

    Returns None if half its side is ``max_half`` or more, or if the observer is alone.
    """
    low, high = points.min(axis=0), points.max(axis=0)
    if view.bounds:
        corners = np.array([view.bounds.low, view.bounds.high])
        if view.bounds.wrap:  # Centre the world on the observer, to show the nearest copies.
            corners += view.observers()[0].position - corners.mean(axis=0)
        center, half = _bounding_square(np.vstack([points, corners]))
        return (center, half) if half < max_half else None
    for shape in view.outlines(np.full(2, -np.inf), np.full(2, np.inf)):
        low = np.minimum(low, shape.points.min(axis=0) - shape.radius)
        high = np.maximum(high, shape.points.max(axis=0) + shape.radius)
        if (high - low).max() >= 2 * max_half:
            return None
    center, half = _bounding_square(np.array([low, high]))
    return (center, half) if half > 1.01 * view.observers()[0].size else None


def join_side_by_side(frame: Array, panel: Array) -> Array:
    """Join two pictures side by side, with the env's own frame at the top left."""
    joined = np.empty((len(panel), frame.shape[1] + panel.shape[1], 3), np.uint8)
    joined[len(frame) :] = BAR
    joined[: len(frame), : frame.shape[1]] = frame[..., :3]
    joined[:, frame.shape[1] :] = panel
    return joined

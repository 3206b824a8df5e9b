"""A view from above of a world that has no `Viewer`, to go beside the env's own frame."""

from collections.abc import Sequence

import numpy as np

from sensorgym._kernels import Array
from sensorgym.viewer import drawing, overlays
from sensorgym.viewer.canvas import BAR, LEGEND_HEIGHT, Canvas

_LEAST_SIDE = 256


def draw_panel(readings: Sequence[overlays.Reading], height: int) -> Array:
    """A picture that follows the observers, at least this high."""
    side = max(height - LEGEND_HEIGHT, _LEAST_SIDE)
    spatial = [reading for reading in readings if hasattr(reading.runtime, "world")]
    views = [reading.runtime.world.top_view(reading.row) for reading in spatial]
    center, half = np.zeros(2), 1.0
    if spatial:
        points = np.array([reading.axes(True)[0] for reading in spatial])
        center = (points.min(axis=0) + points.max(axis=0)) / 2
        reach = max(overlays.reach(reading.runtime.sensor) for reading in spatial)
        half = 1.05 * (abs(points - center).max() + reach)
    y_down = bool(views) and views[0][0].mirror < 0
    canvas = Canvas(tuple(center - half), tuple(center + half), side / (2 * half), y_down)
    for geometry, world, _ in views[:1]:
        drawing.draw_shapes(canvas, geometry, world)
    for reading in readings:
        overlays.draw(reading.runtime.sensor, reading, canvas)
    for geometry, world, shape in views:
        drawing.draw_observers(canvas, geometry, world, [shape])
    return canvas.finish(drawing.tag_colors(views[0][0]) if views else {})


def beside(frame: Array, panel: Array) -> Array:
    """Both pictures in one, the env's own at the top left."""
    joined = np.empty((len(panel), frame.shape[1] + panel.shape[1], 3), np.uint8)
    joined[len(frame) :] = BAR
    joined[: len(frame), : frame.shape[1]] = frame[..., :3]
    joined[:, frame.shape[1] :] = panel
    return joined

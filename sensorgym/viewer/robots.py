"""The overlays of the height scan and of the body and joint sensors."""

from collections.abc import Callable

import numpy as np
from numpy.typing import ArrayLike

from sensorgym._base.arrays import Array
from sensorgym.core.sensor import name_of
from sensorgym.scene.bodies import POSITION, VELOCITY
from sensorgym.viewer.arrows import MOVING, draw_arrow
from sensorgym.viewer.canvas import ACCENT, FAINT, FLOOR, NEGATIVE, TEXT, Canvas, mix
from sensorgym.viewer.readings import Reading

_BAR_HEIGHT = 12  # pixels to each side of 0, before the picture is scaled
_MOST_DOTS = 4096


def draw_heights(
    reading: Reading, canvas: Canvas, at: Callable[[ArrayLike, ArrayLike], Array]
) -> None:
    """A dot for each cell, from blue for the lowest to yellow for the highest, and a picture.

    Where nothing was in reach, the dot is small and faint. ``at`` places a cell in the world.
    """
    sensor, heights = reading.stage.sensor, reading.values[..., 0]
    found = heights > -sensor.length * (1 - 1e-6)
    low, high = (heights[found].min(), heights[found].max()) if found.any() else (0, 0)
    shares = (heights - low) / max(high - low, sensor.length / 20)
    lowest = np.array(mix(ACCENT, FLOOR, 0.35))
    colors = np.where(found[..., None], lowest + shares[..., None] * (MOVING - lowest), FAINT)
    rows, columns = heights.shape
    canvas.outline([at(0, 0), at(columns, 0), at(columns, rows), at(0, rows)], FAINT)
    pitch = canvas.scale * min(np.hypot(*(at(*step) - at(0, 0))) for step in ((1, 0), (0, 1)))
    for v, u in np.ndindex(rows, columns) if heights.size <= _MOST_DOTS else ():
        red, green, blue = colors[v, u].astype(int).tolist()
        size = min(0.3 * pitch, 6) if found[v, u] else 1
        canvas.dot(at(u + 0.5, v + 0.5), size, (red, green, blue))
    canvas.inset(name_of(sensor), colors)


def draw_body(reading: Reading, canvas: Canvas) -> None:
    """A dot for each part, an arrow for each velocity, and bars for the observer's own values."""
    sensor, spans = reading.stage.sensor, reading.stage.prepared.spans
    position, *axes = reading.axes(True)
    values = reading.values * reading.kept

    def in_world(field: str) -> Array:
        flat = np.array([values[span][:2] for span in spans.get(field, ())]).reshape(-1, 2)
        return flat @ np.array(axes) if sensor.rotate else flat

    points = np.vstack([position, position + in_world(POSITION)[1:]])
    for point in points[1:]:
        canvas.dot(point, 3, TEXT)
    velocities = in_world(VELOCITY)[: len(points)]
    speeds = np.hypot(*velocities.T)
    for i in np.flatnonzero(18 * speeds > speeds.max(initial=0)):
        draw_arrow(canvas, points[i], velocities[i] * (36 / canvas.scale / speeds.max()), MOVING)
    canvas.inset(name_of(sensor), _bars([values[it[0]] for it in spans.values()]))


def draw_joints(reading: Reading, canvas: Canvas) -> None:
    """A row of bars for each field, with a bar for each joint."""
    sensor = reading.stage.sensor
    fields = list((reading.values * reading.kept).reshape(len(sensor.fields), -1))
    canvas.inset(name_of(sensor), np.vstack([_bars([field]) for field in fields]))


def _bars(groups: list[Array]) -> Array:
    """A picture with a bar for each value. A group that goes beyond 1 is scaled to fit."""
    shares = np.concatenate([group / max(abs(group).max(), 1) for group in groups])
    levels = np.linspace(1, -1, 2 * _BAR_HEIGHT + 1)[:, None]
    filled = (levels * shares >= 0) & (abs(levels) <= abs(shares))
    colors = np.where(filled[..., None], np.where(shares[:, None] < 0, NEGATIVE, ACCENT), FLOOR)
    picture: Array = colors.repeat(6, axis=1)
    picture[:, 5::6] = FLOOR
    return picture

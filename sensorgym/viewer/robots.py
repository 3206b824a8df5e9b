"""The overlays of the height scan, and of the sensors of bodies, joints and contacts."""

from collections.abc import Callable

import numpy as np
from numpy.typing import ArrayLike

from sensorgym._base.arrays import Array
from sensorgym.core.sensor import name_of
from sensorgym.scene.bodies import POSITION, VELOCITY
from sensorgym.scene.probes import AIR_TIME
from sensorgym.viewer.arrows import MOVING, draw_arrow
from sensorgym.viewer.canvas import ACCENT, FAINT, FLOOR, NEGATIVE, TEXT, Canvas, mix
from sensorgym.viewer.readings import Reading

_BAR_HEIGHT = 12  # pixels to each side of 0, before the picture is scaled
_MOST_DOTS = 4096
_STILL = 1e-3  # Far below this, what is left of a velocity is rounding, and gets no arrow.
TOUCH = (120, 230, 140)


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
    """A dot for each part, an arrow for each velocity, and bars for the observer's own values.

    A position that is relative to a frame is a line from there.
    """
    sensor, spans = reading.stage.sensor, reading.stage.prepared.spans
    position, values = reading.axes(True)[0], reading.values * reading.kept

    def in_world(field: str) -> Array:
        vectors = np.array(
            [values[it] for it in spans[field]] if field in spans else np.zeros((1, 2))
        )
        return reading.from_above(vectors, sensor.rotate) if sensor.rotate else vectors[:, :2]

    points = position + in_world(POSITION)
    if sensor.relative_to is None:
        points[0] = position
    else:
        canvas.line(position, points[0], TEXT, 2)
    for point in points[sensor.relative_to is None :]:
        canvas.dot(point, 3, TEXT)
    velocities = in_world(VELOCITY)[: len(points)]
    speeds = np.hypot(*velocities.T)
    for i in np.flatnonzero(18 * speeds > speeds.max(initial=_STILL)):
        draw_arrow(canvas, points[i], velocities[i] * (36 / canvas.scale / speeds.max()), MOVING)
    canvas.inset(name_of(sensor), _bars([values[it[0]] for it in spans.values()]))


def draw_bars(reading: Reading, canvas: Canvas) -> None:
    """A row of bars for each field, with a bar for each joint, part or number."""
    values, fields = reading.values * reading.kept, reading.stage.prepared.places[:, 0]
    rows = [_bars([values[fields == field]]) for field in dict.fromkeys(fields.tolist())]
    picture = np.full((len(rows), len(rows[0]), max(it.shape[1] for it in rows), 3), FLOOR)
    for own, row in zip(picture, rows, strict=True):
        own[:, : row.shape[1]] = row
    canvas.inset(name_of(reading.stage.sensor), np.vstack(list(picture)))


def draw_contacts(reading: Reading, canvas: Canvas) -> None:
    """A ring around each part, which is green and filled while it touches, and bars."""
    fields = reading.stage.sensor.fields
    values, kept = (it.reshape(len(fields), -1) for it in (reading.values, reading.kept))
    for i, point in enumerate(reading.stage.prepared.probe.points(reading.row)):
        if kept[:, i].any() and np.isfinite(point).all():
            field = kept[:, i].argmax()
            if (values[field, i] > 0) != (fields[field] == AIR_TIME):
                canvas.dot(point, 6, TOUCH)
            else:
                canvas.circle(point, 6 / canvas.scale, TEXT, 1.5)
    draw_bars(reading, canvas)


def _bars(groups: list[Array]) -> Array:
    """A picture with a bar for each value. A group that goes beyond 1 is scaled to fit."""
    shares = np.concatenate([group / max(abs(group).max(), 1) for group in groups])
    levels = np.linspace(1, -1, 2 * _BAR_HEIGHT + 1)[:, None]
    filled = (levels * shares >= 0) & (abs(levels) <= abs(shares))
    colors = np.where(filled[..., None], np.where(shares[:, None] < 0, NEGATIVE, ACCENT), FLOOR)
    picture: Array = colors.repeat(6, axis=1)
    picture[:, 5::6] = FLOOR
    return picture

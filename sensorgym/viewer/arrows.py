"""Draws the velocities and headings that a sensor has read."""

import numpy as np

from sensorgym._base.arrays import Array
from sensorgym.scene.colors import Color
from sensorgym.scene.features import HEADING, RELATIVE_VELOCITY, VELOCITY
from sensorgym.viewer.canvas import TEXT, Canvas
from sensorgym.viewer.readings import Reading

MOVING, CLOSING = (250, 214, 92), (200, 150, 250)
# The colour of each feature, and the length in pixels of its longest arrow. Velocities are scaled
# to that, since the env's unit of time is not known.
_ARROWS = {HEADING: (TEXT, 14), VELOCITY: (MOVING, 36), RELATIVE_VELOCITY: (CLOSING, 36)}
_BARB = 6  # pixels


def draw_features(
    canvas: Canvas, reading: Reading, points: Array, heading: tuple[float, float] = (1, 0)
) -> None:
    """Draw arrows from ``points``, which has a row for each ray, cell or entity of the reading."""
    spans, table = reading.stage.prepared.columns.of_features, reading.table()
    for name in (name for name in _ARROWS if name in spans):
        color, pixels = _ARROWS[name]
        parts = (table * reading.kept.reshape(table.shape))[:, spans[name]]
        axes = [*reading.mount(heading)[1:], reading.up(reading.stage.sensor.rotate)]
        vectors = parts @ np.array(axes[: parts.shape[1]])
        lengths = np.hypot(*vectors.T)
        longest = lengths.max()
        for i in np.flatnonzero(lengths * pixels > 2 * longest):
            draw_arrow(canvas, points[i], vectors[i] * (pixels / canvas.scale / longest), color)


def draw_arrow(canvas: Canvas, start: Array, vector: Array, color: Color) -> None:
    """Draw one arrow."""
    tip, back = start + vector, vector * min(_BARB / canvas.scale / np.hypot(*vector), 0.5)
    aside = 0.6 * np.array([-back[1], back[0]])
    canvas.line(start, tip - back, color, 2)
    canvas.polygon([tip, tip - back + aside, tip - back - aside], color)

"""Draws what each kind of sensor has read. To give a sensor an overlay, register it here."""

import functools
import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from sensorgym._kernels import Array
from sensorgym.scene.colors import Color, tag_color
from sensorgym.sensors import (
    BufferSensor,
    CameraSensor,
    GridSensor,
    LidarSensor,
    NearestSensor,
    RayPerceptionSensor,
    Sensor,
)
from sensorgym.sensors.suite import Suite
from sensorgym.viewer.canvas import ACCENT, FAINT, FLOOR, NEGATIVE, TEXT, Canvas, mix
from sensorgym.viewer.drawing import tag_colors


@dataclass
class Reading:
    """The newest frame that one observer got from a sensor, and where that observer is."""

    runtime: Any
    values: Array
    row: int

    def axes(
        self, rotate: bool, heading: tuple[float, float] = (1, 0)
    ) -> tuple[Array, Array, Array]:
        """The observer's position, and its directions ahead and left."""
        geometry, world, shape = self.runtime.world.top_view(self.row)
        x, y, cos, sin = geometry.t.pose[world, :4, shape]
        cos, sin = (cos, sin) if rotate else (heading[0], heading[1] * geometry.mirror)
        return np.array([x, y]), np.array([cos, sin]), np.array([-sin, cos]) * geometry.mirror

    def colors(self, tags: Sequence[str]) -> list[Color]:
        """The colour that each tag has in the scene."""
        known = tag_colors(self.runtime.world.top_view(self.row)[0])
        return [known.get(tag) or tag_color(tag) for tag in tags]


def readings(suite: Suite, row: int) -> Iterator[Reading]:
    """The readings of one row that have an overlay."""
    for outer in suite._in_order:
        for runtime, values in outer.readings(outer.out[row : row + 1]):
            if draw.dispatch(type(runtime.sensor)) is not draw.dispatch(Sensor):
                yield Reading(runtime, values.reshape(runtime.spec.shape), row)


def reach(sensor: Any) -> float:
    """How far from its observer a sensor's overlay goes."""
    if isinstance(sensor, LidarSensor | RayPerceptionSensor):
        return sensor.length + math.hypot(*sensor.offset[:2])
    if isinstance(sensor, GridSensor):
        return sensor.cell_size * math.hypot(sensor.rows, sensor.columns) / 2
    if isinstance(sensor, CameraSensor):
        return sensor.view_size * math.hypot(1, sensor.height / sensor.width) / 2
    return float(getattr(sensor, "max_distance", 0))


@functools.singledispatch
def draw(sensor: Sensor, reading: Reading, canvas: Canvas) -> None:
    """Draw a reading. Most sensors have nothing to draw."""


def _draw_rays(
    reading: Reading, canvas: Canvas, fractions: Array, colors: list[Color | None]
) -> None:
    """Each ray up to its hit, in its colour; one without a colour has missed."""
    fan = reading.runtime.fan
    position, ahead, left = reading.axes(fan.rotate)
    origin = position + fan.offset[0] * ahead + fan.offset[1] * left
    lengths = fractions * fan.length * (1 if fan.pitches is None else np.cos(fan.pitches))
    directions = np.outer(np.cos(fan.angles), ahead) + np.outer(np.sin(fan.angles), left)
    ends = (origin + directions * lengths[:, None]).tolist()
    width = 2 if len(ends) <= 40 else 1
    for end, color in zip(ends, colors, strict=True):
        canvas.line(origin, end, mix(color or FAINT, FLOOR, 0.15 if color else 0.4), width)
    for end, color in zip(ends, colors, strict=True):
        if color:
            if fan.radius:
                canvas.circle(end, fan.radius, color, 1)
            canvas.dot(end, 2 * width, mix(color, TEXT, 0.45))


@draw.register
def _(sensor: RayPerceptionSensor, reading: Reading, canvas: Canvas) -> None:
    rays = reading.values.reshape(-1, len(sensor.tags) + 2)
    palette = [*reading.colors(sensor.tags), None]
    colors = [palette[ray[:-1].argmax()] if ray[:-1].any() else tag_color(None) for ray in rays]
    _draw_rays(reading, canvas, rays[:, -1], colors)


@draw.register
def _(sensor: LidarSensor, reading: Reading, canvas: Canvas) -> None:
    colors = [ACCENT if fraction < 0.9999 else None for fraction in reading.values]
    _draw_rays(reading, canvas, reading.values, colors)


def _view_points(reading: Reading, rotate: bool, size: float, columns: int, rows: int) -> Any:
    """A function from a place in a grid or a picture to the world."""
    position, up, left = reading.axes(rotate, heading=(0, 1))
    return lambda u, v: position + size * ((rows / 2 - v) * up + (columns / 2 - u) * left)


@draw.register
def _(sensor: GridSensor, reading: Reading, canvas: Canvas) -> None:
    rows, columns, palette = sensor.rows, sensor.columns, reading.colors(sensor.tags)
    at = _view_points(reading, sensor.rotate, sensor.cell_size, columns, rows)
    for u in range(columns + 1):
        canvas.line(at(u, 0), at(u, rows), mix(FAINT, FLOOR, 0.3))
    for v in range(rows + 1):
        canvas.line(at(0, v), at(columns, v), mix(FAINT, FLOOR, 0.3))
    for v, u, channel in np.argwhere(reading.values > 0.5):
        tag = int(reading.values[v, u, 0]) - 1 if sensor.encoding == "index" else channel
        corners = [
            at(u + du, v + dv) for du, dv in ((0.1, 0.1), (0.9, 0.1), (0.9, 0.9), (0.1, 0.9))
        ]
        canvas.outline(corners, mix(palette[tag], TEXT, 0.4), 1.5)


@draw.register
def _(sensor: CameraSensor, reading: Reading, canvas: Canvas) -> None:
    width, height = sensor.width, sensor.height
    at = _view_points(reading, sensor.rotate, sensor.view_size / width, width, height)
    canvas.outline([at(0, 0), at(width, 0), at(width, height), at(0, height)], ACCENT)
    pixels = np.moveaxis(reading.values, 0, -1) if sensor.channels_first else reading.values
    levels = np.clip(pixels * (1.0 if sensor.dtype == "uint8" else 255.0), 0, 255)
    canvas.inset(sensor._name, np.broadcast_to(levels, (height, width, 3)))


@draw.register
def _(sensor: NearestSensor, reading: Reading, canvas: Canvas) -> None:
    position, ahead, left = reading.axes(sensor.rotate)
    palette = reading.colors(sensor.tags)
    canvas.circle(position, sensor.max_distance, FAINT, 1)
    for entity in reading.values[reading.values[:, 0] > 0]:
        center = position + sensor.max_distance * (entity[1] * ahead + entity[2] * left)
        color = palette[entity[3:].argmax()]
        canvas.line(position, center, mix(color, FLOOR, 0.15), 2)
        canvas.dot(center, 3.75, mix(color, TEXT, 0.6))


@draw.register
def _(sensor: BufferSensor, reading: Reading, canvas: Canvas) -> None:
    values = reading.values
    strength = np.sqrt(abs(values) / np.maximum(abs(values).max(axis=0), 1))[..., None]
    colors = np.where(values[..., None] < 0, NEGATIVE, ACCENT)
    canvas.inset(sensor._name, FLOOR + strength * (colors - FLOOR))

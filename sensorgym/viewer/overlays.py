"""Draws what each sensor has read. A built-in sensor registers its overlay here."""

import functools
from collections.abc import Callable, Sequence

import numpy as np
from numpy.typing import ArrayLike

from sensorgym._base.arrays import Array
from sensorgym.core.overlay import Mark
from sensorgym.core.sensor import has_overlay, name_of
from sensorgym.core.suite import Suite
from sensorgym.scene.colors import Color, tag_color
from sensorgym.scene.patterns import YAW
from sensorgym.sensors import (
    BodySensor,
    BufferSensor,
    CameraSensor,
    ContactSensor,
    FirstPersonSensor,
    GridSensor,
    HeightScanSensor,
    JointSensor,
    LidarSensor,
    MujocoSensor,
    NearestSensor,
    RayPerceptionSensor,
    Sensor,
)
from sensorgym.sensors._mounted import sides_of
from sensorgym.sensors._pixels import PixelSensor
from sensorgym.viewer.arrows import draw_features
from sensorgym.viewer.canvas import ACCENT, FAINT, FLOOR, NEGATIVE, TEXT, Canvas, mix
from sensorgym.viewer.readings import Reading, readings
from sensorgym.viewer.robots import draw_bars, draw_body, draw_contacts, draw_heights

_HIDDEN = mix(FAINT, TEXT, 0.15)
_SQUARE = np.array([[-1, 1, 1, -1], [-1, -1, 1, 1]])


def drawable(suites: Sequence[Suite], world: int) -> list[Reading]:
    """The readings in one world that have an overlay."""
    return [
        reading
        for reading in readings(suites, world)
        if has_overlay(sensor := reading.stage.sensor) or _is_registered(sensor)
    ]


def draw_readings(canvas: Canvas, shown: Sequence[Reading]) -> None:
    """Draw each reading. A sensor's own ``draw_overlay`` comes on top of a built-in one."""
    for reading in shown:
        if _is_registered(sensor := reading.stage.sensor):
            _draw(sensor, reading, canvas)
        for mark in reading.marks() if has_overlay(sensor) else ():
            _draw_mark(mark, reading, canvas)


def _is_registered(sensor: Sensor) -> bool:
    """Whether a sensor has a built-in overlay. A subclass with its own ``write`` has none."""
    is_custom = type(sensor).write is not Sensor.write
    return not is_custom and _draw.dispatch(type(sensor)) is not _draw.dispatch(Sensor)


def _draw_mark(mark: Mark, reading: Reading, canvas: Canvas) -> None:
    position, *axes = reading.axes(mark.rotate and YAW)
    points, color = position + mark.points @ np.array(axes), mark.color or ACCENT
    if len(points) > 1:
        canvas.outline(points, color, 1.5)
    elif mark.radius:
        canvas.circle(points[0], mark.radius, color, 1)
    else:
        canvas.dot(points[0], 3.75, color)


@functools.singledispatch
def _draw(sensor: Sensor, reading: Reading, canvas: Canvas) -> None:
    """Draw the reading of a built-in sensor. Most have nothing to draw."""


def _draw_rays(
    reading: Reading, canvas: Canvas, fractions: Array, colors: list[Color | None]
) -> None:
    """Each ray up to its hit, in its colour; one without a colour has missed."""
    pattern = reading.stage.prepared.pattern
    position = reading.axes(pattern.rotate)[0]
    tips = pattern.origins + pattern.directions * (fractions * pattern.length)[:, None]
    kept = np.flatnonzero(reading.kept.reshape(len(tips), -1).any(axis=1))
    origins, tips = (
        position + reading.from_above(it, pattern.rotate) for it in (pattern.origins, tips)
    )
    starts, ends = origins[kept].tolist(), tips[kept].tolist()
    colors = [colors[i] for i in kept]
    width = 2 if len(ends) <= 40 else 1
    for start, end, color in zip(starts, ends, colors, strict=True):
        canvas.line(start, end, mix(color or FAINT, FLOOR, 0.15 if color else 0.4), width)
    for end, color in zip(ends, colors, strict=True):
        if color:
            if pattern.radius:
                canvas.circle(end, pattern.radius, color, 1)
            canvas.dot(end, 2 * width, mix(color, TEXT, 0.45))
    draw_features(canvas, reading, tips)


@_draw.register
def _(sensor: RayPerceptionSensor, reading: Reading, canvas: Canvas) -> None:
    rays, last = reading.table(), len(sensor.tags) + 1
    palette = [*reading.colors(sensor.tags), None]
    flags = rays[:, :last]
    colors = [palette[ray.argmax()] if ray.any() else tag_color(None) for ray in flags]
    _draw_rays(reading, canvas, rays[:, last], colors)


@_draw.register
def _(sensor: LidarSensor, reading: Reading, canvas: Canvas) -> None:
    fractions = reading.table()[:, 0]
    colors = [ACCENT if fraction < 0.9999 else None for fraction in fractions]
    _draw_rays(reading, canvas, fractions, colors)


def _view_points(
    reading: Reading, sides: tuple[float, float], columns: int, rows: int
) -> Callable[[ArrayLike, ArrayLike], Array]:
    """A function from places in a grid or a picture to the world."""
    center, up, left = reading.mount(heading=(0, 1))
    up, left = up * sides[0], left * sides[1]
    corner: Array = center + rows / 2 * up + columns / 2 * left
    return lambda u, v: corner - np.multiply.outer(v, up) - np.multiply.outer(u, left)


@_draw.register
def _(sensor: GridSensor, reading: Reading, canvas: Canvas) -> None:
    if sensor.channels_first:
        values, kept = (np.moveaxis(it, 0, -1) for it in (reading.values, reading.kept))
        reading = reading._replace(values=values, kept=kept)
    rows, columns, palette = sensor.rows, sensor.columns, reading.colors(sensor.tags)
    at = _view_points(reading, sides_of(sensor.cell_size), columns, rows)
    marked = (reading.values > 0.5) & reading.kept
    for v, u in np.argwhere(marked[..., -1]) if sensor.unseen else ():
        for step in (0.25, 0.75):  # Hatched, so that what is hidden still shows.
            canvas.line(at(u + step, v), at(u, v + step), _HIDDEN, 1.5)
            canvas.line(at(u + 1, v + step), at(u + step, v + 1), _HIDDEN, 1.5)
    for u in range(columns + 1):
        canvas.line(at(u, 0), at(u, rows), mix(FAINT, FLOOR, 0.3))
    for v in range(rows + 1):
        canvas.line(at(0, v), at(columns, v), mix(FAINT, FLOOR, 0.3))
    is_coded = sensor.encoding == "index"
    for v, u, channel in np.argwhere(marked[..., : 1 if is_coded else len(palette)]):
        tag = int(reading.values[v, u, 0]) - 1 if is_coded else channel
        half = 0.4 * 0.65 ** marked[v, u, :channel].sum()  # A cell's further tags nest inside.
        corners = at(u + 0.5 + half * _SQUARE[0], v + 0.5 + half * _SQUARE[1])
        canvas.outline(corners, mix(palette[tag], TEXT, 0.4), 1.5)
    down, across = np.divmod(np.arange(rows * columns), columns)
    draw_features(canvas, reading, at(across + 0.5, down + 0.5), heading=(0, 1))


@_draw.register
def _(sensor: CameraSensor, reading: Reading, canvas: Canvas) -> None:
    width, height = sensor.width, sensor.height
    at = _view_points(reading, (sensor.view_size / width,) * 2, width, height)
    canvas.outline([at(0, 0), at(width, 0), at(width, height), at(0, height)], ACCENT)
    _inset_picture(sensor, reading, canvas)


def _inset_picture(
    sensor: PixelSensor,
    reading: Reading,
    canvas: Canvas,
    to_colors: Callable[[Array], Array] | None = None,
) -> None:
    """Show a picture. ``to_colors`` gives the levels, up to 255, of one that is not in colour."""
    pixels = reading.values * reading.kept
    pixels = np.moveaxis(pixels, 0, -1) if sensor.channels_first else pixels
    scale = 1.0 if sensor.dtype == "uint8" else 255.0
    levels = np.clip(to_colors(pixels) if to_colors else pixels * scale, 0, 255)
    canvas.inset(name_of(sensor), np.broadcast_to(levels, (*pixels.shape[:2], 3)))


@_draw.register
def _(sensor: FirstPersonSensor, reading: Reading, canvas: Canvas) -> None:
    position, ahead, left = reading.mount()
    halves = np.array([left, reading.up(sensor.rotate) * sensor.height / sensor.width])
    corners = ahead + _SQUARE.T @ halves * np.tan(np.radians(sensor.fov_degrees) / 2)
    canvas.outline(far := position + sensor.length * corners, ACCENT)
    for corner in far:
        canvas.line(position, corner, ACCENT)
    tints = np.reshape(reading.colors(sensor.tags), (-1, 3)) - FLOOR
    to_colors = {"depth": lambda it: 255 * it, "tags": lambda it: FLOOR + it @ tints}
    _inset_picture(sensor, reading, canvas, to_colors.get(sensor.output))


@_draw.register
def _(sensor: NearestSensor, reading: Reading, canvas: Canvas) -> None:
    position, *axes = reading.mount()
    palette, reach = reading.colors(sensor.tags), sensor.max_distance * np.array(axes)
    if sensor.fov_degrees == 360:
        canvas.circle(position, sensor.max_distance, FAINT, 1)
    else:
        angles = np.radians(np.linspace(-0.5, 0.5, 65) * sensor.fov_degrees)
        arc = np.column_stack([np.cos(angles), np.sin(angles)]) @ reach
        canvas.outline([position, *(position + arc)], FAINT)
    centers, present = position + reading.values[:, 1:3] @ reach, reading.values[:, 0] > 0
    if reading.is_3d:
        centers += reading.values[:, 3:4] * reading.up(sensor.rotate) * sensor.max_distance
    for center, entity in zip(centers[present], reading.values[present], strict=True):
        color = palette[entity[reading.stage.prepared.columns.of_tags].argmax()]
        canvas.line(position, center, mix(color, FLOOR, 0.15), 2)
        canvas.dot(center, 3.75, mix(color, TEXT, 0.6))
    draw_features(canvas, reading, centers)


@_draw.register
def _(sensor: BufferSensor, reading: Reading, canvas: Canvas) -> None:
    values = reading.values[:, reading.kept.any(axis=0)]
    strength = np.sqrt(abs(values) / np.maximum(abs(values).max(axis=0), 1))[..., None]
    colors = np.where(values[..., None] < 0, NEGATIVE, ACCENT)
    canvas.inset(name_of(sensor), FLOOR + strength * (colors - FLOOR))


@_draw.register
def _(sensor: HeightScanSensor, reading: Reading, canvas: Canvas) -> None:
    at = _view_points(reading, sides_of(sensor.cell_size), sensor.columns, sensor.rows)
    draw_heights(reading, canvas, at)


@_draw.register
def _(sensor: BodySensor, reading: Reading, canvas: Canvas) -> None:
    draw_body(reading, canvas)


@_draw.register
def _(sensor: JointSensor | MujocoSensor, reading: Reading, canvas: Canvas) -> None:
    draw_bars(reading, canvas)


@_draw.register
def _(sensor: ContactSensor, reading: Reading, canvas: Canvas) -> None:
    draw_contacts(reading, canvas)

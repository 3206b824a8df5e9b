"""Draws the shapes of a scene."""

import functools
import math

import numpy as np
import pygame
from PIL import Image

from sensorgym._base.arrays import Array
from sensorgym.scene.colors import Color
from sensorgym.scene.top_view import TopView
from sensorgym.viewer.canvas import BAR, FAINT, FLOOR, TEXT, Canvas, mix

_TILE = np.pad(np.ones((22, 22), np.uint8), 1, constant_values=2)  # a cell's colour and its edge's
_MOST_TILES = 2**14


def draw_shapes(canvas: Canvas, view: TopView) -> None:
    """Draw the active shapes of one world, later ones on top, and its bounds."""
    _draw_bounds(canvas, view)
    for points, radius, color, cells in view.outlines(canvas.low, canvas.high):
        if cells is not None:
            _draw_bitmap(canvas, cells, points, color)
        elif len(points) == 1:
            canvas.circle(points[0], radius, color)
            canvas.circle(points[0], radius - 2 / canvas.scale, mix(color, FLOOR, 0.18))
        else:
            if len(points) > 2:
                canvas.polygon(points, color)
            if radius or len(points) == 2:
                radius = max(radius, 1.5 / canvas.scale)
                canvas.outline(points, color, 2 * radius * canvas.scale)
                for point in points:
                    canvas.circle(point, radius, color)


def draw_observers(canvas: Canvas, view: TopView) -> None:
    """Mark each observer with an arrowhead that points ahead."""
    for position, (cos, sin), body in view.observers():
        size = np.clip(0.7 * body * canvas.scale, 6, 12)
        arrow = np.array([(1, 0), (-0.65, 0.65), (-0.3, 0), (-0.65, -0.65)]) * size / canvas.scale
        for shift in view.shifts(position, size / canvas.scale, canvas.low, canvas.high):
            points = arrow @ np.array([[cos, sin], [-sin, cos]]) + position + shift
            canvas.outline(points, BAR, 2)
            canvas.polygon(points, TEXT)


def _draw_bounds(canvas: Canvas, view: TopView) -> None:
    """Fill the outside of solid bounds, or draw dashed edges for a world that wraps around."""
    if not view.bounds:
        return
    if view.bounds.wrap:
        shifts = view.shifts(
            np.array(view.bounds.low), max(view.bounds.period), canvas.low, canvas.high
        )
        for axis in (0, 1):
            for place in {view.bounds.low[axis] + shift[axis] for shift in shifts}:
                canvas.dashes(axis, place, FAINT)
        return
    color = view.outside_color()
    canvas.fill_outside(view.bounds.low, view.bounds.high, mix(color, FLOOR, 0.45))
    (left, bottom), (right, top) = view.bounds.low, view.bounds.high
    # The line shows the bounds even in a picture that ends where they do.
    canvas.outline([(left, bottom), (right, bottom), (right, top), (left, top)], color, 4)


def _draw_bitmap(canvas: Canvas, cells: Array, corners: Array, color: Color) -> None:
    if (corners.min(axis=0) >= canvas.high).any() or (corners.max(axis=0) <= canvas.low).any():
        return
    rows, columns = cells.shape
    on_canvas = np.array([(*canvas.to_pixels(corners[i]), 1) for i in (0, 1, 3)])
    affine = np.linalg.solve(on_canvas, [(0, 0), (columns, 0), (0, rows)]).T.ravel()
    solid, size = (cells == 0).tobytes(), canvas.surface.get_size()
    canvas.surface.blit(_bitmap_layer(solid, (columns, rows), tuple(affine), size, color), (0, 0))


@functools.lru_cache(maxsize=4)
def _bitmap_layer(
    solid: bytes,
    cells: tuple[int, int],
    affine: tuple[float, ...],
    size: tuple[int, int],
    color: Color,
) -> pygame.Surface:
    picture = Image.frombytes("L", cells, solid)
    is_tile_map = math.hypot(affine[0], affine[3]) <= 1 / _TILE.shape[0]
    if is_tile_map and len(solid) <= _MOST_TILES:  # Cells this large get an edge each.
        picture = Image.fromarray(np.kron(np.asarray(picture), _TILE))
        affine = tuple(_TILE.shape[0] * it for it in affine)
    placed = picture.transform(size, Image.Transform.AFFINE, affine)
    layer = pygame.image.frombytes(placed.tobytes(), size, "P")
    layer.set_palette([(0, 0, 0) if any(color) else (1, 1, 1), color, mix(color, FLOOR, 0.25)])
    layer.set_colorkey(0, pygame.RLEACCEL)
    return layer

"""Draws the shapes of a scene."""

import functools
from collections.abc import Iterable

import numpy as np
import pygame
from PIL import Image

from sensorgym._kernels import Array
from sensorgym.scene import tables
from sensorgym.scene.colors import Color, unpack
from sensorgym.scene.geometry import Geometry
from sensorgym.viewer.canvas import BAR, FLOOR, TEXT, Canvas, mix


def tag_colors(geometry: Geometry) -> dict[str, Color]:
    """The colour of the first shape of each tag."""
    meta, names = geometry.t.meta[: geometry.count], list(geometry.tags)
    numbers, firsts = np.unique(meta[:, tables.TAG], return_index=True)
    pairs = zip((names[number] for number in numbers), meta[firsts, tables.COLOR], strict=True)
    return {tag: unpack(color) for tag, color in pairs if tag}


def draw_shapes(canvas: Canvas, geometry: Geometry, world: int) -> None:
    """Draw the active shapes of one world, later ones on top."""
    t, count = geometry.t, geometry.count
    pose = t.pose[world, :, :count]
    centers, bounds = pose[[tables.X, tables.Y]].T, t.form[:count, tables.BOUND, None]
    in_view = ((centers + bounds >= canvas.low) & (centers - bounds <= canvas.high)).all(axis=1)
    for shape in np.flatnonzero(in_view & (pose[tables.ACTIVE] != 0)).tolist():
        kind, color = t.meta[shape, tables.KIND], unpack(t.meta[shape, tables.COLOR])
        radius = t.form[shape, tables.RADIUS]
        if kind == tables.CIRCLE:
            canvas.circle(centers[shape], radius, color)
            canvas.circle(centers[shape], radius - 2 / canvas.scale, mix(color, FLOOR, 0.18))
            continue
        cos, sin = pose[tables.COS, shape], pose[tables.SIN, shape]
        points = geometry.corners(shape) @ np.array([[cos, sin], [-sin, cos]]) + centers[shape]
        if kind == tables.BITMAP:
            _draw_bitmap(canvas, geometry.cells(shape), points, color)
            continue
        if kind != tables.SEGMENT:
            canvas.polygon(points, color)
        if radius or kind == tables.SEGMENT:
            radius = max(radius, 1.5 / canvas.scale)
            canvas.outline(points, color, 2 * radius * canvas.scale)
            for point in points:
                canvas.circle(point, radius, color)


def draw_observers(canvas: Canvas, geometry: Geometry, world: int, shapes: Iterable[int]) -> None:
    """Mark each observer with an arrowhead that points ahead."""
    for shape in shapes:
        x, y, cos, sin = geometry.t.pose[world, :4, shape]
        size = np.clip(0.7 * geometry.t.form[shape, tables.BOUND] * canvas.scale, 6, 12)
        arrow = np.array([(1, 0), (-0.65, 0.65), (-0.3, 0), (-0.65, -0.65)]) * size / canvas.scale
        points = arrow @ np.array([[cos, sin], [-sin, cos]]) + (x, y)
        canvas.outline(points, BAR, 2)
        canvas.polygon(points, TEXT)


def _draw_bitmap(canvas: Canvas, cells: Array, corners: Array, color: Color) -> None:
    rows, columns = cells.shape
    on_canvas = np.array([(*canvas.at(corners[i]), 1) for i in (0, 1, 3)])
    affine = np.linalg.solve(on_canvas, [(0, 0), (columns, 0), (0, rows)]).T.ravel()
    solid, size = (cells == 0).tobytes(), canvas.surface.get_size()
    canvas.surface.blit(_layer(solid, (columns, rows), tuple(affine), size, color), (0, 0))


@functools.lru_cache(maxsize=4)
def _layer(
    solid: bytes,
    cells: tuple[int, int],
    affine: tuple[float, ...],
    size: tuple[int, int],
    color: Color,
) -> pygame.Surface:
    placed = Image.frombytes("L", cells, solid).transform(size, Image.Transform.AFFINE, affine)
    layer = pygame.image.frombytes(placed.tobytes(), size, "P")
    layer.set_palette([(0, 0, 0) if any(color) else (1, 1, 1), color])
    layer.set_colorkey(0, pygame.RLEACCEL)
    return layer

"""Reads `Polygons`."""

import math
from collections.abc import Mapping
from itertools import chain
from typing import Any

import numpy as np

from sensorgym._base.arrays import Array
from sensorgym._jit import kernel
from sensorgym.scene._geometry.storage.tables import POLYGON
from sensorgym.scene.adapters.arguments import is_constant
from sensorgym.scene.adapters.env_reader import UnreadableError, converted
from sensorgym.scene.adapters.pygame import plain
from sensorgym.scene.adapters.pygame.columns import Column, Selection
from sensorgym.scene.adapters.pygame.layers import Details, Layer, ReaderContext, check_finite
from sensorgym.scene.adapters.pygame.thing_readers import PlacedReader
from sensorgym.scene.arguments import matrix_shape

_CORNERS = "a list of three or more finite points"
_OR_FIELD = ", or else a field that holds them, as in position='.corners'"
_LISTS = frozenset({list, tuple, np.ndarray})


@kernel
def _finish(colliders: Array, vertices: Array, counts: Array, in_world: bool) -> bool:
    """Set the colliders' kind and bounding radius, and return whether all numbers are finite.

    Corners that are ``in_world`` are made relative to their centroid, which becomes the position.
    """
    start, total = 0, 0.0
    for i in range(len(colliders)):
        stop, x, y = start + counts[i], 0.0, 0.0
        if in_world:
            area = spread = sum_x = sum_y = 0.0
            for v in range(start, stop):
                x, y = x + vertices[v, 0] / counts[i], y + vertices[v, 1] / counts[i]
            ax, ay = vertices[stop - 1, 0] - x, vertices[stop - 1, 1] - y
            for v in range(start, stop):
                bx, by = vertices[v, 0] - x, vertices[v, 1] - y
                cross = ax * by - ay * bx
                area, spread = area + cross, spread + abs(cross)
                sum_x, sum_y = sum_x + cross * (ax + bx), sum_y + cross * (ay + by)
                ax, ay = bx, by
            if abs(area) > 1e-9 * spread:
                x, y = x + sum_x / (3 * area), y + sum_y / (3 * area)
            colliders[i, 1], colliders[i, 2] = x, y
        for v in range(start, stop):
            vertices[v, 0], vertices[v, 1] = vertices[v, 0] - x, vertices[v, 1] - y
            reach = math.sqrt(vertices[v, 0] ** 2 + vertices[v, 1] ** 2)
            colliders[i, 3], total = max(colliders[i, 3], reach), total + reach
        colliders[i, 0], start = POLYGON, stop
        total += colliders[i, 1] + colliders[i, 2]
    return math.isfinite(total)


class PolygonsReader(PlacedReader):
    """Reads `Polygons`."""

    def __init__(self, given: Any, context: ReaderContext) -> None:
        super().__init__(given, context)
        self._in_world = given.outline is None
        self._corners = self.position
        if not self._in_world:
            self._corners = self.bind(given.outline, "outline", of_lists=True)
        self._fixed = None
        if not self._in_world and is_constant(given.outline):
            self._fixed = np.array(given.outline)

    def list_things(self, value: Any) -> Any:
        if self._corners or value is None:
            return super().list_things(value)
        if not plain.is_collection(value):
            raise UnreadableError(value, f"{_CORNERS}, or a list of those{_OR_FIELD}")
        if isinstance(array := converted(value), np.ndarray) and array.ndim == 3:
            return array
        things = [thing for thing in plain.members(value) if thing is not None]
        return [value] if things and plain.as_point(things[0]) else things

    def shapes(self, selection: Selection) -> Layer:
        colliders = np.zeros((len(selection.things), 6))
        if not self._in_world:
            self.write_positions(selection, colliders[:, 1:3])
        if self._fixed is None:
            vertices, counts = _read_corners(self._corners, selection)
        else:
            vertices = np.tile(self._fixed, (len(colliders), 1))
            counts = (len(self._fixed),) * len(colliders)
        if not _finish(colliders, vertices, np.array(counts, np.int64), self._in_world):
            check_finite(colliders)
        details = Details(rotated=not self._in_world, vertices=vertices, counts=counts)
        return Layer(colliders, (), selection.all_things, details=details)


def _read_corners(column: Column | None, selection: Selection) -> tuple[Array, tuple[int, ...]]:
    """All corners concatenated, and their counts. With no column, each thing is its corners."""
    outlines = column.each(selection) if column else selection.things
    try:
        if _LISTS.issuperset(map(type, outlines)):
            counts = tuple(map(len, outlines))
            points = plain.as_points(list(chain.from_iterable(outlines)))
            if points is not None and min(counts, default=3) >= 3 and np.isfinite(points).all():
                return points.astype(np.float64), counts
    except TypeError:  # An array of no dimensions has no length.
        pass
    found: list[list[Any]] = []
    for i, outline in enumerate(outlines):
        is_list = plain.is_collection(outline) and not isinstance(outline, Mapping)
        corners = list(map(plain.as_point, plain.members(converted(outline)))) if is_list else []
        if len(corners) < 3 or None in corners or not np.isfinite(np.array(corners)).all():
            if column:
                hint = " (for corners around a position, give outline=)"
                hint = hint if plain.as_point(outline) else ""
                if (shape := matrix_shape(outline)) and shape[1:] != (2,):
                    hint = f" (shape (n, 2), and not {shape})"
                raise column.error_for(selection, i, _CORNERS + hint)
            expected = f"{_CORNERS} as thing {selection.index_of(i)}{_OR_FIELD}"
            if len(matrix_shape(selection.all_things)) == 2:  # One polygon's corners, transposed.
                outline, expected = selection.all_things, f"{_CORNERS}, as shape (n, 2){_OR_FIELD}"
            raise UnreadableError(outline, expected, ValueError)
        found.append(corners)
    vertices = np.array(list(chain.from_iterable(found)), np.float64).reshape(-1, 2)
    return vertices, tuple(map(len, found))

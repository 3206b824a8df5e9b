"""Draws a flat scene in first person.

Of the shapes that have the common height and rise above the eye, the nearest in a column hides all
others, so those are drawn with no test of depth. Any other shape is then tested pixel by pixel.

A *mark* is what a pixel holds of a hit: the bits of its depth, then a rank that settles ties.
"""

from typing import Any

import numpy as np

from sensorgym._base.arrays import Array, Index
from sensorgym._numba import helper, interpreted, kernel
from sensorgym.scene._geometry.queries.prisms import (
    Optics,
    aim,
    depth_at,
    depth_from,
    outline_in_view,
    reach_of_view,
    row_at,
    shaded,
    side_color,
)
from sensorgym.scene._geometry.queries.query_context import (
    Eye,
    Query,
    eye_of,
    find_candidates,
    is_live,
    open_query,
    shape_of,
    slot_of,
)
from sensorgym.scene.hits import NO_SHAPE
from sensorgym.scene.lighting import FLOOR, SKY, SUN, brightness
from sensorgym.scene.tags import MISSED, UNLISTED

_FRONT = 3  # the column of the table of rays that has the depth of the nearest common shape
_MARK, _SHAPE = range(2)  # the rows of the table of those shapes
_FIRST_SHAPE = 1 << 28  # its rank. Later shapes have lower ones, and the floor a higher one.


def empty_view(o: Optics) -> tuple[Array, Array]:
    """The marks and the picture of the floor and the sky alone."""
    below = np.arange(o.height) + 0.5 > 0.5 * o.height
    rows: Any = np.flatnonzero(below)
    depths: Any = np.ones(o.height, np.float32)
    depths[below] = np.minimum(interpreted(depth_at)(o, 0.0, rows), 1)
    marks = depths.view(np.int32).astype(np.int64) << 32 | np.where(depths < 1, UNLISTED, MISSED)
    floor = np.outer(interpreted(brightness)(SUN[2], depths.astype(float)), FLOOR) + 0.5
    line = np.where(below[:, None], floor, SKY).astype(np.uint8)
    return marks[:, None].repeat(o.width, axis=1), np.tile(line, o.width)


@helper
def _mark(depth: float, rank: Index) -> Any:
    bits = np.float32(abs(depth)).view(np.int32)
    return np.int64(bits) << 32 | rank


@helper
def _rank(q: Query, shape: Index, by_slot: bool) -> int:
    """Of equally near shapes, the tag that is listed first shows, or else the later shape."""
    return slot_of(q, shape) if by_slot else _FIRST_SHAPE - shape_of(q, shape)


@helper
def _height_of(q: Query, eye: Eye, o: Optics, heights: Any, shape: Index) -> float:
    if heights is None:
        return o.shape_height
    (carried, column), number = heights, shape_of(q, shape)
    own = carried[eye.real_world, number, column] if min(number, column) >= 0 else 0.0
    return own if own > 0 else o.shape_height


@helper
def _is_common(o: Optics, height: float) -> bool:
    return height == o.shape_height and height >= o.eye_height


@helper
def _find_fronts(
    q: Query,
    eye: Eye,
    axis: tuple[float, float],
    o: Optics,
    rays: Array,
    shape: Index,
    rank: int,
    fronts: Array,
) -> None:
    """Make a common shape the front of each column in which it is the nearest so far."""
    start, stop, near, _ = outline_in_view(q, eye, axis, o, shape)
    for u in range(start, stop):
        if near <= rays[u, _FRONT]:
            depth = depth_from(q, eye, rays, u, shape, 0.0)
            mark = _mark(depth, rank)
            if mark < fronts[_MARK, u]:
                rays[u, _FRONT], fronts[_MARK, u], fronts[_SHAPE, u] = depth, mark, shape


@helper
def _find_spans(o: Optics, rays: Array, fronts: Array, spans: Array) -> float:
    """Note the rows at which each column's front starts and stops. Returns the least depth."""
    least = 1.0
    for u in range(o.width):
        depth, is_hit = rays[u, _FRONT], fronts[_SHAPE, u] != NO_SHAPE
        spans[0, u] = row_at(o, o.shape_height, depth)
        spans[1, u] = row_at(o, 0.0, depth) if is_hit else 0
        least = min(least, depth)
    return least


@helper
def _color_fronts(
    q: Query, eye: Eye, rays: Array, fronts: Array, spans: Array, colors: Array
) -> None:
    """Find the colour of each front, and give each of its channels the front's span."""
    for u in range(len(rays) - 1, -1, -1):
        color, top, bottom = (0, 0, 0), spans[0, u], spans[1, u]
        if top < bottom:
            color = side_color(q, eye, rays, u, fronts[_SHAPE, u], rays[u, _FRONT])
        for channel in range(3):
            at = np.uint64(3 * u + channel)
            colors[at], spans[0, at], spans[1, at] = color[channel], top, bottom


@helper
def _read_marks(marks: Array, row: int, depths: Array, slots: Array) -> None:
    for v in range(len(marks)):
        line, at = marks[v], np.uint64(v * marks.shape[1])
        for u in range(np.uint64(len(line) if len(depths) else 0)):
            depths[np.uint64(row), at + u] = np.int32(line[u] >> 32).view(np.float32)
        for u in range(np.uint64(len(line) if len(slots) else 0)):
            slots[np.uint64(row), at + u] = np.int32(line[u])


@helper
def _fill(out: Array, tops: Array, bottoms: Array, line: Array, backdrop: Array) -> None:
    """Give each column its value of ``line`` from its top to its bottom, on the backdrop."""
    for v in range(out.shape[0]):
        row, behind, at = out[v], backdrop[v], np.int32(v)
        for i in range(len(row)):
            own, other = line[i], behind[i]  # Loading both lets the compiler vectorise the choice.
            row[i] = own if (tops[i] <= at) & (at < bottoms[i]) else other


@helper
def _draw_prism(
    q: Query,
    eye: Eye,
    axis: tuple[float, float],
    o: Optics,
    rays: Array,
    shape: Index,
    height: float,
    rank: int,
    marks: Array,
    image: Array,
) -> float:
    """Draw one shape where it is nearer than the marks. Returns its least depth at eye level."""
    start, stop, _, far = outline_in_view(q, eye, axis, o, shape)
    least, is_low = 1.0, height < o.eye_height
    for u in range(start, stop):
        side = depth_from(q, eye, rays, u, shape, 0.0)
        if not side < 1:
            continue
        least = least if is_low else min(least, side)
        edge, color, colored = row_at(o, height, side), (0, 0, 0), -1.0
        for v in range(row_at(o, height, min(far, 1.0)) if is_low else edge, row_at(o, 0.0, side)):
            depth, on_top = side, False
            if v < edge:  # It passes over the first side, and may meet the top or a later side.
                down = depth_at(o, height, v)
                if not _mark(down, rank) < marks[v, u]:
                    continue
                depth = depth_from(q, eye, rays, u, shape, down)
                on_top = depth == down
                if not depth <= depth_at(o, 0.0, v):
                    continue
            mark = _mark(depth, rank)
            if depth < 1 and mark < marks[v, u]:
                marks[v, u] = mark
                if len(image) and depth != colored:
                    colored = depth
                    if on_top:
                        color = shaded(q, shape, SUN[2], depth)
                    else:
                        color = side_color(q, eye, rays, u, shape, depth)
                for channel in range(3 if len(image) else 0):
                    image[v, 3 * u + channel] = color[channel]
    return least


@kernel
def draw_perspective(
    start: int,
    stop: int,
    packed: tuple[Any, ...],
    heights: tuple[Array, int] | None,
    optics: tuple[Any, ...],
    empty_marks: Array,
    empty_image: Array,
    gaps: Array,
    depths: Array,
    slots: Array,
    pictures: Array,
) -> None:
    """Fill those of ``depths``, ``slots`` and ``pictures`` that have rows.

    Args:
        heights: What the shapes carry, and the column of their heights or -1. It is None if every
            shape is common, and numba then compiles nothing for the others.
        empty_marks: With ``empty_image``, the floor and the sky.
        gaps: Gets each row's least depth at the level of the eye.
        pictures: Bytes for (row, height, width, RGB).
    """
    o = Optics(*optics)
    reach, by_slot = reach_of_view(o), len(slots) > 0
    q = open_query(packed, reach)
    images = pictures.reshape(len(pictures), o.height, 3 * o.width)
    rays, fronts = np.empty((o.width, 4)), np.empty((2, o.width), np.int64)
    spans, colors = np.empty((2, 3 * o.width), np.int32), np.empty(3 * o.width, np.uint8)
    has_marks = heights is not None or not len(images)
    marks = np.empty((o.height if has_marks else 0, o.width), np.int64)
    for row in range(start, stop):
        if not is_live(q, row):
            continue
        eye = eye_of(q, row, False)
        axis, count = aim(q, eye, o, rays), find_candidates(q, eye, reach, False)
        for u in range(o.width):
            rays[u, _FRONT], fronts[_MARK, u], fronts[_SHAPE, u] = 1.0, _mark(1.0, 0), NO_SHAPE
        for shape in q.found[:count]:
            if _is_common(o, _height_of(q, eye, o, heights, shape)):
                _find_fronts(q, eye, axis, o, rays, shape, _rank(q, shape, by_slot), fronts)
        gaps[row] = _find_spans(o, rays, fronts, spans)
        if has_marks:
            _fill(marks, spans[0], spans[1], fronts[_MARK], empty_marks)
        image = images[row] if len(images) else empty_image[:0]
        if len(images):
            _color_fronts(q, eye, rays, fronts, spans, colors)
            _fill(image, spans[0], spans[1], colors, empty_image)
        if heights is not None:
            for shape in q.found[:count]:
                height, rank = _height_of(q, eye, o, heights, shape), _rank(q, shape, by_slot)
                if not _is_common(o, height):
                    gap = _draw_prism(q, eye, axis, o, rays, shape, height, rank, marks, image)
                    gaps[row] = min(gaps[row], gap)
        _read_marks(marks, row, depths, slots)

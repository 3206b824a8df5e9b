"""Renders a 2-D scene in first person, as a raycasting engine does.

Most shapes are *walls*: they have the default height and rise above the eye. The nearest wall in a
column of pixels hides all others, so walls need no depth test. The other shapes are then tested
pixel by pixel against a z-buffer.

The z-buffer holds *keys*: a hit's float32 depth in the high bits, and a rank for ties in the low.
"""

from typing import Any

import numpy as np

from sensorgym._base.arrays import Array, Index
from sensorgym._jit import helper, interpreted, kernel
from sensorgym.scene._geometry.queries.prisms import (
    Optics,
    aim_rays,
    depth_at,
    hit_depth,
    reach_of_view,
    row_at,
    screen_bounds,
    shaded,
    side_color,
)
from sensorgym.scene._geometry.queries.query_context import (
    Eye,
    Query,
    eye_of,
    find_candidates,
    open_query,
    shape_of,
    slot_of,
    starts_in_own_body,
)
from sensorgym.scene.hits import NO_SHAPE
from sensorgym.scene.lighting import FLOOR, SKY, SUN, brightness
from sensorgym.scene.tags import MISSED, UNLISTED

_DEPTH = 3  # the column of ``rays`` that has the depth of the nearest wall
_KEY, _SHAPE = range(2)  # the rows of ``walls``, which has the nearest wall of each column
_FIRST_SHAPE = 1 << 28  # the rank of shape 0. Later shapes rank lower, and the floor higher.


def empty_view(o: Optics) -> tuple[Array, Array]:
    """The z-buffer and the picture of a view that shows only the floor and the sky."""
    below = np.arange(o.height) + 0.5 > 0.5 * o.height
    rows: Any = np.flatnonzero(below)
    depths: Any = np.ones(o.height, np.float32)
    depths[below] = np.minimum(interpreted(depth_at)(o, 0.0, rows), 1)
    keys = depths.view(np.int32).astype(np.int64) << 32 | np.where(depths < 1, UNLISTED, MISSED)
    floor = np.outer(interpreted(brightness)(SUN[2], depths.astype(float)), FLOOR) + 0.5
    line = np.where(below[:, None], floor, SKY).astype(np.uint8)
    return keys[:, None].repeat(o.width, axis=1), np.tile(line, o.width)


@helper
def _key(depth: float, rank: Index) -> Any:
    bits = np.float32(abs(depth)).view(np.int32)
    return np.int64(bits) << 32 | rank


@helper
def _rank(q: Query, shape: Index, by_slot: bool) -> int:
    """The rank that breaks ties in depth: the tag listed first wins, or else the later shape."""
    return slot_of(q.t.meta, q.slots, shape) if by_slot else _FIRST_SHAPE - shape_of(q, shape)


@helper
def _height_of(q: Query, eye: Eye, o: Optics, heights: Any, shape: Index) -> float:
    if heights is None:
        return o.shape_height
    (features, column), number = heights, shape_of(q, shape)
    own = features[eye.real_world, number, column] if min(number, column) >= 0 else 0.0
    return own if own > 0 else o.shape_height


@helper
def _is_wall(o: Optics, height: float) -> bool:
    return height == o.shape_height and height >= o.eye_height


@helper
def _add_wall(
    q: Query,
    eye: Eye,
    axis: tuple[float, float],
    o: Optics,
    rays: Array,
    shape: Index,
    rank: int,
    walls: Array,
) -> None:
    """Record a wall in each column in which it is the nearest so far."""
    start, stop, near, _ = screen_bounds(q, eye, axis, o, shape)
    for u in range(start, stop):
        if near <= rays[u, _DEPTH]:
            depth = hit_depth(q, eye, rays, u, shape, 0.0)
            key = _key(depth, rank)
            if key < walls[_KEY, u] and not starts_in_own_body(q.t.meta, eye, shape, depth):
                rays[u, _DEPTH], walls[_KEY, u], walls[_SHAPE, u] = depth, key, shape


@helper
def _find_spans(o: Optics, rays: Array, walls: Array, spans: Array) -> float:
    """Find the rows at which each column's wall starts and stops. Returns the least depth."""
    least = 1.0
    for u in range(o.width):
        depth, is_hit = rays[u, _DEPTH], walls[_SHAPE, u] != NO_SHAPE
        spans[0, u] = row_at(o, o.shape_height, depth)
        spans[1, u] = row_at(o, 0.0, depth) if is_hit else 0
        least = min(least, depth)
    return least


@helper
def _shade_walls(
    q: Query, eye: Eye, rays: Array, walls: Array, spans: Array, colors: Array
) -> None:
    """Shade each column's wall, and repeat its span for each of the three colour channels."""
    for u in range(len(rays) - 1, -1, -1):
        color, top, bottom = (0, 0, 0), spans[0, u], spans[1, u]
        if top < bottom:
            color = side_color(q, eye, rays, u, walls[_SHAPE, u], rays[u, _DEPTH])
        for channel in range(3):
            at = np.uint64(3 * u + channel)
            colors[at], spans[0, at], spans[1, at] = color[channel], top, bottom


@helper
def _read_zbuffer(zbuffer: Array, row: int, depths: Array, slots: Array) -> None:
    for v in range(len(zbuffer)):
        line, at = zbuffer[v], np.uint64(v * zbuffer.shape[1])
        for u in range(np.uint64(len(line) if len(depths) else 0)):
            depths[np.uint64(row), at + u] = np.int32(line[u] >> 32).view(np.float32)
        for u in range(np.uint64(len(line) if len(slots) else 0)):
            slots[np.uint64(row), at + u] = np.int32(line[u])


@helper
def _fill(out: Array, tops: Array, bottoms: Array, line: Array, backdrop: Array) -> None:
    """Fill each column with its value of ``line`` between its rows, and else ``backdrop``."""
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
    zbuffer: Array,
    image: Array,
) -> float:
    """Draw one shape where it passes the depth test. Returns its least depth at eye level."""
    start, stop, _, far = screen_bounds(q, eye, axis, o, shape)
    least, is_low = 1.0, height < o.eye_height
    for u in range(start, stop):
        side = hit_depth(q, eye, rays, u, shape, 0.0)
        if not side < 1 or (not is_low and starts_in_own_body(q.t.meta, eye, shape, side)):
            continue
        least = least if is_low else min(least, side)
        edge, color, colored = row_at(o, height, side), (0, 0, 0), -1.0
        for v in range(row_at(o, height, min(far, 1.0)) if is_low else edge, row_at(o, 0.0, side)):
            depth, on_top = side, False
            if v < edge:  # The ray passes over the near side, and may hit the top or a later side.
                down = depth_at(o, height, v)
                if not _key(down, rank) < zbuffer[v, u]:
                    continue
                depth = hit_depth(q, eye, rays, u, shape, down)
                on_top = depth == down
                if not depth <= depth_at(o, 0.0, v):
                    continue
            key = _key(depth, rank)
            if depth < 1 and key < zbuffer[v, u]:
                zbuffer[v, u] = key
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
        heights: The store's features, and the column of the heights or -1. It is None if every
            shape is a wall, and numba then leaves out the code for other shapes.
        empty_marks: With ``empty_image``, the result of `empty_view`.
        gaps: Gets each row's least depth at the level of the eye.
        pictures: Bytes for (row, height, width, RGB).
    """
    o = Optics(*optics)
    reach, by_slot = reach_of_view(o), len(slots) > 0
    q = open_query(packed, reach)
    images = pictures.reshape(len(pictures), o.height, 3 * o.width)
    rays, walls = np.empty((o.width, 4)), np.empty((2, o.width), np.int64)
    spans, colors = np.empty((2, 3 * o.width), np.int32), np.empty(3 * o.width, np.uint8)
    has_zbuffer = heights is not None or not len(images)
    zbuffer = np.empty((o.height if has_zbuffer else 0, o.width), np.int64)
    for row in range(start, stop):
        eye = eye_of(q, row, False)
        axis, count = aim_rays(q, eye, o, rays), find_candidates(q, eye, reach)
        for u in range(o.width):
            rays[u, _DEPTH], walls[_KEY, u], walls[_SHAPE, u] = 1.0, _key(1.0, 0), NO_SHAPE
        for shape in q.found[:count]:
            if _is_wall(o, _height_of(q, eye, o, heights, shape)):
                _add_wall(q, eye, axis, o, rays, shape, _rank(q, shape, by_slot), walls)
        gaps[row] = _find_spans(o, rays, walls, spans)
        if has_zbuffer:
            _fill(zbuffer, spans[0], spans[1], walls[_KEY], empty_marks)
        image = images[row] if len(images) else empty_image[:0]
        if len(images):
            _shade_walls(q, eye, rays, walls, spans, colors)
            _fill(image, spans[0], spans[1], colors, empty_image)
        if heights is not None:
            for shape in q.found[:count]:
                height, rank = _height_of(q, eye, o, heights, shape), _rank(q, shape, by_slot)
                if not _is_wall(o, height):
                    gap = _draw_prism(q, eye, axis, o, rays, shape, height, rank, zbuffer, image)
                    gaps[row] = min(gaps[row], gap)
        _read_zbuffer(zbuffer, row, depths, slots)

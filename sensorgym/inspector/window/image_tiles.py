"""Draws an array as image tiles: a camera image, a grid, or the frames of a stack of them."""

import math
from collections.abc import Mapping
from typing import NamedTuple

import numpy as np
import pygame

from sensorgym._base.arrays import Array
from sensorgym.core.labels import RGB, Named, Numbered, split_frames
from sensorgym.core.spec import compact, is_image, label_axis, structure_of
from sensorgym.inspector.window.figure import Figure, series_color
from sensorgym.inspector.window.style import CARD, DIM, EMPTY, SERIES_COLORS, text
from sensorgym.scene.colors import Color
from sensorgym.sensors import ObservationSpec
from sensorgym.viewer.canvas import ACCENT, NEGATIVE, to_surface

_MAX_TILES = 200
_MAX_HEIGHT, _MAX_TILE = 400, 280


class _Tile(NamedTuple):
    """Channels that are drawn as one picture: with a palette, or else as brightness."""

    title: str
    channels: list[int]
    palette: Array | None = None


def _signed_colors(values: Array) -> Array:
    """Values from -1 to 1 as colours, which differ by the sign and fade toward 0."""
    strength = np.sqrt(np.minimum(abs(values), 1))
    colors: Array = EMPTY + strength * (np.where(values < 0, NEGATIVE, ACCENT) - EMPTY)
    return colors


def _shortened(title: str, width: int) -> str:
    """A title that fits. Words are dropped from its start, as the last ones tell tiles apart."""
    while "_" in title and text(title, size=11).get_width() > width:
        title = "…" + title.partition("_")[2]
    return title


class ImageTiles(Figure):
    """Each frame gets one colour tile for its tags or its RGB, and a tile per other channel."""

    def __init__(self, spec: ObservationSpec, width: int, colors: Mapping[str, Color]) -> None:
        super().__init__(spec, width)
        self._brightest = 1.0
        self._rows, self._columns, channels = self._as_image(spec.low).shape
        low, high = compact(spec.low), compact(spec.high)
        if is_image(spec):
            low, high = self._as_image(low).min((0, 1)), self._as_image(high).max((0, 1))
        else:
            low, high = low.min(), high.max()
        self._low, self._high = (np.broadcast_to(it, channels).astype(float) for it in (low, high))
        times, frame = split_frames(structure_of(spec) if is_image(spec) else Named(("",)))
        self._per_frame, self._unlabelled = len(frame), isinstance(frame, Numbered)
        self._labels = spec.labels if is_image(spec) else ("value",)
        if is_image(spec) and not all(spec.continuous):
            tiles = self._categorical_tiles(times, list(frame), colors)
        elif frame == RGB:
            tiles = [_Tile(time, [3 * i, 3 * i + 1, 3 * i + 2]) for i, time in enumerate(times)]
        elif self._unlabelled and channels % 3 == 0:  # a recording's images have no labels
            firsts = range(0, channels, 3)
            tiles = [_Tile(f"{i} to {i + 2}" * (channels > 3), [i, i + 1, i + 2]) for i in firsts]
        else:
            titles = times if len(frame) == 1 else spec.labels
            tiles = [_Tile(title, [i]) for i, title in enumerate(titles)]
        self._tiles = self._lay_out_tiles(tiles[-_MAX_TILES:])

    def draw(self, surface: pygame.Surface, left: int, top: int, values: Array) -> None:
        image = self._as_image(values)
        if self._unlabelled:
            self._brightest = max(self._brightest, float(image.max()))
        for tile, area in self._tiles:
            rect = area.move(left, top)
            if not rect.colliderect(surface.get_clip()):
                continue
            picture = to_surface(self._colored(tile, image))
            shrinks = rect.width < self._columns or rect.height < self._rows
            scale = pygame.transform.smoothscale if shrinks else pygame.transform.scale
            surface.blit(scale(picture, rect.size), rect)
            if tile.palette is not None and rect.width >= 8 * self._columns:
                self._draw_further_flags(surface, rect, image[..., tile.channels], tile.palette)
                self._draw_grid_lines(surface, rect)

    def tooltip_at(self, x: int, y: int, values: Array) -> str | None:
        for tile, area in self._tiles:
            if area.collidepoint(x, y):
                row = (y - area.top) * self._rows // area.height
                column = (x - area.left) * self._columns // area.width
                pixel = self._as_image(values)[row, column]
                parts = (f"{self._labels[i]} = {pixel[i]:.4g}" for i in tile.channels)
                return f"[{row}, {column}]  {', '.join(parts)}"
        return None

    def _categorical_tiles(
        self, times: list[str], labels: list[str], colors: Mapping[str, Color]
    ) -> list[_Tile]:
        """Per frame: one tile for all 0/1 channels, and one for each category or number channel."""
        depth, continuous = len(labels), self.spec.continuous
        is_category = [not continuous[i] and self._high[i] >= 2 for i in range(depth)]
        flags = [i for i in range(depth) if not continuous[i] and not is_category[i]]
        legend = [series_color(labels[i], number, colors) for number, i in enumerate(flags)]
        if flags:
            self.add_legend([labels[i] for i in flags], legend)
        for_flags, for_categories = (
            np.array([EMPTY, *it], np.uint8) for it in (legend, SERIES_COLORS)
        )
        tiles = []
        for first, time in zip(range(0, depth * len(times), depth), times, strict=True):
            tiles += [_Tile(time, [first + i for i in flags], for_flags)] if flags else []
            for i in sorted(set(range(depth)) - set(flags)):
                title = time if depth == 1 else self._labels[first + i]
                tiles.append(_Tile(title, [first + i], for_categories if is_category[i] else None))
        return tiles

    def _as_image(self, values: Array) -> Array:
        if is_image(self.spec):
            return np.moveaxis(values, label_axis(self.spec), -1)
        if values.ndim > 1:
            return values.reshape(-1, values.shape[-1], 1)
        side = math.isqrt(values.size - 1) + 1
        return np.pad(values, (0, -values.size % side)).reshape(-1, side, 1)

    def _colored(self, tile: _Tile, image: Array) -> Array:
        part, first = image[..., tile.channels], tile.channels[0]
        if tile.palette is not None:
            codes = np.nan_to_num(part[..., 0]).astype(int)
            if len(tile.channels) > 1:
                codes = part.argmax(axis=2) + 1
            picks = np.where(part.max(axis=2) > 0, (codes - 1) % (len(tile.palette) - 1) + 1, 0)
            colored: Array = tile.palette[picks]
            return colored
        low, high = self._low[tile.channels].min(), self._high[tile.channels].max()
        if high - low > 1e6:
            is_single = len(tile.channels) == 1  # A channel has one scale for all frames.
            related = image[..., first % self._per_frame :: self._per_frame] if is_single else image
            finite = np.nan_to_num(related, posinf=0, neginf=0).astype(float)
            if is_single and low < 0 and is_image(self.spec):
                return _signed_colors(np.nan_to_num(part) / (abs(finite).max() or 1))
            low, high = finite.min(), finite.max()
        elif low < 0 and len(tile.channels) == 1 and is_image(self.spec):
            # Stretch the contrast of a height map. The lower bound means no hit, and stays black.
            above = part[part > low]
            least, most = (above.min(), above.max()) if above.size else (low, high)
            low, high = least - max((most - least) / 3, (high - low) / 100), most
        elif high == 255 and self._unlabelled and self._brightest < 32:
            # Bytes that stay this small are category ids, as in Minigrid, and would look black.
            high = self._brightest
        if part.dtype != np.uint8 or (low, high) != (0, 255):
            levels = (part.astype(np.float32) - low) * (255 / (high - low or 1))
            part = np.clip(np.nan_to_num(levels), 0, 255)
        return np.broadcast_to(part, (*part.shape[:2], 3))

    def _draw_further_flags(
        self, surface: pygame.Surface, rect: pygame.Rect, flags: Array, palette: Array
    ) -> None:
        """A cell has the colour of its first flag. Each further one is a smaller square in it."""
        size = np.array(rect.size) / (self._columns, self._rows)
        for row, column in np.argwhere((flags > 0).sum(axis=2) > 1):
            centre, cell = rect.topleft + size * (column + 0.5, row + 0.5), flags[row, column]
            further = [flag for flag in np.flatnonzero(cell > 0) if flag != cell.argmax()]
            for depth, flag in enumerate(further, 1):
                sides = size * 0.6**depth
                square = np.rint([*(centre - sides / 2), *sides]).tolist()
                pygame.draw.rect(surface, palette[flag + 1].tolist(), square)

    def _draw_grid_lines(self, surface: pygame.Surface, rect: pygame.Rect) -> None:
        for column in range(1, self._columns):
            x = rect.left + column * rect.width // self._columns
            pygame.draw.line(surface, CARD, (x, rect.top), (x, rect.bottom - 1))
        for row in range(1, self._rows):
            y = rect.top + row * rect.height // self._rows
            pygame.draw.line(surface, CARD, (rect.left, y), (rect.right - 1, y))

    def _lay_out_tiles(self, shown: list[_Tile]) -> list[tuple[_Tile, pygame.Rect]]:
        """Give each tile a rectangle, at the largest size at which they all fit."""
        header = 16 * any(tile.title for tile in shown)
        for per_line in range(1, len(shown) + 1):
            zoom = min(((self.width + 6) // per_line - 6) / self._columns, _MAX_TILE / self._rows)
            zoom = math.floor(zoom) if zoom >= 3 else zoom  # so that cells come out even
            width, height = (max(int(side * zoom), 2) for side in (self._columns, self._rows))
            lines = -(-len(shown) // per_line)
            if lines * (header + height + 6) <= _MAX_HEIGHT and (per_line >= 4 or lines == 1):
                break
        tiles = []
        for number, tile in enumerate(shown):
            line, column = divmod(number, per_line)
            x, y = column * (width + 6), self.height + line * (header + height + 6) + header
            tiles.append((tile, pygame.Rect(x, y, width, height)))
            title = text(_shortened(tile.title, width + 4), DIM, 11, max_width=width + 4)
            self.add_label(title, bottomleft=(x, y))
        self.height += lines * (header + height + 6) - 6
        return tiles

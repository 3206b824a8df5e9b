"""Draws an array as pictures: an image, a grid, or the frames of a stack of them."""

import math
from collections.abc import Mapping
from typing import NamedTuple

import numpy as np
import pygame

from sensorgym._base.arrays import Array
from sensorgym.core.labels import RGB, Named, Numbered, split_frames
from sensorgym.core.spec import compact, is_image, label_axis, structure_of
from sensorgym.inspector.window.figure import Figure, series_color
from sensorgym.inspector.window.style import CARD, DIM, SERIES, WELL, text
from sensorgym.scene.colors import Color
from sensorgym.sensors import ObservationSpec
from sensorgym.viewer.canvas import ACCENT, NEGATIVE, to_surface

_MOST_TILES = 200
_HEIGHT, _LARGEST = 400, 280


class _Tile(NamedTuple):
    """Some channels as one picture: by a palette, or else by their levels within the bounds."""

    title: str
    channels: list[int]
    palette: Array | None = None


def _signed(shares: Array) -> Array:
    """Values from -1 to 1 as colours, which differ by the sign and fade toward 0."""
    strength = np.sqrt(np.minimum(abs(shares), 1))
    colors: Array = WELL + strength * (np.where(shares < 0, NEGATIVE, ACCENT) - WELL)
    return colors


def _shortened(title: str, width: int) -> str:
    """A title that fits. Words are dropped from its start, as the last ones tell tiles apart."""
    while "_" in title and text(title, size=11).get_width() > width:
        title = "…" + title.partition("_")[2]
    return title


class Pictures(Figure):
    """For each frame, a tile in colour for its tags or its RGB, and one for each other channel."""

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
        self._depth, self._unlabelled = len(frame), isinstance(frame, Numbered)
        self._labels = spec.labels if is_image(spec) else ("value",)
        if is_image(spec) and not all(spec.continuous):
            tiles = self._coded_tiles(times, list(frame), colors)
        elif frame == RGB:
            tiles = [_Tile(time, [3 * i, 3 * i + 1, 3 * i + 2]) for i, time in enumerate(times)]
        elif self._unlabelled and channels % 3 == 0:  # a recording's images have no labels
            firsts = range(0, channels, 3)
            tiles = [_Tile(f"{i} to {i + 2}" * (channels > 3), [i, i + 1, i + 2]) for i in firsts]
        else:
            titles = times if len(frame) == 1 else spec.labels
            tiles = [_Tile(title, [i]) for i, title in enumerate(titles)]
        self._tiles = self._lay_tiles(tiles[-_MOST_TILES:])

    def draw(self, surface: pygame.Surface, left: int, top: int, values: Array) -> None:
        image = self._as_image(values)
        if self._unlabelled:
            self._brightest = max(self._brightest, float(image.max()))
        for tile, area in self._tiles:
            place = area.move(left, top)
            if not place.colliderect(surface.get_clip()):
                continue
            picture = to_surface(self._colored(tile, image))
            shrinks = place.width < self._columns or place.height < self._rows
            scale = pygame.transform.smoothscale if shrinks else pygame.transform.scale
            surface.blit(scale(picture, place.size), place)
            if tile.palette is not None and place.width >= 8 * self._columns:
                self._draw_lines(surface, place)

    def explain(self, x: int, y: int, values: Array) -> str | None:
        for tile, area in self._tiles:
            if area.collidepoint(x, y):
                row = (y - area.top) * self._rows // area.height
                column = (x - area.left) * self._columns // area.width
                pixel = self._as_image(values)[row, column]
                parts = (f"{self._labels[i]} = {pixel[i]:.4g}" for i in tile.channels)
                return f"[{row}, {column}]  {', '.join(parts)}"
        return None

    def _coded_tiles(
        self, times: list[str], labels: list[str], colors: Mapping[str, Color]
    ) -> list[_Tile]:
        """For each frame, a tile for all its flags, then one for each code and each number."""
        depth, continuous = len(labels), self.spec.continuous
        is_code = [not continuous[i] and self._high[i] >= 2 for i in range(depth)]
        flags = [i for i in range(depth) if not continuous[i] and not is_code[i]]
        tints = [series_color(labels[i], number, colors) for number, i in enumerate(flags)]
        if flags:
            self.write_legend([labels[i] for i in flags], tints)
        flagged, coded = (np.array([WELL, *it], np.uint8) for it in (tints, SERIES))
        tiles = []
        for first, time in zip(range(0, depth * len(times), depth), times, strict=True):
            tiles += [_Tile(time, [first + i for i in flags], flagged)] if flags else []
            for i in sorted(set(range(depth)) - set(flags)):
                title = time if depth == 1 else self._labels[first + i]
                tiles.append(_Tile(title, [first + i], coded if is_code[i] else None))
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
            alone = len(tile.channels) == 1  # A channel has one scale for all frames.
            alike = image[..., first % self._depth :: self._depth] if alone else image
            finite = np.nan_to_num(alike, posinf=0, neginf=0).astype(float)
            if alone and low < 0 and is_image(self.spec):
                return _signed(np.nan_to_num(part) / (abs(finite).max() or 1))
            low, high = finite.min(), finite.max()
        elif low < 0 and len(tile.channels) == 1 and is_image(self.spec):
            # Heights fill little of their range. The lower bound, which means none, stays black.
            above = part[part > low]
            least, most = (above.min(), above.max()) if above.size else (low, high)
            low, high = least - max((most - least) / 3, (high - low) / 100), most
        elif high == 255 and self._unlabelled and self._brightest < 32:
            # Bytes that never pass for colours are codes, as in Minigrid, and would look black.
            high = self._brightest
        if part.dtype != np.uint8 or (low, high) != (0, 255):
            levels = (part.astype(np.float32) - low) * (255 / (high - low or 1))
            part = np.clip(np.nan_to_num(levels), 0, 255)
        return np.broadcast_to(part, (*part.shape[:2], 3))

    def _draw_lines(self, surface: pygame.Surface, place: pygame.Rect) -> None:
        for column in range(1, self._columns):
            x = place.left + column * place.width // self._columns
            pygame.draw.line(surface, CARD, (x, place.top), (x, place.bottom - 1))
        for row in range(1, self._rows):
            y = place.top + row * place.height // self._rows
            pygame.draw.line(surface, CARD, (place.left, y), (place.right - 1, y))

    def _lay_tiles(self, shown: list[_Tile]) -> list[tuple[_Tile, pygame.Rect]]:
        """Each tile with its place, as large as lets them all fit."""
        head = 16 * any(tile.title for tile in shown)
        for across in range(1, len(shown) + 1):
            zoom = min(((self.width + 6) // across - 6) / self._columns, _LARGEST / self._rows)
            zoom = math.floor(zoom) if zoom >= 3 else zoom  # so that cells come out even
            width, height = (max(int(side * zoom), 2) for side in (self._columns, self._rows))
            lines = -(-len(shown) // across)
            if lines * (head + height + 6) <= _HEIGHT and (across >= 4 or lines == 1):
                break
        tiles = []
        for number, tile in enumerate(shown):
            line, place = divmod(number, across)
            x, y = place * (width + 6), self.height + line * (head + height + 6) + head
            tiles.append((tile, pygame.Rect(x, y, width, height)))
            self.write(
                text(_shortened(tile.title, width + 4), DIM, 11, most=width + 4), bottomleft=(x, y)
            )
        self.height += lines * (head + height + 6) - 6
        return tiles

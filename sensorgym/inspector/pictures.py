"""Draws an array as pictures: an image, a grid, or the frames of a stack of them."""

import math
from collections.abc import Mapping

import numpy as np
import pygame

from sensorgym._kernels import Array
from sensorgym.inspector.figure import Figure, series_color
from sensorgym.inspector.structure import split_frames
from sensorgym.inspector.style import CARD, DIM, SERIES, WELL, text
from sensorgym.scene.colors import Color
from sensorgym.sensors import ObservationSpec
from sensorgym.sensors.spec import compact, is_image, label_axis
from sensorgym.viewer.canvas import to_surface

_MOST_TILES = 200
_HEIGHT, _LARGEST = 400, 280


class Pictures(Figure):
    """A tile for each frame in colour, or else for each channel in grey."""

    def __init__(self, spec: ObservationSpec, width: int, colors: Mapping[str, Color]) -> None:
        super().__init__(spec, width)
        self._low, self._high = float(compact(spec.low).min()), float(compact(spec.high).max())
        self._palette: Array | None = None
        self._brightest = 1.0
        self._rows, self._columns, channels = self._as_image(spec.low).shape
        times, labels = split_frames(spec.labels) if is_image(spec) else ([""], [""])
        self._labels = spec.labels if is_image(spec) else ("value",)
        self._depth, titles = len(labels), times
        if is_image(spec) and not any(spec.continuous):
            tints = [series_color(label, i, colors) for i, label in enumerate(labels)]
            if len(labels) > 1 or self._high <= 1:
                self.write_legend(labels, tints)
            else:  # one channel of codes
                tints = list(SERIES)
            self._palette = np.array([WELL, *tints], np.uint8)
        elif labels == ["red", "green", "blue"]:
            pass
        elif labels[0].isdecimal() and channels % 3 == 0:  # a recording's images have no labels
            self._depth = 3
            titles = [f"{i} to {i + 2}" * (channels > 3) for i in range(0, channels, 3)]
        else:
            self._depth, titles = 1, times if len(labels) == 1 else list(spec.labels)
        self._tiles = self._lay_tiles(titles)

    def draw(self, surface: pygame.Surface, left: int, top: int, values: Array) -> None:
        image, low, high = self._as_image(values), self._low, self._high
        if self._palette is None and high - low > 1e6:
            finite = np.nan_to_num(image, posinf=0, neginf=0)
            low, high = float(finite.min()), float(finite.max())
        elif high == 255 and self._labels[0].isdecimal():
            # Bytes that never pass for colours are codes, as in Minigrid, and would look black.
            self._brightest = max(self._brightest, float(image.max()))
            high = self._brightest if self._brightest < 32 else high
        for first, tile in self._tiles.items():
            place = tile.move(left, top)
            if not place.colliderect(surface.get_clip()):
                continue
            part = image[..., first : first + self._depth]
            picture = to_surface(self._colored(part, low, high))
            shrinks = place.width < self._columns or place.height < self._rows
            scale = pygame.transform.smoothscale if shrinks else pygame.transform.scale
            surface.blit(scale(picture, place.size), place)
            if self._palette is not None and place.width >= 8 * self._columns:
                self._draw_lines(surface, place)

    def explain(self, x: int, y: int, values: Array) -> str | None:
        for first, tile in self._tiles.items():
            if tile.collidepoint(x, y):
                row = (y - tile.top) * self._rows // tile.height
                column = (x - tile.left) * self._columns // tile.width
                pixel = self._as_image(values)[row, column]
                channels = range(first, first + self._depth)
                parts = (f"{self._labels[i]} = {pixel[i]:.4g}" for i in channels)
                return f"[{row}, {column}]  {', '.join(parts)}"
        return None

    def _as_image(self, values: Array) -> Array:
        if is_image(self.spec):
            return np.moveaxis(values, label_axis(self.spec), -1)
        if values.ndim > 1:
            return values.reshape(-1, values.shape[-1], 1)
        side = math.isqrt(values.size - 1) + 1
        return np.pad(values, (0, -values.size % side)).reshape(-1, side, 1)

    def _colored(self, part: Array, low: float, high: float) -> Array:
        if self._palette is not None:
            codes = np.nan_to_num(part[..., 0]).astype(int)
            if self._depth > 1:
                codes = part.argmax(axis=2) + 1
            picks = np.where(part.max(axis=2) > 0, (codes - 1) % (len(self._palette) - 1) + 1, 0)
            colored: Array = self._palette[picks]
            return colored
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

    def _lay_tiles(self, titles: list[str]) -> dict[int, pygame.Rect]:
        """Each tile by its first channel, as large as lets them all fit."""
        shown = list(enumerate(titles))[-_MOST_TILES:]
        head = 16 * any(titles)
        for across in range(1, len(shown) + 1):
            zoom = min(((self.width + 6) // across - 6) / self._columns, _LARGEST / self._rows)
            zoom = math.floor(zoom) if zoom >= 3 else zoom  # so that cells come out even
            width, height = (max(int(side * zoom), 2) for side in (self._columns, self._rows))
            lines = -(-len(shown) // across)
            if lines * (head + height + 6) <= _HEIGHT and (across >= 4 or lines == 1):
                break
        tiles = {}
        for number, (i, title) in enumerate(shown):
            line, place = divmod(number, across)
            x, y = place * (width + 6), self.height + line * (head + height + 6) + head
            tiles[i * self._depth] = pygame.Rect(x, y, width, height)
            self.write(text(title, DIM, 11, most=width + 4), bottomleft=(x, y))
        self.height += lines * (head + height + 6) - 6
        return tiles

"""A picture that is drawn in world units. It is drawn at twice its size, for smooth edges."""

import contextlib
import functools
import math
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import numpy as np
import pygame

from sensorgym._base.arrays import Array
from sensorgym.scene.colors import Color

FLOOR, GRID, BAR = (30, 35, 45), (38, 44, 56), (21, 25, 33)
TEXT, FAINT = (214, 220, 230), (96, 106, 124)
ACCENT, NEGATIVE = (120, 190, 235), (235, 160, 110)
LEGEND_HEIGHT = 32
UPSCALE = 2
_INSETS_PER_ROW = 5
_MAX_COORDINATE = 2**14  # in pixels. Beyond this, the integers in SDL's clipping overflow.


def mix(color: Color, other: Color, fraction: float) -> Color:
    """Blend two colours: a fraction of 0 gives ``color``, and 1 gives ``other``."""
    red, green, blue = (round(a + fraction * (b - a)) for a, b in zip(color, other, strict=True))
    return (red, green, blue)


@functools.lru_cache(maxsize=512)
def text(string: str, color: Color = TEXT, size: int = 19) -> pygame.Surface:
    """Render text. The font is not cached, since any env's ``pygame.quit`` would free it."""
    pygame.font.init()
    return pygame.font.Font(None, size).render(string.replace("\0", ""), True, color)


def to_surface(pixels: Array) -> pygame.Surface:
    """An array of height × width × RGB as a Surface."""
    return pygame.image.frombuffer(pixels.astype(np.uint8).tobytes(), pixels.shape[1::-1], "RGB")


@functools.lru_cache(maxsize=4)
def _surfaces(width: int, height: int) -> tuple[pygame.Surface, pygame.Surface]:
    """The upscaled and the final surface. They are cached, as making them is slow."""
    large = pygame.Surface((UPSCALE * width, UPSCALE * height), depth=32)
    return large, pygame.Surface((width, height + LEGEND_HEIGHT), depth=32)


def _clip_line(start: Sequence[float], end: Sequence[float]) -> list[tuple[int, int]]:
    """The ends of the part of a line within ±`_MAX_COORDINATE`, or [] if no part is."""
    a, b = start, end
    for axis in (0, 1):
        for _ in (start, end):
            if abs(a[axis]) > _MAX_COORDINATE:
                edge = math.copysign(_MAX_COORDINATE, a[axis])
                if b[axis] / edge >= 1:
                    return []
                fraction = (edge - b[axis]) / (a[axis] - b[axis])
                a = (b[0] + fraction * (a[0] - b[0]), b[1] + fraction * (a[1] - b[1]))
            a, b = b, a
    return [(round(x), round(y)) for x, y in (a, b)]


class Canvas:
    """The part of a world from ``low`` to ``high``. Widths are in pixels, radii in world units."""

    def __init__(
        self, low: Sequence[float], high: Sequence[float], scale: float, y_down: bool
    ) -> None:
        self.low, self.high, self.scale = np.array(low, float), np.array(high, float), scale
        width, height = np.rint((self.high - self.low) * scale).astype(int).tolist()
        self.size = (width, height)
        self.surface, self._finished = _surfaces(width, height)
        self.origin = (float(low[0]), float(low[1] if y_down else high[1]))
        self.factors = (UPSCALE * scale, UPSCALE * scale * (1 if y_down else -1))
        self._insets: list[tuple[str, Array]] = []
        self.surface.fill(FLOOR)
        spacing = 2.0 ** math.ceil(math.log2(32 / scale))
        for x in np.arange(math.ceil(low[0] / spacing), high[0] / spacing) * spacing:
            self.surface.fill(GRID, (self.to_pixels((x, 0))[0] - 1, 0, UPSCALE, UPSCALE * height))
        for y in np.arange(math.ceil(low[1] / spacing), high[1] / spacing) * spacing:
            self.surface.fill(GRID, (0, self.to_pixels((0, y))[1] - 1, UPSCALE * width, UPSCALE))

    def to_pixels(self, point: Any) -> tuple[float, float]:
        """Convert a point of the world to pixels of the upscaled surface."""
        return (
            (point[0] - self.origin[0]) * self.factors[0],
            (point[1] - self.origin[1]) * self.factors[1],
        )

    @contextlib.contextmanager
    def shifted(self, shift: Array) -> Iterator[None]:
        """Within this block, everything is drawn moved by ``shift``, and insets are ignored."""
        origin, insets = self.origin, self._insets
        self.origin, self._insets = (origin[0] - shift[0], origin[1] - shift[1]), []
        try:
            yield
        finally:
            self.origin, self._insets = origin, insets

    def circle(self, center: Any, radius: float, color: Color, width: float = 0) -> None:
        """A disc, or a ring of this width."""
        pixels = max(radius * self.factors[0], UPSCALE)
        (x, y), (right, bottom) = self.to_pixels(center), self.surface.get_size()
        # pygame's time grows with the radius, so skip a circle whose edge is out of sight.
        distance_to_edge = math.hypot(x - right / 2, y - bottom / 2) - pixels
        if abs(distance_to_edge) <= right + bottom + UPSCALE * width:
            pygame.draw.circle(self.surface, color, (x, y), round(pixels), round(UPSCALE * width))
        elif distance_to_edge < 0 and not width:
            self.surface.fill(color)

    def dot(self, center: Any, pixels: float, color: Color) -> None:
        """A disc whose radius is in pixels."""
        self.circle(center, pixels / self.scale, color)

    def polygon(self, points: Any, color: Color) -> None:
        """A filled polygon."""
        corners = np.clip([self.to_pixels(point) for point in points], -1e5, 1e5)
        pygame.draw.polygon(self.surface, color, corners.tolist())

    def line(self, start: Any, end: Any, color: Color, width: float = 1) -> None:
        area = self.surface.get_rect().inflate(2 * UPSCALE * width + 2, 2 * UPSCALE * width + 2)
        ends = _clip_line(self.to_pixels(start), self.to_pixels(end))
        if not (clipped := ends and area.clipline(*ends)):
            return
        (ax, ay), (bx, by) = clipped
        length = math.hypot(bx - ax, by - ay) or 1
        if width < 2:
            # A polygon this thin may vanish, so draw a line. pygame measures its width on an axis.
            slant = length / max(abs(bx - ax), abs(by - ay), 1)
            thickness = round(UPSCALE * width * slant)
            pygame.draw.line(self.surface, color, (ax, ay), (bx, by), thickness)
            return
        half = (UPSCALE * width - 1) / 2 / length
        nx, ny = (ay - by) * half, (bx - ax) * half
        corners = [(ax + nx, ay + ny), (bx + nx, by + ny), (bx - nx, by - ny), (ax - nx, ay - ny)]
        pygame.draw.polygon(self.surface, color, [(round(x), round(y)) for x, y in corners])

    def outline(self, points: Any, color: Color, width: float = 1) -> None:
        """The edges of a polygon."""
        for i in range(len(points)):
            self.line(points[i - 1], points[i], color, width)

    def dashes(self, axis: int, value: float, color: Color) -> None:
        """A dashed line across the picture, where x (for axis 0) or y has this value."""
        size, pixel = self.surface.get_size(), self.to_pixels((value, value))[axis]
        dash, thick = 6 * UPSCALE, 2 * UPSCALE
        if -UPSCALE <= pixel <= size[axis] + UPSCALE:
            side = min(max(round(pixel) - UPSCALE, 0), size[axis] - thick)
            for start in range(0, size[1 - axis], 2 * dash):
                area = (start, side, dash, thick) if axis else (side, start, thick, dash)
                self.surface.fill(color, area)

    def fill_outside(self, low: Any, high: Any, color: Color) -> None:
        """Fill everything outside a rectangle."""
        width, height = size = self.surface.get_size()
        corners = np.clip(np.sort([self.to_pixels(low), self.to_pixels(high)], axis=0), 0, size)
        (left, top), (right, bottom) = corners.round().astype(int).tolist()
        for area in (
            (0, 0, left, height),
            (right, 0, width - right, height),
            (0, 0, width, top),
            (0, bottom, width, height - bottom),
        ):
            self.surface.fill(color, area)

    def inset(self, title: str, pixels: Array) -> None:
        """Show a small RGB picture along the top edge."""
        self._insets.append((title, pixels))

    def finish(self, legend: Mapping[str, Color], caption: str = "") -> Array:
        """The picture at its true size, above a legend."""
        picture, (width, height) = self._finished, self.size
        pygame.transform.smoothscale(self.surface, self.size, picture.subsurface((0, 0), self.size))
        self._draw_insets(picture)
        picture.fill(BAR, (0, height, width, LEGEND_HEIGHT))
        middle, left = height + LEGEND_HEIGHT // 2, 12
        caption_image = text(caption)
        picture.blit(caption_image, caption_image.get_rect(midright=(width - 12, middle)))
        for tag, color in legend.items():
            label = text(tag)
            if left + label.get_width() + 34 > width - caption_image.get_width():
                break
            pygame.draw.rect(picture, color, (left, middle - 6, 12, 12), border_radius=3)
            left = picture.blit(label, label.get_rect(midleft=(left + 17, middle))).right + 14
        data = np.frombuffer(bytearray(pygame.image.tobytes(picture, "RGB")), np.uint8)
        return data.reshape(height + LEGEND_HEIGHT, width, 3)

    def _draw_insets(self, picture: pygame.Surface) -> None:
        """Draw the insets in rows from the top right. Those past the upper half are left out."""
        width, height = self.size
        room = (width - 14) // min(max(len(self._insets), 1), _INSETS_PER_ROW) - 16
        longest = min(min(width, height) / 4, max(room, 16))
        right, top, bottom = width - 10, 10, 0
        for title, pixels in self._insets:
            zoom = longest / max(pixels.shape[:2])
            size = [max(round(side * zoom), 1) for side in pixels.shape[1::-1]]
            label = text(title, size=16)
            card = pygame.Rect(0, 0, max(size[0], label.get_width()) + 10, size[1] + 26)
            if bottom and card.width > right:
                right, top = width - 10, bottom + 6
                if top > height / 2:
                    return
            card.topright = (right, top)
            right, bottom = card.left - 6, max(bottom, card.bottom)
            pygame.draw.rect(picture, BAR, card, border_radius=4)
            picture.blit(label, card.move(5, 5))
            picture.blit(pygame.transform.scale(to_surface(pixels), size), card.move(5, 21))

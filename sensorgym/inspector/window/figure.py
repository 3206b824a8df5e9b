"""The base class of `BarChart` and `ImageTiles`, the two ways to draw a sensor's array."""

from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from typing import Any

import pygame

from sensorgym._base.arrays import Array
from sensorgym.inspector.window.style import DIM, SERIES_COLORS, text
from sensorgym.scene.colors import Color
from sensorgym.sensors import ObservationSpec
from sensorgym.sensors.rays import MISSED_LABEL

_MISSED_COLOR = (214, 220, 230)


def series_color(label: str, number: int, colors: Mapping[str, Color]) -> Color:
    """The scene's colour for a tag, or else a palette colour chosen by ``number``."""
    return colors.get(label) or (
        _MISSED_COLOR if label == MISSED_LABEL else SERIES_COLORS[number % len(SERIES_COLORS)]
    )


class Figure(ABC):
    """A picture of one sensor's array. Its labels are a background that is drawn only once."""

    def __init__(self, spec: ObservationSpec, width: int) -> None:
        self.spec, self.width, self.height = spec, width, 0
        self._label_images: list[tuple[pygame.Surface, pygame.Rect]] = []

    @abstractmethod
    def draw(self, surface: pygame.Surface, left: int, top: int, values: Array) -> None:
        """Draw the values on top of the background."""

    @abstractmethod
    def tooltip_at(self, x: int, y: int, values: Array) -> str | None:
        """The tooltip for a point of the figure: the label and the value there."""

    def draw_background(self, background: pygame.Surface) -> None:
        background.blits(self._label_images, doreturn=False)

    def add_label(self, image: pygame.Surface, **anchor: Any) -> None:
        """Add rendered text to the background."""
        self._label_images.append((image, image.get_rect(**anchor)))

    def add_legend(self, labels: Sequence[str], colors: Sequence[Color]) -> None:
        """Add a legend of the colours, and increase `height` to make room for it."""
        x = 0
        for label, color in zip(labels, colors, strict=True):
            image, swatch = text(label, DIM, max_width=self.width - 20), pygame.Surface((9, 9))
            if x + 14 + image.get_width() > self.width:
                x, self.height = 0, self.height + 17
            swatch.fill(color)
            self.add_label(swatch, midleft=(x, self.height + 8))
            self.add_label(image, midleft=(x + 14, self.height + 7))
            x += image.get_width() + 26
        self.height += 22

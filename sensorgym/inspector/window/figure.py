"""What the two ways to draw an array share."""

from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from typing import Any

import pygame

from sensorgym._base.arrays import Array
from sensorgym.inspector.window.style import DIM, SERIES, text
from sensorgym.scene.colors import Color
from sensorgym.sensors import ObservationSpec
from sensorgym.sensors.rays import MISSED_LABEL

_MISSED = (214, 220, 230)


def series_color(label: str, number: int, colors: Mapping[str, Color]) -> Color:
    """A tag's colour in the scene, or else a colour by its place among the labels."""
    return colors.get(label) or (_MISSED if label == MISSED_LABEL else SERIES[number % len(SERIES)])


class Figure(ABC):
    """A picture of one sensor's array. What never changes is laid out once, and painted once."""

    def __init__(self, spec: ObservationSpec, width: int) -> None:
        self.spec, self.width, self.height = spec, width, 0
        self._words: list[tuple[pygame.Surface, pygame.Rect]] = []

    @abstractmethod
    def draw(self, surface: pygame.Surface, left: int, top: int, values: Array) -> None:
        """Draw values over the ground."""

    @abstractmethod
    def explain(self, x: int, y: int, values: Array) -> str | None:
        """The label and value at a point of the figure."""

    def paint_ground(self, ground: pygame.Surface) -> None:
        """Paint what never changes."""
        ground.blits(self._words, doreturn=False)

    def write(self, words: pygame.Surface, **anchor: Any) -> None:
        """Add words to the ground."""
        self._words.append((words, words.get_rect(**anchor)))

    def write_legend(self, labels: Sequence[str], colors: Sequence[Color]) -> None:
        """Add a key to the colours, and move down past it."""
        x = 0
        for label, color in zip(labels, colors, strict=True):
            words, swatch = text(label, DIM, most=self.width - 20), pygame.Surface((9, 9))
            if x + 14 + words.get_width() > self.width:
                x, self.height = 0, self.height + 17
            swatch.fill(color)
            self.write(swatch, midleft=(x, self.height + 8))
            self.write(words, midleft=(x + 14, self.height + 7))
            x += words.get_width() + 26
        self.height += 22

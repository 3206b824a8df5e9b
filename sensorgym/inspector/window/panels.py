"""The column of panels, one for each sensor. It draws from specs and arrays alone."""

from collections.abc import Mapping

import pygame
from pygame_gui import UIManager
from pygame_gui.elements import UIVerticalScrollBar

from sensorgym._base.arrays import Array
from sensorgym.core.spec import CHANNELS_LAST, is_image
from sensorgym.inspector.window.charts import MAX_ELEMENTS, BarChart
from sensorgym.inspector.window.figure import Figure
from sensorgym.inspector.window.image_tiles import ImageTiles
from sensorgym.inspector.window.style import BACKGROUND, DIM, GAP, blit, draw_card, text
from sensorgym.scene.colors import Color
from sensorgym.sensors import ObservationSpec, ObservationType

_HEADER = 38  # the height of a panel's title
_PIXELS_PER_NOTCH = 60
_MIN_COLUMN_WIDTH = 460


class Panel:
    """A sensor's name and shape, above the figure of its reading."""

    def __init__(
        self, name: str, spec: ObservationSpec, width: int, colors: Mapping[str, Color]
    ) -> None:
        rows = spec.size // spec.shape[-1]
        dense = spec.size > MAX_ELEMENTS or (rows > 1 and (rows > 1000 or spec.shape[-1] > 48))
        if len(spec.shape) == 3 and not (dense or is_image(spec)):  # Draw each plane as a tile.
            spec = spec.replace(
                dimension_properties=CHANNELS_LAST, labels=list(spec.labels), continuous=True
            )
        figure_class = ImageTiles if is_image(spec) or dense else BarChart
        self.name = name
        self.figure: Figure = figure_class(spec, width - 2 * GAP, colors)
        self.area = pygame.Rect(0, 0, width, _HEADER + self.figure.height + GAP)
        self.background = pygame.Surface(self.area.size)
        self.background.fill(BACKGROUND)
        draw_card(self.background, self.area)
        goal = ", goal signal" if spec.observation_type == ObservationType.GOAL_SIGNAL else ""
        details = text(f"shape {spec.shape}, {spec.dtype}{goal}", DIM)
        room = blit(self.background, details, midright=(width - GAP, 20)).left - 2 * GAP
        title = text(name, size=15, bold=True, max_width=max(room, 40))
        blit(self.background, title, midleft=(GAP, 19))
        inside = (GAP, _HEADER, self.figure.width, self.figure.height + GAP // 2)
        self.figure.draw_background(self.background.subsurface(inside))


class Panels:
    """Fills an area with panels, in as many columns as fit, and scrolls them."""

    def __init__(
        self,
        specs: Mapping[str, ObservationSpec],
        colors: Mapping[str, Color],
        area: pygame.Rect,
        manager: UIManager,
    ) -> None:
        self.area, self._scroll_bar = area, None
        columns = min(max(area.width // _MIN_COLUMN_WIDTH, 1), len(specs)) or 1
        for room in (area.width, area.width - GAP):  # The second try allows for a scroll bar.
            width = min((room + GAP) // columns - GAP, 2 * _MIN_COLUMN_WIDTH)
            self.panels = [Panel(name, spec, width, colors) for name, spec in specs.items()]
            bottoms = [0] * columns
            for panel in self.panels:
                column = bottoms.index(min(bottoms))
                panel.area.left = area.left + column * (width + GAP)
                panel.area.top = area.top + bottoms[column]
                bottoms[column] += panel.area.height + GAP
            self._height = max(bottoms) - GAP
            if self._height <= area.height:
                return
        rect = pygame.Rect(area.right - 8, area.top, 8, area.height)
        self._scroll_bar = UIVerticalScrollBar(rect, area.height / self._height, manager)

    @property
    def offset(self) -> int:
        """How far the panels are scrolled, in pixels."""
        if self._scroll_bar is None:
            return 0
        most = self._height - self.area.height
        return min(round(self._scroll_bar.start_percentage * self._height), most)

    def scroll(self, notches: float) -> None:
        """Follow the mouse wheel."""
        self.scroll_to(self.offset - notches * _PIXELS_PER_NOTCH)

    def scroll_to(self, offset: float) -> None:
        """Scroll to an offset, or as near to it as possible."""
        if self._scroll_bar is not None:
            offset = min(max(offset, 0), self._height - self.area.height)
            self._scroll_bar.set_scroll_from_start_percentage(offset / self._height)

    def draw(self, surface: pygame.Surface, arrays: Mapping[str, Array]) -> None:
        """Draw each panel that is in sight."""
        surface.set_clip(self.area)
        for panel in self.panels:
            rect = panel.area.move(0, -self.offset)
            if rect.colliderect(self.area):
                surface.blit(panel.background, rect)
                panel.figure.draw(surface, rect.left + GAP, rect.top + _HEADER, arrays[panel.name])
        surface.set_clip(None)

    def tooltip_at(self, point: tuple[int, int], arrays: Mapping[str, Array]) -> str | None:
        """The label and value under a point of the window."""
        x, y = point[0], point[1] + self.offset
        for panel in self.panels if self.area.collidepoint(point) else ():
            if panel.area.collidepoint(x, y):
                inside = (x - panel.area.left - GAP, y - panel.area.top - _HEADER)
                return panel.figure.tooltip_at(*inside, arrays[panel.name])
        return None

    def close(self) -> None:
        """Remove the scroll bar."""
        if self._scroll_bar is not None:
            self._scroll_bar.kill()

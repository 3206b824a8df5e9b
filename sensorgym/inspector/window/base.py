"""The base of the inspector's windows: the event loop, the toolbar and the sensor panels."""

import os
from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping
from typing import Any

import pygame
import pygame_gui
from pygame_gui.elements import UIButton

from sensorgym._base.arrays import Array
from sensorgym.inspector.window import style
from sensorgym.inspector.window.panels import Panels
from sensorgym.inspector.window.style import BACKGROUND, DIM, EMPTY, GAP, blit, text
from sensorgym.viewer.window import start_display

FRAMES_PER_SECOND = 60
SIZE, MIN_SIZE = (1320, 700), (1000, 620)
TOOLBAR = 54  # its height


class Window(ABC):
    """Steps an env or a recording at its own rate, and draws it at the screen's rate.

    Attributes:
        surface: What the window shows.
        buttons: The toolbar's buttons, by the label that each starts with.
        needs_redraw: Whether the picture under the widgets must be drawn again.
    """

    panels: Panels

    def __init__(self, title: str, steps_per_second: float) -> None:
        open_display()
        self._window = pygame.Window(f"{title} - sensorgym", SIZE, resizable=True)
        self._window.minimum_size = MIN_SIZE
        self.surface = self._window.get_surface()
        self.manager = pygame_gui.UIManager(SIZE, style.theme(), enable_live_theme_updates=False)
        self.open, self.paused, self.needs_redraw = True, False, True
        self.buttons: dict[str, UIButton] = {}
        self._commands: dict[UIButton, Callable[[], object]] = {}
        self._shortcuts: dict[str, Callable[[], object]] = {
            "space": self.toggle_pause,
            "p": self.toggle_pause,
            "n": self.step_once,
            "r": self.restart,
            "escape": self.quit,
        }
        self._period, self._time_owed = 1 / steps_per_second, 0.0
        self._pointer, self._drawn_scroll = (-1, -1), 0
        self._picture = pygame.Surface(SIZE)

    @abstractmethod
    def lay_out(self, area: pygame.Rect) -> None:
        """Make `panels`, and the other widgets, for the area under the toolbar."""

    @abstractmethod
    def advance(self) -> bool:
        """Take a step if there is one to take, and return whether there was."""

    @abstractmethod
    def restart(self) -> None:
        """Begin an episode."""

    @abstractmethod
    def arrays(self) -> Mapping[str, Array]:
        """Each sensor's reading."""

    @abstractmethod
    def status(self) -> str:
        """The text at the right of the toolbar."""

    @abstractmethod
    def draw(self, surface: pygame.Surface) -> None:
        """Draw everything but the toolbar, the panels and the widgets."""

    def run(self) -> None:
        """Play until the window is closed."""
        clock = pygame.Clock()
        try:
            while self.open:
                self.frame(clock.tick(FRAMES_PER_SECOND) / 1000)
        finally:
            self.close()

    def frame(self, seconds: float) -> None:
        """Handle the events, advance time by this many seconds, and draw the window."""
        for event in pygame.event.get():
            # A slider that was just dragged would take the arrow keys, which are for playing.
            if event.type != pygame.KEYDOWN or self.is_typing():
                self.manager.process_events(event)
            self.handle(event)
        self.manager.update(seconds)
        self.pass_time(seconds)
        if self.needs_redraw or self._drawn_scroll != self.panels.offset:
            self._draw_picture()
        self.surface.blit(self._picture, (0, 0))
        self.manager.draw_ui(self.surface)
        self._draw_tooltip()
        self._window.flip()

    def pass_time(self, seconds: float) -> None:
        """Take the steps that are due. An env that is too slow plays slower than its rate."""
        limit = self._period + 1 / 50
        self._time_owed = 0.0 if self.paused else min(self._time_owed + seconds, limit)
        while self.open and self._time_owed >= self._period and self.advance():
            self._time_owed -= self._period
            self.needs_redraw = True

    def handle(self, event: pygame.Event) -> None:
        if event.type in (pygame.QUIT, pygame.WINDOWCLOSE):
            self.quit()
        elif event.type == pygame.WINDOWSIZECHANGED:
            self.build()
        elif event.type == pygame.MOUSEMOTION:
            self._pointer = event.pos
        elif event.type == pygame.WINDOWLEAVE:
            self._pointer = (-1, -1)
        elif event.type == pygame.MOUSEWHEEL and self.panels.area.collidepoint(self._pointer):
            self.panels.scroll(event.y)
        elif event.type == pygame.KEYDOWN and not self.is_typing():
            self.press(pygame.key.name(event.key))
        elif event.type == pygame_gui.UI_BUTTON_PRESSED and event.ui_element in self._commands:
            self._commands[event.ui_element]()
            self.needs_redraw = True

    def is_typing(self) -> bool:
        """Whether the keys go to a text field."""
        return False

    def press(self, key: str) -> None:
        if key in self._shortcuts:
            self._shortcuts[key]()
            self.needs_redraw = True

    def build(self) -> None:
        """Make every widget, for the size that the window has."""
        self.surface = self._window.get_surface()
        width, height = map(max, self.surface.get_size(), MIN_SIZE)
        self._picture = pygame.Surface((width, height))
        self.manager.set_window_resolution((width, height))
        self.manager.clear_and_reset()
        self.buttons, self._commands, self.needs_redraw = {}, {}, True
        self.add_button("Pause", self.toggle_pause)
        self.add_button("Step", self.step_once)
        self.add_button("Reset", self.restart)
        self.pause(self.paused)
        self.lay_out(pygame.Rect(GAP, TOOLBAR, width - 2 * GAP, height - TOOLBAR - GAP))

    def add_button(self, label: str, command: Callable[[], Any], gap: int = 6) -> None:
        left = max((b.rect.right + gap for b in self.buttons.values()), default=GAP)
        button = UIButton(pygame.Rect(left, GAP, 84, 30), label, self.manager)
        self.buttons[label], self._commands[button] = button, command

    def pause(self, paused: bool) -> None:
        self.paused = paused
        self.buttons["Pause"].set_text("Play" if paused else "Pause")

    def toggle_pause(self) -> None:
        self.pause(not self.paused)

    def step_once(self) -> None:
        self.pause(True)
        self.advance()

    def quit(self) -> None:
        self.open = False

    def close(self) -> None:
        """Close this window, and no other."""
        self._window.destroy()

    def _draw_picture(self) -> None:
        picture = self._picture
        picture.fill(BACKGROUND)
        self.draw(picture)
        self.panels.draw(picture, self.arrays())
        right = picture.get_width() - GAP
        blit(picture, text(self.status(), DIM, 13), midright=(right, TOOLBAR // 2))
        self.needs_redraw, self._drawn_scroll = False, self.panels.offset

    def _draw_tooltip(self) -> None:
        if label := self.panels.tooltip_at(self._pointer, self.arrays()):
            tip = text(label, max_width=800)
            rect = tip.get_rect(bottomleft=self._pointer).move(14, -8).inflate(14, 8)
            rect.clamp_ip(self.surface.get_rect())
            pygame.draw.rect(self.surface, BACKGROUND, rect, border_radius=5)
            pygame.draw.rect(self.surface, EMPTY, rect, 1, border_radius=5)
            blit(self.surface, tip, center=rect.center)


class NoDisplayError(RuntimeError):
    """There is no screen to open a window on."""


def open_display() -> None:
    """Start pygame's display. A dummy driver is accepted only if SDL_VIDEODRIVER asks for it."""
    try:
        start_display()
        driver = pygame.display.get_driver()
        found = driver not in ("dummy", "offscreen") or driver == os.environ.get("SDL_VIDEODRIVER")
    except pygame.error:
        found = False
    if not found:
        raise NoDisplayError(
            "there is no display to open a window on. "
            "To see the sensors without one, use: sensorgym render ENV -o out.gif"
        )
    pygame.font.init()

"""The inspector's window: its loop, its toolbar and its panels. Subclasses say what plays."""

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
from sensorgym.inspector.window.style import BACK, DIM, GAP, WELL, put, text
from sensorgym.viewer.window import start_display

FRAMES_PER_SECOND = 60
SIZE, LEAST_SIZE = (1320, 700), (1000, 620)
TOOLBAR = 54


class Window(ABC):
    """Plays something at its own rate, and draws it at the screen's.

    Attributes:
        surface: What the window shows.
        buttons: The toolbar's buttons, by their first words.
        stale: Whether the picture under the widgets must be drawn again.
    """

    panels: Panels

    def __init__(self, title: str, steps_per_second: float) -> None:
        open_display()
        self._window = pygame.Window(f"{title} - sensorgym", SIZE, resizable=True)
        self._window.minimum_size = LEAST_SIZE
        self.surface = self._window.get_surface()
        self.manager = pygame_gui.UIManager(SIZE, style.theme(), enable_live_theme_updates=False)
        self.open, self.paused, self.stale = True, False, True
        self.buttons: dict[str, UIButton] = {}
        self._commands: dict[UIButton, Callable[[], object]] = {}
        self._shortcuts: dict[str, Callable[[], object]] = {
            "space": self.toggle,
            "p": self.toggle,
            "n": self.step_once,
            "r": self.restart,
            "escape": self.quit,
        }
        self._period, self._due = 1 / steps_per_second, 0.0
        self._pointer, self._offset = (-1, -1), 0
        self._picture = pygame.Surface(SIZE)

    @abstractmethod
    def lay_out(self, area: pygame.Rect) -> None:
        """Make `panels`, and the other widgets, for the area under the toolbar."""

    @abstractmethod
    def advance(self) -> bool:
        """Take a step, and say whether there was one to take."""

    @abstractmethod
    def restart(self) -> None:
        """Begin an episode."""

    @abstractmethod
    def arrays(self) -> Mapping[str, Array]:
        """Each sensor's reading."""

    @abstractmethod
    def status(self) -> str:
        """The words at the right of the toolbar."""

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
        """Take in the events, let this much time pass, and show the result."""
        for event in pygame.event.get():
            # A slider that was just dragged would take the arrow keys, which are for playing.
            if event.type != pygame.KEYDOWN or self.is_typing():
                self.manager.process_events(event)
            self.handle(event)
        self.manager.update(seconds)
        self.wait(seconds)
        if self.stale or self._offset != self.panels.offset:
            self._draw_picture()
        self.surface.blit(self._picture, (0, 0))
        self.manager.draw_ui(self.surface)
        self._draw_tip()
        self._window.flip()

    def wait(self, seconds: float) -> None:
        """Take the steps that are due. An env that is too slow plays slower than its rate."""
        self._due = 0.0 if self.paused else min(self._due + seconds, self._period + 1 / 50)
        while self.open and self._due >= self._period and self.advance():
            self._due -= self._period
            self.stale = True

    def handle(self, event: pygame.Event) -> None:
        """Act on one event."""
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
            self.stale = True

    def is_typing(self) -> bool:
        """Whether the keys go to a text field."""
        return False

    def press(self, key: str) -> None:
        """Act on a key."""
        if key in self._shortcuts:
            self._shortcuts[key]()
            self.stale = True

    def build(self) -> None:
        """Make every widget, for the size that the window has."""
        self.surface = self._window.get_surface()
        width, height = map(max, self.surface.get_size(), LEAST_SIZE)
        self._picture = pygame.Surface((width, height))
        self.manager.set_window_resolution((width, height))
        self.manager.clear_and_reset()
        self.buttons, self._commands, self.stale = {}, {}, True
        self.add_button("Pause", self.toggle)
        self.add_button("Step", self.step_once)
        self.add_button("Reset", self.restart)
        self.pause(self.paused)
        self.lay_out(pygame.Rect(GAP, TOOLBAR, width - 2 * GAP, height - TOOLBAR - GAP))

    def add_button(self, words: str, command: Callable[[], Any], gap: int = 6) -> None:
        """Add a button to the toolbar."""
        left = max((b.rect.right + gap for b in self.buttons.values()), default=GAP)
        button = UIButton(pygame.Rect(left, GAP, 84, 30), words, self.manager)
        self.buttons[words], self._commands[button] = button, command

    def pause(self, paused: bool) -> None:
        """Stop time, or let it run."""
        self.paused = paused
        self.buttons["Pause"].set_text("Play" if paused else "Pause")

    def toggle(self) -> None:
        """Pause, or go on."""
        self.pause(not self.paused)

    def step_once(self) -> None:
        """Pause, and take one step."""
        self.pause(True)
        self.advance()

    def quit(self) -> None:
        """End `run`."""
        self.open = False

    def close(self) -> None:
        """Close this window, and no other."""
        self._window.destroy()

    def _draw_picture(self) -> None:
        picture = self._picture
        picture.fill(BACK)
        self.draw(picture)
        self.panels.draw(picture, self.arrays())
        right = picture.get_width() - GAP
        put(picture, text(self.status(), DIM, 13), midright=(right, TOOLBAR // 2))
        self.stale, self._offset = False, self.panels.offset

    def _draw_tip(self) -> None:
        if words := self.panels.explain(self._pointer, self.arrays()):
            tip = text(words, most=800)
            place = tip.get_rect(bottomleft=self._pointer).move(14, -8).inflate(14, 8)
            place.clamp_ip(self.surface.get_rect())
            pygame.draw.rect(self.surface, BACK, place, border_radius=5)
            pygame.draw.rect(self.surface, WELL, place, 1, border_radius=5)
            put(self.surface, tip, center=place.center)


class NoDisplayError(RuntimeError):
    """There is no screen to open a window on."""


def open_display() -> None:
    """Start pygame's display. A driver that shows nothing counts only if it was asked for."""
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

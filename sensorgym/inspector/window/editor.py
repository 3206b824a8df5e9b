"""The sliders that edit a sensor while the env runs, and the export to a sensor file."""

import warnings
from pathlib import Path

import pygame
import pygame_gui
from pygame_gui.elements import UIButton, UIDropDownMenu, UIHorizontalSlider, UITextEntryLine

from sensorgym._base.text import printable
from sensorgym.files import save_sensors
from sensorgym.inspector.base_session import BaseSession
from sensorgym.inspector.window.settings import Setting, replace_at_path, settings, walk
from sensorgym.inspector.window.style import DIM, ERROR, GAP, blit, draw_card, paragraph, text
from sensorgym.sensors import Sensor
from sensorgym.viewer.canvas import ACCENT

WIDTH = 260
_SLIDER_SPACING = 42
_FOOTER = 176  # for the observation size, the export and its message


class Editor:
    """Edits the sensors that a session shows. `lay_out` makes its widgets.

    Attributes:
        sliders: The slider of each setting of the chosen sensor.
        message: The outcome of the last edit or export, and its colour.
    """

    def __init__(self, session: BaseSession) -> None:
        self._session, self._original = session, session.own
        self._settings = {path: settings(it) for path, it in walk(self._original.sensors)}
        self._path = next(iter(self._settings))
        self._file_name = "sensors.toml"
        self._confirmed_name: str | None = None
        self.sliders: dict[Setting, UIHorizontalSlider] = {}
        self.message = ("", DIM)

    def lay_out(self, area: pygame.Rect, manager: pygame_gui.UIManager) -> None:
        self._area, self._manager = area, manager
        left, width, footer = area.left + GAP, area.width - 2 * GAP, area.bottom - _FOOTER
        # The menu's ids are numbers, so that a sensor may have any name.
        names = [printable(" / ".join(path)) for path in self._settings]
        options = [(name, f"sensor{i}") for i, name in enumerate(names)]
        chosen = options[list(self._settings).index(self._path)]
        rect = pygame.Rect(left, area.top + 40, width, 28)
        self.menu = UIDropDownMenu([*options], chosen, rect, manager)
        rect = pygame.Rect(area.right - GAP - 66, area.top + 8, 66, 24)
        self.revert = UIButton(rect, "Revert", manager)
        rect = pygame.Rect(left, footer + 62, width - 76, 30)
        self.entry = UITextEntryLine(rect, manager, initial_text=self._file_name)
        self.export = UIButton(pygame.Rect(rect.right + 6, rect.top, 70, 30), "Export", manager)
        self._make_sliders()

    def handle(self, event: pygame.Event) -> bool:
        """Handle an event if it belongs to the editor's widgets, and return whether it did."""
        widget = getattr(event, "ui_element", None)
        if event.type == pygame_gui.UI_DROP_DOWN_MENU_CHANGED and widget is self.menu:
            self._path = list(self._settings)[int(event.selected_option_id.removeprefix("sensor"))]
            self._make_sliders()
        elif event.type == pygame_gui.UI_HORIZONTAL_SLIDER_MOVED:
            for setting, slider in self.sliders.items():
                if slider is widget:
                    self._edit(setting, setting.value(round(event.value)))
        elif event.type == pygame_gui.UI_BUTTON_PRESSED and widget is self.revert:
            self._session.edit(self._original.sensors)
            self.message = ("", DIM)
            self._make_sliders()
        elif event.type == pygame_gui.UI_TEXT_ENTRY_CHANGED:
            self._file_name = self.entry.get_text()
        elif event.type == pygame_gui.UI_TEXT_ENTRY_FINISHED or (
            event.type == pygame_gui.UI_BUTTON_PRESSED and widget is self.export
        ):
            self._export(self.entry.get_text().strip())
        else:
            return False
        return True

    def draw(self, surface: pygame.Surface) -> None:
        """Draw the text between the widgets."""
        area, sensor = self._area, self._sensor()
        left, right, footer = area.left + GAP, area.right - GAP, area.bottom - _FOOTER
        draw_card(surface, area)
        blit(surface, text("Edit", size=15, bold=True), midleft=(left, area.top + 19))
        for setting, slider in self.sliders.items():
            y = slider.rect.top - 11
            value = blit(surface, text(f"{setting.read(sensor):g}", size=13), midright=(right, y))
            title = text(setting.title, DIM, max_width=value.left - left - 8)
            blit(surface, title, midleft=(left, y))
        size, before = (
            sum(spec.size for spec in suite.specs.values())
            for suite in (self._session.suite, self._original)
        )
        blit(surface, text("Observation size", DIM), midleft=(left, footer + 14))
        end = blit(surface, text(f"{size:,}", ACCENT, 20, True), midleft=(left, footer + 38))
        if size != before:
            blit(surface, text(f"was {before:,}", DIM), midleft=(end.right + 10, footer + 41))
        surface.set_clip(area)
        surface.blit(paragraph(*self.message, right - left), (left, footer + 98))
        surface.set_clip(None)

    def _sensor(self) -> Sensor:
        return dict(walk(self._session.suite.sensors))[self._path]

    def _make_sliders(self) -> None:
        for slider in self.sliders.values():
            slider.kill()
        area, shown, self.sliders = self._area, self._settings[self._path], {}
        spacing = min(_SLIDER_SPACING, (area.height - _FOOTER - 80) // len(shown))
        for i, setting in enumerate(shown):
            top = area.top + 100 + i * spacing
            rect = pygame.Rect(area.left + GAP, top, area.width - 2 * GAP, 16)
            ticks = round(setting.read(self._sensor()) / setting.tick)
            limits = (setting.least, setting.most)
            ticks = min(max(ticks, setting.least), setting.most)
            self.sliders[setting] = UIHorizontalSlider(rect, ticks, limits, self._manager)

    def _edit(self, setting: Setting, value: float) -> None:
        if value == setting.read(self._sensor()):
            return
        try:
            with warnings.catch_warnings(action="ignore"):  # They were shown at the start.
                changed = setting.write(self._sensor(), value)
                self._session.edit(
                    replace_at_path(self._session.suite.sensors, self._path, changed)
                )
            self.message = ("", DIM)
        except (TypeError, ValueError) as error:
            self.message = (str(error), ERROR)

    def _export(self, name: str) -> None:
        suite, self.message = self._session.suite, (f"Saved {name}", ACCENT)
        self.entry.unfocus()
        try:
            if not name:
                self.message = ("Give the file a name.", ERROR)
            elif Path(name).expanduser().exists() and name != self._confirmed_name:
                self.message = (f"{name} exists. Export again to replace it.", ERROR)
            else:
                save_sensors(Path(name).expanduser(), suite.sensors, suite.adapter)
        except (OSError, RuntimeError, ValueError) as error:
            self.message = (str(error), ERROR)
        self._confirmed_name = name

"""The sliders that edit a sensor while it runs, and the export of the result."""

import warnings
from pathlib import Path

import pygame
import pygame_gui
from pygame_gui.elements import UIButton, UIDropDownMenu, UIHorizontalSlider, UITextEntryLine

from sensorgym._base.text import printable
from sensorgym.files import save_sensors
from sensorgym.inspector.play import Play
from sensorgym.inspector.window.settings import Setting, places, replaced, settings
from sensorgym.inspector.window.style import DIM, ERROR, GAP, card, paragraph, put, text
from sensorgym.sensors import Sensor
from sensorgym.viewer.canvas import ACCENT

WIDTH = 260
_PITCH = 42  # from one slider to the next
_FOOT = 176  # the room for the sizes, the export and its message


class Editor:
    """Edits the sensors that a session shows. `lay_out` makes its widgets.

    Attributes:
        sliders: The slider of each setting of the chosen sensor.
        message: The outcome of the last edit or export, and its colour.
    """

    def __init__(self, session: Play) -> None:
        self._session, self._first = session, session.own
        self._settings = {place: settings(it) for place, it in places(self._first.sensors)}
        self._place = next(iter(self._settings))
        self._file_name = "sensors.toml"
        self._may_replace: str | None = None
        self.sliders: dict[Setting, UIHorizontalSlider] = {}
        self.message = ("", DIM)

    def lay_out(self, area: pygame.Rect, manager: pygame_gui.UIManager) -> None:
        """Make the widgets."""
        self._area, self._manager = area, manager
        left, width, foot = area.left + GAP, area.width - 2 * GAP, area.bottom - _FOOT
        # The menu's ids are numbers, so that a sensor may have any name.
        names = [printable(" / ".join(place)) for place in self._settings]
        options = [(name, f"sensor{i}") for i, name in enumerate(names)]
        chosen = options[list(self._settings).index(self._place)]
        place = pygame.Rect(left, area.top + 40, width, 28)
        self.menu = UIDropDownMenu([*options], chosen, place, manager)
        place = pygame.Rect(area.right - GAP - 66, area.top + 8, 66, 24)
        self.revert = UIButton(place, "Revert", manager)
        place = pygame.Rect(left, foot + 62, width - 76, 30)
        self.entry = UITextEntryLine(place, manager, initial_text=self._file_name)
        self.export = UIButton(pygame.Rect(place.right + 6, place.top, 70, 30), "Export", manager)
        self._make_sliders()

    def handle(self, event: pygame.Event) -> bool:
        """Act on an event of these widgets, and say whether it was one."""
        widget = getattr(event, "ui_element", None)
        if event.type == pygame_gui.UI_DROP_DOWN_MENU_CHANGED and widget is self.menu:
            self._place = list(self._settings)[int(event.selected_option_id.removeprefix("sensor"))]
            self._make_sliders()
        elif event.type == pygame_gui.UI_HORIZONTAL_SLIDER_MOVED:
            for setting, slider in self.sliders.items():
                if slider is widget:
                    self._edit(setting, setting.value(round(event.value)))
        elif event.type == pygame_gui.UI_BUTTON_PRESSED and widget is self.revert:
            self._session.edit(self._first.sensors)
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
        """Draw the words between the widgets."""
        area, sensor = self._area, self._sensor()
        left, right, foot = area.left + GAP, area.right - GAP, area.bottom - _FOOT
        card(surface, area)
        put(surface, text("Edit", size=15, bold=True), midleft=(left, area.top + 19))
        for setting, slider in self.sliders.items():
            y = slider.rect.top - 11
            value = put(surface, text(f"{setting.read(sensor):g}", size=13), midright=(right, y))
            put(surface, text(setting.title, DIM, most=value.left - left - 8), midleft=(left, y))
        size, before = (
            sum(spec.size for spec in suite.specs.values())
            for suite in (self._session.suite, self._first)
        )
        put(surface, text("Observation size", DIM), midleft=(left, foot + 14))
        end = put(surface, text(f"{size:,}", ACCENT, 20, True), midleft=(left, foot + 38))
        if size != before:
            put(surface, text(f"was {before:,}", DIM), midleft=(end.right + 10, foot + 41))
        surface.set_clip(area)
        surface.blit(paragraph(*self.message, right - left), (left, foot + 98))
        surface.set_clip(None)

    def _sensor(self) -> Sensor:
        return dict(places(self._session.suite.sensors))[self._place]

    def _make_sliders(self) -> None:
        for slider in self.sliders.values():
            slider.kill()
        area, own, self.sliders = self._area, self._settings[self._place], {}
        pitch = min(_PITCH, (area.height - _FOOT - 80) // len(own))
        for i, setting in enumerate(own):
            place = pygame.Rect(
                area.left + GAP, area.top + 100 + i * pitch, area.width - 2 * GAP, 16
            )
            ticks = round(setting.read(self._sensor()) / setting.tick)
            limits = (setting.least, setting.most)
            ticks = min(max(ticks, setting.least), setting.most)
            self.sliders[setting] = UIHorizontalSlider(place, ticks, limits, self._manager)

    def _edit(self, setting: Setting, value: float) -> None:
        if value == setting.read(self._sensor()):
            return
        try:
            with warnings.catch_warnings(action="ignore"):  # The first sensors have given them.
                changed = setting.write(self._sensor(), value)
                self._session.edit(replaced(self._session.suite.sensors, self._place, changed))
            self.message = ("", DIM)
        except (TypeError, ValueError) as error:
            self.message = (str(error), ERROR)

    def _export(self, name: str) -> None:
        suite, self.message = self._session.suite, (f"Saved {name}", ACCENT)
        self.entry.unfocus()
        try:
            if not name:
                self.message = ("Give the file a name.", ERROR)
            elif Path(name).expanduser().exists() and name != self._may_replace:
                self.message = (f"{name} exists. Export again to replace it.", ERROR)
            else:
                scene = suite.adapter
                save_sensors(Path(name).expanduser(), suite.sensors, scene)
        except (OSError, RuntimeError, ValueError) as error:
            self.message = (str(error), ERROR)
        self._may_replace = name

"""The window for a recording: its observations, record by record."""

import os
import warnings
from collections.abc import Mapping
from typing import Any

import numpy as np
import pygame
import pygame_gui
from pygame_gui.elements import UIHorizontalSlider

from sensorgym._base.arrays import Array
from sensorgym._base.safe_writes import FilePath
from sensorgym._base.warnings import SensorWarning
from sensorgym.inspector.window.base import Window
from sensorgym.inspector.window.panels import Panels
from sensorgym.inspector.window.style import DIM, GAP, blit, draw_card, text
from sensorgym.mlagents import read_demo
from sensorgym.mlagents.wire.observations import ImageOrder
from sensorgym.sensors import ObservationSpec

_RECORDS_PER_SECOND = 10  # A file does not say its rate. This is Unity's usual one.
_FOOTER = 68  # the height of the slider and the help under it
_SHORTCUTS = "Space or P: pause    left, right: one record    R: to the start    Esc: close"


class ReplayWindow(Window):
    """Shows a ``.demo`` file. If it is damaged, the records before the damage are shown."""

    def __init__(self, path: FilePath, *, image_order: ImageOrder = None) -> None:
        self._demo = demo = read_demo(path, partial=True, image_order=image_order)
        if demo.damage:
            warnings.warn(
                f"{demo.damage}. The records before it are shown.", SensorWarning, stacklevel=2
            )
        pairs = zip(demo.specs.items(), demo.observations, strict=True)
        self._arrays = {name: array for (name, spec), array in pairs if spec.size}
        self._specs = {
            name: _with_bounds(demo.specs[name], it) for name, it in self._arrays.items()
        }
        self._episodes = 1 + np.cumsum(demo.dones) - demo.dones
        self.index = 0  # of the record that is shown
        super().__init__(os.path.basename(path), _RECORDS_PER_SECOND)
        self._shortcuts |= {"right": self.step_once, "left": self.step_back}
        self.build()

    def lay_out(self, area: pygame.Rect) -> None:
        above = pygame.Rect(area.topleft, (area.width, area.height - _FOOTER))
        self.panels = Panels(self._specs, {}, above, self.manager)
        rect = pygame.Rect(area.left + GAP, above.bottom + 2 * GAP, area.width - 2 * GAP, 16)
        limits = (0, max(len(self._demo) - 1, 1))
        self.slider = UIHorizontalSlider(rect, self.index, limits, self.manager)

    def handle(self, event: pygame.Event) -> None:
        if event.type == pygame_gui.UI_HORIZONTAL_SLIDER_MOVED:
            self.pause(True)
            self.index, self.needs_redraw = min(int(event.value), len(self._demo) - 1), True
        else:
            super().handle(event)

    def advance(self) -> bool:
        self._go_to(self.index + 1)
        return True

    def step_back(self) -> None:
        """Pause, and show the record before."""
        self.pause(True)
        self._go_to(self.index - 1)

    def restart(self) -> None:
        self._go_to(0)

    def arrays(self) -> Mapping[str, Array]:
        return {name: array[self.index] for name, array in self._arrays.items()}

    def status(self) -> str:
        demo, index = self._demo, self.index
        parts = [f"record {index:,} / {len(demo) - 1:,}", f"episode {self._episodes[index]}"]
        parts += [f"action {_action_text(demo.actions, index)}"]
        parts += [f"reward {demo.rewards[index]:+.2f}"]
        return "     ".join(parts + ["done"] * bool(demo.dones[index]))

    def draw(self, surface: pygame.Surface) -> None:
        left, top, width, _ = self.slider.rect
        draw_card(surface, pygame.Rect(left - GAP, top - GAP, width + 2 * GAP, _FOOTER - GAP))
        blit(surface, text(_SHORTCUTS, DIM), topleft=(left, top + 21))

    def _go_to(self, record: int) -> None:
        self.index = record % len(self._demo)
        self.slider.set_current_value(self.index)


def _with_bounds(spec: ObservationSpec, records: Array) -> ObservationSpec:
    """A recording has no bounds, so use the range of its values to scale bars and images."""
    if spec.dtype.kind != "f":
        return spec
    finite = np.isfinite(records)
    low, high = records.min(initial=0, where=finite), records.max(initial=1, where=finite)
    return spec.replace(low=low, high=high)


def _action_text(actions: Any, index: int) -> str:
    if isinstance(actions, dict):
        return " ".join(_action_text(part, index) for part in actions.values())
    action = np.asarray(actions[index])
    return np.array2string(action, precision=2, threshold=6, suppress_small=True)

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
from sensorgym.inspector.window.style import DIM, GAP, card, put, text
from sensorgym.mlagents import read_demo
from sensorgym.mlagents.wire.observations import ImageOrder
from sensorgym.sensors import ObservationSpec

_RECORDS_PER_SECOND = 10  # A file does not say its rate. This is Unity's usual one.
_FOOT = 68
_KEYS = "Space or P: pause    left, right: one record    R: to the start    Esc: close"


class ReplayWindow(Window):
    """Shows a ``.demo`` file. Of a damaged one, it shows the records before the damage.

    Attributes:
        at: The record that is shown, counted from 0.
    """

    def __init__(self, path: FilePath, *, image_order: ImageOrder = None) -> None:
        self._demo = demo = read_demo(path, partial=True, image_order=image_order)
        if demo.damage:
            warnings.warn(
                f"{demo.damage}. The records before it are shown.", SensorWarning, stacklevel=2
            )
        pairs = zip(demo.specs.items(), demo.observations, strict=True)
        self._arrays = {name: array for (name, spec), array in pairs if spec.size}
        self._specs = {name: _bounded(demo.specs[name], it) for name, it in self._arrays.items()}
        self._episodes = 1 + np.cumsum(demo.dones) - demo.dones
        self.at = 0
        super().__init__(os.path.basename(path), _RECORDS_PER_SECOND)
        self._shortcuts |= {"right": self.step_once, "left": self.step_back}
        self.build()

    def lay_out(self, area: pygame.Rect) -> None:
        above = pygame.Rect(area.topleft, (area.width, area.height - _FOOT))
        self.panels = Panels(self._specs, {}, above, self.manager)
        place = pygame.Rect(area.left + GAP, above.bottom + 2 * GAP, area.width - 2 * GAP, 16)
        limits = (0, max(len(self._demo) - 1, 1))
        self.slider = UIHorizontalSlider(place, self.at, limits, self.manager)

    def handle(self, event: pygame.Event) -> None:
        if event.type == pygame_gui.UI_HORIZONTAL_SLIDER_MOVED:
            self.pause(True)
            self.at, self.stale = min(int(event.value), len(self._demo) - 1), True
        else:
            super().handle(event)

    def advance(self) -> bool:
        self._go_to(self.at + 1)
        return True

    def step_back(self) -> None:
        """Pause, and show the record before."""
        self.pause(True)
        self._go_to(self.at - 1)

    def restart(self) -> None:
        self._go_to(0)

    def arrays(self) -> Mapping[str, Array]:
        return {name: array[self.at] for name, array in self._arrays.items()}

    def status(self) -> str:
        demo, at = self._demo, self.at
        parts = [f"record {at:,} / {len(demo) - 1:,}", f"episode {self._episodes[at]}"]
        parts += [f"action {_words(demo.actions, at)}", f"reward {demo.rewards[at]:+.2f}"]
        return "     ".join(parts + ["done"] * bool(demo.dones[at]))

    def draw(self, surface: pygame.Surface) -> None:
        left, top, width, _ = self.slider.rect
        card(surface, pygame.Rect(left - GAP, top - GAP, width + 2 * GAP, _FOOT - GAP))
        put(surface, text(_KEYS, DIM), topleft=(left, top + 21))

    def _go_to(self, record: int) -> None:
        self.at = record % len(self._demo)
        self.slider.set_current_value(self.at)


def _bounded(spec: ObservationSpec, records: Array) -> ObservationSpec:
    """A file has no bounds, so bars and greys take the range of what it holds."""
    if spec.dtype.kind != "f":
        return spec
    finite = np.isfinite(records)
    return spec.replace(
        low=records.min(initial=0, where=finite), high=records.max(initial=1, where=finite)
    )


def _words(actions: Any, at: int) -> str:
    if isinstance(actions, dict):
        return " ".join(_words(part, at) for part in actions.values())
    return np.array2string(np.asarray(actions[at]), precision=2, threshold=6, suppress_small=True)

import os

import numpy as np
import pygame
import pytest

pytest.importorskip("pygame_gui")
from sensorgym.inspector.window.base import open_display
from sensorgym.viewer.window import Window

SETTING = "SDL_FRAMEBUFFER_ACCELERATION"


def show_a_frame():
    window = Window(fps=1000)
    window.show(np.zeros((4, 4, 3), np.uint8))
    window.close()


@pytest.mark.parametrize("opening", [open_display, show_a_frame])
@pytest.mark.parametrize(("given", "expected"), [({}, "0"), ({SETTING: "1"}, "1")])
def test_the_display_starts_without_opengl_by_default(monkeypatch, opening, given, expected):
    seen, start = [], pygame.display.init
    monkeypatch.setattr(os, "environ", {"SDL_VIDEODRIVER": "dummy", **given})
    monkeypatch.setattr(pygame.display, "init", lambda: seen.append(os.getenv(SETTING)) or start())
    opening()
    assert seen[0] == expected

"""The inspector's colours, text drawing and widget theme."""

import functools
from importlib import resources
from typing import Any

import pygame

from sensorgym.scene.colors import Color
from sensorgym.viewer.canvas import ACCENT, BAR, FLOOR, TEXT, mix

BACKGROUND, CARD, EMPTY = BAR, FLOOR, (44, 51, 65)  # EMPTY is for an unfilled bar or cell.
DIM, ERROR = (140, 151, 170), (240, 130, 136)
SERIES_COLORS = (
    (112, 200, 150),
    (236, 196, 110),
    (176, 146, 228),
    (232, 116, 124),
    (104, 160, 232),
)
GAP = 12


@functools.cache
def _font(size: int, bold: bool) -> pygame.font.Font:
    pygame.font.init()
    pygame.register_quit(_font.cache_clear)  # pygame.quit frees every font.
    name = f"NotoSans-{'Bold' if bold else 'Regular'}.ttf"
    return pygame.font.Font(str(resources.files("pygame_gui") / "data" / name), size)


@functools.lru_cache(maxsize=4096)
def text(
    string: str, color: Color = TEXT, size: int = 12, bold: bool = False, max_width: int = 2000
) -> pygame.Surface:
    """Render one line of text, shortened with an ellipsis to fit ``max_width`` pixels."""
    font, string = _font(size, bold), " ".join(string[:400].replace("\0", "").split("\n"))
    while len(string) > 1 and font.size(string)[0] > max_width:
        string = string[:-2] + "…"
    return font.render(string if font.size(string)[0] else " ", True, color)


@functools.lru_cache(maxsize=16)
def paragraph(string: str, color: Color, width: int) -> pygame.Surface:
    """Render text that wraps at this width."""
    return _font(12, False).render(string.replace("\0", "") or " ", True, color, wraplength=width)


def blit(surface: pygame.Surface, picture: pygame.Surface, **anchor: Any) -> pygame.Rect:
    """Draw a picture at an anchor, such as ``midleft=(x, y)``, and return its rectangle."""
    rect = picture.get_rect(**anchor)
    surface.blit(picture, rect)
    return rect


def draw_card(surface: pygame.Surface, area: pygame.Rect) -> None:
    """Draw the rounded background of one part of the window."""
    pygame.draw.rect(surface, CARD, area, border_radius=8)


def theme() -> dict[str, Any]:
    """The same look for pygame_gui's widgets."""
    selected = mix(ACCENT, BACKGROUND, 0.55)
    colors = {
        **dict.fromkeys(("normal_bg", "normal_border"), mix(EMPTY, TEXT, 0.06)),
        **dict.fromkeys(("hovered_bg", "hovered_border"), mix(EMPTY, TEXT, 0.18)),
        **dict.fromkeys(("selected_bg", "selected_border", "active_bg", "active_border"), selected),
        **dict.fromkeys(("normal_text", "hovered_text", "selected_text", "active_text"), TEXT),
        "dark_bg": BACKGROUND,
    }
    flat = {"shadow_width": "0", "border_width": "0"}
    font = {"font": {"name": "noto_sans", "size": "13"}}
    rounded = flat | {"shape": "rounded_rectangle", "shape_corner_radius": "5"}
    return {
        "defaults": {"colours": {key: _hex(color) for key, color in colors.items()}},
        "button": {"misc": rounded} | font,
        "text_entry_line": {"misc": rounded | {"padding": "8,2"}} | font,
        "drop_down_menu": {"misc": flat},
        "drop_down_menu.#selected_option": {"misc": {"text_horiz_alignment": "left"}} | font,
        "drop_down_menu.selection_list.button": font,
        "horizontal_slider": {"misc": flat | {"sliding_button_width": "12"}},
        "horizontal_slider.#sliding_button": {
            "misc": flat,
            "colours": dict.fromkeys(("normal_bg", "hovered_bg", "active_bg"), _hex(ACCENT)),
        },
        "vertical_scroll_bar": {"misc": flat | {"enable_arrow_buttons": "0"}},
        "vertical_scroll_bar.#sliding_button": {"misc": flat},
    }


def _hex(color: Color) -> str:
    return f"#{bytes(color).hex()}"

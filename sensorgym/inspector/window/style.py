"""The inspector's colours, lettering and widget theme."""

import functools
from importlib import resources
from typing import Any

import pygame

from sensorgym.scene.colors import Color
from sensorgym.viewer.canvas import ACCENT, BAR, FLOOR, TEXT, mix

BACK, CARD, WELL = BAR, FLOOR, (44, 51, 65)
DIM, ERROR = (140, 151, 170), (240, 130, 136)
SERIES = ((112, 200, 150), (236, 196, 110), (176, 146, 228), (232, 116, 124), (104, 160, 232))
GAP = 12


@functools.cache
def _font(size: int, bold: bool) -> pygame.font.Font:
    pygame.font.init()
    pygame.register_quit(_font.cache_clear)  # pygame.quit frees every font.
    name = f"NotoSans-{'Bold' if bold else 'Regular'}.ttf"
    return pygame.font.Font(str(resources.files("pygame_gui") / "data" / name), size)


@functools.lru_cache(maxsize=4096)
def text(
    words: str, color: Color = TEXT, size: int = 12, bold: bool = False, most: int = 2000
) -> pygame.Surface:
    """One line of words as a picture, cut to at most ``most`` pixels."""
    font, words = _font(size, bold), " ".join(words[:400].replace("\0", "").split("\n"))
    while len(words) > 1 and font.size(words)[0] > most:
        words = words[:-2] + "…"
    return font.render(words if font.size(words)[0] else " ", True, color)


@functools.lru_cache(maxsize=16)
def paragraph(words: str, color: Color, width: int) -> pygame.Surface:
    """Words that wrap at this width."""
    return _font(12, False).render(words.replace("\0", "") or " ", True, color, wraplength=width)


def put(surface: pygame.Surface, picture: pygame.Surface, **anchor: Any) -> pygame.Rect:
    """Draw a picture by one of its points, such as ``midleft=(x, y)``, and say where it lies."""
    place = picture.get_rect(**anchor)
    surface.blit(picture, place)
    return place


def card(surface: pygame.Surface, area: pygame.Rect) -> None:
    """The ground of one part of the window."""
    pygame.draw.rect(surface, CARD, area, border_radius=8)


def theme() -> dict[str, Any]:
    """The same look for pygame_gui's widgets."""
    chosen = mix(ACCENT, BACK, 0.55)
    colors = {
        **dict.fromkeys(("normal_bg", "normal_border"), mix(WELL, TEXT, 0.06)),
        **dict.fromkeys(("hovered_bg", "hovered_border"), mix(WELL, TEXT, 0.18)),
        **dict.fromkeys(("selected_bg", "selected_border", "active_bg", "active_border"), chosen),
        **dict.fromkeys(("normal_text", "hovered_text", "selected_text", "active_text"), TEXT),
        "dark_bg": BACK,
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

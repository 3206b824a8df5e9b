"""The colours of shapes."""

import colorsys
import functools
import zlib
from typing import Any, TypeAlias

from sensorgym import _checks

Color: TypeAlias = tuple[int, int, int]


@functools.cache
def tag_color(tag: str | None) -> Color:
    """A tag's default colour. It follows from the name alone, so it is the same in every scene."""
    if tag is None:
        return (138, 146, 160)
    hue, light = zlib.crc32(f"tag {tag}".encode()).to_bytes(4)[:2]
    red, green, blue = colorsys.hls_to_rgb(hue / 256, 0.45 + 0.25 * light / 256, 0.55)
    return (round(255 * red), round(255 * green), round(255 * blue))


def check_color(owner: str, field: str, value: Any) -> Color:
    """A colour given as red, green and blue from 0 to 255, as ``"#rrggbb"`` or by its CSS name."""
    try:
        if isinstance(value, str):
            from PIL import ImageColor

            return check_color(owner, field, ImageColor.getrgb(value))
        red, green, blue = bytes(list(value)[:3])
    except (TypeError, ValueError):
        raise ValueError(
            f"{owner}: {field} must be three whole numbers from 0 to 255, '#rrggbb' or a name, "
            f"found {_checks.show(value)}"
        ) from None
    return (red, green, blue)


def pack(color: Color) -> int:
    """A colour as 0xRRGGBB."""
    return color[0] << 16 | color[1] << 8 | color[2]


def unpack(color: int) -> Color:
    """The inverse of `pack`."""
    return (int(color) >> 16, int(color) >> 8 & 255, int(color) & 255)
